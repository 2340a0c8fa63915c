"""A folder of Parquet files as one table, whose cases are counted part by part in little memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from kbc import limits, progress, spread
from kbc.model.cases import Counts
from kbc.model.knowledge import Reading
from kbc.tables import arrays
from kbc.tables.formats import require_parts
from kbc.tables.frames import header_of
from kbc.tables.layout import Block, Header
from kbc.tables.parquet import open_parquet
from kbc_grammar.diagnostics import KbcError, Span

_NULL = "__HIVE_DEFAULT_PARTITION__"
_FIRST, _COUNT = "\0first", "\0count"
_MERGED_AT = 1 << 20


@dataclass(frozen=True)
class Partition:
    file: Path
    """Absolute, for a worker that runs in another folder."""
    name: Path
    """Its path within the table's folder."""
    keys: Mapping[str, str]
    """The columns that its folders give it, as in `region=north/`."""


def partitions_of(path: Path) -> list[Partition]:
    """The Parquet files in a folder, in the order of their paths; or one Parquet file."""
    files = require_parts(path)
    names = [file.relative_to(path if path.is_dir() else path.parent) for file in files]
    return [Partition(file.absolute(), name, _keys(name)) for file, name in zip(files, names, strict=True)]


def _keys(name: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in name.parent.parts if "=" in folder)
    return {unquote(key): "" if value == _NULL else unquote(value) for key, value in pairs}


def open_distinct(path: Path, reading: Reading) -> tuple[Header, Block, Counts]:
    """The distinct rows, each numbered as its first occurrence in the parts, and how often each occurs."""
    parts = partitions_of(path)

    def numbered() -> Iterator[pa.Table]:
        done, names = 0, None
        tables = spread.each(partial(_distinct_rows, reading), parts)
        with progress.task(f"Counting the cases of {path.name}", len(parts)) as advance:
            for part, table in zip(parts, map(_aligned, tables), strict=True):
                names = names or table.column_names
                if differ := set(names) ^ set(table.column_names):
                    message = f'only some parts of this table have the column "{min(differ)}"'
                    raise KbcError(message, Span(str(part.file)), "give all parts the same columns")
                firsts = arrays.from_numpy(_numbers(table, _FIRST) + done)
                yield table.set_column(table.column_names.index(_FIRST), _FIRST, firsts)
                done += int(_numbers(table, _COUNT).sum())
                advance(1)

    table = _merged(numbered(), path).sort_by(_FIRST)
    cases = table.drop_columns([_FIRST, _COUNT])
    return (
        header_of(cases, str(path)),
        Block(cases.columns, _numbers(table, _FIRST).data),
        _numbers(table, _COUNT),
    )


def _aligned(table: pa.Table) -> pa.Table:
    """A copy. What comes from a worker lies anywhere in its message, and Arrow would warn of each buffer."""
    batches = (batch.copy_to(pa.default_cpu_memory_manager()) for batch in table.to_batches())
    return pa.Table.from_batches(batches, table.schema)


def _numbers(table: pa.Table, name: str) -> Counts:
    return arrays.to_numpy(arrays.whole(table[name]), np.int64)


def _distinct_rows(reading: Reading, part: Partition) -> pa.Table:
    header, blocks = open_parquet(part.file, streamed=True)
    keys = {name: text for name, text in part.keys.items() if name not in header.names}
    names = [*keys, *header.names]  # The last column of the file stays the last, and so the decision.
    unread = Header(header.file, tuple(names)).find(reading.ignore).values()

    def counted(block: Block) -> pa.Table:
        zeros = arrays.from_numpy(np.zeros(len(block.lines), np.int32))
        columns = [
            *(arrays.strings([text]).take(zeros) for text in keys.values()),
            *map(arrays.whole, block.columns),
        ]
        kept = [
            (name, zeros if position in unread else cells)
            for position, (name, cells) in enumerate(zip(names, columns, strict=True))
            if not name.startswith("__index_level_")
        ]
        firsts = np.arange(len(zeros), dtype=np.int64) + min(block.lines[:1], default=1)
        kept += [(_FIRST, arrays.from_numpy(firsts)), (_COUNT, arrays.from_numpy(np.ones_like(firsts)))]
        return _grouped([pa.table([cells for _, cells in kept], [name for name, _ in kept])], part.file)

    return _merged(map(counted, blocks), part.file)


def _merged(tables: Iterable[pa.Table], path: Path) -> pa.Table:
    """Tables of counted rows as one. They are merged whenever the new rows outnumber the merged ones."""
    held: list[pa.Table] = []
    rows = 0
    for table in tables:
        held.append(table)
        if (rows := rows + len(table)) > max(2 * len(held[0]), _MERGED_AT):
            held = [_grouped(held, path)]
            rows = len(held[0])
    return _grouped(held, path) if len(held) > 1 else held[0]


def _grouped(tables: list[pa.Table], path: Path) -> pa.Table:
    try:
        table = pa.concat_tables(tables, promote_options="permissive").unify_dictionaries()
        names = [name for name in table.column_names if name not in (_FIRST, _COUNT)]
        # Arrow would read a name with a dot as a path into a struct.
        table = table.select([*names, _FIRST, _COUNT]).rename_columns(list(map(str, range(len(names) + 2))))
        *keys, first, count = table.column_names
        grouped = table.group_by(keys, use_threads=False).aggregate([(first, "min"), (count, "sum")])
    except (pa.ArrowException, KeyError) as error:
        hint = "each column needs a name of its own, and plain values of one type in all parts"
        raise KbcError(f"cannot count the cases of this table: {error}", Span(str(path)), hint) from None
    hint = "leave out columns that differ in every row, with `ignore:` or --ignore"
    limits.require(len(grouped), limits.ROWS, "distinct cases", Span(str(path)), hint)
    return grouped.select([*keys, f"{first}_min", f"{count}_sum"]).rename_columns([*names, _FIRST, _COUNT])
