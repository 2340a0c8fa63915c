"""New rows in the manner of those above them. Every byte that was in the file stays."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from kbc import origins
from kbc.model.cells import Cell
from kbc.model.facts import Entry, Fact
from kbc.model.knowledge import CaseTable
from kbc.model.spelling import spell_entry
from kbc.model.values import MISSING
from kbc.tables.delimited import dialect_of
from kbc.tables.formats import format_of
from kbc.tables.formulas import guarded
from kbc.tables.layout import Header, is_empty
from kbc.tables.notation import TWO_WAYS, split_unit, tidy
from kbc.tables.opening import open_table
from kbc.tables.text import encoding_of
from kbc_grammar.diagnostics import KbcError, Span, width
from kbc_grammar.grids import is_ruler, split_row
from kbc_grammar.parser import parse_name
from kbc_grammar.text import Text

Row = Sequence[tuple[Fact, Entry] | None]
"""For each column of a file, its fact and what a case says of it; None leaves the cell blank."""

_MODELS = 200
_JSON_SYMBOL = re.compile("true|false|0|-?[1-9][0-9]*")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_YAML_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n?|[\n\x85\u2028\u2029])|[^\r\n\x85\u2028\u2029]+")


class Manner(Protocol):
    """How a file writes its cases."""

    header: Header
    last_line: int

    def line(self, row: Row) -> str: ...


@dataclass(frozen=True)
class CaseFile:
    """The file that holds a table's cases."""

    path: Path
    content: bytes
    codec: str
    lines: list[str]
    manner: Manner

    def with_rows(self, rows: Sequence[Row]) -> bytes:
        """The file's content with `rows` below the last case."""
        above, below = self.lines[: self.manner.last_line], "".join(self.lines[self.manner.last_line :])
        ends = (line[len(line.rstrip("\r\n")) :] for line in reversed(above))
        end = next(filter(None, ends), "\n")
        texts = map(self.manner.line, rows)
        closed = above[-1].endswith(end)
        new = "".join(text + end if closed else end + text for text in texts)
        cut = len(self.content) - len(below.encode(self.codec))
        try:
            return self.content[:cut] + new.encode(self.codec) + self.content[cut:]
        except UnicodeEncodeError as error:
            message = f'this file is {self.codec} text, which has no "{new[error.start]}"'
            raise KbcError(message, Span(str(self.path)), "save it as UTF-8 first") from None


def open_case_file(table: CaseTable, path: Path) -> CaseFile:
    kind = "grid" if table.inline else format_of(path)
    if kind not in ("grid", "delimited", "jsonl"):
        hint = "add the cases in the program that saved it and run `kbc compile`, or save it as CSV"
        raise KbcError("kbc adds cases to a grid, a CSV file or JSON Lines only", Span(str(path)), hint)
    content = path.read_bytes()
    codec = encoding_of(path, origins.source_encoding(content) if table.inline else table.reading.encoding)
    lines = (_YAML_LINE if table.inline else _LINE).findall(content.decode(codec))
    if table.inline:
        return CaseFile(path, content, codec, lines, _Grid(table, path, lines))
    header, _ = open_table(path, table.reading)
    manner = _JsonLines(header, lines) if kind == "jsonl" else _Delimited(table, path, header, lines)
    return CaseFile(path, content, codec, lines, manner)


def _literal(fact: Fact, entry: Entry) -> object:
    """An entry as one cell of a table file, in which a level is its name."""
    return fact.outcome(entry) if isinstance(entry, Cell) else fact.external(entry)


