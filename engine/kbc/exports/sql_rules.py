"""The rows of a table as SQL expressions over the columns that hold its facts."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kbc.exports.lowering import Program, Row, Stage, comparisons, merged
from kbc.exports.names import remark
from kbc.exports.sql_dialects import Dialect, any_of, case, joined
from kbc.model.cells import Cell
from kbc.model.values import Value

BREAK = "\0"
"""Ends a comment after which the line is to be broken. No name or value can hold it."""


@dataclass(frozen=True)
class Expressions:
    program: Program
    stage: Stage
    dialect: Dialect
    columns: Mapping[str, str]

    def matches(self) -> list[str]:
        """A whole number for how the table ends, NULL for `no_rule`; or each list's items after commas."""
        stage = self.stage
        if stage.mode == "list":
            return [self._items(place) for place in range(len(stage.table.outputs))]
        if stage.mode == "first":
            branches = [(self._applies(row), f"{row.gives} /* {self._about(row)} */") for row in stage.rows]
            otherwise = "CAST(NULL AS INTEGER)" if stage.otherwise is None else stage.otherwise
            return [case(branches, otherwise)]
        found = self._agreed() if stage.mode == "agree" else self._total()
        return [found if stage.otherwise is None else f"COALESCE({found}, {stage.otherwise})"]

    def values(self, matches: Sequence[str]) -> Iterator[str]:
        """Each output, from the columns that hold `matches`. A list is a JSON array."""
        stage, match = self.stage, matches[0]
        for place, name in enumerate(stage.table.outputs):
            if stage.mode == "list":
                yield f"'[' || SUBSTR({matches[place]}, 2) || ']'"
            elif stage.mode == "sum":
                yield match if stage.scale == 1 else f"CAST({match} AS DOUBLE PRECISION) / {stage.scale}"
            else:
                fact = self.program.base.facts[name]
                values = (self.dialect.typed(fact, outcome[place]) for outcome in stage.outcomes)
                yield case(list(enumerate(values)), subject=match)

    def shown(self, name: str) -> str:
        """An output as the last step hands it out."""
        fact, value, listed = self.program.base.facts[name], self.columns[name], self.stage.mode == "list"
        if (undecided := self.stage.table.undecided.get(name)) is not None:
            spare = self._json(name, undecided) if listed else self.dialect.typed(fact, undecided)
            value = f"COALESCE({value}, {spare})"
        return f"CAST({value} AS DATE)" if fact.kind == "date" and not listed else value

    def _agreed(self) -> str:
        """Each of n outcomes that is given adds its place plus n, so two add up to 2n or more: a conflict."""
        count, groups = len(self.stage.outcomes), defaultdict(list)
        for row in self.stage.rows:
            groups[row.gives].append(row._replace(gives=row.gives + count))
        total = self._sum([merged(rows) for rows in groups.values()])
        return f"NULLIF(LEAST({total}, {2 * count}), 0) - {count}"

    def _total(self) -> str:
        self.stage.require_exact_sum("SQL")
        rows = self.stage.rows
        if all(row.gives > 0 for row in rows):
            return f"NULLIF({self._sum(rows)}, 0)"
        return case([(any_of([self._applies(row) for row in rows]), self._sum(rows))])

    def _sum(self, rows: Sequence[Row]) -> str:
        wide = sum(abs(row.gives) for row in rows) >= 2**31
        terms = [self._term(row, f"CAST({row.gives} AS BIGINT)" if wide else row.gives, 0) for row in rows]
        return joined("+", terms, "0")

    def _items(self, place: int) -> str:
        stage = self.stage
        items = [self._json(stage.table.outputs[place], outcome[place], ",") for outcome in stage.outcomes]
        found = joined("||", [self._term(row, items[row.gives], "''") for row in stage.rows], "''")
        return (
            found if stage.otherwise is None else f"COALESCE(NULLIF({found}, ''), {items[stage.otherwise]})"
        )

    def _json(self, name: str, value: Value, before: str = "") -> str:
        external = self.program.base.facts[name].external(value)
        return self.dialect.string(before + json.dumps(external, ensure_ascii=False))

    def _term(self, row: Row, gives: object, nothing: object) -> str:
        return f"{case([(self._applies(row), gives)], nothing)} /* {self._about(row)}{BREAK} */"

    def _about(self, row: Row) -> str:
        return remark(self.program.describe(self.stage, row))

    def _applies(self, row: Row) -> str:
        return any_of(
            [joined("AND", [self._test(*pair) for pair in box.items()], "TRUE") for box in row.boxes]
        )

    def _test(self, name: str, cell: Cell) -> str:
        """True, or else false or NULL. No NOT stands over it, so the two are alike."""
        fact, column = self.program.base.facts[name], self.columns[name]
        symbols = fact.domain.symbols - cell.symbols if cell.other else cell.symbols
        listed = [self.dialect.string(value) for value in fact.listed(symbols)]
        tests = [f"{column} IS NOT NULL"] if cell.other else []
        if listed[1:]:
            tests = [f"{column} {'NOT ' * cell.other}IN ({', '.join(listed)})"]
        elif listed:
            tests = [f"{column} {'<>' if cell.other else '='} {listed[0]}"]
        for ends in comparisons(fact, cell):
            parts = [f"{column} {sign} {self.dialect.literal(fact, end)}" for sign, end in ends]
            tests.append(joined("AND", parts, f"{column} IS NOT NULL"))
        return any_of(tests + [f"{column} IS NULL"] * cell.missing)
