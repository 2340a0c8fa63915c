"""A rule base as the JSON of `rules.json`. `decoding` is its inverse, and `docs/formats.md` describes it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from kbc.model.cells import Cell, Interval
from kbc.model.evidence import CELLS_KEPT, Case, Evidence
from kbc.model.facts import Entry, Fact
from kbc.model.rules import Assertion, Conditions, Example, RuleBase, Table
from kbc.model.values import MISSING, tidy_number
from kbc.store.summary import table_summary
from kbc_grammar.diagnostics import Span

Relative = Callable[[str], str]
"""Gives a file's path from the knowledge base's folder."""


def encode(base: RuleBase, relative: Relative) -> dict[str, Any]:
    return {
        "facts": {name: _fact(fact) for name, fact in base.facts.items()},
        "sources": {
            source.name: {
                "plugin": source.plugin,
                "input": source.input,
                "options": dict(source.options),
                "folder": relative(str(source.folder)),
                "facts": source.facts,
            }
            for source in base.sources
        },
        "tables": {table.name: _table(base, table, relative) for table in base.tables},
        "assertions": [_assertion(assertion, relative) for assertion in base.assertions],
        "tests": [_example(example, relative) for example in base.examples],
    }


def _interval(interval: Interval) -> list[float | None]:
    return [None if math.isinf(end) else tidy_number(end) for end in interval]


def _cell(cell: Cell) -> list[object]:
    items: list[object] = [*sorted(cell.symbols), *map(_interval, cell.intervals)]
    return items + [True] * cell.other + [None] * cell.missing


def _boxes(boxes: tuple[Conditions, ...]) -> list[dict[str, list[object]]]:
    return [{name: _cell(cell) for name, cell in box.items()} for box in boxes]


def _entry(entry: Entry) -> object:
    return _cell(entry) if isinstance(entry, Cell) else None if entry is MISSING else entry


def _span(span: Span | None, relative: Relative) -> list[object] | None:
    return [relative(span.file), span.line, span.column] if span else None


def _fact(fact: Fact) -> dict[str, object]:
    """What is not said of a fact is as `Fact` has it by default."""
    plain = Fact(fact.name)
    fields = ("values", "ordered", "open", "integer", "auto_levels", "optional", "label", "unit", "cost")
    said = {name: getattr(fact, name) for name in fields if getattr(fact, name) != getattr(plain, name)}
    if fact.range != plain.range:
        said["range"] = _interval(fact.range)
    if fact.levels:
        said["levels"] = {name: _interval(interval) for name, interval in fact.levels.items()}
    if fact.words:
        said["words"] = {word: _cell(cell) for word, cell in fact.words.items()}
    return {"kind": fact.kind, **said}


def _table(base: RuleBase, table: Table, relative: Relative) -> dict[str, Any]:
    stored = {
        "at": _span(table.span, relative),
        "missing": sorted(table.missing),
        "undecided": dict(table.undecided),
        **table_summary(base.facts, table),
    }
    for rule, summary in zip(table.rules, stored["rules"], strict=True):
        summary |= {"boxes": _boxes(rule.boxes), "outcome": rule.outcome}
        summary |= {"at": _span(rule.span, relative)} if rule.span else {}
        summary |= {"written": True} if rule.written else {}
    return stored | (_evidence(table, table.evidence, relative) if table.evidence else {})


def _evidence(table: Table, evidence: Evidence, relative: Relative) -> dict[str, object]:
    kept = len(evidence.cases) * (len(table.inputs) + len(table.outputs)) <= CELLS_KEPT
    return {
        "state": {
            "digest": evidence.digest,
            "settings": asdict(evidence.settings),
            "file": evidence.file and relative(evidence.file),
            "next_id": evidence.next_id,
            "fresh_rules": evidence.fresh_rules,
            "witnesses": evidence.witnesses,
        },
        "cases": [_case(case) for case in evidence.cases] if kept else [],
    }


def _case(case: Case) -> list[object]:
    return [case.line, [_entry(entry) for entry in case.entries], case.outcome, case.weight, case.name]


def _assertion(assertion: Assertion, relative: Relative) -> dict[str, object]:
    return {
        "text": assertion.text,
        "premise": _boxes(assertion.premise),
        "conclusion": _boxes(assertion.conclusion),
        "at": _span(assertion.span, relative),
    }


def _example(example: Example, relative: Relative) -> dict[str, object]:
    fields = {name: getattr(example, name) for name in ("name", "given", "expect", "status", "needs")}
    return fields | {"at": _span(example.span, relative)}
