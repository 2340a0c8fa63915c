"""Searches for reducts on the kernel. Each stops at a budget of work, and says whether it got through."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kbc import jit, progress
from kbc.model.cases import Counts, Numbers
from kbc.model.evidence import FINDINGS_KEPT
from kbc.roughsets import bitsets
from kbc.roughsets.bitsets import Sets
from kbc.roughsets.discernibility import Clauses, Matrix
from kbc.roughsets.partitions import Partitions, form_of, refine
from kbc.roughsets.transversals import Search

STEPS = 400_000_000
"""The work of a search with a small limit, apart from what it gets for each cell of the table."""
STEPS_PER_CELL = 100
MOST_STEPS = 30_000_000_000
"""The work of a search for all reducts."""
MOST_WORDS = 2_000_000
"""The most reducts that a search holds, for each 64 facts."""

_BRIEF = 32
"""A search that is only a by-product gets this many times fewer `STEPS`."""
_FIRST_PAIRS = 24
_GREEDY_STARTS = 32
_SAMPLE = 1_000
_TOLERANCE = 1e-9


class Listing(NamedTuple):
    """What a search for all reducts found."""

    core: tuple[int, ...]
    reducts: Sets
    """In the order of `bitsets.ranking`, and no more than the limit."""
    total: int | None
    """How many there are, if that is known."""
    clauses: Clauses | None
    """If the search got through: clauses of the discernibility function that absorb all its others."""


def budget(limit: int | None, cells: int = 0, brief: bool = False) -> int:
    """The steps that a search for `limit` reducts may take. A step is about a nanosecond."""
    steps = MOST_STEPS if limit is None else min(STEPS * max(limit // 2_000, 1), MOST_STEPS)
    return steps // (_BRIEF if brief else 1) + STEPS_PER_CELL * cells


def listing_of(reducts: Sets, facts: int, limit: int | None, clauses: Clauses) -> Listing:
    """The listing of all `reducts`."""
    (core,) = bitsets.members(np.bitwise_and.reduce(reducts, keepdims=True), range(facts))
    count = len(reducts)
    if limit is not None and count > limit:
        sizes = bitsets.sizes(reducts)
        reducts = reducts[sizes <= np.partition(sizes, limit)[limit]]
    return Listing(core, reducts[bitsets.ranking(reducts)[:limit]], count, clauses)


def listing_cut_short(core: Collection[int], reducts: Sets) -> Listing:
    """The listing of some `reducts`. If one of them is just the core, there is no other."""
    only = bitsets.sizes(reducts[:1])[0] == len(core)
    return Listing(tuple(sorted(core)), reducts, 1 if only else None, None)


def list_reducts(
    matrix: Matrix, limit: int | None, pairs: Counts | None = None, brief: bool = False
) -> Listing:
    """The listing of a table. The clauses of `pairs` of classes give it a start, and change no result."""
    finder = Finder(matrix)
    finder.seed(pairs)
    listing = finder.list_all(limit, brief)
    # What a search cut short finds depends on how it started, so such a search starts afresh.
    again = listing.clauses is None and pairs is not None
    return list_reducts(matrix, limit, None, brief) if again else listing


def transversals(clauses: Clauses, facts: int, limit: int | None = None) -> tuple[Sets, bool]:
    """The minimal transversals of clauses, in no order, and whether the budget reached for all of them."""
    nothing = np.empty((facts, 0), dtype=np.int32)
    search = Search(Partitions(nothing, np.empty(0, dtype=np.int32)), clauses)
    return _gather(search, budget(limit)), search.done


def _gather(search: Search, steps: int, most: int = MOST_WORDS) -> Sets:
    """What a search finds within `steps`."""
    partitions = search.partitions
    until, room = partitions.work + steps, min(most, MOST_WORDS // bitsets.words(partitions.facts))
    batches = [bitsets.sets_of((), partitions.facts)]
    with progress.task("Finding reducts") as advance:
        while not search.done and partitions.work < until and room:
            batches.append(search.batch(room, until))
            room -= len(batches[-1])
            advance(len(batches[-1]))
    return np.concatenate(batches)


class Finder:
    """Searches in one table. They share its partitions, and each starts with the clauses learned so far."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.facts = matrix, len(matrix.codes)
        if (expected := 10 * matrix.codes.size * self.facts) > jit.PATIENCE:
            form_of(refine, expected)
        # Partitions cannot hold boxes, so the clauses of each box are all worked out.
        self.partitions = Partitions(matrix.codes, np.where(matrix.boxes, -1, matrix.decisions))
        self.clauses = self._of_boxes = matrix.rows(np.flatnonzero(matrix.boxes))

    def seed(self, pairs: Counts | None = None) -> None:
        """Start with the clauses of `pairs`, or of a few close ones, so that the first branches are few."""
        if pairs is None:
            starts = range(0, self.facts, self.facts // _FIRST_PAIRS + 1)
            close = [self.partitions.pair((), start) for start in starts]
            pairs = np.array([pair for pair in close if pair], dtype=np.int64).reshape(-1, 2)
        self.clauses = self.matrix.clauses(pairs).absorbed().joined(self.clauses)

    def unseparated(self, facts: Sequence[int]) -> tuple[int, int] | None:
        """Two classes with different decisions that `facts` do not tell apart, if there are any."""
        missed = self._missed(facts).witnesses
        return (int(missed[0, 0]), int(missed[0, 1])) if len(missed) else self.partitions.pair(facts)

    def suffice(self, facts: Sequence[int]) -> bool:
        return not len(self._missed(facts).sets) and not self.partitions.mixed(facts)

    def _missed(self, facts: Sequence[int]) -> Clauses:
        clauses = self._of_boxes
        if not len(clauses.sets):
            return clauses
        self.partitions.charge(8 * clauses.sets.size)
        return clauses.take(bitsets.sizes(clauses.sets & bitsets.sets_of([facts], self.facts)) == 0)

    def list_all(self, limit: int | None, brief: bool = False) -> Listing:
        """All reducts, or the `limit` shortest. Past the budget: the exact core, and short true reducts."""
        search = Search(self.partitions, self.clauses)
        found = _gather(search, budget(limit, self.matrix.codes.size, brief))
        if len(found) < FINDINGS_KEPT:  # Few reducts that are slow to check: the end may well be near.
            more = budget(1, self.matrix.codes.size) - budget(1)
            found = np.concatenate([found, _gather(search, more, FINDINGS_KEPT)])
        if search.done:
            return listing_of(found, self.facts, limit, search.clauses)
        found = np.concatenate([found, self._short_reducts(limit or MOST_WORDS, brief)])
        listing = listing_of(found, self.facts, limit, self.clauses)
        core = self.indispensable(listing.core, range(self.facts))
        return listing_cut_short(core, listing.reducts)

    def indispensable(self, doubted: Sequence[int], facts: Iterable[int]) -> list[int]:
        """Those of `doubted` without which the rest of `facts` do not suffice."""
        return self._core(sorted(set(facts).difference(doubted)), doubted)

    def cheapest(self, costs: Numbers, limit: int, steps: int) -> tuple[Sets, bool]:
        """Up to `limit` reducts of the least cost, and whether it is proven that none costs less."""
        until = self.partitions.work + steps
        best, least = self._least(self._greedy_reducts(costs, steps // 8), costs)
        search = Search(self.partitions, self.clauses, costs)
        with progress.task("Finding the best reduct"):
            while not search.done and self.partitions.work < until:
                room = limit - len(best)  # With enough ties, only a cheaper reduct is of interest.
                search.bound = least * (1 + _TOLERANCE) if room > 0 else least * (1 - _TOLERANCE) - 1e-300
                if len(batch := search.batch(max(room, 1), until)):
                    best, least = self._least(np.concatenate([best, batch]), costs)
        return best[:limit], search.done

    def _least(self, reducts: Sets, costs: Numbers) -> tuple[Sets, float]:
        totals = (bitsets.unpack(reducts, self.facts) * costs).sum(axis=1)
        ties = reducts[totals <= totals.min() * (1 + _TOLERANCE)]
        return ties[bitsets.ranking(ties)], float(totals.min())

    def _short_reducts(self, most: int, brief: bool) -> Sets:
        """Greedy reducts, and what a short search finds that is no longer than the shortest of them."""
        steps = budget(1, self.matrix.codes.size, brief) // 2
        greedy = self._greedy_reducts(np.ones(self.facts), steps)
        search = Search(self.partitions, self.clauses)
        search.bound = float(bitsets.sizes(greedy).min())
        return np.concatenate([greedy, _gather(search, steps, most)])

    def _greedy_reducts(self, costs: Numbers, steps: int) -> Sets:
        """A reduct from each of the most useful facts, for as long as `steps` last, and at least one.

        Each takes the best fact again and again. Well past the budget, it takes all that help at once.
        """
        until, found = self.partitions.work + steps, []
        for start in self._starts(costs):
            chosen = start
            while (gains := self._gains(chosen, costs)) is not None:
                ranked = [fact for fact in np.argsort(-gains, kind="stable").tolist() if gains[fact]]
                chosen = chosen + ranked[: 1 if self.partitions.work < until + steps else None]
            found.append(self._needed([], chosen))
            if self.partitions.work > until:
                break
        return bitsets.sets_of(found, self.facts)

    def _starts(self, costs: Numbers) -> Iterator[list[int]]:
        yield []
        if (gains := self._gains([], costs)) is not None and self.partitions.work > jit.PATIENCE:
            yield from ([fact] for fact in np.argsort(-gains, kind="stable")[1:_GREEDY_STARTS].tolist())

    def _gains(self, chosen: Sequence[int], costs: Numbers) -> Numbers | None:
        """For each fact, the pairs that it tells apart and `chosen` do not, for its cost. None if done."""
        counts = bitsets.unpack(self._missed(chosen).sets, self.facts).sum(axis=0)
        if self.partitions.mixed(chosen):
            left, right = self.partitions.sample(chosen, _SAMPLE)
            counts += (self.matrix.codes.take(left, axis=1) != self.matrix.codes.take(right, axis=1)).sum(
                axis=1
            )
        return counts / (costs + _TOLERANCE) if counts.any() else None

    def _needed(self, kept: list[int], facts: list[int]) -> list[int]:
        """A minimal part of `facts` that suffices with `kept`. It drops late ones first (QuickXplain)."""
        if self.suffice(kept):
            return []
        if len(facts) == 1:
            return facts
        early, late = facts[: len(facts) // 2], facts[len(facts) // 2 :]
        late = self._needed(kept + early, late)
        return self._needed(kept + late, early) + late

    def _core(self, kept: list[int], facts: Sequence[int]) -> list[int]:
        """Those of `facts` without which the others and `kept` do not suffice."""
        if not facts or self.suffice(kept):
            return []
        if len(facts) == 1:
            return list(facts)
        early, late = facts[: len(facts) // 2], facts[len(facts) // 2 :]
        return self._core([*kept, *early], late) + self._core([*kept, *late], early)
