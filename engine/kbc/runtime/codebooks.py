"""A column of a frame becomes codes, each of which stands for a set of the fact's atoms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kbc import jit
from kbc.model.atoms import Axis, bits
from kbc.model.rules import Status
from kbc.model.values import MISSING
from kbc.runtime import kernels
from kbc.runtime.kernels import Codes
from kbc.runtime.matching import failed
from kbc.tables.arrays import flags, to_numpy, whole

Fill: TypeAlias = Callable[[slice, Codes], None]
"""Writes the codes of some rows of a column."""

ABSENT = object()
"""In a column of Python values, a fact that is left out."""

_LARGEST = np.finfo(np.float64).max
_DIRECT = 1 << 16
"""Whole numbers are looked up, not searched for, if the edges span no more than this."""


class Codebook:
    """The codes of one fact: its atoms, the two failures, and from `absent` on the loose sets; then two more.

    `other` is a set that has no code, as a list of values may be, and `invalid` is no value of the fact.
    """

    def __init__(self, axis: Axis) -> None:
        self.axis, fact = axis, axis.fact
        self.atoms = axis.whole.bit_length()
        self.absent = self.atoms + 2
        unknown = failed(axis, Status.NO_RULE) | axis.whole
        loose = map(axis.given, [MISSING, *map(fact.read, [*fact.words, *fact.levels])])
        self.sets = [failed(axis, Status.NO_RULE), failed(axis, Status.CONFLICT), axis.whole, *loose, unknown]
        """The masks of the codes from `atoms` to `other`."""
        self.other = self.atoms + len(self.sets) - 1
        self.invalid = self.other + 1
        self._codes = {mask: code for code, mask in enumerate(self.sets[2:-1], self.absent)}
        self.blank = self.code(axis.given(MISSING))

    def mask(self, code: int) -> int:
        return 1 << code if code < self.atoms else self.sets[min(code, self.other) - self.atoms]

    def code(self, mask: int) -> int:
        return self._codes.get(mask, self.other) if mask.bit_count() != 1 else mask.bit_length() - 1

    def complete(self, codes: Codes, dice: np.random.Generator) -> None:
        """Put some one of its atoms in place of each loose set among the codes of an input."""
        for code, atoms in enumerate(self._members, self.absent):
            if len(rows := np.flatnonzero(codes == code)):
                codes[rows] = dice.choice(atoms, len(rows))

    @cached_property
    def _members(self) -> list[NDArray[np.int64]]:
        return [np.fromiter(bits(mask), np.int64) for mask in self.sets[2:-1]]

    def filler(self, column: pa.Array | pa.ChunkedArray | list[object]) -> Fill:
        """How to code a column. Each cell is read as `Decider.decide` would read it."""
        if isinstance(column, list):
            return _looked_up(np.arange(len(column)), 0, self._of_values(column))
        cells = whole(column)
        plain = pa.types.is_integer(cells.type) or cells.type in (pa.float32(), pa.float64())
        if self.axis.fact.kind == "number" and plain:
            return self._with_blanks(cells, self._of_numbers(_stored(cells)))
        if self.axis.fact.kind == "date" and cells.type == pa.date32():
            return self._with_blanks(cells, self._of_numbers(_stored(cells.view(pa.int32()))))
        if pa.types.is_nested(cells.type) or cells.type in (pa.null(), pa.float16()):
            return self.filler(python_values(cells))
        encoded = cells if pa.types.is_dictionary(cells.type) else _dictionary_of(cells)
        table = np.append(self._of_values(python_values(whole(encoded.dictionary))), np.uint32(self.blank))
        return self._with_blanks(encoded.indices, _looked_up(_stored(encoded.indices), 0, table))

    def _with_blanks(self, cells: pa.Array, fill: Fill) -> Fill:
        if not cells.null_count:
            return fill
        blank = flags(cells.is_null())

        def fill_blanks(rows: slice, out: Codes) -> None:
            fill(rows, out)
            np.putmask(out, blank[rows], self.blank)

        return fill_blanks

    def _of_values(self, values: Iterable[object]) -> Codes:
        axis = self.axis

        def code(value: object) -> int:
            if value is ABSENT:
                return self.code(axis.whole)
            entry = axis.fact.meaning(value)
            if isinstance(entry, str | int | float):
                return axis.atom(entry)
            return self.invalid if entry is None else self.code(axis.given(entry))

        return np.fromiter(map(code, values), np.uint32)

    def _of_numbers(self, numbers: NDArray[Any]) -> Fill:
        if numbers.dtype.kind in "iu" and numbers.dtype != np.uint64 and self._direct:
            return _looked_up(numbers, *self._direct)
        edges, low, scale, before = self._single if numbers.dtype == np.float32 else self._double
        fractions = self.axis.fact.discrete and numbers.dtype.kind == "f"

        def fill(rows: slice, out: Codes) -> None:
            part = numbers[rows] if numbers.dtype.kind == "f" else numbers[rows].astype(np.float64)
            with np.errstate(over="ignore"):
                jit.choose(kernels.locate, 8 * len(part))(part, edges, low, scale, before, self._places, out)
            if fractions:
                np.putmask(out, np.floor(part) < part, self.invalid)

        return fill

    @cached_property
    def _places(self) -> Codes:
        """The code of a number by how many edges lie at or below it, and then that of NaN."""
        return np.array([self.invalid, *range(self.axis.size), self.invalid, self.blank], np.uint32)

    @cached_property
    def _direct(self) -> tuple[int, Codes] | None:
        edges = self.axis.edges
        finite = [edge for edge in edges if math.isfinite(edge)] or [0.0]
        if finite[-1] - finite[0] > _DIRECT or max(-finite[0], finite[-1]) > 2**52:
            return None
        numbers = np.arange(math.floor(finite[0]) - 1, math.ceil(finite[-1]) + 1)
        return int(numbers[0]), self._places[np.searchsorted(edges, numbers, side="right")]

    @cached_property
    def _double(self) -> tuple[NDArray[np.float64], float, float, NDArray[np.uint32]]:
        return _buckets(np.maximum(self.axis.edges, -_LARGEST))

    @cached_property
    def _single(self) -> tuple[NDArray[np.float64], float, float, NDArray[np.uint32]]:
        """A float32 counts as its printed decimal, so an edge moves to the first that prints as much."""
        edges = np.maximum(self.axis.edges, -_LARGEST)
        with np.errstate(over="ignore"):
            moved = np.nextafter(edges.astype(np.float32), np.float32(-np.inf))
            for _ in range(2):
                short = moved.astype(str).astype(np.float64) < edges
                moved = np.where(short, np.nextafter(moved, np.float32(np.inf)), moved)
        return _buckets(moved.astype(np.float64))


def _buckets(edges: NDArray[np.float64]) -> tuple[NDArray[np.float64], float, float, NDArray[np.uint32]]:
    """The arguments of `kernels.locate`: equal buckets over the edges that are not far out."""
    near = edges[np.abs(edges) < 1e30]
    low, high = (float(near[0]), float(near[-1])) if len(near) else (0.0, 0.0)
    count = min(max(64 * len(edges), 4096), _DIRECT)
    width = max(high - low, abs(low), 1e-30) if high - low <= abs(low) * 1e-9 + 1e-30 else high - low
    low, scale = low - width / 8, count / width / 1.25
    with np.errstate(over="ignore"):
        buckets = np.clip((edges - low) * scale, 0, count - 1).astype(np.int64)
    return edges, low, scale, np.searchsorted(buckets, np.arange(count + 1)).astype(np.uint32)


def _looked_up(values: NDArray[np.integer], low: int, table: Codes) -> Fill:
    values = values.view(np.int64) if values.dtype == np.uint64 else values
    return lambda rows, out: jit.choose(kernels.look_up, 4 * len(out))(values[rows], low, table, out)


def _dtype(kind: pa.DataType) -> np.dtype[Any]:
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    return np.dtype(f"{letter}{kind.byte_width}")


def _stored(cells: pa.Array) -> NDArray[Any]:
    """The numbers of an array, with whatever is stored in place of a null."""
    dtype = _dtype(cells.type)
    if not len(cells):
        return np.empty(0, dtype)
    return np.frombuffer(cells.buffers()[1], dtype, len(cells), cells.offset * dtype.itemsize)


def _dictionary_of(cells: pa.Array) -> pa.DictionaryArray:
    try:
        return cells.dictionary_encode()
    except pa.ArrowNotImplementedError:
        return pa.DictionaryArray.from_arrays(pa.array(np.arange(len(cells))), cells)


def python_values(cells: pa.Array) -> list[object]:
    """A column's cells as a caller of `decide` would give them. A narrow float keeps its type."""
    if pa.types.is_dictionary(cells.type):
        cells = whole(cells.dictionary).take(cells.indices)
    if cells.type in (pa.float16(), pa.float32()):
        return list(to_numpy(cells, _dtype(cells.type).type, math.nan))
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
    try:
        return list(cells.to_pylist())
    except (OverflowError, ValueError):  # A date past the year 9999, or text that is not UTF-8.
        return [_python_value(cell) for cell in cells]


def _python_value(cell: pa.Scalar) -> object:
    try:
        return cell.as_py()
    except (OverflowError, ValueError):
        return b"unreadable"
