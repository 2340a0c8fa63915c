"""A draft of inline cases, as a coded table."""

from __future__ import annotations

import numpy as np

from kbc.language.cells import cell_of, entry_of
from kbc.language.drafts import Draft, Mention, Row
from kbc.language.policies import FactOf, row_outcome
from kbc.model.cases import Cases, Column, code_outcomes
from kbc.model.cells import Cell
from kbc.model.facts import Entry, Fact
from kbc.model.values import parse_number
from kbc_grammar.diagnostics import KbcError, Problems
from kbc_grammar.syntax import Term


def build_cases(draft: Draft, read: FactOf, written: FactOf) -> Cases:
    problems, missing = Problems(), draft.names_missing()
    entries: dict[str, list[Entry]] = {name: [] for name in draft.inputs}
    known: dict[tuple[str, str], Entry] = {}
    outcomes, weights = [], []
    for row in draft.rows:
        for mention in row.mentions:
            key = mention.fact, mention.text.value
            if key not in known:
                with problems.at(mention.text.span):
                    known[key] = _entry(read(mention.fact), mention, mention.fact in missing)
            if key in known:
                entries[mention.fact].append(known[key])
        outcomes.append(row_outcome(draft, row, written, problems))
        with problems.at():
            weights.append(_weight(row))
    problems.raise_any()
    facts, outputs = [read(name) for name in draft.inputs], tuple(read(name) for name in draft.outputs)
    whole = (len(row.mentions) == len(facts) and len(row.settings) == len(outputs) for row in draft.rows)
    if not draft.rows or not all(whole):
        raise KbcError(())
    coded = [Column.of_entries(fact, entries[fact.name]) for fact in facts]
    return Cases(
        tuple(column for column, _ in coded),
        np.array([codes for _, codes in coded], dtype=np.int32).reshape(len(coded), len(draft.rows)),
        outputs,
        *code_outcomes(outputs, outcomes),
        weights=np.array(weights, dtype=np.int64),
        lines=np.array([row.text.span.line for row in draft.rows], dtype=np.int64),
        file=draft.entry.span.file,
        names=[row.name for row in draft.rows] if any(row.name for row in draft.rows) else (),
    )


def _entry(fact: Fact, mention: Mention, has_missing: bool) -> Entry:
    _, test, text = mention
    if isinstance(test, Term) and not test.is_any:
        return entry_of(fact, test, text)
    cell = cell_of(fact, test, text)
    if not cell:
        raise KbcError(f"this cell holds no value of {fact.name}")
    return cell if has_missing or fact.optional else cell - Cell(missing=True)


def _weight(row: Row) -> int:
    weight = 1 if row.weight is None else parse_number(row.weight.value)
    if not isinstance(weight, int) or not 0 < weight < 2**32:
        span = (row.weight or row.text).span
        raise KbcError(
            "a weight is a whole number from 1 up", span, "it counts the cases that the row stands for"
        )
    return weight
