"""What `kbc check` reports."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from kbc.model.rules import Rule, Table
from kbc.model.values import Value
from kbc.runtime.splitting import Exhausted
from kbc_grammar.diagnostics import Diagnostic, Span

WORK = 500_000
"""The parts that one search may look at: a few seconds."""

Kind: TypeAlias = Literal[
    "gap",
    "conflict",
    "shadowed",
    "redundant",
    "mergeable",
    "unused",
    "unreachable",
    "contradiction",
    "assertion",
    "incomplete",
]
Severity: TypeAlias = Literal["error", "warning", "note"]
Input: TypeAlias = Mapping[str, Value | None]
"""Facts as a caller would give them."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    severity: Severity
    """A note does not fail the check."""
    table: str | None
    message: str
    example: Input = field(default_factory=dict)
    """An input that shows it, where there is one."""
    rules: Sequence[Rule] = ()
    span: Span | None = None
    hint: str = ""

    def diagnostic(self) -> Diagnostic:
        spans = [span for span in (self.span, *(rule.span for rule in self.rules[:4])) if span]
        example = f"for example: {spell_input(self.example)}" if self.example else ""
        hint = "\n".join(filter(None, [example, self.hint]))
        return Diagnostic(self.message, next(iter(spans), None), hint, self.severity, tuple(spans[1:]))

    def to_json(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "table": self.table,
            **self.diagnostic().to_json(),
            "hint": self.hint,
            "example": dict(self.example),
            "rules": [rule.id for rule in self.rules],
            "lines": [rule.span.line for rule in self.rules if rule.span],
        }


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]
    proven: tuple[str, ...] = ()
    """The assertions that hold for every input."""

    @property
    def passed(self) -> bool:
        return all(finding.severity == "note" for finding in self.findings)

    def to_json(self) -> dict[str, object]:
        findings = [finding.to_json() for finding in self.findings]
        return {"passed": self.passed, "findings": findings, "proven": list(self.proven)}


def spell_input(example: Input) -> str:
    """An input as the arguments of `kbc decide`."""
    pairs = (f"{name}={'missing' if value is None else value}" for name, value in example.items())
    return " ".join(pair if pair.replace("=", "").isalnum() else shlex.quote(pair) for pair in pairs)


def gathered(
    search: Iterator[Finding], table: Table, sought: str, severity: Severity, most: int
) -> list[Finding]:
    """The first findings of a search, and a word if that is not all. `severity` is that of not knowing."""
    found: list[Finding] = []
    try:
        for finding in search:
            if len(found) == most:
                return [*found, Finding("incomplete", "note", table.name, f"{table.name} has more {sought}")]
            found.append(finding)
    except Exhausted:
        message = f"the search for {sought} in {table.name} stopped at its budget"
        found.append(Finding("incomplete", severity, table.name, message, span=table.span))
    return found
