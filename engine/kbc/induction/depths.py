"""How many rules cover each row."""

from __future__ import annotations

from functools import reduce
from operator import or_

from kbc.induction.rowsets import without


class Depths:
    """A counter for every row at once: `planes[i]` is the set of the rows whose count has bit `i`."""

    def __init__(self) -> None:
        self._planes = [0]

    def add(self, rows: int) -> None:
        for place, plane in enumerate(self._planes):
            self._planes[place], rows = plane ^ rows, plane & rows
            if not rows:
                return
        self._planes.append(rows)

    def subtract(self, rows: int) -> None:
        for place, plane in enumerate(self._planes):
            self._planes[place], rows = plane ^ rows, without(rows, plane)
            if not rows:
                return

    def copy(self) -> Depths:
        twin = Depths()
        twin._planes = list(self._planes)
        return twin

    @property
    def covered(self) -> int:
        return reduce(or_, self._planes)

    def sole(self, rows: int) -> int:
        """Those of `rows` that exactly one rule covers."""
        rows &= self._planes[0]
        for plane in self._planes[1:]:
            rows = without(rows, plane)
        return rows
