"""A table of sensor readings, joined by file name to the files that are sorted."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from kbc import progress
from kbc.model.knowledge import Reading
from kbc.model.rules import RuleBase
from kbc.model.values import fold
from kbc.tables import arrays
from kbc.tables.notation import cell_text
from kbc.tables.streams import Batch, read_batches
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span, counted, listed, nearest

_KEYS = ("file", "filename", "file name", "file_name", "path", "image", "name")


@dataclass(frozen=True)
class Row:
    """What the sensors read of one file, or why that cannot be told."""

    facts: Mapping[str, object] = field(default_factory=dict)
    problem: Diagnostic | None = None


@dataclass(frozen=True)
class Joined:
    rows: Mapping[Path, Row]
    unmatched: tuple[str, ...] = ()
    """The names in the table that fit no file."""


def join_readings(base: RuleBase, table: Path, reading: Reading, files: Sequence[Path]) -> Joined:
    """Give each file its row. Where a name fits several files, or rows disagree, no file gets a guess."""
    index = _Index(files)
    rows: dict[Path, Row] = {}
    lines: dict[Path, int] = {}
    unmatched: dict[str, int] = {}
    for name, line, row in _rows(base, table, reading):
        found = index.find(name)
        if not found:
            unmatched.setdefault(name, line)
        for path in found:
            problem = ""
            if len(found) > 1:
                problem = (
                    f'"{name}" in row {line} of the readings fits {len(found)} files; give its folder too'
                )
            elif path in rows and rows[path] != row:
                problem = f"rows {lines[path]} and {line} of the readings are both for this file, and differ"
            rows[path] = Row(problem=Diagnostic(problem, Span(str(table), line))) if problem else row
            lines.setdefault(path, line)
    if unmatched:
        span = Span(str(table), min(unmatched.values()))
        names = listed((f'"{name}"' for name in unmatched), 5)
        progress.note(
            f"there is no file for {counted(len(unmatched), 'name')} in the readings: {names}", span
        )
    return Joined(rows, tuple(unmatched))


class _Index:
    """Finds files by the end of their path: exactly, then in any letter case, then without the extension."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.exact: dict[str, list[Path]] = {}
        self.folded: dict[str, list[Path]] = {}
        self.stems: dict[str, list[Path]] = {}
        for path in files:
            parts = Path(os.path.normpath(path.absolute())).as_posix().split("/")
            for start in range(len(parts)):
                end = "/".join(parts[start:])
                self.exact.setdefault(end, []).append(path)
                self.folded.setdefault(fold(end), []).append(path)
                self.stems.setdefault(fold(end.removesuffix(path.suffix)), []).append(path)

    def find(self, name: str) -> list[Path]:
        key = str(PurePosixPath(name.replace("\\", "/")))
        return self.exact.get(key) or self.folded.get(fold(key)) or self.stems.get(fold(key), [])


def _rows(base: RuleBase, table: Path, reading: Reading) -> Iterator[tuple[str, int, Row]]:
    """The file name, line and readings of each row that is not empty."""
    for batch in read_batches(table, reading, {name: base.facts[name] for name in base.inputs}):
        _note_lacking(base, batch)
        names = arrays.values_of(batch.rows.column(_key(base, batch)))
        columns = {name: arrays.values_of(batch.facts.column(name)) for name in batch.positions}
        omitted = {(name, place) for name, places in batch.omitted.items() for place in places}
        for place, cell in enumerate(names):
            facts = {name: _plain(columns[name][place]) for name in columns if (name, place) not in omitted}
            if (name := cell_text(cell).strip()) or any(value is not None for value in facts.values()):
                yield name, batch.lines[place], Row(facts, batch.problems.get(place))


def _plain(cell: object) -> object:
    """A cell, with None for every kind of blank."""
    return None if cell == "" or cell != cell else cell


def _note_lacking(base: RuleBase, batch: Batch) -> None:
    header = batch.header
    spare = [name for place, name in enumerate(header.names) if place not in batch.positions.values()]
    for fact in base.inputs:
        if fact not in batch.positions:
            hint = f'if "{close}" is meant, rename it' if (close := nearest(fact, spare)) else ""
            progress.note(f'the readings have no column "{fact}"', header.span(header.line), hint)


def _key(base: RuleBase, batch: Batch) -> int:
    """The column of file names: one that is called so, or else the first."""
    keys = [*_KEYS[:1], *(source.input for source in base.sources), *_KEYS[1:]]
    found = batch.header.find(keys)
    free = (found[key] for key in keys if key in found and found[key] not in batch.positions.values())
    place = next(free, 0)
    if place in batch.positions.values():
        span = batch.header.span(batch.header.line)
        raise KbcError("no column of the readings names the files", span, 'add a column "file"')
    return place
