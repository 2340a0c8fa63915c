"""Which values the facts of a chain can really have together, and inputs that give them."""

from __future__ import annotations

import random
from collections.abc import Collection, Container, Iterable, Iterator

from kbc.analysis.findings import Input
from kbc.model.atoms import Box
from kbc.model.rules import Hit, RuleBase, Status, Table
from kbc.model.spelling import spell_conditions
from kbc.runtime.completions import Chain, Plan, Step, run
from kbc.runtime.matching import Matcher
from kbc.runtime.splitting import Budget

_TRIALS = 64
_DRAWS = 8


def trials(chain: Chain) -> list[Box]:
    """Some complete inputs, with the outputs that they give. What these show to occur needs no search.

    A search walks the whole chain before its table, where one trial serves all tables. A table that fails
    would end the trial for those after it, so the facts that it is the first to read are drawn again.
    """
    base, dice, found = chain.base, random.Random(0), []
    sizes = {name: axis.whole.bit_length() for name, axis in chain.space.axes.items()}
    for _ in range(_TRIALS if len(base.finals) < len(base.producers) else 0):
        plan = Plan(chain, {})
        for matcher in chain.matchers.values():
            fresh = [name for name in matcher.lookups if name not in plan.bounds and sizes[name]]
            for _ in range(_DRAWS):
                plan.bounds.update((name, 1 << dice.randrange(sizes[name])) for name in fresh)
                taken = plan.take(matcher)
                if not fresh or isinstance(taken, Step) or taken.status is Status.DECIDED:
                    break
        found.append(plan.bounds)
    return found


def upstream(base: RuleBase, facts: Iterable[str]) -> list[Table]:
    """The tables on which `facts` depend, in the order of the chain."""
    wanted, tables = set(facts), []
    for table in reversed(base.tables):
        if not wanted.isdisjoint(table.outputs):
            tables.append(table)
            wanted.update(table.inputs)
    return tables[::-1]


def situations(chain: Chain, box: Box, facts: Collection[str], budget: Budget) -> Iterator[Box]:
    """Parts of a box of inputs, with the masks that outputs have there, which show every way `facts` can be.

    An output's mask is one atom, or if its table fails there, lies beyond its axis.
    """
    plan, axes = Plan(chain, box), chain.space.axes
    for table in upstream(chain.base, facts):
        plan.take(chain.matchers[table.name])
    producers = chain.base.producers
    steps = plan.steps(producers[name].name for name in facts if name in producers)
    # A last step that reads `facts` keeps the walk from merging ways that differ in them.
    onlooker = Step(Matcher(Table("", (), (), Hit.FIRST, ()), chain.space), 0, 0, {f: f for f in facts}, {})
    start = {name: axes[name].whole for name in facts} | plan.bounds
    for masks, _ in run([*steps, onlooker], start, budget, distinct=True):
        yield {name: mask for name, mask in masks.items() if isinstance(name, str)}


def realize(chain: Chain, box: Box, budget: Budget) -> Box | None:
    """Inputs for which the chain gives the outputs that `box` asks for, or None if there are none."""
    axes, producers = chain.space.axes, chain.base.producers
    inputs = {name: mask for name, mask in box.items() if name not in producers}
    asked = {name: mask for name, mask in box.items() if name in producers and axes[name].real & ~mask}
    if not asked:
        return inputs
    ways = situations(chain, inputs, asked, budget)
    return next((way for way in ways if not any(way[name] & ~mask for name, mask in asked.items())), None)


def example_of(chain: Chain, box: Box, facts: Iterable[str]) -> Input:
    """A point of a box of inputs, with a value for all that `facts` depend on."""
    base, axes, wanted = chain.base, chain.space.axes, set(facts)
    for table in upstream(base, wanted):
        wanted.update(chain.matchers[table.name].lookups if table.evidence else table.inputs)
    names = (name for name in base.facts if name in wanted and name not in base.producers)
    masks = ((name, box.get(name, axes[name].whole)) for name in names)
    return {name: base.facts[name].external(axes[name].example(mask)) for name, mask in masks if mask}


def showing(matcher: Matcher, chain: Chain, box: Box, budget: Budget) -> Input | None:
    """An input that puts the facts of a table into `box`, or None if the chain never does."""
    inputs = realize(chain, box, budget)
    return None if inputs is None else example_of(chain, inputs, matcher.table.outputs)


def describe(chain: Chain, box: Box, missing: Container[str]) -> str:
    """A box as conditions. `missing` holds the facts for which a blank is a value."""
    axes = chain.space.axes
    seen = {name: axes[name].whole if name in missing else axes[name].real for name in box}
    cells = {
        name: axes[name].cell(box[name] & seen[name] or box[name]) for name in box if seen[name] & ~box[name]
    }
    return spell_conditions(chain.base.facts, cells) if cells else ""
