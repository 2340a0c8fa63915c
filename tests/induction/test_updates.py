import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import kbc
from kbc import jit, limits
from kbc.compiler.learning import learn
from kbc.compiler.pipeline import compile_path
from kbc.model.knowledge import CaseTable
from kbc.tables.cases import read_cases
from tests.induction.promises import cases, check_lossless, lossless, pairs, reducts, texts, write_cases

PAPER = {"size": "large", "hopper": "large", "stacker": "large", "speed": "fast", "series": "JL302"}


class Edits(RuleBasedStateMachine):
    """Random edits, made both to a casebook and to a file that is compiled after each."""

    boxes = False

    @initialize(data=st.data())
    def start(self, data):
        self.cases = data.draw(st.lists(cases(self.boxes), min_size=1, max_size=4 if self.boxes else 10))
        self.folder = tempfile.TemporaryDirectory()
        self.path = write_cases(Path(self.folder.name, "kb.yaml"), self.cases)
        compile_path(self.path).write()
        self.book = kbc.Casebook(self.path)
        self.tables = [self.book.rules.base.tables[0]] * 2
        self.retired = [set(), set()]

    @rule(data=st.data(), twin=st.booleans())
    def add(self, data, twin):
        row, outcome = data.draw(cases(self.boxes))
        row = data.draw(st.sampled_from(self.cases))[0] if twin else row
        self.cases.append((row, outcome))
        self.check(self.book.add(row | {"d": outcome}), only_added=True)

    @precondition(lambda self: len(self.cases) > 1)
    @rule(data=st.data())
    def remove(self, data):
        self.check(self.book.remove(self.taken(data)))

    @rule(data=st.data())
    def replace(self, data):
        old, (row, outcome) = self.taken(data), data.draw(cases(self.boxes))
        self.cases.append((row, outcome))
        self.check(self.book.replace(old, row | {"d": outcome}))

    def taken(self, data):
        row, outcome = self.cases.pop(data.draw(st.integers(0, len(self.cases) - 1)))
        return row | {"d": outcome}

    def check(self, update, only_added=False):
        compilation = compile_path(write_cases(self.path, self.cases))
        compilation.write()
        tables = [self.book.rules.base.tables[0], compilation.base.tables[0]]
        updates, every = [update, compilation.updates.get("t")], reducts(self.cases)
        for before, after, said, retired in zip(self.tables, tables, updates, self.retired, strict=True):
            check_lossless(after, self.cases)
            assert set(map(frozenset, after.evidence.reducts)) == every
            assert set(after.evidence.core) == frozenset.intersection(*every)
            old, new = texts(before), texts(after)
            differing = {id for id in old | new if old.get(id) != new.get(id)}
            changes = () if said is None else said.changes
            assert {change.id for change in changes} == differing
            assert all(change.cause for change in changes)
            assert said is None or (str(said) and said.to_json())
            assert not (only_added and lossless(pairs(before), self.cases) and differing)
            assert not retired & new.keys()
            retired |= old.keys() - new.keys()
        self.tables = tables

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()


class BoxEdits(Edits):
    boxes = True


TestEdits, TestBoxEdits = Edits.TestCase, BoxEdits.TestCase
TestEdits.settings = settings(max_examples=15, stateful_step_count=12)
TestBoxEdits.settings = settings(max_examples=6, stateful_step_count=6)


def test_new_numbers_and_symbols_are_taken_in():
    generator = np.random.default_rng(1)
    rows = [{"x": round(x, 3), "s": f"s{int(y * 40)}"} for x, y in generator.random((70, 2)).tolist()]
    written = [(row, "ABC"[(row["x"] > 0.3) + (row["s"] > "s3")]) for row in rows]
    book = kbc.Casebook(pa.Table.from_pylist([row | {"d": d} for row, d in written[:3]]))
    for row, outcome in written[3:]:
        book.add(row | {"d": outcome})
    for row, outcome in written[:30]:
        book.remove(row | {"d": outcome})
    check_lossless(book.rules.base.tables[0], written[30:], {"x": (-1e9, 1e9)})
    assert all(book.rules.decide(row).values == {"d": outcome} for row, outcome in written[30:])


def test_a_cut_stays_while_it_is_right():
    book = kbc.Casebook(pa.table({"speed": [400, 545, 814], "d": ["A", "A", "B"]}))
    assert not book.add({"speed": 699, "d": "A"}) and not book.remove({"speed": 545, "d": "A"})
    update = book.add({"speed": 730, "d": "A"})
    assert [update.spell(change.after) for change in update.changed] == [
        "IF speed < 770 THEN d = A",
        "IF speed >= 770 THEN d = B",
    ]


def test_an_update_names_the_case_the_contradiction_and_the_reducts(example):
    book = kbc.Casebook(example("configurator"))
    earlier = book.rules
    update = book.add(PAPER | {"series": "JL309"})
    (added,), (contradiction,) = update.added, update.contradictions
    assert added.id == "series.4" and added.cause.case.line == contradiction.lines[-1]
    assert update.to_json()["contradictions"][0]["outcomes"] == [{"series": "JL302"}, {"series": "JL309"}]
    assert ("size", "stacker") in update.reducts_lost
    given = {name: PAPER[name] for name in PAPER if name != "series"}
    assert (book.rules.decide(given).status, earlier.decide(given).status) == ("conflict", "decided")


