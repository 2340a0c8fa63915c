"""A DMN 1.5 model with a decision for each table.

Each column lists the values that it allows, so that null or a typo is an error and meets no catch-all row.
A table that may fail and is read by another, and one that reads such a table, stand in a knowledge model that
their decision calls: the call turns an error into null, and tries each value in the place of a null.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kbc import progress
from kbc.dmn import extension, feel, idioms
from kbc.dmn.decisions import HITS
from kbc.dmn.elements import KBC, MODEL
from kbc.exports.formats import MARK, Options
from kbc.exports.lowering import Program, Stage, lower
from kbc.exports.names import Namespace, ascii_word, remark
from kbc.model.facts import Fact
from kbc.model.policies import row_rules
from kbc.model.rules import Hit, Rule, RuleBase
from kbc.model.values import Value
from kbc_grammar.diagnostics import KbcError

_NAMESPACES = {
    "xmlns": MODEL,
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20230324/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
    "xmlns:kbc": KBC,
}
_WIDTH, _HEIGHT, _ACROSS, _DOWN = 160, 60, 200, 140


def render(base: RuleBase, options: Options) -> dict[str, str | bytes]:
    model = _Model(lower(base))
    for name, path in model.paths.items():
        if path.rpartition(".")[2] != name:
            progress.note(
                f'in DMN, "{name}" is {path}', hint="FEEL cannot spell its name, or uses that itself"
            )
    for table in (table for table in base.tables if table.undecided):
        progress.note(
            f"where {table.name} does not decide, DMN gives null", hint="DMN has no `undecided:` values"
        )
    root = model.definitions()
    indent(root)
    heading = f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- {MARK}. -->\n'
    return {".dmn": heading + tostring(root, encoding="unicode") + "\n"}


def _feel_name(text: str) -> str:
    letters = "".join(
        char if char.isalpha() or char in "0123456789 " else "_" for char in text if char < "\U00010000"
    )
    name = " ".join(re.sub("[ªµº]", "_", unicodedata.normalize("NFC", letters)).split())
    name = name if feel.is_name(name) else name.replace(" ", "_")
    return name if feel.is_name(name) else f"_{name}"


def _functions_called(program: Program) -> Iterator[str]:
    for fact in program.base.facts.values():
        yield from ("date",) if fact.kind == "date" else idioms.WHOLE_CALLS if fact.integer else ()
    if any(stage.stand_ins for stage in program.stages):
        yield from idioms.TRIALS_CALL


def _text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    SubElement(SubElement(parent, tag, attributes), "text").text = text


class _Model:
    def __init__(self, program: Program) -> None:
        self.program, self.facts, base = program, program.base.facts, program.base
        self.space = Namespace(_functions_called(program))
        alone = [table.outputs[0] for table in base.tables if not table.outputs[1:]]
        self.paths = self.space.assign([*(each.fact.name for each in program.inputs), *alone], _feel_name)
        """The FEEL expression for each fact."""
        self.nodes = dict(self.paths)
        """The input or decision that holds each fact."""
        for table in (table for table in base.tables if table.outputs[1:]):
            decision = self.space.claim(_feel_name(table.name))
            self.nodes |= dict.fromkeys(table.outputs, decision)
            self.paths |= {
                name: f"{decision}.{part}"
                for name, part in Namespace().assign(table.outputs, _feel_name).items()
            }
        self.fallible = {name for stage in program.stages if stage.fallible for name in stage.table.outputs}
        self.types: dict[str, str] = {}
        self.ids: dict[str, str] = {}
        self.links: dict[str, tuple[str, str]] = {}
        self.root = Element("definitions", _NAMESPACES, id="model", name=remark(base.name) or "rules")
        self.root.set("namespace", f"urn:kbc:{ascii_word(base.name, 'rules')}")

    def definitions(self) -> Element:
        base, stages = self.program.base, self.program.stages
        decisions = {table.name: self.nodes[table.outputs[0]] for table in base.tables}
        SubElement(self.root, "extensionElements").extend(extension.describe(base, self.paths, decisions))
        blanks = {name for table in base.tables for name in table.missing}
        for fact in (each.fact for each in self.program.inputs):
            # An engine turns text that is given for a number into null, which would pass for `missing`.
            untyped = fact.kind == "number" and fact.name in blanks
            self.types[self.nodes[fact.name]] = "Any" if untyped else feel.type_of(fact)
        self.types |= {decisions[stage.table.name]: self._type(stage) for stage in stages}
        for each in self.program.inputs:
            self._node("inputData", self.nodes[each.fact.name])
        for stage in stages:
            self._decision(stage, decisions[stage.table.name])
        self._diagram()
        return self.root

    def _type(self, stage: Stage) -> str:
        outputs = stage.table.outputs
        if not outputs[1:] and stage.mode != "list":
            return feel.type_of(self.facts[outputs[0]])
        name = self.space.claim(f"t_{self.nodes[outputs[0]]}")
        item = SubElement(
            self.root, "itemDefinition", name=name, isCollection=str(stage.mode == "list").lower()
        )
        for output in outputs:
            holder = SubElement(item, "itemComponent", name=self._part(output)) if outputs[1:] else item
            SubElement(holder, "typeRef").text = feel.type_of(self.facts[output])
        return name

    def _part(self, output: str) -> str:
        return self.paths[output].rpartition(".")[2]

    def _node(self, tag: str, name: str) -> Element:
        self.ids[name] = f"node{len(self.ids) + 1}"
        node = SubElement(self.root, tag, id=self.ids[name], name=name)
        SubElement(node, "variable", name=name, typeRef=self.types.get(name, "Any"))
        return node

    def _require(self, decision: Element, kind: str, tag: str, name: str) -> None:
        link = f"link{len(self.links) + 1}"
        self.links[link] = self.ids[name], decision.attrib["id"]
        SubElement(SubElement(decision, kind, id=link), tag, href=f"#{self.ids[name]}")

    def _decision(self, stage: Stage, name: str) -> None:
        read = {self.nodes[fact]: fact in self.program.base.producers for fact in stage.table.inputs}
        called = stage.fallible or not self.fallible.isdisjoint(stage.table.inputs)
        if called:
            function = self.space.claim(f"rules_of_{name}".replace(" ", "_"))
            logic = SubElement(self._node("businessKnowledgeModel", function), "encapsulatedLogic")
            logic.extend(Element("formalParameter", name=node, typeRef=self.types[node]) for node in read)
            logic.append(self._table(stage, name))
        decision = self._node("decision", name)
        for node, decided in read.items():
            self._require(
                decision, "informationRequirement", "requiredDecision" if decided else "requiredInput", node
            )
        if called:
            self._require(decision, "knowledgeRequirement", "requiredKnowledge", function)
            _text(
                decision, "literalExpression", idioms.call(function, list(read), dict(self._stand_ins(stage)))
            )
        else:
            decision.append(self._table(stage, name))

    def _stand_ins(self, stage: Stage) -> Iterator[tuple[str, tuple[str, list[str]]]]:
        for place in dict.fromkeys(stage.upstream[name] for name in stage.stand_ins):
            outputs = self.program.stages[place].table.outputs
            choices = [
                ["null", *(feel.spell_constant(self.facts[name], v) for v in stage.stand_ins.get(name, ()))]
                for name in outputs
            ]
            if outputs[1:]:
                entries = (
                    [f"{self._part(name)}: {text}" for text in texts]
                    for name, texts in zip(outputs, choices, strict=True)
                )
                choices = [["{" + ", ".join(context) + "}" for context in product(*entries)]]
            yield self.nodes[outputs[0]], (self.space.claim("stand_in"), choices[0])

    def _rows(self, stage: Stage) -> tuple[Hit, list[Rule]]:
        """Drools calls what a default fills a gap, so an ELSE is a last row under FIRST where it can be."""
        table, hit = stage.table, stage.table.hit
        rules = row_rules(self.program.base, table)
        if not rules:
            raise KbcError(f"no rule of {table.name} can apply, and a DMN table needs one", table.span)
        unranked = not any(self.facts[name].values for name in table.outputs)
        catches_all = rules[-1].otherwise and stage.mode == "first" and not hit.aggregates
        if catches_all or (unranked and hit is Hit.PRIORITY):
            places = {row.rules[0].id: place for place, row in enumerate(stage.rows)}
            rules.sort(key=lambda rule: places.get(rule.id, len(places)))
            return Hit.FIRST, [replace(rule, otherwise=False) for rule in rules]
        if unranked and hit is Hit.OUTPUT_ORDER:
            return Hit.RULE_ORDER, rules
        return Hit.AGREE if hit is Hit.UNIQUE and stage.overlaps else hit, rules

    def _table(self, stage: Stage, decision: str) -> Element:
        table, (hit, rules) = stage.table, self._rows(stage)
        attributes = zip(("hitPolicy", "aggregation"), HITS[hit], strict=True)
        element = Element(
            "decisionTable", {key: text for key, text in attributes if text}, outputLabel=decision
        )
        facts = [self.facts[name] for name in table.inputs]
        for fact in facts:
            self._input(element, stage, fact)
        last = rules.pop() if rules[-1].otherwise else None
        for place, name in enumerate(table.outputs):
            self._output(element, stage, name, last.outcome[place] if last else None)
        SubElement(element, "annotation", name="Rule")
        for rule in rules:
            row, (box,) = SubElement(element, "rule"), rule.boxes
            for fact in facts:
                _text(row, "inputEntry", feel.spell_tests(fact, box[fact.name]) if fact.name in box else "-")
            for name, value in zip(table.outputs, rule.outcome, strict=True):
                counted = hit is Hit.COUNT and isinstance(value, str)  # The fact is the count, a number.
                _text(
                    row,
                    "outputEntry",
                    feel.spell_constant(Fact(name) if counted else self.facts[name], value),
                )
            _text(row, "annotationEntry", remark(rule.id))
        return element

    def _input(self, element: Element, stage: Stage, fact: Fact) -> None:
        name, path = fact.name, self.paths[fact.name]
        clause = SubElement(element, "input", label=remark(fact.label or name))
        expression = idioms.whole(path) if fact.integer else path
        _text(clause, "inputExpression", expression, typeRef=feel.type_of(fact))
        if name in stage.tested:
            null = name in stage.table.missing
        else:
            null = name in self.fallible or name not in stage.upstream
        _text(clause, "inputValues", feel.spell_domain(fact, null))

    def _output(self, element: Element, stage: Stage, name: str, otherwise: Value | None) -> None:
        fact, alone = self.facts[name], not stage.table.outputs[1:]
        clause = SubElement(
            element, "output", {} if alone else {"name": self._part(name), "typeRef": feel.type_of(fact)}
        )
        if fact.values or (fact.domain != Fact(name, fact.kind).domain and stage.mode != "sum"):
            _text(clause, "outputValues", feel.spell_domain(replace(fact, open=False)))
        if stage.table.hit is Hit.COUNT:
            otherwise = (stage.otherwise or 0) / stage.scale
        default = None if otherwise is None else feel.spell_constant(fact, otherwise)
        if stage.mode == "list" and alone:
            default = f"[{default or ''}]"
        if default:
            _text(clause, "defaultOutputEntry", default)

    def _diagram(self) -> None:
        """Each node stands one row above the highest that it needs."""
        rows = dict.fromkeys(self.ids.values(), 0)
        for source, target in self.links.values():
            rows[target] = max(rows[target], rows[source] + 1)
        diagram = SubElement(SubElement(self.root, "dmndi:DMNDI"), "dmndi:DMNDiagram", id="diagram")
        filled, corners, top = Counter[int](), {}, max(rows.values())
        for node, row in rows.items():
            x, y = corners[node] = _ACROSS * filled[row] + _HEIGHT, _DOWN * (top - row) + _HEIGHT
            filled[row] += 1
            shape = SubElement(diagram, "dmndi:DMNShape", id=f"shape_{node}", dmnElementRef=node)
            SubElement(shape, "dc:Bounds", x=str(x), y=str(y), width=str(_WIDTH), height=str(_HEIGHT))
        for link, (source, target) in self.links.items():
            edge = SubElement(diagram, "dmndi:DMNEdge", id=f"edge_{link}", dmnElementRef=link)
            for (x, y), drop in ((corners[source], 0), (corners[target], _HEIGHT)):
                SubElement(edge, "di:waypoint", x=str(x + _WIDTH // 2), y=str(y + drop))
