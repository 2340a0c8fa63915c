import itertools
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from kbc import jit, limits
from kbc.compiler.learning import learn
from kbc.model.evidence import Settings
from kbc.model.knowledge import CaseTable
from kbc.tables.cases import read_cases
from tests.induction.promises import cases, check_lossless, reducts, texts, write_cases


def table_of(source, **options):
    return kbc.compile(source, **options).base.tables[0]


def frame_cases(frame):
    return [({name: row[name] for name in row if name != "d"}, row["d"]) for row in frame.to_pylist()]


def test_the_configurator_gives_the_papers_rules_without_numba_or_highs(example):
    program = "import kbc, sys; print(kbc.compile(sys.argv[1]), {'numba', 'highspy'} & set(sys.modules))"
    command = [sys.executable, "-c", program, example("configurator")]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [line.split("#")[0].strip() for line in out.splitlines() if line.startswith("IF")] == [
        "IF stacker = large THEN series = JL302",
        "IF size = large AND stacker = medium THEN series = JL303",
        "IF size in {small, medium} THEN series = JL305",
    ]
    assert out.strip().endswith("set()")


@settings(max_examples=30)
@given(st.lists(cases(), min_size=1, max_size=20), st.randoms())
def test_rules_are_lossless_and_minimal_in_any_order_of_rows(tmp_path, written, random):
    table = table_of(write_cases(tmp_path / "kb.yaml", written))
    check_lossless(table, written)
    assert texts(table_of(write_cases(tmp_path / "kb.yaml", random.sample(written, len(written))))) == texts(
        table
    )


@settings(max_examples=30)
@given(st.lists(cases(boxes=True), min_size=1, max_size=6))
def test_rows_that_are_boxes_keep_the_promises_point_by_point(tmp_path, written):
    check_lossless(table_of(write_cases(tmp_path / "kb.yaml", written)), written)


def test_a_box_is_never_expanded_to_its_points(write):
    names = [f"f{i}" for i in range(40)]
    facts = "".join(f"  {name}: {{values: 'a, b, c'}}\n" for name in names)
    grid = [[*names, "d"], ["a", *"-" * 39, "yes"], ["b, c", *"-" * 39, "no"]]
    body = "".join(f"      | {' | '.join(row)} |\n" for row in grid)
    table = table_of(write(f"facts:\n{facts}tables:\n  t:\n    decides: d\n    cases: |\n{body}"))
    assert [list(rule.boxes[0]) for rule in table.rules] == [["f0"], ["f0"]]


@settings(max_examples=15)
@given(st.lists(cases(), min_size=2, max_size=12))
def test_a_shortest_reduct_restricts_the_rules(tmp_path, written):
    table = table_of(write_cases(tmp_path / "kb.yaml", written, "reduct: shortest"))
    check_lossless(table, written)
    used, every = frozenset(name for rule in table.rules for name in rule.boxes[0]), reducts(written)
    assert used in every and len(used) == min(map(len, every))


def test_a_listed_reduct_that_loses_a_decision_is_refused_with_the_two_lines(tmp_path):
    row = {"a": "p", "b": "u", "x": 1, "v": 5}
    with pytest.raises(kbc.KbcError, match=r"(?s)lines 13 and 14 apart.*add one of: x"):
        kbc.compile(write_cases(tmp_path / "kb.yaml", [(row, "A"), (row | {"x": 2}, "B")], "reduct: [a, b]"))


def test_many_values_give_the_same_right_rules_compiled_and_interpreted():
    generator = np.random.default_rng(0)
    x, y, s = (
        generator.random(130).round(3),
        generator.integers(90, size=130),
        generator.integers(45, size=130),
    )
    noisy = (x > 0.4) ^ (y % 45 > 30) ^ (s < 3)
    frame = pa.table({"x": x, "y": y, "s": [f"s{i}" for i in s], "d": np.where(noisy, "A", "B")})
    with jit.forced(False):
        interpreted = table_of(frame)
    with jit.forced(True):
        assert texts(table_of(frame)) == texts(interpreted)
    check_lossless(interpreted, frame_cases(frame), {"x": (-1e9, 1e9), "y": (-1e9, 1e9)})


