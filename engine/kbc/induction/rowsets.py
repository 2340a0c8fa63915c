"""Sets of rows as Python integers, with a bit for each row, and the rows that a condition admits."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from kbc.model.atoms import bits
from kbc.model.cases import Codes, Column, Counts, Flags
from kbc.model.cells import Cell

Premise: TypeAlias = dict[int, Cell]
"""A rule's conditions, by the index of their column."""


_CACHED_BITS = 1 << 30
_PATCHES = 16


class Draft(NamedTuple):
    """A rule in one table's own terms: `outcome` is an index in its outcomes."""

    premise: Premise
    outcome: int


class Rows(Protocol):
    """Distinct rows and their generalized decisions. A decision of -1 marks a place that holds no row."""

    @property
    def codes(self) -> Codes: ...
    @property
    def decisions(self) -> Codes: ...
    @property
    def decision_sets(self) -> Sequence[tuple[int, ...]]: ...


def packed(flags: Flags) -> int:
    """The set of the rows whose flag is true."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def listed(rows: int) -> Counts:
    """The rows of a set, in order."""
    words = np.frombuffer(rows.to_bytes((rows.bit_length() + 63) // 64 * 8, "little"), dtype=np.uint64)
    filled = words.nonzero()[0]
    places = np.unpackbits(words[filled].view(np.uint8), bitorder="little").view(np.bool_).nonzero()[0]
    found: Counts = filled[places >> 6] * 64 + (places & 63)
    return found


def without(rows: int, others: int) -> int:
    return rows ^ (rows & others)


def touched_codes(column: Column, cell: Cell) -> Flags:
    """For each code of a column, whether it has a value in `cell`."""
    touched = np.zeros(column.size + len(column.sets), dtype=np.bool_)
    for low, high in cell.intervals:
        touched[column.highs.searchsorted(low, "right") : column.lows.searchsorted(high)] = True
    if not column.fact.numeric:
        touched[: len(column.fact.values)] = [value in cell.symbols for value in column.fact.values]
        touched[len(column.fact.values) : column.real] = cell.other
    touched[column.real : column.size] = cell.missing
    if column.sets:
        atoms = packed(touched)
        touched[column.size :] = [bool(atoms & mask) for mask in column.sets]
    return touched


def values_of(column: Column, codes: Iterable[int]) -> Cell:
    """Exactly the values that some codes stand for."""
    if not column.sets:
        return column.cell(codes)
    return column.cell(atom for code in codes for atom in bits(column.mask(code)))


class RowSets:
    """Answers which rows meet a condition or have an outcome, and remembers the answers.

    The rows may change, as long as `changed` hears of each. A row that is a box meets whatever one of its
    points meets.
    """

    def __init__(self, columns: Sequence[Column], rows: Rows) -> None:
        self.columns, self.rows = list(columns), rows
        self.boxed = any(column.holds_boxes for column in columns)
        self._known: dict[Hashable, tuple[int, int]] = {}
        self._changes: list[int] = []

    def changed(self, row: int) -> None:
        self._changes.append(row)

    def touching(self, fact: int, cell: Cell) -> int:
        """The places whose value of `fact` lies in `cell`, whether or not they hold a row now."""
        return self._where((fact, cell), lambda rows: self._admits(fact, cell, self.rows.codes[fact, rows]))

    def meeting(self, premise: Premise) -> int:
        """The rows that meet every condition."""
        rows = self._where(None, lambda rows: self.rows.decisions[rows] >= 0)
        for fact, cell in premise.items():
            rows &= self.touching(fact, cell)
        return rows

    def holding(self, outcome: int) -> int:
        """The rows that have `outcome` among their decisions."""

        def holds(rows: slice | list[int]) -> Flags:
            by_decision = np.array([*(outcome in members for members in self.rows.decision_sets), False])
            return by_decision[self.rows.decisions[rows]]

        return self._where(outcome, holds)

    def barred(self, outcome: int) -> int:
        """The rows that no rule for `outcome` may meet."""
        return self.meeting({}) ^ self.holding(outcome)

    def shown(self, fact: int, rows: Counts) -> Cell:
        """The values that `rows` have for a fact."""
        return values_of(self.columns[fact], np.unique(self.rows.codes[fact, rows]).tolist())

    def _admits(self, fact: int, cell: Cell, codes: Codes) -> Flags:
        column = self.columns[fact]
        if column.sets or not column.fact.numeric:
            return touched_codes(column, cell).take(codes, mode="clip")
        admitted: Flags = codes == (column.real if cell.missing else -1)
        for low, high in cell.intervals:
            first, end = int(column.highs.searchsorted(low, "right")), int(column.lows.searchsorted(high))
            admitted |= (codes >= first) & (codes < end)
        return admitted

    def _where(self, key: Hashable, test: Callable[[slice | list[int]], Flags]) -> int:
        """The rows that pass `test`. An answer that is known already is only brought up to date."""
        now = len(self._changes)
        rows, then = self._known.get(key, (0, -_PATCHES - 1))
        if then == now:
            return rows
        if now - then > _PATCHES:
            rows = packed(test(slice(None)))
            if len(self._known) * max(len(self.rows.decisions), 4096) > _CACHED_BITS:
                self._known.clear()
        else:
            stale = self._changes[then:]
            for row, passes in zip(stale, test(stale).tolist(), strict=True):
                if rows >> row & 1 != passes:
                    rows ^= 1 << row
        self._known[key] = rows, now
        return rows
