import json
import subprocess
import sys

import pyarrow as pa
import pytest

import kbc
from kbc_grammar.diagnostics import KbcError

PAPER = [["size", "stacker"], ["stacker", "speed"]]
NOISY = "a,b,d\n" + "p,u,x\np,v,x\nq,u,y\nq,v,y\n" * 9 + "p,u,y\n"


def test_the_papers_example(cli, example):
    folder = example("configurator")
    for method, ran in [("auto", "sympy"), ("sympy", "sympy"), ("kernel", "kernel")]:
        found = cli("reducts", folder, "--json", "--method", method).json
        assert (found["core"], found["reducts"], found["complete"]) == (["stacker"], PAPER, True)
        assert (found["method"], found["significance"]["stacker"]) == (ran, pytest.approx(2 / 7))
    text = cli("reducts", folder).out
    assert text.index("{stacker}") < text.index("{size, stacker}") < text.index("{stacker, speed}")


def test_steps_show_the_papers_derivation(cli, example):
    lines = [
        " ".join(line.split()) for line in cli("reducts", example("configurator"), "--steps").out.split("\n")
    ]
    shown = [
        "a size 1 = small; 2 = medium; 3 = large",
        "x4 bc cd -",
        "f = c ∧ (a ∨ d)",
        "f = (a ∧ c) ∨ (c ∧ d)",
        "6. Core values of the rules over {size, stacker}",
        "size = large AND stacker = medium JL303",
    ]
    places = [next(place for place, line in enumerate(lines) if line.startswith(part)) for part in shown]
    assert places == sorted(places)
    assert any(line.endswith("* large JL302") for line in lines)


def test_steps_multiply_out_clause_by_clause(cli, write):
    table = write("a,b,c,d\np,p,p,x\nq,q,p,y\np,q,q,y\nq,p,q,y\n", "t.csv")
    out = cli("reducts", table, "--steps").out
    assert "f = [a ∨ (b ∧ c)] ∧ (b ∨ c)" in out
    assert "f = (a ∧ b) ∨ (a ∧ c) ∨ (b ∧ c)" in out


def test_names_stay_text_in_latex(cli, write):
    table = write("\\input{x}_1,50% & $,d\n[a],#,x\n^,~,y\n", "t.csv")
    out = cli("reducts", table, "--latex").out
    assert out.startswith(r"\documentclass") and out.rstrip().endswith(r"\end{document}")
    assert r"f &= a \lor b" in out
    assert r"input\{x\}\_1" in out and r"50\% \& \$" in out
    assert r"\input" not in out


@pytest.mark.parametrize("text", ["a,d\np,x\n", "a,d\np,x\np,y\n", "a,d\np,x\nq,x\n"])
def test_with_no_clause_the_one_reduct_is_empty(cli, write, text):
    table = write(text, "t.csv")
    assert cli("reducts", table, "--json").json["reducts"] == [[]]
    assert "f = 1" in cli("reducts", table, "--steps").out
    assert "reducts {}" in " ".join(cli("reducts", table).out.split())


def test_contradictions_and_beta_reducts_are_shown_apart(cli, write):
    table = write(NOISY, "t.csv")
    exact, beta = cli("reducts", table, "--precision", "0.9").out.split("at precision β = 0.9")
    assert "{a, b}" in exact and "lines 2, 6, 10," in exact and "line 38: y" in exact
    assert "β-reducts {a} β-dependency 1 Ziarko reducts {a}" in " ".join(beta.split())
    base = write("tables:\n  t: {decides: d, cases: t.csv, precision: 0.9}\n")
    found = cli("reducts", base, "--json").json
    assert (found["reducts"], found["beta"]["reducts"]) == ([["a", "b"]], [["a"]])
    assert (found["dependency"], found["beta"]["dependency"]) == (pytest.approx(27 / 37), 1)


def test_a_table_is_picked_by_name_and_costs_pick_a_reduct(cli, write):
    write("a,b,d\np,p,x\nq,q,y\n", "one.csv")
    write("c,e\np,x\nq,y\n", "two.csv")
    base = write("""
        facts:
          a: {cost: 5}
        tables:
          one: {decides: d, cases: one.csv}
          two: {decides: e, cases: two.csv}
    """)
    assert "one, two" in cli("reducts", base).err
    assert cli("reducts", base, "--table", "two", "--json").json["reducts"] == [["c"]]
    assert "cheapest {b}" in " ".join(cli("reducts", base, "--table", "one").out.split())
    cut = cli("reducts", base, "--table", "one", "--limit", "1", "--json").json
    assert (cut["reducts"], cut["complete"], cut["count"]) == ([["a"]], False, 2)


@pytest.mark.parametrize(
    "options", [["--limit", "0"], ["--all", "--limit", "3"], ["--precision", "0.5"], ["--precision", "nan"]]
)
def test_bad_options_exit_with_2(cli, write, options):
    assert cli("reducts", write(NOISY, "t.csv"), *options).code == 2


def test_the_python_result_is_plain_data():
    table = pa.table({"a": ["p", "q"], "b": ["p", "q"], "d": ["x", "y"]})
    found = kbc.reducts(table)
    assert found == kbc.reducts(table, method="kernel")
    assert json.dumps([found.core, found.reducts, found.complete]) == '[[], [["a"], ["b"]], true]'
    assert (found.dependency("a"), found.dependency([])) == (1, 0)
    with pytest.raises(KbcError, match='no fact "c"'):
        found.dependency(["c"])


@pytest.mark.parametrize("table", ["vote", "lymphography"])
def test_a_small_table_waits_for_no_jit(data, table):
    script = "import sys; from kbc.cli.main import run; sys.exit(run(sys.argv[1:]) or 'numba' in sys.modules)"
    arguments = ["reducts", data / "tables" / f"{table}.csv", "--all", "--json"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
