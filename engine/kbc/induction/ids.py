"""The ids of induced rules. A rule keeps its id while it says the same, and no id is used twice."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

from kbc.model.rules import Rule, Table


def meaning(rule: Rule) -> Hashable:
    """What a rule says, whatever its id, its figures and the order of its conditions."""
    return tuple(frozenset(box.items()) for box in rule.boxes), rule.outcome, rule.otherwise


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
    known, named = {meaning(rule): number_of(rule) for rule in previous}, []
    for rule in rules:
        if not (number := number_of(rule) or (known and known.pop(meaning(rule), 0))):
            number, next_id = next_id, next_id + 1
        named.append(replace(rule, id=f"{name}.{number}"))
    return named, next_id


def number_of(rule: Rule) -> int:
    digits = rule.id.rpartition(".")[2]
    return int(digits) if digits.isdecimal() else 0
