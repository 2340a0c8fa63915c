"""Atoms: each fact's domain cut into the finitely many parts that the rules tell apart.

A set of atoms is an integer with one bit for each, and a box is one such mask for each fact.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias, TypeVar

from kbc.model.cells import Cell, Interval, before
from kbc.model.facts import Entry, Fact
from kbc.model.rules import Conditions, RuleBase, Table
from kbc.model.values import MISSING, Missing, Value, roundest, tidy_number

Box: TypeAlias = dict[str, int]
"""A mask for each fact that the box restricts."""
Key = TypeVar("Key")
Values = TypeVar("Values", int, Cell)


def bits(mask: int) -> Iterator[int]:
    """The indices of the set bits, from the lowest."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def parts_outside(box: dict[Key, Values], other: Mapping[Key, Values]) -> Iterator[dict[Key, Values]]:
    """What lies outside an `other` box that `box` meets, as disjoint boxes: of masks, or of cells."""
    for fact, values in other.items():
        if (common := box[fact] & values) != box[fact]:
            yield box | {fact: box[fact] - common}
            box = box | {fact: common}


class Axis:
    """The atoms of one fact.

    The `size` real atoms come first: its symbols and then "any other", or the intervals between `edges`.
    The atoms of a blank follow. There is one if every table takes a blank for `missing`, and none if no table
    does. If tables differ, there is one for each real atom: "blank, and in truth this value". A table that
    knows `missing` then sees `missing`, and the others see a value that the caller has not told.
    """

    def __init__(self, fact: Fact, cells: Iterable[Cell] = (), missing: Iterable[bool] = ()) -> None:
        """Cut `fact` wherever `cells` do. `missing` says of each table that reads it if it knows that."""
        self.fact = fact
        named = [fact.domain, *fact.words.values(), *(fact.between([part]) for part in fact.levels.values())]
        self.edges = sorted({edge for cell in (*named, *cells) for part in cell.intervals for edge in part})
        self.index = {symbol: atom for atom, symbol in enumerate(fact.values)}
        self.size = len(self.edges) - 1 if fact.numeric else len(fact.values) + fact.open
        self.real = (1 << self.size) - 1
        readers = set(missing) or {fact.optional}
        self.shadowed = len(readers) == 2
        self.blank = (self.real if self.shadowed else True in readers) << self.size
        self.whole = self.real | self.blank

    def atom(self, value: Value) -> int:
        """The atom of a value in the domain."""
        if isinstance(value, str):
            return self.index.get(value, len(self.index))
        return bisect_right(self.edges, value) - 1

    def touched(self, cell: Cell) -> int:
        """The real atoms that have a value in `cell`."""
        mask = sum(1 << self.index[symbol] for symbol in cell.symbols if symbol in self.index)
        for low, high in cell.intervals:
            mask |= (1 << bisect_left(self.edges, high)) - (1 << max(bisect_right(self.edges, low) - 1, 0))
        return (mask | cell.other << len(self.index)) & self.real

    def given(self, entry: Entry) -> int:
        """The atoms that a caller's entry leaves possible. An absent fact leaves `whole`."""
        if entry is MISSING:
            return self.blank or self.real
        if isinstance(entry, Cell):
            return self.touched(entry) | (self.given(MISSING) if entry.missing else 0)
        return 1 << self.atom(entry)

    def admitted(self, cell: Cell, knows_missing: bool) -> int:
        """The atoms that a condition admits, in a table that takes a blank for `missing` or does not."""
        mask = self.touched(cell)
        if knows_missing:
            return mask | (self.blank if cell.missing else 0)
        return mask | mask << self.size if self.shadowed else mask

    def cell(self, mask: int) -> Cell:
        """The values of a set of atoms."""
        atoms, missing = list(bits(mask & self.real)), bool(mask & self.blank)
        if self.fact.numeric:
            return Cell.of_intervals((Interval(*self.edges[atom : atom + 2]) for atom in atoms), missing)
        values = self.fact.values
        symbols = frozenset(values[atom] for atom in atoms if atom < len(values))
        return Cell(symbols, other=len(values) in atoms, missing=missing)

    def example(self, mask: int) -> Value | Missing:
        """A plain value in the first atom of `mask`."""
        atom = next(bits(mask))
        if atom >= self.size:
            return MISSING
        if self.fact.numeric:
            return self._number_in(Interval(*self.edges[atom : atom + 2]))
        if atom < len(self.fact.values):
            return self.fact.values[atom]
        others = ("other" + "'" * primes for primes in range(len(self.fact.words) + self.size + 1))
        return next(word for word in others if self.fact.cell(self.fact.read(word)).other)

    def _number_in(self, atom: Interval) -> int | float:
        last = atom.high - 1 if self.fact.discrete and abs(atom.high) < 2**53 else before(atom.high)
        if self.fact.kind == "date":
            return tidy_number(last if atom.low == self.edges[0] and self.size > 1 else atom.low)
        low = max(min(last - abs(last) - 1, 0), before(math.inf) * -1) if atom.low == -math.inf else atom.low
        high = min(last, max(low + abs(low) + 1, 0)) if atom.high == math.inf else last
        number = roundest(low, high)
        return tidy_number(low) if self.fact.discrete and number != int(number) else number


class Space:
    """The axes of a rule base, shared by all its tables."""

    def __init__(self, base: RuleBase) -> None:
        cells: dict[str, set[Cell]] = defaultdict(set)
        missing: dict[str, set[bool]] = defaultdict(set)
        boxes = [box for table in base.tables for rule in table.rules for box in rule.boxes]
        for box in boxes + [box for claim in base.assertions for box in claim.premise + claim.conclusion]:
            for name, cell in box.items():
                if cell.intervals:
                    cells[name].add(cell)
        for table in base.tables:
            for name in table.inputs:
                missing[name].add(name in table.missing)
        self.axes = {name: Axis(fact, cells[name], missing[name]) for name, fact in base.facts.items()}

    def box(self, conditions: Conditions, table: Table) -> Box:
        """A rule's conditions as atoms."""
        return {
            name: self.axes[name].admitted(cell, name in table.missing) for name, cell in conditions.items()
        }
