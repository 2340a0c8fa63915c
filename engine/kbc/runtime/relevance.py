"""Whether a fact matters: are there two completions that differ in nothing else and end differently?

Sampling finds most that do. For the rest, the steps are walked beside a twin with its own copy of the fact.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from operator import and_

from kbc.model.atoms import Box, bits
from kbc.runtime.completions import Masks, Plan, Slot, Step, run
from kbc.runtime.matching import Result, lowest
from kbc.runtime.splitting import Budget, Exhausted

_FRUITLESS = 40
"""Sampling ends after this many completions in a row that show nothing new."""


def plainly_matter(step: Step, bounds: Box, places: Sequence[int]) -> set[str]:
    """Facts that random completions show to matter, for a table that reads no open output.

    One completion tries every fact at once, which a table of hundreds of facts needs.
    """
    matcher, dice, found, fruitless = step.matcher, random.Random(0), set[str](), 0
    lookups = {name: matcher.lookups[name] for name in step.reads}
    turning = {name: step.doubt & ~lookup.reach(bounds[name])[1] for name, lookup in lookups.items()}
    while fruitless < _FRUITLESS and len(found) < len(lookups):
        aim = dice.choice([name for name in lookups if name not in found])
        inside = matcher.boxes[_any_bit(turning[aim], dice)]
        rows = [it.rows[_any_bit(bounds[name] & inside.get(name, -1), dice)] for name, it in lookups.items()]
        before = accumulate(rows, and_, initial=step.doubt | step.certain)
        after = list(accumulate(reversed(rows), and_, initial=-1))[-2::-1]
        fruitless += 1
        for (name, lookup), left, right in zip(lookups.items(), before, after, strict=False):
            if name not in found and (near := left & right & turning[name]):
                admitted = matcher.boxes[lowest(near)][name]
                atoms = (_any_bit(bounds[name] & side, dice) for side in (admitted, ~admitted))
                one, other = (matcher.result(left & right & lookup.rows[atom]) for atom in atoms)
                if _shown(one, places) != _shown(other, places):
                    found.add(name)
                    fruitless = 0
    return found


def _any_bit(bitset: int, dice: random.Random) -> int:
    low = lowest(bitset)
    return lowest(bitset & -(1 << low + int(dice.random() * (bitset.bit_length() - low))))


def _shown(result: Result, places: Sequence[int]) -> object:
    return [result.outcome[place] for place in places] if result.outcome else result.status


def matters(plan: Plan, fact: str, steps: Sequence[Step], places: Sequence[int], budget: Budget) -> bool:
    """Whether `fact` can change the outputs at `places` of the last step.

    Each place where the twins can part is first tried briefly, so that a hard one does not hide an easy one.
    """
    budget.spend(len(steps))
    twins = _Twins(fact, steps, places)
    starts, patience = _partings(plan, fact, steps), 32 * len(twins.steps)
    while True:
        hard = []
        for start in starts:
            budget.spend()
            trial = Budget(granted := min(patience, budget.left))
            hard.append(start)
            with suppress(Exhausted):
                parted = twins.part(start, trial)
                hard.pop()
                if parted:
                    budget.left -= granted - trial.left
                    return True
            budget.left -= granted - trial.left
        if not hard:
            return False
        starts, patience = iter(hard), 8 * patience


def _partings(plan: Plan, fact: str, steps: Sequence[Step]) -> Iterator[Masks]:
    """Where twins first part, some box matches one of them and fails the other only in `fact`."""
    bounds, inputs, tried = plan.bounds, set(plan.inputs(steps)), set()
    for step in (step for step in steps if fact in step.reads):
        for bit in bits(step.doubt & ~step.matcher.lookups[fact].reach(bounds[fact])[1]):
            conditions = step.matcher.boxes[bit].items()
            inside = {name: bounds[name] & mask for name, mask in conditions if name in inputs}
            if (key := tuple(inside.items())) not in tried:
                tried.add(key)
                start: Masks = dict((bounds | inside).items())
                start[fact,] = bounds[fact] & ~inside[fact]
                yield start


class _Twins:
    def __init__(self, fact: str, steps: Sequence[Step], places: Sequence[int]) -> None:
        self._fact, self._places = fact, places
        self.steps: list[Step] = []
        self._forks = set()
        twins: dict[str, Slot] = {fact: (fact,)}
        for step in steps:
            self.steps.append(replace(step, avoiding=True))
            if not twins.keys().isdisjoint(step.reads):
                twins |= {name: (name,) for name in step.writes}
                reads, writes = (
                    {name: twins.get(name, name) for name in names} for names in (step.reads, step.writes)
                )
                self._forks.add(len(self.steps) - 1)
                self.steps.append(replace(step, reads=reads, writes=writes, avoiding=True))
        depths = list(enumerate(self.steps))
        self._last_read = {name: depth for depth, step in depths for name in step.reads if name in twins}
        self._written = {name: depth for depth, step in depths for name in step.writes}

    def part(self, start: Masks, budget: Budget) -> bool:
        ways = run(self.steps, start, budget, distinct=True, hopeless=self._rejoined)
        return any(_shown(ends[-1], self._places) != _shown(ends[-2], self._places) for _, ends in ways)

    def _rejoined(self, depth: int, masks: Masks) -> bool:
        """Whether the twins agree on everything that is still to be read."""
        if depth not in self._forks or depth <= self._last_read[self._fact]:
            return False
        pending = (
            name for name, last in self._last_read.items() if self._written.get(name, depth) < depth <= last
        )
        return all(masks[name] == masks[name,] for name in pending)