@pytest.mark.parametrize(
    ("verb", "case", "message"),
    [
        ("add", PAPER | {"size": "hugh"}, "not a value of size"),
        ("add", PAPER | {"sise": "large"}, 'no fact "sise"'),
        ("add", {"size": "large"}, "has no hopper"),
        ("add", PAPER | {"series": None}, "one value of series"),
        ("add", ["large"], "a dict"),
        ("remove", PAPER | {"series": "JL305"}, "no such case"),
        ("remove", PAPER | {"series": "JL999"}, "no such case"),
    ],
)
def test_a_bad_case_is_refused_and_changes_nothing(example, verb, case, message):
    book = kbc.Casebook(example("configurator"))
    before = book.rules
    with pytest.raises(kbc.KbcError, match=message):
        getattr(book, verb)(case)
    assert book.rules is before


def test_a_change_that_fails_midway_is_undone(example, monkeypatch):
    book = kbc.Casebook(example("configurator"))
    before = book.rules.text()
    with monkeypatch.context() as patch, pytest.raises(kbc.KbcError, match="too many rules"):
        patch.setattr(limits, "RULES", 3)
        book.add(PAPER | {"series": "JL309"})
    assert not book.add(PAPER) and not book.remove(PAPER)
    assert book.rules.text() == before


def test_the_last_case_cannot_go():
    with pytest.raises(kbc.KbcError, match="last case"):
        kbc.Casebook(pa.table({"a": ["p"], "d": ["A"]})).remove({"a": "p", "d": "A"})


def test_a_new_value_is_refused_where_a_policy_would_not_know_it(example):
    path = example("configurator") / "configurator.yaml"
    policy = (
        "  price:\n    decides: price\n    rules: |\n      IF series != JL305 THEN price = high\n\ntests:"
    )
    path.write_text(path.read_text(encoding="utf-8").replace("tests:", policy), encoding="utf-8")
    with pytest.raises(kbc.KbcError, match="new value of series"):
        kbc.Casebook(path).add(PAPER | {"series": "JL309"})


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"< 600", medium: "[600', '"< 500", medium: "[500', "the levels of its facts changed"),
        ("decides: series", "decides: series\n    precision: 0.9", "its settings changed"),
    ],
)
def test_what_cannot_be_mended_is_recompiled_and_says_why(cli, example, old, new, reason):
    path = example("configurator") / "configurator.yaml"
    cli("compile", path)
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    assert f"series: recompiled because {reason}" in cli("compile", path).out


def test_a_new_fact_recompiles(cli, write, tmp_path):
    cli("compile", write("a,d\np,A\nq,B\n", "t.csv"), "--out", tmp_path)
    run = cli("compile", write("a,b,d\np,u,A\nq,u,B\n", "t.csv"), "--out", tmp_path, "--json")
    assert run.json["updates"]["t"]["recompiled"] == "it has a new fact: b"


def test_a_grid_that_only_moves_is_not_compiled_again(example):
    path = example("configurator") / "configurator.yaml"
    (first := compile_path(path)).write()
    path.write_text("# a remark\n" + path.read_text(encoding="utf-8"), encoding="utf-8")
    second = compile_path(path)
    assert not second.updates
    assert second.base.tables[0].rules[0].cases == tuple(n + 1 for n in first.base.tables[0].rules[0].cases)


def test_a_row_with_any_is_the_same_case_when_its_fact_gets_other_values(cli, write):
    def compiled(*rows):
        grid = "".join(f"\n   | {row} |" for row in ("a | b | y", *rows))
        return cli("compile", write(f"tables:\n t:\n  cases: |{grid}")).out

    compiled("- | u | p", "1 | u | q", "1 | u | r", "2 | v | q")
    assert "new contradiction" not in compiled("- | u | p", "1 | u | q", "2 | v | q")
    compiled("- | u | p", "red | u | q", "green | v | q")
    said = compiled("blue | v | p", "- | u | p", "red | u | q", "green | v | q")
    assert "line 5 (a = blue" in said and "new contradiction" not in said and "was removed" not in said


def test_drift_from_a_fresh_start_is_noted(cli, write, tmp_path):
    """Six facts each give one case away. Once a seventh says it all, their rules are still minimal."""

    def compiled(last, *options):
        rows = [f"{','.join('ny'[i == j] for j in range(6))},y,A" for i in range(6)] + [
            f"n,n,n,n,n,n,{last},B"
        ]
        return cli(
            "compile", write("\n".join(["a,b,c,e,f,g,h,d", *rows]), "t.csv"), "--out", tmp_path, *options
        )

    assert "drifted" not in compiled("y").err
    assert "drifted to 7 rules, where a fresh start gives 2" in compiled("n").err
    assert "drifted" not in compiled("n", "--fresh").err


def test_an_interval_that_an_old_cut_parts_is_covered_whole(write):
    def source(low):
        grid = f"      | x | d |\n      | {low} | A |\n      | 9 | B |\n"
        return write(f"tables:\n  t:\n    decides: d\n    cases: |\n{grid}")

    compile_path(source("1")).write()
    book = kbc.Casebook(source("[1..8)"))
    assert book.rules.decide({"x": 7}).values == {"d": "A"}
    book.add({"x": 2, "d": "B"})
    assert [book.rules.decide({"x": x}).status for x in (1.5, 2, 7)] == ["decided", "conflict", "decided"]


def test_a_rule_that_still_holds_keeps_its_id_when_nearly_all_cases_are_replaced():
    def noise(seed):
        codes = np.random.default_rng(seed).integers(3, size=(9, 400))
        codes[8] = np.where(codes[0] == 0, 3, codes[8])
        return CaseTable("t", read_cases(pa.table({f"f{i}": column for i, column in enumerate(codes)})))

    with jit.forced(True):
        before = learn(noise(0)).table
        after = learn(noise(1), before)
    (steady,) = (rule for rule in before.rules if rule.outcome == (3,))
    assert (steady.id, steady.boxes) in [(rule.id, rule.boxes) for rule in after.table.rules]
    assert len({rule.id for rule in after.table.rules}) == len(after.table.rules)
    assert len(after.update.changed) > after.update.kept
