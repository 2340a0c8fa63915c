"""Faults that have been reported against other rule engines, each tried on one record and on many."""

import json
import pickle
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kbc
from kbc import jit, limits
from kbc.runtime import survey
from kbc.runtime.splitting import Budget
from kbc_grammar.diagnostics import KbcError

NOTES = """
facts:
  confidence: {range: "[0..1]"}
  uv: {values: "pass, fail"}
  soil: {range: "[0..100]"}
tables:
  authenticity:
    decides: genuine
    rules: |
      IF uv = pass AND confidence >= 0.9 THEN genuine = yes
      ELSE genuine = no
  pocket:
    decides: pocket
    hit: first
    undecided: reject
    rules: |
      | genuine | soil  | pocket  |
      | no      | -     | suspect |
      | -       | > 60  | unfit   |
      | -       | -     | atm     |
"""


@pytest.fixture
def policy(write):
    """Compile one table that decides `y`."""

    def call(*rules, facts="x: {type: number}", hit="first"):
        lines = "".join(f"      {rule}\n" for rule in rules)
        return kbc.compile(
            write(f"facts:\n  {facts}\ntables:\n  t:\n    decides: y\n    hit: {hit}\n    rules: |\n{lines}")
        )

    return call


def ends(rules, value, name="x"):
    """The output, or else the status, which one record and a frame must agree on."""
    answer = rules.decide({name: value})
    column = np.array([value]) if isinstance(value, np.generic) else [value]
    (row,) = rules.decide_many({name: column}).to_pylist()
    assert (row["status"], row["y"]) == (answer.status, answer.values.get("y"))
    return answer.values.get("y", answer.status)


@pytest.mark.parametrize("value", [0.40, "0.40", ".4", np.float32(0.4), np.float16(0.4), Decimal("0.40")])
def test_a_number_meets_the_bound_that_it_prints_as(policy, value):
    assert ends(policy("IF x >= 0.40 AND x <= 0.40 THEN y = on", "ELSE y = off"), value) == "on"


@pytest.mark.parametrize(
    "value", [20, 20.0, "20", " 20.0", "2e1", np.int8(20), np.uint64(20), np.float64(20)]
)
@pytest.mark.parametrize("facts", ["x: {type: number}", "x: {integer: true}"])
def test_one_number_has_many_forms(policy, facts, value):
    assert ends(policy("IF x = 20 THEN y = on", "ELSE y = off", facts=facts), value) == "on"


@pytest.mark.parametrize("value", [100, 100.0, "100", np.int64(100), np.str_("100")])
def test_a_number_matches_the_symbol_that_spells_it(policy, value):
    assert (
        ends(policy("IF x = 100 THEN y = on", "ELSE y = off", facts='x: {values: "100, old"}'), value) == "on"
    )


@pytest.mark.parametrize("value", [np.inf, -np.inf, 10**400, "twenty", b"20", date(2026, 1, 1), {"a": 1}])
def test_what_is_no_number_is_invalid(policy, value):
    rules = policy("IF x = 1 THEN y = on", "ELSE y = off")
    assert rules.decide({"x": 1}).status == "decided"
    assert ends(rules, value) == "invalid"


def test_a_fraction_is_no_whole_number(policy):
    rules = policy("IF x > 1 THEN y = on", "ELSE y = off", facts="x: {integer: true}")
    assert ends(rules, 2.5) == "invalid"
    assert rules.decide({"x": Fraction(4, 2)}).values == {"y": "on"}


def test_true_is_yes_and_one_is_not(policy):
    rules = policy("IF x = yes THEN y = on", "ELSE y = off", facts='x: {values: "yes, no"}')
    assert [ends(rules, value) for value in (True, 1, False, 0, True)] == [
        "on",
        "invalid",
        "off",
        "invalid",
        "on",
    ]


@pytest.mark.parametrize(
    ("fact", "status"),
    [
        ("type: number", "decided"),
        ('range: "[0..1]", integer: true', "decided"),
        ('range: "[0..120]"', "invalid"),
        ("type: number, unit: kg", "invalid"),
    ],
)
def test_true_is_one_for_a_flag_but_not_for_a_measurement(policy, fact, status):
    rules = policy("IF x > 0.5 THEN y = on", "ELSE y = off", facts=f"x: {{{fact}}}")
    assert rules.decide({"x": True}).status == status
    assert rules.decide_many(pd.DataFrame({"x": [True]}))["status"].to_pylist() == [status]


