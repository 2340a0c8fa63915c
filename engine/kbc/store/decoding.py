"""The JSON of `rules.json` as a rule base. The file's digest vouches that `encoding` wrote it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kbc.model.cells import Cell, Interval
from kbc.model.evidence import Case, Contradiction, Evidence, Settings
from kbc.model.facts import Entry, Fact
from kbc.model.rules import Assertion, Conditions, Example, Hit, Rule, RuleBase, Status, Table
from kbc.model.sources import Source
from kbc.model.values import MISSING
from kbc_grammar.diagnostics import Span

Placed = Callable[[str], str]
"""Gives the path of a file that is stored as a path from the knowledge base's folder."""


def decode(name: str, body: dict[str, Any], placed: Placed) -> RuleBase:
    return RuleBase(
        name,
        {name: _fact(name, fact) for name, fact in body["facts"].items()},
        tuple(_table(name, table, placed) for name, table in body["tables"].items()),
        tuple(
            Source(name, s["plugin"], s["input"], s["options"], Path(placed(s["folder"])), tuple(s["facts"]))
            for name, s in body["sources"].items()
        ),
        tuple(
            Assertion(a["text"], _boxes(a["premise"]), _boxes(a["conclusion"]), _span(a["at"], placed))
            for a in body["assertions"]
        ),
        tuple(_example(example, placed) for example in body["tests"]),
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _interval(ends: list[float | None]) -> Interval:
    low, high = ends
    return Interval(-math.inf if low is None else float(low), math.inf if high is None else float(high))


def _cell(items: list[Any]) -> Cell:
    symbols = frozenset([item for item in items if type(item) is str])
    if len(symbols) == len(items):
        return Cell(symbols)
    intervals = tuple([_interval(item) for item in items if type(item) is list])
    return Cell(symbols, intervals, True in items, None in items)


def _boxes(boxes: list[dict[str, list[Any]]]) -> tuple[Conditions, ...]:
    return tuple([{name: _cell(cell) for name, cell in box.items()} for box in boxes])


def _entry(stored: Any) -> Entry:
    return MISSING if stored is None else _cell(stored) if type(stored) is list else stored


def _span(stored: list[Any] | None, placed: Placed) -> Span | None:
    return Span(placed(stored[0]), stored[1], stored[2]) if stored else None


def _fact(name: str, stored: dict[str, Any]) -> Fact:
    built: dict[str, Any] = {
        "values": tuple(stored.get("values", ())),
        "range": _interval(stored.get("range", [None, None])),
        "levels": {level: _interval(ends) for level, ends in stored.get("levels", {}).items()},
        "words": {word: _cell(cell) for word, cell in stored.get("words", {}).items()},
    }
    return Fact(name, **(stored | built))


def _table(name: str, stored: dict[str, Any], placed: Placed) -> Table:
    return Table(
        name,
        tuple(stored["inputs"]),
        tuple(stored["outputs"]),
        Hit(stored["hit"]),
        tuple(_rule(rule, placed) for rule in stored["rules"]),
        frozenset(stored["missing"]),
        stored["undecided"],
        _span(stored["at"], placed),
        _evidence(stored, placed) if "state" in stored else None,
    )


def _rule(stored: dict[str, Any], placed: Placed) -> Rule:
    return Rule(
        stored["id"],
        _boxes(stored["boxes"]),
        tuple(stored["outcome"]),
        otherwise="else" in stored,
        written=stored["text"] if "written" in stored else "",
        span=_span(stored.get("at"), placed),
        support=stored["support"],
        confidence=stored.get("confidence"),
        cases=tuple(stored.get("cases", ())),
    )


def _evidence(table: dict[str, Any], placed: Placed) -> Evidence:
    state = table["state"]
    shown = (
        "count",
        "core",
        "reducts",
        "complete",
        "beta_reducts",
        "beta_complete",
        "contradicted",
        "outvoted",
    )
    return Evidence(
        **{name: _frozen(table[name]) for name in shown},
        **{name: _frozen(state[name]) for name in ("digest", "next_id", "fresh_rules", "witnesses")},
        settings=Settings(**{name: _frozen(value) for name, value in state["settings"].items()}),
        file=state["file"] and placed(state["file"]),
        contradictions=tuple(
            Contradiction(_frozen(found["lines"]), _frozen(found["outcomes"]))
            for found in table["contradictions"]
        ),
        cases=_StoredCases(table["cases"]),
    )


class _StoredCases(Sequence[Case]):
    """Most commands never look at the cases, so each is decoded only when it is asked for."""

    def __init__(self, rows: list[Any]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _StoredCases(self._rows[index])
        line, entries, outcome, weight, name = self._rows[index]
        if None in entries or list in map(type, entries):
            entries = map(_entry, entries)
        return Case(line, tuple(entries), tuple(outcome), weight, name)


def _example(stored: dict[str, Any], placed: Placed) -> Example:
    given, expect = ({name: _frozen(v) for name, v in stored[part].items()} for part in ("given", "expect"))
    status = stored["status"] and Status(stored["status"])
    return Example(
        stored["name"], given, expect, status, _frozen(stored["needs"]), _span(stored["at"], placed)
    )
