"""The way in: a path or a frame becomes a knowledge base, or an error that lists all its faults."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from kbc import limits, origins
from kbc.model.facts import Fact
from kbc.model.knowledge import AS_FOUND, CaseTable, KnowledgeBase, Reading
from kbc.tables.formats import is_lone_table, require_readable
from kbc_grammar.diagnostics import KbcError, Span

_RULE = re.compile(r"^\W?(IF .* THEN |如果.*则)", re.IGNORECASE | re.MULTILINE)


def read_knowledge(source: object, reading: Reading = AS_FOUND) -> KnowledgeBase:
    """Read a YAML file, a folder of them, a DMN model, a lone table file or a data frame."""
    if not isinstance(source, str | os.PathLike):
        return _lone_table(source, reading, None)
    path = Path(source)
    origins.require_path(path)
    if is_lone_table(path):
        require_readable(path)
        _refuse_rule_text(path)
        return _lone_table(path, reading, path)
    refuse_reading(path, reading)
    files = {}
    for file in origins.documents(path):
        origins.require_source(file)
        files[file] = origins.digest(file)
    if not files:
        hint = "`kbc init configurator` makes a knowledge base to start from"
        if (path / origins.RULES_JSON).exists():
            hint = f"to use the compiled rules in it, name {path / origins.RULES_JSON}"
        raise KbcError("this folder holds no .yaml file", Span(str(path)), hint)
    if path.suffix.lower() == ".dmn" and not path.is_dir():
        return _dmn_model(path, files)
    return link(
        path.resolve().name if path.is_dir() else path.stem, ((file, _yaml(file)) for file in files), files
    )


def refuse_reading(path: Path, reading: Reading) -> None:
    """Options for a lone table are never ignored: a column that was to be left out would stay in."""
    for key in (key for key, given in asdict(reading).items() if given):
        option = "decision" if key == "decides" else key
        hint = f"in a knowledge base, give its table the key `{key}:`"
        raise KbcError(f"--{option} goes with a lone table file", Span(str(path)), hint)


def link(name: str, documents: Iterable[tuple[Path, str]], files: dict[Path, str]) -> KnowledgeBase:
    """A knowledge base from its files' text. `files` holds their digests, and gains those of others read."""
    from kbc.language.linking import Linker

    return Linker(documents, files).knowledge(name)


def _dmn_model(path: Path, files: dict[Path, str]) -> KnowledgeBase:
    from kbc.dmn.importing import import_model

    model = import_model(path)
    knowledge = link(path.stem, [(path, model.text)], files)
    tables = (table if isinstance(table, CaseTable) else model.located(table) for table in knowledge.tables)
    return replace(knowledge, tables=tuple(tables))


def _yaml(file: Path) -> str:
    if file.suffix.lower() not in origins.YAML:
        hint = "give a .yaml file or a folder of them, a table such as .csv or .xlsx, or a .dmn model"
        raise KbcError("kbc cannot read cases or rules from this kind of file", Span(str(file)), hint)
    return origins.read_source(file)


def _refuse_rule_text(path: Path) -> None:
    if path.suffix.lower() == ".txt":
        with path.open("rb") as file:
            if _RULE.search(file.read(4096).decode(errors="replace")):
                hint = "name the rules.json beside it, or name this file under `rules:` in a knowledge base"
                raise KbcError("If-Then text does not say which values its facts take", Span(str(path)), hint)


def _lone_table(source: object, reading: Reading, path: Path | None) -> KnowledgeBase:
    from kbc.tables.cases import read_cases

    files = {path: origins.digest(path)} if path else {}
    cases = read_cases(source, reading, {})
    limits.require(len(cases.columns), limits.FACTS, "facts")
    name = path.stem if path else cases.outputs[0].name
    facts: dict[str, Fact] = {fact.name: fact for fact in (*(c.fact for c in cases.columns), *cases.outputs)}
    table = CaseTable(name, cases, span=Span(str(path)) if path else None, path=path, reading=reading)
    return KnowledgeBase(name, facts, (table,), files=files)
