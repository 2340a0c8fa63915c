"""New cases go into a table's file, and into the compiled rules, together or not at all."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import atomic, origins, progress
from kbc.compiler.pipeline import (
    AS_FOUND,
    Compilation,
    compile_knowledge,
    compile_path,
    is_compiled,
    sources_of,
)
from kbc.editing.admission import Admission
from kbc.editing.appending import CaseFile, open_case_file
from kbc.editing.locks import locked
from kbc.language.loading import read_knowledge
from kbc.model.knowledge import CaseTable, Reading
from kbc.model.values import fold
from kbc.store.compiled import Compiled
from kbc_grammar.diagnostics import KbcError, Span

if TYPE_CHECKING:
    from kbc.compiler.updates import Update

_ATTEMPTS = 20


@dataclass(frozen=True)
class Addition:
    """Cases that were added, or on a dry run would have been."""

    table: str
    file: Path
    lines: tuple[int, ...]
    """Where the new cases stand in `file`."""
    compilation: Compilation
    saved: bool

    @property
    def update(self) -> Update | None:
        """What the cases did to the table's rules."""
        return self.compilation.updates.get(self.table)


def add(
    path: str | os.PathLike[str],
    cases: object,
    table: str | None = None,
    *,
    dry_run: bool = False,
    new_values: bool = False,
    reading: Reading = AS_FOUND,
    cases_reading: Reading = AS_FOUND,
) -> Addition:
    """Check cases, append them to their table's grid or file, and update the compiled rules.

    `cases` is a dict of facts and outputs, a list of such dicts, a data frame, or the path of a table file.
    A fact that is not declared takes new values, but one that nearly spells an old one needs `new_values`.
    Calls from several processes take turns, and none loses another's cases.
    """
    path = Path(path)
    origins.require_path(path)
    home = origins.home(sources_of(path).path if is_compiled(path) else path)
    cases = Path(cases) if isinstance(cases, str | os.PathLike) else cases
    with nullcontext() if dry_run else locked(home):
        for _ in range(_ATTEMPTS):
            before = compile_path(path, reading)
            addition, file, content = _planned(before, table, cases, cases_reading, new_values)
            if dry_run:
                return addition
            if _saved(addition.compilation, file, content, before.knowledge.files[file.path]):
                return replace(addition, saved=True)
    raise KbcError("this file keeps changing", Span(str(file.path)), "no case was added; try again")


def _planned(
    before: Compilation, name: str | None, cases: object, reading: Reading, new_values: bool
) -> tuple[Addition, CaseFile, bytes]:
    """The file's new content, and the rules that it gives when it is read as it will be once saved."""
    table, origin = before.knowledge.case_table(name), before.compiled.origin
    assert table.path and origin
    if isinstance(cases, Path) and cases.exists() and cases.samefile(table.path):
        raise KbcError(f"this file holds the cases of {table.name} already", Span(str(cases)))
    file = open_case_file(table, table.path)
    admission = Admission(before.knowledge, table, file.manner.header, new_values)
    typed = [cases] if isinstance(cases, Mapping) else cases
    if isinstance(typed, list | tuple) and all(isinstance(case, Mapping) for case in typed):
        rows = admission.typed(typed)
    else:
        rows = admission.listed(cases, reading)
    if not rows:
        raise KbcError("there is no case to add", Span(str(cases)) if isinstance(cases, Path) else None)
    content = file.with_rows(rows)
    with origins.unsaved(file.path, content), progress.listening(progress.Listener()):
        knowledge = read_knowledge(origin.path, origin.reading)
    grown = knowledge.case_table(table.name)
    _require_same_reading(table, grown, len(rows))
    base, updates = compile_knowledge(knowledge, before.base, origin.prune)
    after = Compilation(
        knowledge, Compiled(base, replace(origin, files=knowledge.files)), updates, before.folder
    )
    after.refuse_conflicts()
    lines = tuple(grown.cases.lines[len(table.cases) :].tolist())
    return Addition(table.name, file.path, lines, after, saved=False), file, content


def _require_same_reading(table: CaseTable, grown: CaseTable, added: int) -> None:
    """Much of a table is inferred from its cells, so new ones could change what the old ones mean."""
    span, hint = Span(str(table.path)), "declare its facts, and name its `id:` and `encoding:`"
    if grown.inputs != table.inputs or len(grown.cases) != len(table.cases) + added:
        raise KbcError(f"with these cases, other columns of {table.name} would be its facts", span, hint)
    for old, new in zip(table.cases.columns, grown.cases.columns, strict=True):
        values = {fold(value) for value in new.fact.values}
        if old.real and (old.fact.kind != new.fact.kind or not values.issuperset(map(fold, old.fact.values))):
            raise KbcError(
                f"with these cases, the old values of {old.fact.name} would be read otherwise", span, hint
            )


def _saved(compilation: Compilation, file: CaseFile, content: bytes, digest: str) -> bool:
    """Write the cases, then the rules; unless the file is no longer what they were made from.

    A kill between the two leaves the cases in, and rules that every command sees to be stale.
    """
    if not os.access(file.path, os.W_OK):
        raise KbcError("this file is read-only", Span(str(file.path)), "no case was added")
    rules = compilation.compiled.outdated(compilation.folder) if compilation.folder else {}
    with locked(file.path):
        if not origins.digest(file.path) == hashlib.sha256(file.content).hexdigest() == digest:
            return False
        atomic.write_all({file.path: content, **rules})
    return True
