"""A rule base made ready to decide: it reads a caller's facts, and answers with one of the five statuses."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any

from kbc import limits
from kbc.model.atoms import Axis, Box
from kbc.model.rules import RuleBase, Status
from kbc.model.sources import Source
from kbc.runtime.answers import SEVERITY, Answer, Findings, Verdict
from kbc.runtime.completions import Chain
from kbc.runtime.memo import Memo
from kbc.runtime.records import Decide, record_decider
from kbc.runtime.survey import Survey
from kbc_grammar.diagnostics import Diagnostic, KbcError, Problems, did_you_mean

if TYPE_CHECKING:
    from kbc.runtime.blocks import Layout

_SHORT = 200
"""Longer text is not worth remembering."""


class Decider:
    """Decides inputs by a rule base. One decider is safe to share between threads."""

    def __init__(self, base: RuleBase) -> None:
        self.base, self.chain = base, Chain(base)
        self.space = self.chain.space
        self.readers = {name: _reader(axis) for name, axis in self.space.axes.items()}
        """For each fact, the function from a caller's value to its atoms."""
        inputs = {name: self.readers[name] for name in base.inputs}
        self._source_inputs = {name: source.input for source in base.sources for name in source.facts}
        self._supplied = {*inputs, *(source.input for source in base.sources)}
        self._answers = Memo(self._answer, 1024)
        self.decide_data: Decide = record_decider(
            self.chain, inputs, partial(self._general, open_paths=False)
        )
        """`decide` with no wrapper, for input that may name no file."""
        self.decide_local: Decide = record_decider(
            self.chain, inputs, partial(self._general, open_paths=True)
        )
        """`decide` with no wrapper, and with `open_paths`."""

    def __reduce__(self) -> tuple[type[Decider], tuple[RuleBase]]:
        return Decider, (self.base,)

    @cached_property
    def layout(self) -> Layout:
        """The arrays that deciding many rows needs."""
        from kbc.runtime.blocks import Layout

        return Layout(self.chain)

    def decide(
        self, given: Mapping[str, object], *, assume: bool = False, open_paths: bool = False
    ) -> Answer:
        """Decide one input. A source's input is bytes, or with `open_paths` also the path of a file."""
        return (self.decide_local if open_paths else self.decide_data)(given, assume=assume)

    def read(
        self, given: Mapping[str, object], *, assume: bool = False, open_paths: bool = False
    ) -> tuple[Box, dict[str, object]]:
        """The atoms that an input leaves possible, and what sources read. If it is invalid, a `KbcError`."""
        problems, readings, box = Problems(), dict[str, object](), dict[str, int]()
        for source in self.base.sources:
            if not is_blank(given.get(source.input)):
                with problems.at():
                    readings |= source.read(content_of(source, given[source.input], open_paths))
                # What the source leaves out is needed by its own name, since its input was given.
                box |= {name: self.space.axes[name].whole for name in source.facts if name in self.readers}
        facts = {name: value for name, value in readings.items() if name in self.readers} | dict(given)
        for name, value in facts.items():
            try:
                if name in given and name not in self._supplied:
                    self._check_name(name, assume)
                if name in self.readers:
                    box[name] = self.readers[name](value)
            except KbcError as error:
                problems.found += error.diagnostics
        problems.raise_any()
        return box, readings

    def mask(self, name: str, value: object) -> int:
        """The atoms that a caller's value leaves possible for a fact, or a `KbcError`."""
        return self.readers[name](value)

    def decide_box(self, box: Box) -> Answer:
        """Decide an input given as atoms. A fact that it leaves out is absent; an output in it is assumed."""
        return self._answers[tuple(box.items())]

    def status(self, verdicts: list[Verdict], box: Box) -> Status:
        """The worst status of a final output."""
        finals = self.base.finals
        undecided = (verdict for verdict in verdicts if verdict.status is not Status.DECIDED)
        statuses = (
            verdict.status_of(name)
            for verdict in undecided
            for name in verdict.table.outputs
            if name in finals and name not in box
        )
        return max(statuses, key=SEVERITY.__getitem__, default=Status.DECIDED)

    def invalid(self, problems: tuple[Diagnostic, ...] = ()) -> Answer:
        """The answer to an input that cannot be read."""
        verdicts = [Verdict(table, Status.INVALID) for table in self.base.tables]
        return Answer(self.base, Status.INVALID, verdicts, Findings(problems=problems))

    def _general(self, given: Mapping[str, object], *, assume: bool = False, open_paths: bool) -> Answer:
        for source in self.base.sources:
            if not is_blank(given.get(source.input)):
                _ = source.reader  # A plugin that cannot be opened is no fault of the input.
        try:
            box, readings = self.read(given, assume=assume, open_paths=open_paths)
        except KbcError as error:
            return self.invalid(error.diagnostics)
        answer = self.decide_box(box)
        return answer.with_readings(readings) if readings else answer

    def _answer(self, masks: tuple[tuple[str, int], ...]) -> Answer:
        box = dict(masks)
        survey = Survey(self.chain, box)
        status = self.status(survey.verdicts, box)
        facts = [] if status is Status.DECIDED else survey.needs()
        needs = dict.fromkeys(name if name in box else self._source_inputs.get(name, name) for name in facts)
        return Answer(self.base, status, survey.verdicts, Findings(tuple(needs), exact=survey.exact))

    def _check_name(self, name: str, assume: bool) -> None:
        """Refuse a name that is not an input, unless it is a fact that may be assumed."""
        base = self.base
        if name not in base.facts:
            names = [*base.inputs, *(source.input for source in base.sources)]
            labelled = [fact for fact in names if fact in base.facts and base.facts[fact].label == name != ""]
            hint = did_you_mean(labelled[0] if labelled else str(name), names, "the facts are")
            raise KbcError(f'there is no fact "{str(name)[:80]}"', hint=hint)
        table = base.producers.get(name)
        if table and table.hit.lists:
            raise KbcError(f"{name} is a list that the table {table.name} collects", hint="leave it out")
        if not assume:
            origin = (
                f"decided by the table {table.name}" if table else f"read from {self._source_inputs[name]}"
            )
            raise KbcError(f"{name} is {origin}", hint="leave it out, or use --assume to try a value for it")


