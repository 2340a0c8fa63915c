import pytest

from kbc.compiler.learning import learn
from kbc.model.evidence import Settings
from kbc.model.knowledge import CaseTable
from kbc.tables.cases import read_cases
from tests.pruning.tables import as_csv, orders, right, texts


def compiled(rows, previous=None):
    return learn(CaseTable("t", read_cases(rows), Settings(prune=True)), previous).table


@pytest.mark.parametrize("noise", [0, 0.2])
def test_single_cases_change_figures_and_no_rule(noise):
    rows = orders(500, noise)
    table = first = compiled(rows)
    for row in orders(20, 0.2, seed=1):
        rows.append(row)
        table = compiled(rows, table)
        assert sum(rule.support for rule in table.rules) == right(table.rules, rows)
    assert texts(table.rules) == texts(first.rules)


def test_an_exception_with_enough_cases_gets_a_new_rule_and_the_others_stay():
    rows = orders(500, 0.05)
    before = compiled(rows)
    rows += [{**row, "colour": "gold", "grade": "D"} for row in orders(20, seed=1)]
    after = compiled(rows, before)
    (new,) = (rule for rule in after.rules if rule.outcome == ("D",))
    assert (new.id, new.support) == (f"t.{before.evidence.next_id}", 20)
    assert texts(rule for rule in after.rules if rule is not new) == texts(before.rules)


def test_a_rule_that_no_longer_holds_goes_and_its_id_is_not_used_again():
    rows = orders(500)
    before = compiled(rows)
    turned = compiled([{**row, "grade": row["grade"].replace("A", "C")} for row in rows], before)
    assert len(turned.rules) == 2
    back = compiled(rows, turned)
    assert right(back.rules, rows) == len(rows)
    gone = {rule.id for rule in before.rules} - {rule.id for rule in turned.rules}
    assert gone
    assert not gone & {rule.id for rule in back.rules}


def test_a_list_that_grows_with_its_cases_keeps_up_with_a_fresh_one():
    rows, table, new = orders(1500, 0.15), None, orders(1000, seed=1)
    for count in (5, 10, 20, 40, 80, 160, 320, 640, 1500):
        table = compiled(rows[:count], table)
    assert len(table.rules) <= 5
    assert right(table.rules, new) >= right(compiled(rows).rules, new) - 20


def test_an_else_whose_outcome_is_gone_takes_another():
    rows = orders(300)
    before = compiled(rows)
    rest = [row for row in rows if (row["grade"],) != before.rules[-1].outcome]
    assert right(compiled(rest, before).rules, rest) == len(rest)


def test_ids_outlast_the_stored_file(cli, write, tmp_path):
    def rules(rows):
        run = cli("compile", write(as_csv(rows), "t.csv"), "--prune", "--out", tmp_path / "out", "--json")
        return run.json["tables"]["t"]["rules"]

    rows = orders(400, 0.1)
    before, after = rules(rows), rules(rows + orders(5, seed=1))
    assert [(r["id"], r["text"]) for r in after] == [(r["id"], r["text"]) for r in before]
    assert sum(r["support"] for r in after) > sum(r["support"] for r in before)
