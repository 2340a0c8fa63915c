"""A whole table in memory, not yet understood: each column as its distinct cells, and a code for each row."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kbc.model.cases import Counts, Numbers
from kbc.tables.layout import Block, Cells, Header, require_room
from kbc.tables.notation import EXACT, Notation, cell_text, tidy_all
from kbc_grammar.diagnostics import Diagnostic, KbcError

MOST_PROBLEMS = 20
"""Of one kind or in one column. Past these, more of the same tell nothing new."""
_MANY = 5_000
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,13})(?:\.[0-9]+)?|\??")


@dataclass(frozen=True, eq=False)
class RawColumn:
    """Row `r` holds `values[codes[r]]`, and each of `values` is held by some row."""

    header: Header
    position: int
    lines: Counts
    values: list[str] | Numbers
    """Distinct tidy texts; or, if there was nothing else, numbers, with NaN for a blank."""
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


def gather(
    header: Header, blocks: Iterable[Block], wanted: Sequence[int], symbolic: Container[int]
) -> list[RawColumn]:
    """The columns at some positions, without the empty rows. In a `symbolic` one, numbers stay text."""
    piles = {position: _Pile(Notation(header.decimal_mark), position not in symbolic) for position in wanted}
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
        require_room(sum(map(len, numbered)), len(wanted), header.span())
        for position, pile in piles.items():
            pile.add(block.columns[position])
    if problems:
        raise KbcError(problems[:MOST_PROBLEMS])
    all_lines = np.concatenate(numbered)
    columns = [RawColumn(header, position, all_lines, *piles.pop(position).joined()) for position in wanted]
    columns = [_compact(column) if isinstance(column.values, list) else column for column in columns]
    return take_rows(columns, ~_empty_rows(columns, len(all_lines))) if columns else []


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


def _typed_numbers(cells: Sequence[object]) -> Numbers | None:
    """Python's numbers as an array, unless one is infinite or a long code."""
    if not set(map(type, cells)) <= {int, float, type(None)}:
        return None
    with suppress(OverflowError):
        numbers = np.array(cells, np.float64)
        return None if (np.abs(numbers) >= EXACT).any() else numbers
    return None


class _Pile:
    """The blocks of one column. Each is brought into little room as it comes: as codes, or as numbers."""

    def __init__(self, notation: Notation, may_be_numbers: bool) -> None:
        self.notation, self.may_be_numbers = notation, may_be_numbers
        self.index: dict[str, int] = {}
        self.pieces: list[NDArray[Any]] = []
        """Codes of the texts in `index`, or floats."""
        self.tidied = False

    def add(self, cells: Cells) -> None:
        if self.may_be_numbers and isinstance(cells, list | tuple):
            if len(cells) > _MANY and (numbers := _typed_numbers(cells)) is not None:
                self.pieces.append(numbers)
                return
        elif self.may_be_numbers:
            from kbc.tables import arrays

            cells = arrays.whole(cells)
            if arrays.is_numeric(cells.type) or (arrays.is_text(cells.type) and arrays.is_varied(cells)):
                self.notation = arrays.sampled(self.notation, cells)
                if (numbers := arrays.plain_numbers(cells, self.notation)) is not None:
                    self.pieces.append(numbers.copy())  # Arrow's pool would not hand its memory on to NumPy.
                    return
        self.pieces.append(self._coded(*distinct(cells)))

    def _coded(self, texts: list[str], codes: NDArray[np.integer]) -> NDArray[np.integer]:
        index, tidied = self.index, tidy_all(texts)
        self.tidied |= tidied is not texts and tidied != texts
        return _narrow(np.array([index.setdefault(text, len(index)) for text in tidied]), len(index)).take(
            codes
        )

    def joined(self) -> tuple[list[str] | Numbers, NDArray[np.integer], bool]:
        """The column's values, each row's code, and whether any text was tidied."""
        numbers = self._listed_numbers() if self.may_be_numbers else None
        if numbers is not None and any(piece.dtype.kind == "f" for piece in self.pieces):
            from kbc.tables import arrays

            parts = [piece if piece.dtype.kind == "f" else numbers[piece] for piece in self.pieces]
            values, codes = arrays.distinct_numbers(np.concatenate(parts))
            return values, _narrow(codes, len(values)), self.tidied
        pieces = [self._spelled(piece) if piece.dtype.kind == "f" else piece for piece in self.pieces]
        codes = np.concatenate([np.empty(0, np.uint8), *pieces])
        return list(self.index) if numbers is None else numbers, codes, self.tidied

    def _listed_numbers(self) -> Numbers | None:
        """The texts as numbers, if each is one beyond doubt, or blank."""
        texts = list(self.index)
        if not all(map(_PLAIN.fullmatch, texts)) or (
            not self.notation.is_decimal(".") and "." in "".join(texts)
        ):
            return None
        return np.array([text.strip("?") or "nan" for text in texts], np.float64)

    def _spelled(self, numbers: Numbers) -> NDArray[np.integer]:
        """Numbers as text again, for a column in which another block had something else."""
        values, codes = np.unique(numbers, return_inverse=True)
        mark = "," if self.notation.is_decimal(",") else "."
        return self._coded([cell_text(value).replace(".", mark) for value in values.tolist()], codes)


def _compact(column: RawColumn) -> RawColumn:
    """The column without the values that no row holds."""
    if column.counts.all():
        return column
    used, values = np.flatnonzero(column.counts), column.values
    codes = _narrow(np.cumsum(column.counts > 0) - 1, len(used))[column.codes]
    return replace(
        column, values=[values[i] for i in used] if isinstance(values, list) else values[used], codes=codes
    )
