"""Which rules one case meets, and which it only just misses."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from kbc.induction.rowsets import Premise
from kbc.model.cases import Counts
from kbc.model.cells import Cell
from kbc.model.facts import Entry
from kbc.model.values import MISSING

_OTHER = "other", None
_PART = np.dtype([("place", np.int64), ("axis", np.int64), ("low", np.float64), ("high", np.float64)])


class Matcher:
    """The conditions of many rules, laid out to be tested at once.

    Each part of a condition is an interval on an axis. A numeric fact is an axis, and so is each symbol: a
    case that has the symbol lies at 0 on it.
    """

    def __init__(self, premises: Mapping[int, Premise]) -> None:
        self._axes: dict[Hashable, int] = {}
        self._keys = self._lengths = np.empty(0, dtype=np.int64)
        self._parts = [np.empty(0, dtype=_PART[name]) for name in ("place", "axis", "low", "high")]
        self.add(premises)

    def add(self, premises: Mapping[int, Premise]) -> None:
        parts = []
        for place, premise in enumerate(premises.values(), len(self._keys)):
            for fact, cell in premise.items():
                parts += [(place, self._axis(fact), *interval) for interval in cell.intervals]
                parts += [(place, self._axis((fact, token)), 0, 1) for token in _tokens(cell)]
        new = np.array(parts, dtype=_PART)
        self._parts = [
            np.append(old, new[name]) for old, name in zip(self._parts, _PART.fields or (), strict=True)
        ]
        self._keys = np.append(self._keys, np.fromiter(premises, np.int64))
        self._lengths = np.append(self._lengths, np.fromiter(map(len, premises.values()), np.int64))

    def remove(self, key: int) -> None:
        (place,) = np.flatnonzero(self._keys == key)
        gone = slice(*self._parts[0].searchsorted([place, place + 1]))
        self._parts = [np.delete(array, gone) for array in self._parts]
        self._parts[0][gone.start :] -= 1
        self._keys, self._lengths = np.delete(self._keys, place), np.delete(self._lengths, place)

    def rename(self, key: int, new: int) -> None:
        self._keys[self._keys == key] = new

    def misses(self, entries: Sequence[Entry]) -> tuple[Counts, Counts]:
        """The rules' keys, and how many conditions of each a case fails. A set counts as one value."""
        point = np.full(len(self._axes) + 1, np.nan)
        for fact, entry in enumerate(entries):
            value: object = entry
            if isinstance(entry, Cell):
                value = entry.intervals[0].low if entry.intervals else _tokens(entry)[0]
            if isinstance(value, int | float):
                point[self._axes.get(fact, -1)] = value
            else:
                point[self._axes.get((fact, value), -1)] = 0
        places, axes, lows, highs = self._parts
        values = point[axes]
        met = np.bincount(places[(lows <= values) & (values < highs)], minlength=len(self._keys))
        return self._keys, self._lengths - met

    def within(self, entries: Sequence[Entry]) -> list[int]:
        """The keys of the rules that a case meets."""
        keys, failed = self.misses(entries)
        return list(keys[failed == 0].tolist())

    def _axis(self, name: Hashable) -> int:
        return self._axes.setdefault(name, len(self._axes))


def _tokens(cell: Cell) -> list[Hashable]:
    return [*sorted(cell.symbols), *[_OTHER] * cell.other, *[MISSING] * cell.missing]
