"""Files to decide, in batches of bounded size. `writing.write_batches` is the way out."""

from __future__ import annotations

import datetime
import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from kbc import progress
from kbc.model.facts import Fact
from kbc.model.knowledge import Reading
from kbc.model.values import parse_number
from kbc.tables import arrays
from kbc.tables.layout import Block, Cells, Header, is_empty
from kbc.tables.notation import Notation, failure, read_symbol, tidy
from kbc.tables.opening import open_table
from kbc.tables.sheets import distinct
from kbc_grammar.diagnostics import Diagnostic, KbcError, counted

_Read: TypeAlias = tuple[Sequence[float | str], dict[int, Diagnostic]]
"""What each distinct cell of a column holds, and why some cannot be read."""


@dataclass(frozen=True)
class Batch:
    """Some rows of a table that is to be decided."""

    header: Header
    rows: pa.Table
    """Every column as it was written, with the same types in each batch."""
    facts: pa.Table
    """The columns that hold facts, under the facts' names, tidied so that `Fact.read` takes each cell.

    A column of nothing but numbers and blanks is float64 with NaN. Text is dictionary-encoded.
    """
    positions: Mapping[str, int]
    """Where each of those facts stands in `rows`."""
    lines: Sequence[int]
    problems: Mapping[int, Diagnostic]
    """For the index of each row that is ragged or has an ambiguous cell, why it must not be decided."""
    omitted: Mapping[str, Sequence[int]]
    """For a fact, the rows that leave its key out. There it is absent, where a null may be `missing`."""


def read_batches(path: Path, reading: Reading, facts: Mapping[str, Fact]) -> Iterator[Batch]:
    """The rows of a table file, in at least one batch."""
    header, blocks = open_table(path, reading, streamed=True)
    if header.titles:
        progress.note(f"skipped {counted(header.titles, 'row')} above the header of {path.name}")
    reader = _FactReader(header, facts, reading.ignore)
    batch = None
    for block in _without_empty_end(blocks) if header.delimiter else blocks:
        yield (batch := reader.batch(block))
    if batch is None:
        yield reader.batch(Block([()] * len(header.names), ()))


def frame_batch(
    table: pa.Table, facts: Mapping[str, Fact], omitted: Mapping[int, Sequence[int]] | None = None
) -> Batch:
    """A frame, with the same tidying as a file gets."""
    header = Header("", tuple(table.column_names))
    block = Block(table.columns, range(1, len(table) + 1), omitted=omitted or {})
    return _FactReader(header, facts, ()).batch(block)


def _without_empty_end(blocks: Iterable[Block]) -> Iterator[Block]:
    """Spreadsheets save rows of bare separators below a table. Such a row within it is a row of blanks."""
    held: list[Block] = []
    for block in blocks:
        end = len(block.lines)
        if end and is_empty([distinct(cells[-1:])[0][0] for cells in block.columns]):
            filled = np.zeros(end, bool)
            filled[list(block.problems)] = True
            for texts, codes in map(distinct, block.columns):
                filled |= np.array([bool(tidy(text)) for text in texts])[codes]
            end = int(np.flatnonzero(filled).max(initial=-1)) + 1
        if end:
            yield from held
            held.clear()
            yield Block([cells[:end] for cells in block.columns], block.lines[:end], block.problems)
        if end < len(block.lines):
            held.append(Block([cells[end:] for cells in block.columns], block.lines[end:]))


