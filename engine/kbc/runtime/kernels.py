"""The inner loops of deciding many rows. A set of boxes is a row of 64-bit words.

A table's ending on a row is a code: the index of an outcome, or minus the severity of a status.
"""

import numpy as np
from numpy.typing import NDArray

from kbc.jit import kernel, lowest_bit

Words = NDArray[np.int64]
Codes = NDArray[np.unsignedinteger]
Ends = NDArray[np.int32]

OPEN, NO_RULE, CONFLICT, INVALID = -1, -2, -3, -4
"""`OPEN` is a row that the bitsets alone do not settle; what stays open to the end is `needs`."""


@kernel
def look_up(values: NDArray[np.integer], low: int, table: Codes, out: Codes) -> None:
    """`table[value - low]` for each value. Those beyond the table get its first or its last entry."""
    high = low + len(table) - 1
    for row in range(len(values)):
        out[row] = table[np.uint32(min(max(int(values[row]), low), high) - low)]


@kernel
def locate(
    values: NDArray[np.floating],
    edges: NDArray[np.float64],
    low: float,
    scale: float,
    before: NDArray[np.uint32],
    table: Codes,
    out: Codes,
) -> None:
    """`table[n]` for each value, where `n` edges lie at or below it; for NaN, the table's last entry.

    A value's bucket is `(value - low) * scale`, and `before[b]` edges lie in the buckets before `b`, so most
    values need no comparison at all.
    """
    last = float(len(before) - 2)
    for row in range(len(values)):
        value = np.float64(values[row])
        if value != value:
            out[row] = table[len(table) - 1]
            continue
        bucket = np.uint32(min(max((value - low) * scale, 0.0), last))
        least, most = before[bucket], before[bucket + np.uint32(1)]
        while least < most:
            middle = np.uint32((least + most) >> 1)
            if edges[middle] <= value:
                least = np.uint32(middle + 1)
            else:
                most = middle
        out[row] = table[least]


@kernel
def match(rows: Words, starts: Words, facts: Words, codes: Codes, first: int, matched: Words) -> None:
    """`matched[i]` becomes the boxes that admit row `first + i`: the AND of a row of `rows` for each fact.

    `rows[0]` holds every box, and fact `facts[k]` has its rows from `starts[k]` on.
    """
    count, width = matched.shape
    if width == 1:
        narrow = matched.reshape(count)
        narrow[:] = rows[0, 0]
        for k in range(len(facts)):
            column, words = codes[facts[k], first : first + count], rows.reshape(len(rows))[starts[k] :]
            for i in range(count):
                narrow[i] &= words[column[i]]
        return
    for i in range(count):
        for word in range(width):
            matched[i, word] = rows[0, word]
    for k in range(len(facts)):
        for i in range(count):
            row = starts[k] + codes[facts[k], first + i]
            for word in range(np.uint32(width)):
                matched[i, word] &= rows[row, word]


@kernel
def judge(possible: Words, certain: Words, i: int, ends: Ends, first_wins: bool) -> int:
    """The ending of row `i`. `ends` has that of each box, then that of the fallback, which always matches."""
    ending, sure, fallback, mixed = OPEN, OPEN, len(ends) - 1, False
    for word in range(possible.shape[1]):
        left = possible[i, word]
        while left:
            bit = np.int64(1) << lowest_bit(left)
            box = 64 * word + lowest_bit(left)
            left ^= bit
            if box == fallback and sure != OPEN:
                break
            mixed = mixed or (ending != OPEN and ends[box] != ending)
            ending = ends[box]
            if certain[i, word] & bit:
                if first_wins:
                    return OPEN if mixed else ending
                if sure != OPEN and sure != ending:
                    return CONFLICT
                sure = ending
    return OPEN if mixed else ending


@kernel
def decide_rows(
    some: Words,
    every: Words,
    starts: Words,
    facts: Words,
    codes: Codes,
    ends: Ends,
    first_wins: bool,
    loose: bool,
    out: Ends,
) -> None:
    """The ending of each row. Unless some row is `loose`, the possible boxes are the certain ones."""
    width = some.shape[1]
    tile = max(2048 // width, 16)
    possible = np.empty((tile, width), np.int64)
    certain = np.empty((tile, width), np.int64) if loose else possible
    for first in range(0, len(out), tile):
        count, part = min(tile, len(out) - first), out[first:]
        match(some, starts, facts, codes, first, possible[:count])
        if loose:
            match(every, starts, facts, codes, first, certain[:count])
        if first_wins and not loose:
            for i in range(count):
                word = 0
                while possible[i, word] == 0:
                    word += 1
                part[i] = ends[np.uint32(64 * word + lowest_bit(possible[i, word]))]
        else:
            for i in range(count):
                part[i] = judge(possible, certain, i, ends, first_wins)
