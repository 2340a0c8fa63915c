"""Kernels that fit one rule: a box that holds the rows it should win and leaves out those it would lose.

Both growing and trimming rest on one step. Sum `wins - strictness * losses` in each bin of a fact; the best
condition is then the run or the set of bins with the greatest sum, less the price of stating it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbc.jit import kernel, lowest_bit, popcount
from kbc.model.cases import Counts, Numbers
from kbc.pruning.bins import FEW, RUN, Bits, Grid
from kbc.pruning.matching import Flags

ONE = np.uint64(1)
_MOST_STEPS = 24
_SEED = 12_345
_TINY = 1e-7


class Bench(NamedTuple):
    """The box in hand, the rows that matter to it, and room to work."""

    tested: Flags
    """The facts that it has a condition on."""
    admitted: Flags
    """The bins that those conditions admit."""
    meeting: Bits
    """For each tested fact, the rows that meet its condition."""
    inside: Bits
    stakes: Bits
    """The rows that it wins by holding them, and the rows that it loses."""
    gains: Numbers
    proposed: Flags
    facts: Counts
    places: NDArray[np.uint32]
    words: Bits
    rows: NDArray[np.uint32]
    worths: Numbers
    state: Counts
    """Of the random numbers, and the steps of work done."""


def new_bench(grid: Grid) -> Bench:
    (facts, rows), bins, words = grid.bins.shape, len(grid.toggles), len(grid.weights)
    return Bench(
        np.zeros(facts, np.bool_),
        np.zeros(bins, np.bool_),
        np.empty((facts, words), np.uint64),
        np.empty(words, np.uint64),
        np.empty((2, words), np.uint64),
        np.empty(bins),
        np.zeros(bins, np.bool_),
        np.empty(facts, np.int64),
        np.empty(2 * words, np.uint32),
        np.empty(2 * words, np.uint64),
        np.empty(rows, np.uint32),
        np.empty(2 * words + rows),
        np.array([_SEED, 0]),
    )


@kernel
def chance(state: Counts) -> float:
    """A number between 0 and 1, by the generator of Park and Miller."""
    state[0] = state[0] * 48_271 % 2_147_483_647
    return float(state[0] / 2_147_483_647)


@kernel
def weigh(weights: Numbers, some: Bits, others: Bits) -> float:
    """The weight of the rows in both sets."""
    total = 0.0
    for w in range(len(weights)):
        total += weights[w] * popcount(some[w] & others[w])
    return total


@kernel
def mark(grid: Grid, bench: Bench, fact: int) -> None:
    """Find the rows that meet the condition on `fact`."""
    toggles, meeting, admitted = grid.toggles, bench.meeting, bench.admitted
    for w in range(meeting.shape[1]):
        meeting[fact, w] = 0
    within, stop = False, grid.starts[fact + 1]
    for b in range(grid.starts[fact], stop + 1):
        if within != (b < stop and admitted[b]):
            within = not within
            for w in range(meeting.shape[1]):
                meeting[fact, w] ^= toggles[b, w]


@kernel
def enclose(grid: Grid, bench: Bench) -> None:
    """Find the rows inside the box."""
    inside, meeting, tested, classes = bench.inside, bench.meeting, bench.tested, grid.classes
    for w in range(len(inside)):
        inside[w] = classes[len(classes) - 1, w]
    for fact in range(len(tested)):
        if tested[fact]:
            for w in range(len(inside)):
                inside[w] &= meeting[fact, w]


@kernel
def _tally(grid: Grid, bench: Bench, count: int, strictness: float) -> float:
    """Fill `gains` for the first `count` of `facts`, and return the gain of the whole box.

    A fact with few bins is counted word by word, and one with many row by row.
    """
    places, words, rows, worths, gains = bench.places, bench.words, bench.rows, bench.worths, bench.gains
    toggles, bins, weights, stakes, inside = grid.toggles, grid.bins, grid.weights, bench.stakes, bench.inside
    filled, held, listed, total = 0, 0, 0, 0.0
    for side in range(2):
        for w in range(len(inside)):
            word = stakes[side, w] & inside[w]
            if word:
                places[filled], words[filled] = w, word
                worths[filled] = -strictness * weights[w] if side else weights[w]
                total += worths[filled] * popcount(word)
                held += popcount(word)
                filled += 1
    for index in range(count):
        fact = bench.facts[index]
        start, last = grid.starts[fact], grid.starts[fact + 1] - 1
        bench.state[1] += min((last - start) * filled, held) + 4 * (last - start)
        if (last - start) * filled <= held:
            gains[last] = total
            for b in range(start, last):
                gain = 0.0
                for i in range(filled):
                    gain += worths[i] * popcount(
                        words[i] & (toggles[b, places[i]] ^ toggles[b + 1, places[i]])
                    )
                gains[b] = gain
                gains[last] -= gain
            continue
        for i in range(0 if listed else filled):
            word = words[i]
            while word:
                rows[listed], worths[filled + listed] = 64 * int(places[i]) + lowest_bit(word), worths[i]
                word &= word - ONE
                listed += 1
        for b in range(start, last + 1):
            gains[b] = 0
        for i in range(listed):
            gains[bins[fact, rows[i]]] += worths[filled + i]
    return total


@kernel
def _best_run(gains: Numbers, proposed: Flags, start: int, end: int, stop: int, toll: float) -> float:
    """Propose the run of bins with the greatest gain, less `toll` for each bound, as Kadane does."""
    best, low, high = -toll, start, start
    running, since = 0.0, start
    for b in range(start, end):
        if running < -toll - _TINY:
            running, since = -toll, b
        running += gains[b]
        closed = running - toll if b < end - 1 else running
        if closed > best + _TINY:
            best, low, high = closed, since, b + 1
    for b in range(start, stop):
        proposed[b] = low <= b < high or (b == end and gains[b] > toll)
    return best + gains[end] - toll if end < stop and proposed[end] else best


@kernel
def _best_set(
    gains: Numbers, proposed: Flags, start: int, end: int, stop: int, toll: float, but: bool
) -> float:
    """Propose the best set of bins, less `toll` for each that is in it, or with `but` for each left out."""
    only, all_but = 0.0, 0.0
    for b in range(start, end):
        only += max(gains[b] - toll, 0.0)
        all_but += max(gains[b], -toll)
    excluding = but and all_but > only + _TINY
    for b in range(start, stop):
        proposed[b] = b < end and gains[b] > (-toll if excluding else toll)
    return all_but if excluding else only


@kernel
def _propose(grid: Grid, bench: Bench, fact: int, rate: float) -> float:
    """Propose the best condition on a tallied fact. Its gain is net of its price, at `rate` cases a bit."""
    start, end, stop, kind = grid.starts[fact], grid.ends[fact], grid.starts[fact + 1], grid.kinds[fact]
    fee, toll = rate * grid.prices[fact, 0], rate * grid.prices[fact, 1]
    if kind == RUN:
        return float(_best_run(bench.gains, bench.proposed, start, end, stop, toll) - fee)
    return float(_best_set(bench.gains, bench.proposed, start, end, stop, toll, kind == FEW) - fee)


@kernel
def price(grid: Grid, tested: Flags, admitted: Flags) -> float:
    """The bits that it takes to state a box."""
    bits = 0.0
    for fact in range(len(tested)):
        if tested[fact]:
            start, end, named = grid.starts[fact], grid.ends[fact], 0
            if grid.kinds[fact] == RUN:
                for b in range(start + 1, end):
                    named += admitted[b] != admitted[b - 1]
                named += end < grid.starts[fact + 1] and admitted[end]
            else:
                for b in range(start, end):
                    named += 1 if admitted[b] else 0
                named = min(named, end - start - named) if grid.kinds[fact] == FEW else named
            bits += grid.prices[fact, 0] + named * grid.prices[fact, 1]
    return bits


@kernel
def grow(
    grid: Grid, bench: Bench, seed: int, zeal: float, strictness: float, rate: float, share: float
) -> None:
    """Add conditions that hold row `seed` while they gain, each the best on a random `share` of the facts.

    A loss counts `zeal` times the box's ratio of wins to losses, up to `strictness`, so that a rule for a few
    rows among many is approached step by step.
    """
    tested, admitted, facts, gains = bench.tested, bench.admitted, bench.facts, bench.gains
    for _ in range(_MOST_STEPS):
        enclose(grid, bench)
        wins = weigh(grid.weights, bench.stakes[0], bench.inside)
        losses = weigh(grid.weights, bench.stakes[1], bench.inside)
        if losses == 0 or wins == 0:
            return
        count = 0
        for fact in range(len(tested)):
            if chance(bench.state) < share:
                facts[count] = fact
                count += 1
        best, chosen = _tally(grid, bench, count, min(zeal * wins / losses, strictness)) + _TINY, -1
        pull = 2 * (zeal + 1) * wins + 100
        for index in range(count):
            fact = facts[index]
            gains[grid.bins[fact, seed]] += pull
            gain = (
                _propose(grid, bench, fact, rate)
                - pull
                + (rate * grid.prices[fact, 0] if tested[fact] else 0)
            )
            if gain > best:
                best, chosen = gain + _TINY, fact
        if chosen < 0:
            if count == len(tested) or chance(bench.state) < share:
                return
            continue
        narrowed = False
        for b in range(grid.starts[chosen], grid.starts[chosen + 1]):
            before = admitted[b] or not tested[chosen]
            admitted[b] = before and bench.proposed[b]
            narrowed |= before != admitted[b]
        if not narrowed:
            return
        tested[chosen] = True
        mark(grid, bench, chosen)


@kernel
def trim(grid: Grid, bench: Bench, strictness: float, rate: float) -> None:
    """Make each condition in turn the best, given the others, or drop it, until none changes."""
    tested, admitted, proposed = bench.tested, bench.admitted, bench.proposed
    fact, calm = int(chance(bench.state) * len(tested)), 0
    for _ in range(4 * len(tested)):
        fact, calm = (fact + 1) % len(tested), calm + 1
        if calm > len(tested):
            break
        if not tested[fact]:
            continue
        tested[fact], bench.facts[0] = False, fact
        enclose(grid, bench)
        without = _tally(grid, bench, np.int64(1), strictness)
        tested[fact] = _propose(grid, bench, fact, rate) > without + _TINY
        changed = False
        for b in range(grid.starts[fact], grid.starts[fact + 1]):
            changed |= admitted[b] != proposed[b]
            admitted[b] = proposed[b]
        if changed and tested[fact]:
            mark(grid, bench, fact)
        if changed or not tested[fact]:
            calm = 1
    enclose(grid, bench)
