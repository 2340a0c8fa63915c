"""A DMN model as the YAML of a knowledge base."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from kbc import limits, progress
from kbc.dmn.decisions import Column, Decision, Row, name_of, read_decisions
from kbc.dmn.domains import Use, allowed, fact_of
from kbc.dmn.elements import Element, read_definitions
from kbc.dmn.extension import Extension
from kbc.dmn.feel import Tests, value_of
from kbc.model.cells import Cell
from kbc.model.facts import Fact, loose_key
from kbc.model.policies import knowledge_text
from kbc.model.rules import Hit, Rule, RuleBase, Table
from kbc.model.spelling import spell_cell
from kbc_grammar.diagnostics import Problems

_BLANK = Cell(missing=True)


def dmn_to_yaml(path: Path) -> str:
    """The knowledge base that decides as the model does, or a `KbcError` that names each element it cannot read."""
    root, problems = read_definitions(path), Problems()
    decisions = read_decisions(root, problems)
    problems.raise_any()
    translation = _Translation(root, decisions, problems)
    problems.raise_any()
    tables = []
    for decision in translation.decisions:
        with problems.at():
            tables.append(translation.table(decision))
    problems.raise_any()
    remarks = translation.remarks | {"": f"Imported from {path.name}.\n{root.text('description')}"}
    return knowledge_text(RuleBase(path.stem, translation.facts, tuple(tables)), remarks)


class _Translation:
    def __init__(self, root: Element, decisions: Sequence[Decision], problems: Problems) -> None:
        self.extension, self.problems = Extension(root), problems
        self.remarks: dict[str, str] = {}
        supplied = {name_of(element) for element in root.all("inputData")}
        decisions = [_counted(decision) for decision in _resolved(decisions, supplied, problems)]
        problems.raise_any()
        self.producers = {column.path: decision for decision in decisions for column in decision.outputs}
        self.decisions = self._in_order(decisions)
        read, decided = defaultdict(list), {}
        for decision in self.decisions:
            rules = [row for row in decision.rows if row.tests is not None]
            for place, column in enumerate(decision.inputs):
                read[column.path].append(
                    Use(column, [(row.element, (row.tests or ())[place]) for row in rules])
                )
            for place, column in enumerate(decision.outputs):
                cells = [(row.element, Tests((row.outcome[place],), negated=False)) for row in decision.rows]
                computed = decision.hit in (Hit.SUM, Hit.COUNT)
                decided[column.path] = (
                    Use(replace(column, type="number", limits=()), []) if computed else Use(column, cells)
                )
        paths = [*(path for path in read if path not in decided), *decided]
        limits.require(len(paths), limits.FACTS, "facts", root.span)
        self.names = self._names(paths)
        self.facts: dict[str, Fact] = {}
        for path, name in self.names.items():
            with problems.at():
                self.facts[name] = self.extension.described(
                    path, fact_of(name, decided.get(path), read[path])
                )

    def _in_order(self, decisions: Sequence[Decision]) -> list[Decision]:
        named = {decision.name: decision for decision in decisions}
        upstream = {
            name: [
                self.producers[column.path].name
                for column in decision.inputs
                if column.path in self.producers
            ]
            for name, decision in named.items()
        }
        try:
            return [named[name] for name in TopologicalSorter(upstream).static_order()]
        except CycleError as error:
            cycle = error.args[1]
            raise named[cycle[0]].element.error(f"it depends on itself: {' -> '.join(cycle)}") from None

    def _names(self, paths: Sequence[str]) -> dict[str, str]:
        """One of several outputs goes by its own name, and with its decision's in front only if that is taken."""

        def short(path: str) -> str:
            several = path in self.producers and len(self.producers[path].outputs) > 1
            return self.extension.fact_name(path) or (
                path[len(self.producers[path].name) + 1 :] if several else path
            )

        taken = Counter(map(short, paths))
        return {path: short(path) if taken[short(path)] == 1 else path for path in paths}

    def _fact(self, column: Column) -> Fact:
        return self.facts[self.names[column.path]]

    def table(self, decision: Decision) -> Table:
        name, hit = self.extension.table_name(decision.name), self.extension.hit(decision.name, decision.hit)
        rows, hit = self._ranked(decision, hit)
        limits.require(len(rows), limits.RULES, "rules", decision.element.span)
        self.remarks[name] = decision.element.text("description")
        if hit != self.extension.hit(decision.name, decision.hit):
            self.remarks[name] += "\nThe rules stand in the order of their outputs' priority."
        missing = {
            self.names[column.path]
            for place, column in enumerate(decision.inputs)
            if self._knows_null(decision, place)
        }
        within = [self._within(decision, column, missing) for column in decision.inputs]
        rules = []
        for row in rows:
            box: dict[str, Cell] = {}
            for column, tests, (possible, let_in) in zip(
                decision.inputs, row.tests or (), within, strict=False
            ):
                fact = self.names[column.path]
                if possible - (cell := tests.cell(self.facts[fact]) & box.get(fact, let_in) & let_in):
                    box[fact] = cell
            if not all(box.values()):
                progress.note("no allowed input meets this rule, so it is left out", row.element.span)
                continue
            with self.problems.at():
                self._check_outcome(decision, row)
            rules.append(
                Rule(f"{name}.{len(rules) + 1}", (box,), tuple(map(value_of, row.outcome)), row.tests is None)
            )
            self.remarks[rules[-1].id] = row.remark
        if not rules:
            raise decision.element.error("its table has no rule that can apply")
        inputs, outputs = (
            tuple(dict.fromkeys(self.names[c.path] for c in side))
            for side in (decision.inputs, decision.outputs)
        )
        handed = {
            self.names[column.path]: self.extension.undecided(column.path) for column in decision.outputs
        }
        undecided = {output: value for output, value in handed.items() if value is not None}
        return Table(name, inputs, outputs, hit, tuple(rules), frozenset(missing), undecided)

    def _knows_null(self, decision: Decision, place: int) -> bool:
        """Whether a column says what null is to do. Otherwise kbc takes null for not knowing."""
        column = decision.inputs[place]
        cells = [(row, row.tests[place]) for row in decision.rows if row.tests and row.tests[place].items]
        if column.path in self.producers:
            for row in (row for row, tests in cells if None in tests.items and not tests.negated):
                hint = f"give {self.producers[column.path].name} a default output, and test for that"
                with self.problems.at():
                    raise row.element.error(
                        f"a rule cannot test whether {column.path} was left undecided", hint
                    )
            return False
        lists_null = any(None in tests.items or tests.negated for tests in column.limits)
        named = any(None in tests.items for _, tests in cells) or bool(cells and lists_null)
        return named and allowed(column, self._fact(column)).missing

    def _within(self, decision: Decision, column: Column, missing: set[str]) -> tuple[Cell, Cell]:
        """What may reach a column, and the part of that which its rules are kept to."""
        fact, producer = self._fact(column), self.producers.get(column.path)
        possible = reaching = fact.domain | Cell(missing=fact.name in missing)
        if producer and producer.hit.lists:
            raise column.element.error(f"{column.path} is a list, and a list cannot be a condition")
        if producer and producer.hit not in (Hit.SUM, Hit.COUNT):
            place = [output.path for output in producer.outputs].index(column.path)
            reaching = Tests(tuple(row.outcome[place] for row in producer.rows), negated=False).cell(fact)
        let_in = allowed(column, fact) | Cell(missing=fact.name in missing)
        if producer and producer.hit is Hit.COUNT:
            reaching = Tests(tuple(map(float, range(len(producer.rows) + 1))), negated=False).cell(fact)
        if not (refused := reaching - let_in):
            return possible, possible
        if decision.hit.lists or decision.hit is Hit.COUNT or any(row.tests is None for row in decision.rows):
            problem = f"{column.path} may be {spell_cell(fact, refused)}, which this input does not allow"
            raise column.element.error(problem, "allow it here, or rule it out where the value comes from")
        return possible, possible & let_in

    def _check_outcome(self, decision: Decision, row: Row) -> None:
        if (
            decision.hit.aggregates
            and decision.hit is not Hit.COUNT
            and not isinstance(row.outcome[0], float)
        ):
            raise row.element.error("only numbers can be aggregated")
        for column, value in zip(decision.outputs, row.outcome, strict=True):
            fact = self._fact(column)
            given = Tests((value,), negated=False).cell(fact) if decision.hit is not Hit.COUNT else None
            if given is not None and decision.hit is not Hit.SUM and not given & allowed(column, fact):
                raise row.element.error(
                    f"{value_of(value)} is not among the values that {column.path} allows"
                )

    def _ranked(self, decision: Decision, hit: Hit) -> tuple[list[Row], Hit]:
        """DMN ranks only by the outputs that list their values. Where kbc would rank otherwise, the rows are sorted."""
        rows = list(decision.rows)
        if hit not in (Hit.PRIORITY, Hit.OUTPUT_ORDER):
            return rows, hit
        lists = [column.listed or next(iter(column.limits), None) for column in decision.outputs]
        theirs = [_ranks([] if not tests or tests.negated else tests.items) for tests in lists]
        ours = [_ranks(self._fact(column).values) for column in decision.outputs]

        def by(ranks: Sequence[Mapping[object, int]]) -> list[Row]:
            def key(row: Row) -> tuple[bool, list[int]]:
                return row.tests is None, [
                    rank.get(value_of(v), 0) for rank, v in zip(ranks, row.outcome, strict=True)
                ]

            return sorted(rows, key=key)

        if any(ours) and [row.outcome for row in by(theirs)] == [row.outcome for row in by(ours)]:
            return rows, hit
        return by(theirs), Hit.FIRST if hit is Hit.PRIORITY else Hit.RULE_ORDER


