"""Kernels that fit one rule: a box that holds the rows it should win and leaves out those it would lose.

Both growing and trimming rest on one step. Sum `wins - strictness * losses` in each bin of a fact; the best
condition is then the run or the set of bins with the greatest sum, less the price of stating it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbc.jit import inlined, inner, lean, lowest_bit, popcount
from kbc.model.cases import Counts, Flags, Numbers, Words
from kbc.pruning.bins import FEW, RUN, Grid

ONE = np.uint64(1)
# Numba would compile a kernel once more for each literal that it is passed.
YES: Any = np.True_
NO: Any = np.False_
ZERO: Any = np.int64(0)
_MOST_STEPS = 24
_SEED = 12_345
_TINY = 1e-7


class Bench(NamedTuple):
    """The box in hand, the rows that matter to it, and room to work."""

    tested: Flags
    """The facts that it has a condition on."""
    admitted: Flags
    """The bins that those conditions admit."""
    meeting: Words
    """For each tested fact, the rows that meet its condition."""
    inside: Words
    stakes: Words
    """The rows that it wins by holding them, and the rows that it loses."""
    gains: Numbers
    facts: Counts
    places: NDArray[np.uint32]
    words: Words
    worths: Numbers
    """The words that hold rows at stake inside the box: where each stands, those rows, and a row's worth."""
    rows: NDArray[np.uint32]
    shares: Numbers
    """The same rows, one by one."""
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
        np.empty(facts, np.int64),
        np.empty(2 * words, np.uint32),
        np.empty(2 * words, np.uint64),
        np.empty(2 * words),
        np.empty(rows, np.uint32),
        np.empty(rows),
        np.array([_SEED, 0]),
    )


@inlined
def chance(state: Counts) -> float:
    """A number between 0 and 1, by the generator of Park and Miller."""
    state[0] = state[0] * 48_271 % 2_147_483_647
    return float(state[0] / 2_147_483_647)


@inlined
def weigh(weights: Counts, some: Words, others: Words) -> float:
    """The weight of the rows in both sets."""
    total = 0
    for w in range(len(weights)):
        total += weights[w] * popcount(some[w] & others[w])
    return float(total)


@inner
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


@inner
def enclose(grid: Grid, bench: Bench) -> None:
    """Find the rows inside the box."""
    inside, meeting, tested, classes = bench.inside, bench.meeting, bench.tested, grid.classes
    for w in range(len(inside)):
        inside[w] = classes[len(classes) - 1, w]
    for fact in range(len(tested)):
        if tested[fact]:
            for w in range(len(inside)):
                inside[w] &= meeting[fact, w]


@inner
def _tally(grid: Grid, bench: Bench, count: int, strictness: float) -> float:
    """Fill `gains` for the first `count` of `facts`, and return the gain of the whole box.

    A fact with few bins is counted word by word, and one with many row by row.
    """
    places, words, worths, rows, shares = bench.places, bench.words, bench.worths, bench.rows, bench.shares
    toggles, gains, inside = grid.toggles, bench.gains, bench.inside
    filled, held, listed, total = 0, 0, 0, 0.0
    for side in range(2):
        stakes, sign = bench.stakes[side], -strictness if side else 1.0
        for w in range(len(inside)):
            word = stakes[w] & inside[w]
            places[filled], words[filled], worths[filled] = w, word, sign * grid.weights[w]
            total += worths[filled] * popcount(word)
            held += popcount(word)
            filled += 1 if word else 0
    for fact in bench.facts[:count]:
        start, last = grid.starts[fact], grid.starts[fact + 1] - 1
        bench.state[1] += min((last - start) * filled, held) + 4 * (last - start)
        if (last - start) * filled <= held:
            origin, before = toggles[start], 0.0
            for b in range(start, last):
                upto, edge = 0.0, toggles[b + 1]
                for i in range(filled):
                    upto += worths[i] * popcount(words[i] & (origin[places[i]] ^ edge[places[i]]))
                gains[b], before = upto - before, upto
            gains[last] = total - before
            continue
        for i in range(0 if listed else filled):
            word = words[i]
            while word:
                rows[listed], shares[listed] = 64 * int(places[i]) + lowest_bit(word), worths[i]
                word &= word - ONE
                listed += 1
        own, bins = gains[start : last + 1], grid.bins[fact]
        for b in range(len(own)):
            own[b] = 0
        for i in range(listed):
            gains[bins[rows[i]]] += shares[i]
    return total


@inlined
def _best_run(gains: Numbers, toll: float) -> float:
    """The greatest gain of a run of bins, less `toll` for each bound, as Kadane finds it."""
    best, running = -toll, 0.0
    for b in range(len(gains) - 1):
        running += gains[b]
        best, running = max(best, running - toll), max(running, -toll)
    return float(max(best, running + gains[len(gains) - 1]))


