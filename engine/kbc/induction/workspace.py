"""The box that a kernel works on.

It gives each fact a range of codes and a set of flags. On a scale the range is over its numbers, and the one
flag is `missing`. Any other fact has an empty range, and a flag for each atom.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kbc.induction.index import Index, toggle_run
from kbc.jit import lean
from kbc.model.cases import Counts, Flags, Numbers, Words

STEPS = 16
"""How many cuts on each side of the core are weighed at a time. They get finer as the range narrows."""
LOW, HIGH = 0, 1


class Box(NamedTuple):
    used: Flags
    """The facts that it restricts."""
    ends: Counts
    """For each fact, the first code of its range and the one after its last."""
    flags: Flags


class Goal(NamedTuple):
    """What a rule is to cover, and what it must not."""

    holding: Words
    barred: Words
    wanted: Words
    """Those of `holding` that count, each as much as its weight."""
    weights: Numbers
    favour: Numbers
    """For each fact, a factor on the worth of its conditions. 0 rules the fact out."""


class Bench(NamedTuple):
    """Room to work in."""

    admitted: Words
    """For each fact in use, the rows that its condition admits."""
    inside: Words
    near: Words
    """The rows that fail at most one condition."""
    failing: Words
    rows: Counts
    by_step: Numbers
    """The weight of wanted and of barred rows, by fact and steps from the core, which is in the middle."""
    by_flag: Numbers
    shifts: Counts
    """For each fact and side, the logarithm of the codes in one step."""


def box_for(index: Index) -> Box:
    facts = len(index.spans)
    flags = np.zeros(index.first_flag[-1], dtype=np.bool_)
    return Box(np.ones(facts, dtype=np.bool_), np.zeros((facts, 2), dtype=np.int64), flags)


def bench_for(index: Index) -> Bench:
    (rows, facts), words = index.codes.shape, index.below.shape[1]
    sets = np.zeros((facts + 3, words), dtype=np.uint64)
    tallies = np.zeros((2, facts, 2 * STEPS + 1)), np.zeros((2, index.first_flag[-1]))
    room, shifts = np.zeros(rows, dtype=np.int64), np.zeros((facts, 2), dtype=np.int64)
    return Bench(sets[3:], sets[0], sets[1], sets[2], room, *tallies, shifts)


@lean
def enclose(index: Index, box: Box, rows: Counts) -> None:
    """Make each condition of `box` the smallest that holds `rows`."""
    codes, flags = index.codes, box.flags
    for fact in range(len(box.used)):
        if box.used[fact]:
            span, first = index.spans[fact], index.first_flag[fact]
            low, high = span, 0
            for flag in range(first, index.first_flag[fact + 1]):
                flags[flag] = False
            for row in rows:
                code = codes[row, fact]
                if code < span:
                    low, high = min(low, code), max(high, code + 1)
                else:
                    flags[first + code - span] = True
            box.ends[fact, LOW], box.ends[fact, HIGH] = min(low, high), high


@lean
def select(index: Index, box: Box, fact: int, rows: Words) -> None:
    """Make `rows` those that the condition on `fact` admits."""
    for word in range(len(rows)):
        rows[word] = 0
    if box.ends[fact, LOW] < box.ends[fact, HIGH]:
        toggle_run(index, fact, box.ends[fact, LOW], box.ends[fact, HIGH], rows)
    first, end = index.first_flag[fact], index.first_flag[fact + 1]
    offset, start = index.spans[fact] - first, first
    for flag in range(first, end + 1):
        if flag == end or not box.flags[flag]:
            if start < flag:
                toggle_run(index, fact, start + offset, flag + offset, rows)
            start = flag + 1
