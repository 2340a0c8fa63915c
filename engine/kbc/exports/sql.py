"""One SELECT for SQLite, DuckDB or PostgreSQL: a step that reads the facts, then two for each layer of tables."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

import sqlglot

from kbc import limits, progress
from kbc.exports.formats import MARK, Options
from kbc.exports.lowering import Program, Row, Stage, comparisons, lower, merged
from kbc.exports.names import Namespace, remark
from kbc.exports.sql_dialects import DIALECTS, Dialect, any_of, case, joined
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import RuleBase, Status
from kbc.model.values import Value
from kbc_grammar.diagnostics import KbcError, did_you_mean

DECIDED, NEEDS, NO_RULE, CONFLICT, INVALID = range(len(Status))
_NAME_BYTES = 63
"""PostgreSQL cuts a longer name short."""


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    named = {"postgres": "postgresql"}.get(options.dialect.lower(), options.dialect.lower())
    if named not in DIALECTS:
        raise KbcError(
            f'there is no dialect "{options.dialect}"', hint=did_you_mean(named, DIALECTS, "the dialects are")
        )
    query = _Query(lower(base), DIALECTS[named], options)
    renamed = [
        f'the column for "{remark(name)}" is "{remark(column)}"' for name, column in query.renamed.items()
    ]
    for note in renamed:
        progress.note(note, hint="SQL cannot tell its own name from another, or cannot spell it")
    heading = [
        f"{MARK} from {remark(base.name)}, for {named}. Do not edit: export again.",
        f"It reads {remark(options.source)}, which needs a column for each fact. Use only rows whose status is 'decided'.",
        *renamed,
    ]
    text = sqlglot.transpile(query.text(), read=query.dialect.name, pretty=True, max_text_width=110)[0]
    return {".sql": "".join(f"-- {line}\n" for line in heading) + text + "\n"}


class _Query:
    """A fact's own name holds its value as rules see it. Each table adds its `match`, `blocked` and `status`."""

    def __init__(self, program: Program, dialect: Dialect, options: Options) -> None:
        self.program, self.dialect, self.facts = program, dialect, program.base.facts
        self.source = _table_named(options.source, dialect)
        self.kept = [
            name
            for name in dict.fromkeys(options.keep)
            if name not in self.facts or name in program.base.producers
        ]
        cased = dialect.name == "postgres"
        self.space = Namespace(key=str if cased else str.lower, most=_NAME_BYTES if cased else 1 << 30)
        given = self.space.assign([*(each.fact.name for each in program.inputs), *self.kept], _spellable)
        decided = {name: self._beside(name, given) for name in program.base.producers}
        self.status = dialect.identifier(self._beside("status", given | decided))
        self.renamed = {name: column for name, column in (*given.items(), *decided.items()) if name != column}
        self.given = {name: dialect.identifier(column) for name, column in given.items()}
        self.column = self.given | {name: dialect.identifier(column) for name, column in decided.items()}
        self.statuses = [self._scratch(stage.table.name, "status") for stage in program.stages]
        self.valid, self.width = self._scratch("input", "valid"), 0
        self.parts: list[str] = []
        self.last = ""

    def _beside(self, name: str, taken: dict[str, str]) -> str:
        return self.space.claim(_spellable(name) + "_decided" * (name in taken))

    def _scratch(self, name: str, role: str) -> str:
        return self.dialect.identifier(self.space.claim(f"{_spellable(name)[:40]}_{role}"))

    def _step(self, columns: Sequence[str], source: str = "") -> None:
        """A step that adds `columns` to the last one, or that takes them from `source`."""
        self.width += len(columns)
        limits.require(
            self.width, limits.SQL_COLUMNS, "columns for SQL", hint="leave out the facts that no rule needs"
        )
        listed = ", ".join(columns if source else ["*", *columns])
        self.last = self._part(f"SELECT {listed} FROM {source or self.last} {self.dialect.fence}")

    def _part(self, body: str, columns: str = "") -> str:
        self.parts.append(f"kbc_{len(self.parts) + 1}{columns} AS ({body})")
        return f"kbc_{len(self.parts)}"

    def text(self) -> str:
        raw = self._read()
        layers: dict[int, list[tuple[int, Stage]]] = defaultdict(list)
        depths: list[int] = []
        for place, stage in enumerate(self.program.stages):
            depths.append(1 + max((depths[earlier] for earlier in stage.upstream.values()), default=0))
            layers[depths[-1]].append((place, stage))
        for _, layer in sorted(layers.items()):
            for columns in zip(*[self._table(place, stage) for place, stage in layer], strict=True):
                self._step([column for some in columns for column in some])
        shown = [
            f"{raw.get(name, column)} AS {column}" if name in raw else column
            for name, column in self.given.items()
        ]
        shown += [self._output(stage, name) for stage in self.program.stages for name in stage.table.outputs]
        finals = [
            status for status, stage in zip(self.statuses, self.program.stages, strict=True) if stage.final
        ]
        worst = [
            (any_of([f"{each} = {rank}" for each in finals]), f"'{status}'")
            for rank, status in enumerate(Status)
        ]
        shown.append(f"{case(worst[:0:-1], worst[0][1])} AS {self.status}")
        return f"WITH {', '.join(self.parts)} SELECT {', '.join(shown)} FROM {self.last}"

    def _read(self) -> dict[str, str]:
        """The first two steps. It returns the columns that hold the inputs as they were given."""
        raw = {each.fact.name: self._scratch(each.fact.name, "given") for each in self.program.inputs}
        # SQLite takes an unknown name in quotes for text, unless its table stands before it.
        columns, checks = [f"t.{self.given[name]}" for name in self.kept], []
        for each in self.program.inputs:
            name, column = each.fact.name, self.given[each.fact.name]
            columns += [
                f"t.{column} AS {raw[name]}",
                f"{self.dialect.value(each, f't.{column}')} AS {column}",
            ]
            checks.append(self.dialect.valid(each.fact, column, raw[name]))
        self._step(columns or ["1 AS one"], f"{self.source} AS t")
        self._step([f"{case([(joined('AND', checks, 'TRUE'), 1)], 0)} AS {self.valid}"])
        return raw

    def _test(self, name: str, cell: Cell) -> str:
        fact, column = self.facts[name], self.column[name]
        listed = [
            self.dialect.literal(fact, value)
            for value in fact.values
            if (value in cell.symbols) != cell.other
        ]
        tests = [f"{column} IS NOT NULL"] if cell.other else []
        if listed:
            among = f"{'NOT ' * cell.other}IN ({', '.join(listed)})"
            tests = [
                f"{column} {among}" if listed[1:] else f"{column} {'<>' if cell.other else '='} {listed[0]}"
            ]
        for ends in comparisons(fact, cell):
            parts = [f"{column} {sign} {self.dialect.literal(fact, end)}" for sign, end in ends]
            tests.append(joined("AND", parts, f"{column} IS NOT NULL"))
        return any_of(tests + [f"{column} IS NULL"] * cell.missing)

    def _applies(self, row: Row) -> str:
        return any_of(
            [joined("AND", [self._test(*pair) for pair in box.items()], "TRUE") for box in row.boxes]
        )

    def _branch(self, stage: Stage, row: Row, gives: object) -> tuple[str, str]:
        return self._applies(row), f"{gives} /* {remark(self.program.describe(stage, row))} */"

    def _sum(self, stage: Stage, rows: Sequence[Row]) -> str:
        wide = sum(abs(row.gives) for row in rows) >= 2**31
        terms = (case([self._branch(stage, row, row.gives)], 0) for row in rows)
        return joined("+", [f"CAST({term} AS BIGINT)" if wide else term for term in terms], "0")

    def _matches(self, stage: Stage) -> list[str]:
        """A whole number for how the table ends, NULL for `no_rule`; or each list's items, with commas before."""
        otherwise = "NULL" if stage.otherwise is None else stage.otherwise
        if stage.mode == "first":
            return [
                f"CAST({case([self._branch(stage, row, row.gives) for row in stage.rows], otherwise)} AS INTEGER)"
            ]
        if stage.mode == "sum":
            stage.require_exact_sum("SQL")
            total = self._sum(stage, stage.rows)
            if all(row.gives > 0 for row in stage.rows):
                return [f"COALESCE(NULLIF({total}, 0), {otherwise})"]
            return [case([(any_of([self._applies(row) for row in stage.rows]), total)], otherwise)]
        if (
            stage.mode == "agree"
        ):  # Each outcome that is given adds its place plus n, so that two make 2n or more.
            count, groups = len(stage.outcomes), defaultdict(list)
            for row in stage.rows:
                groups[row.gives].append(row._replace(gives=row.gives + count))
            total = self._sum(stage, [merged(rows) for rows in groups.values()])
            return [f"COALESCE(NULLIF(LEAST({total}, {2 * count}), 0) - {count}, {otherwise})"]
        return [self._items(stage, place) for place in range(len(stage.table.outputs))]

    def _items(self, stage: Stage, place: int) -> str:
        fact = self.facts[stage.table.outputs[place]]
        items = [self.dialect.string("," + _json(fact, outcome[place])) for outcome in stage.outcomes]
        found = joined(
            "||", [case([self._branch(stage, row, items[row.gives])], "''") for row in stage.rows], "''"
        )
        return (
            found if stage.otherwise is None else f"COALESCE(NULLIF({found}, ''), {items[stage.otherwise]})"
        )

    def _table(self, place: int, stage: Stage) -> tuple[list[str], list[str]]:
        """The columns that a table adds to each of two steps."""
        table, matches = stage.table, self._matches(stage)
        names = [self._scratch(table.name, "match") for _ in matches]
        absent = [f"{self.column[name]} IS NULL" for name in stage.tested if name not in table.missing]
        absent += [
            f"{self.statuses[earlier]} = {NEEDS}" for earlier in dict.fromkeys(stage.upstream.values())
        ]
        reasons: list[tuple[str, object]] = [(f"{self.valid} = 0", INVALID), (any_of(absent), NEEDS)][
            : 1 + bool(absent)
        ]
        if stage.stand_ins:
            reasons.append(
                (
                    any_of([f"{self.column[name]} IS NULL" for name in stage.stand_ins]),
                    self._inherited(stage, matches),
                )
            )
        blocked = self._scratch(table.name, "blocked")
        first = [
            *(f"{match} AS {name}" for match, name in zip(matches, names, strict=True)),
            f"{case(reasons, 0)} AS {blocked}",
        ]
        endings: list[tuple[str, object]] = [(f"{blocked} > 0", blocked), (f"{names[0]} IS NULL", NO_RULE)]
        endings += [(f"{names[0]} = {len(stage.outcomes)}", CONFLICT)] * (stage.mode == "agree")
        values = zip(table.outputs, self._values(stage, names), strict=True)
        second = [
            f"CASE WHEN {blocked} = 0 THEN {value} END AS {self.column[name]}" for name, value in values
        ]
        return first, [*second, f"{case(endings, DECIDED)} AS {self.statuses[place]}"]

    def _values(self, stage: Stage, matches: Sequence[str]) -> Iterator[str]:
        for place, name in enumerate(stage.table.outputs):
            if stage.mode == "list":
                yield f"'[' || SUBSTR({matches[place]}, 2) || ']'"
            elif stage.mode == "sum":
                yield (
                    matches[0]
                    if stage.scale == 1
                    else f"CAST({matches[0]} AS DOUBLE PRECISION) / {stage.scale}"
                )
            else:
                values = (self._typed(self.facts[name], outcome[place]) for outcome in stage.outcomes)
                yield case(list(enumerate(values)), subject=matches[0])

    def _typed(self, fact: Fact, value: Value) -> str:
        literal = self.dialect.literal(fact, value)
        return f"CAST({literal} AS DOUBLE PRECISION)" if isinstance(value, float) else literal

    def _inherited(self, stage: Stage, matches: Sequence[str]) -> str:
        """0 if the table ends alike whatever its undecided inputs are, and otherwise the status that it inherits."""
        sources, filters, tried, keys, stride = [], [], [], [], 1
        for name, values in stage.stand_ins.items():
            rows = [
                "(0, NULL)",
                *(f"({at}, {self._typed(self.facts[name], v)})" for at, v in enumerate(values, 1)),
            ]
            sources.append(part := self._part(f"VALUES {', '.join(rows)}", "(place, stand_in)"))
            column, status = (
                f"{self.last}.{self.column[name]}",
                f"{self.last}.{self.statuses[stage.upstream[name]]}",
            )
            filters.append(f"({column} IS NULL OR {part}.place = 0)")
            tried.append(f"COALESCE({column}, {part}.stand_in) AS {self.column[name]}")
            keys.append(case([(f"{status} = {NO_RULE}", f"{part}.place * {stride}")], 0))
            stride *= len(values) + 1
        way, ending = self._scratch(stage.table.name, "way"), self._scratch(stage.table.name, "ending")
        signature = " || '|' || ".join(f"COALESCE(CAST({match} AS TEXT), '')" for match in matches)
        trials = f"SELECT {', '.join(tried)}, {' + '.join(keys)} AS {way} FROM {', '.join(sources)} WHERE {' AND '.join(filters)}"
        clashes = f"COUNT(DISTINCT {way} || ':' || {ending}) > COUNT(DISTINCT {way})"
        verdict = case([(clashes, CONFLICT), (f"COUNT(DISTINCT {ending}) > 1", NO_RULE)], 0)
        endings = f"SELECT {way}, {signature} AS {ending} FROM ({trials}) AS trials {self.dialect.fence}"
        return f"(SELECT {verdict} FROM ({endings}) AS endings)"

    def _output(self, stage: Stage, name: str) -> str:
        fact, value = self.facts[name], self.column[name]
        if (undecided := stage.table.undecided.get(name)) is not None:
            listed = stage.mode == "list"
            value = f"COALESCE({value}, {self.dialect.string(_json(fact, undecided)) if listed else self._typed(fact, undecided)})"
        if fact.kind == "date" and stage.mode != "list":
            value = f"CAST({value} AS DATE)"
        return value if value == self.column[name] else f"{value} AS {self.column[name]}"


def _spellable(name: str) -> str:
    return "".join(char if char.isprintable() else "_" for char in name) or "_"


def _json(fact: Fact, value: Value) -> str:
    return json.dumps(fact.external(value), ensure_ascii=False)


def _table_named(text: str, dialect: Dialect) -> str:
    """`table` or `schema.table`. Each part is quoted, so it means just what it says."""
    return ".".join(dialect.identifier(_spellable(part)) for part in text.split("."))
