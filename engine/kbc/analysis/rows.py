"""Rows of a policy that it could do without: shadowed, redundant, or one of a pair that could merge.

These look at a table by itself, over all values of its facts, so they hold whatever happens upstream.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import pairwise

from kbc.analysis.findings import Finding, Kind
from kbc.analysis.reach import showing
from kbc.model.atoms import Box, bits
from kbc.model.rules import Hit, Rule
from kbc.model.spelling import spell_condition
from kbc.runtime.completions import Chain
from kbc.runtime.matching import Matcher
from kbc.runtime.splitting import Budget, Exhausted, split, uncovered
from kbc_grammar.diagnostics import listed


def idle_rows(chain: Chain, matcher: Matcher, budget: Budget) -> Iterator[Finding]:
    """Rows that can be deleted, each alone or all together, without changing a decision."""
    if not (matcher.first or matcher.agrees):
        return
    table, kept = matcher.table, matcher.everything
    boxes_of: dict[int, int] = defaultdict(int)
    for bit, place in enumerate(matcher.rule_of):
        boxes_of[place] |= 1 << bit
    spare = table.rules[-1].otherwise and not _escapes(matcher, {}, kept, budget)
    if spare:
        message = f"{table.rules[-1].id}, the ELSE, never applies: the rules above it cover every input"
        yield Finding("shadowed", "warning", table.name, message, rules=table.rules[-1:], hint="delete it")
    for place, own in reversed(boxes_of.items()):
        rule, boxes = table.rules[place], [matcher.boxes[bit] for bit in bits(own)]
        ahead = (own & -own) - 1 if matcher.first else matcher.alike[rule.outcome] & ~own
        if matcher.first and not any(_escapes(matcher, box, ahead, budget) for box in boxes):
            yield _idle("shadowed", chain, matcher, rule, boxes, ahead, budget)
        elif any(
            _matters(matcher, rule, box, ahead & among, among & ~own, budget)
            or (spare and _escapes(matcher, box, among & ~own, budget))
            for among in {kept, matcher.everything}
            for box in boxes
        ):
            continue
        else:
            alike = matcher.alike[rule.outcome] & kept & ~own
            yield _idle("redundant", chain, matcher, rule, boxes, alike, budget)
        kept &= ~own


def _escapes(matcher: Matcher, box: Box, among: int, budget: Budget) -> bool:
    return next(uncovered(matcher, box, among, budget), None) is not None


def _matters(matcher: Matcher, rule: Rule, box: Box, ahead: int, others: int, budget: Budget) -> bool:
    """Whether somewhere in `box` that the rules `ahead` leave open, the `others` would end differently."""
    alike = matcher.alike[rule.outcome]

    def differs(part: Box) -> bool:
        ends = split(matcher, part, budget, others & ~ahead, lambda prospects: not prospects & ~alike)
        return any(result.outcome != rule.outcome for _, result in ends)

    whole = {name: matcher.space.axes[name].whole for name in matcher.lookups} | box
    return differs(whole) and any(map(differs, uncovered(matcher, box, ahead, budget)))


def _idle(
    kind: Kind, chain: Chain, matcher: Matcher, rule: Rule, boxes: list[Box], among: int, budget: Budget
) -> Finding:
    """The finding, with the one row that covers this one or else all those that share in it."""
    table, reaches = matcher.table, [matcher.reach(box) for box in boxes]
    covering = 0
    for some, every in reaches:
        covering |= every & among & -(every & among) or some & among
    others = [table.rules[place] for place in dict.fromkeys(matcher.rule_of[bit] for bit in bits(covering))]
    names = listed((other.id for other in others), 5)
    if kind == "shadowed":
        message = f"{rule.id} never applies: it is shadowed by {names}"
        ranked = f"`hit: {table.hit}` prefers by value, not by place; change its value, or delete it"
        hint = "move it up, or delete it" if table.hit is Hit.FIRST else ranked
    else:
        message = f"{rule.id} is redundant: without it, the same is decided by {names or 'the ELSE'}"
        hint = "delete it"
    example = None
    with suppress(Exhausted):
        example = showing(matcher, chain, boxes[0], budget)
    return Finding(kind, "warning", table.name, message, example or {}, [rule, *others], hint=hint)


def mergeable_rows(chain: Chain, matcher: Matcher, idle: Container[str]) -> Iterator[Finding]:
    """Pairs of rows that differ in one cell only, with no row between them that stands in the way."""
    if not (matcher.first or matcher.agrees):
        return
    table, axes = matcher.table, chain.space.axes
    groups: dict[tuple[str, object, object], list[int]] = defaultdict(list)
    for bit, box in enumerate(matcher.boxes):
        rule = table.rules[matcher.rule_of[bit]]
        for name in box if len(rule.boxes) == 1 and rule.id not in idle else ():
            groups[name, rule.outcome, frozenset(item for item in box.items() if item[0] != name)].append(bit)
    for (name, *_), group in groups.items():
        for upper, lower in pairwise(group):
            between = (1 << lower) - (1 << upper) & ~matcher.alike[matcher.outcomes[upper]]
            if matcher.first and matcher.reach(matcher.boxes[lower])[0] & between:
                continue
            rules = [table.rules[matcher.rule_of[bit]] for bit in (upper, lower)]
            fact = axes[name].fact
            cell = rules[0].boxes[0][fact.name] | rules[1].boxes[0][fact.name]
            needless = not fact.domain - cell and (cell.missing or fact.name not in table.missing)
            condition = f"no condition on {fact.name}" if needless else spell_condition(fact, cell)
            message = f"{rules[0].id} and {rules[1].id} could be one row, with {condition}"
            yield Finding("mergeable", "note", table.name, message, rules=rules)
