"""What calamine leaves out of a workbook: uncomputed formulas, and merged cells in OpenDocument."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias
from zipfile import ZipFile

from defusedxml import ElementTree

from kbc import limits
from kbc_grammar.diagnostics import Span

Place: TypeAlias = tuple[int, int]
"""A row and a column, counted from 0."""

_CELL = rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"'
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)>")
_NO_RESULT = re.compile(_CELL + rb'(?![^>]* t="str")[^>]*><f[^>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_EXTENT = re.compile(rb'dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


@dataclass(frozen=True)
class Details:
    uncomputed: list[Place] = field(default_factory=list)
    """The formulas that were saved without a result. calamine reads them as blank."""
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    """The corners of each merged range."""


def _is_zipped(path: Path) -> bool:
    """`zipfile.is_zipfile` would say so of an .xls file too, for the theme that Excel packs into it."""
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def require_modest(path: Path) -> None:
    if _is_zipped(path):
        with ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        limits.require(
            size, limits.TABLE_BYTES, "bytes in this workbook once it is unpacked", Span(str(path))
        )


def details_of(path: Path, sheet: str) -> Details:
    """It also refuses a sheet whose cells lie too far apart to be held as a grid."""
    if not _is_zipped(path):
        return Details()
    with ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            content = archive.read("content.xml")
            return Details(merged=list(_merged(content, sheet)) if b"-spanned" in content else [])
        content = _sheet_xml(archive, sheet)
    _require_compact(content, path)
    return Details([_place(*cell) for cell in _NO_RESULT.findall(content)] if b"<f" in content else [])


def _sheet_xml(archive: ZipFile, sheet: str) -> bytes:
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        link = {each.get("name"): each.get(_RELATION) for each in book.iterfind(".//{*}sheet")}[sheet]
        target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    except KeyError:  # A binary workbook has no such parts.
        return b""


def _place(column: bytes, row: bytes) -> Place:
    number = 0
    for letter in column:
        number = 26 * number + letter - ord("A") + 1
    return int(row) - 1, number - 1


def _require_compact(content: bytes, path: Path) -> None:
    def area(place: Place) -> int:
        return (place[0] + 1) * (place[1] + 1)

    stated = _EXTENT.search(content, 0, 4096)
    if stated and area(_place(*stated.groups())) <= limits.SHEET_CELLS:
        return
    last_rows = {match[1]: match[2] for match in _FILLED.finditer(content)}
    places = [(0, 0), *(_place(column, row) for column, row in last_rows.items())]
    corner = max(row for row, _ in places), max(column for _, column in places)
    hint = f"it reaches row {corner[0] + 1:,} and column {corner[1] + 1:,}: clear stray cells, or use CSV"
    limits.require(area(corner), limits.SHEET_CELLS, "cells in this sheet", Span(str(path)), hint)


def _merged(content: bytes, sheet: str) -> Iterator[tuple[Place, Place]]:
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    top = 0
    for row in (
        row
        for table in tables
        if table.get(f"{_TABLE}name") == sheet
        for row in table.iter(f"{_TABLE}table-row")
    ):
        left = 0
        for cell in row:
            down, across = (int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if down * across > 1:
                yield (top, left), (top + down - 1, left + across - 1)
            left += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))
