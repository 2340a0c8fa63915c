"""The second half of growing a rule: widen a box that holds no barred row, for as long as that stays so.

A blocker of a condition is a barred row that meets all the others. Widening never loses a blocker, so a
condition that has one stays needed.
"""

from __future__ import annotations

import numpy as np

from kbc.induction.index import Index, gather
from kbc.induction.workspace import HIGH, LOW, Bench, Box, Goal, enclose, select
from kbc.jit import kernel, lean
from kbc.model.cases import Counts, Numbers, Words

_ALL = ~np.uint64(0)
_TAKE, _DROP, _OPEN, _FILL, _MARGIN = range(5)
"""The stages: take in wanted rows, drop conditions, open ends, take in other rows, and reach the blockers."""


@kernel
def widen(index: Index, bench: Bench, goal: Goal, box: Box, free: Box) -> Counts:
    """Widen what `narrow` left, and return the rows with the outcome that it then holds.

    In the end `free` is the smallest box that holds these rows on the facts in use, and each range of `box`
    reaches as far as it can. Every box between the two is a right rule with nothing to spare.
    """
    every, none = np.int64(1), np.int64(0)
    enclose(index, box, gather(bench.inside, goal.wanted, every, none, bench.rows))
    for fact in range(len(box.used)):
        if box.used[fact]:
            select(index, box, fact, bench.admitted[fact])
    _sort_rows(bench, box)
    for stage in range(_MARGIN + 1):
        if stage in (_TAKE, _FILL):
            _take_in(index, bench, goal, box, free, goal.wanted if stage == _TAKE else goal.holding)
            continue
        for fact in range(len(box.used)):
            if box.used[fact] and (stage == _DROP or box.ends[fact, LOW] < box.ends[fact, HIGH]):
                if not _survey(index, box, free, fact, _failing(bench, fact, goal.barred)):
                    box.used[fact] = False
                    _sort_rows(bench, box)
                elif stage != _DROP and _stretch(box, free, fact, index.spans[fact], stage == _MARGIN):
                    select(index, box, fact, bench.admitted[fact])
                    _sort_rows(bench, box)
    rows = gather(bench.inside, goal.holding, every, none, bench.rows)
    for fact in range(len(box.used)):
        free.used[fact] = box.used[fact]
    enclose(index, free, rows)
    return rows


@lean
def _sort_rows(bench: Bench, box: Box) -> None:
    """Find the rows that are inside, and those that are near."""
    inside, near = bench.inside, bench.near
    for word in range(len(inside)):
        inside[word], near[word] = _ALL, _ALL
    for fact in range(len(box.used)):
        if box.used[fact]:
            admitted = bench.admitted[fact]
            for word in range(len(inside)):
                near[word] = near[word] & admitted[word] | inside[word]
                inside[word] &= admitted[word]


@kernel
def _failing(bench: Bench, fact: int, among: Words) -> Counts:
    """The rows of `among` that fail the condition on `fact` and no other."""
    failing, near, admitted = bench.failing, bench.near, bench.admitted[fact]
    for word in range(len(failing)):
        failing[word] = near[word] & ~admitted[word]
    return gather(failing, among, np.int64(1), np.int64(0), bench.rows)


@lean
def _survey(index: Index, box: Box, free: Box, fact: int, blockers: Counts) -> int:
    """Make the condition of `free` on `fact` the widest that admits no blocker, and count the blockers."""
    codes, flags, span, first = index.codes, free.flags, index.spans[fact], index.first_flag[fact]
    low, high, edge = 0, span, box.ends[fact, LOW]
    for flag in range(first, index.first_flag[fact + 1]):
        flags[flag] = True
    for row in blockers:
        code = codes[row, fact]
        if code >= span:
            flags[first + code - span] = False
        elif code < edge:
            low = max(low, code + 1)
        else:
            high = min(high, code)
    free.ends[fact, LOW], free.ends[fact, HIGH] = low, high
    return len(blockers)


@lean
def _stretch(box: Box, free: Box, fact: int, span: int, fully: bool) -> bool:
    """Move each end of a range as far as it is free: any end, or only one that no blocker stops."""
    moved = False
    for side in range(2):
        end = free.ends[fact, side]
        if end != box.ends[fact, side] and (fully or end == side * span):
            box.ends[fact, side], moved = end, True
    return moved


@kernel
def _take_in(index: Index, bench: Bench, goal: Goal, box: Box, free: Box, among: Words) -> None:
    """Again and again, widen the condition that lets in the most weight of `among` and no blocker."""
    while True:
        best, best_fact = 0.0, -1
        for fact in range(len(box.used)):
            if box.used[fact] and len(_failing(bench, fact, among)):
                _survey(index, box, free, fact, _failing(bench, fact, goal.barred))
                gain = _admit(index, free, box, fact, _failing(bench, fact, among), goal.weights, np.bool_(0))
                if gain > best:
                    best, best_fact = gain, fact
        if best_fact < 0:
            return
        _admit(index, free, box, best_fact, _failing(bench, best_fact, among), goal.weights, np.bool_(1))
        select(index, box, best_fact, bench.admitted[best_fact])
        _sort_rows(bench, box)


@lean
def _admit(
    index: Index, free: Box, box: Box, fact: int, rows: Counts, weights: Numbers, do: np.bool_
) -> float:
    """The weight of those of `rows` that `free` has room for. If `do`, widen `box` to hold them."""
    codes, span, first, ends = index.codes, index.spans[fact], index.first_flag[fact], box.ends
    low, high, room, flags = free.ends[fact, LOW], free.ends[fact, HIGH], free.flags, box.flags
    gain = 0.0
    for row in rows:
        code = codes[row, fact]
        if code >= span:
            if room[first + code - span]:
                gain += weights[row]
                flags[first + code - span] |= do
        elif low <= code < high:
            gain += weights[row]
            if do:
                ends[fact, LOW], ends[fact, HIGH] = (
                    min(ends[fact, LOW], code),
                    max(ends[fact, HIGH], code + 1),
                )
    return gain
