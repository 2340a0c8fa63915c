"""Lossless rules that follow their cases: after any change, only the rules that it touches are mended.

Between changes these hold. No rule meets a row that lacks its outcome. Each outcome of each row has a rule.
Each rule has a point that no other rule gives its outcome. Each condition keeps out a row that meets the
rest of its rule, and admits only symbols that the rule's rows show.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kbc import limits
from kbc.induction import hulls
from kbc.induction.conditions import cuts_of, minimal, narrowed
from kbc.induction.depths import Depths
from kbc.induction.matching import Matcher
from kbc.induction.patching import Patcher
from kbc.induction.refusal import PRUNE_HINT
from kbc.induction.rowsets import Draft, Premise, RowSets, listed, without
from kbc.model.atoms import bits
from kbc.model.cases import Counts
from kbc.model.facts import Entry

_FEW = 16
"""Up to this many rows, rules are looked up by the rows that they meet."""
_NEIGHBOURS = 12
"""How many of the rules nearest to an uncovered row may be widened or merged to take it in."""
_RIVALS = 3
"""How many dropped rules are weighed as the one that a new rule takes over from."""


class Edit(NamedTuple):
    """What became of the rule with this number. A new rule has no `before`, and a dropped one no `after`."""

    number: int
    before: Draft | None
    after: Draft | None


class Cover:
    """Numbered rules over rows that may change. New conditions are on `facts` only."""

    def __init__(
        self, sets: RowSets, rules: Mapping[int, Draft], next_number: int, facts: Sequence[int]
    ) -> None:
        self.sets, self.next_number, self.facts = sets, next_number, facts
        self.rules = dict(rules)
        self._depths: dict[int, Depths] = defaultdict(Depths)
        self._matcher: Matcher | None = None
        """Of all rules. It pays only where single rows come and go."""
        self._patcher: Patcher | None = None
        self._before: dict[int, Draft | None] = {}
        for draft in rules.values():
            self._depths[draft.outcome].add(sets.meeting(draft.premise))

    def watch(self) -> Matcher:
        """Get ready to `follow` single rows."""
        if self._matcher is None:
            self._matcher = Matcher({number: draft.premise for number, draft in self.rules.items()})
        return self._matcher

    def misdecided(self, outcomes: Iterable[int]) -> int:
        """The rows that the rules give an outcome too many or too few."""
        rows = 0
        for outcome in outcomes:
            rows |= self._depths[outcome].covered ^ self.sets.holding(outcome)
        return rows

    def follow(self, row: int, before: Sequence[int], after: Sequence[int]) -> set[int]:
        """Take note that a row's outcomes have changed, and return the rules that `mend` must look at."""
        self.sets.changed(row)
        self._patcher = None
        numbers, misses = self.watch().misses(self._entries(row))
        met = numbers[misses == 0].tolist()
        for number in met if not (before and after) else ():
            depths = self._depths[self.rules[number].outcome]
            (depths.add if after else depths.subtract)(1 << row)
        suspects = {number for number in met if self.rules[number].outcome not in after}
        for number in numbers[misses == 1].tolist() if before else ():
            outcome = self.rules[number].outcome
            if outcome not in before and (outcome in after or not after):  # It no longer needs keeping out.
                suspects.add(number)
        return suspects

    def mend(self, suspects: Iterable[int], outcomes: Iterable[int]) -> list[Edit]:
        """Restore all promises, where only `suspects` may be at fault and only `outcomes` may lack a rule."""
        groups: dict[int, list[int]] = {outcome: [] for outcome in outcomes}
        for number in sorted(suspects):
            groups.setdefault(self.rules[number].outcome, []).append(number)
        edits = []
        for outcome, numbers in sorted(groups.items()):
            self._before = {}
            depths, holding = self._depths[outcome], self.sets.holding(outcome)
            sole = depths.sole(holding)
            for number in numbers:
                self._tidy(number)
            self._complete(outcome)
            self._thin(outcome, numbers, without(sole, depths.sole(holding)) if self._before else 0)
            edits += self._edits()
        limits.require(len(self.rules), limits.RULES, "rules", hint=PRUNE_HINT)
        return edits

    def _set(self, number: int, draft: Draft | None) -> None:
        old = self.rules.pop(number, None)
        self._before.setdefault(number, old)
        if old:
            self._depths[old.outcome].subtract(self.sets.meeting(old.premise))
            if self._matcher:
                self._matcher.remove(number)
        if draft:
            self.rules[number] = draft
            self._depths[draft.outcome].add(self.sets.meeting(draft.premise))
            if self._matcher:
                self._matcher.add({number: draft.premise})

    def _tidy(self, number: int) -> None:
        """Drop a rule that is wrong or has no case left, or else what its cases no longer call for."""
        premise, outcome = self.rules[number]
        rows, barred = self.sets.meeting(premise), self.sets.barred(outcome)
        if not rows or rows & barred:
            self._set(number, None)
        elif (tidy := minimal(self.sets, narrowed(self.sets, premise, rows), barred)) != premise:
            self._set(number, Draft(tidy, outcome))

    def _complete(self, outcome: int) -> None:
        """Add rules for the rows that have `outcome` and no rule for it. They get numbers below 0 for now."""
        sets, holding = self.sets, self.sets.holding(outcome)
        lost = [draft for draft in self._before.values() if draft]
        if sets.boxed:
            new = hulls.covering(sets, outcome, self.facts, list(self._of(outcome).values()), cuts_of(lost))
        elif uncovered := without(holding, self._depths[outcome].covered):
            self._patcher = self._patcher or Patcher(sets, self.facts)
            new = self._patcher.rules(outcome, listed(uncovered), self._neighbours(outcome, uncovered), lost)
        else:
            return
        for place, premise in enumerate(new, 1):
            self._set(-place, Draft(premise, outcome))

    def _neighbours(self, outcome: int, rows: int) -> list[tuple[Draft, Counts]]:
        """The rules for `outcome` nearest to `rows`, each with its rows that no farther rule covers."""
        near: dict[int, Draft] = {}
        matcher = self._matcher or Matcher(self._of(outcome))
        for row in listed(rows)[:_FEW].tolist():
            numbers, misses = matcher.misses(self._entries(row))
            ranked = (
                n for n in numbers[misses.argsort(kind="stable")].tolist() if self.rules[n].outcome == outcome
            )
            near |= {number: self.rules[number] for number in islice(ranked, _NEIGHBOURS)}
        farther, met = (
            self._depths[outcome].copy(),
            [self.sets.meeting(draft.premise) for draft in near.values()],
        )
        for own in met:
            farther.subtract(own)
        covered = farther.covered
        return [(draft, listed(without(own, covered))) for draft, own in zip(near.values(), met, strict=True)]

    def _thin(self, outcome: int, suspects: Iterable[int], shared: int) -> None:
        """Drop the rules that others make needless. The `shared` rows had one rule, and have more now."""
        doubtful = {*suspects, *self._before}
        if self._matcher and not self.sets.boxed and shared.bit_count() <= _FEW:
            doubtful.update(n for row in bits(shared) for n in self._matcher.within(self._entries(row)))
        elif shared or self.sets.boxed:
            doubtful.update(self._of(outcome))
        alive = [n for n in doubtful if n in self.rules and self.rules[n].outcome == outcome]
        needless = [number for number in alive if not self._needed(number)]
        needless.sort(key=lambda n: (n > 0, self.sets.meeting(self.rules[n].premise).bit_count(), -n))
        for number in needless:
            if not self._needed(number):
                self._set(number, None)

    def _needed(self, number: int) -> bool:
        premise, outcome = self.rules[number]
        rows = self.sets.meeting(premise)
        if self._depths[outcome].sole(rows):
            return True
        if not self.sets.boxed:
            return False
        others = [other for key, other in self._of(outcome).items() if key != number]
        return any(hulls.escapes(self.sets, row, premise, others) for row in bits(rows))

    def _edits(self) -> list[Edit]:
        """Number the new rules. Each takes over from the dropped rule with which it shares most rows."""
        gone = {n: draft.premise for n, draft in self._before.items() if draft and n not in self.rules}
        new = {n: self.rules[n].premise for n in self._before if n < 0 and n in self.rules}
        forebears = _forebears(self.sets, new, gone) if new and gone else {}
        for interim in new:
            if not (number := forebears.get(interim)):
                number, self.next_number = self.next_number, self.next_number + 1
            self.rules[number] = self.rules.pop(interim)
            self._before.setdefault(number, None)
            if self._matcher:
                self._matcher.rename(interim, number)
        edits = (Edit(number, before, self.rules.get(number)) for number, before in self._before.items())
        return sorted(edit for edit in edits if edit.before != edit.after)

    def _of(self, outcome: int) -> dict[int, Premise]:
        return {number: draft.premise for number, draft in self.rules.items() if draft.outcome == outcome}

    def _entries(self, row: int) -> list[Entry]:
        codes = self.sets.rows.codes[:, row].tolist()
        return [column.entry(code) for column, code in zip(self.sets.columns, codes, strict=True)]


def _forebears(sets: RowSets, new: Mapping[int, Premise], gone: Mapping[int, Premise]) -> dict[int, int]:
    """For `new` rules, the one of `gone` that each takes over from. Only a few likely ones are compared."""
    owners = np.zeros(len(sets.rows.decisions), dtype=np.int64)
    for number, premise in gone.items():
        owners[listed(sets.meeting(premise))] = number
    free, forebears = dict(gone), {}
    for key, premise in new.items():
        rows = sets.meeting(premise)
        numbers, counts = np.unique(owners[listed(rows)], return_counts=True)
        likely = (n for n in numbers[np.argsort(-counts, kind="stable")].tolist() if n in free)
        shared = {n: (sets.meeting(free[n]) & rows).bit_count() for n in sorted(islice(likely, _RIVALS))}
        if shared:
            forebears[key] = max(shared, key=shared.__getitem__)
            del free[forebears[key]]
    return forebears
