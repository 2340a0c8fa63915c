"""A workbook with a sheet for each table. Each sheet is a policy grid that `rules:` reads back."""

from __future__ import annotations

import datetime
import io
import re
from typing import Any

import xlsxwriter

from kbc import limits, progress
from kbc.exports.formats import MARK, Options
from kbc.exports.names import Namespace
from kbc.model.policies import grid, knowledge_text
from kbc.model.rules import Hit, RuleBase, Table
from kbc_grammar.diagnostics import width

_SHEET_NAME = 2 * 31
"""In bytes of UTF-16."""
_CELL_TEXT = 32_767
_WIDEST = 50


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    space = Namespace(["History"], str.lower, _SHEET_NAME, encoding="utf-16-le")
    sheets = space.assign((table.name for table in base.tables), _sheet_name)
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties(
            {"comments": MARK, "created": datetime.datetime(2000, 1, 1)}
        )  # The same bytes each time.
        for table in base.tables:
            _fill(book, book.add_worksheet(sheets[table.name]), base, table)
    if not options.yaml:
        for name in (name for name, sheet in sheets.items() if name != sheet and len(sheets) > 1):
            progress.note(
                f'the table {name} is on the sheet "{sheets[name]}"', hint="give that as its `sheet:`"
            )
        return {".xlsx": content.getvalue()}
    places = {name: {"rules": f"./{options.stem}.xlsx", "sheet": sheet} for name, sheet in sheets.items()}
    remark = f"{MARK} from {base.name}. Exporting again replaces this file, unless you delete this line."
    return {".xlsx": content.getvalue(), ".yaml": knowledge_text(base, {"": remark}, places)}


def _sheet_name(name: str) -> str:
    plain = "".join(char if char.isprintable() else "_" for char in name)
    return re.sub(r"[\[\]:*?/\\']", "_", plain).strip() or "_"


def _fill(book: Any, sheet: Any, base: RuleBase, table: Table) -> None:
    """Every cell is text, and stays text when it is edited: `= 5` is no formula, and `010` no number."""
    rows, inputs = grid(base, table)[1], len(table.inputs)
    text = {"num_format": "@", "quote_prefix": True}
    plain, title = book.add_format(text), book.add_format(text | {"bold": True})
    tested, decided = (
        book.add_format(text | {"bold": True, "bottom": 1, "bg_color": colour})
        for colour in ("#DDEBF7", "#E2EFDA")
    )
    for place, cells in enumerate(zip(*rows, strict=True)):
        limits.require(
            max(map(len, cells)), _CELL_TEXT, f"characters in one cell of {table.name} for a spreadsheet"
        )
        sheet.set_column(place, place, min(max(*map(width, cells), 14) + 2, _WIDEST), plain)
        for line, cell in enumerate(cells, 1):
            sheet.write_string(
                line, place, cell, plain if line > 1 else tested if place < inputs else decided
            )
    sheet.write_string(0, 0, f"HIT {table.hit}", title)
    sheet.data_validation(0, 0, 0, 0, {"validate": "list", "source": [f"HIT {hit}" for hit in Hit]})
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.freeze_panes(2, 0)
