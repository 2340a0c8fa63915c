"""Rules, the tables that hold them, and the rule base that chains the tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TypeAlias

from kbc.model.cells import Cell
from kbc.model.evidence import Evidence
from kbc.model.facts import Fact
from kbc.model.sources import Source
from kbc.model.values import Value
from kbc_grammar.diagnostics import Span

Conditions: TypeAlias = Mapping[str, Cell]
"""A box by the names of its facts. A fact that it leaves out may be anything, `missing` too."""

Outcome: TypeAlias = tuple[Value, ...]
"""A value for each output of a table."""


class Status(StrEnum):
    """How a decision ended. Of several, the last in this order is the worst."""

    DECIDED = "decided"
    NEEDS = "needs"
    NO_RULE = "no_rule"
    CONFLICT = "conflict"
    INVALID = "invalid"


class Hit(StrEnum):
    """What a table answers when several rules apply."""

    UNIQUE = "unique"
    AGREE = "agree"
    FIRST = "first"
    PRIORITY = "priority"
    COLLECT = "collect"
    RULE_ORDER = "rule order"
    OUTPUT_ORDER = "output order"
    SUM = "collect sum"
    MIN = "collect min"
    MAX = "collect max"
    COUNT = "collect count"

    @property
    def lists(self) -> bool:
        """Whether each output is a list, with a value from every rule that applies."""
        return self in (Hit.COLLECT, Hit.RULE_ORDER, Hit.OUTPUT_ORDER)

    @property
    def aggregates(self) -> bool:
        """Whether the one output is a number worked out from every rule that applies."""
        return self in (Hit.SUM, Hit.MIN, Hit.MAX, Hit.COUNT)


@dataclass(frozen=True)
class Rule:
    """IF any of `boxes` THEN `outcome`. Only a rule written with OR or NOT has other than one box."""

    id: str
    """The table's name, a dot and a number."""
    boxes: tuple[Conditions, ...]
    outcome: Outcome
    otherwise: bool = False
    """This is the ELSE. It stands last, has one empty box, and applies only where no other rule does."""
    written: str = ""
    """The text of a rule that was written as If-Then."""
    span: Span | None = None
    support: int = 0
    """How many cases an induced rule decides as they were written."""
    confidence: float | None = None
    """The share of its cases that an induced rule gets right, unless the rules are lossless."""
    cases: tuple[int, ...] = ()
    """The lines of the first cases that support it, up to `evidence.CASES_NAMED`."""


@dataclass(frozen=True)
class Table:
    """Rules that decide the same outputs."""

    name: str
    inputs: tuple[str, ...]
    """The facts that its cases or cells give, whether or not a rule needs them."""
    outputs: tuple[str, ...]
    hit: Hit
    rules: tuple[Rule, ...]
    missing: frozenset[str] = frozenset()
    """The inputs for which a blank is the value `missing` here. For the others it is not knowing."""
    undecided: Mapping[str, Value] = field(default_factory=dict)
    span: Span | None = None
    evidence: Evidence | None = None
    """What stands behind induced rules. A policy has none."""


@dataclass(frozen=True)
class Assertion:
    """Every input that lies in a box of `premise` must end in a box of `conclusion`."""

    text: str
    premise: tuple[Conditions, ...]
    conclusion: tuple[Conditions, ...]
    span: Span | None = None


@dataclass(frozen=True)
class Example:
    """One of the expert's `tests:`. Values are the text that was typed, or lists of it."""

    name: str
    given: Mapping[str, str | tuple[str, ...]]
    expect: Mapping[str, str | tuple[str, ...]]
    status: Status | None = None
    needs: tuple[str, ...] | None = None
    span: Span | None = None


@dataclass(frozen=True)
class RuleBase:
    """A compiled knowledge base: plain data, which the runtime, the analyses and the exports read."""

    name: str
    facts: Mapping[str, Fact]
    """Every fact: the inputs, the tables' outputs and the sources' facts."""
    tables: tuple[Table, ...]
    """Each table stands after those whose outputs it reads."""
    sources: tuple[Source, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    examples: tuple[Example, ...] = ()

    @cached_property
    def producers(self) -> Mapping[str, Table]:
        """The table that decides each output."""
        return {output: table for table in self.tables for output in table.outputs}

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The facts that a caller supplies: those that no table decides and no source reads."""
        read = {name for source in self.sources for name in source.facts}
        return tuple(name for name in self.facts if name not in self.producers and name not in read)

    @cached_property
    def finals(self) -> tuple[str, ...]:
        """The outputs that no table reads."""
        read = {name for table in self.tables for name in table.inputs}
        return tuple(output for output in self.producers if output not in read)
