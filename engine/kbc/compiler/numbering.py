"""Between drafts and rules: names, ids, order and figures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kbc.induction.figures import backing
from kbc.induction.rowsets import Draft, Premise
from kbc.model.cases import Cases, Counts
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Outcome, Rule, Table


def rule_of(table: CaseTable, number: int, premise: Premise, outcome: Outcome) -> Rule:
    """A rule with its conditions in the order of the columns, and no figures."""
    box = {table.cases.columns[fact].fact.name: premise[fact] for fact in sorted(premise)}
    return Rule(f"{table.name}.{number}", (box,), outcome)


def figured(table: CaseTable, number: int, draft: Draft, rows: Counts) -> Rule:
    """A draft as a rule, with the figures of the table's `rows` that meet it."""
    support, lines = backing(table.cases, rows, draft.outcome)
    rule = rule_of(table, number, draft.premise, table.cases.outcomes[draft.outcome])
    return replace(rule, support=support, cases=lines)


def next_number(previous: Table | None) -> int:
    """The first number that no rule of a table has ever had."""
    if not previous:
        return 1
    return max(
        [previous.evidence.next_id if previous.evidence else 1, *(number_of(r) + 1 for r in previous.rules)]
    )


def numbered(
    name: str, rules: Iterable[Rule], previous: Iterable[Rule], next_id: int
) -> tuple[list[Rule], int]:
    """Give ids to the `rules` that have none. One that was there before gets the id that it had."""

    def meaning(rule: Rule) -> object:
        return tuple(frozenset(box.items()) for box in rule.boxes), rule.outcome, rule.otherwise

    known, named = {meaning(rule): number_of(rule) for rule in previous}, []
    for rule in rules:
        if not (number := number_of(rule) or (known and known.pop(meaning(rule), 0))):
            number, next_id = next_id, next_id + 1
        named.append(replace(rule, id=f"{name}.{number}"))
    return named, next_id


def number_of(rule: Rule) -> int:
    digits = rule.id.rpartition(".")[2]
    return int(digits) if digits.isdecimal() else 0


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
