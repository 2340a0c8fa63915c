"""Random chains with awkward names, against their exports on the real engines."""

import datetime
import random
import sqlite3
import subprocess
import sys
from decimal import Decimal

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings

import kbc
from kbc.exports.formats import export
from kbc.runtime.decider import Decider
from kbc_grammar.diagnostics import KbcError
from tests.exports.engines import (
    assert_agrees,
    assert_spellings_never_fail_open,
    module_of,
    on_c,
    on_duckdb,
    on_python,
    on_sqlite,
    query_of,
)
from tests.exports.samples import (
    AGREED_PLACES,
    BLANK_CASES,
    BLANK_INPUTS,
    DOUBTFUL_PLACES,
    HOSTILE,
    KINDS,
    PLACES,
    SPELLINGS,
    edge_inputs,
    renamed,
    sample,
    samples,
    wide_base,
)

ENGINES = {
    "python": (on_python, {}),
    "sqlite": (on_sqlite, {"omits": False}),
    "duckdb": (on_duckdb, {"omits": False}),
    "c": (on_c, {"empty_lists": False}),
}


def agrees(engine, base, inputs):
    run, traits = ENGINES[engine]
    assert_agrees(base, inputs, run, **traits)


@settings(max_examples=200)
@given(samples)
def test_python(drawn):
    agrees("python", *drawn)


@settings(max_examples=60)
@given(samples)
def test_sqlite(drawn):
    agrees("sqlite", *drawn)


@settings(max_examples=25)
@given(samples)
def test_duckdb(drawn):
    agrees("duckdb", *drawn)


@settings(max_examples=25)
@given(samples)
def test_c(drawn):
    agrees("c", *drawn)


FAILING_UPSTREAM = """
    facts:
      x: {values: "ok, gap, clash"}
      y: {values: "ok, gap, clash"}
      z: {values: "neither, a, b, both, alike"}
    tables:
      a:
        hit: agree
        undecided: low
        rules: |
          | x         | a    |
          | ok, clash | low  |
          | clash     | high |
      b:
        hit: agree
        rules: |
          | y         | b |
          | ok, clash | 1 |
          | clash     | 2 |
      out:
        hit: first
        undecided: ask
        rules: |
          | z        | a   | b   | out |
          | neither  | -   | -   | yes |
          | a, both  | low | -   | yes |
          | b, both  | -   | > 1 | yes |
          | alike    | low | -   | no  |
          | ELSE     | -   | -   | no  |
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_an_upstream_failure_is_inherited_only_where_it_matters(engine, write):
    base = kbc.compile(write(FAILING_UPSTREAM)).base
    x, y, z = (base.facts[name].values for name in "xyz")
    inputs = [{"x": a, "y": b, "z": c} for a in x for b in y for c in z]
    assert {Decider(base).decide(each).status for each in inputs} == {"decided", "no_rule", "conflict"}
    agrees(engine, base, inputs)


@pytest.mark.parametrize("engine", ENGINES)
def test_dates_fractions_and_open_outputs_pass_down_a_chain(engine, write):
    base = kbc.compile(write(KINDS)).base
    agrees(engine, base, edge_inputs(base, 60))


@pytest.mark.parametrize("engine", ENGINES)
def test_cases_with_blanks_and_an_empty_column(engine, write):
    agrees(engine, kbc.compile(write(BLANK_CASES, "cases.csv")).base, BLANK_INPUTS)


@pytest.mark.parametrize("engine", ENGINES)
def test_hostile_text_stays_text(engine):
    for seed in (1, 2, 3):
        texts = [text for text in HOSTILE if engine == "python" or "\0" not in text]
        base = renamed(sample(seed)[0], random.Random(seed), texts, any_name=engine in ("python", "c"))
        agrees(engine, base, edge_inputs(base, 12))


@pytest.mark.parametrize(
    ("engine", "hit"), [("python", "agree"), ("sqlite", "collect"), ("sqlite", "agree"), ("c", "first")]
)
def test_more_rules_than_an_expression_may_be_deep(engine, hit):
    base = wide_base(hit, 1100)
    agrees(engine, base, edge_inputs(base, 30))


def test_a_long_chain_stays_a_short_query(write):
    rows = "    hit: first\n    rules: |\n      | v{} | v{} |\n      | 0 | 1 |\n      | 1 | 0 |\n"
    tables = "".join(f"  t{n}:\n" + rows.format(n, n + 1) for n in range(40))
    base = kbc.compile(write(f"tables:\n{tables}")).base
    agrees("sqlite", base, [{"v0": 0}, {"v0": 1}, {"v0": 2}])


@pytest.mark.parametrize("engine", ["python", "sqlite", "duckdb"])
def test_values_are_read_as_kbc_reads_them(engine, write):
    base = kbc.compile(write(KINDS)).base
    plain = edge_inputs(base, 1)[0]
    inputs = [plain | {name: text} for name, texts in SPELLINGS.items() for text in texts]
    agrees(engine, base, inputs)


@pytest.mark.parametrize("engine", [on_python, on_sqlite, on_duckdb])
def test_a_listed_symbol_in_another_spelling_is_not_taken_for_another_value(engine, write):
    assert_spellings_never_fail_open(kbc.compile(write(PLACES)).base, engine)


def test_c_declines_what_may_be_another_spelling_of_a_listed_symbol(write):
    text = PLACES.replace("open: true", "open: true\n        words: {alps: Österreich}")
    others = ["istanbul2", "21", "020", "Zürich", "北京", "서울"]
    texts = [
        *others,
        *AGREED_PLACES,
        *DOUBTFUL_PLACES,
        "Istanbul",
        " ",
        "Missing",
        "mißing",
        "Alps",
        "20.0\n",
    ]
    base = kbc.compile(write(text)).base
    answers = on_c(base, [{"place": text} for text in texts])
    assert answers[: len(others)] == [("decided", {"risk": "low"})] * len(others)
    for text, (status, values) in zip(texts, answers, strict=True):
        assert status == "invalid" or values == Decider(base).decide({"place": text}).values, text


def test_python_reads_a_number_with_its_unit(write):
    base = kbc.compile(write(KINDS.replace("{integer: true}", "{integer: true, unit: kg}"))).base
    plain = edge_inputs(base, 1)[0]
    agrees("python", base, [plain | {"items": text} for text in ("3 kg", "3kg", "kg", "3 g", "\u22123")])


def test_python_reads_the_scalars_of_other_libraries(write):
    base = kbc.compile(write(KINDS)).base
    scalars = [
        np.float32(0.4),
        np.int64(3),
        np.bool_(True),
        False,
        Decimal("0.4"),
        float("nan"),
        10**400,
        b"x",
        {},
    ]
    scalars += [
        datetime.date(2026, 3, 1),
        datetime.datetime(2026, 3, 1),
        datetime.datetime(2026, 3, 1, 8),
        np.datetime64("2026-03-01"),
        np.datetime64("NaT", "D"),
        "ｒｅｄ",
    ]
    plain = edge_inputs(base, 1)[0]
    agrees("python", base, [plain | {name: value} for name in plain for value in scalars])
    answer = module_of(base)["decide"]({"shar": 1})
    assert (answer.status, answer.facts) == ("invalid", ("shar",))


def test_the_python_module_needs_nothing_installed(example, tmp_path):
    kbc.compile(example("configurator")).export("python", tmp_path / "series.py")
    code = "from series import decide; "
    code += "print(decide({'size': 'large'}), decide({'size': 'Small', 'stacker': 'small'}))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True)
    assert "status='needs', values={}, facts=('stacker',)" in printed
    assert "status='decided', values={'series': 'JL305'}" in printed


TYPED = """
    facts:
      share: {range: "[0..1]", optional: true}
      paid: {values: "yes, no"}
      colour: {values: "red, green", open: true}
    tables:
      t:
        hit: first
        rules: |
          | share   | paid | colour | day           | t     |
          | missing | -    | -      | -             | blank |
          | <= 0.4  | yes  | red    | >= 2026-03-01 | all   |
          | -       | -    | -      | -             | rest  |
