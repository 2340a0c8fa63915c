"""The sections of a knowledge base, gathered from all its files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kbc import limits
from kbc.language.declarations import Declaration, read_declaration
from kbc.language.entries import TableEntry, read_entry
from kbc.model.sources import Source
from kbc_grammar.diagnostics import Diagnostic, KbcError, Problems, Span
from kbc_grammar.document import Map, Node, Scalar, as_entries, as_fields, as_items, as_text, read_document
from kbc_grammar.parser import statements
from kbc_grammar.text import Text

FORMAT = 1
"""The version of the language. A file that states none is of version 1."""
KEYS = ("format", "facts", "sources", "tables", "assert", "tests")


@dataclass
class Outline:
    declarations: dict[str, Declaration] = field(default_factory=dict)
    sources: list[tuple[Source, Span]] = field(default_factory=list)
    tables: list[TableEntry] = field(default_factory=list)
    assertions: list[Text] = field(default_factory=list)
    tests: list[Node] = field(default_factory=list)
    broken: set[str] = field(default_factory=set)
    """Facts whose entries have errors. What follows from those is not reported again."""
    whole: bool = True
    """Whether every file and table could be read, so that a fact that is not found does not exist."""


def read_outline(documents: Iterable[tuple[Path, str]], problems: Problems) -> Outline:
    """`documents` holds each file and its text."""
    outline = Outline()
    seen: dict[tuple[str, str], Span] = {}
    for file, source in documents:
        sections = None
        with problems.at():
            sections = _sections(source, file, problems)
        outline.whole &= sections is not None
        for section, node in (sections or {}).items():
            with problems.at():
                if section == "assert":
                    for item in as_items(node):
                        with problems.at():
                            outline.assertions += _assertions(item)
                elif section == "tests":
                    outline.tests += as_items(node)
                elif section != "format":
                    for key, value in as_entries(node, section):
                        if (first := seen.setdefault((section, key.value), key.span)).file != str(file):
                            message = f"{key.value} stands under `{section}:` in two files"
                            problems.found.append(Diagnostic(message, key.span, "keep one", related=(first,)))
                        else:
                            _take(outline, section, key, value, file, problems)
    limits.require(len(outline.declarations), limits.FACTS, "facts")
    _check_labels(outline, problems)
    return outline


def _sections(source: str, file: Path, problems: Problems) -> dict[str, Node]:
    root = read_document(source, str(file), problems)
    stated = next((node for key, node in as_entries(root, "a knowledge base") if key.value == "format"), None)
    if stated and as_text(stated, "format").value != str(FORMAT):
        raise KbcError(f"this kbc reads format {FORMAT} only", stated.span, "install a later kbc")
    return as_fields(root, "a knowledge base", KEYS, problems)


def _assertions(node: Node) -> list[Text]:
    if isinstance(node, Map):
        hint = "write `- IF uv = fail THEN pocket != atm`, and put it in quotes if it holds a colon"
        raise KbcError("an assertion is one statement, with no keys", node.span, hint)
    text = as_text(node, "an assertion")
    return list(statements(text)) if isinstance(node, Scalar) else [text]


def _take(outline: Outline, section: str, key: Text, node: Node, file: Path, problems: Problems) -> None:
    before = len(problems.found)
    with problems.at(key.span):
        if section == "facts":
            outline.declarations[key.value] = read_declaration(key, node)
        elif section == "tables":
            outline.tables.append(read_entry(key, node, file))
        else:
            outline.sources.append((_source(key, node, file), key.span))
    if len(problems.found) > before and section == "facts":
        outline.broken.add(key.value)
    elif len(problems.found) > before:
        outline.whole = False


def _source(key: Text, node: Node, file: Path) -> Source:
    entries = as_entries(node, f"the source {key.value}")
    options = {name.value: as_text(value, name.value).value for name, value in entries}
    if unset := [name for name in ("plugin", "input") if name not in options]:
        hint = "a source is like: note: {plugin: recognizer, model: notes.safetensors, input: image}"
        raise KbcError(f"the source {key.value} names no {unset[0]}", hint=hint)
    return Source(key.value, options.pop("plugin"), options.pop("input"), options, file.parent)


def _check_labels(outline: Outline, problems: Problems) -> None:
    """Rules may name a fact by its label, so a label must point to one fact."""
    owners = {name: name for name in outline.declarations}
    for name, declaration in outline.declarations.items():
        label = declaration.fact.label
        if label and owners.setdefault(label, name) != name:
            message = f'"{label}" names both {owners[label]} and {name}'
            problems.add(message, declaration.key.span, "give each fact a label of its own")
