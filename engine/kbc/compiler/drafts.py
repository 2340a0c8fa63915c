"""Between drafts and rules: names, order and figures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kbc.induction.figures import backing
from kbc.induction.ids import number_of
from kbc.induction.rowsets import Draft, Premise
from kbc.model.cases import Cases, Counts
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Outcome, Rule


def rule_of(table: CaseTable, number: int, premise: Premise, outcome: Outcome) -> Rule:
    """A rule with its conditions in the order of the columns, and no figures."""
    box = {table.cases.columns[fact].fact.name: premise[fact] for fact in sorted(premise)}
    return Rule(f"{table.name}.{number}", (box,), outcome)


def figured(table: CaseTable, number: int, draft: Draft, rows: Counts) -> Rule:
    """A draft as a rule, with the figures of the table's `rows` that meet it."""
    support, lines = backing(table.cases, rows, draft.outcome)
    rule = rule_of(table, number, draft.premise, table.cases.outcomes[draft.outcome])
    return replace(rule, support=support, cases=lines)


def in_order(rules: Iterable[Rule], outcomes: Sequence[Outcome]) -> tuple[Rule, ...]:
    """Lossless rules by outcome, and then by age, so that an update moves none."""
    order = {outcome: place for place, outcome in enumerate(outcomes)}
    return tuple(sorted(rules, key=lambda rule: (order[rule.outcome], number_of(rule))))


def drafts_of(rules: Iterable[Rule], cases: Cases) -> dict[int, Draft]:
    """Rules in the terms of `cases`, by number. Those for an outcome that no case has are left out."""
    places = {name: place for place, name in enumerate(cases.facts)}
    codes = {outcome: code for code, outcome in enumerate(cases.outcomes)}
    return {
        number_of(rule): Draft(
            {places[name]: cell for name, cell in rule.boxes[0].items()}, codes[rule.outcome]
        )
        for rule in rules
        if rule.outcome in codes
    }
