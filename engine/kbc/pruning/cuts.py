"""From bins back to values: each bound moves to its exact place among the cases, and is rounded there."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from kbc.model.cases import Cases, Codes, Column, Flags, Numbers
from kbc.model.cells import Cell, Interval
from kbc.model.values import roundest
from kbc.pruning.clauses import Clause, admitted


def written(
    cases: Cases, clause: Clause, lookups: Mapping[int, Codes], worth: Numbers, play: float
) -> Clause:
    """A clause of bins with its conditions.

    `worth` is what the rule gains by holding each case, and `play` what it may give up for a rounder cut.
    """
    atoms, cells = dict(clause.atoms), {}
    meeting: dict[int, Flags] = {}
    for f, chosen in clause.atoms.items():
        column = cases.columns[f]
        if column.scale and chosen[: column.real].any():
            meeting = meeting or {other: atoms[other].take(cases.codes[other]) for other in atoms}
            meeting[f] = worth != 0
            (rows,) = np.logical_and.reduce(list(meeting.values())).nonzero()
            cell = _run(column, chosen, lookups[f], cases.codes[f][rows], worth[rows], play)
            atoms[f] = admitted(column, cell)
            meeting[f] = atoms[f].take(cases.codes[f])
        else:
            cell = column.cell(chosen.nonzero()[0].tolist())
        if not atoms[f].all():
            cells[column.fact.name] = cell
    return Clause(atoms, clause.label, cells)


def _run(column: Column, chosen: Flags, lookup: Codes, codes: Codes, worth: Numbers, play: float) -> Cell:
    """The best interval whose ends lie within a bin of those of `chosen`, cut between the cases at stake."""
    (inside,) = chosen[: column.real].nonzero()
    first, last, missing = int(inside[0]), int(inside[-1]), bool(chosen[column.real :].any())
    (atoms,) = np.bincount(codes, minlength=column.size)[: column.real].nonzero()
    bins, sums = lookup[atoms], np.zeros(len(atoms) + 1)
    np.bincount(codes, worth)[atoms].cumsum(out=sums[1:])

    def bound(side: int, edge: int) -> float:
        low, high = bins.searchsorted((edge - 1, edge + 1)).tolist()
        start, stop = (low + place for place in _plateau(side * sums[low : high + 1], play))
        outermost = {-1: start == 0, 1: stop == len(atoms)}
        if outermost[side] or outermost[-side]:
            return math.inf * (side if outermost[side] else -side)
        if start == stop:
            return column.cut(atoms[start - 1], atoms[stop])
        return float(roundest(float(column.highs[atoms[start - 1]]), float(column.lows[atoms[stop]])))

    low = bound(-1, lookup[first]) if first > 0 else -math.inf
    high = bound(1, lookup[last] + 1) if last < column.real - 1 else math.inf
    return column.fact.between([Interval(low, high)], missing)


def _plateau(gains: Numbers, play: float) -> tuple[int, int]:
    """The first and the last index of the stretch around the greatest gain that stays within `play` of it."""
    peak = int(gains.argmax())
    (dips,) = (gains < gains[peak] - play).nonzero()
    after = int(dips.searchsorted(peak))
    end = int(dips[after]) if after < len(dips) else len(gains)
    return int(dips[after - 1]) + 1 if after else 0, end - 1
