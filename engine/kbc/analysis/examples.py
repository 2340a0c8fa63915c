"""Running the expert's `tests:`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kbc.model.facts import Fact
from kbc.model.rules import Example, Rule, Status
from kbc.runtime.answers import Answer
from kbc.runtime.decider import Decider
from kbc_grammar.diagnostics import listed


@dataclass(frozen=True)
class ExampleResult:
    example: Example
    answer: Answer
    failures: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def name(self) -> str:
        given = (f"{name}={_shown(value)}" for name, value in self.example.given.items())
        return self.example.name or " ".join(given) or "no facts"


@dataclass(frozen=True)
class ExampleReport:
    results: tuple[ExampleResult, ...]
    unreached: tuple[Rule, ...]
    """The rules that fire in no test."""

    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.results)

    def to_json(self) -> dict[str, object]:
        tests = [
            {"name": r.name, "passed": r.passed, "failures": list(r.failures), "answer": r.answer.to_json()}
            for r in self.results
        ]
        return {"passed": self.passed, "tests": tests, "unreached": [rule.id for rule in self.unreached]}


def run_examples(decider: Decider) -> ExampleReport:
    base, results = decider.base, []
    files = {source.input for source in base.sources}
    for example in base.examples:
        folder = Path(example.span.file).parent if example.span else Path()
        paths = {
            name: folder / str(value) for name, value in example.given.items() if name in files and value
        }
        answer = decider.decide({**example.given, **paths}, assume=True, open_paths=True)
        results.append(ExampleResult(example, answer, tuple(_failures(decider, example, answer))))
    verdicts = (verdict for result in results for verdict in result.answer.verdicts.values())
    reached = {rule.id for verdict in verdicts for rule in verdict.rules}
    unreached = (rule for table in base.tables for rule in table.rules if rule.id not in reached)
    return ExampleReport(tuple(results), tuple(unreached))


def _failures(decider: Decider, example: Example, answer: Answer) -> Iterator[str]:
    if answer.status is Status.INVALID and example.status is not Status.INVALID:
        yield from (problem.message for problem in answer.problems)
        return
    ending = str(answer.status) + (f" ({listed(answer.needs)})" if answer.needs else "")
    if example.status not in (None, answer.status):
        yield f"expected the status {example.status}, but it is {ending}"
    if example.needs is not None and set(example.needs) != set(answer.needs):
        expected_needs, needs = (listed(names) or "nothing" for names in (example.needs, answer.needs))
        yield f"expected to need {expected_needs}, but needs {needs}"
    for name, expected in example.expect.items():
        fact, found = decider.base.facts[name], answer.values.get(name)
        wanted = (
            [_value(fact, text) for text in expected]
            if isinstance(expected, tuple)
            else _value(fact, expected)
        )
        if name in example.given:
            yield f"{name} is both given and expected, so no rule decides it here"
        elif found != wanted and found != [wanted]:
            instead = f"it has no value: {ending}" if found is None else f"it is {_shown(found)}"
            yield f"expected {name} = {_shown(expected)}, but {instead}"


def _value(fact: Fact, text: str) -> object:
    entry = fact.read(text)
    value = fact.outcome(entry)
    return fact.external(value) if value is not None else None if not text else entry


def _shown(value: object) -> str:
    return f"[{listed(value, 100)}]" if isinstance(value, list | tuple) else str(value)
