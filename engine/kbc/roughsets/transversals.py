"""Minimal transversals of clauses that are learned on the way.

The search is MMCS (Murakami and Uno, 2014). Each transversal of the clauses known so far is checked
against the table; one that fails yields a new clause, and the search goes on from the same node, as in
HPIValid (Birnick and others, 2020). So it finds exactly the reducts, and never compares all pairs.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kbc import jit
from kbc.jit import lowest_bit, popcount
from kbc.model.cases import Counts, Flags, Numbers
from kbc.roughsets import bitsets
from kbc.roughsets.bitsets import Sets
from kbc.roughsets.discernibility import Clauses
from kbc.roughsets.partitions import Levels, Partitions, close_pair, descend

_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)
_ONE = np.uint64(1)
_DEPTH, _CLAUSES, _FOUND = range(3)
_BATCH = 1 << 14
_LEAST_SLICE, _MOST_SLICE = 50_000, 100_000_000
"""The steps after which a search comes back to Python, where it can be compiled or interrupted."""


class Tree(NamedTuple):
    """The clauses, and the path to the node at hand. Rows by depth describe the set `path[:depth]`."""

    counters: Counts
    clauses: Sets
    """Word `w` of clause `c` is `clauses[w, c]`."""
    witnesses: Counts
    hits: Sets
    """For each fact, the clauses that hold it."""
    unhit: Sets
    once: Sets
    """By depth, the clauses that just one fact of the path hits. Each fact needs one to itself."""
    path: Counts
    chosen: Sets
    candidates: Sets
    """By depth, the facts that may still join."""
    branches: Sets
    """By depth, the facts of the clause to hit that are yet to be tried."""
    certain: Flags
    """By depth, whether that clause had just one candidate, which therefore keeps it to itself."""
    costs: Numbers
    spent: Numbers
    packed: Sets
    found: Sets


@jit.inlined
def _learn(tree: Tree, levels: Levels, depth: int) -> None:
    """Add a clause that the path misses."""
    clause = tree.counters[_CLAUSES]
    tree.counters[_CLAUSES] += 1
    left, right = close_pair(levels, depth, clause)
    tree.witnesses[0, clause], tree.witnesses[1, clause] = left, right
    for fact in range(len(tree.hits)):
        if levels.codes[fact, left] != levels.codes[fact, right]:
            tree.clauses[fact >> 6, clause] |= _BIT[fact & 63]
            tree.hits[fact, clause >> 6] |= _BIT[clause & 63]
    for level in range(depth + 1):
        tree.unhit[level, clause >> 6] |= _BIT[clause & 63]
    levels.work[0] += len(tree.hits) * (4 + depth)


@jit.inlined
def _keep_minimal(tree: Tree, depth: int, span: int) -> int:
    """Drop each candidate that would leave a fact of the path with no clause to itself. Returns the work."""
    once, work = tree.once[depth], 0
    for word in range(len(tree.clauses)):
        clauses, candidates = tree.clauses[word], tree.candidates[depth, word]
        for level in range(depth):
            if tree.certain[level]:
                continue
            hits, spoilers, part = tree.hits[tree.path[level]], candidates, 0
            while spoilers and part < span:
                own = once[part] & hits[part]
                while own and spoilers:
                    spoilers &= clauses[64 * part + lowest_bit(own)]
                    own &= own - _ONE
                    work += 2
                part += 1
            candidates &= ~spoilers
            work += part + 4
        tree.candidates[depth, word] = candidates
    return work


@jit.inlined
def _choose_clause(tree: Tree, depth: int, span: int) -> int:
    """Branch on the unhit clause with the fewest candidates. Returns the work."""
    clauses, candidates = tree.clauses, tree.candidates[depth]
    best, fewest, work = 0, len(tree.hits) + 1, 0
    for part in range(span):
        unhit = tree.unhit[depth, part]
        while unhit and fewest:
            clause, size = 64 * part + lowest_bit(unhit), 0
            unhit &= unhit - _ONE
            for word in range(len(candidates)):
                size += popcount(clauses[word, clause] & candidates[word])
            if size < fewest:
                best, fewest = clause, size
            work += 2 + len(candidates)
    for word in range(len(candidates)):
        tree.branches[depth, word] = clauses[word, best] & candidates[word]
        candidates[word] &= ~clauses[word, best]
    tree.certain[depth] = fewest == 1
    return work + span


@jit.inlined
def _keep_affordable(tree: Tree, depth: int, span: int, bound: float) -> int:
    """Drop the candidates that cannot lead to a set within `bound`. Returns the work.

    Unhit clauses that share no candidate each take a fact of their own, so their cheapest ones add up.
    """
    clauses, candidates, packed = tree.clauses, tree.candidates[depth], tree.packed[0]
    left, work = bound - tree.spent[depth], len(tree.hits)
    for word in range(len(candidates)):
        packed[word] = 0
    for part in range(span):
        unhit = tree.unhit[depth, part]
        while unhit and left >= 0:
            clause, apart, cheapest = 64 * part + lowest_bit(unhit), True, math.inf
            unhit &= unhit - _ONE
            for word in range(len(candidates)):
                if clauses[word, clause] & packed[word]:
                    apart = False
            work += 2 + len(candidates)
            if apart:
                for word in range(len(candidates)):
                    facts = clauses[word, clause] & candidates[word]
                    packed[word] |= facts
                    while facts:
                        cheapest = min(cheapest, tree.costs[64 * word + lowest_bit(facts)])
                        facts &= facts - _ONE
                left -= cheapest
    for fact in range(len(tree.hits)):
        if left < (0.0 if packed[fact >> 6] & _BIT[fact & 63] else tree.costs[fact]):
            candidates[fact >> 6] &= ~_BIT[fact & 63]
    return work


@jit.inlined
def _advance(tree: Tree, depth: int, span: int) -> int:
    """Go to the next node, from the one at `depth` or one above it. Returns its depth, or -1 at the end."""
    words = len(tree.clauses)
    while depth >= 0:
        for word in range(words):
            branches = tree.branches[depth, word]
            if branches:
                bit = _BIT[lowest_bit(branches)]
                fact = tree.path[depth] = 64 * word + lowest_bit(branches)
                for other in range(words):
                    tree.candidates[depth + 1, other] = tree.candidates[depth, other]
                    tree.chosen[depth + 1, other] = tree.chosen[depth, other]
                tree.chosen[depth + 1, word] |= bit
                tree.branches[depth, word] ^= bit
                tree.candidates[depth, word] |= bit  # Later branches may use it, but not earlier ones.
                tree.spent[depth + 1] = tree.spent[depth] + tree.costs[fact]
                hits, unhit, once = tree.hits[fact], tree.unhit[depth], tree.once[depth]
                next_unhit, next_once = tree.unhit[depth + 1], tree.once[depth + 1]
                for part in range(span):
                    next_unhit[part] = unhit[part] & ~hits[part]
                    next_once[part] = once[part] & ~hits[part] | unhit[part] & hits[part]
                return depth + 1
        depth -= 1
    return -1


@jit.lean
def _search(levels: Levels, tree: Tree, bound: float, room: int, until: int) -> None:
    """Go on until `room` sets are found, the work reaches `until`, or the clauses fill their arrays."""
    counters, work, depth = tree.counters, levels.work, tree.counters[_DEPTH]
    found = 0
    while depth >= 0 and found < room and work[0] < until and counters[_CLAUSES] < tree.clauses.shape[1]:
        span, leaf = (counters[_CLAUSES] + 63) >> 6, True
        work[0] += 10 + span
        for part in range(span):
            if tree.unhit[depth, part]:
                leaf = False
                break
        if tree.spent[depth] > bound:
            depth -= 1
        elif not leaf:
            work[0] += _keep_minimal(tree, depth, span)
            if bound < math.inf:
                work[0] += _keep_affordable(tree, depth, span, bound)
            work[0] += _choose_clause(tree, depth, span)
        elif levels.blocks[0] and descend(levels, tree.path, depth):
            _learn(tree, levels, depth)
            continue
        else:
            for word in range(len(tree.clauses)):
                tree.found[found, word] = tree.chosen[depth, word]
            found += 1
            depth -= 1
        depth = _advance(tree, depth, span)
    counters[_DEPTH], counters[_FOUND] = depth, found


class Search:
    """The minimal sets of facts that hit `clauses` and leave no mixed block, a batch at a time.

    There may be exponentially many. A set whose `costs` add up to more than `bound` is passed over, and
    the bound may be lowered between batches.
    """

    def __init__(self, partitions: Partitions, clauses: Clauses, costs: Numbers | None = None) -> None:
        self.partitions, self.bound = partitions, math.inf
        facts, count = partitions.facts, len(clauses.sets)
        height, words, flags = facts + 1, bitsets.words(facts), bitsets.unpack(clauses.sets, facts)
        self._tree = Tree(
            counters=np.array([0, count, 0], dtype=np.int64),
            clauses=clauses.sets.T,
            witnesses=clauses.witnesses.T,
            hits=bitsets.pack(flags.T),
            unhit=np.zeros((height, bitsets.words(count)), dtype=np.uint64),
            once=np.zeros((height, 0), dtype=np.uint64),
            path=np.zeros(height, dtype=np.int64),
            chosen=np.zeros((height, words), dtype=np.uint64),
            candidates=bitsets.pack(np.ones((1, facts), dtype=np.bool_)).repeat(height, axis=0),
            branches=np.zeros((height, words), dtype=np.uint64),
            certain=np.zeros(height, dtype=np.bool_),
            costs=np.ones(facts) if costs is None else costs,
            spent=np.zeros(height),
            packed=np.zeros((1, words), dtype=np.uint64),
            found=np.empty((_BATCH, words), dtype=np.uint64),
        )
        self._tree.unhit[0] = bitsets.pack(np.ones((1, count), dtype=np.bool_))[0]

    @property
    def done(self) -> bool:
        return bool(self._tree.counters[_DEPTH] < 0)

    @property
    def clauses(self) -> Clauses:
        """Those that were given and those learned. After a search with no bound, they absorb all others."""
        count = self._tree.counters[_CLAUSES]
        return Clauses(self._tree.clauses[:, :count].T.copy(), self._tree.witnesses[:, :count].T.copy())

    def batch(self, room: int, until: int) -> Sets:
        """At most `room` further sets, found before the work reaches `until`. There may be none yet."""
        if self._tree.counters[_CLAUSES] == self._tree.clauses.shape[1]:
            self._grow()
        work = self.partitions.work
        until = min(until, work + min(_LEAST_SLICE + work // 4, _MOST_SLICE))
        self.partitions.run(_search, self._tree, self.bound, min(room, _BATCH), until)
        return self._tree.found[: self._tree.counters[_FOUND]].copy()

    def _grow(self) -> None:
        tree, span = self._tree, 2 * bitsets.words(self._tree.clauses.shape[1]) + 8
        widths = {"clauses": 64 * span, "witnesses": 64 * span, "hits": span, "unhit": span, "once": span}
        wider = {}
        for name, width in widths.items():
            old = getattr(tree, name)
            wider[name] = np.zeros((len(old), width), dtype=old.dtype)
            wider[name][:, : old.shape[1]] = old
        self._tree = tree._replace(**wider)
