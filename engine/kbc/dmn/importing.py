"""A DMN model as the YAML of a knowledge base."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kbc import limits, progress
from kbc.dmn import hits
from kbc.dmn.decisions import Column, Decision, read_decisions
from kbc.dmn.domains import Use, allowed, fact_of
from kbc.dmn.elements import Element, read_definitions
from kbc.dmn.extension import Extension
from kbc.dmn.feel import Constant, Tests, value_of
from kbc.dmn.wiring import Wiring
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.policies import grid, knowledge_text
from kbc.model.rules import Hit, Rule, RuleBase, Table
from kbc.model.spelling import spell_cell
from kbc_grammar.diagnostics import Problems

_COMPUTED = (Hit.SUM, Hit.COUNT)


class Imported(NamedTuple):
    text: str
    base: RuleBase
    """What `text` spells, with the places of its elements in the model."""

    def located(self, table: Table) -> Table:
        """A table that was read from `text`, with places in the model: the user never sees that YAML."""
        origin = next(each for each in self.base.tables if each.name == table.name)
        pairs = zip(table.rules, grid(self.base, origin)[0], strict=True)
        return replace(table, span=origin.span, rules=tuple(replace(a, span=b.span) for a, b in pairs))


def import_model(path: Path) -> Imported:
    """The knowledge base that decides as the model does, or an error for each element that it cannot hold."""
    root = read_definitions(path)
    translation, problems, tables = _Translation(root), Problems(), []
    for decision in translation.wiring.decisions:
        with problems.at():
            tables.append(translation.table(decision))
    problems.raise_any()
    remarks = translation.remarks | {"": f"Imported from {path.name}.\n{root.text('description')}"}
    base = RuleBase(path.stem, translation.facts, tuple(tables))
    return Imported(knowledge_text(base, remarks), base)


def _one_of(values: Iterable[Constant]) -> Tests:
    return Tests(tuple(values), negated=False)


def _cells(decision: Decision, place: int) -> list[tuple[Element, Tests]]:
    return [(row.element, row.tests[place]) for row in decision.rows if row.tests is not None]


class _Translation:
    def __init__(self, root: Element) -> None:
        self.extension = Extension(root)
        self.wiring = Wiring(root, [hits.counted(each) for each in read_decisions(root)], self.extension)
        limits.require(len(self.wiring.names), limits.FACTS, "facts", root.span)
        self.remarks: dict[str, str] = {}
        self.facts = {fact.name: fact for fact in self._facts()}

    def _facts(self) -> Iterator[Fact]:
        read, decided, problems = defaultdict(list), {}, Problems()
        for decision in self.wiring.decisions:
            for place, column in enumerate(decision.inputs):
                read[column.path].append(Use(column, _cells(decision, place)))
            for place, column in enumerate(decision.outputs):
                cells = [(row.element, _one_of([row.outcome[place]])) for row in decision.rows]
                number = Use(replace(column, type="number", limits=()), [])
                decided[column.path] = number if decision.hit in _COMPUTED else Use(column, cells)
        for path, name in self.wiring.names.items():
            with problems.at():
                fact = fact_of(name, decided.get(path), read[path], self.extension.words(path))
                yield self.extension.described(path, fact)
        problems.raise_any()

    def _fact(self, column: Column) -> Fact:
        return self.facts[self.wiring.names[column.path]]

    def table(self, written: Decision) -> Table:
        limits.require(len(written.rows), limits.RULES, "rules", written.element.span)
        inputs, outputs = ([self._fact(each) for each in side] for side in (written.inputs, written.outputs))
        decision, name = hits.ranked(written, outputs), self.extension.table_name(written.name)
        sorting = "\nThe rules stand in the order of their outputs' priority." * (decision is not written)
        self.remarks[name] = decision.element.text("description") + sorting
        missing = {fact.name for place, fact in enumerate(inputs) if self._knows_null(decision, place)}
        whole = {fact.name: fact.domain | Cell(missing=fact.name in missing) for fact in inputs}
        start = dict(whole)
        for fact, column in zip(inputs, decision.inputs, strict=True):
            start[fact.name] -= self._refused(decision, column)
        rules: list[Rule] = []
        self._check_outcomes(decision)
        for row in decision.rows:
            cells = {} if row.tests is None else dict(start)
            for fact, tests in zip(inputs, row.tests or (), strict=False):
                cells[fact.name] = tests.cell(fact) & cells[fact.name]
            box = {fact: cell for fact, cell in cells.items() if cell != whole[fact]}
            if not all(box.values()):
                progress.note("no allowed input meets this rule, so it is left out", row.element.span)
                continue
            outcome = tuple(map(value_of, row.outcome))
            rule = Rule(f"{name}.{len(rules) + 1}", (box,), outcome, row.tests is None, span=row.element.span)
            rules.append(rule)
            self.remarks[rule.id] = row.remark
        if not rules:
            raise decision.element.error("its table has no rule that can apply")
        spare = {self._fact(each).name: self.extension.undecided(each.path) for each in decision.outputs}
        undecided = {output: value for output, value in spare.items() if value is not None}
        hit = self.extension.hit(decision.name, decision.hit)
        table = Table(name, tuple(whole), tuple(spare), hit, tuple(rules), frozenset(missing), undecided)
        return replace(table, span=decision.element.span)

    def _knows_null(self, decision: Decision, place: int) -> bool:
        """Whether a column says what null is to do. Otherwise kbc takes null for not knowing."""
        column, cells = decision.inputs[place], [cell for cell in _cells(decision, place) if cell[1].items]
        if producer := self.wiring.producers.get(column.path):
            for element, tests in cells:
                if tests.items == (None,) or (None in tests.items and not tests.negated):
                    hint = f"give {producer.name} a default output, and test for that"
                    raise element.error(f"a rule cannot test whether {column.path} was left undecided", hint)
            return False
        lists_null = any(None in tests.items or tests.negated for tests in column.limits)
        named = lists_null or any(None in tests.items for _, tests in cells)
        return named and allowed(column, self._fact(column)).missing

    def _refused(self, decision: Decision, column: Column) -> Cell:
        """The values that may reach a column and that it does not allow. No rule is to apply to them."""
        fact, producer = self._fact(column), self.wiring.producers.get(column.path)
        reaching = fact.domain
        if producer and producer.hit.lists:
            raise column.element.error(f"{column.path} is a list, and a list cannot be a condition")
        if producer and producer.hit is Hit.COUNT:
            reaching = _one_of(map(float, range(len(producer.rows) + 1))).cell(fact)
        elif producer and producer.hit is not Hit.SUM:
            place = [output.path for output in producer.outputs].index(column.path)
            reaching = _one_of(row.outcome[place] for row in producer.rows).cell(fact)
        if not (refused := reaching - allowed(column, fact)):
            return refused
        if decision.hit.lists or decision.hit is Hit.COUNT or any(row.tests is None for row in decision.rows):
            problem = f"{column.path} may be {spell_cell(fact, refused)}, which this input does not allow"
            raise column.element.error(problem, "allow it here, or rule it out where the value comes from")
        return fact.domain - allowed(column, fact)

    def _check_outcomes(self, decision: Decision) -> None:
        for place, column in enumerate(decision.outputs):
            fact = self._fact(column)
            permitted = allowed(column, fact)
            for element, value in ((row.element, row.outcome[place]) for row in decision.rows):
                if decision.hit in (Hit.SUM, Hit.MIN, Hit.MAX) and not isinstance(value, float):
                    raise element.error("only numbers can be aggregated")
                if decision.hit not in _COMPUTED and not _one_of([value]).cell(fact) & permitted:
                    raise element.error(f"{value_of(value)} is not among the values of {column.path}")