"""


def test_typed_columns(write):
    base = kbc.compile(write(TYPED)).base
    columns = '"row id" INT, share REAL, paid BOOLEAN, colour TEXT COLLATE NOCASE, day TIMESTAMP'
    rows = "(1, 0.4, TRUE, 'RED', '2026-03-01 00:00:00'), (2, 0.4, FALSE, 'red', '2026-03-01')"
    for dialect, connection in (("sqlite", sqlite3.connect(":memory:")), ("duckdb", duckdb.connect())):
        connection.execute(f"CREATE TABLE cases ({columns})")
        connection.execute(f"INSERT INTO cases VALUES {rows}")
        connection.execute("INSERT INTO cases VALUES (3, ?, TRUE, 'red', '2026-03-01')", [float("nan")])
        assert [row[-2] for row in connection.execute(query_of(base, dialect)).fetchall()] == [
            "all",
            "rest",
            "blank",
        ]


def test_sqlite_does_not_take_a_column_that_is_not_there_for_text(write):
    connection = sqlite3.connect(":memory:")
    connection.execute('CREATE TABLE cases ("row id", share, paid, day)')
    with pytest.raises(sqlite3.OperationalError, match="colour"):
        connection.execute(query_of(kbc.compile(write(TYPED)).base, "sqlite"))


def test_sql_tells_names_apart_that_differ_in_case(write):
    text = "facts: {N: {type: number}, n: {type: number}}\ntables: {t: {rules: 'IF N > n0 THEN status = a'}}"
    base = kbc.compile(write(text.replace("n0", "0 AND n < 0"))).base
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE cases AS SELECT 1 AS N, -1 AS n_2")
    rows = connection.execute(export(base, "sql")[".sql"])
    assert [column[0] for column in rows.description] == ["N", "n_2", "status", "status_decided"]
    assert rows.fetchall() == [(1, -1, "a", "decided")]


@pytest.mark.parametrize("to", ["sql", "c"])
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("""rules: 'IF x > 0 THEN y = "a\\u0000"'""", "NUL"),
        ('hit: collect sum, rules: "IF x > 0 THEN y = 1e15\\nIF x > 1 THEN y = 0.001"', "exactly"),
    ],
)
def test_what_a_target_cannot_express_is_an_error(to, table, message, write):
    rules = kbc.compile(write(f"tables: {{t: {{{table}}}}}"))
    with pytest.raises(KbcError, match=message):
        rules.export(to)
    agrees("python", rules.base, [{"x": 2}])


def test_too_many_tables_that_may_fail_are_an_error(write):
    upstream = "".join(f"  t{n}: {{rules: 'IF x > {n} THEN a{n} = 1'}}\n" for n in range(17))
    premise = " AND ".join(f"a{n} = 1" for n in range(17))
    rules = kbc.compile(write(f"tables:\n{upstream}  last: {{rules: 'IF {premise} THEN y = 1'}}"))
    with pytest.raises(KbcError, match="combinations of undecided outputs"):
        rules.export("c")
