"""The rows of a sorting run as a table file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbc.sorting.accounts import record
from kbc.sorting.pockets import Sorted
from kbc.tables import arrays
from kbc.tables.writing import require_writable, write_batches
from kbc_grammar.diagnostics import KbcError, Span


def require_replaceable(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over what the run reads."""
    require_writable(out)
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise KbcError("the output would replace an input", Span(str(out)), "name another file")


def write_rows(run: Sorted, out: Path) -> None:
    """Write one row for each note, as any kind of table that kbc writes."""
    records = [record(run, note) for note in run.notes]
    columns = [_column([each[name] for each in records]) for name in records[0]]
    write_batches(out, [pa.Table.from_arrays(columns, names=list(records[0]))])


def _column(cells: list[object]) -> pa.Array:
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds and kinds <= {int, float}:
        numbers = arrays.from_numpy(np.array(cells, np.float64))
        return pc.if_else(pc.is_nan(numbers), pa.nulls(len(cells), numbers.type), numbers)
    return arrays.strings([None if cell is None else _text(cell) for cell in cells])


def _text(cell: object) -> str:
    return " ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
