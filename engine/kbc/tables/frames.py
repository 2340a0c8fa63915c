"""Tables that are in memory already."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kbc.model.values import MISSING, fold
from kbc.tables.layout import Block, Categories, Header, omissions
from kbc.tables.notation import cell_text
from kbc_grammar.diagnostics import KbcError, counted

_ACCEPTED = "give a pandas, Polars or Arrow table, a NumPy array, a dict of columns or a list of dicts"
_SPANS = ("IntervalIndex", "PeriodIndex", "IntervalDtype", "PeriodDtype")
"""pandas' intervals and periods go by their names. Arrow would give their inner numbers."""


def to_arrow(frame: Any, names: Sequence[str] | None = None) -> pa.Table:
    """Any frame as an Arrow table. `names` names the columns of an array, which are otherwise x0, x1, ...

    A column that mixes types becomes text. A pandas index is left out.
    """
    if isinstance(frame, pa.Table):
        return frame
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _table([cell_text(name) for name in frame.columns], [column for _, column in frame.items()])
    if hasattr(frame, "to_arrow") and hasattr(frame, "columns"):
        try:
            return frame.to_arrow()
        except pa.ArrowInvalid:  # Polars has types that Arrow lacks, such as Int128.
            return to_arrow(frame.to_dict(as_series=False))
    if hasattr(frame, "collect"):
        return to_arrow(frame.collect())
    if hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        return pa.table(frame)
    if isinstance(frame, Mapping):
        return _table([cell_text(name) for name in frame], list(frame.values()))
    if (keys := _keys(frame)) is not None:
        return to_arrow({key: [row.get(key) for row in frame] for key in keys})
    array = frame if isinstance(frame, np.ndarray) else np.array(frame, dtype=object)
    if array.dtype.names:
        return _table(array.dtype.names, [array[name] for name in array.dtype.names])
    if array.ndim != 2:
        raise KbcError(f"this {type(frame).__name__} is not a table of rows and columns", hint=_ACCEPTED)
    if names is not None and len(names) != array.shape[1]:
        raise KbcError(f"this array has {counted(array.shape[1], 'column')}, and {len(names)} are expected")
    return _table(names or [f"x{position}" for position in range(array.shape[1])], list(array.T))


def with_index_columns(frame: Any, names: Collection[str]) -> Any:
    """A pandas frame in which the levels of the index that have one of `names` are columns."""
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        return frame
    wanted = set(map(fold, names)) - {fold(str(name)) for name in frame.columns}
    levels = [name for name in frame.index.names if isinstance(name, str) and fold(name) in wanted]
    return frame.reset_index(levels) if levels else frame


def omitted_from(frame: Any) -> dict[int, list[int]]:
    """For a list of dicts, the rows that lack each column of `to_arrow`. Other frames lack nothing."""
    return omissions(frame, keys) if (keys := _keys(frame)) else {}


def _keys(frame: object) -> dict[object, None] | None:
    if isinstance(frame, list | tuple) and all(isinstance(row, Mapping) for row in frame):
        return dict.fromkeys(key for row in frame for key in row)
    return None


def _table(names: Sequence[str], columns: Sequence[Any]) -> pa.Table:
    for name, cells in zip(names, columns, strict=True):
        if isinstance(cells, str | bytes) or not hasattr(cells, "__len__"):
            raise KbcError(f"{name} is one value, not a column", hint=_ACCEPTED)
        if len(cells) != len(columns[0]):
            raise KbcError(f"{name} has {counted(len(cells), 'row')}, and {names[0]} has {len(columns[0]):,}")
    return pa.Table.from_arrays([_array(cells) for cells in columns], names=list(names))


def _array(cells: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    dtype = getattr(cells, "dtype", None)
    if type(getattr(dtype, "categories", None)).__name__ in _SPANS:
        cells = getattr(cells, "cat", cells).rename_categories(str)
    elif type(dtype).__name__ in _SPANS:
        return _array(cells.astype("category"))
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return pa.array([_text(cell) for cell in cells], pa.string())


def _text(cell: object) -> str | None:
    if cell is MISSING or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return cell_text(cell).encode(errors="replace").decode() or None


def header_of(table: pa.Table, file: str = "") -> Header:
    """The header of typed columns. A categorical column holds symbols, even if they look like numbers."""
    categories = {}
    for position, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type):
            ordered = column.type.ordered
            listed = column.unify_dictionaries().chunks[:ordered]
            values = (cell_text(value) for chunk in listed for value in chunk.dictionary.to_pylist())
            categories[position] = Categories(tuple(values), ordered)
    return Header(file, tuple(table.column_names), categories=categories)


def open_frame(frame: object) -> tuple[Header, Iterator[Block]]:
    table = to_arrow(frame)
    return header_of(table), iter([Block(table.columns, range(1, len(table) + 1))])
