"""One SELECT for SQLite, DuckDB or PostgreSQL: two steps read the facts, and two run each layer of tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence

import sqlglot

from kbc import limits, progress
from kbc.exports.formats import MARK, Options
from kbc.exports.lowering import Program, Stage, lower
from kbc.exports.names import remark
from kbc.exports.sql_dialects import DIALECTS, Dialect, any_of, case, joined
from kbc.exports.sql_rules import BREAK, Expressions
from kbc.model.rules import RuleBase, Status
from kbc_grammar.diagnostics import KbcError, did_you_mean

DECIDED, NEEDS, NO_RULE, CONFLICT, INVALID = range(len(Status))


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    named = {"postgres": "postgresql"}.get(options.dialect.lower(), options.dialect.lower())
    if named not in DIALECTS:
        hint = did_you_mean(named, DIALECTS, "the dialects are")
        raise KbcError(f'there is no dialect "{options.dialect}"', hint=hint)
    query = _Query(lower(base), DIALECTS[named], options)
    renamed = [remark(f"the column for {name} is {column}") for name, column in query.renamed]
    for note in renamed:
        progress.note(note, hint="that name is taken, or SQL cannot spell it")
    heading = [
        f"{MARK} from {remark(base.name)}, for {named}. Do not edit: export again.",
        f"It reads {remark(options.source)}, which needs a column for each fact.",
        *renamed,
    ]
    (text,) = sqlglot.transpile(query.text(), read=query.dialect.name, pretty=True, max_text_width=110)
    text = text.replace(f"{BREAK} */", " */\n" + " " * 7)
    return {".sql": "".join(f"-- {line}\n" for line in heading) + text + "\n"}


def _spellable(name: str) -> str:
    return "".join(char if char.isprintable() else "_" for char in name) or "_"


class _Query:
    """A fact's column holds its value as rules see it. Each table adds `match`, `blocked` and `status`."""

    def __init__(self, program: Program, dialect: Dialect, options: Options) -> None:
        self.program, self.dialect = program, dialect
        self.source = ".".join(dialect.identifier(_spellable(part)) for part in options.source.split("."))
        self.space = dialect.namespace()
        supplied = [each.fact.name for each in program.inputs]
        kept = [options.keep] if isinstance(options.keep, str) else options.keep
        given = self.space.assign([*supplied, *kept], _spellable)
        decided = {name: self._beside(name, given) for name in program.base.producers}
        status = self._beside("status", given | decided)
        pairs = [*given.items(), *decided.items(), ("status", status)]
        self.renamed = [(name, column) for name, column in pairs if name != column]
        self.given = {name: dialect.identifier(column) for name, column in given.items()}
        self.columns = self.given | {name: dialect.identifier(column) for name, column in decided.items()}
        self.status = dialect.identifier(status)
        self.raw = {name: self._scratch(name, "given") for name in supplied}
        self.valid = self._scratch("input", "valid")
        self.statuses = [self._scratch(stage.table.name, "status") for stage in program.stages]
        self.parts: list[str] = []
        self.last, self.width = "", 0

    def text(self) -> str:
        stages = [
            Expressions(self.program, stage, self.dialect, self.columns) for stage in self.program.stages
        ]
        self._read()
        depths: list[int] = []
        layers = defaultdict(list)
        for place, each in enumerate(stages):
            depths.append(1 + max((depths[earlier] for earlier in each.stage.upstream.values()), default=0))
            layers[depths[-1]].append(place)
        for _, layer in sorted(layers.items()):
            for columns in zip(
                *[self._table(stages[place], self.statuses[place]) for place in layer], strict=True
            ):
                self._step([column for some in columns for column in some])
        shown = [(self.raw.get(name, column), column) for name, column in self.given.items()]
        shown += [
            (each.shown(name), self.columns[name]) for each in stages for name in each.stage.table.outputs
        ]
        finals = [status for status, each in zip(self.statuses, stages, strict=True) if each.stage.final]
        ranks = [(f"{rank} IN ({', '.join(finals)})", f"'{status}'") for rank, status in enumerate(Status)]
        shown.append((case(ranks[:DECIDED:-1], f"'{Status.DECIDED}'"), self.status))
        listed = ", ".join(name if value == name else f"{value} AS {name}" for value, name in shown)
        return f"WITH {', '.join(self.parts)} SELECT {listed} FROM {self.last}"

    def _beside(self, name: str, taken: Container[str]) -> str:
        return self.space.claim(_spellable(name) + "_decided" * (name in taken))

    def _scratch(self, name: str, role: str) -> str:
        return self.dialect.identifier(self.space.claim(f"{_spellable(name)[:40]}_{role}"))

    def _part(self, body: str, columns: str = "") -> str:
        self.parts.append(f"kbc_{len(self.parts) + 1}{columns} AS ({body})")
        return f"kbc_{len(self.parts)}"

    def _step(self, columns: Sequence[str], source: str = "") -> None:
        """A step that adds `columns` to the last one, or that takes them from `source`."""
        self.width += len(columns)
        hint = "leave out the facts that no rule needs, or export to c or python"
        limits.require(self.width, limits.SQL_COLUMNS, "columns for SQL", hint=hint)
        listed = ", ".join(columns if source else ["*", *columns])
        self.last = self._part(f"SELECT {listed} FROM {source or self.last} {self.dialect.fence}")

    def _read(self) -> None:
        """SQLite takes an unknown name in quotes for text, unless its table stands before it."""
        columns, checks = [f"t.{column}" for name, column in self.given.items() if name not in self.raw], []
        for each in self.program.inputs:
            column, raw = self.given[each.fact.name], self.raw[each.fact.name]
            columns += [f"t.{column} AS {raw}", f"{self.dialect.value(each, f't.{column}')} AS {column}"]
            checks.append(self.dialect.valid(each.fact, column, raw))
        self._step(columns or [f"1 AS {self._scratch('no', 'fact')}"], f"{self.source} AS t")
        self._step([f"{case([(joined('AND', checks, 'TRUE'), 1)], 0)} AS {self.valid}"])

    def _table(self, expressions: Expressions, status: str) -> tuple[list[str], list[str]]:
        """The columns that a table adds to each of two steps."""
        stage, table, matches = expressions.stage, expressions.stage.table, expressions.matches()
        names, blocked = (
            [self._scratch(table.name, "match") for _ in matches],
            self._scratch(table.name, "blocked"),
        )
        absent = [f"{self.columns[name]} IS NULL" for name in stage.tested if name not in table.missing]
        absent += [f"{self.statuses[place]} = {NEEDS}" for place in dict.fromkeys(stage.upstream.values())]
        reasons: list[tuple[str, object]] = [(f"{self.valid} = 0", INVALID)]
        reasons += [(any_of(absent), NEEDS)] if absent else []
        if stage.stand_ins:
            failed = any_of([f"{self.last}.{self.columns[name]} IS NULL" for name in stage.stand_ins])
            reasons.append((failed, self._inherited(stage, matches, failed)))
        first = [f"{match} AS {name}" for match, name in zip(matches, names, strict=True)]
        values = zip(table.outputs, expressions.values(names), strict=True)
        second = [
            f"CASE WHEN {blocked} = 0 THEN {value} END AS {self.columns[name]}" for name, value in values
        ]
        endings: list[tuple[str, object]] = [(f"{blocked} > 0", blocked), (f"{names[0]} IS NULL", NO_RULE)]
        endings += [(f"{names[0]} = {len(stage.outcomes)}", CONFLICT)] * (stage.mode == "agree")
        return [*first, f"{case(reasons, 0)} AS {blocked}"], [
            *second,
            f"{case(endings, DECIDED)} AS {status}",
        ]

    def _inherited(self, stage: Stage, matches: Sequence[str], failed: str) -> str:
        """0 if the table ends alike whatever its undecided inputs are, and otherwise what it inherits.

        Trials share a `way` if they differ only in the outputs of conflicts.
        """
        sources, filters, tried, digits, stride = [], [failed], [], [], 1
        for name, values in stage.stand_ins.items():
            spelled = [
                "NULL",
                *(self.dialect.typed(self.program.base.facts[name], value) for value in values),
            ]
            rows = ", ".join(f"({place}, {value})" for place, value in enumerate(spelled))
            sources.append(part := self._part(f"VALUES {rows}", "(place, stand_in)"))
            column, status = f"{self.last}.{self.columns[name]}", self.statuses[stage.upstream[name]]
            filters.append(f"({column} IS NULL OR {part}.place = 0)")
            tried.append(f"COALESCE({column}, {part}.stand_in) AS {self.columns[name]}")
            digits.append(case([(f"{self.last}.{status} = {NO_RULE}", f"{part}.place * {stride}")], 0))
            stride *= len(spelled)
        way, ending = self._scratch(stage.table.name, "way"), self._scratch(stage.table.name, "ending")
        trials = (
            f"SELECT {', '.join(tried)}, {' + '.join(digits)} AS {way} "
            f"FROM {', '.join(sources)} WHERE {' AND '.join(filters)}"
        )
        signature = " || '|' || ".join(f"COALESCE(CAST({match} AS TEXT), '')" for match in matches)
        endings = f"SELECT {way}, {signature} AS {ending} FROM ({trials}) AS trials {self.dialect.fence}"
        clashes = f"COUNT(DISTINCT {way} || ':' || {ending}) > COUNT(DISTINCT {way})"
        verdict = case([(clashes, CONFLICT), (f"COUNT(DISTINCT {ending}) > 1", NO_RULE)], 0)
        return f"(SELECT {verdict} FROM ({endings}) AS endings)"
