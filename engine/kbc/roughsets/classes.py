"""Indiscernibility classes: the distinct rows of a table, each with the set of its decisions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbc.model.cases import Cases, Codes, Column, Counts
from kbc.model.evidence import CASES_NAMED, FINDINGS_KEPT, Contradiction
from kbc.roughsets.boxes import split_boxes

_KEY_ROOM = 1 << 63


class Votes(NamedTuple):
    """In class `classes[i]`, the cases with `outcomes[i]` weigh `weights[i]`. By class, then by outcome."""

    classes: Counts
    outcomes: Counts
    weights: Counts


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes of a table, in an order that no order of its rows changes.

    Where rows are boxes, so are classes. Two of them overlap only if both have the same single decision,
    and a row that meets another outcome belongs to several.
    """

    cases: Cases
    columns: tuple[Column, ...]
    """Those of `cases`, with further sets where boxes were split."""
    codes: Codes
    """C-contiguous, of shape (facts, classes)."""
    decisions: Codes
    """For each class, its generalized decision: an index in `decision_sets`."""
    decision_sets: tuple[tuple[int, ...], ...]
    """Sets of indices in `cases.outcomes`. Set `i` is `(i,)` for each outcome, and the mixed sets follow."""
    members: Counts
    starts: Counts
    """The rows of class `c` are `members[starts[c] : starts[c + 1]]`, in no order."""

    def __len__(self) -> int:
        return len(self.decisions)

    @property
    def consistent(self) -> NDArray[np.bool_]:
        """For each class, whether its cases agree."""
        return self.decisions < len(self.cases.outcomes)

    def rows(self, index: int) -> Counts:
        """The rows of a class, in the table's order."""
        return np.sort(self.members[self.starts[index] : self.starts[index + 1]])

    def members_of(self, indices: Counts) -> Counts:
        """The rows of several classes, class by class."""
        lengths = self.starts[indices + 1] - self.starts[indices]
        offsets = np.repeat(self.starts[indices] - (np.cumsum(lengths) - lengths), lengths)
        rows: Counts = self.members[offsets + np.arange(len(offsets))]
        return rows

    def lines(self, index: int) -> tuple[int, ...]:
        return tuple(self.cases.lines[self.rows(index)].tolist())

    @cached_property
    def owners(self) -> Counts:
        """For each of `members`, its class."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def of_row(self) -> Counts:
        """For each row, its class; for a box that was split, one of them."""
        found = np.empty(len(self.cases), dtype=np.int64)
        found[self.members] = self.owners
        return found

    @cached_property
    def first_rows(self) -> Counts:
        """For each class, the first of its rows."""
        return np.minimum.reduceat(self.members, self.starts[:-1])

    @cached_property
    def as_written(self) -> Counts:
        """The classes in the order of their first rows."""
        return np.argsort(self.first_rows, kind="stable")

    @cached_property
    def weights(self) -> Counts:
        """For each class, the number of its cases."""
        return np.add.reduceat(self.cases.weights[self.members], self.starts[:-1])

    @cached_property
    def votes(self) -> Votes:
        """The weight of each outcome in each class."""
        outcomes = max(len(self.cases.outcomes), 1)
        order, starts = runs(keys := self.owners * outcomes + self.cases.decisions[self.members])
        weights = np.add.reduceat(self.cases.weights[self.members[order]], starts[:-1])
        return Votes(*np.divmod(keys[order[starts[:-1]]], outcomes), weights)


def classes_of(cases: Cases, facts: Sequence[int] | None = None) -> Classes:
    """The classes of rows that no fact tells apart; or none of `facts`, which are indices of columns."""
    if facts is not None:
        cases = replace(cases, columns=tuple(cases.columns[f] for f in facts), codes=cases.codes[list(facts)])
    columns, sizes = cases.columns, [column.size + len(column.sets) for column in cases.columns]
    members, starts = runs(row_keys(cases.codes, sizes, len(cases)))
    firsts, codes = members[starts[:-1]], np.empty((len(columns), len(starts) - 1), dtype=np.int32)
    for fact, size in enumerate(sizes):  # Picking from a narrow copy misses the cache far less often.
        codes[fact] = cases.codes[fact].astype(np.min_scalar_type(size)).take(firsts)
    if cases.boxed:
        columns, codes, members, starts = split_boxes(cases, codes, members, starts)
    decisions, sets = _generalized(cases.decisions[members], starts, len(cases.outcomes))
    return Classes(cases, columns, codes, decisions, sets, members, starts)


def row_keys(codes: Iterable[NDArray[np.integer]], sizes: Sequence[int], rows: int) -> Counts:
    """One number for each row, which compares as its codes do from the first fact on."""
    keys, span = np.zeros(rows, dtype=np.int64), 1
    for column, size in zip(codes, sizes, strict=True):
        if span * size >= _KEY_ROOM:
            distinct, keys = np.unique(keys, return_inverse=True)
            if (span := len(distinct)) == len(keys):
                break
        keys *= size
        keys += column
        span *= size
    return keys


def runs(keys: Counts) -> tuple[Counts, Counts]:
    """The order that sorts `keys`, and where each run of equal keys starts in it, followed by the end."""
    order = np.argsort(keys)
    ranked = keys[order]
    edges = np.ones(len(keys) + 1, dtype=np.bool_)
    edges[1:-1] = ranked[1:] != ranked[:-1]
    return order, np.flatnonzero(edges)


def _generalized(given: Codes, starts: Counts, outcomes: int) -> tuple[Codes, tuple[tuple[int, ...], ...]]:
    """The set of decisions in each run of `given`, and the sets."""
    singles = tuple((outcome,) for outcome in range(outcomes))
    decisions = given[starts[:-1]]
    if len(decisions) == len(given):
        return decisions, singles
    owners = np.repeat(np.arange(len(decisions)), np.diff(starts))
    dissent = given != decisions[owners]
    found: dict[int, set[int]] = {}
    for key in np.unique(owners[dissent] * outcomes + given[dissent]).tolist():
        index, outcome = divmod(key, outcomes)
        found.setdefault(index, {int(decisions[index])}).add(outcome)
    sets = [tuple(sorted(members)) for members in found.values()]
    number = {members: outcomes + place for place, members in enumerate(sorted(set(sets)))}
    decisions[list(found)] = [number[members] for members in sets]
    return decisions, singles + tuple(number)


def contradictions(classes: Classes, limit: int = FINDINGS_KEPT) -> tuple[tuple[Contradiction, ...], int]:
    """The first `limit` groups of cases with the same facts and different outcomes, and the number of all."""
    mixed = np.flatnonzero(~classes.consistent)
    if not len(mixed):
        return (), 0
    if classes.cases.boxed:
        groups = [np.array(rows) for rows in sorted({tuple(classes.rows(index)) for index in mixed.tolist()})]
        count = len(groups)
    else:
        firsts = classes.first_rows[mixed]
        groups, count = [classes.rows(index) for index in mixed[np.argsort(firsts)[:limit]]], len(mixed)
    return tuple(_contradiction(classes.cases, rows) for rows in groups[:limit]), count


def _contradiction(cases: Cases, rows: Counts) -> Contradiction:
    if len(rows) > CASES_NAMED:  # Name the first case of each outcome before any second one.
        repeats = np.ones(len(rows), dtype=np.bool_)
        repeats[np.unique(cases.decisions[rows], return_index=True)[1]] = False
        rows = np.sort(rows[np.argsort(repeats, kind="stable")[:CASES_NAMED]])
    outcomes = (cases.outcomes[decision] for decision in cases.decisions[rows].tolist())
    return Contradiction(tuple(cases.lines[rows].tolist()), tuple(outcomes))
