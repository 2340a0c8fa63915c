"""Approximations of the outcomes by classes, exact (Pawlak) and with a precision β (Ziarko)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kbc import progress
from kbc.model.cases import Codes, Counts
from kbc.model.rules import Outcome
from kbc.roughsets.bitsets import Flags
from kbc.roughsets.classes import Classes, classes_of, row_keys, runs
from kbc_grammar.diagnostics import KbcError


@dataclass(frozen=True)
class Approximation:
    """The lines of the cases that certainly have an outcome, and of those that possibly have it."""

    outcome: Outcome
    lower: tuple[int, ...]
    upper: tuple[int, ...]

    @property
    def boundary(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.upper).difference(self.lower)))


def reaches(part: Counts, whole: Counts, precision: float) -> Flags:
    """Whether `part` is at least the share `precision` of `whole`. 9 of 10 reaches 0.9."""
    if not 0.5 < precision <= 1:
        raise KbcError(f"the precision must be above 0.5 and at most 1, not {precision}")
    return part / whole >= precision


def beta_decisions(classes: Classes, precision: float) -> Codes:
    """For each class, the outcome that has the share `precision` of it, or else the number of outcomes."""
    votes, found = classes.votes, np.full(len(classes), len(classes.cases.outcomes), dtype=np.int32)
    winning = reaches(votes.weights, classes.weights[votes.classes], precision)
    found[votes.classes[winning]] = votes.outcomes[winning]
    return found


def approximations(classes: Classes, precision: float = 1) -> tuple[Approximation, ...]:
    """For each outcome, the classes that it has at least β of, and those that it has more than 1 - β of.

    A box that was split is in the lower approximation if all of it is, and in the upper if any part is.
    """
    votes, cases = classes.votes, classes.cases
    whole = classes.weights[votes.classes]
    certain = reaches(votes.weights, whole, precision)
    possible = ~reaches(whole - votes.weights, whole, precision)
    pieces = np.bincount(classes.members, minlength=len(cases))
    found = []
    for index, outcome in enumerate(cases.outcomes):
        own = votes.outcomes == index
        lower, upper = (_pieces_in(classes, votes.classes[own & chosen]) for chosen in (certain, possible))
        lines = (tuple(cases.lines[rows].tolist()) for rows in (lower == pieces, upper > 0))
        found.append(Approximation(outcome, *lines))
    return tuple(found)


def positive_rows(classes: Classes, precision: float = 1) -> Flags:
    """For each row, whether it lies in the positive region: wholly in classes that settle the outcome."""
    outcomes = len(classes.cases.outcomes)
    decisions = classes.decisions if precision == 1 else beta_decisions(classes, precision)
    return _pieces_in(classes, np.flatnonzero(decisions >= outcomes)) == 0


def dependency(classes: Classes, facts: Sequence[int] | None = None, precision: float = 1) -> float:
    """The share of the cases in the positive region of all facts, or of those with the indices `facts`."""
    classes = classes if facts is None else classes_of(classes.cases, facts)
    return _share(classes.cases.weights, positive_rows(classes, precision))


def significance(classes: Classes) -> dict[str, float]:
    """For each fact, the dependency that is lost without it."""
    names, whole = classes.cases.facts, dependency(classes)
    if classes.cases.boxed:
        rests = ([other for other in range(len(names)) if other != fact] for fact in range(len(names)))
        return {name: whole - dependency(classes, rest) for name, rest in zip(names, rests, strict=True)}
    lost = dict.fromkeys(names, 0.0)
    pure = np.where(classes.consistent, classes.weights, 0) / max(classes.weights.sum(), 1)

    def without(facts: range, members: Counts, blocks: Counts) -> None:
        """`members` lie in mixed `blocks` by all facts but `facts`. Halving shares that work among them."""
        if len(facts) <= 1 or not len(members):
            lost.update((names[fact], float(pure[members].sum())) for fact in facts)
            advance(len(facts))
            return
        early, late = facts[: len(facts) // 2], facts[len(facts) // 2 :]
        without(early, *_mixed_blocks(classes, late, members, blocks))
        without(late, *_mixed_blocks(classes, early, members, blocks))

    with progress.task("Weighing the facts", len(names)) as advance:
        everyone = np.arange(len(classes))
        without(range(len(names)), *_mixed_blocks(classes, range(0), everyone, np.zeros_like(everyone)))
    return lost


def _mixed_blocks(classes: Classes, facts: range, members: Counts, blocks: Counts) -> tuple[Counts, Counts]:
    """Split `blocks` by `facts`, and keep the members of those parts that differ in decision."""
    if not len(members):
        return members, blocks
    columns = chain([blocks], (classes.codes[fact].take(members) for fact in facts))
    sizes = [len(classes), *(classes.columns[fact].size for fact in facts)]
    order, starts = runs(row_keys(columns, sizes, len(members)))
    members, lengths = members[order], np.diff(starts)
    decisions = classes.decisions[members]
    mixed = np.minimum.reduceat(decisions, starts[:-1]) != np.maximum.reduceat(decisions, starts[:-1])
    return members[np.repeat(mixed, lengths)], np.repeat(np.arange(mixed.sum()), lengths[mixed])


def _pieces_in(classes: Classes, chosen: Counts) -> Counts:
    """For each row, how many of the `chosen` classes it belongs to."""
    flags = np.zeros(len(classes), dtype=np.bool_)
    flags[chosen] = True
    return np.bincount(classes.members[flags[classes.owners]], minlength=len(classes.cases))


def _share(weights: Counts, chosen: Flags) -> float:
    return float(weights[chosen].sum() / weights.sum()) if len(weights) else 1.0
