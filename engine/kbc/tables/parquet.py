"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kbc.tables.frames import header_of
from kbc.tables.layout import Block, Header, require_room
from kbc_grammar.diagnostics import KbcError, Span

_BLOCK_CELLS = 1 << 21
_BLOCK_ROWS = 1 << 17
_BLOCK_BYTES = 1 << 26


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with path.open("rb") as file:
            yield pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise KbcError(f"cannot read this Parquet file: {error}", Span(str(path))) from None


def open_parquet(path: Path, streamed: bool) -> tuple[Header, Iterator[Block]]:
    with _opened(path) as file:
        if streamed:
            return Header(str(path), tuple(file.schema_arrow.names)), _blocks(path)
        require_room(file.metadata.num_rows, file.metadata.num_columns, Span(str(path)))
        table = file.read()
    # pandas stores its index as the last column, where it would be taken for the decision.
    index = [
        name
        for name in (table.schema.pandas_metadata or {}).get("index_columns", ())
        if name in table.column_names
    ]
    kept = [name for name in index if not name.startswith("__index_level_")]
    if index:
        table = table.select(kept + [name for name in table.column_names if name not in index])
    return header_of(table, str(path)), iter([Block(table.columns, range(1, len(table) + 1))])


def _blocks(path: Path) -> Iterator[Block]:
    with _opened(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
        rows = min(
            _BLOCK_ROWS, _BLOCK_CELLS // max(len(file.schema_arrow), 1), _BLOCK_BYTES // (row_bytes + 1) + 1
        )
        done = 0
        for batch in file.iter_batches(rows, use_threads=False):
            yield Block(batch.columns, range(done + 1, done + 1 + len(batch)))
            done += len(batch)
        if not done:
            yield Block(file.schema_arrow.empty_table().columns, ())
