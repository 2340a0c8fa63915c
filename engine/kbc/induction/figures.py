"""A rule's figures: how many cases stand behind it, and which."""

from __future__ import annotations

import numpy as np

from kbc.model.cases import Cases, Counts
from kbc.model.evidence import CASES_NAMED
from kbc.roughsets.classes import Classes


def ranges(starts: Counts, chosen: Counts) -> Counts:
    """The numbers from `starts[c]` up to `starts[c + 1]`, for one `c` of `chosen` after another."""
    firsts = starts[chosen]
    sizes = starts[chosen + 1] - firsts
    ends = sizes.cumsum()
    found: Counts = np.repeat(firsts + sizes - ends, sizes) + np.arange(ends[-1] if len(ends) else 0)
    return found


def cases_in(classes: Classes, chosen: Counts) -> Counts:
    """The rows of the table that belong to the `chosen` classes, each once and in no order."""
    rows = classes.members[ranges(classes.starts, chosen)]
    return np.unique(rows) if classes.cases.boxed else rows


def backing(cases: Cases, rows: Counts, outcome: int) -> tuple[int, tuple[int, ...]]:
    """The weight of those of `rows` that have `outcome`, and the lines of the first of them."""
    right = rows[cases.decisions[rows] == outcome]
    first = np.partition(right, CASES_NAMED)[:CASES_NAMED] if len(right) > CASES_NAMED else right
    return int(cases.weights[right].sum()), tuple(sorted(cases.lines[first].tolist()))
