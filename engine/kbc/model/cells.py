"""Cells: sets of the values of one fact."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kbc.model.values import MISSING, Missing, Value, tidy_number


def after(number: float) -> float:
    """The next float. It lets every interval be half-open: `x <= 5` is `x < after(5)`."""
    return math.nextafter(number, math.inf)


def before(number: float) -> float:
    return math.nextafter(number, -math.inf)


class Bound(NamedTuple):
    """An end of an interval as a person writes it."""

    number: int | float
    closed: bool


class Interval(NamedTuple):
    """The numbers `low <= x < high`. Either end may be infinite."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def lower(self) -> Bound | None:
        return None if self.low == -math.inf else _written(self.low, closed=True)

    @property
    def upper(self) -> Bound | None:
        return None if self.high == math.inf else _written(self.high, closed=False)

    def whole(self) -> Interval:
        """The interval with the same whole numbers whose ends are whole numbers."""
        return Interval(*(end if math.isinf(end) else float(math.ceil(end)) for end in self))


def _written(edge: float, closed: bool) -> Bound:
    """An edge lies just below one float and just above another; people mean the one with fewer digits."""
    if (len(repr(before(edge))) < len(repr(edge)) - 2 and math.isfinite(before(edge))) or before(edge) == 0:
        return Bound(tidy_number(before(edge)), not closed)
    return Bound(tidy_number(edge), closed)


@dataclass(frozen=True, slots=True)
class Cell:
    """A set of values, in the one form that makes equal sets equal."""

    symbols: frozenset[str] = frozenset()
    intervals: tuple[Interval, ...] = ()
    """In order, not empty and not touching. `Cell.of_intervals` sees to that."""
    other: bool = False
    """Any symbol that an open fact does not list."""
    missing: bool = False

    @staticmethod
    def of_intervals(intervals: Iterable[Interval], missing: bool = False) -> Cell:
        return Cell(intervals=_merged(intervals), missing=missing)

    @staticmethod
    def union(cells: Iterable[Cell]) -> Cell:
        parts = list(cells)
        return Cell(
            frozenset(symbol for cell in parts for symbol in cell.symbols),
            _merged(interval for cell in parts for interval in cell.intervals),
            any(cell.other for cell in parts),
            any(cell.missing for cell in parts),
        )

    def __or__(self, cell: Cell) -> Cell:
        return Cell.union((self, cell))

    def __and__(self, cell: Cell) -> Cell:
        return self - (self - cell)

    def __sub__(self, cell: Cell) -> Cell:
        edges = [-math.inf, *(edge for interval in cell.intervals for edge in interval), math.inf]
        gaps = list(zip(edges[::2], edges[1::2], strict=True))
        return Cell(
            self.symbols - cell.symbols,
            _merged(Interval(max(a, c), min(b, d)) for a, b in self.intervals for c, d in gaps),
            self.other and not cell.other,
            self.missing and not cell.missing,
        )

    def __bool__(self) -> bool:
        return bool(self.symbols or self.intervals or self.other or self.missing)

    def __contains__(self, value: Value | Missing) -> bool:
        """Whether a listed symbol, a number or `missing` is in the cell. See also `Fact.admits`."""
        if value is MISSING:
            return self.missing
        if isinstance(value, str):
            return value in self.symbols
        return any(low <= value < high for low, high in self.intervals)


def _merged(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    merged: list[Interval] = []
    for interval in sorted(interval for interval in intervals if interval.low < interval.high):
        if merged and interval.low <= merged[-1].high:
            merged[-1] = Interval(merged[-1].low, max(merged[-1].high, interval.high))
        else:
            merged.append(interval)
    return tuple(merged)
