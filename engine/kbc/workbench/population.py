"""Who is likely to be answering: a sample of complete inputs, drawn as often as the cases occur."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from random import Random
from typing import NamedTuple

from kbc.model.atoms import Axis, Box, bits
from kbc.model.facts import Entry
from kbc.model.rules import Table
from kbc.runtime.completions import Chain
from kbc.runtime.matching import bitset_of

_FEWEST, _MOST = 256, 2048
"""The size of a sample."""


class Sample(NamedTuple):
    everyone: int
    """A bit for each input."""
    replies: dict[str, dict[int, int]]
    """For each fact, the inputs that give each mask. One mask stands for all that no rule tells from it."""


class _Pattern(NamedTuple):
    box: Box
    weight: int


class Population:
    """A table's inputs follow its cases; where no case fits, its rules' support; and otherwise chance."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        induced = [table for table in chain.base.tables if table.evidence]
        self._patterns = [(list(self._cases(table)), list(self._rules(table))) for table in induced]

    def sample(self, box: Box, facts: Sequence[str]) -> Sample:
        """Inputs within `box`, as far as `facts` go. The same arguments give the same sample."""
        random = Random(0)
        fitting = (_within(cases, box) or _within(rules, box) for cases, rules in self._patterns)
        groups = [patterns for patterns in fitting if patterns]
        total = sum(pattern.weight for pattern in groups[0]) if groups else 2 * _FEWEST
        size = min(total * -(-_FEWEST // total), _MOST)
        drawn = [_drawn(patterns, size, random) for patterns in groups]
        replies = {}
        for name in facts:
            axis = self._chain.space.axes[name]
            allowed = box.get(name, axis.whole)
            boxes: list[Box] = next(
                (boxes for boxes in drawn if any(name in each for each in boxes)), [{}] * size
            )
            options = cache(partial(self._options, axis, {}))
            givers = defaultdict(list)
            for place, each in enumerate(boxes):
                givers[random.choice(options(each.get(name, allowed) & allowed))].append(place)
            replies[name] = {mask: bitset_of(places, size) for mask, places in givers.items()}
        return Sample((1 << size) - 1, replies)

    def _options(
        self, axis: Axis, standing_for: dict[tuple[tuple[int, int], ...], int], mask: int
    ) -> list[int]:
        """The replies within `mask`, each as the first one met that the same rules admit."""
        lookups = [
            m.lookups[axis.fact.name] for m in self._chain.matchers.values() if axis.fact.name in m.lookups
        ]
        replies = [1 << atom for atom in bits(mask & axis.real)] + [axis.blank] * bool(mask & axis.blank)
        return [
            standing_for.setdefault(tuple(each.reach(reply) for each in lookups), reply) for reply in replies
        ]

    def _cases(self, table: Table) -> Iterator[_Pattern]:
        cases, axes = table.evidence.cases if table.evidence else (), self._chain.space.axes
        read = self._chain.matchers[table.name].lookups
        columns = [(place, name) for place, name in enumerate(table.inputs) if name in read]

        @cache
        def mask(name: str, entry: Entry) -> int:
            return axes[name].given(entry)

        for row in Random(0).sample(range(len(cases)), min(len(cases), _MOST)):
            case = cases[row]
            yield _Pattern({name: mask(name, case.entries[place]) for place, name in columns}, case.weight)

    def _rules(self, table: Table) -> Iterator[_Pattern]:
        matcher = self._chain.matchers[table.name]
        for box, place in zip(matcher.boxes, matcher.rule_of, strict=True):
            yield _Pattern(box, max(table.rules[place].support, 1))
        if table.rules and table.rules[-1].otherwise:
            yield _Pattern({}, max(table.rules[-1].support, 1))


def _within(patterns: list[_Pattern], box: Box) -> list[_Pattern]:
    for name, mask in box.items():
        patterns = [pattern for pattern in patterns if pattern.box.get(name, mask) & mask]
    return patterns


def _drawn(patterns: list[_Pattern], size: int, random: Random) -> list[Box]:
    """Each pattern as often as its share of the weight, in random order."""
    ends = list(accumulate(pattern.weight for pattern in patterns))
    boxes = [patterns[bisect_right(ends, draw * ends[-1] // size)].box for draw in range(size)]
    random.shuffle(boxes)
    return boxes
