"""Sets of facts, many at a time: each is a row of 64-bit words, so any number of facts will do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from kbc.model.cases import Counts, Flags

T = TypeVar("T")
Sets: TypeAlias = NDArray[np.uint64]

AT_ONCE = 1 << 16
"""Pairs of sets to compare in one array operation: enough to pay for the call, and still in the cache."""


def words(members: int) -> int:
    return max((members + 63) // 64, 1)


def pack(flags: Flags) -> Sets:
    """A set for each row of a matrix."""
    padded = np.zeros((len(flags), 64 * words(flags.shape[1])), dtype=np.bool_)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def pack_columns(flags: Flags) -> Sets:
    """A set for each column of a matrix: `pack(flags.T)`, but much faster where there are few rows."""
    octets = np.zeros((flags.shape[1], 8 * words(len(flags))), dtype=np.uint8)
    for start in range(0, len(flags), 8):
        octet = np.zeros(flags.shape[1], dtype=np.uint8)
        for row in flags[start : start + 8][::-1]:
            octet += octet
            octet += row.view(np.uint8)
        octets[:, start // 8] = octet
    return octets.view("<u8")


def unpack(sets: Sets, facts: int) -> Flags:
    octets = np.ascontiguousarray(sets).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=facts, bitorder="little").view(np.bool_)


def sets_of(groups: Iterable[Iterable[int]], facts: int) -> Sets:
    lists = [list(group) for group in groups]
    flags = np.zeros((len(lists), facts), dtype=np.bool_)
    for row, members in zip(flags, lists, strict=True):
        row[members] = True
    return pack(flags)


def members(sets: Sets, labels: Sequence[T]) -> tuple[tuple[T, ...], ...]:
    """Each set as the labels of its members."""
    table = np.fromiter(labels, dtype=object, count=len(labels))
    found: list[tuple[T, ...]] = []
    for start in range(0, len(sets), AT_ONCE):
        part = sets[start : start + AT_ONCE]
        flat = tuple(table[np.nonzero(unpack(part, len(labels)))[1]].tolist())
        found += [flat[first:last] for first, last in pairwise([0, *np.cumsum(sizes(part)).tolist()])]
    return tuple(found)


def sizes(sets: Sets) -> Counts:
    found: Counts = np.bitwise_count(sets).sum(axis=1, dtype=np.int64)
    return found


def ranking(sets: Sets) -> Counts:
    """Where each distinct set first stands: smallest first, then as words in a dictionary."""
    octets = _REVERSED[np.ascontiguousarray(~sets).view(np.uint8)]
    order = np.lexsort((*octets.view(">u8").astype(np.uint64).T[::-1], sizes(sets)))
    ranked, new = sets[order], np.ones(len(sets), dtype=np.bool_)
    new[1:] = (ranked[1:] != ranked[:-1]).any(axis=1)
    return order[new]


_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def inside(parts: Sets, wholes: Sets) -> Flags:
    """A matrix that says if `parts[i]` is a subset of `wholes[j]`."""
    found: Flags = (parts[:, 0, None] & ~wholes[:, 0]) == 0
    for word in range(1, parts.shape[1]):
        found &= (parts[:, word, None] & ~wholes[:, word]) == 0
    return found


def shared(some: Sets, others: Sets) -> NDArray[np.uint16]:
    """A matrix with the number of members that `some[i]` and `others[j]` have in common."""
    found = np.zeros((len(some), len(others)), dtype=np.uint16)
    for word in range(some.shape[1]):
        found += np.bitwise_count(some[:, word, None] & others[:, word])
    return found


def union(sets: Sets) -> Sets:
    """One set, with the members of all."""
    return np.bitwise_or.reduce(sets, keepdims=True)


def unabsorbed(sets: Sets, by: Sets) -> Counts:
    """Where the sets stand that hold no set of `by`. It is fastest with the smallest of those first."""
    places, done = np.arange(len(sets)), 0
    while done < len(by) and len(places):
        step = max(AT_ONCE // len(places), 4)
        kept = np.flatnonzero(~inside(by[done : done + step], sets).any(axis=0))
        places, sets, done = places[kept], sets.take(kept, axis=0), done + step
    return places


def minimal(sets: Sets) -> Counts:
    """Absorption: where the sets stand that hold no other, in the order of `ranking`."""
    rest = ranking(sets)
    kept = [rest[:0]]
    while len(rest):
        size = sizes(sets[rest])
        smallest, rest = np.split(rest, [np.searchsorted(size, size[0], side="right")])
        kept.append(smallest)
        rest = rest[unabsorbed(sets[rest], sets[smallest])]
    return np.concatenate(kept)
