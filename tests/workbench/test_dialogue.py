import io
import random
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from kbc.rules import Rules
from kbc_grammar.diagnostics import KbcError
from tests.oracles import completions, expected, rule_bases, run_chain
from tests.oracles.bases import random_input

SIZES = ("small", "medium", "large")


def answered(step, truth):
    while step.question:
        step = step.reply(truth[step.question.name])
    return step


def test_the_papers_example_never_takes_more_than_two_questions(paper):
    rules = kbc.compile(paper)
    for size, hopper, stacker, speed in product((*SIZES, "smallish"), SIZES, SIZES, (0, 700, "fairly fast")):
        truth = {"size": size, "hopper": hopper, "stacker": stacker, "speed": speed}
        step = answered(rules.ask(), truth)
        assert len(step.asked) <= 2
        assert (step.status, step.answer.values) == (rules.decide(truth).status, rules.decide(truth).values)


@settings(max_examples=60)
@given(rule_bases(), st.integers(0, 2**32))
def test_a_dialogue_asks_only_what_matters_and_ends_as_the_whole_input_does(base, seed):
    truth = random_input(random.Random(seed), base, complete=True)
    step = Rules(base).ask()
    while step.question:
        assert step.question.name in expected(base, step.given).needs
        step = step.reply(truth[step.question.name])
    whole = expected(base, truth)
    assert (step.status == "decided") == (whole.status == "decided")
    if whole.status == "decided":
        assert all(step.answer.values[name] == whole.values[name] for name in base.finals)


@settings(max_examples=60)
@given(rule_bases(), st.integers(0, 2**32))
def test_products_are_what_some_completion_is_decided_as(base, seed):
    facts = random_input(random.Random(seed), base)
    runs = [run_chain(base, point) for point in completions(base, facts)]
    wanted = {}
    for name in base.finals:
        table = base.producers[name]
        ends = [run[table.name] for run in runs if run[table.name].status == "decided"]
        values = [end.outcome[table.outputs.index(name)] for end in ends]
        flat = {one for value in values for one in (value if table.hit.lists else [value])}
        wanted[name] = set(map(base.facts[name].external, flat)) if ends else None
    found = {name: set(values) for name, values in Rules(base).ask(facts).products.items()}
    assert found == ({} if None in wanted.values() else wanted)


@pytest.mark.parametrize("seed", range(12))
def test_small_problems_get_the_least_expected_cost(seed, write):
    rng, names, values = random.Random(seed), "abcde", "xy"
    costs = {name: rng.choice([1, 1, 2, 5]) for name in names}
    points = list(product(values, repeat=5))
    cases = {point: rng.randint(1, 9) for point in rng.sample(points, 9)}
    rows = (f"{','.join(point)},{count},{rng.choice('PQR')}" for point, count in cases.items())
    write("\n".join(["a,b,c,d,e,count,product", *rows]), "cases.csv")
    facts = ", ".join(f'{name}: {{values: "x, y", cost: {costs[name]}}}' for name in names)
    table = "t: {cases: cases.csv, decides: product, weight: count}"
    rules = kbc.compile(write(f"facts: {{{facts}}}\ntables: {{{table}}}"))
    ends = {point: run_chain(rules.base, dict(zip(names, point, strict=True)))["t"][:2] for point in points}

    @cache
    def least(left):
        people, endings = sum(cases.get(point, 0) for point in left), {ends[point] for point in left}
        if not people or len(endings) == 1:
            return 0
        return min(
            costs[name] * people + sum(least(tuple(p for p in left if p[at] == value)) for value in values)
            for at, name in enumerate(names)
            if len({point[at] for point in left}) > 1
        )

    paths = {point: answered(rules.ask(), dict(zip(names, point, strict=True))).asked for point in cases}
    assert sum(cases[point] * costs[name] for point in cases for name in paths[point]) == least(tuple(points))


def test_the_last_product_left_is_not_called_decided(paper):
    step = kbc.compile(paper).ask({"size": "smallish", "speed": "fairly fast"})
    assert (step.status, step.favourite, step.answer.values) == ("needs", {"series": "JL305"}, {})
    assert {choice.value: choice.fits for choice in step.question.choices} == {
        "small": True,
        "medium": True,
        "large": False,
    }


