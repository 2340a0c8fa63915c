"""The report: all that an expert wants to see of a rule base, on one self-contained page."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import numpy as np

from kbc.analysis.examples import ExampleReport
from kbc.analysis.findings import Report
from kbc.compiler.pipeline import compile_path
from kbc.model.cases import Cases, Column, code_outcomes
from kbc.model.evidence import Case
from kbc.model.facts import Fact
from kbc.model.knowledge import Reading
from kbc.model.rules import Rule, RuleBase, Table
from kbc.model.spelling import Language
from kbc.roughsets.approximations import significance
from kbc.roughsets.classes import classes_of
from kbc.rules import Rules
from kbc.workbench.graph import Drawing, Node, draw
from kbc.workbench.pages import Templates, anchor
from kbc.workbench.weights import Weight, weigh
from kbc.workbench.wording import Wording
from kbc_grammar.diagnostics import KbcError

ASSETS = ("report.css", "report.js")
RULES_SHOWN = 2_000
"""Of one table."""
_CELLS_SHOWN = 100_000
"""Of the cases under one table's rules."""
_COLUMNS_SHOWN = 12
_FACTS_DRAWN = 10


@dataclass(frozen=True)
class Chapter:
    """One table, and what stands behind it."""

    table: Table
    facts: Mapping[str, Fact]

    @property
    def cases(self) -> Sequence[Case]:
        return self.table.evidence.cases if self.table.evidence else ()

    @property
    def rules(self) -> Sequence[Rule]:
        """Those that are shown: the first, and always the ELSE."""
        rules = self.table.rules
        return [*rules[:RULES_SHOWN], *(rule for rule in rules[RULES_SHOWN:] if rule.otherwise)]

    @cached_property
    def weights(self) -> list[Weight]:
        evidence = self.table.evidence
        if not evidence:
            return []
        lost = significance(classes_of(self._coded())) if self.cases else {}
        return weigh(self.table.inputs, evidence.core, evidence.reducts, lost)

    def at(self, lines: Iterable[int]) -> list[Case]:
        """The cases on some lines, if the rules were loaded with their cases."""
        cases = self.cases
        if isinstance(cases, Cases):
            return [cases[row] for row in np.searchsorted(cases.lines, list(lines)).tolist()]
        return [cases[bisect_left(cases, line, key=attrgetter("line"))] for line in lines if cases]

    def under(self, rule: Rule) -> list[Case]:
        """The cases that a rule opens to. The more rules there are, the fewer for each."""
        shown = min(len(self.table.rules), RULES_SHOWN)
        return self.at(rule.cases[: max(_CELLS_SHOWN // _COLUMNS_SHOWN // shown, 3)])

    def columns(self, first: Iterable[str] = ()) -> list[tuple[int, Fact]]:
        """The inputs to show of a case, with their places. If there are many, those in `first` come first."""
        inputs, wanted = self.table.inputs, set(first)
        places = sorted(range(len(inputs)), key=lambda place: inputs[place] not in wanted)
        shown = places[: max(_COLUMNS_SHOWN, len(wanted))] if len(inputs) > 6 else sorted(places)
        return [(place, self.facts[inputs[place]]) for place in shown]

    def _coded(self) -> Cases:
        if isinstance(self.cases, Cases):
            return self.cases
        lines, rows, outcomes, weights, _ = zip(*self.cases, strict=True)
        named = zip(self.table.inputs, zip(*rows, strict=True), strict=True)
        coded = [Column.of_entries(self.facts[name], entries) for name, entries in named]
        codes = np.array([codes for _, codes in coded], dtype=np.int32).reshape(len(coded), len(rows))
        outputs = tuple(self.facts[name] for name in self.table.outputs)
        columns = tuple(column for column, _ in coded)
        return Cases(
            columns, codes, outputs, *code_outcomes(outputs, outcomes), np.array(weights), np.array(lines)
        )


@dataclass(frozen=True)
class Dossier:
    """What the report shows, in no language yet."""

    rules: Rules
    chapters: tuple[Chapter, ...]
    checked: Report
    tested: ExampleReport

    def context(self, lang: Language) -> dict[str, object]:
        """What `report.html` is filled with."""
        base = self.rules.base
        return vars(self) | {"base": base, "graph": _graph(base, Wording(lang)), "Path": Path}


def dossier(rules: Rules) -> Dossier:
    chapters = tuple(Chapter(table, rules.base.facts) for table in rules.base.tables)
    return Dossier(rules, chapters, rules.check(), rules.test())


def with_cases(rules: Rules, path: Path, reading: Reading) -> Rules:
    """The same rules with the cases that a large table leaves out of `rules.json`, if `path` has them."""
    if any(table.evidence and not table.evidence.cases for table in rules.base.tables):
        with suppress(KbcError):
            whole = Rules(compile_path(path, reading).compiled)
            return whole if whole.digest == rules.digest else rules
    return rules


def report_html(rules: Rules, lang: Language = "en") -> str:
    return Templates().page("report.html", ASSETS, lang, **dossier(rules).context(lang))


def _graph(base: RuleBase, say: Wording) -> Drawing:
    nodes: list[Node] = []
    origin: dict[str, Node] = {}
    for source in base.sources:
        file = Node("fact", source.input)
        nodes += [file, Node("source", source.name, source.plugin, feeders=[file])]
        origin |= dict.fromkeys(source.facts, nodes[-1])
    for table in base.tables:
        tested = {name for rule in table.rules for box in rule.boxes for name in box}
        new = [name for name in table.inputs if name not in origin]
        drawn = [name for name in new if name in tested][:_FACTS_DRAWN]
        for name in drawn if len(new) > _FACTS_DRAWN else new:
            nodes.append(origin.setdefault(name, Node("fact", say.name(base.facts[name]))))
        feeders = list(dict.fromkeys(origin[name] for name in table.inputs if name in origin))
        if hidden := sum(name not in origin for name in new):
            nodes.append(Node("fact", say("and {n} more", n=hidden)))
            feeders.append(nodes[-1])
        rules = say("{n} rule|{n} rules", n=len(table.rules))
        nodes.append(Node("table", table.name, rules, anchor("table", table.name), feeders))
        origin |= dict.fromkeys(table.outputs, nodes[-1])
        finals = (name for name in table.outputs if name in base.finals)
        nodes += [Node("output", say.name(base.facts[name]), feeders=[origin[name]]) for name in finals]
    return draw(nodes)
