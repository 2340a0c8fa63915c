"""Where a table stands in a file: its header, and its rows in blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias

from kbc import limits
from kbc.model.facts import Fact
from kbc.model.values import fold
from kbc.tables.notation import cell_text, tidy
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span, counted

Row: TypeAlias = tuple[int, Sequence[object]]
"""A row's line and its cells."""
Cells: TypeAlias = Any
"""The cells of one column: a list or tuple of Python values, or an Arrow array."""

DECLARE_IT = "in a knowledge base (`kbc init --from FILE` starts one)"
"""Part of the hint for a doubt that a declaration would settle."""
HEAD_ROWS = 60
"""The rows that are looked at to find the header."""


class Categories(NamedTuple):
    """The symbols that a file or frame lists for a column."""

    values: tuple[str, ...]
    ordered: bool = False


@dataclass(frozen=True)
class Header:
    """The columns of a table, and what else its top shows."""

    file: str
    """Empty for a frame."""
    names: tuple[str, ...]
    """As they were written; a column may have none."""
    line: int = 0
    titles: int = 0
    """The rows with text above the header."""
    decimal_mark: str = "."
    delimiter: str = ""
    codec: str = ""
    from_spreadsheet: bool = False
    """It is a workbook, or text in an encoding that spreadsheets save."""
    kinds: Sequence[Collection[type]] = ()
    """The types of each column's cells, where they are Python's values and not all text."""
    categories: Mapping[int, Categories] = field(default_factory=dict)

    def __post_init__(self) -> None:
        limits.require(sum(map(bool, self.names)), limits.FACTS, "columns", self.span())

    def span(self, line: int = 0, position: int = -1) -> Span:
        """The place of a row, or of its cell in the column at `position`."""
        return Span(self.file or "<frame>", int(line), position + 1 if line else 0)

    def problem(self, line: int, position: int, message: str, hint: str = "") -> Diagnostic:
        """What is wrong with one cell."""
        name = tidy(self.names[position]) or position + 1
        return Diagnostic(f"row {line}, column {name}: {message}", self.span(line, position), hint)

    def find(self, wanted: Iterable[str], facts: Iterable[Fact] = ()) -> dict[str, int]:
        """The position of each wanted column that is there: by its name, in any letter case, or by label."""
        sought = dict.fromkeys(wanted)
        exact: dict[str, list[int]] = {}
        loose: dict[str, list[int]] = {}
        for position, written in enumerate(self.names):
            name = written if written in sought else tidy(written)
            (exact.setdefault(name, []) if name in sought else loose.setdefault(fold(name), [])).append(
                position
            )
        found = {name: exact.get(name) or loose.pop(fold(name), None) for name in sought}
        for fact in facts:
            if fact.label and not found.get(fact.name):
                found[fact.name] = loose.pop(fold(fact.label), None)
        for name, positions in found.items():
            if positions and len(positions) > 1:
                raise self.repeated(name, *positions[:2])
        return {name: positions[0] for name, positions in found.items() if positions}

    def repeated(self, name: str, first: int, second: int) -> KbcError:
        message = f'the header has "{name}" twice, in columns {first + 1} and {second + 1}'
        hint = "give each column a name of its own, and leave one row of names above the cases"
        return KbcError(message, self.span(self.line, second), hint)


@dataclass(frozen=True)
class Block:
    """Some rows of a table, column by column."""

    columns: list[Cells]
    lines: Sequence[int]
    problems: Mapping[int, Diagnostic] = field(default_factory=dict)
    """For the index of a row that could not be read as it stands, why."""
    omitted: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """Where rows are objects: for a column's position, the rows that lack its key. Their cells are null."""


def omissions(records: Sequence[Mapping[Any, object]], keys: Collection[object]) -> dict[int, list[int]]:
    """`Block.omitted` for records that have no keys but `keys`."""
    short = [(row, record) for row, record in enumerate(records) if len(record) < len(keys)]
    lacking = ([row for row, record in short if key not in record] for key in keys)
    return {position: rows for position, rows in enumerate(lacking) if rows}


def require_room(rows: int, columns: int, span: Span) -> None:
    """Refuse a table of cases that is too large to hold."""
    limits.require(rows, limits.ROWS, "rows", span)
    limits.require(rows * columns, limits.CELLS, "cells", span)


def is_empty(cells: Sequence[object]) -> bool:
    return not any(tidy(cell_text(cell)) for cell in cells)


def find_header(file: str, rows: Sequence[Row], banners: Collection[int] = ()) -> int:
    """The index of the header among the first rows that are not empty. Above it stand titles.

    A title is one of `banners`, the lines that have cells merged across columns; or it is narrower than the
    table: by half, or else with another sign of being no header, which may lack a name too.
    """
    if not rows:
        raise KbcError("this table is empty", Span(file), "a table has a row of column names, then its rows")
    lines, lengths = [line for line, _ in rows], [len(cells) for _, cells in rows]
    texts = [[tidy(cell_text(cell)) for cell in cells] for _, cells in rows]
    filled = [[place for place, text in enumerate(row) if text] for row in texts]
    common = Counter(length for length, places in zip(lengths, filled, strict=True) if len(places) > 1)
    usual = max(common, key=lambda length: (common[length], length), default=0)
    regular = [i for i, line in enumerate(lines) if lengths[i] <= usual and line not in banners]
    widest = max((filled[index] for index in regular), key=len, default=[])
    gap = next((index for index in range(1, len(rows)) if lines[index] > lines[index - 1] + 1), 0)

    def is_title(index: int) -> bool:
        places = filled[index]
        if places == widest[1:] and filled[index + 1 : index + 2] == [widest] and lines[index] not in banners:
            return False  # A header whose first column has no name.
        if lines[index] in banners or 2 * len(places) <= len(widest):
            return True
        set_apart = index < gap < len(rows) / 2 and filled[gap] == widest
        labelled = texts[index][places[0]].endswith((":", "："))
        return len(places) < len(widest) and (set_apart or labelled or lengths[index] < len(widest) - 1)

    return next((index for index in range(len(rows)) if not is_title(index)), 0)


def block_of_rows(
    header: Header, rows: Sequence[Row], known: Mapping[int, Diagnostic] | None = None
) -> Block:
    """Rows as columns. A row with cells beyond the header, or without those it names, is a problem."""
    width = len(header.names)
    named = max((place for place, name in enumerate(header.names, 1) if name.strip()), default=0)
    problems = {}
    for index, (line, cells) in enumerate(rows):
        if len(cells) != width and not is_empty(cells[width:] if len(cells) >= named else cells):
            message = f"row {line} has {counted(len(cells), 'cell')}, and the header has {named}"
            hint = "put quotes around a value that holds the separator" if len(cells) > width else ""
            place = Span(header.file, line, min(len(cells), width) + 1, 0, _shown(header, cells))
            problems[index] = Diagnostic(message, place, hint or "give each column a cell, even a blank one")
    hint = "give each row as many cells as the header has"
    limits.require(len(rows) * width, limits.SHEET_CELLS, "cells to fill up", header.span(), hint)
    columns = zip_longest([""] * width, *(cells[:width] for _, cells in rows), fillvalue="")
    return Block(
        [column[1:] for column in columns], [line for line, _ in rows], {**problems, **(known or {})}
    )


def _shown(header: Header, cells: Sequence[object]) -> str:
    return (header.delimiter or ",").join(map(cell_text, cells[:200]))