@pytest.mark.parametrize("blank", [None, float("nan"), "", "?", pd.NA, np.float32("nan")])
@pytest.mark.parametrize("guard", ["x > 5", "NOT x <= 5", "x != 3"])
def test_a_blank_neither_skips_a_guard_nor_passes_a_negation(policy, guard, blank):
    rules = (f"IF {guard} THEN y = stop", "ELSE y = go")
    assert ends(policy(*rules), blank) == "needs"
    assert ends(policy(*rules, facts="x: {type: number, optional: true}"), blank) == "go"


@pytest.mark.parametrize("name", ["Größe", "面额", "in", "max speed"])
def test_any_name_is_a_fact(policy, name):
    rules = policy(f'IF "{name}" > 5 THEN y = on', "ELSE y = off", facts=f"{name}: {{type: number}}")
    assert ends(rules, 6, name) == "on"


def test_a_quote_in_an_output_keeps_its_row(policy):
    assert ends(policy('IF x > 5 THEN y = "the \\"big\\" one\'s"', "ELSE y = off"), 6) == 'the "big" one\'s'


@pytest.mark.parametrize("cell", [">>5", "[1..", "5..1]", "> five", ""])
def test_a_malformed_cell_is_an_error(policy, cell):
    with pytest.raises(KbcError):
        policy("| x | y |", f"| {cell} | on |", "| - | off |")


def test_a_later_table_reads_inputs_and_earlier_outputs(write):
    rules = kbc.compile(write(NOTES))
    answer = rules.decide({"uv": "pass", "confidence": 0.95, "soil": 70})
    assert (answer.values, answer.rules) == (
        {"genuine": "yes", "pocket": "unfit"},
        ["authenticity.1", "pocket.2"],
    )


def test_a_note_with_no_uv_reading_never_reaches_the_catch_all(write):
    rules = kbc.compile(write(NOTES))
    answer = rules.decide(defaultdict(lambda: "pass", confidence=0.95, soil=10))
    assert (answer.status, answer.values, answer.needs) == ("needs", {"pocket": "reject"}, ["uv"])
    assert answer.candidates["pocket"] == ["atm", "suspect"]
    assert rules.decide({"confidence": 0.5}).values == {"genuine": "no", "pocket": "suspect"}
    assert rules.decide({"uv": "blue"}).values == {"pocket": "reject"}


def test_work_grows_in_step_with_the_rules(policy, monkeypatch):
    spent = []
    monkeypatch.setattr(Budget, "spend", lambda self, parts=1: spent.append(parts))

    def work(count):
        rules = policy(
            *(f"IF x in [{n}..{n + 1}) THEN y = on" for n in range(count)),
            facts=f'x: {{range: "[0..{count})"}}',
        )
        spent.clear()
        assert rules.decide({}).values == {"y": "on"}
        return sum(spent)

    assert work(400) < 5 * work(100)


def test_changing_an_answer_changes_no_later_one(policy):
    for rules in (policy("IF x > 5 THEN y = on"), policy("IF x > 5 THEN y = on", hit="collect")):
        for given in ({"x": 6}, {}):
            before = repr(rules.decide(given))
            answer = rules.decide(given)
            for held in (
                *answer.values.values(),
                *answer.candidates.values(),
                answer.values,
                answer.needs,
                answer.rules,
            ):
                getattr(held, "clear", list)()
            with pytest.raises(AttributeError):
                answer.status = "decided"
            assert repr(rules.decide(given)) == before


def test_threads_share_one_rule_base(write):
    path, dice = write(NOTES), np.random.default_rng(0)
    columns = {
        "uv": dice.choice(["pass", "fail", ""], 300),
        "confidence": dice.random(300),
        "soil": dice.random(300) * 100,
    }
    rows, shared, alone = pa.table(columns).to_pylist(), kbc.compile(path), kbc.compile(path)

    def work(rules):
        return [rules.decide(row).to_json() for row in rows], rules.decide_many(columns).to_pylist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [shared] * 4)) == [work(alone)] * 4
    assert work(pickle.loads(pickle.dumps(shared))) == work(alone)


@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, lambda it: np.array(list(it.values()), object).T],
)
def test_every_kind_of_frame_and_a_bad_row_among_good_ones(write, frame):
    columns = {
        "confidence": [0.95, 7.0, 0.95, None],
        "uv": ["pass", "pass", None, "fail"],
        "soil": [10, 10, 10, None],
    }
    found = kbc.compile(write(NOTES)).decide_many(frame(columns)).to_pydict()
    assert found == {
        "genuine": ["yes", None, None, "no"],
        "pocket": ["atm", "reject", "reject", "suspect"],
        "status": ["decided", "invalid", "needs", "decided"],
    }


