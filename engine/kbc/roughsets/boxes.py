"""Rows that are boxes, split where different decisions meet and nowhere else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, pairwise
from operator import and_, or_
from typing import TypeAlias

import numpy as np

from kbc import limits
from kbc.model.atoms import bits
from kbc.model.cases import Cases, Codes, Column, Counts, Flags
from kbc_grammar.diagnostics import Span

Box: TypeAlias = tuple[int, ...]
"""A mask of atoms for each fact."""
Piece: TypeAlias = tuple[Box, tuple[int, ...]]
"""A box, and the boxes that it was cut from."""

_PIECES = "pieces of overlapping cases"
_HINT = "rows with sets or - that decide differently overlap in too many ways: make them disjoint"


def split_boxes(
    cases: Cases, codes: Codes, members: Counts, starts: Counts
) -> tuple[tuple[Column, ...], Codes, Counts, Counts]:
    """From the distinct rows of `cases` to its classes: their columns, codes, members and starts."""
    boxes = [tuple(map(Column.mask, cases.columns, row)) for row in codes.T.tolist()]
    rows = [members[start:end] for start, end in pairwise(starts.tolist())]
    outcomes = [frozenset(cases.decisions[group].tolist()) for group in rows]
    pieces: dict[Box, set[int]] = {}
    for piece, sources in _pieces(boxes, outcomes, cases.file):
        pieces.setdefault(piece, set()).update(sources)
        limits.require(len(pieces) - len(boxes), limits.BOX_PIECES, _PIECES, Span(cases.file), _HINT)
    ordered = sorted(pieces)
    groups = [np.concatenate([rows[source] for source in pieces[piece]]) for piece in ordered]
    coded = [_coded(column, [piece[f] for piece in ordered]) for f, column in enumerate(cases.columns)]
    return (
        tuple(column for column, _ in coded),
        np.array([column_codes for _, column_codes in coded], dtype=np.int32),
        np.concatenate([members[:0], *groups]),
        np.cumsum([0, *map(len, groups)]),
    )


def undisputed_rows(cases: Cases, facts: Sequence[int]) -> Flags:
    """For each row, whether no row with another outcome shares a point with it on `facts`."""
    columns = [cases.columns[fact] for fact in facts]
    boxes = [tuple(map(Column.mask, columns, row)) for row in cases.codes[list(facts)].T.tolist()]
    decisions, alike = cases.decisions.tolist(), [0] * len(cases.outcomes)
    for row, decision in enumerate(decisions):
        alike[decision] |= 1 << row
    met = zip(_overlaps(boxes), decisions, strict=True)
    return np.array([not others & ~alike[decision] for others, decision in met], dtype=np.bool_)


def _pieces(boxes: Sequence[Box], outcomes: Sequence[frozenset[int]], file: str) -> Iterator[Piece]:
    """The pieces of each box. One where outcomes differ comes once, from the first box that holds it."""
    order = sorted(range(len(boxes)), key=boxes.__getitem__)
    boxes, outcomes = [boxes[index] for index in order], [outcomes[index] for index in order]
    cuts = 0

    def cut(parts: Iterable[Piece], by: int) -> list[Piece]:
        nonlocal cuts
        found = []
        for part, sources in parts:
            inside, outside = _parted(part, boxes[by])
            found += [(piece, sources) for piece in outside] + [(piece, (*sources, by)) for piece in inside]
        cuts += len(found)
        limits.require(cuts, limits.BOX_CUTS, _PIECES, Span(file), _HINT)
        return found

    for index, met in enumerate(_overlaps(boxes)):
        others = list(bits(met & ~(1 << index)))
        calm: list[Piece] = [(boxes[index], (index,))]
        disputed: list[Piece] = []
        if len(outcomes[index]) > 1:
            calm, disputed = [], calm
        for other in (other for other in others if calm and outcomes[other] != outcomes[index]):
            parts = cut(calm, other)
            calm = [part for part in parts if len(part[1]) == 1]
            disputed += [(piece, (index,)) for piece, sources in parts if len(sources) > 1]
        for other in others if disputed else ():
            disputed = [part for part in cut(disputed, other) if part[1][-1] >= index]
        for piece, sources in chain(calm, disputed):
            yield piece, tuple(order[source] for source in sources)


def _overlaps(boxes: Sequence[Box]) -> Iterator[int]:
    """For each box, a mask of the boxes that share a point with it."""
    meeting = []
    for masks in zip(*boxes, strict=True):
        holders: dict[int, int] = {}
        for index, mask in enumerate(masks):
            holders[mask] = holders.get(mask, 0) | 1 << index
        sets = [mask for mask in holders if mask.bit_count() > 1]
        near = {mask: holders if mask.bit_count() > 1 else [mask, *sets] for mask in holders}
        meeting.append({a: reduce(or_, (holders[b] for b in near[a] if a & b), 0) for a in holders})
    for box in boxes:
        yield reduce(and_, map(dict.__getitem__, meeting, box), (1 << len(boxes)) - 1)


def _parted(box: Box, by: Box) -> tuple[list[Box], list[Box]]:
    """The part of `box` inside `by`, if any, and disjoint boxes for the rest."""
    common = tuple(map(and_, box, by))
    if not all(common):
        return [], [box]
    rest = [(*common[:f], box[f] & ~by[f], *box[f + 1 :]) for f in range(len(box)) if box[f] & ~by[f]]
    return [common], rest


def _coded(column: Column, masks: Sequence[int]) -> tuple[Column, list[int]]:
    sets = tuple(dict.fromkeys([*column.sets, *(mask for mask in masks if mask.bit_count() > 1)]))
    code = {mask: column.size + place for place, mask in enumerate(sets)}
    return replace(column, sets=sets), [code.get(mask, mask.bit_length() - 1) for mask in masks]
