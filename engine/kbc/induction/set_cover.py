"""The least set cover, as an integer program for HiGHS."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from kbc.model.cases import Counts, Flags

_CELLS = 4_000_000
"""The most sets times elements that are looked at."""
_EXACT_SETS, _EXACT_ENTRIES = 100, 1_500
"""Past either size a program can take seconds before its first branch, where no limit on nodes stops it."""
_ROUNDED_ENTRIES = 12_000
_PIVOTS = 6_000
"""What relaxing and rounding may take. A program for noise takes ten times as many, and gains little."""
_OPTIONS = {
    "simplex_iteration_limit": _PIVOTS,
    "output_flag": False,
    "mip_max_nodes": 200,
    "mip_rel_gap": 0.0,
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
}


def least_cover(sets: Sequence[Counts], costs: Sequence[int], elements: Counts) -> list[int] | None:
    """The fewest `sets` that cover `elements`, and of equals the cheapest. `elements` are in order.

    A small program is solved, a larger one is relaxed and rounded, and for the hardest the answer is None.
    """
    if len(sets) * len(elements) > _CELLS:
        return None
    holds = np.zeros((len(elements), len(sets)), dtype=np.bool_)
    for place, members in enumerate(sets):
        spots = elements.searchsorted(members).clip(max=len(elements) - 1)
        holds[spots[elements[spots] == members], place] = True
    patterns = np.array(list({row.tobytes(): row for row in holds}.values()))
    if (entries := np.count_nonzero(patterns)) > _ROUNDED_ENTRIES:
        return None
    solver = _relaxation(patterns, costs)
    pivots = 0
    if exact := len(sets) <= _EXACT_SETS and entries <= _EXACT_ENTRIES:
        solver.changeColsIntegrality(
            len(sets), np.arange(len(sets), dtype=np.int32), np.ones(len(sets), np.uint8)
        )
    for _ in sets:
        solver.run()
        if not exact and (pivots := pivots + solver.getInfo().simplex_iteration_count) >= _PIVOTS:
            return None
        shares = np.array(solver.getSolution().col_value).round(6)
        if not (undecided := shares * (shares < 1)).any():
            break
        solver.changeColBounds(int(undecided.argmax()), 1, 1)
    chosen = shares > 0
    return list(np.flatnonzero(chosen).tolist()) if patterns[:, chosen].any(axis=1).all() else None


def _relaxation(patterns: Flags, costs: Sequence[int]) -> Any:
    """The linear program: for each pattern, take at least one of its sets. One set outweighs all costs."""
    import highspy

    solver, (needs, count), (rows, columns) = highspy.Highs(), patterns.shape, patterns.nonzero()
    for name, value in _OPTIONS.items():
        solver.setOptionValue(name, value)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(count, np.arange(count, dtype=np.int32), np.array(costs) + 1.0 + sum(costs))
    starts = rows.searchsorted(np.arange(needs)).astype(np.int32)
    matrix = len(rows), starts, columns.astype(np.int32), np.ones(len(rows))
    solver.addRows(needs, np.ones(needs), np.full(needs, np.inf), *matrix)
    return solver
