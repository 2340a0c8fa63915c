"""What calamine does not tell of a workbook: its true size, uncomputed formulas, and merged cells in ODS."""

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
_SCANNED_BYTES = 1 << 22
"""A larger sheet is taken at its word for how far it reaches."""
_SHARED = "xl/sharedStrings.xml"
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si(?:/>|>[^<]*+(?:<(?!/?(?:\w+:)?si>)[^<]*+)*+)")
_SHARING = re.compile(rb't="s"[^<>]*+><(?:\w+:)?v>([0-9]{1,10})<')
_ELEMENT = re.compile(rb"<table:(?:covered-)?table(-row|-cell)?(?![\w-])([^<>]*+)>")
_TIMES = re.compile(rb'-repeated="([0-9]{1,18})"')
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
    """Refuse a workbook that is too large to open. calamine reads all sheets of an OpenDocument at once."""
    if _is_zipped(path):
        with ZipFile(path) as archive:
            _require_bytes(sum(part.file_size for part in archive.infolist()), path)
            if "content.xml" in archive.namelist():
                _require_few_repeats(archive.read("content.xml"), path)


def _require_bytes(size: int, path: Path) -> None:
    limits.require(size, limits.TABLE_BYTES, "bytes in this workbook once it is unpacked", Span(str(path)))


def _require_cells(rows: int, columns: int, path: Path) -> None:
    hint = f"it reaches row {rows:,} and column {columns:,}: clear stray cells, or use CSV"
    limits.require(rows * columns, limits.SHEET_CELLS, "cells in this sheet", Span(str(path)), hint)


def _require_few_repeats(content: bytes, path: Path) -> None:
    """In OpenDocument, one cell may stand for many, and one row too."""
    row = column = down = last_row = last_column = size = 0
    for tag in _ELEMENT.finditer(content):
        kind, attributes = tag.groups()
        times = int(found[1]) if b"-repeated" in attributes and (found := _TIMES.search(attributes)) else 1
        if not kind:
            row = last_row = last_column = 0
        elif kind == b"-row":
            row, column, down = row + times, 0, times
        else:
            column += times
            if b"value-type" in attributes:
                last_row, last_column = row, max(last_column, column)
                if times * down > 1 and not attributes.endswith(b"/"):
                    size += times * down * (content.find(b"table-cell>", tag.end()) - tag.end())
                if last_row * last_column > limits.SHEET_CELLS:
                    _require_cells(last_row, last_column, path)
    _require_bytes(size, path)


def _require_few_copies(content: bytes, archive: ZipFile, path: Path) -> None:
    """Excel keeps a text once, however many cells hold it, and calamine copies it for each."""
    if _SHARED in archive.namelist():
        sizes = [text.end() - text.start() for text in _SHARED_TEXT.finditer(archive.read(_SHARED))]
        if max(sizes, default=0) * content.count(b't="s"') > limits.TABLE_BYTES:
            uses = (int(cell[1]) for cell in _SHARING.finditer(content))
            _require_bytes(sum(sizes[index] for index in uses if index < len(sizes)), path)


def details_of(path: Path, sheet: str) -> Details:
    """It also refuses a sheet whose cells lie too far apart to be held as a grid."""
    if not _is_zipped(path):
        return Details()
    with ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            content = archive.read("content.xml")
            return Details(merged=list(_merged(content, sheet)) if b"-spanned" in content else [])
        content = _sheet_xml(archive, sheet)
        _require_few_copies(content, archive, path)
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
    if len(content) > _SCANNED_BYTES and (stated := _EXTENT.search(content, 0, 4096)):
        row, column = _place(*stated.groups())
        if (row + 1) * (column + 1) <= limits.SHEET_CELLS:
            return
    last_rows = {match[1]: match[2] for match in _FILLED.finditer(content)}
    places = [(0, 0), *(_place(column, row) for column, row in last_rows.items())]
    _require_cells(max(row for row, _ in places) + 1, max(column for _, column in places) + 1, path)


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
