"""Where DMN would rank or count the rows of a table otherwise than kbc, rows that make the two agree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kbc.dmn.decisions import Column, Decision, Row
from kbc.dmn.feel import value_of
from kbc.model.facts import Fact, loose_key
from kbc.model.rules import Hit
from kbc.model.values import Value


def ranked(decision: Decision, outputs: Sequence[Fact]) -> Decision:
    """DMN ranks only by outputs that list their values, numbers too. kbc ranks by all that are symbols."""
    if decision.hit not in (Hit.PRIORITY, Hit.OUTPUT_ORDER):
        return decision

    def by(orders: Sequence[Sequence[Value]]) -> tuple[Row, ...]:
        ranks: list[Mapping[Value, int]] = [{value: at for at, value in enumerate(each)} for each in orders]

        def key(row: Row) -> tuple[bool, list[int]]:
            pairs = zip(ranks, map(value_of, row.outcome), strict=True)
            return row.tests is None, [rank.get(value, 0) for rank, value in pairs]

        return tuple(sorted(decision.rows, key=key))

    theirs, ours = by([_listed(column) for column in decision.outputs]), by([fact.values for fact in outputs])
    if any(fact.values for fact in outputs) and all(a is b for a, b in zip(theirs, ours, strict=True)):
        return decision
    return replace(decision, rows=theirs, hit=Hit.FIRST if decision.hit is Hit.PRIORITY else Hit.RULE_ORDER)


def _listed(column: Column) -> list[Value]:
    tests = next((tests for tests in column.limits if not tests.negated), None)
    items = tests.items if tests else ()
    return [value_of(item) for item in items if item is not None and not isinstance(item, tuple)]


def counted(decision: Decision) -> Decision:
    """A count tells outputs apart. Where kbc would take two for one, as "1" and "1.0", all are numbered."""
    if decision.hit is not Hit.COUNT:
        return decision
    values = list(dict.fromkeys(row.outcome[0] for row in decision.rows if row.tests is not None))
    defaults = [row for row in decision.rows if row.tests is None]
    for row in defaults:
        if not (isinstance(row.outcome[0], float) and row.outcome[0].is_integer()):
            raise row.element.error("the default of a count is a whole number")
    keys = {loose_key(value) for value in values if isinstance(value, str)}
    if all(isinstance(value, float) for value in values) or (len(keys) == len(values) and not defaults):
        return decision
    numbers = {value: float(number) for number, value in enumerate(values, 1)}

    def numbered(row: Row) -> Row:
        return replace(row, outcome=(numbers[row.outcome[0]],), remark=f"{row.outcome[0]} {row.remark}")

    return replace(decision, rows=tuple(row if row.tests is None else numbered(row) for row in decision.rows))
