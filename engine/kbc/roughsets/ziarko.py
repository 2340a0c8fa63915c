"""Ziarko's reducts: the minimal sets of facts whose β-dependency is no lower than that of all facts.

Unlike β-reducts they let classes merge until noise is outvoted. But a set may qualify where a larger one does
not, so there are no clauses to go by, and the sets are tried one by one, from the smallest.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

from kbc import progress
from kbc.roughsets.approximations import dependency
from kbc.roughsets.classes import Classes
from kbc.roughsets.searches import budget

_STEPS_PER_SET = 25_000
_STEPS_PER_BOX = 30_000


@dataclass(frozen=True)
class ZiarkoReducts:
    """Shortest first, then in the order of the columns."""

    reducts: tuple[tuple[str, ...], ...]
    complete: bool
    searched: int
    """All of those with up to this many facts are listed."""


def ziarko_reducts(classes: Classes, precision: float) -> ZiarkoReducts:
    """All of them, as far as the budget reaches. It may reach none."""
    names, wanted = classes.cases.facts, dependency(classes, None, precision)
    found: dict[int, tuple[str, ...]] = {}
    steps = 3 * budget(1, classes.codes.size)
    with progress.task("Finding Ziarko's reducts"):
        for size in range(len(names) + 1):
            shorter, failed = list(found), False
            per_class = _STEPS_PER_BOX if classes.cases.boxed else 8 + size
            for facts in combinations(range(len(names)), size):
                if steps < 0:
                    return ZiarkoReducts(tuple(found.values()), False, size - 1)
                mask = sum(1 << fact for fact in facts)
                steps -= 1_000 + 30 * len(shorter)
                if all(reduct & ~mask for reduct in shorter):
                    steps -= _STEPS_PER_SET + per_class * len(classes)
                    if dependency(classes, facts, precision) >= wanted:
                        found[mask] = tuple(names[fact] for fact in facts)
                    else:
                        failed = True
            if not failed:  # Every larger set holds a reduct.
                break
    return ZiarkoReducts(tuple(found.values()), True, len(names))
