"""What a decision gives back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kbc.model.facts import Fact
from kbc.model.rules import Rule, RuleBase, Status, Table
from kbc.model.values import Value
from kbc.runtime.matching import Output, Result
from kbc_grammar.diagnostics import Diagnostic

SEVERITY = {status: rank for rank, status in enumerate(Status)}


@dataclass(frozen=True, slots=True)
class Verdict:
    """How one table ends over all completions of an input. Values are the model's own: a date is a number."""

    table: Table = field(repr=False)
    status: Status
    settled: tuple[tuple[str, Output], ...] = ()
    """Each output that is the same in every completion. Some may be, even if the status is `needs`."""
    candidates: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    """For the other outputs, the values that they may have."""
    rules: tuple[Rule, ...] = ()
    """The rules that give the values, or that conflict."""
    inherited: bool = False
    """The status is that of an upstream table."""

    @staticmethod
    def of(table: Table, facts: Mapping[str, Fact], result: Result) -> Verdict:
        """The verdict of a table that has one result."""
        rules = tuple(table.rules[place] for place in result.rules)
        if result.status is Status.DECIDED:
            return Verdict(
                table, result.status, tuple(zip(table.outputs, result.outcome, strict=True)), (), rules
            )
        rivals = zip(table.outputs, zip(*(rule.outcome for rule in rules), strict=True), strict=False)
        clash = result.status is Status.CONFLICT
        candidates = tuple((name, in_order(facts[name], values)) for name, values in rivals if clash)
        return Verdict(table, result.status, (), candidates, rules, result.inherited)

    def status_of(self, output: str) -> Status:
        return Status.DECIDED if any(name == output for name, _ in self.settled) else self.status


def in_order(fact: Fact, values: Iterable[Value]) -> tuple[Value, ...]:
    """Distinct values in the order of the fact's domain."""
    distinct = set(values)
    listed = [value for value in fact.values if value in distinct]
    return (*listed, *sorted(distinct.difference(listed)))


class Findings(NamedTuple):
    """What only some answers have."""

    needs: tuple[str, ...] = ()
    problems: tuple[Diagnostic, ...] = ()
    exact: bool = True
    readings: tuple[tuple[str, object], ...] = ()


_NOTHING = Findings()


class Answer:
    """A decision. It cannot be changed: each list and dict that it hands out is a new one."""

    __slots__ = ("_base", "_findings", "_status", "_values", "_verdicts")

    def __init__(
        self, base: RuleBase, status: Status, verdicts: Sequence[Verdict], findings: Findings = _NOTHING
    ) -> None:
        self._base = base
        self._status = status
        self._verdicts = verdicts
        self._findings = findings
        self._values: dict[str, Value | list[Value]] | None = None

    def with_readings(self, readings: Mapping[str, object]) -> Answer:
        findings = self._findings._replace(readings=tuple(readings.items()))
        return Answer(self._base, self._status, self._verdicts, findings)

    @property
    def status(self) -> Status:
        """The worst status of a final output. It equals its text, such as `"decided"`."""
        return self._status

    @property
    def values(self) -> dict[str, Value | list[Value]]:
        """Each output that is settled, and the `undecided:` value of each that is not."""
        if self._values is not None:
            return self._values.copy()
        facts, values = self._base.facts, {}
        for verdict in self._verdicts:
            found: Iterable[tuple[str, Output]] = verdict.settled
            if verdict.status is not Status.DECIDED:
                lists, stand_ins = verdict.table.hit.lists, verdict.table.undecided.items()
                known = {name: (value,) if lists else value for name, value in stand_ins} | dict(found)
                found = [(name, known[name]) for name in verdict.table.outputs if name in known]
            for name, output in found:
                values[name] = _external(facts[name], output)
        if list not in map(type, values.values()):
            self._values = values.copy()
        return values

    @property
    def needs(self) -> list[str]:
        """The absent or loose facts on which a final output depends. A source goes by its input."""
        return list(self._findings.needs)

    @property
    def candidates(self) -> dict[str, list[Value]]:
        """The values that each unsettled output may have, unless the status is `decided`."""
        facts = self._base.facts
        found = (pair for verdict in self._verdicts for pair in verdict.candidates)
        if self._status is Status.DECIDED:
            return {}
        return {name: [_plain(facts[name], value) for value in values] for name, values in found}

    @property
    def rules(self) -> list[str]:
        """The ids of the rules that fired, in the order of the chain, or of those that conflict."""
        shown = (Status.DECIDED, self._status)
        return [rule.id for verdict in self._verdicts if verdict.status in shown for rule in verdict.rules]

    @property
    def problems(self) -> list[Diagnostic]:
        """Why the input is `invalid`."""
        return list(self._findings.problems)

    @property
    def exact(self) -> bool:
        """False if the search ran out of work, so that `needs` and `candidates` are estimates.

        A status other than `needs` is proven all the same.
        """
        return self._findings.exact

    @property
    def readings(self) -> dict[str, object]:
        """The facts that sources read."""
        return dict(self._findings.readings)

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """How each table ended."""
        return {verdict.table.name: verdict for verdict in self._verdicts}

    def to_json(self) -> dict[str, object]:
        document: dict[str, object] = {
            "status": str(self._status),
            "values": self.values,
            "needs": self.needs,
            "candidates": self.candidates,
            "rules": self.rules,
        }
        if self._findings.problems:
            document["problems"] = [problem.to_json() for problem in self._findings.problems]
        return document if self.exact else document | {"exact": False}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        shown = {name: value for name, value in self.to_json().items() if value}
        return f"Answer({', '.join(f'{name}={value!r}' for name, value in shown.items())})"


def _plain(fact: Fact, value: Value) -> Value:
    external = fact.external(value)
    return value if external is None else external


def _external(fact: Fact, output: Output) -> Value | list[Value]:
    if isinstance(output, tuple):
        return [_plain(fact, value) for value in output]
    return _plain(fact, output) if fact.kind == "date" else output
