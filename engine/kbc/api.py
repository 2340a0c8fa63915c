"""The ways in: a path or a data frame becomes rules, or an analysis of its cases."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbc import origins, progress
from kbc.compiler.pipeline import compile_path, earlier_rules, is_compiled, sources_of
from kbc.language.loading import read_knowledge, refuse_reading
from kbc.model.knowledge import AS_FOUND, CaseTable, KnowledgeBase, Reading
from kbc.rules import Rules
from kbc.store.compiled import read_compiled
from kbc.tables.formats import is_lone_table
from kbc_grammar.diagnostics import KbcError

if TYPE_CHECKING:
    from kbc.evaluation import Evaluation
    from kbc.roughsets.analysis import Analysis
    from kbc.roughsets.reducts import Method

Names = str | Sequence[str] | None


def reading_of(
    decision: Names = None, ignore: Names = None, sheet: str | None = None, encoding: str | None = None
) -> Reading:
    def names(given: Names) -> tuple[str, ...]:
        return (
            () if given is None else (str(given),) if isinstance(given, str | int) else tuple(map(str, given))
        )

    return Reading(names(decision), ignore=names(ignore), sheet=sheet, encoding=encoding)


def compile(
    source: object,
    decision: Names = None,
    prune: bool = False,
    *,
    fresh: bool = False,
    ignore: Names = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Rules:
    """Compile a knowledge base, a table file, or a pandas, Polars or Arrow table. No file is written.

    A lone table decides its last column, or `decision`. A knowledge base keeps what still holds of the rules
    in its `compiled/`, unless `fresh`. `prune` asks for a short ordered list instead of lossless rules.
    """
    if isinstance(source, str | os.PathLike) and is_compiled(Path(source)) and not (prune or fresh):
        return open_rules(source, reading_of(decision, ignore, sheet, encoding))
    compilation = compile_path(
        source, reading_of(decision, ignore, sheet, encoding), prune=prune, fresh=fresh
    )
    compilation.refuse_conflicts()
    return Rules(compilation.compiled)


def load(path: str | os.PathLike[str]) -> Rules:
    """The rules in a `rules.json`, just as they were stored. It warns if their sources have changed since."""
    origins.require_path(Path(path))
    compiled = read_compiled(Path(path))
    if compiled.origin and compiled.origin.exists() and compiled.origin.changed():
        warnings.warn(f"{path} is older than its sources; run `kbc compile`", stacklevel=2)
    return Rules(compiled, Path(path))


def open_rules(source: str | os.PathLike[str], reading: Reading = AS_FOUND) -> Rules:
    """The current rules of any path: those compiled for it, updated in memory if the sources have changed."""
    path = Path(source)
    origins.require_path(path)
    if not is_lone_table(path):
        refuse_reading(path, reading)
    stored = read_compiled(path) if is_compiled(path) else earlier_rules(path)[1]
    origin = stored and stored.origin
    if stored and is_compiled(path):
        if not origin or not origin.exists() or not origin.changed():
            return Rules(stored, path)
    elif stored and origin:
        same = origin.documents() == {file.resolve() for file in origins.documents(path)}
        if same and not origin.changed():
            return Rules(stored)
    rules = Rules(compile_path(path, reading).compiled, path if is_compiled(path) else None)
    if stored:
        hint = "`kbc compile` saves the update"
        progress.note("the compiled rules are stale, so they were updated in memory", hint=hint)
    return rules


def open_knowledge(source: object, reading: Reading = AS_FOUND) -> KnowledgeBase:
    """The cases and policies of any path or frame. For a `rules.json`, those are its sources."""
    if isinstance(source, str | os.PathLike) and is_compiled(Path(source)):
        refuse_reading(Path(source), reading)
        origin = sources_of(Path(source))
        return read_knowledge(origin.path, origin.reading)
    return read_knowledge(source, reading)


def reducts(
    source: object,
    decision: Names = None,
    limit: int | None = None,
    *,
    table: str | None = None,
    method: Method = "auto",
    ignore: Names = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Analysis:
    """The rough-set analysis of a table of cases: `.core`, `.reducts`, `.complete` and more.

    There can be exponentially many reducts; `limit` stops the list, and None lists all.
    """
    knowledge = open_knowledge(source, reading_of(decision, ignore, sheet, encoding))
    return reducts_of(knowledge.case_table(table), limit, method)


def reducts_of(table: CaseTable, limit: int | None, method: Method) -> Analysis:
    """The analysis of a table's cases as compiling sees them, with the levels of `levels: auto` learned."""
    from kbc.roughsets.analysis import analyse

    cases = table.cases
    if any(column.fact.auto_levels for column in cases.columns):
        from kbc.pruning.levels import with_auto_levels

        cases = with_auto_levels(cases)
    return analyse(cases, limit, method)


def evaluate(
    source: object,
    decision: Names = None,
    prune: bool = False,
    *,
    precision: float | None = None,
    folds: int = 5,
    table: str | None = None,
    ignore: Names = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Cross-validate a table of cases: `.accuracy`, `.coverage`, `.rules`, `.conditions` and more.

    `prune` or `precision` takes the place of what the table asks for.
    """
    return evaluation_of(
        source, reading_of(decision, ignore, sheet, encoding), table, prune, precision, folds
    )


def evaluation_of(
    source: object, reading: Reading, name: str | None, prune: bool, precision: float | None, folds: int
) -> Evaluation:
    from kbc.evaluation import cross_validate

    if precision is not None and (prune or not 0.5 < precision <= 1):
        raise KbcError("give either prune, or a precision above 0.5 and at most 1")
    if isinstance(source, str | os.PathLike) and is_compiled(Path(source)) and precision is None:
        prune = prune or sources_of(Path(source)).prune
    knowledge = open_knowledge(source, reading)
    table = knowledge.case_table(name)
    if prune or precision:
        table = replace(table, settings=replace(table.settings, prune=prune, precision=precision or 1))
    return cross_validate(table, knowledge.declared, folds)
