"""One table over a box of inputs: the box is split until the table ends alike all over each part."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from kbc.model.atoms import Box
from kbc.model.rules import Status
from kbc.runtime.matching import Matcher, Result, failed, lowest

Skip: TypeAlias = Callable[[int], bool]
"""Told a part's `Matcher.prospects`, it says whether to leave the part unexplored."""


class Exhausted(Exception):
    """A walk has spent its budget, and what it has yielded is not all."""


@dataclass(slots=True)
class Budget:
    """The parts that walks may still look at. Each takes about ten microseconds; a larger one counts more."""

    left: int = 200_000

    def spend(self, parts: int = 1) -> None:
        self.left -= parts
        if self.left < 0:
            raise Exhausted


def split(
    matcher: Matcher,
    box: Box,
    budget: Budget,
    among: int = -1,
    skip: Skip | None = None,
    avoiding: bool = False,
) -> Iterator[tuple[Box, Result]]:
    """Disjoint parts that make up `box`, each with the table's result. There may be exponentially many.

    Only the boxes in `among` count, and `box` must have a mask for each fact on which they may fail. The
    mask of a failed upstream output is never split: where the ending turns on it, the failure is inherited.
    When `avoiding`, the parts that the fewest boxes match tend to come first.
    """
    axes = matcher.space.axes
    held = [name for name, mask in box.items() if mask > axes[name].whole]
    for part, doubt, certain in _parts(matcher, box, among, budget, matcher.doubt, held, skip, avoiding):
        if doubt:
            yield part, _inherit(matcher, {name: part[name] for name in held}, doubt | certain, budget)
        else:
            yield part, matcher.result(certain)


def uncovered(matcher: Matcher, box: Box, among: int, budget: Budget) -> Iterator[Box]:
    """Disjoint parts that make up the points of `box` which no box in `among` matches."""
    whole = {name: matcher.space.axes[name].whole for name in matcher.lookups} | box
    parts = _parts(matcher, whole, among, budget, lambda some, every: 0 if every else some, avoiding=True)
    return (part for part, _, certain in parts if not certain)


def _parts(
    matcher: Matcher,
    box: Box,
    among: int,
    budget: Budget,
    judge: Callable[[int, int], int],
    held: Collection[str] = (),
    skip: Skip | None = None,
    avoiding: bool = False,
) -> Iterator[tuple[Box, int, int]]:
    """Each part, the boxes that `judge` still doubts there (for `held` facts only), and the certain ones."""
    lookups, possible = matcher.lookups, among & matcher.everything
    sure, sure_of_held = {}, -1
    budget.spend(len(box) // 8)
    for name in filter(lookups.__contains__, box):
        some, every = lookups[name].reach(box[name])
        possible &= some
        if name in held:
            sure_of_held &= every
        elif some != every:
            sure[name] = every
    stack, weight = [(box, possible, sure)], 1 + (len(box) + len(matcher.rule_of) // 64) // 80
    while stack:
        budget.spend(weight)
        box, possible, sure = stack.pop()
        fixed = nearly = possible  # The boxes with no open condition, and those with at most one.
        for every in sure.values():
            nearly = nearly & every | fixed
            fixed &= every
        certain = fixed & sure_of_held
        doubt = judge(possible, certain)
        if not (movable := doubt & ~fixed):
            budget.spend(0 if matcher.first else certain.bit_count() // 8)
            yield box, doubt, certain
        elif not (skip and skip(matcher.prospects(doubt, certain))):
            # Of the first doubtful box's open conditions, cut along the fact that most others are open on.
            # To avoid boxes, start with one that a single cut must rule out.
            conditions, most = matcher.boxes[lowest((avoiding and movable & nearly) or movable)], 0
            for fact, admitted in conditions.items():
                if fact in sure and box[fact] & ~admitted:
                    count = (doubt & ~sure[fact]).bit_count()
                    if count > most:
                        name, most = fact, count
            inside = box[name] & conditions[name]
            for mask in (inside, box[name] ^ inside) if avoiding else (box[name] ^ inside, inside):
                some, every = lookups[name].reach(mask)
                stack.append(({**box, name: mask}, possible & some, {**sure, name: every}))


def _inherit(matcher: Matcher, held: Box, among: int, budget: Budget) -> Result:
    """The result where only failed outputs are open: their worst status that the ending depends on."""

    def results(box: Box) -> Iterator[tuple[Box, Result]]:
        parts = _parts(matcher, box, among, budget, matcher.doubt)
        return ((part, matcher.result(certain)) for part, _, certain in parts)

    def varies(box: Box, result: Result) -> bool:
        return any(other.ending != result.ending for _, other in results(box))

    _, one = next(results(held))
    if not varies(held, one):
        return one
    axes = matcher.space.axes
    clashed = {name: mask for name, mask in held.items() if mask == failed(axes[name], Status.CONFLICT)}
    if clashed and any(varies(part | clashed, result) for part, result in results(held)):
        return Result(Status.CONFLICT, inherited=True)
    return Result(Status.NO_RULE, inherited=True)
