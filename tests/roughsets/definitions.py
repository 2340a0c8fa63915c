"""Rough sets by brute force from their definitions, and random tables to try them on.

A row is `(cells, outcome, weight)`, and a cell is the set of values that it stands for.
"""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations, product

import numpy as np
from hypothesis import strategies as st

from kbc.model.cases import Cases, Column, code_outcomes
from kbc.model.cells import Cell
from kbc.model.facts import Fact

VALUES = ("a", "b", "c")
FIRST_LINE = 2


@st.composite
def tables(draw, facts=(0, 6), rows=(1, 16), boxes=False):
    point = st.sampled_from([frozenset(value) for value in VALUES[: draw(st.integers(2, 3))]])
    cell = point | point | st.frozensets(st.sampled_from(VALUES), min_size=1) if boxes else point
    row = st.tuples(st.tuples(*[cell] * draw(st.integers(*facts))), st.sampled_from("xyz"), st.integers(1, 4))
    return draw(st.lists(row, min_size=draw(st.integers(*rows)), max_size=rows[1]))


any_tables = tables() | tables(facts=(1, 4), rows=(1, 8), boxes=True)


def random_rows(seed, rows, facts, values=3):
    random = np.random.default_rng(seed)
    cells = random.choice([frozenset(value) for value in VALUES[:values]], (rows, facts)).tolist()
    return [(tuple(row), "xy"[random.integers(2)], 1) for row in cells]


def name(fact):
    return f"f{fact}"


def named(sets):
    return tuple(tuple(map(name, facts)) for facts in sets)


def coded(rows, costs=None):
    columns, codes = [], []
    for index, cells in enumerate(zip(*(cells for cells, _, _ in rows), strict=True)):
        fact = Fact(name(index), values=VALUES, cost=costs[index] if costs else 1)
        column, column_codes = Column.of_entries(fact, [Cell(cell) for cell in cells])
        columns.append(column)
        codes.append(column_codes)
    outputs = (Fact("d", values=tuple("xyz")),)
    outcomes, decisions = code_outcomes(outputs, [(outcome,) for _, outcome, _ in rows])
    weights, lines = np.array([weight for _, _, weight in rows]), np.arange(len(rows)) + FIRST_LINE
    matrix = np.array(codes, dtype=np.int32).reshape(len(columns), len(rows))
    return Cases(tuple(columns), matrix, outputs, outcomes, decisions, weights, lines)


def every_fact(rows):
    return tuple(range(len(rows[0][0])))


def votes(rows):
    """For each point that a row stands for, the weight of each outcome."""
    found = defaultdict(Counter)
    for cells, outcome, weight in rows:
        for point in product(*cells):
            found[point][outcome] += weight
    return found


def merged(points, facts):
    """For each point, the votes of all points that `facts` do not tell from it."""
    blocks = defaultdict(Counter)
    for point, tally in points.items():
        blocks[tuple(point[fact] for fact in facts)] += tally
    return {point: blocks[tuple(point[fact] for fact in facts)] for point in points}


def keeps(rows, facts, decision=set):
    points = votes(rows)
    return all(decision(tally) == decision(points[point]) for point, tally in merged(points, facts).items())


def reducts(rows, decision=set):
    """Every subset that keeps the decision and has no subset that does, shortest first."""
    found, facts = [], every_fact(rows)
    for size in range(len(facts) + 1):
        for subset in combinations(facts, size):
            if not any(set(shorter) <= set(subset) for shorter in found) and keeps(rows, subset, decision):
                found.append(subset)
    return found


def is_reduct(rows, facts):
    return keeps(rows, facts) and not any(keeps(rows, sorted(set(facts) - {fact})) for fact in facts)


def core(rows):
    facts = every_fact(rows)
    return tuple(fact for fact in facts if not keeps(rows, sorted(set(facts) - {fact})))


def share(tally, outcome):
    return Fraction(tally[outcome], tally.total())


def majority(precision):
    """The outcomes in whose β-lower approximation a class lies."""
    return lambda tally: {outcome for outcome in tally if share(tally, outcome) >= Fraction(str(precision))}


def approximation(rows, facts, outcome, precision=1):
    """The lines of the lower and the upper approximation."""
    rows = [(tuple(cells[fact] for fact in facts), outcome, weight) for cells, outcome, weight in rows]
    points, beta = votes(rows), Fraction(str(precision))
    shares = [[share(points[point], outcome) for point in product(*cells)] for cells, _, _ in rows]
    return (
        tuple(line for line, parts in enumerate(shares, FIRST_LINE) if min(parts) >= beta),
        tuple(line for line, parts in enumerate(shares, FIRST_LINE) if max(parts) > 1 - beta),
    )


def positive_region(rows, facts, precision=1):
    rows = [(tuple(cells[fact] for fact in facts), outcome, weight) for cells, outcome, weight in rows]
    points, settled = votes(rows), majority(precision)
    lines = enumerate(rows, FIRST_LINE)
    return tuple(line for line, row in lines if all(settled(points[point]) for point in product(*row[0])))


def dependency(rows, facts, precision=1):
    positive = sum(rows[line - FIRST_LINE][2] for line in positive_region(rows, facts, precision))
    return positive / sum(weight for _, _, weight in rows)