def _reader(axis: Axis) -> Callable[[object], int]:
    """Read values as masks. A value is remembered with its type, since `1 == True`."""
    fact, edges = axis.fact, axis.edges
    plain = fact.kind == "number" and not fact.integer

    def read(value: object) -> int:
        return axis.given(fact.read(value))

    remembered: Memo[tuple[type, Any], int] = Memo(lambda key: read(key[1]), 1024)

    def mask(value: Any) -> int:
        kind = type(value)
        if kind is float and plain and edges[0] < value < edges[-1]:
            return 1 << axis.atom(value)
        if kind in (str, int, bool, NoneType) and (kind is not str or len(value) < _SHORT):
            return remembered[kind, value]
        return read(value)

    return mask


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return value.strip() in ("", "?")
    return value is None or (isinstance(value, float) and value != value)


def content_of(source: Source, given: object, open_paths: bool) -> bytes:
    if isinstance(given, bytes | bytearray | memoryview):
        return bytes(given)
    if not (open_paths and isinstance(given, str | os.PathLike)):
        raise KbcError(f"{source.input} must be the content of a file" + ", or its path" * open_paths)
    try:
        if not Path(given).is_file():
            raise KbcError(f'{source.input}: there is no file "{given}"')
        limits.require(Path(given).stat().st_size, limits.SOURCE_BYTES, f"bytes in {given}")
        return Path(given).read_bytes()
    except OSError as error:
        raise KbcError(f'{source.input}: cannot read "{given}": {error.strerror}') from error
