"""Grids with their pipes in line. Nothing but the spaces and pipes around cells, and rulers, ever changes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from kbc import atomic, origins
from kbc.editing.locks import locked
from kbc.language.bodies import holds_grid, named_file, written_text
from kbc.language.outline import read_outline
from kbc_grammar import grids
from kbc_grammar.diagnostics import KbcError, Problems, Span, width
from kbc_grammar.grids import is_ruler, split_row
from kbc_grammar.text import Text

_RULER_PART = re.compile(r"(:?)([-=])+(:?)")


@dataclass(frozen=True)
class Alignment:
    """A file whose grids are out of line, and what it should hold."""

    path: Path
    lines: tuple[int, ...]
    """Those that change."""
    content: bytes


def align(path: Path) -> list[Alignment]:
    """What it takes to align the grids of a knowledge base. It writes nothing."""
    origins.require_path(path)
    files = [file for file in origins.documents(path) if file.suffix.lower() in origins.YAML]
    if not files:
        raise KbcError("there is no YAML here to align", Span(str(path)), "name a .yaml file or its folder")
    problems = Problems()
    outline = read_outline(((file, origins.read_source(file)) for file in files), problems)
    problems.raise_any()
    changes: dict[Path, dict[int, tuple[str, str]]] = {}
    for entry in outline.tables:
        file = named_file(entry)
        text = None if file and entry.induced else written_text(entry, file)
        if text and holds_grid(entry, text):
            for span, line in _aligned(text):
                if line != span.source:
                    changes.setdefault(file or entry.file, {})[span.line] = span.source, line
    return [Alignment(file, tuple(sorted(lines)), _edited(file, lines)) for file, lines in changes.items()]


def rewrite(path: Path) -> list[Alignment]:
    """Align the grids in their files. They are read again under lock, since a case may just be added."""
    with ExitStack() as locks:
        for file in sorted({alignment.path.resolve() for alignment in align(path)}):
            locks.enter_context(locked(file))
        alignments = align(path)
        atomic.write_all({alignment.path: alignment.content for alignment in alignments})
    return alignments


def _aligned(grid: Text) -> Iterator[tuple[Span, str]]:
    """The place and the new text of each row that has a line to itself."""
    lines = [line for line in grid.lines() if line.span.source.strip() == line.value]
    grids.rows(grid)  # Outer pipes must not settle in silence what compiling would ask about.
    rows = {line: _cells(line) for line in lines if "|" in line.value and not is_ruler(line.value)}
    if not rows:
        return
    columns = zip_longest(*(cells for cells, _ in rows.values()), fillvalue="")
    widths = [max(1, *map(width, column)) for column in columns]
    indent = min((line.span.source[: line.span.source.index(line.value)] for line in lines), key=len)
    for line in lines:
        if line in rows:
            cells, comment = rows[line]
            padded = (cell + " " * (room - width(cell)) for cell, room in zip(cells, widths, strict=False))
            row = f"| {' | '.join(padded)} |  {comment}".rstrip()
            if _cells(Text.at(row, line.span)) == rows[line] and not is_ruler(row):
                yield line.span, indent + row
        elif is_ruler(line.value):
            yield line.span, indent + _ruler(line.value, widths)


def _cells(line: Text) -> tuple[list[str], str]:
    cells, comment = split_row(line)
    return [cell.value for cell in cells], comment


def _ruler(ruler: str, widths: list[int]) -> str:
    """A ruler as wide as the columns, with its own strokes, joints and Markdown colons."""
    parts = _RULER_PART.findall(ruler)
    if len(parts) != len(widths):
        return ruler
    joint = "+" if "+" in ruler else "|"
    edge = "|" if ruler.startswith("|") else joint
    strokes = (
        left + stroke * (room + 2 - len(left + right)) + right
        for (left, stroke, right), room in zip(parts, widths, strict=True)
    )
    return edge + joint.join(strokes) + edge


def _edited(file: Path, changes: dict[int, tuple[str, str]]) -> bytes:
    """The file with some lines replaced. Its encoding, its mark and its line endings stay."""
    content = file.read_bytes()
    encoding = origins.source_encoding(content)
    parts = re.split("(\r\n|[\n\r\x85\u2028\u2029])", content.decode(encoding))
    for number, (old, new) in changes.items():
        if old not in parts[2 * number - 2]:
            raise KbcError("this line is not as it was read", Span(str(file), number), "nothing was changed")
        parts[2 * number - 2] = parts[2 * number - 2].replace(old, new, 1)
    return "".join(parts).encode(encoding)
