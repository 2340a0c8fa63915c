"""Whole Arrow columns at once: their distinct cells, and the numbers in those that need no tidying."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kbc.model.cases import Codes, Numbers
from kbc.tables.notation import BLANKS, EXACT, Notation, cell_text

SAMPLE = 256
_NO_NUMBER = (*BLANKS, "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A")


def strings(texts: Sequence[str | None]) -> pa.Array:
    """Like `pa.array`, which would import pandas if it is installed."""
    encoded = [(text or "").encode(errors="replace") for text in texts]
    offsets = np.zeros(len(texts) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(texts)), out=offsets[1:])
    valid = from_numpy(np.array([text is not None for text in texts])).buffers()[1] if None in texts else None
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """A NumPy array of numbers or booleans, likewise without pandas."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_numpy(array: pa.Array, dtype: type[np.generic], null: float = 0) -> NDArray[Any]:
    """The numbers of an array of that very type, with `null` for each null."""
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)
    return np.where(flags(array.is_null()), dtype(null), values) if array.null_count else values


def flags(array: pa.Array) -> NDArray[np.bool_]:
    """A boolean array, in which a null is false."""
    return to_numpy(array.cast(pa.uint8()), np.uint8).astype(bool)


def whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column in one piece, and of a type that Arrow's functions take."""
    if pa.types.is_string_view(cells.type):
        cells = cells.cast(pa.large_string())
    if isinstance(cells, pa.ChunkedArray):
        if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
            cells = cells.cast(pa.dictionary(cells.type.index_type, pa.large_string()))
        cells = (
            cells.chunk(0)
            if cells.num_chunks == 1
            else pa.concat_arrays(cells.chunks or [pa.nulls(0, cells.type)])
        )
    return cells.storage if isinstance(cells, pa.ExtensionArray) else cells


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def is_json(cells: pa.Array | pa.ChunkedArray) -> bool:
    return isinstance(cells.type, pa.JsonType)


def values_of(cells: pa.Array | pa.ChunkedArray) -> list[object]:
    """A column as Python's values."""
    values = (_widened(whole(cells)) if cells.type == pa.float32() else cells).to_pylist()
    return [value and json.loads(value) for value in values] if is_json(cells) else list(values)


def text_bytes(array: pa.Array) -> tuple[NDArray[np.integer], NDArray[np.uint8]]:
    """The offsets of a text array's cells, and the bytes that they point into."""
    width = np.dtype(np.int64 if pa.types.is_large_string(array.type) else np.int32)
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, width, len(array) + 1, array.offset * width.itemsize)
    return starts, np.frombuffer(data or b"", np.uint8)


def is_varied(array: pa.Array) -> bool:
    """Whether many of the first cells differ, so that Python would be slow to look at each distinct one."""
    return len(array[: 8 * SAMPLE].unique()) > SAMPLE // 2


def distinct_texts(array: pa.Array) -> tuple[list[str], Codes]:
    """The text of each distinct cell, and each row's index among them. A null is blank."""
    if pa.types.is_floating(array.type) and array.type != pa.float64():
        array = _widened(array)
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us", array.type.tz), safe=False)
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        array = strings([cell_text(cell) for cell in array.to_pylist()])
    array = array.dictionary_encode()
    listed = (
        array.dictionary.cast(pa.string()) if pa.types.is_binary(array.dictionary.type) else array.dictionary
    )
    texts = listed.to_pylist()
    if listed.null_count or not is_text(listed.type):
        texts = list(map(cell_text, texts))
    indices = array.indices if array.type.index_type == pa.int32() else array.indices.cast(pa.int32())
    return texts + [""] * bool(indices.null_count), to_numpy(indices, np.int32, len(texts))


def distinct_numbers(numbers: Numbers) -> tuple[Numbers, Codes]:
    """The distinct numbers, and each row's index among them. Few are hashed, and many are sorted."""
    if len(np.unique(numbers[: 64 * SAMPLE])) > 60 * SAMPLE:
        values, codes = np.unique(numbers, return_inverse=True)
        return values, codes.astype(np.int32)
    encoded = from_numpy(numbers).dictionary_encode()
    return to_numpy(encoded.dictionary, np.float64), to_numpy(encoded.indices, np.int32)


def _widened(array: pa.Array) -> pa.Array:
    """A float32 counts as the decimal that it prints as."""
    if array.type == pa.float16():
        return from_numpy(to_numpy(array, np.float16, np.nan).astype(str).astype(np.float64))
    encoded = array.dictionary_encode()
    return encoded.dictionary.cast(pa.string()).cast(pa.float64()).take(encoded.indices)


def sampled(notation: Notation, array: pa.Array) -> Notation:
    """`notation` with what the first cells of a column show, unless it has seen a decimal mark already."""
    if notation.decimals or not is_text(array.type):
        return notation
    return notation.with_numbers(filter(None, array[:SAMPLE].to_pylist()))


def are_finite_numbers(array: pa.Array) -> bool:
    numbers = _as_floats(array)
    return numbers is not None and bool(np.isfinite(to_numpy(numbers, np.float64)).all())


def plain_numbers(array: pa.Array, notation: Notation) -> Numbers | None:
    """A column as finite numbers, with NaN for `missing`; None if any cell needs a closer look."""
    if pa.types.is_floating(array.type):
        array = array if array.type == pa.float64() else _widened(array)
    elif pa.types.is_integer(array.type):
        array = array.cast(pa.float64(), safe=False)
    elif not is_text(array.type) or (array := _parsed(array, notation)) is None:
        return None
    numbers = to_numpy(array, np.float64, np.nan)
    return None if (np.abs(numbers) >= EXACT).any() else numbers


def _parsed(array: pa.Array, notation: Notation) -> pa.Array | None:
    starts, data = text_bytes(array)
    if starts[0] == starts[-1]:
        return None
    first, second = (data.take(starts[:-1] + place, mode="clip") for place in (0, 1))
    if ((first == ord("0")) & (second - ord("0") < 10) & (np.diff(starts) > 1)).any():
        return None
    if (data[starts[0] : starts[-1]] == ord(",")).any():
        if not notation.is_decimal(",") or (data[starts[0] : starts[-1]] == ord(".")).any():
            return None
        array = pc.replace_substring(array, ",", ".")
    elif not notation.is_decimal(".") and (data[starts[0] : starts[-1]] == ord(".")).any():
        return None
    if (((first - ord("+")) > ord("9") - ord("+")) | (starts[:-1] == starts[1:])).any():
        array = pc.utf8_trim_whitespace(array)
        blank = pc.is_in(array, strings(_NO_NUMBER).cast(array.type))
        array = pc.if_else(blank, pa.nulls(len(array), array.type), array)
    return _as_floats(array)


def _as_floats(array: pa.Array) -> pa.Array | None:
    try:
        array[:SAMPLE].cast(pa.float64())  # A cast takes long to fail on many cells.
        return array.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
