from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbc import limits
from kbc.model.atoms import bits
from kbc.model.evidence import CASES_NAMED
from kbc.roughsets.analysis import analyse
from kbc.roughsets.classes import classes_of, contradictions
from kbc_grammar.diagnostics import KbcError
from tests.roughsets import definitions
from tests.roughsets.definitions import FIRST_LINE, VALUES, any_tables, coded, every_fact, name, tables

ANY = frozenset(VALUES)


def points_of(classes, index):
    masks = [column.mask(code) for column, code in zip(classes.columns, classes.codes[:, index], strict=True)]
    return product(*([VALUES[atom] for atom in bits(mask)] for mask in masks))


@given(any_tables)
def test_classes_cover_the_points_with_their_decisions(rows):
    classes, points, covered = classes_of(coded(rows)), definitions.votes(rows), set()
    outcomes = [outcome for (outcome,) in classes.cases.outcomes]
    for index in range(len(classes)):
        decisions = {outcomes[outcome] for outcome in classes.decision_sets[classes.decisions[index]]}
        tally = {outcomes[o]: weight for c, o, weight in zip(*classes.votes, strict=True) if c == index}
        for point in points_of(classes, index):
            assert decisions == set(points[point])
            if len(decisions) > 1 or not classes.cases.boxed:
                assert point not in covered
                assert tally == points[point]
            covered.add(point)
    assert covered == set(points)


@given(any_tables, st.randoms())
def test_the_order_of_rows_changes_no_class(rows, random):
    def spelled(classes):
        return [(sorted(points_of(classes, c)), classes.decisions[c]) for c in range(len(classes))]

    assert spelled(classes_of(coded(rows))) == spelled(classes_of(coded(random.sample(rows, len(rows)))))


def test_a_box_is_not_expanded_to_its_points():
    rows = [((ANY,) * 40, "x", 1), ((frozenset("a"),) * 40, "y", 1)]
    classes = classes_of(coded(rows))
    assert len(classes) == 41
    assert contradictions(classes) == ((((2, 3), (("x",), ("y",))),), 1)


def test_boxes_that_overlap_in_too_many_ways_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "BOX_CUTS", 1_000)
    rows = [
        (tuple(frozenset("a") if f == row else ANY for f in range(20)), "xy"[row % 2], 1) for row in range(20)
    ]
    with pytest.raises(KbcError, match="too many pieces"):
        classes_of(coded(rows))


def test_rows_too_wide_for_one_key_are_still_told_apart():
    rows = definitions.random_rows(0, 3, 200)
    rows += [
        ((*cells[:-1], frozenset("b" if cells[-1] == {"a"} else "a")), "x", 1) for cells, _, _ in rows
    ] * 2
    assert sorted(classes_of(coded(rows)).weights) == [1, 1, 1, 2, 2, 2]


@given(any_tables)
def test_contradictions_name_their_lines(rows):
    groups = {
        tuple(line for line, row in enumerate(rows, FIRST_LINE) if point in set(product(*row[0])))
        for point, tally in definitions.votes(rows).items()
        if len(tally) > 1
    }
    found, count = contradictions(classes_of(coded(rows)))
    assert [group.lines for group in found] == sorted(groups)
    assert count == len(groups)
    for group in found:
        assert group.outcomes == tuple((rows[line - FIRST_LINE][1],) for line in group.lines)


def test_a_long_contradiction_still_names_the_case_that_dissents():
    rows = [((frozenset("a"),), "x", 1)] * 100 + [((frozenset("a"),), "y", 1)]
    (found,), _ = contradictions(classes_of(coded(rows)))
    assert Counter(found.outcomes) == {("x",): CASES_NAMED - 1, ("y",): 1}
    assert found.lines[-1] == FIRST_LINE + 100


@given(any_tables, st.sampled_from([1, 1, 0.6, 0.7, 0.75, 0.8]), st.data())
def test_approximations_regions_and_dependency(rows, precision, data):
    facts = [fact for fact in every_fact(rows) if data.draw(st.booleans())]
    analysis, names = analyse(coded(rows), method="kernel"), [name(fact) for fact in facts]
    analysis = analysis if precision == 1 else analysis.with_precision(precision)
    found = analysis.approximations(names)
    assert {part.outcome for part in found} == {(outcome,) for _, outcome, _ in rows}
    for part in found:
        assert (part.lower, part.upper) == definitions.approximation(rows, facts, *part.outcome, precision)
        assert sorted(part.lower + part.boundary) == list(part.upper)
    for outcome, sizes in analysis.approximation_sizes.items():
        expected = definitions.approximation(rows, every_fact(rows), *outcome, precision)
        assert sizes == tuple(sum(rows[line - FIRST_LINE][2] for line in lines) for lines in expected)
    positive = analysis.positive_region(names)
    assert positive == definitions.positive_region(rows, facts, precision)
    assert sorted(positive + analysis.boundary_region(names)) == (np.arange(len(rows)) + FIRST_LINE).tolist()
    assert analysis.dependency(names) == pytest.approx(definitions.dependency(rows, facts, precision))


@given(any_tables, st.sampled_from([1, 1, 0.7]))
def test_significance_is_the_dependency_lost(rows, precision):
    analysis, facts = analyse(coded(rows), method="kernel"), every_fact(rows)
    analysis = analysis if precision == 1 else analysis.with_precision(precision)
    whole = definitions.dependency(rows, facts, precision)
    left = {name(f): definitions.dependency(rows, sorted(set(facts) - {f}), precision) for f in facts}
    assert analysis.significance == pytest.approx({fact: whole - share for fact, share in left.items()})


@given(tables())
def test_indiscernibility_classes_are_the_equal_rows(rows):
    groups = {}
    for line, (cells, _, _) in enumerate(rows, FIRST_LINE):
        groups.setdefault(cells, []).append(line)
    assert analyse(coded(rows), method="kernel").classes() == tuple(map(tuple, groups.values()))
