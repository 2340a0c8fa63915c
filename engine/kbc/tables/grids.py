"""A table file as rows of plain text, for policies, whose cells the grammar reads."""

from pathlib import Path

from kbc import limits
from kbc.tables.delimited import dialect_of, filled_rows
from kbc.tables.formats import format_of
from kbc.tables.notation import cell_text
from kbc.tables.text import encoding_of
from kbc_grammar.diagnostics import KbcError, Span


def read_text_rows(
    path: Path, sheet: str | None = None, encoding: str | None = None, prefer_sheet: str | None = None
) -> list[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty. Titles and the header are among them."""
    kind = format_of(path)
    limits.require(path.stat().st_size, limits.TEXT_BYTES, "bytes in this file", Span(str(path)))
    if kind == "delimited":
        codec = encoding_of(path, encoding)
        return list(filled_rows(path, codec, dialect_of(path, codec)))
    if kind != "workbook":
        raise KbcError(
            "rules cannot be read from this kind of file", Span(str(path)), "use CSV or a workbook"
        )
    from kbc.tables.workbooks import read_worksheet

    return [
        (line, list(map(cell_text, cells))) for line, cells in read_worksheet(path, sheet, prefer_sheet).rows
    ]
