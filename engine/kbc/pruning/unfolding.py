"""Rows that stand for many cases, as those of an inline grid may, spread into single cases."""

from __future__ import annotations

import itertools
import math
import random
from dataclasses import replace

import numpy as np

from kbc.model.atoms import bits
from kbc.model.cases import Cases, Counts

_MOST_POINTS = (16, 100_000)
"""What one row may always spread into, and what all rows together may."""


def points_of(cases: Cases) -> tuple[Cases, Counts]:
    """The points of each row, with the row's weight, and the row of each. A vast row gives a fixed sample."""
    if not cases.boxed:
        return cases, np.arange(len(cases))
    most = min(max(_MOST_POINTS[1] // len(cases), _MOST_POINTS[0]), 1024)
    points: list[tuple[int, ...]] = []
    rows: list[int] = []
    for row, codes in enumerate(cases.codes.T.tolist()):
        choices = [list(bits(column.mask(code))) for column, code in zip(cases.columns, codes, strict=True)]
        if math.prod(map(len, choices)) <= most:
            points += itertools.product(*choices)
        else:
            chance = random.Random(0)
            points += zip(*(chance.choices(atoms, k=most) for atoms in choices), strict=True)
        rows += [row] * (len(points) - len(rows))
    origins = np.array(rows, np.int64)
    columns = tuple(replace(column, sets=()) for column in cases.columns)
    spread = np.ascontiguousarray(np.array(points, np.int32).T)
    return replace(cases.take(origins), columns=columns, codes=spread), origins
