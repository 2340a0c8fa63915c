"""The first half of growing a rule: add the most telling condition until no barred row is left.

A condition is worth its information gain, as in Quinlan's FOIL, and always admits the core. Gains are
estimated from an even sample of the rows inside, but which rows are inside is always exact.
"""

from __future__ import annotations

import math

import numpy as np

from kbc.induction.index import Index, count_common, gather
from kbc.induction.workspace import HIGH, LOW, STEPS, Bench, Box, Goal, select
from kbc.jit import kernel, lean
from kbc.model.cases import Counts, Numbers

_LIFTS = (0.0, 1.0, 2.0, 1e12)
"""A set of symbols holds those whose odds of a wanted row exceed the present odds by one of these factors."""
_ALL = ~np.uint64(0)
_NO_GAIN = -1e300


@kernel
def narrow(index: Index, bench: Bench, goal: Goal, core: Box, box: Box, sample: int, offset: int) -> bool:
    """Make `box` one around `core` with no barred row. False if there is none."""
    inside = bench.inside
    for fact in range(len(box.used)):
        box.used[fact], box.ends[fact, LOW], box.ends[fact, HIGH] = False, 0, index.spans[fact]
    for flag in range(len(box.flags)):
        box.flags[flag] = True
    for word in range(len(inside)):
        inside[word] = _ALL
    while True:
        wrong = count_common(inside, goal.barred)
        if not wrong:
            return True
        right = count_common(inside, goal.wanted)
        _set_steps(core, box, bench.shifts)
        stride = right // sample + 1
        rows = gather(inside, goal.wanted, stride, offset % stride, bench.rows)
        _tally(index, core, bench.shifts, rows, goal.weights, right, bench.by_step[0], bench.by_flag[0])
        stride = wrong // sample + 1
        rows = gather(inside, goal.barred, stride, offset % stride, bench.rows)
        _tally(index, core, bench.shifts, rows, goal.weights, wrong, bench.by_step[1], bench.by_flag[1])
        fact = _tighten(index, bench, goal.favour, core, box, right, wrong)
        if fact < 0:
            return False
        admitted = bench.admitted[fact]
        select(index, box, fact, admitted)
        for word in range(len(inside)):
            inside[word] &= admitted[word]


@lean
def _set_steps(core: Box, box: Box, shifts: Counts) -> None:
    for fact in range(len(shifts)):
        for side in range(2):
            shifts[fact, side] = 0
            while abs(box.ends[fact, side] - core.ends[fact, side]) > STEPS << shifts[fact, side]:
                shifts[fact, side] += 1


@lean
def _tally(
    index: Index,
    core: Box,
    shifts: Counts,
    rows: Counts,
    weights: Numbers,
    total: int,
    by_step: Numbers,
    by_flag: Numbers,
) -> None:
    """Share out `total` among `rows` by their weights, and add it up for each step and flag of each fact."""
    codes, spans, first_flag, ends = index.codes, index.spans, index.first_flag, core.ends
    by_step.fill(0)
    by_flag.fill(0)
    weight = 0.0
    for row in rows:
        weight += weights[row]
    unit = total / weight
    for row in rows:
        weight = weights[row] * unit
        for fact, code in enumerate(codes[row]):
            if code >= spans[fact]:
                by_flag[first_flag[fact] + code - spans[fact]] += weight
            else:
                under = (ends[fact, LOW] - code - 1 >> shifts[fact, LOW]) + 1
                over = (code - ends[fact, HIGH] >> shifts[fact, HIGH]) + 1
                by_step[fact, STEPS - max(under, 0) + max(over, 0)] += weight


@lean
def _tighten(index: Index, bench: Bench, favour: Numbers, core: Box, box: Box, right: int, wrong: int) -> int:
    """Give `box` the best condition that keeps out a tallied barred row, and return its fact, or -1."""
    by_step, by_flag, core_flags = bench.by_step, bench.by_flag, core.flags
    best, best_fact, best_side, best_steps, best_odds = _NO_GAIN, -1, -1, 0, 0.0
    base = math.log(right / (right + wrong))
    for fact in range(len(favour)):
        if not favour[fact]:
            continue
        for side in range(2 if index.spans[fact] else 0):
            lost, gone = 0.0, 0.0
            for steps in range(STEPS, 0, -1):
                step = STEPS + steps if side == HIGH else STEPS - steps
                lost, gone = lost + by_step[0, fact, step], gone + by_step[1, fact, step]
                if by_step[1, fact, step]:
                    gain = _gain(right - lost, wrong - gone, base, favour[fact])
                    if gain > best:
                        best, best_fact, best_side, best_steps = gain, fact, side, steps - 1
        first, end = index.first_flag[fact], index.first_flag[fact + 1]
        for choice in range(0 if end - first > 2 else len(_LIFTS) - 1, len(_LIFTS)):
            lost, gone, odds = 0.0, 0.0, _LIFTS[choice] * right / wrong
            for flag in range(first, end):
                if not core_flags[flag] and by_flag[0, flag] <= odds * by_flag[1, flag]:
                    lost, gone = lost + by_flag[0, flag], gone + by_flag[1, flag]
            if gone:
                gain = _gain(right - lost, wrong - gone, base, favour[fact])
                if gain > best:
                    best, best_fact, best_side, best_odds = gain, fact, -1, odds
    if best_side >= 0:
        reach = best_steps << bench.shifts[best_fact, best_side]
        box.ends[best_fact, best_side] = core.ends[best_fact, best_side] + (reach if best_side else -reach)
    elif best_fact >= 0:
        for flag in range(index.first_flag[best_fact], index.first_flag[best_fact + 1]):
            box.flags[flag] &= core_flags[flag] or by_flag[0, flag] > best_odds * by_flag[1, flag]
    if best_fact >= 0:
        box.used[best_fact] = True
    return best_fact


@lean
def _gain(right: float, wrong: float, base: float, favour: float) -> float:
    right = max(right, 1e-3)  # A sample may miss the core.
    gain = right * (math.log(right / (right + max(wrong, 0.0))) - base)
    return gain * favour if gain > 0 else gain / favour
