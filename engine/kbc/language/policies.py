"""A draft of written rules, as a table."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping

from kbc.language.cells import boxes_of, cell_of, output_of
from kbc.language.drafts import Draft, Row
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import Conditions, Hit, Outcome, Rule, Table
from kbc.model.values import Value
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Problems

FactOf = Callable[[str], Fact]


def row_outcome(draft: Draft, row: Row, written: FactOf, problems: Problems) -> Outcome:
    """The values that a row sets, leaving out those that `problems` now holds."""
    values = []
    for name in (name for name in draft.outputs if name in row.settings):
        with problems.at():
            values.append(output_of(written(name), *row.settings[name]))
    return tuple(values)


def build_policy(
    draft: Draft, read: FactOf, written: FactOf, decided: Container[str], problems: Problems
) -> Table:
    """`read` gives a fact as conditions see it, and `written` as the cells of its own table set it."""
    entry, hit = draft.entry, draft.hit or Hit.UNIQUE
    missing = draft.names_missing()
    rules = []
    for number, row in enumerate(draft.rows, 1):
        span = row.text.span
        with problems.at(span):
            if row.otherwise and number < len(draft.rows):
                raise KbcError("rules follow this ELSE", hint="a table has one ELSE, after all its rules")
            outcome = row_outcome(draft, row, written, problems)
            if row.otherwise and hit is Hit.COUNT and any(map(_is_no_count, outcome)):
                raise KbcError(
                    "a number in this ELSE is the count itself", hint="give a whole number from 0 up"
                )
            boxes = _boxes(row, read, missing, decided, problems)
            rules.append(Rule(f"{entry.name}.{number}", boxes, outcome, row.otherwise, row.written, span))
    with problems.at(entry.span):
        missing |= {name for name in draft.inputs if read(name).optional}
        _check_hit(hit, {name: written(name) for name in draft.outputs})
    inputs, outputs = tuple(draft.inputs), tuple(draft.outputs)
    return Table(entry.name, inputs, outputs, hit, tuple(rules), frozenset(missing), span=entry.span)


def _is_no_count(value: Value) -> bool:
    return not isinstance(value, str) and (value < 0 or value != int(value))


def _boxes(
    row: Row, read: FactOf, missing: set[str], decided: Container[str], problems: Problems
) -> tuple[Conditions, ...]:
    cells: list[tuple[str, Cell]] = []
    for name, test, text in row.mentions:
        with problems.at():
            cells.append((name, cell_of(read(name), test, text)))
    if len(cells) < len(row.mentions):
        raise KbcError(())
    if row.premise is None:
        boxes: list[Conditions] = [dict(cells)] if all(cell for _, cell in cells) else []
    else:
        meanings = dict(zip(syntax.conditions(row.premise), cells, strict=True))

        def meaning(condition: syntax.Condition, negated: bool) -> tuple[str, Cell]:
            name, cell = meanings[condition]
            return name, read(name).domain - cell if negated else cell

        boxes = boxes_of(row.premise, meaning)
    if not boxes:
        raise KbcError(
            "this rule can never apply", hint="no input meets all its conditions; is an AND an OR?"
        )

    def narrows(name: str, cell: Cell) -> bool:
        fact = read(name)
        may_have_none = name in missing or fact.optional or name in decided  # Its table may have no rule.
        return bool(fact.domain - cell) or (may_have_none and not cell.missing)

    return tuple({name: cell for name, cell in box.items() if narrows(name, cell)} for box in boxes)


def _check_hit(hit: Hit, outputs: Mapping[str, Fact]) -> None:
    (first, *others) = outputs.values()
    if hit.aggregates and others:
        raise KbcError(f"`hit: {hit}` works out one output", hint="give each output a table of its own")
    if hit.aggregates and hit != Hit.COUNT and (first.kind != "number" or first.levels):
        raise KbcError(f"`hit: {hit}` needs numbers, and {first.name} has other values")
