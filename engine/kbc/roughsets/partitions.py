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
from kbc.model.cases import Codes, Counts

F = TypeVar("F", bound=Callable[..., Any])
Indices = NDArray[np.uint32]
"""Unsigned, so that compiled code need not look for negative indices."""

_NEARBY = 2048
"""How many classes the search for a close pair follows."""


class Levels(NamedTuple):
    """A stack of partitions: level `d` is that by the facts `path[:d]`. The last two levels are scratch."""

    codes: Indices
    decisions: Codes
    members: Indices
    """For each level, the classes of its blocks, one block after the other."""
    ends: Indices
    """For each level, 0 and then where each block ends."""
    blocks: Counts
    path: Counts
    """The facts of the levels that are up to date, followed by -1."""
    values: Indices
    tally: Indices
    """For each code: its count in the block at hand, which is 0 between blocks; its first and last class."""
    seen: Indices
    work: Counts
    """The steps taken so far."""


def form_of(function: F, work: float) -> F:
    """A kernel of this package, interpreted or compiled. They share their code, so they switch together."""
    return function if jit.choose(refine, work) is refine else jit.compiled(function)


@jit.kernel
def refine(levels: Levels, source: int, blocks: int, fact: int, target: int) -> None:
    """Split the first `blocks` blocks of one level by a fact, and make the mixed parts another level."""
    column, decisions, values, seen = levels.codes[fact], levels.decisions, levels.values, levels.seen
    count, first, last = levels.tally[0], levels.tally[1], levels.tally[2]
    members, ends = levels.members[source], levels.ends[source]
    parts, part_ends = levels.members[target], levels.ends[target]
    for place in range(ends[blocks]):  # A loop of its own lets the cache misses overlap.
        values[place] = column[members[place]]
    size = made = 0
    for block in range(blocks):
        start, end = ends[block], ends[block + 1]
        if end - start == 2:
            parts[size], parts[size + 1], part_ends[made + 1] = members[start], members[start + 1], size + 2
            together = int(values[start] == values[start + 1])
            size, made = size + 2 * together, made + together
            continue
        kinds = 0
        for place in range(start, end):
            value = values[place]
            seen[kinds] = value
            kinds += int(count[value] == 0)
            count[value] += 1
            last[value] = members[place]
        for place in range(end - start):
            first[values[end - 1 - place]] = members[end - 1 - place]
        before = made
        for kind in range(kinds):  # Now `last` becomes the next free place of a part, and `first` the stride.
            value = seen[kind]
            mixed = int(decisions[first[value]] != decisions[last[value]])
            first[value], last[value] = mixed, size if mixed else len(parts) - 1
            size += mixed * int(count[value])
            part_ends[made + 1] = size
            made += mixed
            count[value] = 0
        if made > before:
            for place in range(start, end):
                value = values[place]
                parts[last[value]] = members[place]
                last[value] += first[value]
    levels.blocks[target] = made
    levels.work[0] += 8 + 3 * int(ends[blocks]) + 2 * size


@jit.kernel
def descend(levels: Levels, facts: Counts, depth: int) -> bool:
    """Bring the levels to `facts[:depth]`, keeping the shared prefix. True if a mixed block is left."""
    for level in range(depth):
        if levels.blocks[level] == 0:
            return False
        if levels.path[level] != facts[level]:
            levels.path[level], levels.path[level + 1] = facts[level], -1
            refine(levels, level, levels.blocks[level], facts[level], level + 1)
    return bool(levels.blocks[depth] > 0)


@jit.kernel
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
        used = False
        for above in range(depth):
            used |= levels.path[above] == fact
        if not used:
            target = spare - 1 if level == spare else spare
            refine(levels, level, blocks, fact, target)
            if levels.blocks[target]:
                level = target
    return int(levels.members[level, 0]), int(levels.members[level, levels.ends[level, 1] - 1])


class Partitions:
    """The partitions of some classes, whose `codes` are points. Calls that share a prefix share its work."""

    def __init__(self, codes: Codes, decisions: Codes) -> None:
        """A class with a negative decision takes no part."""
        small = decisions.astype(np.int16) if decisions.max(initial=0) < 1 << 15 else decisions
        order = np.argsort(small, kind="stable")[np.count_nonzero(decisions < 0) :]
        self.facts, self.size = len(codes), len(order)
        height, values = self.facts + 3, int(codes.max(initial=0)) + 1
        self.levels = levels = Levels(
            codes=np.ascontiguousarray(codes).view(np.uint32),
            decisions=np.ascontiguousarray(decisions),
            members=np.empty((height, self.size + 2), dtype=np.uint32),
            ends=np.empty((height, self.size // 2 + 2), dtype=np.uint32),
            blocks=np.zeros(height, dtype=np.int64),
            path=np.full(height, -1, dtype=np.int64),
            values=np.empty(self.size, dtype=np.uint32),
            tally=np.zeros((3, values), dtype=np.uint32),
            seen=np.empty(values + 1, dtype=np.uint32),
            work=np.zeros(1, dtype=np.int64),
        )
        levels.ends[:, 0] = 0
        levels.members[0, : self.size], levels.ends[0, 1] = order, self.size
        levels.blocks[0] = self.size > 0 and decisions[order[0]] != decisions[order[-1]]

    @property
    def work(self) -> int:
        return int(self.levels.work[0])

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

    def sample(self, facts: Sequence[int], count: int) -> tuple[Indices, Indices]:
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
            right = np.where(levels.decisions[left] == levels.decisions[right], members[fallback], right)
        levels.work[0] += 4 * len(places) * self.facts + 20_000
        return left, right


_SCATTER = 2_654_435_761
"""A large prime, which sends neighbouring places far apart."""
