"""A knowledge base as it was read, before any rule is induced."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kbc.model.evidence import Settings
from kbc.model.facts import Fact
from kbc.model.rules import Assertion, Example, Table
from kbc.model.sources import Source
from kbc.model.values import Value
from kbc_grammar.diagnostics import KbcError, Span, did_you_mean

if TYPE_CHECKING:
    from kbc.model.cases import Cases


@dataclass(frozen=True)
class Reading:
    """How to read a table file or a frame, where that cannot be seen from the table itself."""

    decides: tuple[str, ...] = ()
    """The outputs. If empty, the last column is the one output."""
    id: str | None = None
    weight: str | None = None
    ignore: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None


AS_FOUND = Reading()


@dataclass(frozen=True)
class CaseTable:
    """A table whose rules are to be induced from cases."""

    name: str
    cases: Cases
    settings: Settings = field(default_factory=Settings)
    undecided: Mapping[str, Value] = field(default_factory=dict)
    span: Span | None = None
    path: Path | None = None
    """The file that holds the cases: a table file, or the YAML file with their grid. A frame has none."""
    inline: bool = False
    reading: Reading = field(default_factory=Reading)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.cases.facts

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(fact.name for fact in self.cases.outputs)


@dataclass(frozen=True)
class KnowledgeBase:
    """Facts, cases and policies, checked against each other."""

    name: str
    facts: Mapping[str, Fact]
    tables: tuple[CaseTable | Table, ...]
    """Each table stands after those whose outputs it reads."""
    sources: tuple[Source, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    examples: tuple[Example, ...] = ()
    declared: Mapping[str, Fact] = field(default_factory=dict)
    """The facts whose domains do not come from cases, so that a new case may not widen them."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """The digest of each file that it was read from."""

    def case_table(self, name: str | None = None) -> CaseTable:
        """The table of cases with this name; with no name, the only one."""
        tables = {table.name: table for table in self.tables if isinstance(table, CaseTable)}
        if name in tables or (name is None and len(tables) == 1):
            return tables[name] if name is not None else next(iter(tables.values()))
        if not tables:
            raise KbcError(f"{self.name} has no table of cases", hint="its tables hold written rules only")
        message = (
            f'there is no table of cases "{name}"' if name else "there are several tables of cases: name one"
        )
        raise KbcError(message, hint=did_you_mean(name or "", tables, "the tables of cases are"))
