"""Skowron's discernibility function: a clause for each pair of classes with different decisions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from kbc import limits
from kbc.model.cases import Codes, Column, Counts, Flags
from kbc.roughsets import bitsets
from kbc.roughsets.bitsets import Sets

_MASK_BITS = 1 << 30
_FILTERS = 32
_HINT = "write such rows out as single cases, or keep them as a policy under `rules:`"
_ABSORBED_MOST = 5_000
"""Past this many clauses, absorbing further ones costs more than carrying them."""


class Clauses(NamedTuple):
    """`sets[i]` are the facts that tell the two classes `witnesses[i]` apart."""

    sets: Sets
    witnesses: Counts

    def take(self, places: Counts | Flags) -> Clauses:
        return Clauses(self.sets[places], self.witnesses[places])

    def joined(self, *others: Clauses) -> Clauses:
        return Clauses(*(np.concatenate(parts) for parts in zip(self, *others, strict=True)))

    def merged(self, new: Clauses) -> Clauses:
        """Absorbed clauses, with `new` ones that none of them absorbs. Shortest first."""
        both = self.take(bitsets.unabsorbed(self.sets, new.sets)).joined(new)
        return both.take(np.argsort(bitsets.sizes(both.sets), kind="stable"))

    def absorbed(self) -> Clauses:
        """Those that hold no other, shortest first."""
        return self.take(bitsets.minimal(self.sets))


@dataclass(frozen=True, eq=False)
class Matrix:
    """The discernibility matrix of some classes. Entries are worked out when asked for, and not kept."""

    codes: Codes
    decisions: Codes
    """Classes with equal numbers need not be told apart. One with a negative number takes no part."""
    columns: Sequence[Column] = ()
    """They are needed only where a code may stand for a set."""

    @cached_property
    def boxes(self) -> Flags:
        """For each class, whether it is more than a point."""
        found = np.zeros(len(self.decisions), dtype=np.bool_)
        for fact in self._meeting:
            found |= self.codes[fact] >= self.columns[fact].size
        return found

    def clauses(self, pairs: Counts) -> Clauses:
        """The entries for those of `pairs` that differ in decision."""
        pairs = pairs[self.decisions[pairs[:, 0]] != self.decisions[pairs[:, 1]]]
        left, right = self.codes.take(pairs[:, 0], axis=1), self.codes.take(pairs[:, 1], axis=1)
        apart = left != right
        for fact in self._meeting:
            apart[fact] = ~self._meet(fact, left[fact], right[fact])
        return Clauses(bitsets.pack_columns(apart), pairs)

    def rows(self, indices: Sequence[int] | Counts) -> Clauses:
        """Entries in the rows of some classes that absorb all the others there.

        It takes time by the number of pairs, but 64 at a time: a mask of the classes that meet a row in each
        fact leaves only those pairs that none of the shortest clauses so far absorbs.
        """
        found, heaps = self.clauses(np.empty((0, 2), dtype=np.int64)), []
        facts, waiting = range(len(self.codes)), _mask(self.decisions >= 0) if len(indices) else 0
        remembered = lru_cache(_MASK_BITS // (len(self.decisions) + 1))
        meeting = remembered(lambda fact, code: _mask(self._meet(fact, self.codes[fact], code)))
        unlike = remembered(lambda decision: _mask(self.decisions != decision))
        shortest: Sequence[Sequence[int]] = ()
        total = 0
        for index in map(int, indices):
            waiting ^= 1 << index
            others = waiting & unlike(int(self.decisions[index]))
            masks = list(map(meeting, facts, self.codes[:, index].tolist()))
            for clause in shortest:
                others = others and others & reduce(or_, map(masks.__getitem__, clause))
            if not others:
                continue
            new = self.clauses(np.column_stack(np.broadcast_arrays(_places(others), index)))
            if len(found.sets) > _ABSORBED_MOST:
                heaps.append(new)
                total += len(new.sets)
                limits.require(total, limits.BOX_CLAUSES, "clauses from cases with sets or -", hint=_HINT)
            elif len((new := new.take(bitsets.unabsorbed(new.sets, found.sets))).sets):
                found = found.merged(new.absorbed())
                shortest = bitsets.members(found.sets[:_FILTERS], facts)
        return found.joined(*heaps)

    def _meet(self, fact: int, left: Codes, right: Codes | int) -> Flags:
        """Whether codes of a fact have an atom in common."""
        same: Flags = left == right
        if fact in self._meeting:
            low, high = np.minimum(left, right), np.maximum(left, right)
            same |= self._meeting[fact][np.maximum(high - self.columns[fact].size + 1, 0), low]
        return same

    @cached_property
    def _meeting(self) -> dict[int, Flags]:
        """For each fact with sets: whether set `s` meets code `c` stands at `[s + 1, c]`. Row 0 is false."""
        tables = {}
        for fact, column in enumerate(self.columns):
            if column.sets:
                masks = [column.mask(code) for code in range(column.size + len(column.sets))]
                tables[fact] = np.array([[bool(one & other) for other in masks] for one in (0, *column.sets)])
        return tables


def _mask(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _places(mask: int) -> Counts:
    octets = np.frombuffer(mask.to_bytes(mask.bit_length() // 8 + 1, "little"), dtype=np.uint8)
    return np.flatnonzero(np.unpackbits(octets, bitorder="little"))
