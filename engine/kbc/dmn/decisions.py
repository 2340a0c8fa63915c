"""The decisions of a DMN model, parsed, before the domains of their facts are known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from kbc.dmn import idioms
from kbc.dmn.elements import Element
from kbc.dmn.feel import Constant, Range, Tests, is_name, parse_tests
from kbc.model.rules import Hit
from kbc_grammar.diagnostics import Problems

HITS = {
    Hit.UNIQUE: ("UNIQUE", ""),
    Hit.AGREE: ("ANY", ""),
    Hit.FIRST: ("FIRST", ""),
    Hit.PRIORITY: ("PRIORITY", ""),
    Hit.COLLECT: ("COLLECT", ""),
    Hit.RULE_ORDER: ("RULE ORDER", ""),
    Hit.OUTPUT_ORDER: ("OUTPUT ORDER", ""),
    Hit.SUM: ("COLLECT", "SUM"),
    Hit.MIN: ("COLLECT", "MIN"),
    Hit.MAX: ("COLLECT", "MAX"),
    Hit.COUNT: ("COLLECT", "COUNT"),
}
"""Each policy's `hitPolicy` and `aggregation`."""

_LOGIC = ("literalExpression", "context", "invocation", "relation", "list", "functionDefinition")
_TABLES_ONLY = "kbc reads decision tables; write this logic as one, or have the caller supply its result"


@dataclass(frozen=True)
class Column:
    """An input or output of a decision table."""

    element: Element
    path: str
    """Its FEEL name: `Age`, `Applicant.Age`, or `Approval.Rate` for one of several outputs."""
    type: str
    limits: tuple[Tests, ...]
    """Its own list of values, then those of its type."""


@dataclass(frozen=True)
class Row:
    """A rule, or the defaults, which have no tests."""

    element: Element
    tests: tuple[Tests, ...] | None
    outcome: tuple[Constant, ...]
    remark: str = ""


@dataclass(frozen=True)
class Decision:
    element: Element
    name: str
    hit: Hit
    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]
    rows: tuple[Row, ...]


def read_decisions(root: Element) -> list[Decision]:
    problems = Problems()
    for other in root.all("import"):
        with problems.at():
            raise other.error("kbc does not follow imports", "copy what the model needs into this file")
    model, decisions = _Model(root), []
    for element in root.all("decision"):
        with problems.at():
            decisions.append(model.decision(element, problems))
    if not root.all("decision"):
        raise root.error("this model has no decision")
    problems.raise_any()
    return decisions


def name_of(element: Element) -> str:
    return _spaced(element["name"] or element["id"])


def read_tests(element: Element, text: str) -> Tests:
    tests = parse_tests(text)
    if tests is None:
        hint = (
            'kbc reads simple unary tests on constants: 5, "a", < 5, [1..5), date("2026-12-31"), not(...), -'
        )
        raise element.error(f"this FEEL is not supported: {_spaced(text)[:80]}", hint)
    return tests


def read_constant(element: Element, text: str) -> Constant:
    tests = parse_tests(text)
    value = tests.items[0] if tests and len(tests.items) == 1 and not tests.negated else None
    if value is None or isinstance(value, Range) or value in (float("inf"), float("-inf")):
        problem = f"this FEEL is not supported: {_spaced(text)[:80]}" if text else "this output is empty"
        raise element.error(problem, 'an output is one constant: 5, "a", true or date("2026-12-31")')
    return value


def _spaced(text: str) -> str:
    return " ".join(text.split())


