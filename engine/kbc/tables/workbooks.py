"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import python_calamine as calamine
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError

from kbc import progress
from kbc.model.values import fold, tidy_number
from kbc.tables.layout import HEAD_ROWS, Block, Header, Row, block_of_rows, find_header, is_empty
from kbc.tables.notation import UNCOMPUTED, cell_text
from kbc.tables.workbook_xml import details_of, require_modest
from kbc_grammar.diagnostics import KbcError, Span, did_you_mean, listed


@dataclass(frozen=True)
class Worksheet:
    rows: list[Row]
    """Those that are not empty. Each cell of a merged range holds its value."""
    banners: set[int]
    """The rows that have cells merged across columns."""


def read_worksheet(path: Path, sheet: str | None, prefer: str | None = None) -> Worksheet:
    """The sheet `sheet`; if none is named, the one called `prefer`, or else the only one with a table."""
    try:
        require_modest(path)
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            names = {fold(name): name for name in book.sheet_names}
            if sheet is not None and fold(sheet) not in names:
                hint = did_you_mean(sheet, book.sheet_names, "its sheets are")
                raise KbcError(f'this workbook has no sheet "{sheet}"', Span(str(path)), hint)
            if name := names.get(fold(sheet or prefer or "")):
                return _worksheet(path, book, name)
            visible = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
            shown = [about.name for about in book.sheets_metadata if (about.visible, about.typ) == visible]
            return _only_table(path, {name: _worksheet(path, book, name) for name in shown})
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, DefusedXmlException) as error:
        hint = "open it in a spreadsheet and save it again, without a password"
        raise KbcError(f"cannot read this workbook: {error}", Span(str(path)), hint) from None


def _only_table(path: Path, sheets: dict[str, Worksheet]) -> Worksheet:
    filled = [name for name, sheet in sheets.items() if sheet.rows]
    tables = [name for name in filled if _holds_table(sheets[name])] or filled
    if len(tables) > 1:
        hint = f"name one with --sheet, or with `sheet:` in its table: {listed(tables)}"
        raise KbcError("several sheets of this workbook hold a table", Span(str(path)), hint)
    if len(filled) > 1:
        progress.note(f'read the sheet "{tables[0]}" of {path.name}, the only one that holds a table')
    return sheets[tables[0]] if tables else Worksheet([], set())


def _holds_table(sheet: Worksheet) -> bool:
    rows = (cells for line, cells in sheet.rows[:HEAD_ROWS] if line not in sheet.banners)
    return sum(sum(cell != "" for cell in cells) > 1 for cells in rows) > 1


def _worksheet(path: Path, book: calamine.CalamineWorkbook, name: str) -> Worksheet:
    details = details_of(path, name)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), details.merged
    grid: list[list[Any]] = (
        sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet.height else []
    )
    for row, column in details.uncomputed:
        grid += [[] for _ in range(row + 1 - len(grid))]
        grid[row] += [""] * (column + 1 - len(grid[row]))
        grid[row][column] = UNCOMPUTED
    banners = set()
    for (top, left), (bottom, right) in merged:
        if top < len(grid) and left < len(grid[top]):
            for cells in grid[top : bottom + 1]:
                cells[left : right + 1] = [grid[top][left]] * len(cells[left : right + 1])
            banners |= {top + 1} if right > left else set()
    return Worksheet([(line, cells) for line, cells in enumerate(grid, 1) if not is_empty(cells)], banners)


def open_workbook(path: Path, sheet: str | None) -> tuple[Header, Iterator[Block]]:
    worksheet = read_worksheet(path, sheet)
    titles = find_header(str(path), worksheet.rows[:HEAD_ROWS], worksheet.banners)
    line, names = worksheet.rows[titles]
    header = Header(str(path), tuple(map(cell_text, names)), line, titles, from_spreadsheet=True)
    block = block_of_rows(header, worksheet.rows[titles + 1 :])
    columns = [[_plain(cell) for cell in cells] for cells in block.columns]
    kinds = [set(map(type, cells)) for cells in columns]
    return replace(header, kinds=kinds), iter([replace(block, columns=columns)])


def _plain(cell: object) -> object:
    """A workbook keeps every number as a float, and has no null."""
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, float) and math.isfinite(cell):
        return tidy_number(cell)
    return None if cell == "" else cell
