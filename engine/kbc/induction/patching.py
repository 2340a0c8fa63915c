"""Rules for the points that a change has left uncovered. They look like the rules around them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kbc.induction.conditions import cuts_of
from kbc.induction.effort import SMALL_BUDGET, WORK, spend
from kbc.induction.growth import Grower, Grown
from kbc.induction.refusal import require_few
from kbc.induction.rowsets import Draft, Premise, RowSets
from kbc.induction.search import Search
from kbc.model.cases import Counts

_SWAPS, _MERGES = 15, 200
_FAMILIAR = 1.5
"""The favour of the facts that a replaced rule had, so that its successor looks like it."""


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
            spend(search, min(SMALL_BUDGET / (grower.work - start + 1), _SWAPS))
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
        old = {
            search.add(Grown(own, np.array(list(draft.premise)), none)): draft for draft, own in neighbours
        }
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
