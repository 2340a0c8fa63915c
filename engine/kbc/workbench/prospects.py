"""The products that a box of inputs can still lead to. A product is a value of a final output."""

from __future__ import annotations

from typing import TypeAlias, cast

from kbc.model.atoms import Box, bits
from kbc.model.rules import Outcome, Status
from kbc.model.values import Value
from kbc.runtime.answers import in_order
from kbc.runtime.completions import Chain, Plan, walk
from kbc.runtime.matching import Matcher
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
    for table in dict.fromkeys(base.producers[name].name for name in base.finals):
        matcher = chain.matchers[table]
        outcomes = _outcomes(plan, matcher, Budget(work))
        if outcomes is None:
            return {}
        for place, name in enumerate(matcher.table.outputs):
            if name in base.finals:
                fact, values = base.facts[name], (outcome[place] for outcome in outcomes)
                found[name] = [cast(Value, fact.external(value)) for value in in_order(fact, values)]
    return found


def _outcomes(plan: Plan, matcher: Matcher, budget: Budget) -> set[Outcome] | None:
    """The outcomes that a table can be decided with, or None if it cannot be decided."""
    table, (possible, certain) = matcher.table, matcher.reach(plan.bounds)
    prospects = matcher.prospects(matcher.doubt(possible, certain), certain)
    most = {matcher.outcomes[bit] for bit in bits(prospects) if bit < len(matcher.outcomes)}
    computed, decided, seen = table.hit.aggregates and not matcher.first, False, set[Outcome]()
    try:
        for part in walk(plan.chain, plan.box, [table.name], budget):
            result = part.results[table.name]
            if result.status is Status.DECIDED:
                fired = [table.rules[place].outcome for place in result.rules]
                seen.update([cast(Outcome, result.outcome)] if computed else fired)
                decided = True
                if seen >= most and not computed:
                    break
    except Exhausted:
        return set() if computed else most  # Sums and counts cannot be listed from the rules.
    return seen if decided else None
