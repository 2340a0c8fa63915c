"""Cases in the atoms of other facts: with new levels, or with only the values that some rows show."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kbc.model.cases import Cases, Codes, Column
from kbc.model.facts import Fact


def recoded(cases: Cases, facts: Mapping[int, Fact]) -> Cases:
    """The cases as if they had been read with `facts` for some of their columns, and no other rows."""
    columns, codes = list(cases.columns), cases.codes.copy()
    for f, fact in facts.items():
        occurring = np.bincount(codes[f]).nonzero()[0]
        columns[f], new = _column(cases.columns[f], fact, occurring.astype(np.int32))
        lookup = np.zeros(occurring[-1] + 1, np.int32)
        lookup[occurring] = new
        codes[f] = lookup[codes[f]]
    return replace(cases, columns=tuple(columns), codes=codes)


def _column(old: Column, fact: Fact, codes: Codes) -> tuple[Column, Codes]:
    if old.scale and not old.holds_boxes:  # Each atom is one number, and there may be millions.
        return Column.of_numbers(fact, np.append(old.lows, np.nan)[codes])
    entries = [old.entry(code) for code in codes.tolist()]
    return Column.of_entries(fact, entries)
