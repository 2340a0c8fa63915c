"""The coded table: cases whose values have become integers, once, at the door."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from kbc.model.atoms import Axis, bits
from kbc.model.cells import Cell, Interval, after, before
from kbc.model.evidence import Case
from kbc.model.facts import Entry, Fact
from kbc.model.rules import Outcome
from kbc.model.values import MISSING, cut_between, tidy_number

Codes: TypeAlias = NDArray[np.int32]
Counts: TypeAlias = NDArray[np.int64]
Numbers: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Words: TypeAlias = NDArray[np.uint64]
"""A set of rows, with a bit for each."""


@dataclass(frozen=True, eq=False)
class Column:
    """The atoms that one table's cases tell apart in one fact, and the codes that stand for them.

    The `real` atoms come first: the fact's symbols (then "any other", if it is open), its levels, or on a
    `scale` the numbers that occur, in order. `missing` is the next, if the column has it. A code from `size`
    on stands for a set of atoms; only an inline grid has those.
    """

    fact: Fact
    missing: bool = False
    lows: Numbers = field(default_factory=lambda: np.empty(0))
    highs: Numbers = field(default_factory=lambda: np.empty(0))
    """Atom `i` of a numeric fact holds `lows[i] <= x < highs[i]`. Atoms are in order, and may lie apart."""
    sets: tuple[int, ...] = ()
    """The masks of atoms that the codes `size`, `size + 1`, ... stand for."""

    @staticmethod
    def of_numbers(fact: Fact, numbers: Numbers) -> tuple[Column, Codes]:
        """The column of a numeric fact, and the code of each number. All are in range; NaN is `missing`."""
        blank = np.isnan(numbers)
        codes: NDArray[np.integer]
        if fact.levels:
            parts = [fact.between([level]).intervals[0] for level in fact.levels.values()]
            lows, highs = np.array(parts, dtype=np.float64).T
            codes = np.searchsorted(lows, numbers, side="right") - 1
        else:
            lows = numbers[~blank] + 0.0
            if (lows[:-1] < lows[1:]).all():  # The distinct numbers of a long column come in order.
                codes = np.cumsum(~blank, dtype=np.int32) - 1
            else:
                lows, codes = np.unique(numbers + 0.0, return_inverse=True)
                lows = lows[~np.isnan(lows)]
            highs = np.maximum(np.nextafter(lows, np.inf), lows + 1 if fact.discrete else lows)
        codes[blank] = len(lows)
        return Column(fact, fact.optional or bool(blank.any()), lows, highs), codes.astype(np.int32)

    @staticmethod
    def of_entries(fact: Fact, entries: Sequence[Entry]) -> tuple[Column, Codes]:
        """The column that holds `entries`, as `Fact.read` gives them, and the code of each."""
        if fact.numeric and not any(isinstance(entry, Cell) for entry in entries):
            numbers = [np.nan if entry is MISSING else entry for entry in entries]
            return Column.of_numbers(fact, np.array(numbers, dtype=np.float64))
        cells = {entry: fact.cell(entry) for entry in dict.fromkeys(entries)}
        axis = Axis(replace(fact, words={}), () if fact.levels else cells.values())
        missing = fact.optional or any(cell.missing for cell in cells.values())
        masks = {entry: axis.touched(cell) | cell.missing << axis.size for entry, cell in cells.items()}
        sets = tuple(dict.fromkeys(mask for mask in masks.values() if mask.bit_count() > 1))
        set_codes = {mask: axis.size + missing + index for index, mask in enumerate(sets)}
        code = {entry: set_codes.get(mask, mask.bit_length() - 1) for entry, mask in masks.items()}
        edges = np.array(axis.edges, dtype=np.float64)
        codes = np.array([code[entry] for entry in entries], dtype=np.int32)
        return Column(fact, missing, edges[:-1], edges[1:], sets), codes

    @property
    def scale(self) -> bool:
        """Whether conditions on it are intervals, rather than sets of symbols or levels."""
        return self.fact.numeric and not self.fact.levels

    @cached_property
    def real(self) -> int:
        return len(self.lows) if self.fact.numeric else len(self.fact.values) + self.fact.open

    @property
    def size(self) -> int:
        return self.real + self.missing

    @property
    def holds_boxes(self) -> bool:
        """Whether a code may stand for values that a rule could part: several atoms, or an interval."""
        lows, highs = self.lows, self.highs
        if self.sets or not self.scale or (lows[1:2] != highs[: len(lows[1:2])]).any():
            return bool(self.sets)  # Intervals come from a grid, whose atoms leave no gaps.
        return bool((highs > np.maximum(np.nextafter(lows, np.inf), lows + self.fact.discrete)).any())

    def mask(self, code: int) -> int:
        """The atoms that a code stands for."""
        return 1 << int(code) if code < self.size else self.sets[code - self.size]

    def cell(self, atoms: Iterable[int]) -> Cell:
        """Exactly the values of some atoms."""
        chosen = set(atoms)
        missing = self.real in chosen
        chosen.discard(self.real)
        if self.fact.numeric:
            parts = (Interval(float(self.lows[atom]), float(self.highs[atom])) for atom in chosen)
            return Cell.of_intervals(parts, missing)
        values = self.fact.values
        symbols = frozenset(values[atom] for atom in chosen if atom < len(values))
        return Cell(symbols, other=len(values) in chosen, missing=missing)

    def cut(self, below: int, above: int) -> float:
        """Where a rule on a scale parts two atoms: `x < cut` holds for `below`, and not for `above`."""
        high, low = float(self.highs[below]), float(self.lows[above])
        return low if high == low else cut_between(high - 1 if self.fact.discrete else before(high), low)

    def entry(self, code: int) -> Entry:
        """What a code stands for: a value where it is one, and otherwise a cell."""
        if code == self.real and self.missing:
            return MISSING
        if code < len(self.fact.values):
            return self.fact.values[code]
        if self.scale and code < self.real:
            low = float(self.lows[code])
            if np.isfinite(low) and self.highs[code] <= max(
                after(low), low + 1 if self.fact.discrete else low
            ):
                return tidy_number(low)
        return self.cell(bits(self.mask(code)))


@dataclass(frozen=True, eq=False)
class Cases(Sequence[Case]):
    """A decision table, row for row as it was written. As a sequence, it gives the rows with their values."""

    columns: tuple[Column, ...]
    codes: Codes
    """C-contiguous, of shape (facts, rows): `codes[f, r]` is a code of `columns[f]`."""
    outputs: tuple[Fact, ...]
    outcomes: tuple[Outcome, ...]
    """The distinct outcomes, in the order of the outputs' values, which no order of rows changes."""
    decisions: Codes
    """For each row, its index in `outcomes`."""
    weights: Counts
    """For each row, the number of cases that it counts as; at least 1."""
    lines: Counts
    """For each row, its line in `file`, or its row number where there are no lines. They rise."""
    file: str = ""
    names: Sequence[str] = ()
    """For each row, its identifier; empty if the table has none."""

    @property
    def facts(self) -> tuple[str, ...]:
        return tuple(column.fact.name for column in self.columns)

    @property
    def boxed(self) -> bool:
        """Whether a row may stand for more than one atom of a fact."""
        return any(column.sets for column in self.columns)

    def take(self, rows: NDArray[np.integer]) -> Cases:
        """Some of the rows, with the same atoms and outcomes."""
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            decisions=self.decisions[rows],
            weights=self.weights[rows],
            lines=self.lines[rows],
            names=[self.names[row] for row in rows] if self.names else (),
        )

    def __len__(self) -> int:
        return len(self.decisions)

    @overload
    def __getitem__(self, row: int) -> Case: ...
    @overload
    def __getitem__(self, row: slice) -> Cases: ...
    def __getitem__(self, row: int | slice) -> Case | Cases:
        if isinstance(row, slice):
            return self.take(np.arange(len(self))[row])
        entries = tuple(map(_entry, self.columns, self._entries, self.codes[:, row].tolist()))
        outcome, name = self.outcomes[self.decisions[row]], self.names[row] if self.names else ""
        return Case(int(self.lines[row]), entries, outcome, int(self.weights[row]), name)

    @cached_property
    def _entries(self) -> list[dict[int, Entry]]:
        return [{} for _ in self.columns]


def _entry(column: Column, known: dict[int, Entry], code: int) -> Entry:
    if code not in known:
        known[code] = column.entry(code)
    return known[code]


def code_outcomes(outputs: Sequence[Fact], rows: Sequence[Outcome]) -> tuple[tuple[Outcome, ...], Codes]:
    """The distinct outcomes among `rows` in their standard order, and the index of each row's."""
    ranks = [{value: rank for rank, value in enumerate(fact.values)} for fact in outputs]

    def place(outcome: Outcome) -> list[tuple[int, object]]:
        return [(rank.get(str(value), len(rank)), value) for rank, value in zip(ranks, outcome, strict=True)]

    index = {outcome: code for code, outcome in enumerate(sorted(set(rows), key=place))}
    return tuple(index), np.array([index[outcome] for outcome in rows], dtype=np.int32)
