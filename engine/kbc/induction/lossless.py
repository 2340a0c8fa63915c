"""Lossless rules: from nothing, or from the rules that the table had before."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from kbc.induction import effort
from kbc.induction.cover import Cover
from kbc.induction.figures import cases_in
from kbc.induction.growth import Grower
from kbc.induction.refusal import most_rules, refuse_hopeless
from kbc.induction.rowsets import Draft, RowSets, listed
from kbc.model.cases import Counts
from kbc.model.evidence import FINDINGS_KEPT
from kbc.roughsets.classes import Classes, classes_of
from kbc.roughsets.reducts import unseparated

Found: TypeAlias = tuple[Draft, Counts]
"""A rule, and the rows of the table that meet it."""

_LARGE = 50_000
"""From this many classes on, rules are mended on the facts that they use, as long as those suffice."""
_BEATEN = 0.65
"""A search seldom brings a first cover down to this share of its rules."""


class Mended(NamedTuple):
    rules: dict[int, Found]
    next_number: int
    misdecided: list[int]
    """The last rows of the table that the earlier rules did not decide as they are written."""


class _View(NamedTuple):
    """A table's classes by some of its facts."""

    classes: Classes
    facts: Sequence[int]

    def found(self, draft: Draft, members: Counts) -> Found:
        """A rule of the view and its classes, in the terms of the whole table."""
        premise = {self.facts[place]: cell for place, cell in draft.premise.items()}
        return Draft(premise, draft.outcome), cases_in(self.classes, members)

    def sets(self) -> RowSets:
        return RowSets(self.classes.columns, self.classes)

    def grower(self) -> Grower:
        return Grower(self.sets(), range(len(self.facts)))


def _view(classes: Classes, facts: Sequence[int]) -> _View:
    return _View(classes if len(facts) == len(classes.columns) else classes_of(classes.cases, facts), facts)


def fresh_rules(classes: Classes, facts: Sequence[int], reduct: Sequence[int]) -> list[Found]:
    """Few rules on `facts`, the same for any order of the rows.

    Where no single condition tells anything, as in a parity, a greedy rule takes in facts that do not matter.
    So a `reduct` that merges many classes gets the first try, and all `facts` must keep up with it.
    """
    if classes.cases.boxed:
        return list(mended_rules(classes, facts, {}, 1).rules.values())
    view, outcomes, covers = _view(classes, facts), range(len(classes.cases.outcomes)), None
    narrow = _view(classes, reduct) if set(reduct) < set(facts) else view
    if 2 * len(narrow.classes) <= len(view.classes):
        rival, fallback = _first_covers(narrow, outcomes)
        grower = view.grower()
        covers = effort.first_covers(grower, outcomes, 1.25 * effort.total(fallback)[0] + 2, 5 * effort.WORK)
        if covers is None:
            view, grower, covers = narrow, rival, fallback
    else:
        grower, covers = _first_covers(view, outcomes)
    view, grower, covers = _improved(view, grower, covers)
    rules = ((outcome, rule) for outcome, cover in covers.items() for rule in cover)
    return [view.found(Draft(grower.premise(rule, {}), outcome), rule.rows) for outcome, rule in rules]


def _improved(view: _View, grower: Grower, covers: effort.Covers) -> tuple[_View, Grower, effort.Covers]:
    """The best covers that a search finds, on the facts of `view` or on only the leading ones.

    Among hundreds of facts some always fit by chance, and lure the search from those that decide.
    """
    first, tried = effort.total(covers)[0], []
    for places in effort.leading_facts(grower, covers):
        if unseparated(view.classes, places):
            continue
        facts = [view.facts[place] for place in places]
        narrow = _View(classes_of(view.classes.cases, facts), facts)
        if found := effort.first_covers(rival := narrow.grower(), list(covers), 2 * first):
            tried.append((narrow, rival, found := effort.improved(rival, found)))
            if effort.total(found)[0] <= _BEATEN * first:
                break
    else:
        tried.append((view, grower, effort.improved(grower, covers)))
    return min(tried, key=lambda trial: effort.total(trial[2]))


def _first_covers(view: _View, outcomes: Sequence[int]) -> tuple[Grower, effort.Covers]:
    grower = view.grower()
    refuse_hopeless(grower)
    return grower, effort.first_covers(grower, outcomes) or {}


def rough_count(classes: Classes, facts: Sequence[int]) -> int:
    """How many rules a first cover takes, before any search for fewer."""
    if classes.cases.boxed:
        return len(fresh_rules(classes, facts, facts))
    return effort.total(_first_covers(_view(classes, facts), range(len(classes.cases.outcomes)))[1])[0]


def size(classes: Classes) -> tuple[int, int]:
    """The numbers of rules and of conditions that `classes` take."""
    facts = range(len(classes.columns))
    found = fresh_rules(classes, facts, facts)
    return len(found), sum(len(draft.premise) for draft, _ in found)


def mended_rules(
    classes: Classes, facts: Sequence[int], rules: Mapping[int, Draft], next_number: int
) -> Mended:
    """`rules`, with only those changed that are no longer right, needed and minimal."""
    if len(classes) >= _LARGE:
        used = sorted({fact for draft in rules.values() for fact in draft.premise})
        facts = used if len(used) < len(facts) and not unseparated(classes, used) else facts
    view, outcomes = _view(classes, facts), range(len(classes.cases.outcomes))
    sets, places = view.sets(), {fact: place for place, fact in enumerate(facts)}
    seen = {n: Draft({places[f]: cell for f, cell in d.premise.items()}, d.outcome) for n, d in rules.items()}
    cover = Cover(sets, seen, next_number, range(len(facts)))
    misdecided = listed(cover.misdecided(outcomes))
    if len(misdecided) > most_rules(len(view.classes)) and not sets.boxed:
        refuse_hopeless(view.grower())
    wrong = cases_in(view.classes, misdecided)
    cover.mend(rules, outcomes)
    found = {n: view.found(draft, listed(sets.meeting(draft.premise))) for n, draft in cover.rules.items()}
    return Mended(found, cover.next_number, np.sort(wrong)[::-1][:FINDINGS_KEPT].tolist())


def found_in(classes: Classes, rules: Mapping[int, Draft]) -> dict[int, Found]:
    """Each of `rules` with the rows that meet it."""
    sets = RowSets(classes.columns, classes)
    return {n: (draft, cases_in(classes, listed(sets.meeting(draft.premise)))) for n, draft in rules.items()}
