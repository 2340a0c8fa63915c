"""The verdict of each table over all completions of an input, and the facts on which the outcome depends."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from kbc.model.atoms import Box, bits
from kbc.model.rules import Outcome, Status
from kbc.model.values import Value
from kbc.runtime.answers import Verdict, in_order
from kbc.runtime.completions import Chain, Plan, Step, run
from kbc.runtime.matching import Matcher, Output, Result
from kbc.runtime.relevance import matters, plainly_matter
from kbc.runtime.splitting import Budget, Exhausted

STATUS_WORK = 200_000
"""The parts that one decision may look at to prove that tables end alike."""
DETAIL_WORK = 40_000
"""The parts that it may look at for the candidates, and again for the facts that matter."""
_LEAST_WORK = 500
"""What each table and each fact gets even when the others have spent the rest."""


class Survey:
    """All completions of `box` through the chain. If `brief`, only statuses and settled values are sought."""

    def __init__(self, chain: Chain, box: Box, brief: bool = False) -> None:
        self.exact = True
        self._plan, self._brief = Plan(chain, box), brief
        self._status_work, self._detail_work = STATUS_WORK, DETAIL_WORK
        matchers = (m for m in chain.matchers.values() if not all(name in box for name in m.table.outputs))
        self.verdicts = [self._verdict(matcher) for matcher in matchers]

    def _verdict(self, matcher: Matcher) -> Verdict:
        plan, table, facts = self._plan, matcher.table, self._plan.chain.base.facts
        taken = plan.take(matcher)
        verdict = Verdict.of(table, facts, taken) if isinstance(taken, Result) else self._explore(taken)
        if verdict.status is Status.DECIDED and verdict.rules and verdict.rules[-1].otherwise:
            # An ELSE does not fire for want of a fact: rules that give the same may fire in its place.
            places = sorted({matcher.rule_of[bit] for bit in bits(matcher.reach(plan.bounds)[0])})
            verdict = replace(verdict, rules=(*(table.rules[place] for place in places), table.rules[-1]))
        if any(name in plan.box for name in table.outputs):
            undecided = {name: value for name, value in table.undecided.items() if name not in plan.box}
            verdict = replace(
                verdict,
                table=replace(table, undecided=undecided),
                settled=tuple(pair for pair in verdict.settled if pair[0] not in plan.box),
                candidates=tuple(pair for pair in verdict.candidates if pair[0] not in plan.box),
            )
        return verdict

    def _explore(self, step: Step) -> Verdict:
        plan, matcher, name = self._plan, step.matcher, step.matcher.table.name
        seen, complete = _Endings(step, len(plan.inputs([step])) == len(step.reads)), False
        budget = Budget(granted := max(self._status_work, _LEAST_WORK))
        try:
            ways = run(plan.steps([name]), plan.bounds, budget, distinct=True, skip=seen.adds_nothing)
            for _, results in ways:
                seen.add(results[-1])
                if seen.varied:
                    break
            self._status_work -= granted - budget.left
            if not (seen.varied and self._brief):
                budget.left = granted = max(self._detail_work, _LEAST_WORK)
                while not seen.adds_nothing(seen.prospects) and (way := next(ways, None)):
                    seen.add(way[1][-1])
                self._detail_work -= granted - budget.left
                complete = True
        except Exhausted:
            self.exact, self._detail_work = False, 0
            self._status_work *= seen.varied
        if complete and len(seen.results) == 1:
            del plan.open[name]
            (result,) = seen.results.values()
            plan.narrow(matcher, matcher.passed_on(result))
            return Verdict.of(matcher.table, plan.chain.base.facts, result)
        if complete and not seen.varied:
            plan.narrow(matcher, seen.bounds())
        return seen.verdict(complete)

    def needs(self) -> list[str]:
        """The facts for which two completions that differ in nothing else end differently.

        A fact whose share of the work does not settle this is listed too.
        """
        plan, base = self._plan, self._plan.chain.base
        found: set[str] = set()
        doubts = []
        for verdict in self.verdicts:
            outputs = verdict.table.outputs
            finals = [name for name in outputs if name in base.finals and name not in plan.box]
            if places := [outputs.index(name) for name in finals if verdict.status_of(name) is Status.NEEDS]:
                steps = plan.steps([verdict.table.name])
                read = plan.inputs(steps)
                if len(read) == 1 and self.exact:
                    found.update(read)
                elif read == list(steps[-1].reads):
                    found |= plainly_matter(steps[-1], plan.bounds, places)
                doubts += [(fact, steps, places) for fact in read if fact not in found]
        work = DETAIL_WORK
        for done, (fact, steps, places) in enumerate(doubts):
            if fact not in found:
                budget = Budget(granted := max(2 * work // (len(doubts) - done + 1), _LEAST_WORK))
                try:
                    found.update([fact] * matters(plan, fact, steps, places, budget))
                except Exhausted:
                    found.add(fact)
                    self.exact = False
                work -= granted - budget.left
        found = found or {fact for fact, _, _ in doubts}  # The status itself ran out of work.
        return [name for name in base.facts if name in found]


class _Endings:
    """The endings of one table that a walk has shown so far."""

    def __init__(self, step: Step, free: bool) -> None:
        """The step is `free` if it reads no open output, so that each of its boxes matches somewhere."""
        self.matcher = matcher = step.matcher
        self.results: dict[object, Result] = {}
        self.prospects = matcher.prospects(step.doubt, step.certain)
        self.varied = False
        """Whether every output has been seen to end in two ways."""
        self._ends: list[set[Output | Status]] = [set() for _ in matcher.table.outputs]
        self._values: list[set[Value]] = [set() for _ in matcher.table.outputs]
        self._computed = matcher.table.hit.aggregates and not matcher.first
        self._unseen = -1 if self._computed else (1 << len(matcher.outcomes)) - 1
        """The prospects whose values are not yet among the candidates."""
        if free and not matcher.first and not self._computed:
            self._note({matcher.outcomes[bit] for bit in bits(self.prospects & matcher.everything)})

    def _note(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._unseen &= ~self.matcher.alike[outcome]
            for values, value in zip(self._values, outcome, strict=True):
                values.add(value)

    def add(self, result: Result) -> None:
        known = self.results.get(result.ending, result)
        rules = known.rules if known.rules == result.rules else tuple(sorted({*known.rules, *result.rules}))
        self.results[result.ending] = known._replace(
            rules=rules, inherited=known.inherited and result.inherited
        )
        for place, ends in enumerate(self._ends):
            ends.add(result.outcome[place] if result.outcome else result.status)
        if not self._computed:
            self._note({self.matcher.table.rules[place].outcome for place in result.rules})
        elif result.outcome and not isinstance(result.outcome[0], tuple):
            self._values[0].add(result.outcome[0])
        self.varied = all(len(ends) > 1 for ends in self._ends)

    def adds_nothing(self, prospects: int) -> bool:
        return self.varied and not prospects & self._unseen

    def bounds(self) -> Box:
        """What the table passes on, if all its endings have been seen."""
        bounds: Box = {}
        for result in self.results.values():
            for name, mask in self.matcher.passed_on(result).items():
                bounds[name] = bounds.get(name, 0) | mask
        return bounds

    def verdict(self, complete: bool) -> Verdict:
        """The verdict `needs`. Unless the walk was `complete`, what it has not ruled out is a candidate."""
        matcher, settled, candidates = self.matcher, [], []
        unsure = 0 if complete or self._computed else self.prospects & self._unseen
        others = {matcher.outcomes[bit] for bit in bits(unsure)}
        for place, name in enumerate(matcher.table.outputs):
            if complete and len(self._ends[place]) == 1:
                settled.append((name, next(iter(self.results.values())).outcome[place]))
            elif values := self._values[place].union(outcome[place] for outcome in others):
                candidates.append((name, in_order(matcher.space.axes[name].fact, values)))
        return Verdict(matcher.table, Status.NEEDS, tuple(settled), tuple(candidates))
