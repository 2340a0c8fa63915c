import hashlib
import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbc import jit
from kbc.roughsets import discernibility, partitions, searches, ziarko
from kbc.roughsets.classes import classes_of
from kbc.roughsets.reducts import beta_reducts, cheapest_reducts, find_reducts, shortest_reducts, unseparated
from kbc_grammar.diagnostics import KbcError
from tests.roughsets import definitions
from tests.roughsets.definitions import FIRST_LINE, any_tables, coded, every_fact, name, named, random_rows

A, B = frozenset("a"), frozenset("b")


def classes(rows, costs=None):
    return classes_of(coded(rows, costs))


@settings(max_examples=200)
@given(any_tables)
def test_every_route_gives_the_reducts_of_the_definition(rows):
    expected = definitions.reducts(rows)
    for method, compiled in [("sympy", False), ("kernel", False), ("kernel", True)]:
        with jit.forced(compiled):
            found = find_reducts(classes(rows), None, method)
        assert (found.method, found.complete, found.count) == (method, True, len(expected))
        assert found.reducts == named(expected)
        assert found.core == tuple(map(name, definitions.core(rows)))
        assert set(found.core) == set.intersection(*map(set, found.reducts))


@pytest.mark.parametrize("seed", range(4))
def test_the_routes_agree_on_tables_with_hundreds_of_clauses(seed, monkeypatch):
    monkeypatch.setattr(partitions, "_NEARBY", 4 if seed % 2 else 2048)
    table = classes(random_rows(seed, 30, 12))
    with jit.forced(False):
        interpreted = find_reducts(table, None, "kernel")
    assert len(interpreted.reducts) > 100
    assert interpreted.reducts == find_reducts(table, None, "sympy").reducts


