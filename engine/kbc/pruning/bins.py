"""Cases as the search sees them: a few bins for each fact, and a bitset of rows for each bin."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbc.model.cases import Cases, Codes, Column, Counts, Flags, Numbers, Words
from kbc.pruning.clauses import Atoms
from kbc.roughsets.classes import row_keys, runs

RUN, FEW, MANY = range(3)
"""What a condition admits: a run of bins; any of them; or any, where listing most would be unreadable."""

# In bits: a condition, each halving of the facts, and for a bound or a value each halving of its choices.
_CONDITION, _FACT, _BOUND, _VALUE = 1.6, 0.8, 0.8, 0.6
_BINS = (24, 128, 1024)
"""Of a number: at least so many, at most so many for many cases, and so many for many outcomes."""
_FEW_CASES = 100
"""Below so many cases rules are cheaper, since at full price a handful could pay for none."""
_FEW_SYMBOLS = 16
_MOST_SYMBOLS = 2_000
_MOST_BITS = 1 << 31


class Grid(NamedTuple):
    """Rows in words of 64. The rows of one word weigh the same, so a weighted count is a sum of popcounts."""

    bins: NDArray[np.uint32]
    """Of shape (facts, rows). Bins are numbered through all facts."""
    starts: Counts
    """Fact `f` has the bins `starts[f] <= b < starts[f + 1]`."""
    ends: Counts
    """A bin from `ends[f]` on stands apart: `missing` beside a run, or symbols too rare to be named."""
    kinds: Counts
    prices: Numbers
    """For each fact, the bits that it costs to name it, and to name each bound or value."""
    toggles: Words
    """Of shape (bins + 1, words). Within a fact, `toggles[a] ^ toggles[b]` are the rows of bins `a..b-1`."""
    classes: Words
    """The rows of each outcome, and last all rows."""
    labels: Counts
    weights: Counts
    """Of each word."""
    discount: float
    """The share of its full price that a rule pays."""


@dataclass(frozen=True)
class Binned:
    """A grid, and the way back from it to the cases."""

    grid: Grid
    lookups: Mapping[int, Codes]
    """For each of the grid's facts, by its column, the bin of each atom, counted from the fact's first."""
    rows: Counts
    """The case that each of the grid's rows stands for."""
    coarse: frozenset[int]
    """The columns in which a bin holds several numbers."""

    def pack(self, chosen: Flags) -> Words:
        """Some of the cases as a bitset."""
        return np.asarray(_packed(chosen[self.rows]) & self.grid.classes[-1])

    def atoms(self, tested: Flags, admitted: Flags) -> Atoms:
        """A box of bins as atoms. A symbol that no case has is in no bin."""
        starts, facts, atoms = self.grid.starts, list(self.lookups), {}
        for place in tested.nonzero()[0].tolist():
            bins = admitted[starts[place] : starts[place + 1] + 1].copy()
            bins[-1] = False
            atoms[facts[place]] = bins.take(self.lookups[facts[place]])
        return atoms

    def approximate(self, atoms: Atoms, tested: Flags, admitted: Flags) -> None:
        """Write a box of atoms to `tested` and `admitted`, as the bins that it touches."""
        grid = self.grid
        for place, (f, lookup) in enumerate(self.lookups.items()):
            if f in atoms:
                start, stop = grid.starts[place : place + 2]
                tested[place] = True
                admitted[start:stop] = np.bincount(lookup[atoms[f]], minlength=stop - start)[: stop - start]
                admitted[grid.ends[place] : stop] &= grid.kinds[place] == RUN