def test_a_cut_is_the_roundest_number_in_the_middle_half():
    text = kbc.compile(pa.table({"speed": [400, 545, 814, 990], "d": ["A", "A", "B", "B"]})).text()
    assert "IF speed < 700 THEN" in text and "IF speed >= 700 THEN" in text


def test_a_parity_among_idle_facts_gets_rules_on_its_own_facts():
    bits = np.random.default_rng(0).integers(2, size=(12, 600))
    frame = pa.table({f"f{i}": column for i, column in enumerate(bits)} | {"d": bits[8:].sum(axis=0) % 2})
    assert len(table_of(frame).rules) == 16


def test_too_many_rules_are_refused_with_a_pointer_to_prune(monkeypatch):
    monkeypatch.setattr(limits, "RULES", 20)
    rows = np.array(list(itertools.product(range(2), repeat=6)))
    frame = pa.table({f"f{i}": column for i, column in enumerate(rows.T)} | {"d": rows.sum(axis=1) % 2})
    with pytest.raises(kbc.KbcError, match=r"(?s)too many rules.*prune"):
        kbc.compile(frame)


def test_idle_facts_that_fit_by_chance_do_not_displace_those_that_decide():
    random = np.random.default_rng(0)
    codes, leaves = random.integers(6, size=(300, 500)), random.integers(4, size=(3, 6, 2))
    decisions = leaves[codes[0] // 2, np.where(codes[0] < 2, codes[1], codes[2]), codes[3] // 3]
    columns = {f"f{i}": pa.array(list("abcdef")).take(column) for i, column in enumerate(codes)}
    with jit.forced(True):
        rules = table_of(pa.table(columns | {"d": decisions})).rules
    assert {name for rule in rules for name in rule.boxes[0]} == {"f0", "f1", "f2", "f3"}


@pytest.mark.parametrize("way", ["fresh", "mended", "precision"])
def test_noise_past_the_limit_on_rules_times_rows_is_refused_on_an_estimate(monkeypatch, way):
    monkeypatch.setattr(limits, "RULE_ROWS", 4000 * 110)
    codes = np.random.default_rng(0).integers(4, size=(13, 4000))
    coded = read_cases(pa.table({f"f{i}": column for i, column in enumerate(codes)}))
    with jit.forced(True):
        previous = learn(CaseTable("t", coded[:9])).table if way == "mended" else None
        table = CaseTable("t", coded, settings=Settings(precision=0.9 if way == "precision" else 1))
        with pytest.raises(kbc.KbcError, match=r"(?s)would take about [\d,]+, and their limit is 110.*prune"):
            learn(table, previous)


def test_rules_that_rest_on_single_cases_point_to_prune(cli, write):
    rows = (f"{','.join(map(str, row))},{sum(row) % 2}\n" for row in itertools.product(range(2), repeat=5))
    assert "--prune" in cli("compile", write("a,b,c,e,f,d\n" + "".join(rows), "parity.csv")).err


@pytest.mark.parametrize(
    ("name", "most"), {"zoo": 9, "vote": 18, "tic-tac-toe": 22, "car": 60, "mushroom": 6, "chess": 38}.items()
)
def test_public_tables_get_few_rules_that_give_every_case_back(data, name, most):
    import pyarrow.csv

    path = data / "tables" / f"{name}.csv"
    rules, frame = kbc.compile(path), pyarrow.csv.read_csv(path)
    assert len(rules.base.tables[0].rules) <= most
    decided = rules.decide_many(frame.drop_columns(frame.column_names[-1]))
    assert decided[frame.column_names[-1]].to_pylist() == frame.columns[-1].to_pylist()
