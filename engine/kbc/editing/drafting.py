"""The YAML for a table file: what was found in each column, and in comments what an expert may add."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from kbc.model.cases import Cases, Codes, Column
from kbc.model.facts import Entry, Fact
from kbc.model.knowledge import Reading
from kbc.model.policies import yaml_comment, yaml_scalar
from kbc.model.spelling import spell_entry, spell_value
from kbc.model.values import fold, tidy_number
from kbc.tables.cases import read_cases
from kbc.tables.layout import DECLARE_IT
from kbc.tables.notation import tidy
from kbc.tables.opening import open_table
from kbc_grammar.diagnostics import Diagnostic, KbcError, counted, listed
from kbc_grammar.quoting import quote

COMMANDS = ("kbc compile .", "kbc evaluate .", "kbc ask .")
_MOST_VALUES = 30
_HEADING = """\
#
#   kbc compile .     the facts that matter, and the rules
#   kbc evaluate .    how often such rules are right on new cases
#   kbc ask .         a dialogue that asks only what matters
format: 1

# Each column is a fact. A list of values is closed, so a slip in a later row is an error and no new value.
# Write `small < medium < large` for values that have an order. A fact may also have a `label`, a `unit`,
# a `cost` of finding it out, and loose `words`.
facts:"""
_CHOICES = """\
    # prune: true          # for cases with mistakes in them: a short list that is right on new cases
    # reduct: shortest     # ask for as few facts as can be
"""


def draft_knowledge(table: Path, link: str, reading: Reading) -> tuple[str, tuple[Diagnostic, ...]]:
    """A knowledge base that finds `table` at `link`, and what the expert must still declare in it."""
    names = [name for name in map(tidy, open_table(table, reading)[0].names) if name]
    ignored = set(map(fold, reading.ignore))
    names = [name for name in names if fold(name) not in ignored]
    problems: tuple[Diagnostic, ...] = ()
    keys = {"sheet": reading.sheet, "encoding": reading.encoding}
    try:
        cases = read_cases(table, reading)
    except KbcError as error:
        if not all(DECLARE_IT in found.hint for found in error.diagnostics):
            raise
        problems, outputs = error.diagnostics, list(reading.decides or names[-1:])
        facts = list(_still_open(problems))
        summary, tests = "", []
    else:
        outputs = [fact.name for fact in cases.outputs]
        taken = {fold(name) for name in (*cases.facts, *outputs)}
        keys["id"] = next((name for name in names if fold(name) not in taken), None)
        reading = Reading(ignore=(*reading.ignore, *[n for n in names if fold(n) not in taken][1:]))
        facts = [
            line
            for column, codes in zip(cases.columns, cases.codes, strict=True)
            for line in _fact(column, codes)
        ]
        facts += [line for fact in cases.outputs for line in _fact(Column(fact), cases.decisions[:0])]
        summary, tests = f", which held {counted(len(cases), 'case')}", list(_first_test(cases))
    lines = [*yaml_comment(f"Rules for {listed(outputs)}, from {table.name}{summary}."), _HEADING, *facts]
    lines += ["", "tables:", f"  {yaml_scalar(table.stem)}:", f"    decides: {_names(outputs)}"]
    lines += [f"    {key}: {yaml_scalar(text)}" for key, text in {"cases": link, **keys}.items() if text]
    lines += [
        f"    ignore: {_names(reading.ignore)}" if reading.ignore else "    # ignore: [a column, another]"
    ]
    return "\n".join([*lines, _CHOICES, *tests, ""]).rstrip() + "\n", problems


def _names(names: Sequence[str]) -> str:
    texts = [yaml_scalar(name, listed=True) for name in names]
    return f"[{', '.join(texts)}]" if len(names) > 1 or "," in names[0] else texts[0]


def _still_open(problems: Sequence[Diagnostic]) -> Iterator[str]:
    for found in {found.hint: found for found in problems}.values():
        yield from (f"  {line}" for line in yaml_comment(f"To do: {found.message}\n{found.hint}"))


def _fact(column: Column, codes: Codes) -> Iterator[str]:
    fact = column.fact
    yield f"  {yaml_scalar(fact.name)}:"
    if fact.ordered or 0 < len(fact.values) <= _MOST_VALUES:
        yield f"    values: {yaml_scalar((' < ' if fact.ordered else ', ').join(map(quote, fact.values)))}"
    elif fact.values:
        yield f"    type: symbol  # {len(fact.values):,} values"
    elif not fact.numeric:
        yield "    # no case has a value for it"
    elif not column.real:
        yield f"    type: {fact.kind}"
    else:
        low, high = (spell_value(fact, tidy_number(float(end))) for end in column.lows[[0, -1]])
        yield f"    type: {fact.kind}  # the cases lie in [{low}..{high}]"
    if fact.unit:
        yield f"    unit: {yaml_scalar(fact.unit)}"
    if fact.numeric and column.real > 2:
        middle = min(max(int(np.median(codes[codes < column.real])), 1), column.real - 1)
        cut = spell_value(fact, tidy_number(column.cut(middle - 1, middle)))
        yield f'    # levels: {{low: "< {cut}", high: ">= {cut}"}}  # or `levels: auto`, to learn them'


def _first_test(cases: Cases) -> Iterator[str]:
    def flow(facts: Iterable[Fact], entries: Iterable[Entry]) -> str:
        pairs = zip(facts, entries, strict=True)
        texts = (
            (fact.name, entry if isinstance(entry, str) else spell_entry(fact, entry))
            for fact, entry in pairs
        )
        return ", ".join(": ".join(yaml_scalar(text, listed=True) for text in pair) for pair in texts)

    yield "# `kbc test .` checks examples such as this one, which is the first case."
    yield "# tests:"
    yield f"#   - given: {{{flow((column.fact for column in cases.columns), cases[0].entries)}}}"
    yield f"#     expect: {{{flow(cases.outputs, cases[0].outcome)}}}"