def test_no_rows_and_cells_that_list_values(policy):
    rules = policy("IF x in {a, b} THEN y = 1.5", "ELSE y = 2", facts='x: {values: "a, b, c"}')
    assert rules.decide_many(pa.table({"x": pa.array([], pa.string())})).to_pydict() == {
        "y": [],
        "status": [],
    }
    found = rules.decide_many(pa.table({"x": [["a", "b"], ["a", "c"], ["d"], None]})).to_pydict()
    assert found == {"y": [1.5, None, None, None], "status": ["decided", "needs", "invalid", "needs"]}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_columns_of_numbers_fall_on_the_same_side_of_every_edge(policy, kind, compiled):
    cuts = [-1e300, -2.5e9, -7, -0.1, 0, 1e-40, 0.3, 0.7, 3, 16777217, 2**53, 3e38, 1e39]
    tests = [f"x {sign} {cut!r}" for cut in cuts for sign in ("<", "<=")]
    rules = policy(*(f"IF {test} THEN y = {place}" for place, test in enumerate(tests)))
    if kind is np.int64:
        numbers = np.array([int(cut) + step for cut in cuts[1:-2] for step in (-1, 0, 1)])
    else:
        with np.errstate(over="ignore"):
            near = np.array([*cuts, np.nan]).astype(kind)
        numbers = np.concatenate([near, np.nextafter(near, kind(np.inf)), np.nextafter(near, kind(-np.inf))])
    with jit.forced(compiled):
        found = rules.decide_many({"x": numbers}).to_pylist()
    plain = numbers if kind is np.float32 else numbers.tolist()
    answers = [rules.decide({"x": number}) for number in plain]
    assert found == [{"y": answer.values.get("y"), "status": answer.status} for answer in answers]


@pytest.mark.parametrize(
    ("hit", "both", "neither"),
    [
        ("collect", [0.2, 0.1, 0.2], []),
        ("rule order", [0.2, 0.1, 0.2], []),
        ("collect sum", 0.5, "no_rule"),
        ("collect min", 0.1, "no_rule"),
        ("collect max", 0.2, "no_rule"),
        ("collect count", 2, 0),
        ("first", 0.2, "no_rule"),
        ("agree", "conflict", "no_rule"),
    ],
)
def test_hit_policies(policy, hit, both, neither):
    rules = policy("IF x > 1 THEN y = 0.2", "IF x > 2 THEN y = 0.1", "IF x > 3 THEN y = 0.2", hit=hit)
    assert (ends(rules, 4), ends(rules, 0)) == (both, neither)


@pytest.mark.parametrize(("hit", "outcome"), [("priority", "high"), ("output order", ["high", "low"])])
def test_priority_is_the_order_of_the_values(policy, hit, outcome):
    facts = 'x: {type: number}\n  y: {values: "high, low"}'
    assert ends(policy("IF x > 1 THEN y = low", "IF x > 2 THEN y = high", facts=facts, hit=hit), 3) == outcome


def test_an_upstream_table_with_no_rule_satisfies_no_condition(write):
    text = """
        tables:
          member: {decides: tier, rules: IF years >= 2 THEN tier = gold}
          offer:
            decides: discount
            hit: first
            rules: |
              IF total < 10 THEN discount = 0
              IF tier = gold THEN discount = 5
        """
    rules = kbc.compile(write(text))
    assert rules.decide({"years": 1, "total": 50}).status == "no_rule"
    assert rules.decide({"years": 1, "total": 5}).values == {"discount": 0}


def test_a_long_chain_with_every_fact_absent_is_settled_exactly(write, monkeypatch):
    monkeypatch.setattr(survey, "STATUS_WORK", 10_000)
    lines = ["facts:", '  g0: {values: "a, b"}', "tables:"]
    for at in range(1, 31):
        keep = f"(g{at - 1} = a AND x{at} < 1) OR (g{at - 1} = b AND x{at} >= 1)"
        lines += [
            f"  t{at}:",
            f"    decides: g{at}",
            "    rules: |",
            f"      IF {keep} THEN g{at} = a",
            f"      ELSE g{at} = b",
        ]
    answer = kbc.compile(write("\n".join(lines))).decide({})
    assert (answer.status, answer.exact, len(answer.needs)) == ("needs", True, 31)


def test_a_table_too_large_for_its_bitsets_is_refused(policy, monkeypatch):
    rules = policy("IF x > 1 THEN y = on", "IF x > 2 THEN y = off")
    monkeypatch.setattr(limits, "MATCHES", 5)
    with pytest.raises(KbcError, match="too many pairs"):
        rules.decide({"x": 3})


