"""A table file as rows of plain text, for policies, whose cells the grammar reads."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

from kbc import limits
from kbc.model.rules import Hit
from kbc.model.values import fold
from kbc.tables.delimited import dialect_of, filled_rows
from kbc.tables.formats import format_of
from kbc.tables.layout import HEAD_ROWS, find_header
from kbc.tables.notation import TWO_WAYS, Notation, cell_text, tidy
from kbc.tables.text import encoding_of
from kbc_grammar.diagnostics import KbcError, Problems, Span

Rows: TypeAlias = list[tuple[int, list[str]]]
"""The line and the cells of each row that is not empty."""

_HIT = re.compile(f"hit:? ({'|'.join(Hit)})")
_FIGURE = re.compile(r"(?<!\w)[0-9]++(?:\.[0-9]++)+(?!\w)")


def read_grid(
    path: Path, sheet: str | None = None, encoding: str | None = None, prefer_sheet: str | None = None
) -> tuple[Rows, Rows]:
    """The titles, and the rows from the heading on. Cells are tidied, unless they have quotes."""
    kind = format_of(path)
    limits.require(path.stat().st_size, limits.TEXT_BYTES, "bytes in this file", Span(str(path)))
    banners: Collection[int] = ()
    delimiter = ""
    if kind == "delimited":
        codec = encoding_of(path, encoding)
        dialect = dialect_of(path, codec)
        rows, delimiter = list(filled_rows(path, codec, dialect)), dialect.delimiter
    elif kind == "workbook":
        from kbc.tables.workbooks import read_worksheet

        worksheet = read_worksheet(path, sheet, prefer_sheet)
        rows = [(line, list(map(cell_text, cells))) for line, cells in worksheet.rows]
        banners = worksheet.banners
    else:
        hint = "use CSV or a workbook"
        raise KbcError("rules cannot be read from this kind of file", Span(str(path)), hint)
    rows = [(line, [_tidied(cell.strip()) for cell in cells]) for line, cells in rows]
    head = rows[:HEAD_ROWS]
    hits = {line for line, cells in head if _HIT.fullmatch(fold(" ".join(cells)))}
    start = find_header(str(path), head, {*banners, *hits})
    if delimiter == ";":
        _refuse_doubtful_points(path, rows[start + 1 :])
    return rows[:start], rows[start:]


def _tidied(cell: str) -> str:
    return cell if '"' in cell or cell.endswith("'") else tidy(cell)


def _refuse_doubtful_points(path: Path, rows: Rows) -> None:
    """Semicolons are the custom where `1.200` is twelve hundred, unless other cells show a decimal point."""
    figures = [
        (Span(str(path), line, place), figure)
        for line, cells in rows
        for place, cell in enumerate(cells, 1)
        for figure in _FIGURE.findall(cell)
    ]
    notation, problems = Notation("").with_numbers(figure for _, figure in figures), Problems()
    for span, figure in figures:
        if TWO_WAYS.fullmatch(figure):
            with problems.at(span):
                notation.number(figure)
    problems.raise_any()
