"""Which cases a box holds, and which rule of a list takes each. A case is a point here, not a set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from kbc.induction.rowsets import touched_codes
from kbc.model.cases import Codes, Column, Flags
from kbc.model.cells import Cell
from kbc.model.rules import Conditions

Atoms: TypeAlias = Mapping[int, Flags]
"""A box: for each column that it tests, the atoms that it admits."""


class Clause(NamedTuple):
    """A rule in the terms of coded cases."""

    atoms: Atoms
    label: int
    """The index of its outcome."""
    conditions: Conditions | None = None
    """The box as it is written, once that is settled."""


def admitted(column: Column, cell: Cell) -> Flags:
    """The atoms in a cell. An atom of numbers goes by its lowest."""
    if not column.fact.numeric:
        return touched_codes(column, cell)[: column.size]
    atoms = np.zeros(column.size, np.bool_)
    for interval in cell.intervals:
        low, high = column.lows.searchsorted(interval)
        atoms[low:high] = True
    atoms[column.real :] = cell.missing
    return atoms


def atoms_of(columns: Sequence[Column], boxes: Sequence[Conditions]) -> list[Atoms]:
    places = {column.fact.name: place for place, column in enumerate(columns)}
    return [
        {places[name]: admitted(columns[places[name]], cell) for name, cell in box.items()} for box in boxes
    ]


def cover(codes: Codes, atoms: Atoms) -> Flags:
    """The rows inside a box."""
    meeting = (chosen.take(codes[fact]) for fact, chosen in atoms.items())
    return reduce(np.logical_and, meeting) if atoms else np.ones(codes.shape[1], np.bool_)


def first_match(codes: Codes, boxes: Sequence[Atoms]) -> Codes:
    """For each row, the index of the first box that holds it. The last box holds all."""
    first = np.full(codes.shape[1], len(boxes) - 1, np.int32)
    for index in reversed(range(len(boxes) - 1)):
        np.putmask(first, cover(codes, boxes[index]), index)
    return first
