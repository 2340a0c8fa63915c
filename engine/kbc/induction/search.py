"""The search for few rules over rows that are points."""

from __future__ import annotations

from collections.abc import Sequence

from kbc.induction import boxes
from kbc.induction.conditions import Cuts
from kbc.induction.rowsets import Premise, RowSets
from kbc.model.cases import Counts

PRUNE_HINT = "set `prune: true`, or pass --prune, for a short list that is made for noisy cases"


def patch(
    sets: RowSets, outcome: int, facts: Sequence[int], rows: Counts, neighbours: Sequence[Counts], cuts: Cuts
) -> list[Premise]:
    return boxes.covering(sets, outcome, facts, [], cuts)