@inlined
def _best_sets(gains: Numbers, toll: float) -> tuple[float, float]:
    """The greatest gain of a set of bins, less `toll` for each that is in it; and for each that is not."""
    only, all_but = 0.0, 0.0
    for b in range(len(gains)):
        only += max(gains[b] - toll, 0.0)
        all_but += max(gains[b], -toll)
    return only, all_but


@inlined
def _best_gain(grid: Grid, bench: Bench, fact: int, rate: float) -> float:
    """The gain of the best condition on a tallied fact, net of its price at `rate` cases a bit."""
    end, gains = grid.ends[fact], bench.gains[grid.starts[fact] : grid.ends[fact]]
    fee, toll = rate * grid.prices[fact, 0], rate * grid.prices[fact, 1]
    if grid.kinds[fact] == RUN:
        blanks = max(bench.gains[end] - toll, 0.0) if end < grid.starts[fact + 1] else 0.0
        return float(_best_run(gains, toll) + blanks - fee)
    only, all_but = _best_sets(gains, toll)
    return float((max(only, all_but) if grid.kinds[fact] == FEW else only) - fee)


@inner
def _adopt(grid: Grid, bench: Bench, fact: int, rate: float, narrow: bool) -> bool:
    """Admit what the best condition on a tallied fact does, or `narrow` to that. Say if anything changed."""
    start, end, toll = grid.starts[fact], grid.ends[fact], rate * grid.prices[fact, 1]
    gains, admitted = bench.gains[start : grid.starts[fact + 1]], bench.admitted[start:]
    size, ordered = end - start, grid.kinds[fact] == RUN
    low, high, since, best, running = 0, 0, 0, -toll, 0.0
    for b in range(size if ordered else 0):
        if running < -toll - _TINY:
            running, since = -toll, b
        running += gains[b]
        closed = running - toll if b < size - 1 else running
        if closed > best + _TINY:
            best, low, high = closed, since, b + 1
    only, all_but = _best_sets(gains[:size], toll)
    least, changed = -toll if grid.kinds[fact] == FEW and all_but > only + _TINY else toll, False
    for b in range(len(gains)):
        # A run may take in the bin that stands apart, and a set may not.
        wanted = low <= b < high if ordered and b < size else gains[b] > least and (ordered or b < size)
        wanted = wanted and (admitted[b] or not narrow)
        changed |= wanted != admitted[b]
        admitted[b] = wanted
    return changed


@lean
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


@inner
def grow(
    grid: Grid, bench: Bench, seed: int, zeal: float, strictness: float, rate: float, share: float
) -> None:
    """Add conditions that hold row `seed` while they gain, each the best on a random `share` of the facts.

    A loss counts `zeal` times the box's ratio of wins to losses, up to `strictness`, so that a rule for a few
    rows among many is approached step by step.
    """
    tested, facts, gains = bench.tested, bench.facts, bench.gains
    enclose(grid, bench)
    for _ in range(_MOST_STEPS):
        wins = weigh(grid.weights, bench.stakes[0], bench.inside)
        losses = weigh(grid.weights, bench.stakes[1], bench.inside)
        if losses == 0 or wins == 0:
            return
        count = ZERO
        for fact in range(len(tested)):
            if chance(bench.state) < share:
                facts[count] = fact
                count += 1
        best, chosen = _tally(grid, bench, count, min(zeal * wins / losses, strictness)) + _TINY, ZERO - 1
        pull = 2 * (zeal + 1) * wins + 100  # More than leaving out the seed's bin could gain.
        for index in range(count):
            fact = facts[index]
            gains[grid.bins[fact, seed]] += pull
            paid = rate * grid.prices[fact, 0] if tested[fact] else 0.0
            gain = _best_gain(grid, bench, fact, rate) - pull + paid
            if gain > best:
                best, chosen = gain + _TINY, fact
        if chosen < 0:
            if count == len(tested) or chance(bench.state) < share:
                return
            continue
        if not _adopt(grid, bench, chosen, rate, tested[chosen]) and tested[chosen]:
            return
        tested[chosen] = True
        mark(grid, bench, chosen)
        for w in range(len(bench.inside)):
            bench.inside[w] &= bench.meeting[chosen, w]


@inner
def trim(grid: Grid, bench: Bench, strictness: float, rate: float) -> None:
    """Make each condition in turn the best, given the others, or drop it, until none changes."""
    tested = bench.tested
    fact, calm = int(chance(bench.state) * len(tested)), 0
    for _ in range(4 * len(tested)):
        fact, calm = fact + 1 if fact + 1 < len(tested) else 0, calm + 1
        if calm > len(tested):
            break
        if not tested[fact]:
            continue
        tested[fact], bench.facts[0] = False, fact
        enclose(grid, bench)
        without = _tally(grid, bench, ZERO + 1, strictness)
        tested[fact] = _best_gain(grid, bench, fact, rate) > without + _TINY
        if not tested[fact]:
            calm = 1
        elif _adopt(grid, bench, fact, rate, NO):
            mark(grid, bench, fact)
            calm = 1
    enclose(grid, bench)
