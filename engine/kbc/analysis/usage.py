"""Facts that nothing tests, and values and rows that the tables upstream never give occasion to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from kbc.analysis.findings import Finding, Severity
from kbc.analysis.reach import describe, realize, situations, upstream
from kbc.model.atoms import Box
from kbc.model.rules import RuleBase
from kbc.model.spelling import spell_cell
from kbc.runtime.completions import Chain
from kbc.runtime.matching import Matcher
from kbc.runtime.splitting import Budget


def unused_facts(base: RuleBase) -> Iterator[Finding]:
    """A fact of a table of cases is in use even if no rule needs it: that is a result, not a slip."""
    used = {name for table in base.tables if table.evidence for name in table.inputs}
    used |= {name for table in base.tables for rule in table.rules for box in rule.boxes for name in box}
    for name in (name for name in base.inputs if name not in used):
        table = next((table for table in base.tables if name in table.inputs), None)
        hint = "delete it, or check how the tables spell it"
        place = (table.name, table.span) if table else (None, None)
        yield Finding("unused", "warning", place[0], f"no rule tests {name}", span=place[1], hint=hint)


def unreachable(chain: Chain, matcher: Matcher, tried: Sequence[Box], budget: Budget) -> Iterator[Finding]:
    """The values that a table's upstream never produces, and the rows that therefore never apply."""
    table, base, axes = matcher.table, chain.base, chain.space.axes
    derived = [name for name in matcher.lookups if name in base.producers]
    linked = {name for source in upstream(base, derived) for name in (*source.inputs, *source.outputs)}

    @cache
    def occurs(asked: tuple[tuple[str, int], ...]) -> bool:
        shown = any(not any(point[name] & ~mask for name, mask in asked) for point in tried)
        return shown or realize(chain, dict(asked), budget) is not None

    live = {
        matcher.rule_of[bit]
        for bit, box in enumerate(matcher.boxes)
        if occurs(tuple(item for item in box.items() if item[0] in linked))
    }
    dead = {place: bit for bit, place in enumerate(matcher.rule_of) if place not in live}
    severity: Severity = "note" if table.evidence else "warning"
    for name in derived:
        axis, source = axes[name], base.producers[name]
        never = _never_given(chain, name, tried, budget)
        tested = {
            place: matcher.boxes[bit][name] for place, bit in dead.items() if name in matcher.boxes[bit]
        }
        places = [place for place, mask in tested.items() if not mask & axis.real & ~never]
        for place in places:
            rule, box = table.rules[place], matcher.boxes[dead.pop(place)]
            needed = describe(chain, {name: box[name]}, ())
            message = f"{rule.id} never applies: {source.name} never decides {needed}"
            handed_out = name in source.undecided and box[name] >> axis.atom(source.undecided[name]) & 1
            hint = "an `undecided:` value does not reach other tables" if handed_out else ""
            yield Finding("unreachable", severity, table.name, message, rules=[rule], hint=hint)
        if name in source.undecided:
            never &= ~(1 << axis.atom(source.undecided[name]))
        if never and not places and not axis.fact.numeric:
            message = f"{source.name} never decides {name} as {spell_cell(axis.fact, axis.cell(never))}"
            yield Finding("unreachable", "note", table.name, message, span=source.span)
    for place in dead:
        message = (
            f"{table.rules[place].id} never applies: the tables before it never give these facts together"
        )
        yield Finding("unreachable", severity, table.name, message, rules=[table.rules[place]])


def _never_given(chain: Chain, name: str, tried: Sequence[Box], budget: Budget) -> int:
    """The atoms that an output has for no input."""
    axis = chain.space.axes[name]
    never = axis.real
    for ways in (tried, situations(chain, {}, [name], budget)):
        for way in ways:
            never &= ~way[name] if way[name] <= axis.whole else -1
            if not never:
                return 0
    return never
