"""Lossless rules and reducts that are mended in place, one case at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kbc.compiler import lineage
from kbc.compiler.amending import code_of, edited, widened
from kbc.compiler.drafts import drafts_of, figured, in_order, rule_of
from kbc.compiler.inducing import Induced
from kbc.compiler.learning import table_of
from kbc.compiler.updates import Cause, Change, Findings, Update
from kbc.induction.cover import Cover, Edit
from kbc.induction.lossless import found_in
from kbc.induction.rowsets import Draft, RowSets
from kbc.model.cases import Counts
from kbc.model.evidence import CASES_NAMED, Case, Contradiction
from kbc.model.facts import Fact
from kbc.model.knowledge import CaseTable
from kbc.model.rules import Rule, Table
from kbc.roughsets.classes import classes_of
from kbc.roughsets.live import LiveClasses, LiveReducts, Shift


class Running:
    """Lossless rules over points, and what it takes to mend them without reading every case.

    The record is the initial cases with their present weights, the cases added since, the rules and the
    findings. The classes, the reducts and the cover are indexes that run ahead of it during a change.
    """

    def __init__(self, source: CaseTable, table: Table) -> None:
        assert table.evidence
        cases, self._source, self._fresh_rules = source.cases, source, table.evidence.fresh_rules
        self.count, self._weights = table.evidence.count, cases.weights.copy()
        self._added: dict[int, list[Case]] = {}
        self._rules, self._next_number = drafts_of(table.rules, cases), table.evidence.next_id
        self._found = lineage.findings(table.evidence)
        self._outline = replace(table, rules=(), evidence=None)
        self._outcomes = {outcome: code for code, outcome in enumerate(cases.outcomes)}

        self._store = LiveClasses(classes_of(cases))
        self._reducts = LiveReducts(self._store)
        self._sets = RowSets(cases.columns, self._store)
        self._cover = Cover(self._sets, self._rules, self._next_number, range(len(cases.columns)))
        self._cover.watch()  # Now, so that the first change is as quick as the rest.

    def table(self, facts: Mapping[str, Fact]) -> Table:
        added = sorted(case for cases in self._added.values() for case in cases)
        source = replace(self._source, cases=edited(self._source.cases, self._weights, added, facts))
        classes, outcomes = classes_of(source.cases), list(self._outcomes)
        codes = {outcome: code for code, outcome in enumerate(source.cases.outcomes)}
        drafts = {
            n: Draft(premise, codes[outcomes[outcome]]) for n, (premise, outcome) in self._rules.items()
        }
        rules = (figured(source, number, *found) for number, found in found_in(classes, drafts).items())
        induced = Induced(in_order(rules, source.cases.outcomes), self._next_number, self._fresh_rules)
        return table_of(source, classes, induced, self._found, None, ())

    def like(self, case: Case) -> list[Case]:
        """Cases that say what `case` says, the last one last."""
        codes = [
            code_of(column, entry) for column, entry in zip(self._sets.columns, case.entries, strict=True)
        ]
        slot = None if None in codes else self._store.find([code or 0 for code in codes])
        if slot is None:
            return []
        cases, rows = self._source.cases, self._initial_rows(slot)
        rows = rows[cases.decisions[rows] == self._outcomes.get(case.outcome)]
        initial = [cases[row]._replace(weight=case.weight) for row in last_heavy(rows, self._weights, case)]
        return initial + [other for other in self._added.get(slot, ()) if other.outcome == case.outcome]

    def change(self, causes: Sequence[Cause], facts: Mapping[str, Fact]) -> Update:
        suspects, shifts, found = set[int](), [], self._found
        for cause in causes:
            shifts.append(shift := self._shift(cause))
            if shift.before != shift.after:
                suspects |= self._cover.follow(*shift)
            if self._reducts.update(shift):
                found = Findings(self._reducts.core, self._reducts.reducts, self._reducts.complete)
        gained = {outcome for shift in shifts for outcome in shift.after if outcome not in shift.before}
        edits = self._cover.mend(suspects, gained)

        before = self._found
        self._record(causes, shifts, edits, found)
        changes = [
            Change(f"{self._source.name}.{n}", self._rule(n, old), self._rule(n, new))
            for n, old, new in edits
        ]
        clashed = len(shifts[0].after) > max(len(shifts[0].before), 1)
        return Update(
            self._outline,
            facts,
            before,
            found,
            tuple(lineage.attributed(changes, causes, self._source.inputs)),
            len(self._rules) - sum(bool(edit.after) for edit in edits),
            self._contradictions(shifts[0].slot) if clashed else (),
        )

    def _shift(self, cause: Cause) -> Shift:
        case, columns, codes = cause.case, self._sets.columns, []
        for fact, entry in enumerate(case.entries):
            if (code := code_of(columns[fact], entry)) is None:
                columns[fact] = widened(columns[fact], [entry], self._store.codes[fact, : self._store.size])
                code = code_of(columns[fact], entry)
            codes.append(code or 0)
        outcome = self._outcomes.setdefault(case.outcome, len(self._outcomes))
        return (self._store.remove if cause.removed else self._store.add)(codes, outcome, case.weight)

    def _record(
        self, causes: Sequence[Cause], shifts: Sequence[Shift], edits: Sequence[Edit], found: Findings
    ) -> None:
        lines = self._source.cases.lines
        for (case, removed), shift in zip(causes, shifts, strict=True):
            self.count += -case.weight if removed else case.weight
            if not removed:
                self._added.setdefault(shift.slot, []).append(case)
            elif case.line <= lines[-1]:
                self._weights[lines.searchsorted(case.line)] -= case.weight
            else:
                lighter = (
                    c._replace(weight=c.weight - case.weight * (c.line == case.line))
                    for c in self._added[shift.slot]
                )
                self._added[shift.slot] = [other for other in lighter if other.weight]
        for number, _, draft in edits:
            if draft:
                self._rules[number] = draft
            else:
                del self._rules[number]
        self._found, self._next_number = found, self._cover.next_number

    def _initial_rows(self, slot: int) -> Counts:
        """The initial rows that the class in a slot still has."""
        classes = self._store.initial
        rows = classes.rows(slot) if slot < len(classes) else np.empty(0, dtype=np.int64)
        return rows[self._weights[rows] > 0]

    def _contradictions(self, slot: int) -> tuple[Contradiction, ...]:
        """The contradiction in a class, if it has one. It names the first cases and the last."""
        initial = [self._source.cases[row] for row in self._initial_rows(slot)[:CASES_NAMED].tolist()]
        *cases, last = initial + self._added[slot]
        lines, outcomes = zip(
            *((case.line, case.outcome) for case in [*cases[: CASES_NAMED - 1], last]), strict=True
        )
        return (Contradiction(lines, outcomes),) if len(set(outcomes)) > 1 else ()

    def _rule(self, number: int, draft: Draft | None) -> Rule | None:
        if not draft:
            return None
        return rule_of(self._source, number, draft.premise, list(self._outcomes)[draft.outcome])


def last_heavy(rows: Counts, weights: Counts, case: Case) -> list[int]:
    """The last of `rows` that weighs as much as `case`, in a list that is empty if there is none."""
    return list(rows[weights[rows] >= case.weight][-1:].tolist())
