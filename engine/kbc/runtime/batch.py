"""Many rows at once: columns of facts in, columns of outputs and statuses out."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from kbc import jit
from kbc.model.facts import Fact
from kbc.model.rules import Status, Table
from kbc.model.sources import Source
from kbc.model.values import fold
from kbc.runtime.blocks import Run
from kbc.runtime.codebooks import ABSENT, python_values
from kbc.runtime.decider import Decider, content_of, is_blank
from kbc.runtime.kernels import INVALID, Ends, look_up
from kbc.runtime.matching import Output
from kbc.tables.arrays import from_numpy, is_json, is_text, strings, values_of, whole
from kbc.tables.frames import omitted_from, to_arrow, with_index_columns
from kbc.tables.streams import Batch, frame_batch
from kbc_grammar.diagnostics import KbcError, Problems, listed, nearest

Column: TypeAlias = pa.Array | pa.ChunkedArray | list[object]
Held: TypeAlias = Callable[[int], Sequence[object]]
"""For the position of a column, its cells before they were made an Arrow array."""

_NO_SCALARS = (list, tuple, set, frozenset, dict, bytes)
_OPENINGS = ("[", "(", "{", "set(", "frozenset(", "b'", 'b"', "inf", "-inf")
"""How those, and the infinities, start as text."""
_BLOCK_CELLS = 1 << 20
_SLICE_ROWS = 1 << 22
_NEARLY = 0.75
_UNIT = re.compile(r"(?<=\S) ?[(\[][^(\[]*[)\]]$")
"""What follows the name in a heading such as `weight (kg)`."""


def decide_many(decider: Decider, frame: object, *, assume: bool = False) -> pa.Table:
    """The outputs and the `status` of each row of a pandas, Polars, Arrow or NumPy table.

    A fact with no column is absent, and other columns are ignored. An array has the facts in the order of
    `base.inputs`. A row that cannot be read is `invalid`, and does not stop the others.
    """
    rows = Rows(decider, assume, folder=Path())
    frame = with_index_columns(frame, rows.facts)
    table = to_arrow(frame, decider.base.inputs)
    if not table.num_columns and isinstance(frame, Sized) and len(frame):
        raise KbcError("no column of this table is a fact", hint=f"the facts are: {listed(rows.facts)}")

    def decided(start: int, stop: int, omitted: Mapping[int, Sequence[int]]) -> pa.Table:
        batch = frame_batch(table.slice(start, stop - start), rows.facts, omitted)
        return rows.decide(batch, held=lambda at: _held(frame, at, table.column_names[at])[start:stop])

    if omitted := omitted_from(frame):
        return decided(0, len(table), omitted)
    starts = range(0, max(len(table), 1), _SLICE_ROWS)
    return pa.concat_tables(decided(start, start + _SLICE_ROWS, {}) for start in starts)


def _held(frame: Any, position: int, name: str) -> list[object]:
    """A column as the caller holds it, or nothing if its type rules out a mixture."""
    if hasattr(frame, "iloc") or isinstance(frame, Mapping):
        column = frame.iloc[:, position] if hasattr(frame, "iloc") else [*frame.values()][position]
        return list(column) if isinstance(column, list | tuple) or _of_objects(column) else []
    rows = frame if isinstance(frame, list | tuple) or _of_objects(frame) else ()
    return [row.get(name) if isinstance(row, Mapping) else row[position] for row in rows]


def _of_objects(cells: object) -> bool:
    return bool(getattr(getattr(cells, "dtype", None), "hasobject", False))


def _fact_columns(batch: Batch, held: Held | None = None) -> dict[str, Column]:
    """A column that mixes types comes as text. Its lists are put back, or an open fact would admit them."""
    columns: dict[str, Column] = dict(zip(batch.facts.column_names, batch.facts.columns, strict=True))
    for name, at in batch.positions.items():
        if at < batch.rows.num_columns and _may_hide_lists(batch.facts.column(name)):
            written = batch.rows.column(at)
            cells = values_of(written) if is_json(written) else held(at) if held else ()
            if lists := {row: cell for row, cell in enumerate(cells) if _is_no_scalar(cell)}:
                columns[name] = [lists.get(row, cell) for row, cell in enumerate(_cells(columns[name]))]
    return columns


def _is_no_scalar(cell: object) -> bool:
    return isinstance(cell, _NO_SCALARS) or (isinstance(cell, float) and math.isinf(cell))


def _may_hide_lists(column: pa.ChunkedArray) -> bool:
    if not (pa.types.is_dictionary(column.type) and is_text(column.type.value_type)):
        return False
    texts = (text for chunk in column.chunks for text in chunk.dictionary.to_pylist() if text)
    return any(text.startswith(_OPENINGS) for text in texts)


class Rows:
    """Decides the batches of one table.

    `fixed` holds facts that are the same on every row. A source's input is bytes, or a path from `folder` if
    there is one.
    """

    def __init__(
        self,
        decider: Decider,
        assume: bool = False,
        fixed: Mapping[str, object] | None = None,
        folder: Path | None = None,
        ignore: Collection[str] = (),
    ) -> None:
        base = decider.base
        self._decider, self._assume, self._folder = decider, assume, folder
        self._fixed, _ = decider.read(fixed or {}, assume=assume, open_paths=folder is not None)
        self._given, self._ignore = dict(fixed or {}), ignore
        names = [name for name in base.facts if name not in base.finals] if assume else base.inputs
        self.facts = {name: base.facts[name] for name in names}
        """The facts that a column may hold."""
        self._assumed: set[str] | None = None
        self._inputs: dict[str, int] = {}

    def decide(self, batch: Batch, taken: Collection[str] = (), held: Held | None = None) -> pa.Table:
        """The outputs and the status of each row, under names that are not among `taken`."""
        if self._assumed is None:
            self._assumed = self._read_header(batch)
        run = Run(self._decider.layout, self._assumed)  # Anew, so that its catalogs do not grow with a file.
        count, base = len(batch.rows), self._decider.base
        columns: dict[str, Column] = {}
        refused = list(batch.problems)
        for source in (source for source in base.sources if source.input in self._inputs):
            columns |= self._read(source, batch.rows.column(self._inputs[source.input]), refused)
        columns |= _fact_columns(batch, held)
        for name, lacking in batch.omitted.items():
            if self._decider.space.axes[name].blank:  # Otherwise a null is absent as well.
                cells = columns[name] = _cells(columns[name])
                for row in lacking:
                    cells[row] = ABSENT
        ends = self._ends(run, columns, count)
        worst = np.zeros(count, np.int8)
        for name, column in ends.items():
            column[refused] = INVALID
            if name in base.finals:
                np.minimum(worst, np.minimum(column, 0).astype(np.int8), out=worst)
        statuses = pa.DictionaryArray.from_arrays(from_numpy(-worst), strings(list(Status)), safe=False)
        outputs = [
            _column(base.facts[name], base.producers[name], list(run.catalogs[name].codes), column)
            for name, column in ends.items()
        ]
        return pa.Table.from_arrays([*outputs, statuses], names=free_names(ends, taken))

    def why_invalid(self, batch: Batch, row: int) -> str:
        """What is wrong with a row whose status is `invalid`."""
        if row in batch.problems:
            return batch.problems[row].message
        given = {name: _cell(column, row) for name, column in _fact_columns(batch).items()}
        given |= {name: self._located(_cell(batch.rows.column(at), row)) for name, at in self._inputs.items()}
        answer = self._decider.decide(given, assume=self._assume, open_paths=self._folder is not None)
        return f"row {batch.lines[row]}: " + "; ".join(problem.message for problem in answer.problems)

    def _read_header(self, batch: Batch) -> set[str]:
        """Check the columns, and return the outputs that they or the fixed facts give."""
        base, header = self._decider.base, batch.header
        self._inputs = header.find(source.input for source in base.sources)
        found = {*batch.positions, *self._inputs}
        if twice := found & self._given.keys():
            raise KbcError(f"{listed(sorted(twice))} is both a column and an argument", hint="give it once")
        absent = [name for name in (*base.inputs, *(s.input for s in base.sources)) if name not in found]
        absent = [name for name in absent if name not in self._given]
        used = {*batch.positions.values(), *self._inputs.values()}
        known, problems = {fold(name) for name in (*base.facts, *self._ignore)}, Problems()
        for position, name in enumerate(header.names if absent else ()):
            spare = position not in used and fold(name) not in known
            if spare and (fact := nearest(_UNIT.sub("", name), absent, _NEARLY)):
                how = " with --ignore" if header.file else ""
                hint = f'name it "{fact}"; or if it is something else, leave it out{how}'
                place = header.span(header.line, position)
                problems.add(f'the column "{name}" nearly spells {fact}, which has no column', place, hint)
        problems.raise_any()
        if absent and not found and header.names:
            message = "no column of this table is a fact"
            raise KbcError(message, header.span(header.line), f"the facts are: {listed(absent)}")
        return base.producers.keys() & {*found, *self._fixed}

    def _located(self, cell: object) -> object:
        return self._folder / cell if self._folder and isinstance(cell, str) and not is_blank(cell) else cell

    def _read(self, source: Source, cells: pa.ChunkedArray, refused: list[int]) -> dict[str, Column]:
        """A column for each fact of a source. Rows whose input cannot be read are added to `refused`."""
        readings: list[Mapping[str, object]] = []
        for row, cell in enumerate(python_values(whole(cells))):
            readings.append({})
            if not is_blank(cell):
                _ = source.reader  # A plugin that cannot be opened is no fault of the row.
                try:
                    readings[-1] = source.read(
                        content_of(source, self._located(cell), self._folder is not None)
                    )
                except KbcError:
                    refused.append(row)
        names = (name for name in source.facts if name not in self._fixed)
        return {name: [reading.get(name, ABSENT) for reading in readings] for name in names}

    def _ends(self, run: Run, columns: Mapping[str, Column], count: int) -> dict[str, Ends]:
        books = run.layout.books
        jit.choose(look_up, 8 * count * len(columns))  # All kernels together, and before the first block.
        fills = {name: books[name].filler(column) for name, column in columns.items()}
        ends = {name: np.empty(count, np.int32) for name in run.catalogs}
        size = max(_BLOCK_CELLS // len(books), 4096)
        narrow = all(book.invalid < 1 << 16 for book in books.values())
        codes = np.empty((len(books), 0), np.uint16 if narrow else np.uint32)

        def mask_of(start: int, name: str, row: int) -> int:
            if name in self._fixed:
                return self._fixed[name]
            return self._decider.mask(name, _cell(columns[name], start + row))

        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            if codes.shape[1] != rows.stop - start:
                codes = np.empty((len(books), rows.stop - start), codes.dtype)
                for name in run.inputs.keys() - fills.keys():
                    codes[run.inputs[name]] = books[name].code(self._fixed.get(name, books[name].axis.whole))
            for name, fill in fills.items():
                fill(rows, codes[run.inputs[name]])
            for name, column in run.decide(codes, partial(mask_of, start)).items():
                ends[name][rows] = column
        return ends


def _cells(column: Column) -> list[object]:
    return column if isinstance(column, list) else python_values(whole(column))


def _cell(column: Column, row: int) -> object:
    return column[row] if isinstance(column, list) else python_values(whole(column[row : row + 1]))[0]


def free_names(outputs: Iterable[str], taken: Collection[str]) -> list[str]:
    """The headings of the outputs and then of the status. One that is taken gets `_decided` added."""
    used, names = {fold(name) for name in taken}, []
    for name in [*outputs, None]:
        heading = "status" if name is None else name
        if name is None and {"status", "status_decided"} <= used:
            heading = "decision_status"
        while fold(heading) in used or (name is not None and fold(heading) == "status"):
            heading += "_decided"
        used.add(fold(heading))
        names.append(heading)
    return names


def _column(fact: Fact, table: Table, values: list[Output], ends: Ends) -> pa.Array:
    """An output's column. A row on which it is not decided has the `undecided:` value, or null."""
    known, stand_in = ends >= 0, table.undecided.get(fact.name)
    if stand_in is not None and stand_in not in values:
        values.append(stand_in)
    if stand_in is None:
        np.maximum(ends, 0, out=ends)
    else:
        np.putmask(ends, ~known, values.index(stand_in))
    valid = pa.py_buffer(np.packbits(known, bitorder="little")) if stand_in is None else None
    indices = pa.Array.from_buffers(pa.int32(), len(ends), [valid, pa.py_buffer(ends)])
    items = [item for value in values for item in (value if isinstance(value, tuple) else [value])]
    if not fact.numeric:
        distinct = strings([str(item) for item in items])
    elif fact.kind == "date":
        distinct = from_numpy(np.array(items, np.int32)).view(pa.date32())
    else:
        place = table.outputs.index(fact.name)
        written = [*(rule.outcome[place] for rule in table.rules), stand_in]
        fractions = any(isinstance(number, float) for number in [*written, *items])
        distinct = from_numpy(np.array(items, np.float64 if fractions else np.int64))
    if table.hit.lists:
        sizes = (len(value) if isinstance(value, tuple) else 1 for value in values)
        return pa.ListArray.from_arrays(from_numpy(np.cumsum([0, *sizes], dtype=np.int32)), distinct).take(
            indices
        )
    return (
        distinct.take(indices)
        if fact.numeric
        else pa.DictionaryArray.from_arrays(indices, distinct, safe=False)
    )
