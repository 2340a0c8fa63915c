"""A fact's domain, from the types, lists of values and cells of the columns that hold it."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import NamedTuple

from kbc.dmn.decisions import Column
from kbc.dmn.elements import Element
from kbc.dmn.feel import Range, Tests, value_of
from kbc.model.cells import Cell, Interval, after
from kbc.model.facts import Fact
from kbc.model.values import NO_VALUE

_KINDS = {str: "string", bool: "boolean", float: "number", datetime.date: "date"}
_WHOLE = ("integer", "int", "long")
_TYPES = {name: name for name in _KINDS.values()} | dict.fromkeys((*_WHOLE, "double", "decimal"), "number")


class Use(NamedTuple):
    """A column, and its cells. An output's cell counts as the test for its value."""

    column: Column
    cells: Sequence[tuple[Element, Tests]]


def allowed(column: Column, fact: Fact) -> Cell:
    """What a column lets in, with `missing` if that is null too."""
    return reduce(and_, (tests.cell(fact) for tests in column.limits), Tests().cell(fact))


def fact_of(name: str, decided: Use | None, read: Sequence[Use], words: Collection[str]) -> Fact:
    """An output has the domain that its table gives it. An input has what all its columns allow."""
    uses = [decided, *read] if decided else list(read)
    kind, bounding = _kind(name, uses), [use.column for use in (uses[:1] if decided else uses)]
    if kind in ("number", "date"):
        fact = Fact(name, "number" if kind == "number" else "date")
        fact = replace(fact, integer=kind == "number" and any(column.type in _WHOLE for column in bounding))
    else:
        fact = Fact(
            name, values=_symbols(uses, kind, {*NO_VALUE, *words}), open=kind == "string" and not decided
        )
    domain = reduce(and_, (allowed(column, fact) for column in bounding))
    if not (domain.intervals if fact.numeric else domain):
        raise uses[0].column.element.error(f"no value of {name} is allowed by all the lists of its values")
    if not fact.numeric:
        refused = [value for value in fact.values if value not in domain.symbols] if domain.other else []
        return replace(
            fact, values=(*(v for v in fact.values if v in domain.symbols), *refused), open=domain.other
        )
    points = all(float(low).is_integer() and high == after(low) for low, high in domain.intervals)
    hull = Interval(domain.intervals[0].low, domain.intervals[-1].high)
    return replace(fact, range=hull, integer=fact.integer or (points and kind == "number" and not decided))


def _tests(use: Use) -> Iterator[tuple[Element, Tests]]:
    yield from ((use.column.element, tests) for tests in use.column.limits)
    yield from use.cells


def _kind(name: str, uses: Sequence[Use]) -> str:
    kind = ""
    for use in uses:
        said = [(use.column.element, _TYPES[use.column.type])] if use.column.type in _TYPES else []
        said += [
            (element, _KINDS[type(each)]) for element, tests in _tests(use) for each in tests.constants()
        ]
        for element, other in said:
            if other != (kind := kind or other):
                raise element.error(f"{name} is a {kind} elsewhere, and a {other} here", "give it one type")
        for element, tests in _tests(use):
            if kind in ("string", "boolean") and any(isinstance(item, Range) for item in tests.items):
                raise element.error(f"kbc does not compare {kind}s by order", "list the values instead")
    return kind or "string"


def _symbols(uses: Sequence[Use], kind: str, no_values: Collection[str]) -> tuple[str, ...]:
    """In the order in which they are listed, which is that of priority, and then as the cells name them."""
    limits = [tests for use in uses for tests in use.column.limits]
    listed = (
        each for tests in limits for each in tests.constants() if not (tests.negated and each in no_values)
    )
    named = (each for use in uses for _, tests in use.cells for each in tests.constants())
    values = [*listed, *[True, False] * (kind == "boolean"), *named]
    return tuple(dict.fromkeys(str(value_of(value)) for value in values))
