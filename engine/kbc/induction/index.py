"""Rows of points, laid out so that a kernel finds those that a condition admits 64 at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kbc.jit import kernel, lean, lowest_bit, popcount
from kbc.model.cases import Codes, Column, Counts, Words

Whole: TypeAlias = Any
"""An `int` or an `np.int64`. Numba would compile a kernel once more for each constant that is an `int`."""

MARKS = 32
"""The most sets that the index stores for one fact."""
ONE = np.uint64(1)


class Index(NamedTuple):
    """For each fact, the sets of the rows whose code lies below some mark.

    A fact with few atoms has a mark at each. One with many has evenly spaced marks in the order of its rows,
    and the rows between a code and the nearest mark are then looked up in that order.
    """

    codes: Codes
    """Of shape (rows, facts)."""
    spans: Counts
    """For each fact, how many of its atoms are numbers on a scale. Each further atom has a flag."""
    first_flag: Counts
    first_mark: Counts
    below: Words
    ranked: Counts
    """For each fact, its place in `orders` and `first_start`, or -1 if it has few atoms."""
    orders: Codes
    first_start: Counts
    starts: Codes
    """For each code of a ranked fact, where its rows begin in the order."""


def words_of(rows: int, size: int) -> Words:
    """A set of `size` possible rows, from its form as an integer."""
    return np.frombuffer(bytearray(rows.to_bytes((size + 63) // 64 * 8, "little")), dtype=np.uint64)


def index_of(columns: Sequence[Column], codes: Codes) -> Index:
    """The index of `codes`, whose shape is (facts, rows)."""
    rows, sizes = codes.shape[1], np.array([column.size for column in columns], dtype=np.int64)
    spans = np.array([column.real * column.scale for column in columns], dtype=np.int64)
    many, first_mark = sizes > MARKS, _offsets(np.minimum(sizes, MARKS) + 1)
    ranked, first_start = np.where(many, many.cumsum() - 1, -1), _offsets(sizes[many] + 1)
    below = np.zeros((first_mark[-1], (rows + 63) // 64), dtype=np.uint64)
    orders, starts = np.empty((many.sum(), rows), dtype=np.int32), np.zeros(first_start[-1], dtype=np.int32)
    stride = rows // MARKS + 1
    for fact, (column, place, size) in enumerate(zip(codes, ranked.tolist(), sizes.tolist(), strict=True)):
        ranks = column
        if place >= 0:
            orders[place] = np.argsort(column)
            starts[first_start[place] + 1 : first_start[place + 1]] = np.bincount(column, None, size).cumsum()
            ranks = np.empty(rows, dtype=np.int32)
            ranks[orders[place]] = np.arange(rows) // stride
        marks = np.arange(min(size, MARKS) + 1, dtype=np.uint8)[:, None]
        sets = np.packbits(ranks.astype(np.uint8) < marks, axis=1, bitorder="little")
        below[first_mark[fact] : first_mark[fact + 1]].view(np.uint8)[:, : sets.shape[1]] = sets
    by_row = np.ascontiguousarray(codes.T)
    return Index(
        by_row, spans, _offsets(sizes - spans), first_mark, below, ranked, orders, first_start, starts
    )


def _offsets(sizes: Counts) -> Counts:
    return np.concatenate([[0], sizes.cumsum()])


@lean
def toggle_run(index: Index, fact: int, first: int, end: int, rows: Words) -> None:
    """Flip the rows whose code lies in `first <= code < end`."""
    place = index.ranked[fact]
    if place >= 0:
        count, order = len(index.codes), index.orders[place]
        low, high = (
            index.starts[index.first_start[place] + first],
            index.starts[index.first_start[place] + end],
        )
        if high - low <= len(rows):
            _toggle_rows(order, np.int64(low), np.int64(high), rows)
            return
        stride = count // MARKS + 1
        first, end = (low + stride // 2) // stride, (high + stride // 2) // stride
        _toggle_rows(order, np.int64(low), min(first * stride, count), rows)
        _toggle_rows(order, np.int64(high), min(end * stride, count), rows)
    lower, upper = index.below[index.first_mark[fact] + first], index.below[index.first_mark[fact] + end]
    for word in range(len(rows)):
        rows[word] ^= lower[word] ^ upper[word]


@lean
def _toggle_rows(order: Codes, one: Whole, other: Whole, rows: Words) -> None:
    for place in range(min(one, other), max(one, other)):
        rows[order[place] >> 6] ^= ONE << np.uint64(order[place] & 63)


@lean
def count_common(left: Words, right: Words) -> int:
    count = 0
    for word in range(len(left)):
        count += popcount(left[word] & right[word])
    return count


@kernel
def gather(left: Words, right: Words, stride: Whole, skip: Whole, rows: Counts) -> Counts:
    """Of the rows in both sets, skip some and then take every `stride`-th. The result is a part of `rows`."""
    count = 0
    for word in range(len(left)):
        common = left[word] & right[word]
        if not common:
            continue
        present = popcount(common)
        while skip < present:
            for _ in range(skip):
                common &= common - ONE
            rows[count] = word * 64 + lowest_bit(common)
            count += 1
            present, skip = present - skip, stride
        skip -= present
    return rows[:count]
