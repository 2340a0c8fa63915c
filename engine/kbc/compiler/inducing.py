"""A table's rules, of the kind that its settings ask for, with their ids and figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from kbc.compiler.drafts import drafts_of, figured, in_order
from kbc.induction import lossless
from kbc.induction.figures import cases_in
from kbc.induction.ids import next_number, number_of, numbered
from kbc.model.evidence import FINDINGS_KEPT
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Rule, Table
from kbc.roughsets.classes import Classes, classes_of
from kbc.roughsets.reducts import cheapest_reducts, shortest_reducts, unseparated
from kbc_grammar.diagnostics import KbcError, did_you_mean, listed

Facts: TypeAlias = tuple[int, ...]

_TIE_CELLS = 20_000
"""Reducts that tie are compared by their rules for as long as their tables have this many cells together."""
_CHEAP_CELLS = 500_000
"""Up to this size, each update also tries whether a fresh start has become much shorter."""
_DRIFT = 1.25
_SLACK = 3
_SHRUNK = 0.9
"""A table that keeps less than this share of its cases may need far fewer rules than it has."""


@dataclass(frozen=True)
class Induced:
    rules: tuple[Rule, ...]
    next_id: int
    fresh_rules: int
    outvoted: tuple[int, ...] = ()
    misdecided: Sequence[int] = ()
    """Rows that the previous rules did not decide as they are written."""


def choose_facts(table: CaseTable, classes: Classes, previous: Table | None) -> Facts:
    """The columns that rules may use. Of reducts that tie, the previous one wins, then the smaller rules."""
    wanted = table.settings.reduct
    if wanted is None:
        return tuple(range(len(table.inputs)))
    if not isinstance(wanted, str):
        return _listed_facts(table, classes, wanted)
    ties = (shortest_reducts if wanted == "shortest" else cheapest_reducts)(classes).indices
    if previous:
        names = {name for rule in previous.rules for name in rule.boxes[0]}
        used = tuple(fact for fact, name in enumerate(table.inputs) if name in names)
        costs = [column.fact.cost if wanted == "cheapest" else 1 for column in classes.columns]
        if sum(costs[f] for f in used) <= sum(costs[f] for f in ties[0]) and not unseparated(classes, used):
            return used
        ties = tuple(tie for tie in ties if set(used) <= set(tie)) or ties
    tried = ties[: _TIE_CELLS // (len(classes) * len(ties[0]) + 1) + 1]
    return (
        tried[0]
        if len(tried) == 1
        else min(tried, key=lambda tie: lossless.size(classes_of(table.cases, tie)))
    )


def _listed_facts(table: CaseTable, classes: Classes, names: Sequence[str]) -> Facts:
    for name in names:
        if name not in table.inputs:
            hint = did_you_mean(name, table.inputs, f"the facts of {table.name} are")
            raise KbcError(f'the reduct names "{name}", which is no fact of {table.name}', table.span, hint)
    facts = tuple(fact for fact, name in enumerate(table.inputs) if name in names)
    if lines := unseparated(classes, facts):
        left, right = (table.cases[int(table.cases.lines.searchsorted(line))] for line in lines)
        pairs = zip(table.inputs, left.entries, right.entries, strict=True)
        apart = [name for name, one, other in pairs if one != other and name not in names]
        raise KbcError(
            f"{{{', '.join(names)}}} is no reduct of {table.name}: it cannot tell the cases on lines "
            f"{lines[0]} and {lines[1]} apart",
            table.span,
            f"add one of: {listed(apart)}; or write `reduct: shortest`",
        )
    return facts


def induce(
    table: CaseTable, classes: Classes, facts: Facts, reduct: Facts, previous: Table | None, afresh: bool
) -> Induced:
    """Rules on `facts`, mended from the previous ones unless `afresh`. `reduct` is any short reduct."""
    next_id = next_number(previous)
    start = None if afresh else previous
    if table.settings.prune:
        return _pruned(table, facts, previous, afresh, next_id)
    if table.settings.precision < 1:
        return _precise(table, classes, facts, previous, afresh, next_id)
    if start:
        return _mended(table, classes, facts, reduct, start, next_id)
    found = lossless.fresh_rules(classes, facts, reduct)
    rules = [figured(table, 0, draft, rows) for draft, rows in found]
    order = {outcome: place for place, outcome in enumerate(table.cases.outcomes)}
    rules.sort(key=lambda rule: (order[rule.outcome], -rule.support))
    rules, next_id = numbered(table.name, rules, previous.rules if previous else (), next_id)
    return Induced(in_order(rules, table.cases.outcomes), next_id, len(rules))


def _mended(
    table: CaseTable, classes: Classes, facts: Facts, reduct: Facts, previous: Table, next_id: int
) -> Induced:
    assert previous.evidence
    mended = lossless.mended_rules(classes, facts, drafts_of(previous.rules, table.cases), next_id)
    rules = [figured(table, number, *found) for number, found in mended.rules.items()]
    fresh = previous.evidence.fresh_rules
    doubtful = drifted(len(rules), fresh) or table.cases.weights.sum() < _SHRUNK * previous.evidence.count
    if not doubtful and drifted(len(rules), 1) and classes.codes.size <= _CHEAP_CELLS:
        fresh = min(fresh, lossless.rough_count(classes, facts))
    if doubtful or drifted(len(rules), fresh):
        fresh = len(lossless.fresh_rules(classes, facts, reduct))
    return Induced(in_order(rules, table.cases.outcomes), mended.next_number, fresh, (), mended.misdecided)


def drifted(rules: int, fresh: int) -> bool:
    """Whether so many rules are well above the number that a fresh start gives."""
    return rules > max(_DRIFT * fresh, fresh + _SLACK)


def _precise(
    table: CaseTable, classes: Classes, facts: Facts, previous: Table | None, afresh: bool, next_id: int
) -> Induced:
    from kbc.induction import precision

    cases = table.cases
    earlier = drafts_of(previous.rules, cases) if previous and not afresh else None
    ranked = precision.precise_rules(classes, table.settings.precision, facts, earlier)
    rules = [
        replace(
            figured(table, found.number, found.draft, cases_in(classes, found.rows)),
            confidence=found.confidence,
        )
        for found in ranked
    ]
    rules, next_id = numbered(table.name, rules, previous.rules if previous else (), next_id)
    outvoted = tuple(cases.lines[precision.outvoted(classes, ranked)[:FINDINGS_KEPT]].tolist())
    return Induced(tuple(rules), next_id, len(rules), outvoted)


def _pruned(table: CaseTable, facts: Facts, previous: Table | None, afresh: bool, next_id: int) -> Induced:
    from kbc.pruning.lists import pruned_rules

    allowed = None if table.settings.reduct is None else facts
    rules = list(pruned_rules(table.name, table.cases, allowed, None if afresh else previous))
    if previous and afresh:
        rules, _ = numbered(table.name, (replace(rule, id="") for rule in rules), previous.rules, next_id)
    return Induced(tuple(rules), max([next_id, *(number_of(rule) + 1 for rule in rules)]), len(rules))
