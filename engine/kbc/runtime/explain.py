"""The reasons for a decision: the rules that fired and where they come from, or those that nearly did."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from kbc.model.atoms import Box
from kbc.model.cells import Cell
from kbc.model.evidence import CASES_NAMED, CELLS_KEPT, Case
from kbc.model.facts import Fact
from kbc.model.rules import Rule, Status, Table
from kbc.model.spelling import Language, spell_condition, spell_rule
from kbc.model.values import MISSING
from kbc.runtime.answers import Answer, Verdict
from kbc.runtime.decider import Decider
from kbc.runtime.memo import Memo

NEAREST = 3


class Miss(NamedTuple):
    """A rule that does not apply, and the conditions of it that the input fails."""

    rule: Rule
    failing: Mapping[str, Cell]


@dataclass(frozen=True)
class Reason:
    """Why one table ended as it did."""

    verdict: Verdict
    nearest: tuple[Miss, ...] = ()
    """If no rule applies, those that fail in the fewest facts."""
    causes: tuple[str, ...] = ()
    """If the status is inherited, the upstream tables that have it."""
    cases: tuple[Case, ...] | None = None
    """The first cases that match the input. None for a policy, past a failed table, or if none were kept."""

    def to_json(self, facts: Mapping[str, Fact], lang: Language = "en") -> dict[str, object]:
        table = self.verdict.table

        def described(rule: Rule) -> dict[str, object]:
            origin: dict[str, object] = {"file": rule.span.file, "line": rule.span.line} if rule.span else {}
            if table.evidence:
                origin = {"file": table.evidence.file, "support": rule.support, "cases": rule.cases}
            return {"id": rule.id, "text": spell_rule(facts, table, rule, lang), **origin}

        def failing(miss: Miss) -> list[str]:
            return [spell_condition(facts[name], cell, lang) for name, cell in miss.failing.items()]

        return {
            "table": table.name,
            "status": str(self.verdict.status),
            "rules": [described(rule) for rule in self.verdict.rules],
            "nearest": [{**described(miss.rule), "fails": failing(miss)} for miss in self.nearest],
            "inherited_from": self.causes,
            "matching_cases": None if self.cases is None else [case.line for case in self.cases],
        }


def explain(decider: Decider, given: Mapping[str, object], answer: Answer) -> list[Reason]:
    """A reason for each table, in the order of the chain. `answer` is the decision for `given`."""
    if answer.status is Status.INVALID:
        return []
    base, verdicts = decider.base, answer.verdicts
    values = {name: value for name, value in {**answer.readings, **given}.items() if name in base.facts}
    for verdict in verdicts.values():
        if not verdict.table.hit.lists:
            values |= {name: answer.values[name] for name, _ in verdict.settled}
    box = {name: decider.mask(name, value) for name, value in values.items()}
    reasons = []
    for verdict in verdicts.values():
        table = verdict.table
        upstream = dict.fromkeys(
            base.producers[name].name
            for name in table.inputs
            if name not in values and name in base.producers
        )
        causes = tuple(
            name for name in upstream if verdict.inherited and verdicts[name].status is verdict.status
        )
        missed = verdict.status is Status.NO_RULE and not verdict.inherited and not verdict.rules
        nearest = _nearest(decider, table, box) if missed else ()
        # Without the upstream value, cases would seem to match that are about something else.
        lacking = any(verdicts[name].status in (Status.NO_RULE, Status.CONFLICT) for name in upstream)
        cases = None if lacking else _matching_cases(base.facts, table, values)
        reasons.append(Reason(verdict, nearest, causes, cases))
    return reasons


def _nearest(decider: Decider, table: Table, box: Box) -> tuple[Miss, ...]:
    """Of rules that fail in equally few facts, those with the most conditions that hold come first."""
    matcher = decider.chain.matchers[table.name]

    def misses() -> Iterator[tuple[int, int, Miss]]:
        for rule in table.rules:
            options = []
            for conditions in rule.boxes:
                masks = matcher.space.box(conditions, table)
                failing = {
                    name: conditions[name] for name, mask in masks.items() if not mask & box.get(name, -1)
                }
                options.append((len(failing), -len(conditions), Miss(rule, failing)))
            yield from heapq.nsmallest(1, (option for option in options if option[0]), key=lambda it: it[:2])

    return tuple(miss for _, _, miss in heapq.nsmallest(NEAREST, misses(), key=lambda it: it[:2]))


def _matching_cases(
    facts: Mapping[str, Fact], table: Table, values: Mapping[str, object]
) -> tuple[Case, ...] | None:
    cases = table.evidence.cases if table.evidence else ()
    if not cases or len(cases) * len(table.inputs) > CELLS_KEPT:
        return None
    tests = []
    for place, name in enumerate(table.inputs):
        if name in values and (
            (entry := facts[name].read(values[name])) is not MISSING or name in table.missing
        ):
            fact, wanted = facts[name], facts[name].cell(entry)
            tests.append((place, Memo(lambda had, fact=fact, wanted=wanted: bool(fact.cell(had) & wanted))))  # type: ignore[misc]
    matching = (case for case in cases if all(meets[case.entries[place]] for place, meets in tests))
    return tuple(case for case, _ in zip(matching, range(CASES_NAMED), strict=False))