class _FactReader:
    """Tidies the facts of one table. The notation that its earlier rows show holds for the later ones."""

    def __init__(self, header: Header, facts: Mapping[str, Fact], ignore: Collection[str]) -> None:
        self.header, self.facts = header, facts
        found = header.find([*ignore, *facts], facts.values())
        self.positions = {name: position for name, position in found.items() if name not in ignore}
        self.notations = dict.fromkeys(self.positions, Notation(header.decimal_mark))

    def batch(self, block: Block) -> Batch:
        problems = dict(block.problems)
        kinds = self.header.kinds or [{str}] * len(block.columns)
        rows = [_typed(cells, kind) for cells, kind in zip(block.columns, kinds, strict=True)]
        tidied = [
            self._column(
                name, block.columns[at] if arrays.is_json(rows[at]) else rows[at], block.lines, problems
            )
            for name, at in self.positions.items()
        ]
        table = pa.Table.from_arrays(rows, names=list(self.header.names))
        facts = pa.Table.from_arrays(tidied, names=list(self.positions)) if tidied else table.select([])
        omitted = {name: block.omitted[at] for name, at in self.positions.items() if block.omitted.get(at)}
        return Batch(self.header, table, facts, self.positions, block.lines, problems, omitted)

    def _column(
        self, name: str, cells: Cells, lines: Sequence[int], problems: dict[int, Diagnostic]
    ) -> pa.Array:
        fact, position = self.facts[name], self.positions[name]
        if not isinstance(cells, list | tuple):
            cells = arrays.whole(cells)
            if not arrays.is_text(
                cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
            ):
                return cells
            if pa.types.is_dictionary(cells.type) and not fact.numeric:  # The indices need no copy.
                symbols = [read_symbol(fact, text or "") for text in cells.dictionary.to_pylist()]
                return pa.DictionaryArray.from_arrays(cells.indices, arrays.strings(symbols), safe=False)
            if (numbers := self._plain_numbers(fact, cells)) is not None:
                return arrays.from_numpy(numbers)
        texts, codes = distinct(cells)
        values, refused = (self._values if fact.numeric else self._symbols)(fact, texts)
        for row in np.flatnonzero(np.isin(codes, list(refused))).tolist() if refused else ():
            why = refused[codes[row]]
            problems.setdefault(row, self.header.problem(lines[row], position, why.message, why.hint))
        if fact.kind == "number" and not any(isinstance(value, str) for value in values):
            return arrays.from_numpy(np.array(values, np.float64)[codes])
        return _listed([_spelled(fact, value) for value in values], codes)

    def _plain_numbers(self, fact: Fact, cells: pa.Array) -> Any:
        named = any(parse_number(name) is not None for name in (*fact.levels, *fact.words))
        if fact.kind != "number" or named or not arrays.is_text(cells.type):
            return None
        self.notations[fact.name] = arrays.sampled(self.notations[fact.name], cells)
        return arrays.plain_numbers(cells, self.notations[fact.name])

    def _symbols(self, fact: Fact, texts: list[str]) -> _Read:
        """Each cell's symbol. In a file, a spreadsheet's error must not pass for any other value."""
        symbols = [read_symbol(fact, text) for text in texts]
        doubtful = enumerate(symbols if fact.open and self.header.file else ())
        errors = (
            (code, failure(text, lookups=True)) for code, text in doubtful if text not in fact.domain.symbols
        )
        return symbols, {code: error.diagnostics[0] for code, error in errors if error}

    def _values(self, fact: Fact, texts: list[str]) -> _Read:
        """Each cell's number, or its text if it has none."""
        texts = [tidy(text) for text in texts]
        notation = self.notations[fact.name] = self.notations[fact.name].seeing(fact, texts)
        values: list[float | str] = []
        refused = {}
        for code, text in enumerate(texts):
            try:
                value = notation.value(fact, text)
            except KbcError as error:
                value, refused[code] = math.nan, error.diagnostics[0]
            values.append(text if value is None else value)
        return values, refused


def _spelled(fact: Fact, value: float | str) -> str:
    return value if isinstance(value, str) else "" if math.isnan(value) else str(fact.external(value))


def _listed(texts: list[str], codes: Any) -> pa.Array:
    indices = arrays.from_numpy(codes.astype(np.int32, copy=False))
    return pa.DictionaryArray.from_arrays(indices, arrays.strings(texts), safe=False)


def _typed(cells: Cells, kinds: Collection[type]) -> pa.Array | pa.ChunkedArray:
    """Python's cells as an Arrow column. Where `kinds` has no one type, each cell is kept as JSON."""
    if not isinstance(cells, list | tuple):
        return cells
    kind = frozenset(kinds) - {type(None)}
    if kind <= {str}:
        return arrays.strings(cells)
    if kind in _TYPES:
        try:
            return pa.array(cells, _TYPES[kind])
        except (OverflowError, pa.ArrowInvalid):
            pass
    texts = [None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells]
    return pa.ExtensionArray.from_storage(pa.json_(), arrays.strings(texts))


_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({datetime.date}): pa.date32(),
    frozenset({datetime.datetime}): pa.timestamp("us"),
}
