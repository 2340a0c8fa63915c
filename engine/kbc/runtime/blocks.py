"""A block of coded rows runs through the chain.

Kernels settle nearly every row. Of the rest, those that a table cannot tell apart are worked out once; a row
whose sampled completions end differently is `needs`; and what is left gets the survey that one record gets.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kbc import jit
from kbc.model.rules import Status
from kbc.runtime import kernels
from kbc.runtime.answers import SEVERITY, Verdict
from kbc.runtime.codebooks import Codebook
from kbc.runtime.completions import Chain
from kbc.runtime.kernels import CONFLICT, INVALID, NO_RULE, OPEN, Codes, Ends, Words
from kbc.runtime.matching import Matcher, Output, Result
from kbc.runtime.memo import Memo
from kbc.runtime.splitting import Budget, Exhausted, split
from kbc.runtime.survey import Survey
from kbc.tables.arrays import to_numpy

_FEW_ROWS = 8
_ROUNDS = 24
_RIVALS = INVALID - 1
"""Boxes that disagree are possible, though perhaps not together."""


class Layout:
    """A decider's codebooks and bitsets as arrays. Threads may share it."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.books = {name: Codebook(axis) for name, axis in chain.space.axes.items()}
        self.places = {name: place for place, name in enumerate(self.books)}
        self.tables = [TableArrays(matcher, self) for matcher in chain.matchers.values()]
        self.surveys: Memo[tuple[tuple[str, int], ...], list[Verdict]] = Memo(
            lambda box: Survey(chain, dict(box), brief=True).verdicts, (1 << 14) // len(self.tables) + 1
        )


class TableArrays:
    """The arguments of the kernels for one table."""

    def __init__(self, matcher: Matcher, layout: Layout) -> None:
        self.matcher, self._books = matcher, layout.books
        self.facts = np.array([layout.places[name] for name in matcher.lookups], np.int64)
        self.starts = np.cumsum([1, *(layout.books[name].invalid + 1 for name in matcher.lookups)])
        self.some = self._rows(0)
        self.scanned = matcher.first or matcher.agrees
        """Whether the kernel knows the hit policy."""
        outcomes = matcher.outcomes if self.scanned else []
        index = {outcome: code for code, outcome in enumerate(dict.fromkeys(outcomes))}
        self.outcomes: list[tuple[Output, ...]] = list(index)
        ends = [index[outcome] for outcome in outcomes] + [NO_RULE]
        self.ends = np.array(ends[: len(matcher.rule_of) + 1], np.int32)

    @cached_property
    def every(self) -> Words:
        return self._rows(1)

    def _rows(self, side: int) -> Words:
        matcher = self.matcher
        rows = [matcher.everything]
        for name, lookup in matcher.lookups.items():
            book = self._books[name]
            rows += [*lookup.rows[: book.atoms], *(lookup.reach(mask)[side] for mask in book.sets), 0]
        width = len(matcher.rule_of) // 64 + 1
        words = np.empty((len(rows), width), np.int64)
        for place, row in enumerate(rows):
            words[place] = np.frombuffer((row | matcher.fallback).to_bytes(8 * width, "little"), "<i8")
        return words

    def decide(self, codes: Codes, vague: bool) -> Ends:
        """The ending of each row. Unless `vague`, a box that may match counts as matching."""
        found = np.full(codes.shape[1], OPEN, np.int32)
        if self.scanned:
            kernel = jit.choose(
                kernels.decide_rows, 2 * len(found) * (len(self.facts) + 2) * self.some.shape[1]
            )
            every = self.every if vague else self.some
            kernel(
                self.some, every, self.starts, self.facts, codes, self.ends, self.matcher.first, vague, found
            )
        return found

    def matches(self, rows: Words, codes: Codes) -> Words:
        matched = np.empty((codes.shape[1], rows.shape[1]), np.int64)
        jit.choose(kernels.match, matched.size * len(self.facts))(
            rows, self.starts, self.facts, codes, 0, matched
        )
        return matched


class Catalog:
    """The values that one output has taken, each with its code, and what a later table reads for each."""

    def __init__(self, book: Codebook) -> None:
        self.codes: dict[Output, int] = {}
        self._book, self._atoms = book, np.empty(0, np.uint32)

    def code(self, value: Output) -> int:
        return self.codes.setdefault(value, len(self.codes))

    def pass_on(self, ends: Ends, out: Codes) -> None:
        book = self._book
        if len(self._atoms) != len(self.codes) - INVALID:
            atoms = (book.axis.atom(value) for value in self.codes if not isinstance(value, tuple))
            self._atoms = np.array([book.other, book.atoms + 1, book.atoms, book.other, *atoms], np.uint32)
        jit.choose(kernels.look_up, 4 * len(ends))(ends, INVALID, self._atoms, out)


