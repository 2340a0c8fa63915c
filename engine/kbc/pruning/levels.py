"""`levels: auto`: the few round cuts of a number that say most about the decision.

The first cuts are those of the pruned list, which sees each fact together with the others. Further ones must
pass the description-length test of Fayyad and Irani.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kbc import progress
from kbc.model.cases import Cases, Column, Counts, Numbers
from kbc.model.cells import Interval
from kbc.model.facts import Fact
from kbc.model.rules import Rule
from kbc.model.spelling import spell_cell
from kbc.pruning.lists import pruned_rules
from kbc.pruning.recoding import recoded
from kbc.pruning.unfolding import points_of
from kbc_grammar.diagnostics import counted

_NAMES = {
    "number": ("very low", "low", "medium", "high", "very high"),
    "date": ("very early", "early", "middle", "late", "very late"),
}
_NAMES_TAKEN = {1: (2,), 2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 3, 4), 5: (0, 1, 2, 3, 4)}
_MOST_CUTS = max(_NAMES_TAKEN) - 1
_PLAY = 0.15
"""For each case that the list gets wrong, the cases that a cut may pass on its way to a rounder number."""
_NARROWEST = 0.01
"""The least share of the cases that a level should hold."""


class _Scale(NamedTuple):
    """The cases that have a number for one fact, in its order."""

    column: Column
    atoms: Counts
    labels: Counts
    weights: Counts
    below: Counts
    """For each place between two cases, and both ends, the weight of the cases before it."""


def with_auto_levels(cases: Cases) -> Cases:
    """The cases, with levels for each fact that asks for them and has none yet."""
    waiting = [f for f, column in enumerate(cases.columns) if column.fact.auto_levels and column.scale]
    if not waiting:
        return cases
    points, _ = points_of(cases)
    with progress.listening(progress.Listener()):  # Notes on this list would puzzle: nobody sees it.
        rules = pruned_rules("", points)
    play = _PLAY * (1 - sum(rule.support for rule in rules) / int(points.weights.sum()))
    facts = {f: _levelled(cases.columns[f].fact, _cuts(_scale(points, f), rules, play)) for f in waiting}
    for fact in facts.values():
        cells = (
            f'{name}: "{spell_cell(replace(fact, levels={}), fact.between([part]))}"'
            for name, part in fact.levels.items()
        )
        hint = f"to keep or edit them, write: levels: {{{', '.join(cells)}}}"
        progress.note(f"the cases give {fact.name} {counted(len(fact.levels), 'level')}", hint=hint)
    return recoded(cases, facts)


def _scale(cases: Cases, f: int) -> _Scale:
    rows = np.argsort(cases.codes[f], kind="stable")
    rows = rows[cases.codes[f][rows] < cases.columns[f].real]
    atoms, labels, weights = cases.codes[f][rows], cases.decisions[rows], cases.weights[rows]
    below = np.concatenate([[0], weights.cumsum()])
    return _Scale(cases.columns[f], atoms.astype(np.int64), labels.astype(np.int64), weights, below)


def _levelled(fact: Fact, cuts: Sequence[float]) -> Fact:
    names = [_NAMES[fact.kind][index] for index in _NAMES_TAKEN[len(cuts) + 1]]
    parts = pairwise([fact.range.low, *sorted(cuts), fact.range.high])
    return replace(fact, levels={name: Interval(*part) for name, part in zip(names, parts, strict=True)})


def _cuts(scale: _Scale, rules: Sequence[Rule], play: float) -> list[float]:
    """The cuts of one fact: at least one if its values and their outcomes vary."""
    column, total = scale.column, int(scale.below[-1])
    numbers = column.lows[scale.atoms]
    cuts: dict[int, float] = {}

    def offer(place: int, narrowest: float) -> bool:
        if not 0 < place < len(numbers) or len(cuts) == _MOST_CUTS:
            return False
        cut = _rounded(scale, place, play * total)
        place = int(numbers.searchsorted(cut))
        room = np.abs(scale.below[[*cuts] if cuts else [0, -1]] - scale.below[place]).min()
        if room > narrowest * bool(cuts):
            cuts[place] = cut
        return bool(room > narrowest * bool(cuts))

    bounds: Counter[int] = Counter()
    for rule in rules:
        for interval in cell.intervals if (cell := rule.boxes[0].get(column.fact.name)) else ():
            bounds.update(dict.fromkeys(numbers.searchsorted(interval).tolist(), rule.support))
    narrowest = max(_NARROWEST, 2 * play) * total
    for place, _ in bounds.most_common():
        offer(place, narrowest)
    while True:
        splits = [_split(scale, *part) for part in pairwise([0, *sorted(cuts), len(numbers)])]
        passing = [place for margin, place in sorted(splits, reverse=True) if margin > 0 or not cuts]
        if not any(offer(place, narrowest) for place in passing):
            return list(cuts.values())


def _rounded(scale: _Scale, place: int, play: float) -> float:
    """A round cut near the one before the case at `place`. It passes cases that weigh at most `play`."""
    below = int(scale.below.searchsorted(scale.below[place] - play)) - 1
    above = int(scale.below.searchsorted(scale.below[place] + play, side="right")) - 1
    column, atoms = scale.column, scale.atoms
    cut = column.cut(atoms[max(below, 0)], atoms[min(above, len(atoms) - 1)])
    return float(math.ceil(cut)) if column.fact.discrete else cut


def _split(scale: _Scale, start: int, stop: int) -> tuple[float, int]:
    """The bits by which the best cut among some cases outdoes its price, and its place; 0 if none gains."""
    atoms, labels, weights = scale.atoms[start:stop], scale.labels[start:stop], scale.weights[start:stop]
    (places,) = (atoms[1:] != atoms[:-1]).nonzero()
    if not len(places) or labels.min() == labels.max():
        return -math.inf, 0
    lower, upper = _information(labels, weights), _information(labels[::-1], weights[::-1])[::-1]
    last = int(places[np.round(lower[places] + upper[places + 1], 6).argmin()])
    sides = (slice(None), lower[-1]), (slice(last + 1), lower[last]), (slice(last + 1, None), upper[last + 1])
    whole, left, right = (len(np.unique(labels[side])) * bits / weights[side].sum() for side, bits in sides)
    kinds = len(np.unique(labels))
    price = math.log2(weights.sum() - 1) + math.log2(3**kinds - 2) - (whole - left - right)
    return float(lower[-1] - lower[last] - upper[last + 1] - price), start + last + 1


def _information(labels: Counts, weights: Counts) -> Numbers:
    """For each case, the bits in the outcomes of the cases up to it."""
    order = np.argsort(labels, kind="stable")
    sums = weights[order].cumsum()
    alike = np.empty_like(sums)
    alike[order] = sums - (sums - weights[order])[labels[order].searchsorted(labels[order])]
    return np.asarray(_n_log_n(weights.cumsum()) - (_n_log_n(alike) - _n_log_n(alike - weights)).cumsum())


def _n_log_n(counts: Counts) -> Numbers:
    return np.asarray(counts * np.log2(np.maximum(counts, 1)))
