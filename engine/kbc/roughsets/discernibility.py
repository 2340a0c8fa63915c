"""Skowron's discernibility function: a clause for each pair of classes with different decisions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbc.model.cases import Codes, Column, Counts
from kbc.roughsets import bitsets
from kbc.roughsets.bitsets import Flags, Sets

_CELLS_AT_ONCE = 1 << 22


class Clauses(NamedTuple):
    """`sets[i]` are the facts that tell the two classes `witnesses[i]` apart."""

    sets: Sets
    witnesses: Counts

    def take(self, places: Counts | Flags) -> Clauses:
        return Clauses(self.sets[places], self.witnesses[places])

    def joined(self, *others: Clauses) -> Clauses:
        return Clauses(*(np.concatenate(parts) for parts in zip(self, *others, strict=True)))

    def absorbed(self) -> Clauses:
        """Those that hold no other, shortest first."""
        return self.take(bitsets.minimal(self.sets))


@dataclass(frozen=True, eq=False)
class Matrix:
    """The discernibility matrix of some classes. Entries are worked out when asked for, and not kept."""

    codes: Codes
    decisions: Codes
    """Classes with equal numbers need not be told apart. One with a negative number takes no part."""
    columns: Sequence[Column] = ()
    """They are needed only where a code may stand for a set."""

    @cached_property
    def boxes(self) -> Flags:
        """For each class, whether it is more than a point."""
        found = np.zeros(len(self.decisions), dtype=np.bool_)
        for fact in self._meeting:
            found |= self.codes[fact] >= self.columns[fact].size
        return found

    def clauses(self, pairs: Counts) -> Clauses:
        """The entries for those of `pairs` that differ in decision."""
        pairs = pairs[self.decisions[pairs[:, 0]] != self.decisions[pairs[:, 1]]]
        left, right = self.codes.take(pairs[:, 0], axis=1), self.codes.take(pairs[:, 1], axis=1)
        apart = left != right
        for fact, meets in self._meeting.items():
            low, high = np.minimum(left[fact], right[fact]), np.maximum(left[fact], right[fact])
            apart[fact] &= ~meets[np.maximum(high - self.columns[fact].size + 1, 0), low]
        return Clauses(bitsets.pack_columns(apart), pairs)

    def entries(self, among: Flags | None = None) -> Iterator[Clauses]:
        """All entries, a batch at a time; or those in the rows and columns of the classes `among`."""
        count = len(self.decisions)
        among = np.ones(count, dtype=np.bool_) if among is None else among
        rows, step = np.flatnonzero(among), max(_CELLS_AT_ONCE // (count * len(self.codes) + 1), 1)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            left, right = np.nonzero((part[:, None] < np.arange(count)) | ~among)
            yield self.clauses(np.column_stack([part[left], right]))

    def absorbed(self, among: Flags | None = None) -> Clauses:
        """The `entries` that hold no other. This takes time by the number of pairs."""
        found = self.clauses(np.empty((0, 2), dtype=np.int64))
        for batch in self.entries(among):
            found = found.joined(batch.take(bitsets.unabsorbed(batch.sets, found.sets))).absorbed()
        return found

    @cached_property
    def _meeting(self) -> dict[int, Flags]:
        """For each fact with sets: whether set `s` meets code `c` stands at `[s + 1, c]`. Row 0 is false."""
        tables = {}
        for fact, column in enumerate(self.columns):
            if column.sets:
                masks = [column.mask(code) for code in range(column.size + len(column.sets))]
                tables[fact] = np.array([[bool(one & other) for other in masks] for one in (0, *column.sets)])
        return tables
