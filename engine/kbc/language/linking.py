"""The passes that tie the facts, sources and tables of a knowledge base together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import limits, origins
from kbc.language.bodies import named_file, read_draft
from kbc.language.chain import in_order
from kbc.language.drafts import Draft
from kbc.language.entries import TableEntry
from kbc.language.expectations import Vocabulary, read_assertion, read_example
from kbc.language.inference import Usage, infer, note_namesakes, usages
from kbc.language.names import Names
from kbc.language.outline import read_outline
from kbc.language.policies import FactOf, build_policy
from kbc.language.undecided import read_undecided
from kbc.model.facts import Fact
from kbc.model.knowledge import CaseTable, KnowledgeBase, Reading
from kbc.model.rules import Hit, Table
from kbc.model.sources import Source
from kbc_grammar.diagnostics import KbcError, Problems, Span, did_you_mean

if TYPE_CHECKING:
    from kbc.model.cases import Cases


class Linker:
    """Reads one knowledge base. Each pass goes on past errors, so that one run reports them all."""

    def __init__(self, documents: Iterable[tuple[Path, str]], files: dict[Path, str]) -> None:
        self.problems = Problems()
        self.files = files
        self.outline = outline = read_outline(documents, self.problems)
        self.declared = {name: each.fact for name, each in outline.declarations.items() if each.fixed}
        self.described = {name: each.fact for name, each in outline.declarations.items() if not each.fixed}
        self.written: dict[str, Fact] = {}
        """Each fact as its own table's cells set it."""
        self.facts: dict[str, Fact] = {}
        """Each fact as conditions see it. It differs for an output with levels, and for a sum or a count."""
        self.outputs: set[str] = set()

    def knowledge(self, name: str) -> KnowledgeBase:
        sources = self._open_sources()
        bodies = self._read_bodies()
        self._settle_facts(bodies)
        tables = self._build_tables(bodies)
        if not self.outline.tables and not self.problems.found:
            hint = "add `tables:`, and under it a table with `cases:` or `rules:`"
            self.problems.add(f"{name} has no table", Span(str(next(iter(self.files), name))), hint)
        with self.problems.at():
            tables = in_order(tables)
        self._check_sources(sources, tables)
        assertions, examples = [], []
        if not self.problems.found or (len(tables) == len(self.outline.tables) and self._all_known):
            outputs = [output for table in tables for output in table.outputs]
            lists = [name for t in tables if isinstance(t, Table) and t.hit.lists for name in t.outputs]
            vocabulary = Vocabulary(self.facts, outputs, lists, [source.input for source in sources])
            for text in self.outline.assertions:
                with self.problems.at(text.span):
                    assertions.append(read_assertion(text, vocabulary))
            for node in self.outline.tests:
                with self.problems.at(node.span):
                    examples.append(read_example(node, vocabulary))
        self.problems.raise_any()
        parts = tuple(tables), tuple(sources), tuple(assertions), tuple(examples)
        return KnowledgeBase(name, self.facts, *parts, declared=self.declared, files=self.files)

    @property
    def _all_known(self) -> bool:
        return self.outline.whole and not self.outline.broken

    def _open_sources(self) -> list[Source]:
        sources = []
        for source, span in self.outline.sources:
            with self.problems.at(span):
                facts = [replace(fact, name=f"{source.name}.{fact.name}") for fact in source.reader.facts]
                self.files |= {file: origins.digest(file) for file in source.reader.files}
                self.declared |= {fact.name: self._described(fact) for fact in facts}
                opened = replace(source, facts=tuple(fact.name for fact in facts))
                vars(opened)["reader"] = source.reader
                sources.append(opened)
        self.outline.whole &= len(sources) == len(self.outline.sources)
        return sources

    def _described(self, fact: Fact) -> Fact:
        """A source's fact, with what an entry of `facts:` adds to it."""
        declaration = self.outline.declarations.get(fact.name)
        if declaration is None:
            return fact
        if declaration.fixed:
            hint = "keep only its label, unit, cost and words here"
            raise KbcError(f"the source gives the values of {fact.name}", declaration.key.span, hint)
        said = self.described.pop(fact.name)
        return declaration.with_words(replace(fact, label=said.label, unit=said.unit, cost=said.cost))

    def _read_bodies(self) -> list[Draft | CaseTable]:
        declarations = self.outline.declarations
        decided = [name.value for entry in self.outline.tables for name in entry.decides]
        labels = [(each.fact.label, name) for name, each in declarations.items() if each.fact.label]
        known = Names([*declarations, *self.declared], labels)
        names = Names([*declarations, *self.declared, *map(known.resolve, decided)], labels)
        bodies: list[Draft | CaseTable] = []
        for entry in self.outline.tables:
            with self.problems.at(entry.span):
                file = named_file(entry)
                self.files |= {file: origins.digest(file)} if file else {}
                if file and entry.induced:
                    reading = replace(entry.reading, decides=tuple(name.value for name in entry.decides))
                    cases = self._file_cases(file, reading, self.declared)
                    bodies.append(
                        CaseTable(entry.name, cases, entry.settings, {}, entry.span, file, False, reading)
                    )
                else:
                    bodies.append(read_draft(entry, file, names, self.declared, self.problems))
        self.outline.whole &= len(bodies) == len(self.outline.tables)
        return bodies

    def _file_cases(self, file: Path | None, reading: Reading, declared: Mapping[str, Fact]) -> Cases:
        from kbc.tables.cases import read_cases

        typed = {name: each.fact for name, each in self.outline.declarations.items() if each.typed}
        return read_cases(file, reading, {**typed, **declared}, self.described)

    def _settle_facts(self, bodies: list[Draft | CaseTable]) -> None:
        drafts = [body for body in bodies if isinstance(body, Draft)]
        from_files = [
            fact for body in bodies if isinstance(body, CaseTable) for fact in _facts_of(body.cases)
        ]
        uses = usages(drafts, from_files)
        names = dict.fromkeys([*self.outline.declarations, *self.declared, *uses])
        limits.require(len(names), limits.FACTS, "facts")
        for name in (name for name in names if name not in self.outline.broken):
            declaration = self.outline.declarations.get(name)
            problems = self.problems if self.outline.whole else Problems()
            with problems.at(declaration.key.span if declaration else None):
                if name in self.declared:
                    self.written[name] = self.declared[name]
                else:
                    fact = infer(name, uses.get(name, Usage()), declaration, names)
                    self.written[name] = declaration.with_words(fact) if declaration else fact
        self.outline.broken |= names.keys() - self.written.keys()
        self.facts = dict(self.written)
        for body in bodies:
            for name in (name for name in body.outputs if name in self.written):
                fact = replace(self.written[name].as_output(), optional=False)
                if isinstance(body, Draft) and body.hit in (Hit.SUM, Hit.COUNT):
                    fact = Fact(
                        name, "number", integer=body.hit == Hit.COUNT, label=fact.label, unit=fact.unit
                    )
                self.facts[name] = fact
                self.outputs.add(name)
        if not self.problems.found:
            note_namesakes(uses, self.outline.declarations, self.declared, self.outputs)

    def _build_tables(self, bodies: list[Draft | CaseTable]) -> list[CaseTable | Table]:
        entries = {entry.name: entry for entry in self.outline.tables}
        undecided = {}
        for body in bodies:
            entry = body.entry if isinstance(body, Draft) else entries[body.name]
            if "undecided" in entry.fields and all(name in self.facts for name in body.outputs):
                with self.problems.at(entry.fields["undecided"].span):
                    outputs = [self.facts[name] for name in body.outputs]
                    undecided[entry.name], widened = read_undecided(entry.fields["undecided"], outputs)
                    self.facts |= widened
        tables: list[CaseTable | Table] = []
        for body in bodies:
            entry = body.entry if isinstance(body, Draft) else entries[body.name]
            with self.problems.at(entry.span):
                table = self._build(body) if isinstance(body, Draft) else self._aligned(body)
                _check_settings(entry, table, self.declared)
                tables.append(replace(table, undecided=undecided.get(entry.name, {})))
        return tables

    def _build(self, draft: Draft) -> CaseTable | Table:
        def looking_in(facts: Mapping[str, Fact]) -> FactOf:
            def fact(name: str) -> Fact:
                if name not in facts:
                    raise KbcError(())  # Its error has been reported.
                return facts[name]

            return fact

        entry, read, written = draft.entry, looking_in(self.facts), looking_in(self.written)
        if not entry.induced:
            return build_policy(draft, read, written, self.outputs, self.problems)
        from kbc.language.inline_cases import build_cases

        reading = replace(entry.reading, decides=tuple(draft.outputs))
        cases = build_cases(draft, read, written)
        return CaseTable(entry.name, cases, entry.settings, {}, entry.span, entry.file, True, reading)

    def _aligned(self, table: CaseTable) -> CaseTable:
        """A file of cases, read again if other tables have shown that it spells a fact its own way."""
        own = [fact for fact in _facts_of(table.cases) if fact.name in self.facts]
        unlike = {
            fact.name: self.facts[fact.name]
            for fact in own
            if fact.kind != self.facts[fact.name].kind
            or not set(fact.values) <= {*self.facts[fact.name].values}
        }
        if not unlike:
            return table
        return replace(table, cases=self._file_cases(table.path, table.reading, self.declared | unlike))

    def _check_sources(self, sources: list[Source], tables: list[CaseTable | Table]) -> None:
        spans = {source.name: span for source, span in self.outline.sources}
        outputs = {output for table in tables for output in table.outputs}
        for source in sources:
            if source.input in self.facts:
                self.problems.add(f"{source.input} is both a fact and a source's input", spans[source.name])
            for name in outputs.intersection(source.facts):
                self.problems.add(f"{name} comes from both a source and a table", spans[source.name])
            for table in tables:
                for name in table.inputs:
                    if name.startswith(f"{source.name}.") and name not in source.facts:
                        hint = did_you_mean(name, source.facts, "it gives")
                        self.problems.add(f"the source {source.name} gives no {name}", table.span, hint)


def _facts_of(cases: Cases) -> list[Fact]:
    return [*(column.fact for column in cases.columns), *cases.outputs]


def _check_settings(entry: TableEntry, table: CaseTable | Table, declared: Mapping[str, Fact]) -> None:
    for name in entry.settings.reduct if isinstance(entry.settings.reduct, tuple) else ():
        if name not in table.inputs:
            hint = did_you_mean(
                name, ["shortest", "cheapest", *table.inputs], "a reduct is, or lists some of"
            )
            raise KbcError(f'"{name}" is not a fact of {table.name}', entry.fields["reduct"].span, hint)
    ranked = isinstance(table, Table) and table.hit in (Hit.PRIORITY, Hit.OUTPUT_ORDER)
    if ranked and not any(name in declared and declared[name].as_output().values for name in table.outputs):
        hint = f"declare the `values` of {table.outputs[0]}, with the highest priority first"
        raise KbcError(f"the outputs of {table.name} have no order of priority", hint=hint)
