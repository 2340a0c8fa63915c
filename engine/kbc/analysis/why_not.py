"""The smallest change of facts that would give an output another value."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from kbc.analysis.findings import WORK
from kbc.analysis.reach import upstream
from kbc.model.atoms import Box, bits
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import Table
from kbc.model.spelling import spell_cell
from kbc.model.values import Value
from kbc.runtime.completions import Chain, Plan, run
from kbc.runtime.decider import Decider
from kbc.runtime.matching import Result, lowest
from kbc.runtime.splitting import Budget, Exhausted
from kbc_grammar.diagnostics import KbcError, did_you_mean

_ATOMS_TRIED = 200
_PLAN_WORK = 5


@dataclass(frozen=True)
class Detour:
    """With every fact in its cell here, and the others as given, the output is decided as asked."""

    changes: Mapping[str, Cell]
    """The given facts that must be otherwise. No smaller number of them will do."""
    supply: Mapping[str, Cell]
    """The absent or loose facts that must turn out so."""

    def to_json(self, facts: Mapping[str, Fact]) -> dict[str, object]:
        parts = {"changes": self.changes, "supply": self.supply}
        return {
            key: {name: spell_cell(facts[name], cell) for name, cell in part.items()}
            for key, part in parts.items()
        }


def why_not(
    decider: Decider,
    given: Mapping[str, object],
    output: str,
    value: object,
    *,
    assume: bool = False,
    open_paths: bool = False,
) -> Detour | None:
    """The nearest input for which `output` is `value`, or None if there is no such input at all."""
    base = decider.base
    if output not in base.producers:
        raise KbcError(
            f'no table decides "{output}"', hint=did_you_mean(output, base.producers, "the outputs are")
        )
    wanted = base.facts[output].outcome(base.facts[output].read(value))
    if wanted is None:
        raise KbcError(f'"{value}" is not one value of {output}')
    box = decider.read(given, assume=assume, open_paths=open_paths)[0]
    goal = _Goal(decider.chain, base.producers[output], output, wanted)
    try:
        found = goal.nearest({name: mask for name, mask in box.items() if name != output})
    except Exhausted:
        raise KbcError(
            f"no way to {output} = {value} was found within the budget", hint="give fewer facts"
        ) from None
    if found is None:
        return None
    axes = decider.space.axes
    cells = {
        name: axes[name].cell(mask) for name, mask in found.items() if box.get(name, axes[name].whole) & ~mask
    }
    changes = {name: cell for name, cell in cells.items() if not box.get(name, -1) & found[name]}
    return Detour(changes, {name: cell for name, cell in cells.items() if name not in changes})


class _Goal:
    def __init__(self, chain: Chain, table: Table, output: str, value: Value) -> None:
        self.chain, self.value, self.place = chain, value, table.outputs.index(output)
        self.matcher = matcher = chain.matchers[table.name]
        self.tables = [chain.matchers[each.name] for each in upstream(chain.base, [output])]
        self.budget = Budget(WORK)
        self.picks = matcher.first or matcher.agrees
        """Whether the value is that of one rule, rather than gathered from several."""
        outcomes = {outcome for outcome in matcher.outcomes if outcome[self.place] == value}
        self.givers = sum(matcher.alike[outcome] for outcome in outcomes) if self.picks else -1

    def nearest(self, box: Box) -> Box | None:
        """Free ever larger sets of the given facts, first those that keep a fitting rule from applying."""
        tested = {name for matcher in self.tables for name in matcher.lookups}
        movable = [name for name in box if name in tested]
        if self._way({name: mask for name, mask in box.items() if name in self.chain.base.producers}) is None:
            return None
        starts = self.matcher.boxes if self.picks else []
        queue: list[tuple[int, ...]] = [()] if not self.picks or self.givers & self.matcher.fallback else []
        for rule in (starts[bit] for bit in bits(self.givers & self.matcher.everything) if starts):
            queue.append(tuple(at for at, name in enumerate(movable) if not box[name] & rule.get(name, -1)))
        seen = set(queue)
        heap = sorted((len(freed), freed) for freed in seen)
        while heap:
            size, freed = heapq.heappop(heap)
            names = {movable[at] for at in freed}
            loosened = box | {name: self.chain.space.axes[name].whole for name in names}
            if (way := self._way(loosened)) is not None:
                return self._widened(way, box)
            for wider in {tuple(sorted({*freed, at})) for at in range(len(movable))} - seen:
                seen.add(wider)
                heapq.heappush(heap, (size + 1, wider))
            self.budget.left -= len(movable) // _PLAN_WORK
        return None

    def _gives(self, result: Result) -> bool:
        found = result.outcome[self.place] if result.outcome else ()
        return self.value in found if isinstance(found, tuple) else found == self.value

    def _ways(self, box: Box, among: int, budget: Budget) -> Iterator[tuple[Box, Result]]:
        """Parts of `box` that show each ending for which one of the prospects `among` may be responsible."""
        plan = Plan(self.chain, box)
        budget.left -= _PLAN_WORK * len(self.tables)
        budget.spend()
        *_, taken = [plan.take(matcher) for matcher in self.tables]
        if isinstance(taken, Result):
            yield box, taken
            return
        steps, producers = plan.steps([self.matcher.table.name]), self.chain.base.producers
        # Where rules overlap and disagree, a value is decided only where few of them apply.
        steps[-1] = replace(steps[-1], avoiding=self.matcher.agrees)
        for masks, results in run(steps, plan.bounds, budget, True, lambda prospects: not prospects & among):
            free = (name for name in plan.bounds if name in box or name not in producers)
            yield {name: masks[name] for name in free}, results[-1]

    def _way(self, box: Box) -> Box | None:
        return next(
            (way for way, result in self._ways(box, self.givers, self.budget) if self._gives(result)), None
        )

    def _widened(self, way: Box, given: Box) -> Box:
        """The walk cut `way` finer than it need be: give back what the value does not depend on."""
        axes, budget = self.chain.space.axes, Budget(WORK // 10)

        def holds(name: str, mask: int) -> bool:
            ways = self._ways(way | {name: mask}, ~self.givers if self.picks else -1, budget)
            return all(self._gives(result) for _, result in ways)

        with suppress(Exhausted):
            cut = [name for name in way if given.get(name, axes[name].whole) & ~way[name]]
            for name in cut:
                if holds(name, original := given.get(name, axes[name].whole)):
                    way[name] = original
            for name in cut:
                original = given.get(name, axes[name].whole)
                room = original if original & way[name] else axes[name].whole & ~original
                atoms = sorted(bits(room & ~way[name]), key=lambda atom: abs(atom - lowest(original)))
                way[name] |= sum(1 << atom for atom in atoms[:_ATOMS_TRIED] if holds(name, 1 << atom))
        return way
