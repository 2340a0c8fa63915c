"""The schedule of the search: a few first lists, the best of which is annealed; or the repair of a list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbc import jit, progress
from kbc.model.cases import Codes, Flags
from kbc.pruning.annealing import Draft, anneal, conquer, new_draft
from kbc.pruning.bins import Binned
from kbc.pruning.clauses import Clause, cover
from kbc.pruning.fitting import Bench, new_bench, price

_MOST_RULES = 2_000
_TRIAL_MOVES, _MOVES, _REPAIR_MOVES = 5, 8, 10
"""For each rule: to compare first lists, at each heat, and to repair a list."""
_HOT, _COOL = (4.0, 3.2, 2.4), (1.6, 0.8, 0.0)
_MELTING = 150
"""A list of fewer bits is heated less."""
_STEPS = (200_000_000, 4_000, 6_000_000_000)
"""The budget: so many steps, so many more for each cell of the table, and at most so many."""
_MARGIN = 6.0
"""The bits by which a new rule must outdo its price before it may disturb a list that an expert knows."""


class Found(NamedTuple):
    clauses: list[Clause]
    """The ELSE stands last."""
    length: float
    """In bits."""


def rough_list(binned: Binned) -> Found:
    """The best of a few first lists, annealed for as long as it is hot."""
    grid, bench, budget = binned.grid, new_bench(binned.grid), _budget(binned) * 2 // 3
    start, improve = jit.choose(conquer, _work(binned)), jit.choose(anneal, _work(binned))
    sizes = np.bitwise_count(grid.classes[:-1]) @ grid.weights
    firsts: list[tuple[float, Draft]] = []
    for spared in (-1, *np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), 2)].tolist()):
        if firsts and bench.state[1] > budget // 3:
            break
        draft = new_draft(grid, min(grid.bins.shape[1], _MOST_RULES))
        start(grid, bench, draft, spared, budget)
        firsts.append(
            (improve(grid, bench, draft, _TRIAL_MOVES * _size(draft), 0.0, _share(bench, budget, 8)), draft)
        )
    _, draft = min(firsts, key=lambda first: first[0])
    if bench.state[1] > budget or draft.order[0] >= _MOST_RULES - 2:
        progress.note("the search for a short list ended at its budget, so a better list may exist")
    return _annealed(binned, bench, draft, _HOT, budget)


def polished_list(binned: Binned, codes: Codes, clauses: Sequence[Clause]) -> Found:
    """A list annealed until it is cold."""
    draft = _draft_of(binned, codes, clauses)
    return _annealed(binned, new_bench(binned.grid), draft, _COOL, _budget(binned) // 3)


def repaired_list(binned: Binned, codes: Codes, clauses: Sequence[Clause], focus: Flags) -> Found:
    """The list with new rules for cases in `focus`. An old rule costs nothing, and stays while it gains."""
    draft, margin = _draft_of(binned, codes, clauses), _MARGIN * binned.grid.discount
    wary = draft._replace(
        prices=np.zeros_like(draft.prices), focus=binned.pack(focus), fee=draft.fee + margin
    )
    improve, moves = jit.choose(anneal, _work(binned) / 4), _REPAIR_MOVES * _size(draft)
    length = improve(binned.grid, new_bench(binned.grid), wary, moves, 0.0, _budget(binned) // 8)
    found = _clauses(binned, draft)
    for place, slot in enumerate(_slots(draft)):
        if wary.prices[slot]:
            length -= margin
        else:
            found[place] = clauses[slot]
            length += draft.prices[slot]
    return Found(found, length)


def _annealed(binned: Binned, bench: Bench, draft: Draft, heats: Sequence[float], budget: int) -> Found:
    improve = jit.choose(anneal, 0)
    length = improve(binned.grid, bench, draft, 0, 0.0, 0)
    tempering = min(length / _MELTING, 1.0)
    for done, heat in enumerate(heats):
        until = _share(bench, budget, len(heats) - done)
        length = improve(binned.grid, bench, draft, _MOVES * _size(draft), heat * tempering, until)
    return Found(_clauses(binned, draft), length)


def _draft_of(binned: Binned, codes: Codes, clauses: Sequence[Clause]) -> Draft:
    grid, count = binned.grid, len(clauses) - 1
    draft, price_of = (
        new_draft(grid, count + min(grid.bins.shape[1], _MOST_RULES)),
        jit.choose(price, _work(binned)),
    )
    draft.order[: count + 2] = count, clauses[-1].label, *range(count)
    for slot, clause in enumerate(clauses[:-1]):
        binned.approximate(clause.atoms, draft.tested[slot], draft.admitted[slot])
        draft.covers[slot], draft.labels[slot] = binned.pack(cover(codes, clause.atoms)), clause.label
        draft.prices[slot] = draft.fee + price_of(grid, draft.tested[slot], draft.admitted[slot])
    return draft


def _slots(draft: Draft) -> list[int]:
    return list(draft.order[2:][: draft.order[0]].tolist())


def _clauses(binned: Binned, draft: Draft) -> list[Clause]:
    rules = (
        Clause(binned.atoms(draft.tested[s], draft.admitted[s]), int(draft.labels[s])) for s in _slots(draft)
    )
    return [*rules, Clause({}, int(draft.order[1]), {})]


def _size(draft: Draft) -> int:
    return int(draft.order[0]) + 3


def _work(binned: Binned) -> float:
    return 250 * len(binned.lookups) * int(np.bitwise_count(binned.grid.classes[-1]).sum())


def _budget(binned: Binned) -> int:
    return min(_STEPS[0] + _STEPS[1] * binned.grid.bins.size, _STEPS[2])


def _share(bench: Bench, budget: int, parts: int) -> int:
    """The count of steps at which one of `parts` equal shares of the budget's rest is spent."""
    return int(bench.state[1] + (budget - bench.state[1]) // parts)
