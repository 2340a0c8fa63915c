"""The products that a box of inputs can still lead to. A product is a value of a final output."""

from __future__ import annotations

from typing import TypeAlias

from kbc.model.atoms import Box, bits
from kbc.model.rules import Status, Table
from kbc.model.values import Value
from kbc.runtime.answers import in_order
from kbc.runtime.completions import Chain, Plan, walk
from kbc.runtime.splitting import Budget, Exhausted

Products: TypeAlias = dict[str, list[Value]]
"""The values of each final output, as callers get them. Empty if no completion is `decided`."""

WORK = 10_000


def products(chain: Chain, box: Box, work: int = WORK) -> Products:
    """What some completion of `box` is decided as. Past `work` parts, what no rule plainly rules out.

    Unlike an answer's candidates, it leaves out a value that only a conflict mentions.
    """
    base, found = chain.base, {}
    plan = Plan(chain, box)
    for matcher in chain.matchers.values():
        plan.take(matcher)
    for table in {base.producers[name].name: base.producers[name] for name in base.finals}.values():
        outcomes = _outcomes(plan, table, Budget(work))
        if outcomes is None:
            return {}
        for place, name in enumerate(table.outputs):
            if name in base.finals:
                found[name] = external(chain, name, [outcome[place] for outcome in outcomes])
    return found


def external(chain: Chain, name: str, values: list[Value]) -> list[Value]:
    fact = chain.base.facts[name]
    return [value for value in map(fact.external, in_order(fact, values)) if value is not None]


def _outcomes(plan: Plan, table: Table, budget: Budget) -> set[tuple[Value, ...]] | None:
    """The outcomes that the table can be decided with, or None if it cannot be decided."""
    matcher = plan.chain.matchers[table.name]
    prospects = matcher.prospects(*_doubt_and_certain(plan, table))
    most = {matcher.outcomes[bit] for bit in bits(prospects) if bit < len(matcher.outcomes)}
    if not (matcher.first or matcher.agrees):  # What is collected or summed has no short list of results.
        return most if table.hit.lists else set()
    seen = set()
    try:
        for part in walk(plan.chain, plan.box, [table.name], budget):
            result = part.results[table.name]
            if result.status is Status.DECIDED:
                seen.add(table.rules[result.rules[0]].outcome)
                if seen == most:
                    break
    except Exhausted:
        return most or None
    return seen or None


def _doubt_and_certain(plan: Plan, table: Table) -> tuple[int, int]:
    matcher = plan.chain.matchers[table.name]
    possible, certain = matcher.reach(plan.bounds)
    return matcher.doubt(possible, certain), certain