class Run:
    """Decides blocks of rows, and keeps the `catalogs` that its codes for the outputs refer to.

    The outputs in `assumed` are inputs to it.
    """

    def __init__(self, layout: Layout, assumed: Collection[str] = ()) -> None:
        self.layout, base = layout, layout.chain.base
        self.catalogs = {name: Catalog(layout.books[name]) for name in base.producers if name not in assumed}
        self._tables = [arrays for arrays in layout.tables if self._outputs(arrays)]
        self._translations = {}
        for arrays in self._tables:
            for place, name in self._outputs(arrays):
                values = (self.catalogs[name].code(outcome[place]) for outcome in arrays.outcomes)
                self._translations[name] = np.array([*values, INVALID, CONFLICT, NO_RULE, OPEN], np.int32)
        self._read = {name for arrays in self._tables for name in arrays.matcher.lookups}
        self.inputs = {name: place for name, place in layout.places.items() if name not in self.catalogs}
        self._keys = {
            name: place for name, place in self.inputs.items() if name in self._read or name in assumed
        }

    def _outputs(self, arrays: TableArrays) -> list[tuple[int, str]]:
        return [pair for pair in enumerate(arrays.matcher.table.outputs) if pair[1] in self.catalogs]

    def decide(self, codes: Codes, mask_of: Callable[[str, int], int]) -> dict[str, Ends]:
        """Each output's code on each row. `codes` has a row for each fact, of which the inputs' are filled.

        `mask_of` reads the cell of a fact and a row that has the code `other`.
        """
        books = self.layout.books
        tops = {name: int(codes[place].max(initial=0)) for name, place in self.inputs.items()}
        loose = {name for name, top in tops.items() if top >= books[name].atoms}
        ends = self._chain(codes, loose)
        refused, unread = np.zeros((2, codes.shape[1]), bool)
        for name in (name for name in loose if tops[name] >= books[name].other):
            refused |= codes[self.inputs[name]] == books[name].invalid
            unread |= codes[self.inputs[name]] == books[name].other
        if loose:
            undecided = np.logical_or.reduce([column == OPEN for column in ends.values()]) & ~refused
            self._settle(codes, np.flatnonzero(undecided & ~unread), ends, loose)
            for row in np.flatnonzero(undecided & unread).tolist():
                self._survey(codes, row, ends, mask_of)
            for column in ends.values():
                column[refused] = INVALID
        return ends

    def _chain(self, codes: Codes, loose: Collection[str]) -> dict[str, Ends]:
        """What bitsets alone show of each output. The `loose` facts are not one atom on every row."""
        ends, vague_facts = dict[str, Ends](), set(loose)
        for arrays in self._tables:
            matcher = arrays.matcher
            vague = not vague_facts.isdisjoint(matcher.lookups)
            found = arrays.decide(codes, vague)
            outputs, alone = [name for _, name in self._outputs(arrays)], len(matcher.table.outputs) == 1
            ends |= {name: found if alone else self._translations[name][found] for name in outputs}
            if vague or not arrays.scanned:
                self._work_out(arrays, codes, np.flatnonzero(found == OPEN), vague, ends)
            for name in self._read.intersection(outputs):
                self.catalogs[name].pass_on(ends[name], codes[self.layout.places[name]])
                vague_facts.update([name] if ends[name].min(initial=0) < 0 else [])
        return ends

    def _work_out(
        self, arrays: TableArrays, codes: Codes, rows: NDArray[np.intp], vague: bool, ends: Mapping[str, Ends]
    ) -> None:
        """Settle open rows whose matches are certain, or doubtful only because an upstream table failed."""
        matcher, books, places = arrays.matcher, self.layout.books, self.layout.places
        known = np.ones(len(rows), bool)
        for name in matcher.lookups if vague else ():
            known &= codes[places[name], rows] < books[name].absent
        if arrays.scanned:
            rows, known = rows[known], known[known]
        if not len(rows):
            return
        part = codes if len(rows) == codes.shape[1] else codes.take(rows, axis=1)
        keys = arrays.matches(arrays.some, part)
        sure = known
        if vague:
            sure = (keys == arrays.matches(arrays.every, part)).all(axis=1)
            derived = [places[name] for name in matcher.lookups if name in self.catalogs]
            keys = np.hstack([keys, (part[derived].T.astype(np.int64) + 1) * ~sure[:, None]])
            rows, keys, sure = (array[known | sure] for array in (rows, keys, sure))
        firsts, groups = _distinct(keys)
        results = []
        for first in firsts.tolist():
            if sure[first]:
                matched = int.from_bytes(keys[first].astype("<i8").tobytes(), "little")
                results.append(matcher.result(matched & matcher.everything))
                continue
            box = {name: books[name].mask(int(codes[places[name], rows[first]])) for name in matcher.lookups}
            results.append(Result(Status.NEEDS))
            with suppress(Exhausted):
                _, results[-1] = next(split(matcher, box, Budget()))
        for place, name in self._outputs(arrays):
            code = self.catalogs[name].code
            found = [code(r.outcome[place]) if r.outcome else -SEVERITY[r.status] for r in results]
            ends[name][rows] = np.array(found, np.int32)[groups]

    def _settle(
        self, codes: Codes, rows: NDArray[np.intp], ends: Mapping[str, Ends], loose: set[str]
    ) -> None:
        """Decide exactly the rows that are still open."""
        if not len(rows):
            return
        firsts, groups = _distinct(codes.take(rows, axis=1)[list(self._keys.values())].T)
        part = codes.take(rows[firsts], axis=1)
        found = {name: column[rows[firsts]] for name, column in ends.items()}
        for row in self._unvaried(part, found, sorted(loose & self._read)).tolist():
            self._survey(part, row, found)
        for name, column in ends.items():
            column[rows] = found[name][groups]

    def _unvaried(self, codes: Codes, ends: Mapping[str, Ends], loose: list[str]) -> NDArray[np.intp]:
        """The rows with an open output that ends alike in all the completions that were tried."""
        books, places, dice = self.layout.books, self.layout.places, np.random.default_rng(0)
        rows, first = np.arange(codes.shape[1]), self._if_all_matched(codes, ends)
        unproven = np.array([column == OPEN for column in ends.values()])
        for _ in range(_ROUNDS):
            if len(rows) <= _FEW_ROWS:
                break
            sample = codes.take(rows, axis=1)
            for name in loose:
                books[name].complete(sample[places[name]], dice)
            tried = np.array(list(self._chain(sample, ()).values()))
            first = np.where((first == OPEN) | ((first == _RIVALS) & (tried == CONFLICT)), tried, first)
            unproven &= (tried == first) | (tried == OPEN)
            left = unproven.any(axis=0)
            rows, first, unproven = rows[left], first[:, left], unproven[:, left]
        return rows

    def _if_all_matched(self, codes: Codes, ends: Mapping[str, Ends]) -> Ends:
        """Each output's ending if every possible box matched; `OPEN` where that shows nothing.

        Where a table reads settled outputs only, each possible box matches in some completion. So a sample
        that ends otherwise is not the only ending.
        """
        found = {name: np.full(codes.shape[1], OPEN, np.int32) for name in ends}
        for arrays in self._tables:
            name, *others = arrays.matcher.table.outputs
            if arrays.scanned and not others:
                column = arrays.decide(codes, vague=False)
                column[column == CONFLICT] = _RIVALS
                for read in arrays.matcher.lookups.keys() & ends.keys():
                    column[codes[self.layout.places[read]] >= self.layout.books[read].atoms] = OPEN
                found[name] = column
        return np.array(list(found.values()))

    def _survey(
        self,
        codes: Codes,
        row: int,
        ends: Mapping[str, Ends],
        mask_of: Callable[[str, int], int] | None = None,
    ) -> None:
        books, column, box = self.layout.books, codes[:, row].tolist(), []
        for name, place in self._keys.items():
            code, book = column[place], books[name]
            box.append((name, mask_of(name, row) if mask_of and code == book.other else book.mask(code)))
        for verdict in self.layout.surveys[tuple(box)]:
            for name in ends.keys() & verdict.table.outputs:
                ends[name][row] = -SEVERITY[verdict.status]
            for name, value in verdict.settled:
                ends[name][row] = self.catalogs[name].code(value)


def _distinct(keys: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """One row of `keys` for each distinct key, and for each row the index of its key among them."""
    keys = np.ascontiguousarray(keys if keys.shape[1] else np.zeros((len(keys), 1), np.int8))
    kind = pa.binary(keys.shape[1] * keys.itemsize)
    encoded = pa.Array.from_buffers(kind, len(keys), [None, pa.py_buffer(keys)]).dictionary_encode()
    groups = to_numpy(encoded.indices, np.int32)
    firsts = np.empty(len(encoded.dictionary), np.intp)
    firsts[groups] = np.arange(len(keys))
    return firsts, groups