def _ranks(values: Sequence[object]) -> dict[object, int]:
    constants = (value for value in values if value is not None and not isinstance(value, tuple))
    return {value_of(value): rank for rank, value in enumerate(constants)}  # type: ignore[arg-type]


def _resolved(decisions: Sequence[Decision], supplied: set[str], problems: Problems) -> list[Decision]:
    """The decisions, with each input that reads an output under that output's path.

    Some editors let it name the output's column alone, or the decision's id.
    """
    taken, aliases = set(supplied), defaultdict(list)
    for decision in decisions:
        with problems.at():
            if not decision.name or decision.name in taken:
                raise decision.element.error("each decision and input needs a name of its own")
        taken.add(decision.name)
        for column in decision.outputs:
            alone = len(decision.outputs) == 1
            own = column.element["name"]
            for alias in {
                own,
                f"{decision.name}.{own}",
                f"{decision.element['id']}.{own}",
                decision.element["id"] * alone,
            }:
                aliases[alias].append((decision.name, column.path))
    paths = {column.path for decision in decisions for column in decision.outputs}

    def resolve(reader: Decision, column: Column) -> Column:
        if column.path in paths or column.path in supplied:
            return column
        meant = [path for name, path in aliases.get(column.path, []) if name != reader.name]
        with problems.at():
            if len(meant) > 1 or (not meant and column.path.partition(".")[0] in taken - supplied):
                raise column.element.error(f"{column.path} names no single output", "write Decision.output")
        return replace(column, path=meant[0]) if meant else column

    return [
        replace(each, inputs=tuple(resolve(each, column) for column in each.inputs)) for each in decisions
    ]


def _counted(decision: Decision) -> Decision:
    """A count tells outputs apart. Where kbc would not tell these apart as DMN does, they are numbered."""
    values = list(dict.fromkeys(row.outcome[0] for row in decision.rows if row.tests is not None))
    if decision.hit is not Hit.COUNT or not decision.rows:
        return decision
    last = decision.rows[-1]
    if last.tests is None and not (isinstance(last.outcome[0], float) and last.outcome[0].is_integer()):
        raise last.element.error("the default of a count is a whole number")
    plain = all(isinstance(value, str) for value in values) and len(
        set(map(loose_key, map(str, values)))
    ) == len(values)
    if all(isinstance(value, float) for value in values) or (plain and last.tests is not None):
        return decision
    numbers = {value: float(number) for number, value in enumerate(values, 1)}
    rows = (
        row
        if row.tests is None
        else replace(
            row, outcome=(numbers[row.outcome[0]],), remark=f"{value_of(row.outcome[0])} {row.remark}"
        )
        for row in decision.rows
    )
    return replace(decision, rows=tuple(rows))