def bin_cases(cases: Cases, facts: Sequence[int], boxes: Sequence[Atoms] = ()) -> Binned:
    """The grid of some facts, with an edge at each bound of `boxes`.

    It is the same for any order of rows, and for repeats as for weights.
    """
    rows, weights = _distinct(cases, facts)
    found = {f: _binning(cases, f, [box[f] for box in boxes if f in box]) for f in facts}
    facts = [f for f in facts if found[f].size > 1]
    binnings = [found[f] for f in facts]
    starts = np.cumsum([0, *(binning.size for binning in binnings)])
    rows, weights, real = _in_words(*_thinned(cases, rows, weights, _MOST_BITS // (int(starts[-1]) + 64)))
    everything = _packed(real)
    bins = np.empty((len(facts), len(rows)), np.uint32)
    toggles = np.zeros((starts[-1] + 1, len(weights)), np.uint64)
    for f, binning, start, out in zip(facts, binnings, starts.tolist(), bins, strict=False):
        out[:] = local = binning.lookup.take(cases.codes[f].take(rows))
        out += start
        toggles[start + 1 : start + binning.size + 1] = _rows_by_code(local, binning.size) & everything
    labels = cases.decisions[rows]
    naming = _CONDITION + _FACT * math.log2(max(len(facts), 1))
    discount = min(math.sqrt(int(cases.weights.sum()) / _FEW_CASES), 1.0)
    grid = Grid(
        bins,
        starts,
        starts[:-1] + np.array([binning.regular for binning in binnings], np.int64),
        np.array([binning.kind for binning in binnings], np.int64),
        np.array([(max(naming - binning.rebate, 0.5), binning.price) for binning in binnings]).reshape(-1, 2)
        * discount,
        np.bitwise_xor.accumulate(toggles, out=toggles),
        np.vstack([_rows_by_code(labels, len(cases.outcomes)) & everything, everything]),
        labels.astype(np.int64),
        weights,
        discount,
    )
    return Binned(
        grid, {f: found[f].lookup for f in facts}, rows, frozenset(f for f in facts if found[f].coarse)
    )


class _Binning(NamedTuple):
    lookup: Codes
    regular: int
    size: int
    kind: int
    price: float
    rebate: float = 0
    """A first bound costs half, because it is the narrow intervals that fit noise."""
    coarse: bool = False


def _binning(cases: Cases, f: int, conditions: Sequence[Flags]) -> _Binning:
    column = cases.columns[f]
    counts = np.bincount(cases.codes[f], cases.weights, column.size).astype(np.float64, copy=False)
    ordered = column.fact.numeric or (column.fact.ordered and not column.fact.open)
    return _ranges(column, counts, conditions, len(cases.outcomes)) if ordered else _symbols(counts)


def _ranges(column: Column, counts: Numbers, conditions: Sequence[Flags], outcomes: int) -> _Binning:
    """Bins of about equal weight. `cuts.py` later moves each bound to its exact place."""
    real = counts[: column.real]
    most = max(_BINS[0], min(math.isqrt(int(real.sum())) // 2, _BINS[1]), min(3 * outcomes, _BINS[2]))
    (seen,) = real.nonzero()
    place = np.arange(len(seen))
    if len(seen) > most:  # Half by weight and half by rank, so that one common value takes few bins.
        weight = real[seen]
        place = (((weight.cumsum() - weight / 2) / weight.sum() + place / len(seen)) * (most / 2)).astype(int)
    first = np.zeros(column.size, np.int32)
    for sides in (place, *(admitted[seen] for admitted in conditions)):
        first[seen[1:][sides[1:] != sides[:-1]]] = 1
    lookup = first.cumsum(dtype=np.int32)
    regular = int(lookup[-1]) + 1
    lookup[column.real :] = regular
    size = regular + bool(counts[column.real :].any())
    price = _BOUND * math.log2(max(min(len(seen), most), 2))
    return _Binning(lookup, regular, size, RUN, price, price / 2, regular < len(seen))


def _symbols(counts: Numbers) -> _Binning:
    """A bin for each symbol. Of many symbols, those that occur once are codes, which no rule names."""
    (named,) = counts.nonzero()
    seen = len(named)
    if seen > _FEW_SYMBOLS:
        named = np.sort(
            np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), _MOST_SYMBOLS)]
        )
    lookup = np.full(len(counts), len(named), np.int32)
    lookup[named] = np.arange(len(named))
    # Among many symbols some always fit by chance, so each pays in full.
    kind, price = (MANY, math.log2(seen) + 1) if seen > _FEW_SYMBOLS else (FEW, _VALUE * math.log2(seen))
    return _Binning(lookup, len(named), len(named) + (len(named) < seen), kind, price)


def _distinct(cases: Cases, facts: Sequence[int]) -> tuple[Counts, Counts]:
    """One row for each distinct case, sorted by outcome and then by facts, and the weight of its like."""
    codes = cases.decisions, *(cases.codes[f] for f in facts)
    sizes = len(cases.outcomes), *(cases.columns[f].size for f in facts)
    order, starts = runs(row_keys(codes, sizes, len(cases)))
    return order[starts[:-1]], np.add.reduceat(cases.weights[order], starts[:-1])


def _thinned(cases: Cases, rows: Counts, weights: Counts, most: int) -> tuple[Counts, Counts]:
    """About `most` of the rows, where the bitsets of all would not fit in memory."""
    if len(rows) <= most:
        return rows, weights
    kept = np.random.default_rng(0).binomial(weights, most / weights.sum())
    return rows[kept > 0], kept[kept > 0]


def _in_words(rows: Counts, weights: Counts) -> tuple[Counts, Counts, Flags]:
    """Rows, the weight of each word, and which rows are no padding. A weight is split into powers of two."""
    powers = [1 << bit for bit in range(int(weights.max()).bit_length())]
    groups = [rows[weights & power > 0] for power in powers]
    words = [-(-len(group) // 64) for group in groups]
    padded = np.full(64 * sum(words), -1)
    for group, start in zip(groups, np.cumsum([0, *words]), strict=False):
        padded[64 * start :][: len(group)] = group
    return np.where(padded < 0, rows[0], padded), np.repeat(np.array(powers, np.int64), words), padded >= 0


def _packed(flags: Flags) -> Words:
    return np.packbits(flags, axis=-1, bitorder="little").view("<u8").astype(np.uint64, copy=False)


def _rows_by_code(codes: Codes, size: int) -> Words:
    block = max(1, (1 << 22) // len(codes))
    wanted = np.arange(size, dtype=np.int32)[:, None]
    if size <= block:
        return _packed(codes == wanted)
    return np.concatenate([_packed(codes == wanted[at : at + block]) for at in range(0, size, block)])
