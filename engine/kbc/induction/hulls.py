"""Lossless rules for a grid whose rows are boxes. Everything holds point by point, yet no point is listed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kbc.induction.conditions import Cuts, interval_between, minimal, narrowed
from kbc.induction.rowsets import Premise, RowSets, listed, values_of, without
from kbc.model.atoms import bits, parts_outside
from kbc.model.cells import Cell, Interval

_PIECES = 20_000
"""How many parts of one box `escaping` looks at. Past that the box counts as uncovered, which is safe."""
_JOINS = 100
"""How many other rows a new rule tries to take in."""


def box_of(sets: RowSets, row: int, facts: Iterable[int]) -> Premise:
    """A row as a condition on each of `facts`."""
    codes = sets.rows.codes[:, row].tolist()
    return {fact: values_of(sets.columns[fact], [codes[fact]]) for fact in facts}


def overlap(box: Premise, premise: Premise) -> Premise | None:
    """The part of a box that meets `premise`, if any does."""
    common = dict(box)
    for fact, cell in premise.items():
        common[fact] = box[fact] & cell
        if not common[fact]:
            return None
    return common


def escaping(box: Premise, premises: Sequence[Premise]) -> Premise | None:
    """A part of `box` that meets none of `premises`, or None if together they cover it."""
    pending = [(box, premises)]
    for _ in range(_PIECES):
        if not pending:
            return None
        part, others = pending.pop()
        others = [premise for premise in others if overlap(part, premise) is not None]
        if not others:
            return part
        cuts = [sum(bool(part[fact] - cell) for fact, cell in premise.items()) for premise in others]
        pending += ((piece, others) for piece in parts_outside(part, others[cuts.index(min(cuts))]))
    return pending[-1][0] if pending else None


def escapes(sets: RowSets, row: int, premise: Premise, others: Sequence[Premise]) -> bool:
    """Whether a row has a point that meets `premise` and none of `others`."""
    part = overlap(box_of(sets, row, range(len(sets.columns))), premise)
    return part is not None and escaping(part, others) is not None


def covering(
    sets: RowSets, outcome: int, facts: Sequence[int], premises: Sequence[Premise], cuts: Cuts
) -> list[Premise]:
    """New rules on `facts` that cover what `premises` leave of the rows with `outcome`."""
    barred, found = sets.barred(outcome), list[Premise]()
    boxes = [box_of(sets, row, facts) for row in bits(sets.holding(outcome))]
    while boxes:
        part = escaping(boxes[0], [*found, *premises])
        hull = None if part is None else _seed(sets, boxes[0], part)
        if hull is None or any(_inside(hull, premise) for premise in found):
            del boxes[0]
            continue
        taken = set()
        for place, box in enumerate(boxes[:_JOINS]):
            if not sets.meeting(wider := _hull(sets, hull, box)) & barred:
                hull = wider
                taken.add(place)
        boxes = [box for place, box in enumerate(boxes) if place not in taken]
        found.append(_general(sets, hull, outcome, [*found, *premises], cuts))
    return found


def _inside(box: Premise, premise: Premise) -> bool:
    return not any(box[fact] - cell for fact, cell in premise.items())


def _seed(sets: RowSets, box: Premise, part: Premise) -> Premise:
    """As much of `box` around a point of `part` as one rule can hold: on each scale, a single interval."""
    seed = dict(box)
    for fact, cell in box.items():
        if sets.columns[fact].scale and len(cell.intervals) > 1:
            runs = [run for run in cell.intervals if Cell(intervals=(run,)) & part[fact]]
            seed[fact] = replace(cell, intervals=tuple(runs[:1]))
    return seed


def _hull(sets: RowSets, left: Premise, right: Premise) -> Premise:
    hull = {}
    for fact in left:
        cell = hull[fact] = left[fact] | right[fact]
        if sets.columns[fact].scale and cell.intervals:
            hull[fact] = replace(cell, intervals=(Interval(cell.intervals[0].low, cell.intervals[-1].high),))
    return hull


def _general(sets: RowSets, hull: Premise, outcome: int, others: Sequence[Premise], cuts: Cuts) -> Premise:
    """The rule for a hull: first the conditions that keep out most, on facts that other rules use."""
    barred, used = sets.barred(outcome), {fact for premise in others for fact in premise}
    left, chosen = barred, list[int]()
    while left:
        ranks = {f: ((left & sets.touching(f, cell)).bit_count(), f not in used) for f, cell in hull.items()}
        chosen.append(min(ranks, key=ranks.__getitem__))
        left &= sets.touching(chosen[-1], hull[chosen[-1]])
    premise = minimal(sets, {fact: hull[fact] for fact in chosen}, barred)
    for fact in list(premise):
        near = sets.meeting({other: cell for other, cell in premise.items() if other != fact})
        blocked = sets.shown(fact, listed(near & barred))
        if not sets.columns[fact].scale:
            premise[fact] |= sets.shown(fact, listed(without(near, barred))) - blocked
        elif premise[fact].intervals:
            premise[fact] = _rounded(sets, fact, premise[fact], blocked, cuts.get(fact, ()))
    return minimal(sets, narrowed(sets, premise, sets.meeting(premise)), barred)


def _rounded(sets: RowSets, fact: int, cell: Cell, blocked: Cell, known: Sequence[float]) -> Cell:
    """A condition on a scale, with each end moved to a cut between its own cases and the `blocked` values."""
    column, ((low, high),) = sets.columns[fact], cell.intervals
    floor = max((part.high for part in blocked.intervals if part.high <= low), default=None)
    ceiling = min((part.low for part in blocked.intervals if part.low >= high), default=None)
    below = -1 if floor is None else int(column.highs.searchsorted(floor))
    above = column.real if ceiling is None else int(column.lows.searchsorted(ceiling))
    first, last = int(column.highs.searchsorted(low, "right")), int(column.lows.searchsorted(high)) - 1
    return replace(cell, intervals=(interval_between(column, (below, first, last, above), known),))
