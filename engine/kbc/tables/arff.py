"""Weka's ARFF, with dense or sparse rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

from kbc.tables.layout import Block, Categories, Header, block_of_rows
from kbc.tables.text import encoding_of, open_text
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span

_BLOCK_CELLS = 1 << 19
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|numeric|real|integer|string|date)", re.I
)
_FIELD = re.compile(rf"\s*((?:[0-9]+\s+)?(?:{_QUOTED})|[^,%]*)\s*(,|%.*|$)?")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def open_arff(path: Path, encoding: str | None) -> tuple[Header, Iterator[Block]]:
    codec = encoding_of(path, encoding)
    names: list[str] = []
    categories: dict[int, Categories] = {}
    for line, text in _lines(path, codec):
        if text.lower().startswith("@data") and names:
            header = Header(str(path), tuple(names), categories=categories)
            return header, _blocks(path, codec, header, line)
        if attribute := _ATTRIBUTE.match(text):
            name, kind = attribute.groups()
            if kind.startswith("{"):
                categories[len(names)] = Categories(tuple(map(_unquoted, _fields(kind[1:-1]))))
            names.append(_unquoted(name))
        elif not text.lower().startswith("@relation"):
            hint = "an attribute is numeric, string, date or a list in { }, and @data follows the last"
            raise KbcError(
                "this is not an attribute that kbc reads", Span(str(path), line, source=text), hint
            )
    raise KbcError("this ARFF file has no @data", Span(str(path)))


def _lines(path: Path, codec: str) -> Iterator[tuple[int, str]]:
    with open_text(path, codec) as file:
        for line, text in enumerate(map(str.strip, file), 1):
            if text and not text.startswith("%"):
                yield line, text


def _fields(text: str) -> list[str]:
    if not any(mark in text for mark in "'\"%"):
        return [field.strip() for field in text.split(",")]
    fields, position = [], 0
    while match := _FIELD.match(text, position):
        fields.append(match[1].strip())
        if match[2] != "," and match[2] is not None:
            break
        position = match.end()
    return fields


def _unquoted(field: str) -> str:
    if len(field) < 2 or field[0] not in "'\"" or field[-1] != field[0]:
        return field
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), field[1:-1])


def _blocks(path: Path, codec: str, header: Header, start: int) -> Iterator[Block]:
    """What a sparse row leaves out is 0, or the first value of a list."""
    zeros = [header.categories.get(place, Categories(("0",))).values[0] for place in range(len(header.names))]
    lines = dropwhile(lambda row: row[0] <= start, _lines(path, codec))
    while stretch := list(islice(lines, _BLOCK_CELLS // len(zeros))):
        rows, problems = [], {}
        for index, (line, text) in enumerate(stretch):
            cells = _sparse(text, zeros) if text.startswith("{") else list(map(_unquoted, _fields(text)))
            if cells is None:
                place, hint = Span(header.file, line, source=text), "it has the form {0 red, 3 1.5}"
                problems[index] = Diagnostic(f"row {line} is not a sparse row of this table", place, hint)
            rows.append((line, cells or [""] * len(zeros)))
        yield block_of_rows(header, rows, problems)


def _sparse(text: str, zeros: list[str]) -> list[str] | None:
    cells = list(zeros)
    try:
        for field in filter(None, _fields(text[1:-1])):
            position, value = field.split(None, 1)
            cells[int(position.replace("-", "?"))] = _unquoted(value)
    except (ValueError, IndexError):
        return None
    return cells if text.endswith("}") else None
