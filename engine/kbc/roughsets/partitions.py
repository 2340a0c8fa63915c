"""Partitions of the classes by some of the facts, which keep only the blocks of mixed decision.

A set of facts preserves the decision exactly when no such block is left. Refining is stable and starts
from classes in the order of their decisions, so a block is mixed if its first and last class differ.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kbc import jit
from kbc.model.cases import Codes, Counts, Flags

F = TypeVar("F", bound=Callable[..., Any])
Indices = NDArray[np.uint32]
"""Unsigned, so that compiled code need not look for negative indices."""
Members = NDArray[np.uint64]
"""The index of a class in the low half of a word, and its decision in the high half."""

_INDEX = np.uint64(0xFFFF_FFFF)
_NONE = np.uint64(0)
_NEARBY = 2048
"""How many classes the search for a close pair follows."""


class Levels(NamedTuple):
    """A stack of partitions: level `d` is that by the facts `path[:d]`. The last two levels are scratch."""

    codes: Indices
    narrow: NDArray[np.uint8]
    fits: Flags
    """The codes of a fact that fit a byte are read from `narrow`, which fits a cache better."""
    members: Members
    """For each level, the classes of its blocks, one block after the other."""
    ends: Indices
    """For each level, 0 and then where each block ends."""
    blocks: Counts
    path: Counts
    """The facts of the levels that are up to date, followed by -1."""
    joined: Counts
    """For each fact, where it last stood in the path."""
    values: Indices
    tally: Indices
    """For each code: its count in the block at hand, which is 0 between blocks, and two numbers more."""
    firsts: Indices
    work: Counts
    """The steps taken so far."""


def form_of(function: F, work: float) -> F:
    """A kernel of this package, interpreted or compiled. They share their code, so they switch together."""
    return function if jit.choose(refine, work) is refine else jit.compiled(function)


@jit.inlined
def _gather(levels: Levels, fact: int, members: Members, count: int) -> None:
    """Look up the codes of the first members. In a loop of its own, the cache misses overlap."""
    values, wide, narrow = levels.values, levels.codes[fact], levels.narrow[fact]
    if levels.fits[fact]:
        for place in range(count):
            values[place] = narrow[members[place] & _INDEX]
    else:
        for place in range(count):
            values[place] = wide[members[place] & _INDEX]


@jit.lean
def refine(levels: Levels, source: int, blocks: int, fact: int, target: int) -> None:
    """Split the first `blocks` blocks of one level by a fact, and make the mixed parts another level."""
    values, firsts = levels.values, levels.firsts
    count, last, free, stride = levels.tally[0], levels.tally[1], levels.tally[1], levels.tally[2]
    members, ends = levels.members[source], levels.ends[source]
    parts, part_ends = levels.members[target], levels.ends[target]
    _gather(levels, fact, members, ends[blocks])
    size = made = 0
    for block in range(blocks):
        start, end = ends[block], ends[block + 1]
        if end - start == 2:
            parts[size], parts[size + 1], part_ends[made + 1] = members[start], members[start + 1], size + 2
            together = int(values[start] == values[start + 1])
            size, made = size + 2 * together, made + together
            continue
        kinds, before = _NONE, made
        for place in range(start, end):
            value = values[place]
            firsts[kinds] = last[value] = place
            kinds += np.uint64(count[value] == 0)
            count[value] += 1
        for kind in range(kinds):
            value = values[firsts[kind]]
            mixed = int(members[firsts[kind]] ^ members[last[value]] > _INDEX)
            # The members of a pure part all go to one spare place, which saves a branch for each.
            stride[value], free[value] = mixed, size if mixed else len(parts) - 1
            size += mixed * int(count[value])
            part_ends[made + 1] = size
            made += mixed
            count[value] = 0
        if made > before:
            for place in range(start, end):
                value = values[place]
                spot = free[value]
                free[value] = spot + stride[value]
                parts[spot] = members[place]
    levels.blocks[target] = made
    levels.work[0] += 8 + 3 * int(ends[blocks]) + 2 * size


@jit.lean
def descend(levels: Levels, facts: Counts, depth: int) -> bool:
    """Bring the levels to `facts[:depth]`, keeping the shared prefix. True if a mixed block is left."""
    for level in range(depth):
        if levels.blocks[level] == 0:
            return False
        if levels.path[level] != facts[level]:
            levels.path[level], levels.path[level + 1], levels.joined[facts[level]] = facts[level], -1, level
            refine(levels, level, levels.blocks[level], facts[level], level + 1)
    return bool(levels.blocks[depth] > 0)


@jit.lean
def close_pair(levels: Levels, depth: int, start: int) -> tuple[int, int]:
    """Two classes of a mixed block that differ in decision and in few facts.

    It refines by every further fact, from `start` on, that leaves a mixed block. Unless the level has more
    than `_NEARBY` classes, no other pair differs in only some of this one's facts.
    """
    facts, level, spare = len(levels.codes), depth, len(levels.blocks) - 1
    for step in range(facts):
        ends, fact, blocks = levels.ends[level], (start + step) % facts, 1
        while blocks < levels.blocks[level] and ends[blocks] < _NEARBY:
            blocks += 1
        if ends[blocks] == 2:
            break
        if levels.joined[fact] >= depth or levels.path[levels.joined[fact]] != fact:
            target = spare - 1 if level == spare else spare
            refine(levels, level, blocks, fact, target)
            if levels.blocks[target]:
                level = target
    members = levels.members[level]
    return int(np.int64(members[0] & _INDEX)), int(np.int64(members[levels.ends[level, 1] - 1] & _INDEX))


class Partitions:
    """The partitions of some classes, whose `codes` are points. Calls that share a prefix share its work."""

    def __init__(self, codes: Codes, decisions: Codes) -> None:
        """A class with a negative decision takes no part."""
        present = np.flatnonzero(decisions >= 0)
        order = np.sort(decisions[present].astype(np.int64) << 32 | present)
        self.facts, self.size = len(codes), len(order)
        highest = codes.max(axis=1, initial=0)
        height, values = self.facts + 3, int(highest.max(initial=0)) + 1
        self.levels = levels = Levels(
            codes=np.ascontiguousarray(codes).view(np.uint32),
            narrow=codes.astype(np.uint8, order="C"),
            fits=highest < 256,
            members=np.empty((height, self.size + 2), dtype=np.uint64),
            ends=np.empty((height, self.size // 2 + 2), dtype=np.uint32),
            blocks=np.zeros(height, dtype=np.int64),
            path=np.full(height, -1, dtype=np.int64),
            joined=np.zeros(self.facts, dtype=np.int64),
            values=np.empty(self.size, dtype=np.uint32),
            tally=np.zeros((3, values), dtype=np.uint32),
            firsts=np.empty(values + 1, dtype=np.uint32),
            work=np.zeros(1, dtype=np.int64),
        )
        levels.ends[:, 0] = 0
        levels.members[0, : self.size], levels.ends[0, 1] = order, self.size
        levels.blocks[0] = self.size > 0 and order[0] ^ order[-1] > _INDEX

    @property
    def work(self) -> int:
        return int(self.levels.work[0])

    def charge(self, steps: int) -> None:
        """Count work that was done outside the kernels."""
        self.levels.work[0] += steps

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call a kernel on the levels, and count what it did towards compiling."""
        before = self.work
        result = form_of(function, self.size)(self.levels, *arguments)
        form_of(function, self.work - before)
        return result

    def mixed(self, facts: Sequence[int]) -> bool:
        """Whether two classes with different decisions agree on all of `facts`."""
        return bool(self.run(descend, np.array(facts, dtype=np.int64), len(facts)))

    def pair(self, facts: Sequence[int], start: int = 0) -> tuple[int, int] | None:
        """Two such classes that differ in few other facts, if there are any."""
        return self.run(close_pair, len(facts), start) if self.mixed(facts) else None

    def sample(self, facts: Sequence[int], count: int) -> tuple[Counts, Counts]:
        """Up to `count` such pairs, spread evenly over the mixed blocks, of which there must be one."""
        depth, levels = len(facts), self.levels
        ends = levels.ends[depth, : levels.blocks[depth] + 1].astype(np.int64)
        members = levels.members[depth]
        places = np.linspace(0, ends[-1] - 1, min(count, ends[-1])).astype(np.int64)
        block = np.searchsorted(ends, places, side="right")
        starts, stops = ends[block - 1], ends[block]
        left = members[places]
        right = members[starts + places * _SCATTER % (stops - starts)]
        for fallback in (starts, stops - 1):
            right = np.where(left ^ right <= _INDEX, members[fallback], right)
        self.charge(4 * len(places) * self.facts + 20_000)
        return (left & _INDEX).astype(np.int64), (right & _INDEX).astype(np.int64)


_SCATTER = 2_654_435_761
"""A large prime, which sends neighbouring places far apart."""
