import random
import statistics
from collections import Counter

import pytest

import kbc
from tests.pruning.tables import as_csv, orders

BASE = "facts:\n  speed: {{{fact}}}\ntables:\n  t: {{decides: grade, cases: cases.csv, {table}}}\n"


def awkward_rows():
    """Noisy rows, of which one alone has its colour, and one alone a blank."""
    rows = orders(70, 0.2)
    rows[3]["colour"], rows[8]["speed"] = "gold", None
    return rows


@pytest.mark.parametrize(
    ("fact", "table"),
    [
        ("unit: rpm", ""),
        ("unit: rpm", "prune: true"),
        ("unit: rpm", "precision: 0.8"),
        ("unit: rpm", "undecided: C"),
        ("levels: auto", ""),
        ("levels: auto", "prune: true"),
    ],
)
def test_it_equals_compiling_each_fold_from_a_file_of_its_own(write, fact, table):
    rows, path = awkward_rows(), write(BASE.format(fact=fact, table=table))
    order = list(range(len(rows)))
    random.Random(0).shuffle(order)
    order.sort(key=lambda row: rows[row]["grade"])
    confusion, folds = Counter(), []
    for fold in range(5):
        write(as_csv([row for index, row in enumerate(rows) if index not in order[fold::5]]), "cases.csv")
        rules, pairs = kbc.compile(path), []
        for row in (rows[index] for index in order[fold::5]):
            answer = rules.decide({name: row[name] for name in ("speed", "colour", "idle")})
            pairs.append((row["grade"], answer.values["grade"] if answer.status == "decided" else None))
        confusion.update(pairs)
        listed = rules.base.tables[0].rules
        shares = (statistics.fmean(a == b for a, b in pairs), statistics.fmean(bool(b) for _, b in pairs))
        folds.append(pytest.approx((*shares, len(listed), sum(len(rule.boxes[0]) for rule in listed))))
    write(as_csv(rows), "cases.csv")
    found = kbc.evaluate(path)
    assert list(found.folds) == folds
    assert found.confusion == tuple(tuple(confusion[a, b] for b in (*"ABC", None)) for a in "ABC")
    assert found.coverage < 1


def test_a_weight_counts_cases_that_are_dealt_one_by_one(write):
    write("colour,n,grade\nred,50,A\nblue,33,B\nblue,2,A\n", "cases.csv")
    found = kbc.evaluate(write("tables:\n  t: {decides: grade, cases: cases.csv, weight: n, prune: true}"))
    assert found.confusion == ((50, 2, 0), (0, 33, 0))
    assert found.classes == {"A": (52, 50 / 52, 1), "B": (33, 1, 33 / 35)}
    assert found.baseline == 52 / 85


def test_grids_dates_and_several_outputs(write):
    rows = "".join(
        f"      | {day} | {colour} | {fee} | {due} |\n"
        for day, fee, due in [("< 2020-01-01", 5, "2021-01-01"), (">= 2020-01-01", 7, "2022-01-01")]
        for colour in ["red", "-", "red, blue", "blue", "not red"]
    )
    facts = 'facts:\n  day: {type: date}\n  due: {type: date}\n  colour: {values: "red, blue", open: true}\n'
    table = "tables:\n  t:\n    decides: [fee, due]\n    cases: |\n      | day | colour | fee | due |\n"
    found = kbc.evaluate(write(facts + table + rows))
    assert (found.outcomes, found.accuracy) == (("5, 2021-01-01", "7, 2022-01-01"), 1)


def test_the_command(cli, write, tmp_path):
    path = write(as_csv(orders(150, 0.2)), "orders.csv")
    lossless, pruned = cli("evaluate", path, "--json").json, cli("evaluate", path, "--prune", "--json").json
    assert pruned["accuracy"] > lossless["accuracy"]
    assert pruned["conditions"] < lossless["conditions"]
    assert sum(map(sum, pruned["confusion"]["counts"])) == 150
    run = cli("evaluate", path, "--prune", "--folds", 3)
    assert (run.code, run.out.splitlines()[0]) == (0, "orders: 150 cases in 3 folds")
    cli("compile", path, "--prune", "--out", tmp_path / "out")
    assert cli("evaluate", tmp_path / "out" / "rules.json", "--json").json == pruned


def test_many_outcomes_are_shown_as_their_commonest_confusions(cli, write):
    rows = [{"x": x % 20, "grade": f"g{x % 20}"} for x in range(20)]
    assert "--json has the whole matrix" in cli("evaluate", write(as_csv(rows), "t.csv")).out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n1,a\n", [], "only 1 case"),
        ("x,y\n1,a\n2,b\n", ["--folds", 1], "at least 2 folds"),
        ("x,y\n1,a\n2,b\n", ["--precision", 0.5], "above 0.5"),
        ("x,y\n1,a\n2,b\n", ["--precision", 0.9, "--prune"], "either"),
        ("x,y\n1,a\n2,b\n", ["--table", "u"], "no table of cases"),
    ],
)
def test_refusals(cli, write, text, options, message):
    run = cli("evaluate", write(text, "t.csv"), *options)
    assert run.code == 2
    assert message in run.err


@pytest.mark.parametrize("prune", [False, True])
def test_fewer_cases_than_folds_and_text_that_stays_text(prune):
    found = kbc.evaluate({"x": ["u", None, None], "y": ["<b>", "c", "c"]}, prune=prune)
    assert len(found.folds) == 3
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()
