"""How much each fact of a table matters: the rows of the chart of reducts against facts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

REDUCTS_SHOWN = 20


@dataclass(frozen=True)
class Weight:
    name: str
    core: bool
    members: tuple[bool, ...]
    """Whether each of the shortest reducts has the fact."""
    share: float
    """Of the listed reducts, those that have it."""
    significance: float | None


def weigh(
    facts: Sequence[str],
    core: Sequence[str],
    reducts: Sequence[Sequence[str]],
    significance: Mapping[str, float],
) -> list[Weight]:
    """The facts, the most needed first. `reducts` has the shortest first."""
    uses = Counter(name for reduct in reducts for name in reduct)
    shown = [set(reduct) for reduct in reducts[:REDUCTS_SHOWN]]
    weights = (
        Weight(
            name,
            name in core,
            tuple(name in reduct for reduct in shown),
            uses[name] / max(len(reducts), 1),
            significance.get(name),
        )
        for name in facts
    )
    return sorted(
        weights, key=lambda row: (not row.core, -(row.significance or 0), -sum(row.members), -row.share)
    )
