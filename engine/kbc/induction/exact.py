"""The least set cover, as an integer program for HiGHS."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kbc.model.cases import Counts

_SETS = 300
_ENTRIES = 60_000
"""Past either size a program can take seconds before its first branch, where no limit on nodes stops it."""
_OPTIONS = {"output_flag": False, "threads": 1, "mip_max_nodes": 30, "mip_rel_gap": 0.0}


def least_cover(sets: Sequence[Counts], costs: Sequence[int], elements: Counts) -> list[int] | None:
    """The fewest `sets` that cover `elements`, and of equals the cheapest; the best found in a bounded search.

    None if the program is too large.
    """
    if len(sets) > _SETS or len(elements) * len(sets) > 50 * _ENTRIES:
        return None
    holds = np.stack([np.isin(elements, members, assume_unique=True) for members in sets], axis=1)
    patterns = np.unique(np.packbits(holds, axis=1), axis=0)
    rows, columns = np.unpackbits(patterns, axis=1).nonzero()
    if len(rows) > _ENTRIES:
        return None
    import highspy

    solver, count, needs = highspy.Highs(), len(sets), len(patterns)
    for name, value in _OPTIONS.items():
        solver.setOptionValue(name, value)
    every = np.arange(count, dtype=np.int32)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(count, every, np.array(costs) + 1.0 + sum(costs))
    solver.changeColsIntegrality(count, every, np.ones(count, dtype=np.uint8))
    starts = rows.searchsorted(np.arange(needs)).astype(np.int32)
    solver.addRows(
        needs,
        np.ones(needs),
        np.full(needs, np.inf),
        len(rows),
        starts,
        columns.astype(np.int32),
        np.ones(len(rows)),
    )
    solver.run()
    chosen = np.array(solver.getSolution().col_value) > 0.5
    return list(np.flatnonzero(chosen).tolist()) if holds[:, chosen].any(axis=1).all() else None