def test_a_polars_column_that_arrow_has_no_type_for():
    rules = kbc.compile({"n": [1, 9], "size": ["small", "large"]})
    frame = pl.DataFrame({"n": [1, 2**70]}, {"n": pl.Int128})
    assert rules.decide_many(frame)["size"].to_pylist() == ["small", "large"]


OPEN = """
    facts: {to: {values: "DE, FR, US", open: true}, kg: {range: "[0..9]"}}
    tables: {t: {rules: "IF to in {DE, FR} AND kg < 5 THEN zone = eu\\nELSE zone = world"}}
"""


def test_a_list_among_single_values_is_not_taken_for_its_text(cli, write):
    rules = kbc.compile(path := write(OPEN))
    rows = [{"to": to, "kg": 1} for to in (["DE", "FR"], ["DE", "US"], "DE", "[x]", {"a": 1}, [])]
    rows += [{"to": "DE", "kg": [1, 2]}]
    run = cli("decide", path, "--cases", write("".join(json.dumps(row) + "\n" for row in rows), "in.jsonl"))
    ends = ["eu,decided", ",needs", "eu,decided", "world,decided", ",invalid", ",invalid", "eu,decided"]
    assert [",".join(line.split(",")[-2:]) for line in run.out.splitlines()[1:]] == ends
    assert 'row 6: "[]" is not a value of to' in run.err
    rows += [{"to": to, "kg": 1} for to in (("DE",), {"FR"}, b"DE")]
    expected = [{"zone": it.values.get("zone"), "status": it.status} for it in map(rules.decide, rows)]
    frame = pd.DataFrame(rows)
    for form in (rows, frame, frame.to_dict("list"), frame.to_numpy()):
        assert rules.decide_many(form).to_pylist() == expected


def test_what_is_no_input_is_refused_in_words(write):
    rules = kbc.compile(path := write(OPEN))
    for call, message in [
        (lambda: rules.decide([{"to": "DE"}]), "not a mapping of facts"),
        (lambda: rules.decide_many([{}, {}]), "no column of this table is a fact"),
        (lambda: kbc.load(path.parent), "read a knowledge base with kbc.compile"),
    ]:
        with pytest.raises(kbc.KbcError, match=message):
            call()


def test_a_spreadsheets_error_is_not_any_other_value(cli, write):
    run = cli("decide", write(OPEN), "--cases", write("to,kg\n#N/A,1\n#REF!,1\nNA,1\n", "in.csv"))
    assert [line.split(",")[-1] for line in run.out.splitlines()[1:]] == ["invalid", "invalid", "decided"]
    assert "#N/A is a spreadsheet's error" in run.err


def test_a_fact_may_be_the_index_of_a_frame(write):
    frame = pd.DataFrame({"To": ["DE", "US"], "kg": [1, 1], "parcel": [7, 8]}).set_index(["parcel", "To"])
    assert kbc.compile(write(OPEN)).decide_many(frame)["zone"].to_pylist() == ["eu", "world"]


def test_odd_scalars_are_invalid(write):
    rules = kbc.compile(write(OPEN))
    assert rules.decide_many([{"to": float("inf")}, {"to": "inf"}])["status"].to_pylist() == [
        "invalid",
        "decided",
    ]
    for odd in (np.timedelta64(1, "D"), Decimal("sNaN")):
        assert rules.decide({"to": "DE", "kg": odd}).status == "invalid"


def test_a_range_of_dates_is_named_without_the_calendars_end(write):
    rules = kbc.compile(
        write('facts: {d: {range: ">= 1900-01-01"}}\ntables: {t: {rules: "IF d < 2000-01-01 THEN y = a"}}')
    )
    assert rules.decide({"d": "1850-01-01"}).problems[0].hint.endswith("2026-12-31 >= 1900-01-01")


@pytest.mark.parametrize("kept", [True, False])
@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (pd.cut([1, 20, 99], [0, 14.5, 40]), "(0.0, 14.5]"),
        (pd.PeriodIndex(["2024Q1", "2024Q2", None], freq="Q"), "2024Q1"),
    ],
)
def test_intervals_and_periods_go_by_their_names(cells, name, kept):
    column = pd.Series(cells).astype("category" if kept else pd.Categorical(cells).categories.dtype)
    frame = pd.DataFrame({"a": column, "o": ["x", "y", "z"]})
    rules = kbc.compile(frame)
    assert rules.decide_many(frame[["a"]])["o"].to_pylist() == ["x", "y", "z"]
    assert rules.decide({"a": name}).values == {"o": "x"}
