"""Growing one rule around some rows that are points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbc import jit
from kbc.induction.conditions import Cuts, interval_between
from kbc.induction.index import ONE, Index, index_of, words_of
from kbc.induction.narrowing import narrow
from kbc.induction.rowsets import Premise, RowSets
from kbc.induction.widening import widen
from kbc.induction.workspace import Bench, Box, Goal, bench_for, box_for, enclose
from kbc.model.cases import Counts, Words
from kbc.model.cells import Cell

_SAMPLE = 200
"""How many wanted rows, and how many barred ones, decide each condition."""
_SAMPLE_PER_SYMBOL = 20
"""With fewer, a fact with many symbols would seem to tell the sample apart by chance."""
_FIRST_GUESS = 100
"""The work that a search takes for each cell of a table, roughly."""


class Grown(NamedTuple):
    """A right rule with nothing to spare."""

    rows: Counts
    facts: Counts
    """The facts that it tests, by their place among the grower's."""
    ends: Counts
    """For each of these, the widest range of codes and the narrowest, between which its cuts may lie."""


class Grower:
    """Grows rules on `facts`, for one outcome after another. It counts its `work` in inner-loop steps."""

    def __init__(self, sets: RowSets, facts: Sequence[int]) -> None:
        self.sets, self.facts, self.size = sets, list(facts), len(sets.rows.decisions)
        whole = len(facts) == len(sets.columns)
        codes = sets.rows.codes if whole else sets.rows.codes[self.facts]
        self._index = index = index_of([sets.columns[fact] for fact in facts], codes)
        self._room = bench_for(index), box_for(index), box_for(index), box_for(index)
        self._sample = max(_SAMPLE, _SAMPLE_PER_SYMBOL * int(np.diff(index.first_flag).max(initial=0)))
        self.work = self.calls = 0
        self.expect(codes.size * _FIRST_GUESS)

    def goal(self, outcome: int) -> Goal:
        """A goal in which no row is wanted yet."""
        holding, barred = (
            words_of(rows, self.size) for rows in (self.sets.holding(outcome), self.sets.barred(outcome))
        )
        return Goal(holding, barred, np.zeros_like(holding), np.ones(self.size), np.ones(len(self.facts)))

    def cost(self, conditions: int = 4) -> int:
        """The work of growing one rule with so many conditions."""
        tallies = min(self.size, self._sample) * len(self.facts) + 2 * int(self._index.first_flag[-1])
        return (conditions + 1) * (tallies + (8 + conditions) * (self.size // 128 + 1)) // 2

    def expect(self, work: int) -> None:
        """Have the kernels compiled now, if so much work would have them compiled in the end."""
        jit.expect(_grow, work)

    def grow(self, goal: Goal, core: Counts) -> Grown | None:
        """A rule for `core` and as much as it can get of the wanted rows, which `core` must be among."""
        self.calls += 1
        kernel = jit.choose(_grow, self.cost() + len(core) * len(self.facts))
        found = Grown(*kernel(self._index, goal, core, self._sample, self.calls * 7919, *self._room))
        self.work += self.cost(len(found.facts)) + len(found.rows)
        return found if len(found.rows) else None

    def mark(self, words: Words, rows: Counts, present: bool) -> None:
        """Put `rows` into a set, or take them out."""
        (_mark if jit.choose(_grow, len(rows)) is _grow else jit.compiled(_mark))(words, rows, present)

    def premise(self, rule: Grown, cuts: Cuts) -> Premise:
        """The conditions of a grown rule."""
        premise = {}
        for place, (low, high, first, end) in zip(rule.facts.tolist(), rule.ends.tolist(), strict=True):
            fact = self.facts[place]
            column = self.sets.columns[fact]
            if not column.scale:
                premise[fact] = self.sets.shown(fact, rule.rows)
                continue
            missing = column.missing and bool((self.sets.rows.codes[fact, rule.rows] == column.real).any())
            atoms = (low - 1, first, end - 1, high)
            intervals = (interval_between(column, atoms, cuts.get(fact, ())),) if first < end else ()
            premise[fact] = Cell(intervals=intervals, missing=missing)
        return premise


@jit.kernel
def _grow(
    index: Index,
    goal: Goal,
    rows: Counts,
    sample: int,
    offset: int,
    bench: Bench,
    core: Box,
    box: Box,
    free: Box,
) -> tuple[Counts, Counts, Counts]:
    """The parts of a `Grown` around `rows`, with no rows if every box around them holds a barred one."""
    enclose(index, core, rows)
    covered, count = bench.rows[:0], 0
    if narrow(index, bench, goal, core, box, sample, offset):
        covered = widen(index, bench, goal, box, free)
        for used in box.used:
            count += used
    facts, ends, count = np.empty(count, dtype=np.int64), np.empty((count, 4), dtype=np.int64), 0
    for fact in range(len(box.used) if len(covered) else 0):
        if box.used[fact]:
            facts[count] = fact
            for side in range(2):
                ends[count, side], ends[count, 2 + side] = box.ends[fact, side], free.ends[fact, side]
            count += 1
    return covered.copy(), facts, ends


@jit.lean
def _mark(words: Words, rows: Counts, present: bool) -> None:
    for row in rows:
        bit = ONE << np.uint64(row & 63)
        words[row >> 6] = words[row >> 6] | bit if present else words[row >> 6] & ~bit