class _Model:
    def __init__(self, root: Element) -> None:
        self.types = {item["name"]: item for item in root.all("itemDefinition")}
        self.functions = {name_of(item): item for item in root.all("businessKnowledgeModel")}
        self.variables = {name_of(item): item for item in root.all("inputData") + root.all("decision")}
        outputs = root.all("decision", "decisionTable", "output")
        self.names = {*self.variables, *(name_of(output) for output in outputs if output["name"])}
        self.names |= {
            f"{name_of(d)}.{name_of(o)}"
            for d in root.all("decision")
            for o in d.all("decisionTable", "output")
        }

    def decision(self, element: Element, problems: Problems) -> Decision:
        table, name = self._table(element), name_of(element)
        policy = table["hitPolicy"] or "UNIQUE", table["aggregation"]
        hit = next((hit for hit, spelled in HITS.items() if spelled == policy), None)
        if hit is None:
            raise table.error(f"there is no hit policy {' '.join(policy).strip()}")
        written = table.all("output")
        if not written or (hit.aggregates and written[1:]):
            raise table.error(
                "this table has no output" if not written else "only one output can be aggregated"
            )
        names = [name_of(output) if output["name"] else "" for output in written]
        if written[1:] and len({*names, ""}) <= len(names):
            raise table.error("each of several outputs needs a name of its own")
        inputs, outputs = [], []
        for clause in table.all("input"):
            with problems.at():
                inputs.append(self._input(clause))
        for clause, output in zip(written, names, strict=True):
            with problems.at():
                path = f"{name}.{output}" if written[1:] else name
                typed = [clause] if hit in (Hit.SUM, Hit.COUNT) else [clause, *self._declared(path)]
                outputs.append(self._column(clause, path, typed, "outputValues"))
        rows = tuple(_rows(table, hit, problems))
        return Decision(element, name, hit, tuple(inputs), tuple(outputs), rows)

    def _table(self, decision: Element) -> Element:
        """The decision's own table, or the one that it calls with the names of that table's parameters."""
        if table := decision.first("decisionTable"):
            return table
        function, arguments = idioms.read_call(_spaced(decision.text("literalExpression", "text"))) or (
            "",
            [],
        )
        logic = self.functions[function].first("encapsulatedLogic") if function in self.functions else None
        table = logic.first("decisionTable") if logic else None
        if logic and table and arguments == [name_of(each) for each in logic.all("formalParameter")]:
            return table
        other = next((child for child in decision.children if child.tag in _LOGIC), None)
        what = f"a <{other.tag}> is not supported" if other else "this decision has no decision table"
        raise decision.error(what, _TABLES_ONLY)

    def _input(self, clause: Element) -> Column:
        expression = clause.first("inputExpression") or clause
        text = _spaced(expression.text("text"))
        whole = idioms.read_whole(text)
        path = whole or text
        if path not in self.names and not self._declared(path) and not all(map(is_name, path.split("."))):
            hint = "an input is a name, such as Age or Applicant.Age; have the caller work out anything else"
            raise expression.error(
                f"this FEEL is not supported: {text[:80]}" if text else "this input is empty", hint
            )
        return self._column(
            clause, path, [expression, *self._declared(path)], "inputValues", "integer" if whole else ""
        )

    def _column(self, clause: Element, path: str, typed: list[Element], tag: str, type: str = "") -> Column:
        own = clause.first(tag)
        limits = [read_tests(own, own.text("text"))] if own and own.text("text") else []
        for element in (deeper for each in typed for deeper in self._lineage(each)):
            if element["isCollection"] == "true" and tag == "inputValues":
                raise clause.error(f"{path} is a list, and a list cannot be a condition")
            if _type_ref(element) not in self.types:
                type = type or _type_ref(element)
            bounds = element.all("allowedValues") + element.all("typeConstraint")
            limits += [read_tests(bound, bound.text("text")) for bound in bounds]
        return Column(clause, path, type, tuple(limits))

    def _declared(self, path: str) -> list[Element]:
        """The variable or the component that a path names, if the model declares it."""
        if path in self.variables:
            return self.variables[path].all("variable")
        first, *steps = path.split(".")
        found = self.variables[first].all("variable") if first in self.variables else []
        for step in steps:
            parts = (
                part for each in found for item in self._lineage(each) for part in item.all("itemComponent")
            )
            found = [part for part in parts if name_of(part) == step][:1]
        return found

    def _lineage(self, element: Element) -> list[Element]:
        """An element that has a type, and the definitions that this type rests on."""
        lineage, seen = [element], set()
        while (name := _type_ref(lineage[-1])) in self.types and name not in seen:
            seen.add(name)
            lineage.append(self.types[name])
        return lineage


def _type_ref(element: Element) -> str:
    """Without the prefix that DMN 1.1 gives it."""
    return (element["typeRef"] or element.text("typeRef")).rpartition(":")[2]


def _rows(table: Element, hit: Hit, problems: Problems) -> Iterator[Row]:
    outputs = table.all("output")
    shape = len(table.all("input")), len(outputs)
    for rule in table.all("rule"):
        tests, outcome = rule.all("inputEntry"), rule.all("outputEntry")
        remarks = [rule.text("description"), *(note.text("text") for note in rule.all("annotationEntry"))]
        with problems.at():
            if (len(tests), len(outcome)) != shape:
                raise rule.error("this rule does not have one entry for each input and output")
            parsed = tuple(read_tests(entry, entry.text("text")) for entry in tests)
            values = tuple(read_constant(entry, entry.text("text")) for entry in outcome)
            yield Row(rule, parsed, values, "; ".join(filter(None, remarks)))
    entries = [entry for output in outputs for entry in output.all("defaultOutputEntry")]
    nothing = ("", "null", "[]" * hit.lists, "0" * (hit is Hit.COUNT))
    if defaults := [entry for entry in entries if entry.text("text") not in nothing]:
        with problems.at():
            yield _defaults(table, hit, defaults)


def _defaults(table: Element, hit: Hit, entries: list[Element]) -> Row:
    if len(entries) < len(table.all("output")):
        raise table.error(
            "only some of the outputs have a default", "give a default to all of them, or to none"
        )
    texts = [entry.text("text") for entry in entries]
    if hit.lists:
        texts = [text.removeprefix("[").removesuffix("]") for text in texts]
    return Row(entries[0], None, tuple(map(read_constant, entries, texts)))
