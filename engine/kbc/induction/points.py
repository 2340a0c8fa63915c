"""Lossless rules for rows that are points: how much search a table gets, and in what order."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from kbc import limits, progress
from kbc.induction.conditions import cuts_of
from kbc.induction.growth import Grower, Grown
from kbc.induction.rowsets import Draft, Premise, RowSets
from kbc.induction.search import Search, scattered, size
from kbc.model.cases import Counts, Numbers
from kbc_grammar.diagnostics import KbcError

PRUNE_HINT = "`prune: true`, or --prune, gives a short list that is made for noisy cases"

Covers: TypeAlias = dict[int, list[Grown]]
"""The rules of each outcome."""

WORK = 200_000_000
"""What each stage after the first cover may spend."""
_HOPELESS_WORK = 10 * WORK
"""A first cover that took more than this is left as it is."""
_SMALL_WORK = 200_000
"""A table whose first cover took no more than this gets `_SMALL_BUDGET`, and so needs no compiler."""
_SMALL_BUDGET = 2_000_000
_SWAP_WORK = 15_000
"""What a swap costs beside growing its rule, when kernels are compiled."""
_SWAPS, _PATIENCE = 60, 40
"""For each rule of an outcome: the most swaps, and the most since the last that saved a rule."""
_CACHED_ROWS, _SCATTERED_WORK = 50_000, 100
"""Past so many rows, reading those near a rule misses the cache: the work for each row that it covers."""
_PROBES = 300
_LEADING, _OUTSTANDING = (12, 48), 1.5
"""How many facts may get a try of their own, if they carry so many times the mean load."""
_PATCH_SWAPS, _MERGES = 15, 200
_FAMILIAR = 1.5
"""The favour of the facts that a replaced rule had, so that its successor looks like it."""


def first_covers(
    grower: Grower, outcomes: Sequence[int], rules: float = math.inf, work: float = math.inf
) -> Covers | None:
    """One rule after another until all rows are covered. None if that takes more `rules` or `work`."""
    covers: Covers = {}
    count = 0
    with progress.task("Finding rules", sum(grower.sets.holding(o).bit_count() for o in outcomes)) as advance:
        for outcome in outcomes:
            search = Search(grower, outcome)
            for gained in search.extend():
                advance(gained)
                if count + len(search.rules) > rules or grower.work > work:
                    return None
                require_few(count + len(search.rules), grower.size)
            search.thin()
            covers[outcome] = list(search.rules.values())
            count += len(search.rules)
    return covers


def refuse_hopeless(grower: Grower) -> None:
    """Refuse a table whose rules would be too many, judging by the best rules for a few of its rows.

    A row whose best rule has k rows needs at least a k-th of a rule. Real covers need half as much again.
    """
    if grower.size <= (most := most_rules(grower.size)):
        return
    rows, estimates = grower.sets.rows, []
    for row in scattered(np.linspace(0, grower.size - 1, _PROBES).astype(np.int64)).tolist():
        goal = grower.goal(rows.decision_sets[rows.decisions[row]][0])
        rule = grower.grow(goal._replace(wanted=goal.holding), np.array([row]))
        estimates.append(1.5 * grower.size / (len(rule.rows) if rule else 1))
        if len(estimates) >= _PROBES // 15 and np.mean(estimates) < most / 20:
            return
    require_few(float(np.mean(sorted(estimates)[:-1])), grower.size)  # One odd row must not decide.


def most_rules(rows: int) -> int:
    return min(limits.RULES, limits.RULE_ROWS // max(rows, 1))


def require_few(rules: float, rows: int) -> None:
    """Refuse a table of so many distinct `rows` that is known or expected to need too many `rules`."""
    if rules > (most := most_rules(rows)):
        count = f"about {rules:,.0f}" if rules > 1.1 * most else f"more than {most:,}"
        message = f"too many rules: {rows:,} distinct cases would take {count}, and their limit is {most:,}"
        raise KbcError(message, hint=PRUNE_HINT)


def improved(grower: Grower, covers: Covers) -> Covers:
    """Covers with fewer rules, then fewer conditions, then fewer facts, as far as the budget goes."""
    if not (count := sum(map(len, covers.values()))) or grower.work > _HOPELESS_WORK:
        return covers
    small, rule_work = grower.work <= _SMALL_WORK, grower.work // grower.calls + 1
    if grower.size > _CACHED_ROWS:
        rule_work += (
            _SCATTERED_WORK * sum(len(rule.rows) for rules in covers.values() for rule in rules) // count
        )
    swaps = (
        _SMALL_BUDGET / max(rule_work, grower.cost())
        if small
        else WORK / (rule_work + _SWAP_WORK + grower.size // len(covers))
    )
    grower.expect(int(swaps * rule_work))
    better, last = dict(covers), grower.calls + swaps
    with progress.task("Looking for fewer rules", count) as advance:
        for outcome, rules in sorted(covers.items(), key=lambda cover: len(cover[1])):
            search = Search(grower, outcome, rules)
            _improve(search, min((last - grower.calls) / count, _SWAPS))  # With what others have left over.
            count -= len(rules)
            better[outcome] = list(search.rules.values())
            advance(len(rules))
    return _on_fewer_facts(grower, better, int(swaps) // 8)


def _improve(search: Search, swaps: float) -> None:
    """Spend about so many swaps on each rule."""
    if swaps >= 1:
        search.improve(int(swaps * len(search.rules)), _PATIENCE * len(search.rules))
        search.choose_exactly()
    search.shorten(1 + (swaps >= 10))


def _on_fewer_facts(grower: Grower, covers: Covers, tries: int) -> Covers:
    """Do without each fact that others can stand in for with no more conditions, the least used first."""

    def uses() -> Counter[int]:
        return Counter(fact for rules in covers.values() for rule in rules for fact in rule.facts.tolist())

    last = grower.calls + tries
    for fact, _ in reversed(uses().most_common()):
        if grower.calls > last:
            break
        favour = np.zeros(len(grower.facts))
        favour[[other for other in uses() if other != fact]] = 1
        trial = {}
        for outcome, rules in covers.items():
            if (others := _without_fact(grower, outcome, rules, fact, favour)) is None:
                break
            trial[outcome] = others
        else:
            covers = trial
    return covers


def _without_fact(
    grower: Grower, outcome: int, rules: list[Grown], fact: int, favour: Numbers
) -> list[Grown] | None:
    if not any(fact in rule.facts for rule in rules):
        return rules
    search = Search(grower, outcome, rules)
    for key, rule in list(search.rules.items()):
        if fact in rule.facts and not search.replace(key, favour, len(rule.facts)):
            return None
    search.thin()
    return list(search.rules.values())


def leading_facts(grower: Grower, covers: Covers) -> Iterator[list[int]]:
    """Ever more of the facts that carry the rules, while they stand out among at least twice as many."""
    loads = np.zeros(len(grower.facts))
    for rules in covers.values():
        for rule in rules:
            loads[rule.facts] += len(rule.rows) / max(len(rule.facts), 1)
    ranked, used = np.argsort(-loads, kind="stable"), np.count_nonzero(loads)
    for count in _LEADING if grower.work <= _HOPELESS_WORK else ():
        if 2 * count <= used and loads[ranked[:count]].mean() > _OUTSTANDING * loads.sum() / used:
            yield sorted(grower.facts[place] for place in ranked[:count].tolist())


def total(covers: Covers) -> tuple[int, int]:
    """The number of rules, and of their conditions."""
    return size([rule for rules in covers.values() for rule in rules])


class Patcher:
    """Finds rules for the rows that a change has left uncovered."""

    def __init__(self, sets: RowSets, facts: Sequence[int]) -> None:
        self._grower = Grower(sets, facts)

    def rules(
        self, outcome: int, rows: Counts, neighbours: Sequence[tuple[Draft, Counts]], lost: Sequence[Draft]
    ) -> list[Premise]:
        """Few rules for `rows`. Where it can, each also takes over the rows of some of the `neighbours`.

        They keep the cuts of their neighbours and of the `lost` rules, where those are right.
        """
        grower, start = self._grower, self._grower.work
        search = Search(grower, outcome, rows=rows)
        search.goal.favour[:] = self._favour(lost)
        for _ in search.extend():
            require_few(len(search.rules), grower.size)
        search.thin()
        if len(search.rules) > 1:
            _improve(search, min(_SMALL_BUDGET / (grower.work - start + 1), _PATCH_SWAPS))
        grown = self._merged(outcome, rows, list(search.rules.values()), neighbours)
        cuts = cuts_of([*lost, *(draft for draft, _ in neighbours)])
        return [grower.premise(rule, cuts) for rule in grown]

    def _merged(
        self, outcome: int, rows: Counts, new: list[Grown], neighbours: Sequence[tuple[Draft, Counts]]
    ) -> list[Grown]:
        """The `new` rules, each widened to make as many neighbours needless as it can."""
        none = np.empty(0, dtype=np.int64)
        search = Search(
            self._grower, outcome, rows=np.unique(np.concatenate([rows, *(own for _, own in neighbours)]))
        )
        old = {search.add(Grown(own, none, none)): draft for draft, own in neighbours}
        search.want(search.rows)
        # A merge that fails has first narrowed a good part of the facts.
        tries = min(_MERGES, WORK // self._grower.cost(len(self._grower.facts) // 4) + 1)
        for key in [search.add(rule) for rule in new]:
            for other in [other for other in old if other in search.rules][:tries]:
                tries -= 1
                search.goal.favour[:] = self._favour([old[other]])
                key = search.merge(key, other)
        return [rule for key, rule in search.rules.items() if key not in old]

    def _favour(self, drafts: Sequence[Draft]) -> list[float]:
        familiar = {fact for draft in drafts for fact in draft.premise}
        return [_FAMILIAR if fact in familiar else 1 for fact in self._grower.facts]
