"""A whole table in memory, not yet understood: each column as its distinct cells, and a code for each row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kbc import limits
from kbc.model.cases import Counts, Numbers
from kbc.tables.layout import Block, Cells, Header
from kbc.tables.notation import Notation, cell_text, tidy
from kbc_grammar.diagnostics import Diagnostic, KbcError

MOST_PROBLEMS = 20
"""Of one kind or in one column. Past these, more of the same tell nothing new."""


@dataclass(frozen=True, eq=False)
class RawColumn:
    """Row `r` holds `values[codes[r]]`, and each of `values` is held by some row."""

    header: Header
    position: int
    lines: Counts
    values: list[str] | Numbers
    """Tidy text; or numbers, with NaN for a blank, if there was nothing else."""
    codes: NDArray[np.integer]
    tidied: bool = False

    @cached_property
    def texts(self) -> list[str]:
        return self.values if isinstance(self.values, list) else list(map(cell_text, self.values.tolist()))

    @cached_property
    def counts(self) -> Counts:
        """The rows that hold each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    def text(self, row: int) -> str:
        return cell_text(self.values[self.codes[row]])

    def blank(self) -> NDArray[np.bool_]:
        """For each value, whether it is empty."""
        if isinstance(self.values, list):
            return np.array([not text for text in self.values], dtype=bool)
        return np.isnan(self.values)

    def take(self, rows: NDArray[np.integer], lines: Counts) -> RawColumn:
        return _compact(replace(self, lines=lines, codes=self.codes[rows]))

    def refusal(self, bad: Iterable[int], why: Callable[[int], KbcError]) -> KbcError:
        """The error for the first rows that hold any of the values numbered `bad`."""
        rows = np.flatnonzero(np.isin(self.codes, list(bad)))[:MOST_PROBLEMS]
        reasons = [why(int(self.codes[row])).diagnostics[0] for row in rows]
        places = zip(self.lines[rows].tolist(), reasons, strict=True)
        return KbcError(self.header.problem(line, self.position, it.message, it.hint) for line, it in places)


def gather(header: Header, blocks: Iterable[Block], as_text: Callable[[int], bool]) -> list[RawColumn]:
    """All columns, without the empty rows. In a position that is `as_text`, numbers stay text."""
    pieces: list[list[Cells]] = [[] for _ in header.names]
    numbered: list[Counts] = [np.empty(0, np.int64)]
    problems: list[Diagnostic] = []
    for block in blocks:
        problems += block.problems.values()
        if len(problems) >= MOST_PROBLEMS:
            break
        lines = block.lines
        numbered.append(
            np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines, np.int64)
        )
        limits.require(sum(map(len, numbered)), limits.ROWS, "rows", header.span())
        for position, cells in enumerate(block.columns):
            pieces[position].append(_piece(cells, as_text(position)))
    if problems:
        raise KbcError(problems[:MOST_PROBLEMS])
    all_lines = np.concatenate(numbered)
    columns = [_joined(header, position, all_lines, pieces.pop(0)) for position in range(len(pieces))]
    return take_rows(columns, ~_empty_rows(columns, len(all_lines)))


def take_rows(columns: list[RawColumn], kept: NDArray[np.bool_]) -> list[RawColumn]:
    if kept.all():
        return columns
    rows = np.flatnonzero(kept)
    lines = columns[0].lines[rows]
    return [column.take(rows, lines) for column in columns]


def _empty_rows(columns: Sequence[RawColumn], rows: int) -> NDArray[np.bool_]:
    blanks = [column.blank() for column in columns]
    empty = np.full(rows, all(blank.any() for blank in blanks))
    for column, blank in zip(columns, blanks, strict=True):
        if empty.any():
            empty &= blank[column.codes]
    return empty


@dataclass(frozen=True)
class _Listed:
    """The cells of one block as distinct texts and codes."""

    texts: list[str]
    codes: NDArray[np.integer]


def distinct(cells: Cells) -> tuple[list[str], NDArray[np.integer]]:
    """The text of each distinct cell of a column, and each row's index among them."""
    if not isinstance(cells, list | tuple):
        from kbc.tables import arrays

        return arrays.distinct_texts(arrays.whole(cells))
    texts = cells if set(map(type, cells)) <= {str} else list(map(cell_text, cells))
    index = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return list(index), np.fromiter(map(index.__getitem__, texts), np.int32, len(texts))


def _narrow(codes: NDArray[np.integer], values: int) -> NDArray[np.integer]:
    return codes.astype(np.min_scalar_type(values), copy=False)


def _piece(cells: Cells, as_text: bool) -> Any:
    """A block's cells, listed at once to save memory, unless they may turn out to be many plain numbers."""
    if not as_text and not isinstance(cells, list | tuple):
        from kbc.tables import arrays

        cells = arrays.whole(cells)
        if arrays.is_numeric(cells.type) or (arrays.is_text(cells.type) and arrays.is_varied(cells)):
            return cells
    texts, codes = distinct(cells)
    return _Listed(texts, _narrow(codes, len(texts)))


def _joined(header: Header, position: int, lines: Counts, pieces: list[Any]) -> RawColumn:
    if any(not isinstance(piece, _Listed) for piece in pieces) and (found := _numbers(header, pieces)):
        return RawColumn(header, position, lines, found[0], _narrow(found[1], len(found[0])))
    index: dict[str, int] = {}
    known: dict[str, int] = {}
    parts: list[NDArray[np.integer]] = [np.empty(0, np.uint8)]
    for piece in pieces:
        texts, codes = (piece.texts, piece.codes) if isinstance(piece, _Listed) else distinct(piece)
        known |= {text: index.setdefault(tidy(text), len(index)) for text in texts if text not in known}
        parts.append(np.array([known[text] for text in texts], np.min_scalar_type(len(index))).take(codes))
    tidied = known.keys() != index.keys()
    return _compact(RawColumn(header, position, lines, list(index), np.concatenate(parts), tidied))


def _numbers(header: Header, pieces: list[Any]) -> tuple[Numbers, NDArray[np.integer]] | None:
    from kbc.tables import arrays

    parts, notation = [], Notation(header.decimal_comma)
    for piece in pieces:
        array = arrays.strings(piece.texts) if isinstance(piece, _Listed) else piece
        if arrays.is_text(array.type) and not notation.decimals:
            notation = arrays.sampled(notation, array)
        if (numbers := arrays.plain_numbers(array, notation)) is None:
            return None
        parts.append(numbers[piece.codes] if isinstance(piece, _Listed) else numbers)
    return arrays.distinct_numbers(np.concatenate(parts))


def _compact(column: RawColumn) -> RawColumn:
    """The column without the values that no row holds."""
    if column.counts.all():
        return column
    used, values = np.flatnonzero(column.counts), column.values
    codes = _narrow(np.cumsum(column.counts > 0) - 1, len(used))[column.codes]
    return replace(
        column, values=[values[i] for i in used] if isinstance(values, list) else values[used], codes=codes
    )
