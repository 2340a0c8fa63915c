"""Rows as an Excel workbook, in which text is stored as text and so is never a formula."""

from __future__ import annotations

import datetime
import decimal
import math
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import xlsxwriter

from kbc import limits
from kbc.model.values import plain_number
from kbc.tables import arrays
from kbc.tables.notation import cell_text
from kbc_grammar.diagnostics import Span

_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
_FIRST_YEAR = 1901
_HINT = "a workbook cannot hold more: write CSV or Parquet instead"


def write_workbook(file: BinaryIO, tables: Iterable[pa.Table], path: Path) -> None:
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = _Sheet(book, Span(str(path)))
        for table in tables:
            if not sheet.row:
                sheet.begin(table.column_names)
            limits.require(sheet.row - 1 + len(table), _ROWS, "rows", sheet.span, _HINT)
            for cells in zip(*map(arrays.values_of, table.columns), strict=True):
                sheet.append(cells)


class _Sheet:
    def __init__(self, book: xlsxwriter.Workbook, span: Span) -> None:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # Equal rows give equal bytes.
        self.sheet, self.span, self.row = book.add_worksheet(), span, 0
        self.bold = book.add_format({"bold": True})
        self.day = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def begin(self, names: list[str]) -> None:
        self.sheet.freeze_panes(1, 0)
        self.sheet.set_row(0, None, self.bold)
        for column, name in enumerate(names):
            self.sheet.set_column(column, column, min(max(len(name), 10), 40) + 2)
            self._text(column, name)
        self.row = 1

    def append(self, cells: Iterable[object]) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, str) and (number := plain_number(cell)) is not None and str(number) == cell:
                cell = number
            if isinstance(cell, bool):
                self.sheet.write_boolean(self.row, column, cell)
            elif isinstance(cell, int | float | decimal.Decimal) and _fits(cell):
                self.sheet.write_number(self.row, column, cell)
            elif (
                isinstance(cell, datetime.date)
                and cell.year >= _FIRST_YEAR
                and not getattr(cell, "tzinfo", None)
            ):
                style = self.moment if isinstance(cell, datetime.datetime) else self.day
                self.sheet.write_datetime(self.row, column, cell, style)
            else:
                self._text(column, cell_text(cell))
        self.row += 1

    def _text(self, column: int, text: str) -> None:
        limits.require(len(text), _CELL_CHARACTERS, "characters in one cell", self.span, _HINT)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup.
            self.sheet.write_rich_string(self.row, column, text[0], text[1], text[2:])
        elif text:
            self.sheet.write_string(self.row, column, text)


def _fits(number: float | decimal.Decimal) -> bool:
    """Whether a workbook, which keeps 15 digits, holds the number."""
    return abs(number) < 10**15 if isinstance(number, int) else math.isfinite(number)
