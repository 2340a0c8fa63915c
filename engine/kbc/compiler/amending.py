"""A coded table with some cases more and some less."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kbc.model.cases import Cases, Codes, Column, Counts, code_outcomes
from kbc.model.cells import Cell
from kbc.model.evidence import Case
from kbc.model.facts import Entry, Fact
from kbc.model.values import MISSING, natural_order


def is_box(fact: Fact, entry: Entry) -> bool:
    """Whether an entry stands for several atoms."""
    if not isinstance(entry, Cell):
        return False
    if not fact.numeric:
        return len(entry.symbols) + entry.other + entry.missing > 1
    return entry not in [fact.between([level]) for level in fact.levels.values()]


def with_symbol(fact: Fact, symbol: str) -> Fact:
    place = bisect_left(fact.values, natural_order(symbol), key=natural_order)
    return replace(fact, values=(*fact.values[:place], symbol, *fact.values[place:]))


def code_of(column: Column, entry: Entry) -> int | None:
    """The atom that holds an entry which is no box, if the column has one."""
    if isinstance(entry, Cell):
        if entry.other:
            return len(column.fact.values)
        entry = entry.intervals[0].low if entry.intervals else next(iter(entry.symbols), MISSING)
    if entry is MISSING:
        return column.real if column.missing else None
    if isinstance(entry, str):
        return column.fact.values.index(entry) if entry in column.fact.domain.symbols else None
    atom = int(column.highs.searchsorted(entry, "right"))
    return atom if atom < column.real and column.lows[atom] <= entry else None


def widened(column: Column, entries: Sequence[Entry], codes: Codes) -> Column:
    """`column` with an atom for each of `entries`. Its `codes` are renumbered in place to match."""
    new = [entry for entry in dict.fromkeys(entries) if code_of(column, entry) is None]
    if not new:
        return column
    wider = replace(column, missing=column.missing or MISSING in new)
    if column.scale:
        more, _ = Column.of_entries(column.fact, new)
        places = column.lows.searchsorted(more.lows)
        codes += (
            codes >= places[0] if len(places) == 1 else places.searchsorted(codes, "right").astype(np.int32)
        )
        return replace(
            wider,
            lows=np.insert(column.lows, places, more.lows),
            highs=np.insert(column.highs, places, more.highs),
        )
    for symbol in (entry for entry in new if isinstance(entry, str)):
        wider = replace(wider, fact=with_symbol(wider.fact, symbol))
        codes += codes >= wider.fact.values.index(symbol)
    return wider


def edited(cases: Cases, weights: Counts, added: Sequence[Case], facts: Mapping[str, Fact]) -> Cases:
    """`cases` with other `weights`, of which 0 removes a row, and then `added`. `facts` has every value."""
    kept = replace(cases, weights=weights).take(np.flatnonzero(weights))
    entries = [[case.entries[fact] for case in added] for fact in range(len(cases.columns))]
    coded = [_extended(*parts, facts) for parts in zip(kept.columns, kept.codes, entries, strict=True)]
    outputs, present = tuple(facts[fact.name] for fact in cases.outputs), np.unique(kept.decisions)
    known = [kept.outcomes[code] for code in present.tolist()]
    outcomes, decisions = code_outcomes(outputs, known + [case.outcome for case in added])
    return Cases(
        tuple(column for column, _ in coded),
        np.array([codes for _, codes in coded], dtype=np.int32).reshape(len(coded), len(kept) + len(added)),
        outputs,
        outcomes,
        np.append(decisions[present.searchsorted(kept.decisions)], decisions[len(known) :]),
        np.append(kept.weights, np.array([case.weight for case in added], dtype=np.int64)),
        np.append(kept.lines, np.array([case.line for case in added], dtype=np.int64)),
        cases.file,
        [*kept.names, *(case.name for case in added)] if cases.names else (),
    )


def _extended(
    column: Column, codes: Codes, entries: Sequence[Entry], facts: Mapping[str, Fact]
) -> tuple[Column, Codes]:
    """The column of `codes` and then `entries`, with no number and no `missing` that neither has."""
    if column.holds_boxes or any(is_box(column.fact, entry) for entry in entries):
        known = {code: column.entry(code) for code in np.unique(codes).tolist()}
        return Column.of_entries(facts[column.fact.name], [*map(known.__getitem__, codes.tolist()), *entries])
    column = widened(column, entries, codes)
    codes = np.append(codes, np.array([code_of(column, entry) for entry in entries], dtype=np.int32))
    present = np.bincount(codes, minlength=column.real + 1) > 0
    column = replace(column, missing=column.fact.optional or bool(present[column.real]))
    if not column.scale:
        return column, codes
    numbers = present[: column.real]
    return replace(column, lows=column.lows[numbers], highs=column.highs[numbers]), (
        present.cumsum(dtype=np.int32) - 1
    )[codes]


def rows_like(cases: Cases, case: Case) -> Counts:
    """The rows that say what `case` says."""
    if case.outcome not in cases.outcomes:
        return np.empty(0, dtype=np.int64)
    rows = np.flatnonzero(cases.decisions == cases.outcomes.index(case.outcome))
    for column, codes, entry in zip(cases.columns, cases.codes, case.entries, strict=True):
        if column.holds_boxes or is_box(column.fact, entry):
            cell, present = column.fact.cell(entry), np.unique(codes[rows]).tolist()
            rows = rows[
                np.isin(codes[rows], [c for c in present if column.fact.cell(column.entry(c)) == cell])
            ]
        else:
            rows = rows[codes[rows] == code_of(column, entry)]
    return rows
