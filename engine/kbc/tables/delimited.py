"""CSV and its kin. Python's reader defines what a file means; Arrow's takes its regular stretches."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

from kbc import limits
from kbc.tables.layout import HEAD_ROWS, Block, Header, block_of_rows, find_header, is_empty
from kbc.tables.notation import Notation
from kbc.tables.text import encoding_of, open_text
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span

SMALL_BYTES = 400_000
"""Up to this size a file is read before Arrow could have been imported."""
STRETCH = 1 << 22
_MOST_OPEN_QUOTES = 1_000
_SNIFFED = 1 << 14
_DELIMITERS = (",", ";", "\t")
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t ]*(?:\r|\n|$)', re.IGNORECASE)


class _OpenQuote(KbcError):
    lines: list[str]
    """Those that were read in search of its end, the row's own first."""


@dataclass(frozen=True)
class Dialect:
    file: str
    delimiter: str
    padded: bool = False
    """Spaces stand between a delimiter and an opening quote."""
    announced: bool = False
    """The first line is `sep=;`."""

    def records(self, lines: Iterable[str], before: int = 0) -> Iterator[tuple[int, list[str], int]]:
        """Each record's first line, cells and last line. `before` lines have been read already."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
        taken: list[str] = []

        def watched() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line
            taken.append("")

        try:
            for cells in csv.reader(watched(), delimiter=self.delimiter, skipinitialspace=self.padded):
                if len(taken) > 1 and not self.closes_quotes(taken):
                    raise csv.Error
                first, before = before + 1, before + len(taken)
                taken.clear()
                yield first, cells, before
        except csv.Error:
            place = Span(self.file, before + 1, source=taken[0].rstrip())
            hint = 'close it; inside quotes, write a quote twice: "a 5"" disk"'
            error = _OpenQuote(f"row {before + 1} opens a quote and does not close it", place, hint)
            error.lines = list(filter(None, taken))
            raise error from None

    def closes_quotes(self, lines: list[str]) -> bool:
        try:
            list(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=True))
        except csv.Error:
            return False
        return True


def dialect_of(path: Path, codec: str) -> Dialect:
    with open_text(path, codec) as file:
        head = file.read(_SNIFFED) + file.readline(_SNIFFED)
    announced = _SEP_LINE.match(head)
    present = [delimiter for delimiter in _DELIMITERS if delimiter in head]
    if announced:
        delimiter = announced[1]
    elif len(present) < 2 or (path.suffix.lower() in (".tsv", ".tab") and "\t" in present):
        delimiter = present[-1] if present else ","
    else:
        import clevercsv

        found = clevercsv.Detector().detect(head, delimiters=present)
        delimiter = (found and found.delimiter) or max(present, key=head.count)
    padded = re.search(re.escape(delimiter) + ' +"[^"]', head)
    return Dialect(str(path), delimiter, bool(padded), bool(announced))


def filled_rows(path: Path, codec: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty."""
    with open_text(path, codec) as file:
        for line, cells, _ in islice(dialect.records(file), dialect.announced, None):
            if len(cells) > limits.COLUMNS:
                limits.require(len(cells), limits.COLUMNS, "columns", Span(str(path), line))
            if not is_empty(cells):
                yield line, cells


def open_delimited(path: Path, encoding: str | None) -> tuple[Header, Iterator[Block]]:
    codec = encoding_of(path, encoding)
    dialect = dialect_of(path, codec)
    head: list[tuple[int, list[str]]] = []
    try:
        head.extend(islice(filled_rows(path, codec, dialect), HEAD_ROWS))
    except _OpenQuote:  # Below the header it is the problem of one row.
        if not any(len(cells) > 1 for _, cells in head):
            raise
    titles = find_header(str(path), head)
    line, names = head[titles]
    mark = _decimal_mark(dialect.delimiter, (cell for _, cells in head[titles + 1 :] for cell in cells))
    with path.open("rb") as file:
        marked = codec != "utf-8" or file.read(3) == codecs.BOM_UTF8
    header = Header(str(path), tuple(names), line, titles, mark, dialect.delimiter, codec, marked)
    return header, _blocks(path, header, dialect)


def _decimal_mark(delimiter: str, cells: Iterable[str]) -> str:
    """Semicolons are the custom where `1.200` is twelve hundred, so there a point is not taken on trust."""
    seen = Notation().with_numbers(cells).decimals if delimiter != "," else frozenset(".")
    return "," if "," in seen else "." if seen or delimiter != ";" else ""


def _blocks(path: Path, header: Header, dialect: Dialect) -> Iterator[Block]:
    large = path.stat().st_size > SMALL_BYTES
    with open_text(path, header.codec) as file:
        done = next(last for _, _, last in dialect.records(file) if last >= header.line)
        while stretch := file.read(STRETCH) + file.readline():
            block = _regular_block(stretch, header, dialect, done) if large else None
            if block:
                done += len(block.lines)
            else:
                block, done = _any_block(stretch, file, header, dialect, done)
            yield _in_arrow(block) if large else block


def _in_arrow(block: Block) -> Block:
    from kbc.tables.arrays import strings

    return replace(
        block, columns=[strings(cells) if isinstance(cells, tuple) else cells for cells in block.columns]
    )


def _any_block(stretch: str, rest: TextIO, header: Header, dialect: Dialect, done: int) -> tuple[Block, int]:
    """The records that begin in `stretch`, and the last line that they take.

    A row that leaves a quote open is a problem, and reading goes on from the line after it.
    """
    waiting = deque(io.StringIO(stretch, newline=""))
    rows: list[tuple[int, list[str]]] = []
    problems: dict[int, Diagnostic] = {}
    while waiting:
        try:
            lines = iter(lambda: waiting.popleft() if waiting else rest.readline(), "")
            for line, cells, last in dialect.records(lines, done):
                done = last
                if len(cells) > 1 or not is_empty(cells):
                    rows.append((line, cells))
                if not waiting:
                    break
        except _OpenQuote as error:
            if len(problems) > _MOST_OPEN_QUOTES:
                raise
            problems[len(rows)] = error.diagnostics[0]
            rows.append((done := done + 1, error.lines[0].rstrip("\r\n").split(dialect.delimiter)))
            waiting.extendleft(reversed(error.lines[1:]))
    return block_of_rows(header, rows, problems), done


def _regular_block(stretch: str, header: Header, dialect: Dialect, done: int) -> Block | None:
    """The rows of `stretch` by Arrow's reader, if each of its lines is one whole row."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    quoted = '"' in stretch
    last = stretch[stretch.rfind("\n", 0, -1) + 1 :]
    if not dialect.delimiter.isascii() or (quoted and (dialect.padded or not dialect.closes_quotes([last]))):
        return None
    data = stretch.encode()
    names = [str(position) for position in range(len(header.names))]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(delimiter=dialect.delimiter, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    ends = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n" if b"\n" in data else "\r"))
    if len(table) != ends + (not data.endswith((b"\n", b"\r"))):
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]
    return Block(columns, range(done + 1, done + 1 + len(table)))
