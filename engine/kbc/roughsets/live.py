"""Classes and reducts that follow single cases as they come and go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbc.model.cases import Counts, Flags
from kbc.model.evidence import FINDINGS_KEPT
from kbc.roughsets import bitsets
from kbc.roughsets.approximations import beta_decisions, reaches
from kbc.roughsets.bitsets import Sets
from kbc.roughsets.classes import Classes
from kbc.roughsets.discernibility import Clauses, Matrix
from kbc.roughsets.reducts import Names, Reducts
from kbc.roughsets.searches import Finder, Listing, list_reducts, listing_cut_short, listing_of, transversals

FREE = -1
_NO_MAJORITY = np.iinfo(np.int32).max
_CHANGES_BETWEEN_SEARCHES = 0.25
"""A list that was cut short is made anew once this share of the classes has changed."""


class Shift(NamedTuple):
    """What one case did to the class in a slot: its outcomes before and after, none if there is no class."""

    slot: int
    before: tuple[int, ...]
    after: tuple[int, ...]


class LiveClasses:
    """The classes of a table of points, each in a slot that it keeps for as long as it has a case.

    Codes are only compared for equality. A new value or outcome may take any unused number, and the owner
    may renumber a column in place. A freed slot keeps its codes until it is used again.
    """

    def __init__(self, classes: Classes) -> None:
        if classes.cases.boxed:
            raise ValueError("only classes that are points can change one case at a time")
        self.initial, self.size = classes, len(classes)
        self.codes, self.decisions = classes.codes, classes.decisions
        self.decision_sets = list(classes.decision_sets)
        self._numbers = {outcomes: number for number, outcomes in enumerate(self.decision_sets)}
        self._vote_starts = np.searchsorted(classes.votes.classes, np.arange(len(classes) + 1))
        self._tallies: dict[int, dict[int, int]] = {}
        self._free: list[int] = []
        self._grow()

    def find(self, row: Sequence[int]) -> int | None:
        """The slot of the class with these codes, if there is one."""
        same = self.decisions[: self.size] != FREE
        for column, code in zip(self.codes, row, strict=True):
            same &= column[: self.size] == int(code)
            if not same.any():
                break
        return int(same.argmax()) if same.any() else None

    def tally(self, slot: int) -> dict[int, int]:
        """The weight of each outcome in a class."""
        if slot in self._tallies:
            return dict(self._tallies[slot])
        votes, part = self.initial.votes, slice(*self._vote_starts[slot : slot + 2])
        return dict(zip(votes.outcomes[part].tolist(), votes.weights[part].tolist(), strict=True))

    def add(self, row: Sequence[int], outcome: int, weight: int = 1) -> Shift:
        slot = self.find(row)
        if slot is None:
            slot = self._free.pop() if self._free else self._new_slot()
            self.codes[:, slot], self._tallies[slot] = row, {}
        return self._count(slot, int(outcome), weight)

    def remove(self, row: Sequence[int], outcome: int, weight: int = 1) -> Shift:
        slot = self.find(row)
        if slot is None or self.tally(slot).get(outcome, 0) < weight:
            raise LookupError("the table has no such case")
        return self._count(slot, int(outcome), -weight)

    def _count(self, slot: int, outcome: int, change: int) -> Shift:
        tally = self.tally(slot)
        before = tuple(sorted(tally))
        tally[outcome] = tally.get(outcome, 0) + change
        self._tallies[slot] = {outcome: weight for outcome, weight in tally.items() if weight}
        after = tuple(sorted(self._tallies[slot]))
        if not after:
            self._free.append(slot)
        elif after not in self._numbers:
            self._numbers[after] = len(self.decision_sets)
            self.decision_sets.append(after)
        self.decisions[slot] = self._numbers[after] if after else FREE
        return Shift(slot, before, after)

    def _new_slot(self) -> int:
        if self.size == len(self.decisions):
            self._grow()
        self.size += 1
        return self.size - 1

    def _grow(self) -> None:
        more = self.size // 8 + 16
        self.codes = np.pad(self.codes, ((0, 0), (0, more)))
        self.decisions = np.pad(self.decisions, (0, more), constant_values=FREE)


class LiveReducts:
    """The core and reducts of `LiveClasses`, or with a `precision` their β-reducts.

    It keeps the absorbed clauses, each with a pair of classes that gives it. A new class can only add
    clauses, which one pass over the others finds. A class that leaves matters only if it is such a witness;
    the search then starts from the clauses that remain. So the results are those of a fresh search.

    Where that search was cut short there are no such clauses. The core then stays exact and the listed
    reducts stay true, but a fresh search may list others.
    """

    def __init__(
        self,
        store: LiveClasses,
        found: Reducts | None = None,
        precision: float = 1,
        limit: int = FINDINGS_KEPT,
    ) -> None:
        """`store` must be as it was made, and `found` be what a search gave for its classes."""
        self._store, self._precision, self._limit = store, precision, limit
        self._names = store.initial.cases.facts
        self._decisions = store.decisions.copy()
        if precision < 1:
            majority = beta_decisions(store.initial, precision)
            undecided = majority == len(store.initial.cases.outcomes)
            self._decisions[: len(majority)] = np.where(undecided, _NO_MAJORITY, majority)
        self._changes = 0
        self._settle(found.listing if found else self._search())

    @property
    def complete(self) -> bool:
        return self._listing.total == len(self.reducts)

    @property
    def indices(self) -> tuple[tuple[int, ...], ...]:
        return bitsets.members(self._listing.reducts, range(len(self._names)))

    @property
    def witnesses(self) -> tuple[tuple[int, int], ...]:
        """For each absorbed clause, the slots of two classes that give it."""
        pairs = [] if self._clauses is None else self._clauses.witnesses.tolist()
        return tuple((left, right) for left, right in pairs)

    def update(self, shift: Shift) -> bool:
        """Follow the store's latest change. True if the core or the list of reducts is different now."""
        if more := len(self._store.decisions) - len(self._decisions):
            self._decisions = np.pad(self._decisions, (0, more), constant_values=FREE)
        before, after = int(self._decisions[shift.slot]), self._decision(shift.slot)
        if before == after:
            return False
        self._decisions[shift.slot] = after
        if self._clauses is None:
            listing = self._checked(shift.slot, before, after)
        else:
            listing = self._followed(self._clauses, shift.slot, after)
        if listing is self._listing:
            return False
        earlier = (self.core, self.reducts, self.complete)
        self._settle(listing)
        return earlier != (self.core, self.reducts, self.complete)

    def _settle(self, listing: Listing) -> None:
        self._listing = listing
        self._clauses = listing.clauses and listing.clauses.absorbed()
        self.core: Names = tuple(self._names[fact] for fact in listing.core)
        self.reducts: tuple[Names, ...] = bitsets.members(listing.reducts, self._names)

    def _decision(self, slot: int) -> int:
        """What the class in a slot must be told apart by."""
        if self._precision == 1 or self._store.decisions[slot] == FREE:
            return int(self._store.decisions[slot])
        tally = self._store.tally(slot)
        weights = np.array(list(tally.values()))
        winning = reaches(weights, weights.sum(), self._precision)
        return list(tally)[winning.argmax()] if winning.any() else _NO_MAJORITY

    def _matrix(self) -> Matrix:
        return Matrix(self._store.codes, self._decisions)

    def _search(self, pairs: Counts | None = None) -> Listing:
        self._changes = 0
        return list_reducts(self._matrix(), self._limit, pairs)

    def _entries(self, slot: int, decision: int) -> tuple[Sets, Counts]:
        """The clauses of a slot's class, if it had `decision`, and the other class of each."""
        size = 0 if decision == FREE else self._store.size
        codes, decisions = self._store.codes, self._decisions[:size]
        others = np.flatnonzero((decisions != decision) & (decisions != FREE))
        others = others[others != slot]
        return bitsets.pack_columns(codes[:, :size] != codes[:, slot, None]).take(others, axis=0), others

    def _followed(self, clauses: Clauses, slot: int, decision: int) -> Listing:
        """The listing after a change, from all the clauses before it."""
        pairs = clauses.witnesses
        left, right = self._decisions[pairs].T
        if not (held := (left != right) & (left != FREE) & (right != FREE)).all():
            return self._search(pairs[held])
        if decision == FREE:
            return self._listing
        sets, others = self._entries(slot, decision)
        # A clause is new only if it misses a reduct, and so leaves out at least as many facts as that has.
        near = np.flatnonzero(bitsets.sizes(sets) <= len(self._names) - len(self.reducts[0]))
        new = near[bitsets.unabsorbed(sets[near], clauses.sets)]
        if not len(new):
            return self._listing
        pairs = np.column_stack([others[new], np.full(len(new), slot)])
        clauses = clauses.joined(Clauses(sets[new], pairs)).absorbed()
        reducts, done = transversals(clauses, len(self._names), self._limit)
        return listing_of(reducts, len(self._names), self._limit, clauses) if done else self._search()

    def _checked(self, slot: int, before: int, after: int) -> Listing:
        """What stays true after a change, of a listing that was cut short."""
        self._changes += 1
        facts, core, reducts = len(self._names), set(self._listing.core), self._listing.reducts
        gained, lost = (self._entries(slot, decision)[0] for decision in (after, before))
        core.update(fact for (fact,) in bitsets.members(gained[bitsets.sizes(gained) == 1], range(facts)))
        reducts = reducts[~_met(reducts, gained, facts, 0)]
        doubted = {fact for (fact,) in bitsets.members(lost[bitsets.sizes(lost) == 1], range(facts))}
        suspects = np.flatnonzero(_met(reducts, lost, facts, 1))
        if doubted or len(suspects):
            finder = Finder(self._matrix())
            core -= doubted.difference(finder.indispensable(sorted(doubted), range(facts)))
            slack = []
            for place, reduct in zip(suspects, bitsets.members(reducts[suspects], range(facts)), strict=True):
                shared = lost & reducts[place]
                (lone,) = bitsets.members(bitsets.union(shared[bitsets.sizes(shared) == 1]), range(facts))
                slack += [place] * (len(finder.indispensable(lone, reduct)) < len(lone))
            reducts = np.delete(reducts, slack, axis=0)
        if not len(reducts) or self._changes > _CHANGES_BETWEEN_SEARCHES * self._store.size:
            return self._search()
        if len(reducts) == len(self.reducts) and core == set(self._listing.core):
            return self._listing
        return listing_cut_short(core, reducts)


def _met(reducts: Sets, clauses: Sets, facts: int, times: int) -> Flags:
    """For each reduct, whether a clause holds just `times` of its facts."""
    found = np.zeros(len(reducts), dtype=np.bool_)
    lengths, absent = bitsets.sizes(reducts), facts - bitsets.sizes(clauses)
    for length in np.unique(lengths):
        near = np.flatnonzero(absent >= length - times)
        clauses, absent, places = clauses.take(near, axis=0), absent[near], np.flatnonzero(lengths == length)
        step = bitsets.AT_ONCE // (clauses.size + 1) + 1
        for part in (places[start : start + step] for start in range(0, len(places), step)):
            found[part] = (bitsets.shared(reducts[part], clauses) == times).any(axis=1)
    return found