class _Grid:
    """A new row has its pipes where the last row has them, as far as its values fit."""

    def __init__(self, table: CaseTable, path: Path, lines: list[str]) -> None:
        first, self.last_line = int(table.cases.lines[0]), int(table.cases.lines[-1])
        above = (line.strip() for line in reversed(lines[: first - 1]))
        rows = (self._cells(line) for line in above if not line.startswith("#") and not is_ruler(line))
        heading = next((cells for cells in rows if any(cell.value for cell in cells)), [])
        last = lines[self.last_line - 1].rstrip()
        self.indent, self.model = last[: -len(last.lstrip())], last.lstrip()
        self.cells = self._cells(self.model)
        if len(heading) != len(self.cells) or len(set(table.cases.lines)) < len(table.cases):
            hint = "write `cases: |`, and under it one row to a line"
            raise KbcError("kbc cannot add to a grid that is written this way", table.span, hint)
        names = (parse_name(cell).text if cell.value[0] in '"“' else cell.value for cell in heading)
        self.header = Header(str(path), tuple(names))

    @staticmethod
    def _cells(line: str) -> list[Text]:
        return split_row(Text.at(line, Span("")))[0]

    def line(self, row: Row) -> str:
        start = int(self.model.startswith("|"))
        line = self.model[:start]
        for cell, given in zip(self.cells, row, strict=True):
            pipe = self.model.find("|", cell.offset + len(cell.value))
            end = len(self.model) if pipe < 0 else pipe
            text, room = spell_entry(*given) if given else "", width(self.model[start:end])
            before, after = cell.offset - start, end - cell.offset - len(cell.value)
            if before > max(after, 1):
                before = max(room - after - width(text), 1)
            line += " " * before + text + " " * max(room - before - width(text), min(after, 1))
            line += "|" if pipe >= 0 or not text else ""
            start = end + 1
        return self.indent + line.rstrip()


class _Delimited:
    """A new row has the last one's quoting, decimal mark and units."""

    def __init__(self, table: CaseTable, path: Path, header: Header, lines: list[str]) -> None:
        self.header, before = header, int(table.cases.lines[-1]) - 1
        dialect = dialect_of(path, header.codec)
        records = dialect.records(lines[before:], before)
        *_, (first, self.model, self.last_line) = (record for record in records if not is_empty(record[1]))
        last = "".join(lines[first - 1 : self.last_line]).rstrip("\r\n")
        self.quoted = last == self._joined(self.model, csv.QUOTE_ALL)
        self.spaced = not dialect.padded and all(name.startswith(" ") for name in header.names[1:])
        self.blank = "?" if any(f"{header.delimiter}?" in line for line in lines) else ""
        self.measures = [""] * len(header.names)
        """For each column, a cell that has a unit beside its number."""
        for _, cells, _ in islice(dialect.records(islice(lines, header.line, None)), _MODELS):
            for place, text in enumerate(map(tidy, cells[: len(self.measures)])):
                if split_unit(text)[1] and not text.startswith("-"):
                    self.measures[place] = text

    def _joined(self, cells: Sequence[str], quoting: int) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self.header.delimiter, quoting=quoting).writerow(cells)  # type: ignore[arg-type]
        return text.getvalue().removesuffix("\r\n")

    def _cell(self, fact: Fact, entry: Entry, measure: str) -> str:
        if entry is MISSING:
            return self.blank
        text = str(_literal(fact, entry))
        if fact.kind != "number" or isinstance(entry, Cell):
            return guarded(text)
        if self.header.decimal_mark != "." and TWO_WAYS.fullmatch(text):
            text += "0"  # Or 1.125 could be read as 1125.
        text = text.replace(".", ",") if self.header.decimal_mark == "," else text
        return measure.replace(split_unit(measure)[0], text, 1) if measure else text

    def line(self, row: Row) -> str:
        pairs = zip(row, self.measures, strict=True)
        cells = [self._cell(*given, measure) if given else "" for given, measure in pairs]
        if self.spaced:
            cells[1:] = (f" {cell}" for cell in cells[1:])
        return self._joined(cells, csv.QUOTE_ALL if self.quoted else csv.QUOTE_MINIMAL)


class _JsonLines:
    def __init__(self, header: Header, lines: list[str]) -> None:
        self.header = header
        self.last_line = next(line for line in range(len(lines), 0, -1) if lines[line - 1].strip())

    def line(self, row: Row) -> str:
        cells = zip(self.header.names, self.header.kinds, row, strict=True)
        record = {name: self._typed(_literal(*given), kinds) for name, kinds, given in cells if given}
        return json.dumps(record, ensure_ascii=False)

    @staticmethod
    def _typed(cell: object, kinds: Collection[type]) -> object:
        """The symbols `true` and `7` are no strings in a column that holds none."""
        bare = isinstance(cell, str) and str not in kinds and _JSON_SYMBOL.fullmatch(cell)
        return json.loads(bare[0]) if bare else cell
