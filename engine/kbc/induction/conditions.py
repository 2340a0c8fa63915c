"""What a rule's conditions look like: none to spare, no value that no case shows, and round cuts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from kbc.induction.rowsets import Draft, Premise, RowSets, listed
from kbc.model.cases import Column
from kbc.model.cells import Cell, Interval

Cuts: TypeAlias = Mapping[int, Sequence[float]]
"""For some columns, cuts that an expert may have reviewed. A new rule takes one of these where it can."""

_FEW_SYMBOLS = 32
"""Up to so many, it is quicker to ask for the rows of each symbol than to read the symbol of each row."""


def cuts_of(drafts: Sequence[Draft]) -> Cuts:
    found: dict[int, set[float]] = {}
    for draft in drafts:
        for fact, cell in draft.premise.items():
            found.setdefault(fact, set()).update(edge for interval in cell.intervals for edge in interval)
    return {fact: sorted(edges) for fact, edges in found.items()}


def interval_between(column: Column, atoms: Sequence[int], known: Sequence[float] = ()) -> Interval:
    """The interval of a scale that holds the atoms `first` to `last`, and neither `below` nor `above`.

    `atoms` is `(below, first, last, above)`. An end is open where its outer atom lies off the scale.
    """
    below, first, last, above = atoms
    ((least, most),) = column.fact.domain.intervals
    low = _cut(column, below, first, known) if below >= 0 else least
    return Interval(low, _cut(column, last, above, known) if above < column.real else most)


def _cut(column: Column, below: int, above: int, known: Sequence[float]) -> float:
    right = (cut for cut in known if column.highs[below] <= cut <= column.lows[above])
    cut = next(right, None)
    if cut is None:
        cut = column.cut(below, above)
    return float(math.ceil(cut)) if column.fact.discrete else cut


def loosenings(column: Column, cell: Cell) -> Iterator[Cell]:
    """A condition on a scale without its lower end, and without its upper end."""
    if column.scale and cell.intervals:
        ((low, high),), ((least, most),) = cell.intervals, column.fact.domain.intervals
        if low > least:
            yield replace(cell, intervals=(Interval(least, high),))
        if high < most:
            yield replace(cell, intervals=(Interval(low, most),))


def narrowed(sets: RowSets, premise: Premise, rows: int) -> Premise:
    """`premise` without the symbols, levels and `missing` that none of `rows` shows. Cuts stay."""
    narrow = dict(premise)
    for fact, cell in premise.items():
        if len(cell.symbols) > _FEW_SYMBOLS:
            narrow[fact] = sets.shown(fact, listed(rows)) & cell
        elif len(parts := _parts(sets.columns[fact], cell)) > 1:
            shown = [part for part in parts if sets.touching(fact, part) & rows]
            narrow[fact] = cell if len(shown) == len(parts) else Cell.union(shown)
    return narrow


def _parts(column: Column, cell: Cell) -> list[Cell]:
    """A condition in the parts that a case may show: each symbol, each level, the interval, and `missing`."""
    parts = [Cell(frozenset([symbol])) for symbol in cell.symbols]
    runs = cell.intervals
    if column.fact.levels:
        runs = tuple(
            Interval(*run)
            for run in zip(column.lows.tolist(), column.highs.tolist(), strict=True)
            if run[0] in cell
        )
    return (
        parts
        + [Cell(intervals=(run,)) for run in runs]
        + [Cell(other=True)] * cell.other
        + [Cell(missing=True)] * cell.missing
    )


def minimal(sets: RowSets, premise: Premise, barred: int) -> Premise:
    """`premise` without the conditions, and then the ends of intervals, that keep out none of `barred`.

    The first conditions are the first to go. Whatever stays keeps out a row that meets all the rest.
    """
    kept = dict(premise)
    for whole in (True, False):
        tests = [(fact, sets.touching(fact, cell)) for fact, cell in kept.items()]
        after = [barred]
        for _, rows in reversed(tests[1:]):
            after.append(after[-1] & rows)
        before = barred
        for fact, rows in tests:
            blockers = before & after.pop()
            if whole and not blockers:
                del kept[fact]
                continue
            while not whole and (wider := _harmless(sets, fact, kept[fact], blockers)):
                kept[fact], rows = wider, sets.touching(fact, wider)
            before &= rows
        if not any(sets.columns[fact].scale for fact in kept):
            break
    return kept


def _harmless(sets: RowSets, fact: int, cell: Cell, blockers: int) -> Cell | None:
    wider = loosenings(sets.columns[fact], cell)
    return next((cell for cell in wider if not sets.touching(fact, cell) & blockers), None)
