"""The passes of a compilation: find the earlier rules, read the sources, learn each table, assemble."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import origins, progress
from kbc.language.loading import read_knowledge, refuse_reading
from kbc.model.facts import Fact
from kbc.model.knowledge import AS_FOUND, CaseTable, KnowledgeBase, Reading
from kbc.model.rules import RuleBase, Table
from kbc.model.spelling import Language
from kbc.origins import RULES_JSON
from kbc.store.compiled import Compiled, Origin, read_compiled
from kbc_grammar.diagnostics import KbcError, Span

if TYPE_CHECKING:
    from kbc.compiler.updates import Update


@dataclass(frozen=True)
class Compilation:
    """Rules in memory, with what they were made from and where they belong."""

    knowledge: KnowledgeBase
    compiled: Compiled
    updates: Mapping[str, Update]
    """What changed in each table of cases since the earlier rules."""
    folder: Path | None
    """Where `write` puts the rules. A lone table has no such place unless one is named."""

    @property
    def base(self) -> RuleBase:
        return self.compiled.base

    def refuse_conflicts(self) -> None:
        """Raise if the rows of a `unique` policy conflict."""
        from kbc.analysis.conflicts import refuse_conflicts

        refuse_conflicts(self.base)

    def write(self) -> None:
        self.refuse_conflicts()
        if self.folder:
            self.compiled.write(self.folder)


def compile_path(
    source: object,
    reading: Reading = AS_FOUND,
    out: Path | None = None,
    prune: bool | None = None,
    fresh: bool = False,
    lang: Language | None = None,
) -> Compilation:
    """Compile a path or a frame in memory, keeping what still holds of the rules last written for it.

    `prune` and `lang` stay as they were for those rules unless they are given.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and is_compiled(path):
        refuse_reading(path, reading)
        origin = sources_of(path)
        path, reading, out = origin.path, origin.reading, out or path.parent
    folder, previous = earlier_rules(path, out, fresh)
    knowledge = read_knowledge(path or source, reading)
    before = previous and previous.origin
    prune = bool(before and before.prune) if prune is None else prune
    lang = lang or (before.lang if before else "en")
    now = Origin(path, origins.home(path), knowledge.files, reading, prune, lang) if path else None
    base, updates = compile_knowledge(knowledge, previous.base if previous else None, prune)
    return Compilation(knowledge, Compiled(base, now), updates, folder)


def compile_knowledge(
    knowledge: KnowledgeBase, previous: RuleBase | None = None, prune: bool = False
) -> tuple[RuleBase, dict[str, Update]]:
    earlier = {table.name: table for table in previous.tables if table.evidence} if previous else {}
    tables, updates = [], dict[str, "Update"]()
    levelled: dict[str, Fact] = {}
    for table in knowledge.tables:
        if isinstance(table, Table):
            tables.append(table)
            continue
        from kbc.compiler.learning import learn

        with progress.task(f"Compiling {table.name}"):
            learned = learn(pruned(table) if prune else table, earlier.get(table.name))
        tables.append(replace(learned.table, span=table.span, undecided=table.undecided))
        levelled = {**learned.facts, **levelled}
        updates |= {table.name: learned.update} if learned.update is not None else {}
    return assemble(replace(knowledge, facts={**knowledge.facts, **levelled}), tables), updates


def pruned(table: CaseTable) -> CaseTable:
    return replace(table, settings=replace(table.settings, prune=True))


def assemble(knowledge: KnowledgeBase, tables: Sequence[Table]) -> RuleBase:
    parts = knowledge.sources, knowledge.assertions, knowledge.examples
    return RuleBase(knowledge.name, knowledge.facts, tuple(tables), *parts)


def is_compiled(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.is_dir()


def sources_of(file: Path) -> Origin:
    """Where a `rules.json` came from, for work that needs the cases themselves."""
    origins.require_path(file)
    origin = read_compiled(file).origin
    if not origin or not origin.exists():
        hint = "name the knowledge base or the table instead"
        raise KbcError("the sources of these compiled rules are not here", Span(str(file)), hint)
    return origin


def earlier_rules(
    path: Path | None, out: Path | None = None, fresh: bool = False
) -> tuple[Path | None, Compiled | None]:
    """The folder for the rules of `path`, and the rules that it holds.

    That is `compiled/`; but where several YAML files in one folder are compiled each on its own, all except
    the first get a folder inside it.
    """
    if (
        out
        or not path
        or not (origins.documents(path) if path.is_dir() else path.suffix.lower() in origins.YAML)
    ):
        return out, _held(out) if out and not fresh else None
    shared = origins.home(path) / origins.COMPILED
    own = shared / path.stem
    if not path.is_dir() and (own / RULES_JSON).exists():
        return own, None if fresh else _held(own)
    try:
        held = _held(shared)
    except KbcError:
        if fresh:
            return shared, None
        raise
    others = held.origin.documents() - {path.resolve()} if held and held.origin else set()
    if not path.is_dir() and any(other.exists() for other in others):
        return own, None
    return shared, None if fresh else held


def _held(folder: Path) -> Compiled | None:
    return read_compiled(folder / RULES_JSON) if (folder / RULES_JSON).exists() else None
