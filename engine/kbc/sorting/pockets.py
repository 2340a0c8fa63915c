"""From files to pockets: a source reads each file, its sensor readings join in, and the rules decide."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import progress
from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.knowledge import AS_FOUND, Reading
from kbc.model.rules import RuleBase, Status
from kbc.model.sources import Source
from kbc.runtime.answers import Answer
from kbc.runtime.decider import Decider
from kbc.sorting.folders import list_files, read_input
from kbc_grammar.diagnostics import Diagnostic, KbcError, Span, listed

if TYPE_CHECKING:
    from kbc.sorting.readings import Row

REJECT = "reject"
"""The pocket of a note that the rules do not decide, unless they name one under `undecided:`."""


@dataclass(frozen=True)
class Note:
    """What became of one file."""

    file: str
    """Its path from the folder that was sorted."""
    facts: Mapping[str, object]
    """What the sources and the sensors read, and what the rules made of that."""
    pocket: str
    status: Status
    rules: Sequence[str]
    problem: str
    """Why the status is not `decided`."""


@dataclass(frozen=True)
class Sorted:
    base: RuleBase
    output: str
    """The fact that names the pocket."""
    notes: tuple[Note, ...]
    skipped: tuple[str, ...]
    """Hidden and system files, and kbc's own."""
    unmatched: tuple[str, ...]
    """The names among the readings that fit no file."""


def sort_files(
    decider: Decider,
    start: Path,
    readings: Path | None = None,
    reading: Reading = AS_FOUND,
    own: Collection[Path] = (),
) -> Sorted:
    """Sort every file below `start` but the readings and `own`. One that cannot be read is rejected."""
    base = decider.base
    sources, output = _sources(base), _pocket_output(base)
    listing = list_files(start)
    apart = {(path.name, os.path.realpath(path)) for path in [*own, *filter(None, [readings])]}
    left = {path for path in listing.files if (path.name, os.path.realpath(path)) in apart}
    files = [path for path in listing.files if path not in left]
    if not files:
        raise KbcError("there is no file to sort here", Span(str(start)))
    rows: Mapping[Path, Row] = {}
    unmatched: tuple[str, ...] = ()
    if readings:
        from kbc.sorting.readings import join_readings

        joined = join_readings(base, readings, reading, files)
        rows, unmatched = joined.rows, joined.unmatched
    folder = start if start.is_dir() else start.parent
    notes = []
    with progress.task("Sorting", len(files)) as advance:
        for path in files:
            notes.append(_sort_file(decider, sources, output, path, _name(path, folder), rows.get(path)))
            advance(1)
    skipped = tuple(_name(path, folder) for path in [*listing.skipped, *sorted(left)])
    return Sorted(base, output, tuple(notes), skipped, unmatched)


def _sort_file(
    decider: Decider, sources: Sequence[Source], output: str, path: Path, name: str, row: Row | None
) -> Note:
    facts = dict(row.facts if row else {})
    problems = [row.problem] if row and row.problem else []
    try:
        content = read_input(path)
        for source in sources:
            facts |= source.read(content)
    except KbcError as error:
        problems += error.diagnostics
    # The sources' facts are passed on as given, so that a note with a faulty row still shows what it is.
    given = {fact: value for fact, value in facts.items() if fact in decider.space.axes}
    answer = decider.invalid(tuple(problems)) if problems else decider.decide(given, assume=True)
    values, verdict = answer.values, answer.verdicts[decider.base.producers[output].name]
    status = verdict.status_of(output)
    problem = "" if status is Status.DECIDED else _why(answer, status)
    read = {fact: _as_read(decider.base.facts[fact], value) for fact, value in given.items()}
    return Note(name, read | values, str(values.get(output, REJECT)), status, answer.rules, problem)


def _as_read(fact: Fact, given: object) -> object:
    """A value as the rules took it, so that `5` and `5.0` make one pile; if it is none, its text."""
    entry = fact.meaning(given)
    return str(given) if entry is None or isinstance(entry, Cell) else fact.external(entry)


def _why(answer: Answer, status: Status) -> str:
    problems: Sequence[Diagnostic] = answer.problems
    if problems:
        return "; ".join(problem.message for problem in problems)
    if status is Status.NEEDS:
        return f"needs {listed(answer.needs)}"
    return "no rule applies" if status is Status.NO_RULE else "rules that disagree apply"


def _name(path: Path, folder: Path) -> str:
    """A name that is no UTF-8 keeps its odd bytes as escapes."""
    return os.fsencode(path.relative_to(folder).as_posix()).decode(errors="backslashreplace")


def _sources(base: RuleBase) -> Sequence[Source]:
    inputs = {source.input for source in base.sources}
    if not inputs:
        hint = "add `sources: {note: {plugin: recognizer, model: notes.safetensors, input: image}}`"
        raise KbcError(f"{base.name} has no source that reads files", hint=hint)
    if len(inputs) > 1:
        message = f"sorting takes one file for each note, and {base.name} reads {listed(sorted(inputs))}"
        raise KbcError(message, hint="give all its sources the same `input`")
    for source in base.sources:
        _ = source.reader  # A plugin that cannot be opened is no fault of any note.
    return base.sources


def _pocket_output(base: RuleBase) -> str:
    outputs = ["pocket"] if "pocket" in base.producers else base.finals
    if len(outputs) != 1 or base.producers[outputs[0]].hit.lists:
        raise KbcError(
            f"{base.name} does not decide one pocket", hint='give it a table that decides "pocket"'
        )
    return outputs[0]
