"""From bins back to values: each bound moves to its exact place among the cases, and is rounded there."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from kbc.model.cases import Cases, Codes, Column, Counts, Numbers
from kbc.model.cells import Cell, Interval
from kbc.pruning.matching import Clause, Flags, admitted


def written(cases: Cases, clause: Clause, lookups: Mapping[int, Codes], worth: Numbers) -> Clause:
    """A clause of bins with its conditions. `worth` is what the rule gains by holding each case."""
    atoms, cells = dict(clause.atoms), {}
    meeting: dict[int, Flags] = {}
    for f, chosen in clause.atoms.items():
        column = cases.columns[f]
        if column.scale and chosen[: column.real].any():
            meeting = meeting or {other: atoms[other].take(cases.codes[other]) for other in atoms}
            meeting[f] = worth != 0
            (rows,) = np.logical_and.reduce(list(meeting.values())).nonzero()
            cell = _run(column, chosen, lookups[f], cases.codes[f][rows], worth[rows])
            atoms[f] = admitted(column, cell)
            meeting[f] = atoms[f].take(cases.codes[f])
        else:
            cell = column.cell(chosen.nonzero()[0].tolist())
        if not atoms[f].all():
            cells[column.fact.name] = cell
    return Clause(atoms, clause.label, cells)


def _run(column: Column, chosen: Flags, lookup: Codes, codes: Codes, worth: Numbers) -> Cell:
    """The best interval whose ends lie within a bin of those of `chosen`, cut between the cases at stake."""
    (inside,) = chosen[: column.real].nonzero()
    first, last, missing = int(inside[0]), int(inside[-1]), bool(chosen[column.real :].any())
    (atoms,) = np.bincount(codes, minlength=column.size)[: column.real].nonzero()
    bins, sums = lookup[atoms], np.zeros(len(atoms) + 1)
    np.bincount(codes, worth)[atoms].cumsum(out=sums[1:])
    start, stop = 0, len(atoms)
    if first > 0:
        start = _peak(-sums, bins.searchsorted((lookup[first] - 1, lookup[first] + 1)))
    if last < column.real - 1:
        stop = _peak(sums, np.maximum(bins.searchsorted((lookup[last], lookup[last] + 2)), start))
    if start == stop:
        return Cell(missing=missing)
    low = column.cut(atoms[start - 1], atoms[start]) if start else -math.inf
    high = column.cut(atoms[stop - 1], atoms[stop]) if stop < len(atoms) else math.inf
    return column.fact.between([Interval(low, high)], missing)


def _peak(values: Numbers, between: Counts) -> int:
    """The index of the greatest value between two indices; of equals, the middle one."""
    window = values[between[0] : between[1] + 1]
    (peaks,) = (window == window.max()).nonzero()
    return int(between[0] + peaks[len(peaks) // 2])
