"""New cases go into a table's file, and into the compiled rules, together or not at all."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import atomic, origins, progress
from kbc.compiler.pipeline import (
    Compilation,
    compile_knowledge,
    compile_path,
    is_compiled,
    sources_of,
)
from kbc.editing.admission import Admission
from kbc.editing.appending import open_case_file
from kbc.editing.locks import locked
from kbc.language.loading import read_knowledge
from kbc.model.knowledge import AS_FOUND, CaseTable, Reading
from kbc.model.values import fold
from kbc.store.compiled import Compiled
from kbc_grammar.diagnostics import KbcError, Span, listed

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
    if not isinstance(path, str | os.PathLike):
        hint = "for cases in memory, use kbc.Casebook"
        raise KbcError(f"cases are added to a file or folder, not to a {type(path).__name__}", hint=hint)
    path = Path(path)
    origins.require_path(path)
    home = origins.home(sources_of(path).path if is_compiled(path) else path)
    cases = Path(cases) if isinstance(cases, str | os.PathLike) else cases
    with ExitStack() as locks:

        @cache
        def hold(place: Path) -> None:
            """The folder guards the rules. The file has a lock too, since others may share it."""
            if not dry_run:
                locks.enter_context(locked(place))

        hold(home)
        for _ in range(_ATTEMPTS):
            before = compile_path(path, reading)
            chosen = before.knowledge.case_table(table)
            assert chosen.path
            hold(chosen.path)
            if origins.digest(chosen.path) != (digest := before.knowledge.files[chosen.path]):
                continue
            file = open_case_file(chosen, chosen.path)
            admission = Admission(before.knowledge, chosen, file.manner.header, new_values)
            rows = admission.rows(cases, cases_reading)
            content = file.with_rows(rows)
            with origins.unsaved(file.path, content):
                after = _recompiled(before, chosen, len(rows))
            if dry_run or _saved(after, file.path, content, digest):
                lines = after.knowledge.case_table(chosen.name).cases.lines[-len(rows) :]
                return Addition(chosen.name, file.path, tuple(lines.tolist()), after, saved=not dry_run)
    raise KbcError("the cases keep changing", Span(str(path)), "no case was added; try again")


def _recompiled(before: Compilation, table: CaseTable, added: int) -> Compilation:
    """The rules of the sources as they are read with the new cases in them."""
    origin = before.compiled.origin
    assert origin
    with progress.hushed():  # The notes on reading have been given.
        knowledge = read_knowledge(origin.path, origin.reading)
    _require_same_reading(table, knowledge.case_table(table.name), added)
    base, updates = compile_knowledge(knowledge, before.base, origin.prune)
    after = Compilation(
        knowledge, Compiled(base, replace(origin, files=knowledge.files)), updates, before.folder
    )
    after.refuse_conflicts()
    return after


def _require_same_reading(table: CaseTable, grown: CaseTable, added: int) -> None:
    """Much of a table is inferred from its cells, so new ones could change what the old ones mean."""
    span, hint = Span(str(table.path)), "declare its facts, and name its `id:` and `encoding:`"
    if lost := [name for name in table.inputs if name not in grown.inputs]:
        raise KbcError(f"with these cases, {listed(lost)} would no longer be taken for a fact", span, hint)
    if grown.inputs != table.inputs or len(grown.cases) != len(table.cases) + added:
        raise KbcError(f"with these cases, other columns of {table.name} would be its facts", span, hint)
    for old, new in zip(table.cases.columns, grown.cases.columns, strict=True):
        values = {fold(value) for value in new.fact.values}
        if old.real and (old.fact.kind != new.fact.kind or not values.issuperset(map(fold, old.fact.values))):
            raise KbcError(
                f"with these cases, the old values of {old.fact.name} would be read otherwise", span, hint
            )


def _saved(compilation: Compilation, file: Path, content: bytes, digest: str) -> bool:
    """Write the cases, then the rules; unless an editor has saved the file meanwhile.

    A kill between the two leaves the cases in, and rules that every command sees to be stale.
    """
    if not os.access(file, os.W_OK):
        raise KbcError("this file is read-only", Span(str(file)), "no case was added")
    rules = compilation.compiled.outdated(compilation.folder) if compilation.folder else {}
    if origins.digest(file) != digest:
        return False
    atomic.write_all({file: content, **rules})
    return True