def test_when_nothing_fits_the_nearest_products_can_be_had(paper):
    rules = kbc.compile(paper)
    step = rules.ask({"size": "large", "stacker": "small"})
    assert (step.status, step.question, step.products) == ("no_rule", None, {})
    assert {near.value: near.changes for near in step.nearest} == {
        "JL302": {"stacker": "large"},
        "JL303": {"stacker": "medium"},
        "JL305": {"size": "small, medium"},
    }
    for near in step.nearest:
        assert step.told(near.replies).answer.values == {"series": near.value}


def test_dont_know_and_back(paper):
    start = kbc.compile(paper).ask()
    skipped = start.skip()
    assert skipped.question.name != start.question.name
    assert (skipped.skip().question, skipped.skip().status) == (None, "needs")
    assert skipped.back() is start and start.back() is start
    with pytest.raises(KbcError, match="no question left"):
        skipped.skip().reply("large")
    with pytest.raises(KbcError, match="is not a value"):
        start.reply("huge")
    with pytest.raises(KbcError, match='did you mean "size"'):
        start.told({}, ["sise"])


FAST = """
facts:
  speed:
    range: "[0..2000]"
    levels: {slow: "< 600", medium: "[600..900)", fast: ">= 900"}
    words: {brisk: "medium, fast"}
tables:
  motor:
    decides: motor
    rules: |
      | speed        | motor |
      | [100..900)   | A     |
      | [900..1500)  | B     |
      | >= 1500      | C     |
"""


def test_a_loose_reply_is_narrowed_only_while_that_helps(write):
    start = kbc.compile(write(FAST)).ask()
    assert start.question.dead == "< 100"
    brisk = start.reply("brisk")
    assert [choice.value for choice in brisk.question.choices] == ["medium", "fast"]
    assert brisk.reply("medium").answer.values == {"motor": "A"}
    assert brisk.reply("fast").question.choices == ()
    assert brisk.reply("fast").reply(1500).answer.values == {"motor": "C"}
    assert brisk.reply("brisk").question is None
    assert brisk.skip().products == {"motor": ["A", "B", "C"]}


def test_a_source_is_asked_for_as_a_file(stamps, write):
    step = kbc.compile(stamps).ask()
    assert (step.question.name, step.question.fact) == ("scan", None)
    assert step.reply(write("blue", "stamp.txt")).answer.values == {"postage": "due"}
    assert step.reply(b"red").reply(3).answer.values == {"postage": "paid"}
    assert step.skip().reply(3).fallback == {"postage": "returned"}


def test_rules_stored_without_their_cases_are_asked_by_support(write, monkeypatch, tmp_path):
    monkeypatch.setattr("kbc.store.encoding.CELLS_KEPT", 0)
    for common, row in (("a", "1,0,yes"), ("b", "0,1,yes")):
        rows = ["a,b,ok", "1,0,yes", "0,1,yes", "0,0,no", *[row] * 20]
        kbc.compile(write("\n".join(rows), "cases.csv")).save(tmp_path / "out")
        rules = kbc.load(tmp_path / "out" / "rules.json")
        assert not rules.base.tables[0].evidence.cases
        assert rules.ask().question.name == common


@pytest.fixture
def ask(cli, monkeypatch):
    def call(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli("ask", *arguments)

    return call


def test_the_command_takes_words_menu_numbers_mistakes_and_back(ask, paper):
    run = ask("huge\n\n3\nback\nSmall, 2\nsmallish\n", paper)
    assert run.code == 0 and run.out.rstrip().endswith("series = JL305")
    assert '"huge" is not a value of stacker' in run.err
    assert "nothing fits" in run.out


def test_the_command_offers_the_nearest_products_and_a_way_back(ask, paper):
    run = ask("small\n", paper, "size=large")
    assert run.code == 1 and "series = JL303  with stacker: medium" in run.out
    assert ask("small\nback\nmedium\n", paper, "size=large").code == 0


@pytest.mark.parametrize("typed", ["small\n", "small\ndone\n", "small\ndon't know\n"])
def test_stopping_early_decides_nothing(ask, paper, typed):
    run = ask(typed, paper, "--json", "--lang", "zh")
    assert (run.code, run.json["status"], run.json["products"]) == (1, "needs", {"series": ["JL305"]})
    assert "出钞容量？" in run.err


def test_a_value_beats_a_command_and_a_menu_number(ask, write):
    cases = write("side,doors,model\nback,2,A\nfront,2,B\nback,1,C\nfront,1,D\n", "cases.csv")
    assert ask("", cases, "doors=2", "side=back").code == 0
    assert ask("Back\n", cases, "doors=1", "--json").json["values"] == {"model": "C"}
    assert ask("2\n", cases, "side=front", "--json").json["values"] == {"model": "B"}
