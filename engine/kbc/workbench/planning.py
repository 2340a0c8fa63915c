"""Which fact to ask for next, so that the outcome is settled at the least expected cost.

The search tries each first question, and after it the `width` most promising questions at every turn. The
width doubles while work is left, so a small problem is solved exactly, and a large one by greedy rollouts.
"""

from __future__ import annotations

import math
from contextlib import suppress

from kbc.model.atoms import Box
from kbc.runtime.completions import Chain, Plan, Step
from kbc.runtime.matching import lowest
from kbc.runtime.splitting import Budget, Exhausted, uncovered
from kbc.workbench.population import Sample

WORK = 400_000
"""The lookups in the rules' bitsets that choosing one question may take."""
_PARTS = 50
_HORIZON = 100
"""Questions further ahead are left out of the estimate."""

_Replies = frozenset[tuple[str, int]]


def best_question(chain: Chain, box: Box, sample: Sample) -> str:
    """The fact to ask for first, of those that `sample` has replies to."""
    search = _Search(chain, box, sample)
    names = list(dict.fromkeys([*search.ranked(frozenset(), sample.everyone), *sample.replies]))
    least, width = math.inf, 1
    with suppress(Exhausted):
        while width < 2 * len(sample.replies):
            search.widen(width)
            for name in list(names):
                cost = search.cost_of_asking(name, frozenset(), sample.everyone, least)
                if cost < least:
                    least, names = cost, [name, *(other for other in names if other != name)]
            width *= 2
    return names[0]


class _Search:
    """Costs are totals over `people`, the inputs of the sample that gave the `replies` so far."""

    def __init__(self, chain: Chain, box: Box, sample: Sample) -> None:
        self._chain, self._box, self._replies = chain, box, sample.replies
        self._finals = dict.fromkeys(chain.base.producers[name].name for name in chain.base.finals)
        self._work, self._width = WORK, 1
        self._ranked: dict[_Replies, list[str]] = {}
        self._costs: dict[_Replies, float] = {}

    def widen(self, width: int) -> None:
        self._width, self._costs = width, {}

    def cost_of_asking(self, name: str, replies: _Replies, people: int, bound: float) -> float:
        """What it costs to ask `name` and go on from there; or some cost that is no less than `bound`."""
        total = self._chain.base.facts[name].cost * people.bit_count()
        self._work -= 3 * len(self._replies[name])
        for mask, givers in self._replies[name].items():
            if total < bound and people & givers:
                total += self._cost_of_settling(replies | {(name, mask)}, people & givers)
        return total

    def _cost_of_settling(self, replies: _Replies, people: int) -> float:
        if replies not in self._costs:
            if self._work < 0:
                raise Exhausted
            names = self.ranked(replies, people)[: self._width] if len(replies) < _HORIZON else []
            least = math.inf if names else 0
            for name in names:
                least = min(least, self.cost_of_asking(name, replies, people, least))
            self._costs[replies] = least
        return self._costs[replies]

    def ranked(self, replies: _Replies, people: int) -> list[str]:
        """The facts on which a rule is still in doubt, those that clear most doubt for their cost first."""
        if replies not in self._ranked:
            asked, facts = dict(replies), self._chain.base.facts
            plan = Plan(self._chain, self._box | asked)
            for matcher in self._chain.matchers.values():
                self._work -= 10 + len(matcher.lookups)
                plan.take(matcher)
            gains: dict[str, float] = {}
            unsettled = [name for name in self._finals if name in plan.open and not self._covered(plan, name)]
            for step in plan.steps(unsettled):
                names = [name for name in step.reads if name in self._replies and name not in asked]
                for name, gain in self._gains(step, plan.bounds, names, people).items():
                    gains[name] = gains.get(name, 0) + gain
            self._ranked[replies] = sorted(gains, key=lambda name: facts[name].cost / (gains[name] + 1e-9))
        return self._ranked[replies]

    def _covered(self, plan: Plan, table: str) -> bool:
        """Whether rules with one outcome cover all that is left between them, though none does alone."""
        step = plan.open[table]
        matcher = step.matcher
        rivals = (step.doubt | step.certain) & ~matcher.alike[matcher.outcomes[lowest(step.doubt)]]
        if rivals or step.doubt.bit_count() < 2 or not (matcher.first or matcher.agrees):
            return False
        budget, covered = Budget(_PARTS), False
        with suppress(Exhausted):
            covered = next(uncovered(matcher, plan.bounds, step.doubt, budget), None) is None
        self._work -= len(matcher.lookups) + 10 * (_PARTS - budget.left)
        return covered

    def _gains(self, step: Step, bounds: Box, names: list[str], people: int) -> dict[str, float]:
        """For each fact, by how many bits its answer shrinks the count of one table's doubtful boxes."""
        matcher, doubt = step.matcher, step.doubt
        unsure = {name: doubt & ~matcher.lookups[name].reach(bounds[name])[1] for name in step.reads}
        once = twice = 0
        for boxes in unsure.values():
            once, twice = once | boxes, twice | once & boxes
        gains, before = dict.fromkeys(names, 0.0), 1 + doubt.bit_count()
        for name in names:
            self._work -= 2 * len(self._replies[name])
            for mask, givers in self._replies[name].items():
                if count := (people & givers).bit_count():
                    some, every = matcher.lookups[name].reach(mask)
                    certain = step.certain | unsure[name] & ~twice & every
                    left = matcher.doubt(doubt & some | step.certain, certain)
                    after = 1 + left.bit_count() - (left & unsure[name]).bit_count() / 3
                    gains[name] += count * math.log2(before / after)
        return gains
