"""Making a rule simpler and wider at the price of some wrong cases, while its confidence allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbc.induction.conditions import interval_between, loosenings, narrowed
from kbc.induction.rowsets import Draft, Premise, RowSets, listed, packed, without
from kbc.model.cases import Codes, Column, Counts, Numbers
from kbc.model.cells import Cell, Interval
from kbc.roughsets.approximations import beta_decisions, reaches
from kbc.roughsets.classes import Classes

_CONDITION_WORTH = 2
"""A condition stays if it keeps out at least this many more wrong cases than right ones."""


class _Majorities(NamedTuple):
    codes: Codes
    decisions: Codes
    decision_sets: list[tuple[int, ...]]


class Ballot:
    """The classes of a table, each with its cases' votes.

    In `sets` a class has the one outcome that reaches `precision` in it, or none.
    """

    def __init__(self, classes: Classes, precision: float) -> None:
        self.classes, self.precision = classes, precision
        self.winners = beta_decisions(classes, precision)
        outcomes = [*((outcome,) for outcome in range(len(classes.cases.outcomes))), ()]
        self.sets = RowSets(classes.columns, _Majorities(classes.codes, self.winners, outcomes))
        self._keys = classes.votes.classes * len(outcomes) + classes.votes.outcomes
        self._planes = {-1: _planes(classes.weights)}

    def votes(self, rows: Counts, outcomes: Counts | int) -> Counts:
        """For each of some classes, the weight of its cases with an outcome."""
        keys = rows * len(self.sets.rows.decision_sets) + outcomes
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self.classes.votes.weights[places], 0)

    def count(self, rows: int, outcome: int) -> tuple[int, int]:
        """The weight of the cases with `outcome` in a set of classes, and of all their cases."""
        if outcome not in self._planes:
            self._planes[outcome] = _planes(self.votes(np.arange(len(self.classes)), outcome))
        right, total = (
            sum((rows & plane).bit_count() << power for power, plane in enumerate(self._planes[key]))
            for key in (outcome, -1)
        )
        return right, total

    def holds(self, right: int, total: int) -> bool:
        return right > 0 and bool(reaches(np.array(right), np.array(total), self.precision))

    def narrowed(self, draft: Draft) -> Draft:
        """A rule that holds, without the symbols that none of its right cases shows."""
        rows = listed(self.sets.meeting(draft.premise))
        right = np.zeros(len(self.classes), dtype=np.bool_)
        right[rows] = self.votes(rows, draft.outcome) > 0
        return Draft(narrowed(self.sets, draft.premise, packed(right)), draft.outcome)


def _planes(weights: Counts) -> list[int]:
    """For each power of 2, the rows whose weight has it."""
    return [packed(weights >> power & 1 == 1) for power in range(int(weights.max(initial=0)).bit_length())]


def relaxed(ballot: Ballot, draft: Draft) -> Draft:
    """A rule after every step that pays: first dropping a condition or an end, and else widening one."""
    premise, outcome = draft
    while True:
        rows = ballot.sets.meeting(premise)
        right, total = ballot.count(rows, outcome)
        for steps, least in (
            (_shorter(ballot.sets, premise), -_CONDITION_WORTH),
            (_wider(ballot, draft, rows), 0),
        ):
            best = None
            for step in steps:
                now_right, now_total = ballot.count(ballot.sets.meeting(step), outcome)
                gain = 2 * (now_right - right) - (now_total - total)
                if gain > least and ballot.holds(now_right, now_total):
                    best, least = step, gain
            if best is not None:
                premise, _ = draft = Draft(best, outcome)
                break
        else:
            return ballot.narrowed(draft)


def _shorter(sets: RowSets, premise: Premise) -> Iterator[Premise]:
    for fact in premise:
        yield _but(premise, fact)
    for fact, cell in premise.items():
        yield from (premise | {fact: wider} for wider in loosenings(sets.columns[fact], cell))


def _but(premise: Premise, fact: int) -> Premise:
    return {other: cell for other, cell in premise.items() if other != fact}


def _wider(ballot: Ballot, draft: Draft, inside: int) -> Iterator[Premise]:
    """Each condition with the further values among which the rule is mostly right."""
    (premise, outcome), sets = draft, ballot.sets
    for fact, cell in premise.items():
        column, near = sets.columns[fact], sets.meeting(_but(premise, fact))
        if column.sets or not without(near, inside) & sets.holding(outcome):
            continue
        rows = listed(without(near, inside))
        worth = ballot.votes(rows, outcome) - (0.5 + ballot.precision) / 2 * ballot.classes.weights[rows]
        atoms, places = np.unique(sets.rows.codes[fact, rows], return_inverse=True)
        worth, numbers = np.bincount(places, worth).astype(np.float64), (atoms < column.real) & column.scale
        if (chosen := atoms[(worth > 0) & ~numbers]).size:
            yield premise | {fact: cell | column.cell(chosen.tolist())}
        for interval in _stretched(column, cell, atoms[numbers], worth[numbers]):
            yield premise | {fact: replace(cell, intervals=(interval,))}


def _stretched(column: Column, cell: Cell, atoms: Codes, worth: Numbers) -> Iterator[Interval]:
    """An interval with either end moved out over as many of the `atoms` beyond it as are worth most."""
    for low, high in cell.intervals:
        split = int((column.lows[atoms] < low).sum())
        outward = [*atoms[:split][::-1].tolist(), -1], [*atoms[split:].tolist(), column.real]
        down, up = (
            int(np.append(0, side.cumsum()).argmax()) for side in (worth[:split][::-1], worth[split:])
        )
        if down:
            yield Interval(
                interval_between(column, (outward[0][down], outward[0][down - 1], 0, column.real)).low, high
            )
        if up:
            yield Interval(low, interval_between(column, (-1, 0, outward[1][up - 1], outward[1][up])).high)
