"""`kbc decide`, for one input and for files."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kbc
from tests.runtime.test_faults import NOTES


@pytest.fixture
def sorters(example):
    return example("configurator")


def test_a_decision_names_its_rule_and_the_cases_behind_it(cli, sorters):
    run = cli("decide", sorters, "size=large", "stacker=medium")
    assert run.code == 0
    assert run.out.startswith("decided: series = JL303\n")
    assert "IF size = large AND stacker = medium THEN series = JL303" in run.out
    (table,) = cli("decide", sorters, "size=large", "stacker=medium", "--json").json["tables"]
    lines = (sorters / "configurator.yaml").read_text(encoding="utf-8").splitlines()
    assert [lines[line - 1].split()[-2] for line in table["rules"][0]["cases"]] == ["JL303", "JL303"]
    assert table["matching_cases"] == table["rules"][0]["cases"]


def test_an_input_beyond_the_cases_says_so(cli, sorters):
    assert (
        "no case matches this input" in cli("decide", sorters, "size=large", "stacker=large", "speed=10").out
    )
    assert "no case matches" not in cli("decide", sorters, "size=large", "stacker=large", "speed=950").out


@pytest.mark.parametrize(
    ("facts", "status", "shown"),
    [
        ("size=large", "needs", ["needs: stacker", "series may be: JL302, JL303"]),
        ("size=large stacker=small", "no_rule", ["the nearest rules", "fails stacker = medium"]),
        ("size=small stacker=large", "conflict", ["series may be: JL302, JL305", "IF stacker = large"]),
        ("siez=large speed=-5", "invalid", ['did you mean "size"?', '"-5" is not a value of speed']),
        ("尺寸=large", "invalid", ['did you mean "size"?']),
        ("series=JL302", "invalid", ["--assume"]),
    ],
)
def test_each_other_status_exits_with_1_and_explains(cli, sorters, facts, status, shown):
    run, document = (
        cli("decide", sorters, *facts.split()),
        cli("decide", sorters, *facts.split(), "--json").json,
    )
    assert (run.code, document["status"]) == (1, status)
    assert {"values", "needs", "candidates", "rules"} <= document.keys()
    assert [text for text in shown if text not in run.out] == []


def test_a_policy_rule_is_shown_with_its_line_and_outputs_can_be_assumed(cli, write):
    path = write(NOTES)
    assert f"pocket.2, at {path}:18" in cli("decide", path, "genuine=yes", "soil=61", "--assume").out
    assert "pocket = reject, its value when undecided" in cli("decide", path, "soil=61").out
    assert "every final output is assumed" in cli("decide", path, "pocket=atm", "--assume").out


def test_no_case_matches_through_a_table_that_gave_no_value(cli, write):
    path = write("""
        tables:
          zone: {rules: "IF km < 100 THEN zone = home\\nIF km > 900 THEN zone = far"}
          carrier: {cases: "| zone | carrier |\\n| home | post |\\n| far | air |"}
    """)
    assert "matches the case" in cli("decide", path, "km=5").out
    assert "matches the case" not in cli("decide", path, "km=500").out


def test_an_inherited_status_names_its_cause(cli, write):
    path = write(NOTES.replace("      ELSE genuine = no", "      IF uv = fail THEN genuine = no"))
    run = cli("decide", path, "uv=pass", "confidence=0.1", "soil=1")
    assert "it depends on authenticity" in run.out
    assert "fails confidence >= 0.9" in run.out


def test_one_record_needs_no_heavy_library(cli, sorters):
    cli("compile", sorters)
    script = (
        "import sys; from kbc.cli.main import run; code = run(sys.argv[1:]);"
        "print(code, sorted({'numpy', 'pyarrow', 'lark', 'networkx', 'numba', 'sympy'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, "decide", sorters, "size=small", "stacker=small"]
    assert subprocess.check_output(command, text=True).endswith("0 []\n")


def test_rows_keep_their_columns_and_a_bad_one_stops_no_other(cli, sorters, write, tmp_path):
    rows = write(
        "no,Size,stacker,series\n007,large,large,x\n2,hugh,,\n3,large,,\n4,a,b,c,d\n5,smallish,small,\n",
        "in.csv",
    )
    run = cli("decide", sorters, "--cases", rows, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "no,Size,stacker,series,series_decided,status",
        "007,large,large,x,JL302,decided",
        "2,hugh,,,,invalid",
        "3,large,,,,needs",
        "4,a,b,c,,invalid",
        "5,smallish,small,,JL305,decided",
    ]
    assert run.code == 1
    assert "5 rows: 2 decided, 1 needs, 2 invalid" in run.out
    assert 'row 3: "hugh" is not a value of size' in run.out


def test_parquet_and_json_lines_go_in_and_out(cli, sorters, tmp_path):
    table = pa.table({"n": [1, 2], "size": ["large", "small"], "stacker": ["medium", "small"]})
    pq.write_table(table, tmp_path / "in.parquet")
    run = cli(
        "decide", sorters, "--cases", tmp_path / "in.parquet", "--out", tmp_path / "mid.jsonl", "--json"
    )
    assert (run.code, run.json["rows"], run.json["statuses"]["decided"]) == (0, 2, 2)
    assert json.loads((tmp_path / "mid.jsonl").read_text().splitlines()[0])["series"] == "JL303"
    cli("decide", sorters, "--cases", tmp_path / "mid.jsonl", "--out", tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert (found["n"], found["series_decided"], found["status_decided"]) == (
        [1, 2],
        ["JL303", "JL305"],
        ["decided"] * 2,
    )


def test_facts_given_as_arguments_hold_for_every_row(cli, sorters, write):
    rows = write("stacker,note\nlarge,a\nmedium,b\n", "in.csv")
    assert cli("decide", sorters, "size=large", "--cases", rows).out.splitlines()[1:] == [
        "large,a,JL302,decided",
        "medium,b,JL303,decided",
    ]
    assert "both a column and an argument" in cli("decide", sorters, "stacker=large", "--cases", rows).err


def test_a_column_that_nearly_spells_an_absent_fact_is_an_error(cli, sorters, write, tmp_path):
    rows, out = write("size,stackr\nlarge,large\n", "in.csv"), write("kept", "out.csv")
    run = cli("decide", sorters, "--cases", rows, "--out", out)
    assert (run.code, out.read_text()) == (2, "kept")
    assert '"stackr" nearly spells stacker' in run.err
    assert cli("decide", sorters, "--cases", rows, "--out", out, "--ignore", "stackr").code == 1
    assert (
        "no column of this table is a fact"
        in cli("decide", sorters, "--cases", write("a,b\n1,2\n", "b.csv")).err
    )


def test_no_output_replaces_an_input(cli, write):
    table, rows = write("a,y\nx,1\nz,2\n", "table.csv"), write("a,b\nx,1\n", "in.csv")
    assert [cli("decide", table, "--cases", rows, "--out", out).code for out in (table, rows)] == [2, 2]
    assert (table.read_text(), rows.read_text()) == ("a,y\nx,1\nz,2\n", "a,b\nx,1\n")


def test_a_table_gives_back_its_own_decisions_even_if_they_are_called_status(cli, write):
    table = write("a,status\nx,open\nz,shut\n", "table.csv")
    assert cli("decide", table, "--cases", table).out.splitlines() == [
        "a,status,status_decided,decision_status",
        "x,open,open,decided",
        "z,shut,shut,decided",
    ]


def test_a_key_that_a_row_leaves_out_is_absent_and_a_null_is_missing(cli, write, tmp_path):
    rules = write("""
        facts:
          alarm: {values: "on, off", optional: true}
          soil: {type: number, optional: true}
        tables:
          pocket:
            rules: |
              IF alarm = on OR soil > 5 THEN pocket = reject
              ELSE pocket = atm
    """)
    rows = [{"soil": 1}, {"alarm": None, "soil": None}, {"alarm": "off"}, {"alarm": "on"}, {}]
    statuses = ["needs", "decided", "needs", "decided", "needs"]
    assert [kbc.compile(rules).decide(row).status for row in rows] == statuses
    assert kbc.compile(rules).decide_many(rows)["status"].to_pylist() == statuses
    cases = write("".join(json.dumps(row) + "\n" for row in rows), "rows.jsonl")
    cli("decide", rules, "--cases", cases, "--out", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["status"].to_pylist() == statuses


def test_a_heading_with_a_unit_nearly_spells_its_fact(cli, sorters, write):
    run = cli("decide", sorters, "--cases", write("size,speed (notes/min)\nlarge,900\n", "rows.csv"))
    assert (run.code, "nearly spells speed" in run.err) == (2, True)
