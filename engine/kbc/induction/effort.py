"""Lossless rules for rows that are points: how much search a table gets, and in what order."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from kbc import progress
from kbc.induction.growth import Grower, Grown
from kbc.induction.refusal import require_few
from kbc.induction.search import Search, size
from kbc.model.cases import Numbers

Covers: TypeAlias = dict[int, list[Grown]]
"""The rules of each outcome."""

WORK = 200_000_000
"""What each stage after the first cover may spend."""
_HOPELESS_WORK = 10 * WORK
"""A first cover that took more than this is left as it is."""
_SMALL_WORK = 200_000
"""A table whose first cover took no more than this gets `SMALL_BUDGET`, and so needs no compiler."""
SMALL_BUDGET = 2_000_000
_SWAP_WORK = 15_000
"""What a swap costs beside growing its rule, when kernels are compiled."""
_SWAPS, _PATIENCE = 60, 40
"""For each rule of an outcome: the most swaps, and the most since the last that saved a rule."""
_CACHED_ROWS, _SCATTERED_WORK = 50_000, 100
"""Past so many rows, reading those near a rule misses the cache: the work for each row that it covers."""
_LEADING, _OUTSTANDING = (12, 48), 1.5
"""How many facts may get a try of their own, if they carry so many times the mean load."""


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
        SMALL_BUDGET / max(rule_work, grower.cost())
        if small
        else WORK / (rule_work + _SWAP_WORK + grower.size // len(covers))
    )
    grower.expect(int(swaps * rule_work))
    better, last, share = dict(covers), grower.calls + swaps, swaps / count
    with progress.task("Looking for fewer rules", count) as advance:
        for outcome, rules in sorted(covers.items(), key=lambda cover: len(cover[1])):
            search = Search(grower, outcome, rules)
            spend(search, min(max(share, (last - grower.calls) / count), _SWAPS))  # With what others left.
            count -= len(rules)
            better[outcome] = list(search.rules.values())
            advance(len(rules))
    return _on_fewer_facts(grower, better, int(swaps) // 8)


def spend(search: Search, swaps: float) -> None:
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
