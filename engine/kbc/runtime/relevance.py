"""Whether a fact matters: are there two completions that differ in nothing else and end differently?

The steps are walked beside a twin of them that has its own copy of the fact.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from kbc.model.atoms import bits
from kbc.runtime.completions import Masks, Plan, Slot, Step, run
from kbc.runtime.matching import Result
from kbc.runtime.splitting import Budget, Exhausted


def matters(plan: Plan, fact: str, steps: Sequence[Step], places: Sequence[int], budget: Budget) -> bool:
    """Whether `fact` can change the outputs at `places` of the last step.

    Each place where the twins can part is first tried briefly, so that a hard one does not hide an easy one.
    """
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
        return any(self._shown(results[-1]) != self._shown(results[-2]) for _, results in ways)

    def _shown(self, result: Result) -> object:
        return [result.outcome[place] for place in self._places] if result.outcome else result.status

    def _rejoined(self, depth: int, masks: Masks) -> bool:
        """Whether the twins agree on everything that is still to be read."""
        if depth not in self._forks or depth <= self._last_read[self._fact]:
            return False
        pending = (
            name for name, last in self._last_read.items() if self._written.get(name, depth) < depth <= last
        )
        return all(masks[name] == masks[name,] for name in pending)
