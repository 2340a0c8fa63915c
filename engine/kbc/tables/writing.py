"""Rows go out as CSV, TSV, Parquet, JSON Lines or a workbook. No cell that is written is a formula."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbc import atomic
from kbc.tables import arrays
from kbc.tables.formats import FORMATS
from kbc.tables.formulas import FORMULA, HARMLESS
from kbc.tables.layout import Header
from kbc.tables.notation import cell_text
from kbc_grammar.diagnostics import KbcError, Span

_WRITTEN = (".csv", ".tsv", ".tab", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx")
_SUSPECT = np.isin(np.arange(256), list(b"=@+- \t\r\n"))


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in _WRITTEN:
        hint = "end its name in .csv, .tsv, .parquet, .jsonl or .xlsx"
        raise KbcError("kbc does not write this kind of table", Span(str(path)), hint)


def write_batches(path: Path, tables: Iterable[pa.Table], like: Header | None = None) -> None:
    """Replace `path` with one or more tables of one schema. A CSV file is parted as the one it is `like`."""
    require_writable(path)
    with atomic.replacing(path) as draft, draft.open("wb") as file:
        match FORMATS[path.suffix.lower()]:
            case "delimited":
                delimiter = like.delimiter if like and like.file.lower().endswith(".csv") else ","
                delimiter = delimiter if path.suffix.lower() == ".csv" else "\t"
                write_delimited(file, tables, delimiter, marked=bool(like and like.from_spreadsheet))
            case "jsonl":
                write_json_lines(file, tables)
            case "parquet":
                _write_parquet(file, iter(tables))
            case _:
                from kbc.tables.workbook_writing import write_workbook

                write_workbook(file, tables, path)


def write_delimited(
    file: BinaryIO, tables: Iterable[pa.Table], delimiter: str = ",", marked: bool = False
) -> None:
    """`marked` text that is not ASCII gets a byte-order mark, without which Excel would misread it."""
    spell = partial(_csv_cells, delimiter=delimiter)
    for number, table in enumerate(tables):
        columns = [_spelled(column, spell, "") for column in table.columns]
        lines = _lines(columns, delimiter, "\n")
        if not number:
            names = delimiter.join(spell(arrays.strings(table.column_names)).to_pylist())
            mark = "\ufeff" if marked and not (names.isascii() and bytes(lines).isascii()) else ""
            file.write(f"{mark}{names}\n".encode())
        file.write(lines)


def write_json_lines(file: BinaryIO, tables: Iterable[pa.Table]) -> None:
    for table in tables:
        keys = [json.dumps(name, ensure_ascii=False) for name in _unique(table.column_names)]
        leads = [_scalar(f"{', ' if position else '{'}{key}: ") for position, key in enumerate(keys)]
        parts = zip(leads, (_spelled(column, _json_cells, "null") for column in table.columns), strict=True)
        file.write(_lines([*chain.from_iterable(parts)], "", "}\n"))


def _write_parquet(file: BinaryIO, tables: Iterator[pa.Table]) -> None:
    import pyarrow.parquet as pq

    def plain(table: pa.Table) -> pa.Table:
        columns = [
            _texts(column.combine_chunks()) if arrays.is_json(column) else column for column in table.columns
        ]
        return pa.Table.from_arrays(columns, names=_unique(table.column_names))

    first = plain(next(tables))
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], map(plain, tables)):
            writer.write_table(table if table.schema == first.schema else table.cast(first.schema))


def _unique(names: Sequence[str]) -> list[str]:
    """Names for a format in which no two columns may share one."""
    taken: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while not name or name in taken:
            name = f"{name or 'column'} {position}"
        taken[name] = None
    return list(taken)


def _scalar(text: str) -> pa.Scalar:
    return arrays.strings([text])[0]


def _lines(columns: list[pa.Array], between: str, end: str) -> memoryview:
    """The bytes of all rows: their cells with `between` them, and then `end`."""
    last = pc.binary_join_element_wise(columns[-1], _scalar(end), _scalar(""))
    if not len(last):
        return memoryview(b"")
    starts, data = arrays.text_bytes(pc.binary_join_element_wise(*columns[:-1], last, _scalar(between)))
    return data[starts[0] : starts[-1]].data


def _spelled(column: pa.ChunkedArray, spell: Callable[[pa.Array], pa.Array], null: str) -> pa.Array:
    cells = column.combine_chunks() if arrays.is_json(column) else arrays.whole(column)
    texts = (
        spell(cells.dictionary).take(cells.indices) if pa.types.is_dictionary(cells.type) else spell(cells)
    )
    return pc.coalesce(texts, _scalar(null)) if texts.null_count else texts


def _texts(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
    if not arrays.is_json(cells):
        try:
            return cells.cast(pa.string())
        except pa.ArrowException:
            pass
    return arrays.strings([None if value is None else cell_text(value) for value in arrays.values_of(cells)])


def _holds(texts: pa.Array, characters: str) -> bool:
    starts, data = arrays.text_bytes(texts)
    content = data[starts[0] : starts[-1]].tobytes()
    return any(character.encode() in content for character in characters)


def _csv_cells(cells: pa.Array, delimiter: str) -> pa.Array:
    texts = _texts(cells)
    if not len(texts) or arrays.is_numeric(cells.type) or not (data := arrays.text_bytes(texts))[1].size:
        return texts
    suspect = _SUSPECT[data[1].take(data[0][:-1], mode="clip")] & (np.diff(data[0]) > 0)
    if suspect.any() and not arrays.are_finite_numbers(texts.filter(arrays.from_numpy(suspect))):
        formulas = pc.and_not(
            pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, HARMLESS)
        )
        texts = pc.if_else(formulas, pc.binary_join_element_wise(_scalar("'"), texts, _scalar("")), texts)
    # A cell with any delimiter is quoted, since a spreadsheet may part the file at another than was meant.
    special = f'{delimiter};\t"\r\n'
    if _holds(texts, special) or (delimiter != "," and _holds(texts, "=@")):
        quote = _scalar('"')
        quoted = pc.binary_join_element_wise(
            quote, pc.replace_substring(texts, '"', '""'), quote, _scalar("")
        )
        texts = pc.if_else(pc.match_substring_regex(texts, f"[{re.escape(special)}]|,[=@]"), quoted, texts)
    return texts


def _json_cells(cells: pa.Array) -> pa.Array:
    if arrays.is_json(cells):
        return cells.storage
    if pa.types.is_nested(cells.type):
        return _texts(cells)
    texts = _texts(cells)
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_finite(cells), texts, pa.nulls(len(texts), texts.type))
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type) or pa.types.is_decimal(cells.type):
        return texts
    if len(texts) and _holds(texts, '"\\' + "".join(map(chr, range(32)))):
        return arrays.strings(
            [None if text is None else json.dumps(text, ensure_ascii=False) for text in texts.to_pylist()]
        )
    return pc.binary_join_element_wise(_scalar('"'), texts, _scalar('"'), _scalar(""))
