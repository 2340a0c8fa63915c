"""Kernels that search for the list with the shortest description: its rules, and the cases it gets wrong.

To name `e` wrong cases among `n` takes `n` times the entropy of `e / n` in bits, and their outcomes more.
An error is thus cheap in a noisy table and dear in a clean one, and one setting serves both.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kbc.jit import inlined, inner, lean, lowest_bit, popcount
from kbc.model.cases import Counts, Flags, Numbers, Words
from kbc.pruning.bins import Grid
from kbc.pruning.fitting import NO, ONE, YES, ZERO, Bench, chance, grow, mark, price, trim, weigh

_RULE, _OUTCOME = 1.6, 0.4
"""In bits: a rule, and each halving of the outcomes to name its own."""
_MOST_RATE = 0.6
"""The most cases that a bit is worth in fitting a rule. Else none would start where the list only guesses."""
_ZEAL, _STRICTNESS, _GROWING_RATE = 3.0, 3.0, 0.4
_TRIES = 2
"""Rules grown for each place of a first list; three times as many while none gains."""
# The chances that shape a random change. The result hardly depends on them.
_INSERT, _NEW_ELSE, _MERGE, _ANEW, _DROP = 0.25, 0.03, 0.15, 0.4, 0.3
_NEAR, _WIDE, _SHARE, _LEAVE = 0.5, 0.3, 0.5, 0.2


class Draft(NamedTuple):
    """A list of rules in the making. Each rule has a slot, and an order of slots makes a list."""

    tested: Flags
    admitted: Flags
    covers: Words
    labels: Counts
    prices: Numbers
    order: Counts
    """The number of rules, the outcome of the ELSE, and then the slots."""
    trial: Counts
    taken: Flags
    reaching: Words
    """For each place in `trial`, the rows that no earlier rule takes."""
    right: Words
    """For each place in `trial`, the rows that the list from there on gets right."""
    focus: Words
    """The rows that new rules may be made for."""
    fee: float
    """The bits that a new rule costs beyond its conditions."""
    fine: float
    """The bits that name the true outcome of a wrong case."""
    guessing: float
    """The share of errors in a blind guess. A list that makes more is not told more cheaply for it."""


def new_draft(grid: Grid, most: int) -> Draft:
    """An empty list with room for `most` rules."""
    words = len(grid.weights)
    outcomes = max(int(np.count_nonzero(grid.classes[:-1].any(axis=1))), 2)
    return Draft(
        np.zeros((most, len(grid.bins)), np.bool_),
        np.empty((most, len(grid.toggles)), np.bool_),
        np.empty((most, words), np.uint64),
        np.zeros(most, np.int64),
        np.zeros(most),
        np.zeros(most + 2, np.int64),
        np.zeros(most + 2, np.int64),
        np.zeros(most, np.bool_),
        np.empty((most + 1, words), np.uint64),
        np.empty((most + 1, words), np.uint64),
        grid.classes[-1].copy(),
        grid.discount * (_RULE + _OUTCOME * math.log2(outcomes)),
        math.log2(outcomes - 1),
        1 - 1 / outcomes,
    )


@inner
def _pick(grid: Grid, bench: Bench, rows: Words) -> int:
    """A random one of `rows`, or -1."""
    left = chance(bench.state) * weigh(grid.weights, rows, rows)
    for w in range(len(rows)):
        word = rows[w]
        if left >= grid.weights[w] * popcount(word):
            left -= grid.weights[w] * popcount(word)
            continue
        for _ in range(int(left / grid.weights[w])):
            word &= word - ONE
        return 64 * w + lowest_bit(word)
    return -1


@inner
def _trace(grid: Grid, draft: Draft) -> float:
    """Fill `reaching` and `right`, and return the weight of the cases that the trial gets wrong."""
    trial, reaching, right, classes = draft.trial, draft.reaching, draft.right, grid.classes
    count, words, every = trial[0], len(grid.weights), classes[-1]
    for w in range(words):
        reaching[0, w], right[count, w] = every[w], classes[trial[1], w]
    for place in range(count):
        cover, before, after = draft.covers[trial[2 + place]], reaching[place], reaching[place + 1]
        for w in range(words):
            after[w] = before[w] & ~cover[w]
    for place in range(count - 1, -1, -1):
        cover, own = draft.covers[trial[2 + place]], classes[draft.labels[trial[2 + place]]]
        here, behind = right[place], right[place + 1]
        for w in range(words):
            here[w] = (cover[w] & own[w]) | (behind[w] & ~cover[w])
    return weigh(grid.weights, every, every) - weigh(grid.weights, every, right[0])


@inlined
def _gain(grid: Grid, draft: Draft, slot: int, place: int, behind: int) -> float:
    """The cases won less those lost by a rule at `place`, ahead of the list from `behind` on."""
    cover, reaching, right = draft.covers[slot], draft.reaching[place], draft.right[behind]
    own, weights, gain = grid.classes[draft.labels[slot]], grid.weights, 0
    for w in range(len(weights)):
        taken = cover[w] & reaching[w]
        gain += weights[w] * (popcount(taken & own[w]) - popcount(taken & right[w]))
    return float(gain)


@inlined
def _remove(trial: Counts, place: int) -> None:
    trial[0] -= 1
    for later in range(place, trial[0]):
        trial[2 + later] = trial[3 + later]


@inlined
def _copy(source: Counts, target: Counts) -> None:
    for index in range(source[0] + 2):
        target[index] = source[index]


@inner
def _store(grid: Grid, bench: Bench, draft: Draft, slot: int, label: int) -> None:
    for fact in range(len(bench.tested)):
        draft.tested[slot, fact] = bench.tested[fact]
        for b in range(grid.starts[fact], grid.starts[fact + 1] if bench.tested[fact] else 0):
            draft.admitted[slot, b] = bench.admitted[b]
    for w in range(len(bench.inside)):
        draft.covers[slot, w] = bench.inside[w]
    draft.labels[slot], draft.prices[slot] = label, draft.fee + price(grid, bench.tested, bench.admitted)


@inner
def _stake(grid: Grid, bench: Bench, draft: Draft, place: int, label: int, greedy: bool, wary: bool) -> None:
    """What a rule at `place` stands to win and to lose.

    `greedy` counts as wins the rows that later rules get right anyway.
    `wary` counts as losses those that they get wrong anyway.
    """
    stakes, reaching, right, classes = bench.stakes, draft.reaching, draft.right, grid.classes
    for w in range(stakes.shape[1]):
        own, others = reaching[place, w] & classes[label, w], reaching[place, w] & ~classes[label, w]
        stakes[0, w] = own if greedy else own & ~right[place, w]
        stakes[1, w] = others if wary else others & right[place, w]


@inlined
def _rate(draft: Draft, total: float, wrong: float) -> float:
    """The cases that one bit is worth: the slope of `_length`, inverted."""
    share = min((wrong + 1) / (total + 2), draft.guessing)
    return 1 / max(math.log2((1 - share) / share) + draft.fine, 1e-9)


@inlined
def _length(draft: Draft, total: float, wrong: float) -> float:
    share = min((wrong + 1) / (total + 2), draft.guessing)
    bits = (total + 2) * (share * (draft.fine - math.log2(share)) - (1 - share) * math.log2(1 - share))
    for place in range(draft.trial[0]):
        bits += draft.prices[draft.trial[2 + place]]
    return bits


@inner
def _sweep(grid: Grid, draft: Draft, total: float) -> float:
    """Drop the rules that do not pay for themselves, and return the weight of the cases then wrong."""
    trial = draft.trial
    wrong = _trace(grid, draft)
    rate = _rate(draft, total, wrong)
    for place in range(trial[0] - 1, -1, -1):
        slot = trial[2 + place]
        if _gain(grid, draft, slot, place, place + 1) <= rate * draft.prices[slot]:
            _remove(trial, place)
            wrong = _trace(grid, draft)
            rate = _rate(draft, total, wrong)
    return wrong


@inner
def _commonest(grid: Grid, rows: Words) -> int:
    most, commonest = -1.0, 0
    for label in range(len(grid.classes) - 1):
        weight = weigh(grid.weights, rows, grid.classes[label])
        if weight > most:
            most, commonest = weight, label
    return commonest


@lean
def conquer(grid: Grid, bench: Bench, draft: Draft, spared: int, budget: int) -> None:
    """Write a first list by separate and conquer. Outcome `spared`, if there is one, is left to the ELSE."""
    order, reaching, classes = draft.order, draft.reaching, grid.classes
    total = weigh(grid.weights, classes[-1], classes[-1])
    first, lost = ZERO, 0.0
    left, seeds = reaching[0], reaching[1]
    for w in range(len(left)):
        left[w] = classes[-1, w]
    while order[0] < len(draft.labels) - 2 and bench.state[1] < budget:
        slot, best, losses = order[0], 0.0, 0.0
        order[1] = _commonest(grid, left) if spared < 0 else spared
        wrong = weigh(grid.weights, left, left) - weigh(grid.weights, left, classes[order[1]])
        rate = min(_rate(draft, total, (lost + wrong) / 2), _MOST_RATE)
        for attempt in range(3 * _TRIES):
            if wrong == 0 or (best > 0 and attempt >= _TRIES):
                break
            for w in range(len(left)):
                seeds[w] = left[w] if spared < 0 else left[w] & ~classes[spared, w]
            seed = _pick(grid, bench, seeds)
            label = grid.labels[seed]
            _stake(grid, bench, draft, first, label, YES, YES)
            for fact in range(len(bench.tested)):
                bench.tested[fact] = False
            grow(grid, bench, seed, 1 + _ZEAL * chance(bench.state), _STRICTNESS, _GROWING_RATE * rate, 1.0)
            trim(grid, bench, _STRICTNESS, rate)
            loses = weigh(grid.weights, bench.stakes[1], bench.inside)
            gain = weigh(grid.weights, bench.stakes[0], bench.inside) - _STRICTNESS * loses
            gain -= rate * (draft.fee + price(grid, bench.tested, bench.admitted))
            if gain > best:
                best, losses = gain, loses
                _store(grid, bench, draft, slot, label)
        if best == 0 or draft.prices[slot] == draft.fee:
            break
        for w in range(len(left)):
            left[w] &= ~draft.covers[slot, w]
        order[2 + slot], order[0], lost = slot, slot + 1, lost + losses
    order[1] = _commonest(grid, left)


@inlined
def _unsettle(bench: Bench, draft: Draft) -> tuple[int, int]:
    """Mostly, take a random rule out of the trial. Return its place, and its slot if it is to be redone."""
    trial, state = draft.trial, bench.state
    place = int(chance(state) * trial[0])
    if trial[0] == 0 or chance(state) <= _INSERT:
        return place, -1
    old = trial[2 + place]
    _remove(trial, place)
    if chance(state) < _NEW_ELSE:
        trial[1] = draft.labels[old]
        return place, -1
    if place and chance(state) < _MERGE:  # One more condition may do the work of an earlier rule.
        place -= 1
        _remove(trial, place - int(chance(state) ** 3 * (place + 1)))
    return place, old


@inlined
def _insert(grid: Grid, bench: Bench, draft: Draft, slot: int, rate: float) -> None:
    """Put the rule in hand where it gains most, and mostly trim it for that place."""
    trial, label, best, place = draft.trial, draft.labels[slot], -math.inf, ZERO
    for other in range(trial[0] + 1):
        gain = _gain(grid, draft, slot, other, other) + chance(bench.state) / 2
        if gain > best:
            best, place = gain, other
    if chance(bench.state) > _LEAVE:
        _stake(grid, bench, draft, place, label, NO, NO)
        trim(grid, bench, 1.0, rate)
        _store(grid, bench, draft, slot, label)
    if draft.prices[slot] == draft.fee:  # With no condition left, it is an ELSE.
        trial[0], trial[1] = place, label
        return
    for later in range(trial[0], place, -1):
        trial[2 + later] = trial[1 + later]
    trial[2 + place] = slot
    trial[0] += 1


@inner
def _change(grid: Grid, bench: Bench, draft: Draft, slot: int, rate: float) -> None:
    """Change the trial at random: fit a rule to a case that is wrong, perhaps after taking a rule out."""
    state, tested = bench.state, bench.tested
    place, old = _unsettle(bench, draft)
    _trace(grid, draft)
    for w in range(len(bench.inside)):
        bench.inside[w] = draft.focus[w] & ~draft.right[0, w]
        if old >= 0:
            bench.inside[w] &= draft.covers[old, w] & draft.reaching[place, w]
    seed = _pick(grid, bench, bench.inside)
    if seed < 0:
        return
    label, anew = grid.labels[seed], old < 0 or chance(state) < _ANEW
    if old < 0 or chance(state) < _NEAR:
        place = ZERO
        while place < draft.trial[0] and draft.reaching[place + 1, seed // 64] >> np.uint64(seed % 64) & ONE:
            place += 1
        if chance(state) > _NEAR:
            place = int(chance(state) * (place + 1))
    for fact in range(len(tested)):
        tested[fact] = not anew and draft.tested[old, fact] and chance(state) > _DROP
        if tested[fact]:
            for b in range(grid.starts[fact], grid.starts[fact + 1]):
                bench.admitted[b] = draft.admitted[old, b]
            mark(grid, bench, fact)
    _stake(grid, bench, draft, place, label, chance(state) < _WIDE, chance(state) < _WIDE)
    strictness = 1 + _STRICTNESS * chance(state) ** 2
    grow(grid, bench, seed, 1 + _ZEAL * chance(state), strictness, _GROWING_RATE * rate, _SHARE)
    trim(grid, bench, strictness, rate * chance(state))
    _store(grid, bench, draft, slot, label)
    _insert(grid, bench, draft, slot, rate)


@lean
def anneal(grid: Grid, bench: Bench, draft: Draft, moves: int, heat: float, budget: int) -> float:
    """Try `moves` changes, and return the length in bits. One that adds `heat` bits passes one time in e."""
    order, trial, taken = draft.order, draft.trial, draft.taken
    total = weigh(grid.weights, grid.classes[-1], grid.classes[-1])
    _copy(order, trial)
    wrong = _sweep(grid, draft, total)
    length = _length(draft, total, wrong)
    _copy(trial, order)
    for _ in range(moves):
        if bench.state[1] > budget or order[0] >= len(taken) - 1:
            break
        bench.state[1] += 3 * (order[0] + 4) * len(grid.weights)
        for slot in range(order[0] + 1):
            taken[slot] = False
        for place in range(order[0]):
            taken[order[2 + place]] = True
        free = ZERO
        while taken[free]:
            free += 1
        _copy(order, trial)
        _change(grid, bench, draft, free, min(_rate(draft, total, wrong), _MOST_RATE))
        errors = _sweep(grid, draft, total)
        bits = _length(draft, total, errors)
        if bits <= length - heat * math.log(chance(bench.state)):
            length, wrong = bits, errors
            _copy(trial, order)
    return length
