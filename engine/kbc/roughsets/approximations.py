"""Approximations of the outcomes by classes, exact (Pawlak) and with a precision β (Ziarko)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from kbc import progress
from kbc.model.cases import Codes, Counts, Flags, Numbers
from kbc.model.rules import Outcome
from kbc.roughsets.boxes import undisputed_rows
from kbc.roughsets.classes import Classes, classes_of, row_keys, runs
from kbc_grammar.diagnostics import KbcError

Weights = Counts | Numbers


@dataclass(frozen=True)
class Approximation:
    """The lines of the cases that certainly have an outcome, and of those that possibly have it."""

    outcome: Outcome
    lower: tuple[int, ...]
    upper: tuple[int, ...]

    @property
    def boundary(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.upper).difference(self.lower)))


def reaches(part: Weights, whole: Weights, precision: float) -> Flags:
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
    lines = classes.cases.lines
    return tuple(
        Approximation(outcome, *(tuple(lines[np.sort(rows)].tolist()) for rows in (lower, upper)))
        for outcome, lower, upper in _approximated(classes, precision)
    )


def approximation_sizes(classes: Classes, precision: float = 1) -> dict[Outcome, tuple[int, int]]:
    """For each outcome, the number of cases in its lower and in its upper approximation."""
    weights = classes.cases.weights
    return {
        outcome: (int(weights[lower].sum()), int(weights[upper].sum()))
        for outcome, lower, upper in _approximated(classes, precision)
    }


def _approximated(classes: Classes, precision: float) -> Iterator[tuple[Outcome, Counts, Counts]]:
    """Each outcome that a case has, with the rows of its lower and its upper approximation."""
    votes, cases = classes.votes, classes.cases
    whole = classes.weights[votes.classes]
    certain = reaches(votes.weights, whole, precision)
    possible = ~reaches(whole - votes.weights, whole, precision)
    order, starts = runs(votes.outcomes)
    for start, end in pairwise(starts.tolist()):
        own = order[start:end]
        lower, upper = (classes.members_of(votes.classes[own[chosen[own]]]) for chosen in (certain, possible))
        if cases.boxed:
            others = np.setdiff1d(np.arange(len(classes)), votes.classes[own[certain[own]]])
            lower, upper = np.setdiff1d(lower, classes.members_of(others)), np.unique(upper)
        yield cases.outcomes[votes.outcomes[own[0]]], lower, upper


def positive_rows(classes: Classes, precision: float = 1) -> Flags:
    """For each row, whether it lies in the positive region: wholly in classes that settle the outcome."""
    outcomes = len(classes.cases.outcomes)
    decisions = classes.decisions if precision == 1 else beta_decisions(classes, precision)
    positive = np.ones(len(classes.cases), dtype=np.bool_)
    positive[classes.members_of(np.flatnonzero(decisions >= outcomes))] = False
    return positive


def dependency(classes: Classes, facts: Sequence[int] | None = None, precision: float = 1) -> float:
    """The share of the cases in the positive region of all facts, or of those with the indices `facts`."""
    cases = classes.cases
    if facts is None or (cases.boxed and precision < 1):
        positive = positive_rows(classes if facts is None else classes_of(cases, facts), precision)
        return _share(cases.weights, positive)
    if cases.boxed:
        return _share(cases.weights, undisputed_rows(cases, facts))
    if precision < 1:
        return _beta_dependency(classes, facts, precision)
    everyone, positive = np.arange(len(classes)), classes.consistent
    positive[_mixed_blocks(classes, facts, everyone, np.zeros_like(everyone))[0]] = False
    return _share(classes.weights, positive)


def significance(classes: Classes, precision: float = 1) -> dict[str, float]:
    """For each fact, the dependency that is lost without it."""
    names, whole = classes.cases.facts, dependency(classes, None, precision)
    if classes.cases.boxed or precision < 1:
        rests = ([other for other in range(len(names)) if other != fact] for fact in range(len(names)))
        left = (dependency(classes, rest, precision) for rest in rests)
        return {name: whole - share for name, share in zip(names, left, strict=True)}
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
        without(range(len(names)), *_mixed_blocks(classes, (), everyone, np.zeros_like(everyone)))
    return lost


def _beta_dependency(classes: Classes, facts: Sequence[int], precision: float) -> float:
    """Merge the votes of the classes that `facts` do not tell apart, in a plain table while that is small."""
    votes, outcomes = classes.votes, len(classes.cases.outcomes)
    sizes = [classes.columns[fact].size for fact in facts]
    blocks = row_keys((classes.codes[fact] for fact in facts), sizes, len(classes))
    if math.prod(sizes) > 4 * len(classes):
        blocks = np.unique(blocks, return_inverse=True)[1]
    blocks = blocks[votes.classes]
    cells = blocks * outcomes + votes.outcomes
    if cells.max(initial=0) > 16 * len(cells):
        cells = np.unique(cells, return_inverse=True)[1]
    parts, wholes = np.bincount(cells, votes.weights), np.bincount(blocks, votes.weights)
    settled = np.zeros(len(wholes), dtype=np.bool_)
    settled[blocks[reaches(parts[cells], wholes[blocks], precision)]] = True
    return _share(wholes, settled)


def _mixed_blocks(
    classes: Classes, facts: Sequence[int], members: Counts, blocks: Counts
) -> tuple[Counts, Counts]:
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


def _share(weights: Weights, chosen: Flags) -> float:
    return float(weights[chosen].sum() / weights.sum()) if len(weights) else 1.0