@settings(max_examples=40)
@given(definitions.tables(facts=(3, 5), rows=(4, 8), boxes=True))
def test_clauses_of_boxes_need_not_be_absorbed(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(discernibility, "_ABSORBED_MOST", 0)
        for method in ("sympy", "kernel"):
            assert find_reducts(classes(rows), method=method).reducts == named(definitions.reducts(rows))


def test_more_clauses_than_the_first_arrays_hold():
    rows = random_rows(1, 150, 20)
    with jit.forced(True):
        found = find_reducts(classes(rows), None)
    assert len(found.witnesses) > 700
    assert all(definitions.is_reduct(rows, reduct) for reduct in found.indices[:: found.count // 10])


@given(any_tables, st.randoms())
def test_shuffled_and_repeated_rows_and_shuffled_columns_change_no_reduct(rows, random):
    order = random.sample(every_fact(rows), len(every_fact(rows)))
    mixed = random.sample(rows, len(rows)) + random.choices(rows, k=3)
    mixed = [(tuple(cells[fact] for fact in order), outcome, weight) for cells, outcome, weight in mixed]
    found = find_reducts(classes(mixed), method="kernel").indices
    expected = find_reducts(classes(rows), method="kernel").indices
    assert sorted(tuple(sorted(order[fact] for fact in reduct)) for reduct in found) == sorted(expected)


@settings(max_examples=30)
@given(definitions.tables(facts=(2, 6)), st.randoms(), st.booleans())
def test_any_number_of_facts(rows, random, compiled):
    places = sorted(random.sample([0, 1, 62, 63, 64, 65, 127, 128, 199], len(every_fact(rows))))
    spread = [dict(zip(places, cells, strict=True)) for cells, _, _ in rows]
    wide = [(tuple(at.get(f, A) for f in range(200)), *row[1:]) for at, row in zip(spread, rows, strict=True)]
    expected = tuple(tuple(places[fact] for fact in reduct) for reduct in definitions.reducts(rows))
    with jit.forced(compiled):
        assert find_reducts(classes(wide)).indices == expected
        assert shortest_reducts(classes(wide)).indices == tuple(
            r for r in expected if len(r) == len(expected[0])
        )


@pytest.mark.parametrize("compiled", [False, True])
def test_codes_beyond_a_byte(compiled):
    cases = coded([((A, A), "x", 1), ((B, B), "y", 1)])
    many = replace(cases.columns[0], fact=replace(cases.columns[0].fact, values=tuple(map(str, range(300)))))
    cases = replace(
        cases, columns=(many, cases.columns[1]), codes=np.array([[1, 257], [0, 1]], dtype=np.int32)
    )
    with jit.forced(compiled):
        assert find_reducts(classes_of(cases), method="kernel").reducts == (("f0",), ("f1",))


def test_a_table_without_cases_has_the_empty_reduct():
    empty = classes_of(coded([((A, B), "x", 1)])[:0])
    for method in ("sympy", "kernel"):
        assert find_reducts(empty, method=method, witnesses=[(2, 3)]).reducts == ((),)


@given(any_tables, st.integers(1, 4))
def test_a_limit_keeps_the_shortest_and_says_so(rows, limit):
    expected, found = definitions.reducts(rows), find_reducts(classes(rows), limit, "kernel")
    assert found.indices == tuple(expected[:limit])
    assert found.complete == (len(expected) <= limit)
    assert found.core == tuple(map(name, definitions.core(rows)))


@given(any_tables, st.integers(0, 3_000))
def test_past_the_budget_the_core_is_exact_and_the_reducts_are_true(rows, steps):
    expected = definitions.reducts(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searches, "budget", lambda *_: steps)
        found = find_reducts(classes(rows), method="kernel")
    assert found.indices
    assert found.indices == tuple(reduct for reduct in expected if reduct in found.indices)
    assert found.core == tuple(map(name, definitions.core(rows)))
    assert not found.complete or found.indices == tuple(expected)


def test_a_search_cut_short_finds_a_planted_reduct_and_the_same_list_every_way(monkeypatch):
    monkeypatch.setattr(searches, "budget", lambda *_: 150_000)
    rows = [(cells, "xy"[A in (cells[17], cells[38])], 1) for cells, _, _ in random_rows(0, 120, 40)]
    with jit.forced(True):
        found = find_reducts(classes(rows))
        assert (found.count, found.complete, found.reducts[0]) == (None, False, ("f17", "f38"))
        assert find_reducts(classes(rows[::-1]), witnesses=[(2, 9), (5, 70)]).reducts == found.reducts
    with jit.forced(False):
        assert find_reducts(classes(rows)).reducts == found.reducts


@given(any_tables, st.data())
def test_shortest_and_cheapest(rows, data):
    costs = [data.draw(st.sampled_from([0, 0.1, 0.2, 0.3, 1, 7])) for _ in every_fact(rows)]
    expected = definitions.reducts(rows)
    for search, prices in [(shortest_reducts, [1] * len(costs)), (cheapest_reducts, costs)]:
        totals = {reduct: round(sum(prices[fact] for fact in reduct), 6) for reduct in expected}
        ties = tuple(reduct for reduct in expected if totals[reduct] == min(totals.values()))
        with jit.forced(data.draw(st.booleans())):
            found, first = search(classes(rows, costs)), search(classes(rows, costs), 1)
        assert (found.indices, found.reducts, found.proven) == (ties, named(ties), True)
        assert len(first.indices) == 1 and first.indices[0] in ties


@pytest.mark.parametrize("seed", range(10))
def test_branch_and_bound_agrees_with_the_full_list(seed):
    costs = np.random.default_rng(seed).integers(1, 6, 16).tolist()
    table = classes(random_rows(seed, 80, 16), costs)
    with jit.forced(True):
        totals = {reduct: sum(costs[f] for f in reduct) for reduct in find_reducts(table, None).indices}
        least = min(totals.values())
        assert cheapest_reducts(table).indices == tuple(r for r in totals if totals[r] == least)


@given(any_tables, st.sampled_from([0.6, 0.7, 0.75, 0.8, 1]))
def test_beta_reducts_keep_every_beta_lower_approximation(rows, precision):
    expected = definitions.reducts(rows, definitions.majority(precision))
    assert beta_reducts(classes(rows), precision).reducts == named(expected)


@given(any_tables, st.sampled_from([0.6, 0.75, 0.8, 1]))
def test_ziarkos_reducts_keep_the_beta_dependency(rows, precision):
    facts = every_fact(rows)
    subsets = [subset for size in range(len(facts) + 1) for subset in combinations(facts, size)]
    wanted = definitions.dependency(rows, facts, precision)
    enough = [subset for subset in subsets if definitions.dependency(rows, subset, precision) >= wanted]
    expected = [subset for subset in enough if not any(set(other) < set(subset) for other in enough)]
    found = ziarko.ziarko_reducts(classes(rows), precision)
    assert (found.reducts, found.complete) == (named(expected), True)


def test_ziarkos_reducts_see_through_noise_in_distinct_rows(monkeypatch):
    monkeypatch.setattr(ziarko, "budget", lambda *_: 10_000_000)
    rows = [(cells, "xy"[A in (cells[3], cells[11])], 1) for cells, _, _ in random_rows(0, 900, 30)]
    rows = [(cells, "z" if row % 40 == 0 else outcome, 1) for row, (cells, outcome, _) in enumerate(rows)]
    assert ziarko.ziarko_reducts(classes(rows), 0.9) == ziarko.ZiarkoReducts((("f3", "f11"),), False, 2)


def test_beta_reducts_drop_a_fact_that_only_noise_needs():
    rows = [((one, other), "xy"[one == A], 9) for one in (A, B) for other in (A, B)] + [((A, A), "x", 1)]
    assert find_reducts(classes(rows)).reducts == (("f0", "f1"),)
    assert beta_reducts(classes(rows), 0.9).reducts == (("f0",),)


@given(definitions.tables(), st.lists(st.tuples(st.integers(-5, 30), st.integers(-5, 30))))
def test_witnesses_give_the_clauses_and_stale_ones_change_nothing(rows, stale):
    found = find_reducts(classes(rows), method="kernel")
    cells = [[rows[line - FIRST_LINE][0] for line in pair] for pair in found.witnesses]
    clauses = [{fact for fact in every_fact(rows) if one[fact] != other[fact]} for one, other in cells]
    points = definitions.votes(rows)
    entries = {
        frozenset(fact for fact in every_fact(rows) if one[fact] != other[fact])
        for one in points
        for other in points
        if set(points[one]) != set(points[other])
    }
    assert sorted(map(sorted, clauses)) == sorted(
        sorted(e) for e in entries if not any(o < e for o in entries)
    )
    for witnesses in (found.witnesses, stale):
        assert find_reducts(classes(rows), method="kernel", witnesses=witnesses).reducts == found.reducts


@given(any_tables, st.data())
def test_unseparated_names_two_cases_that_the_facts_confuse(rows, data):
    facts = [fact for fact in every_fact(rows) if data.draw(st.booleans())]
    lines = unseparated(classes(rows), facts)
    assert (lines is None) == definitions.keeps(rows, facts)
    if lines:
        one, other = (rows[line - FIRST_LINE] for line in lines)
        assert one[1] != other[1]
        assert all(one[0][fact] & other[0][fact] for fact in facts)


def test_sympy_takes_hand_sized_tables_and_refuses_hopeless_ones():
    assert find_reducts(classes(random_rows(0, 10, 5))).method == "sympy"
    large = classes(random_rows(0, 100, 22))
    with jit.forced(True):
        assert find_reducts(large).method == "kernel"
        with pytest.raises(KbcError, match="too many reducts for SymPy"):
            find_reducts(large, method="sympy")


@pytest.mark.parametrize("arguments", [{"limit": 0}, {"limit": "3"}, {"method": "simpy"}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(KbcError):
        find_reducts(classes(random_rows(0, 3, 2)), **arguments)


def test_the_published_reducts_of_public_tables(data, cli):
    for table, expected in json.loads((data / "reducts.json").read_text()).items():
        with jit.forced(True):
            found = cli("reducts", data / "tables" / f"{table}.csv", "--all", "--json").json
        text = "\n".join(sorted(",".join(sorted(reduct)) for reduct in found["reducts"]))
        assert hashlib.sha256(text.encode()).hexdigest() == expected["sha256"], table
        assert (found["complete"], sorted(found["core"])) == (True, expected["core"])
        assert len(found["shortest"]["reducts"][0]) == expected["shortest"]
