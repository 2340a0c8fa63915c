"""The keys of an entry of `tables:`, apart from its cases or rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kbc.model.evidence import Settings
from kbc.model.knowledge import Reading
from kbc.model.rules import Hit
from kbc.model.values import parse_number
from kbc_grammar.diagnostics import KbcError, Problems, Span
from kbc_grammar.document import List, Node, Scalar, as_choice, as_fields, as_flag, as_items, as_text
from kbc_grammar.text import Text

_OF_CASES = ("reduct", "precision", "prune", "id", "weight")
_OF_RULES = ("hit",)
KEYS = ("decides", "cases", "rules", "undecided", *_OF_RULES, *_OF_CASES, "ignore", "sheet", "encoding")


@dataclass(frozen=True)
class TableEntry:
    name: str
    span: Span
    file: Path
    induced: bool
    body: Text
    """A grid, If-Then text, or the path of a file."""
    decides: tuple[Text, ...]
    reading: Reading
    hit: Hit | None
    settings: Settings
    fields: Mapping[str, Node]


def read_entry(key: Text, node: Node, file: Path) -> TableEntry:
    problems = Problems()
    fields = as_fields(node, f"the table {key.value}", KEYS, problems)
    induced = "cases" in fields
    if induced == ("rules" in fields) and not problems.found:
        hint = "`cases:` are examples to find rules in; `rules:` are kept as written"
        problems.add(f"the table {key.value} needs either cases or rules", key.span, hint)
    problems.raise_any()
    for name in _OF_RULES if induced else _OF_CASES:
        if name in fields:
            kind = "rules" if induced else "cases"
            problems.add(f"{name} applies to a table of {kind} only", fields[name].span, "delete this key")
    parts: dict[str, Any] = {}
    readers = {"body": _body, "decides": _decides, "reading": _reading, "hit": _hit, "settings": _settings}
    for name, read in readers.items():
        with problems.at():
            parts[name] = read(fields)
    problems.raise_any()
    return TableEntry(key.value, key.span, file, induced, fields=fields, **parts)


def names_in(node: Node | None, what: str) -> tuple[Text, ...]:
    """A YAML list of names, or one line of them with commas between."""
    if node is None or isinstance(node, List):
        return tuple(as_text(item, what) for item in (as_items(node) if node else ()))
    text, names, start = as_text(node, what), [], 0
    for name in text.value.split(","):
        names.append(text.part(start, start + len(name)).strip() if name != text.value else text)
        start += len(name) + 1
    return tuple(name for name in names if name.value)


def _body(fields: Mapping[str, Node]) -> Text:
    name = "cases" if "cases" in fields else "rules"
    node = fields[name]
    if isinstance(node, List) or (isinstance(node, Scalar) and node.folded):
        hint = f"write `{name}: |`, and under it one row to a line"
        raise KbcError(f"YAML does not keep the lines of these {name} as they stand", node.span, hint)
    return as_text(node, name)


def _decides(fields: Mapping[str, Node]) -> tuple[Text, ...]:
    return names_in(fields.get("decides"), "an output")


def _reading(fields: Mapping[str, Node]) -> Reading:
    def text(name: str) -> str | None:
        return as_text(fields[name], name).value if name in fields else None

    ignore = tuple(name.value for name in names_in(fields.get("ignore"), "a column"))
    return Reading((), text("id"), text("weight"), ignore, text("sheet"), text("encoding"))


def _hit(fields: Mapping[str, Node]) -> Hit | None:
    return read_hit(fields["hit"]) if "hit" in fields else None


def read_hit(node: Node) -> Hit:
    return Hit(as_choice(node, "hit", list(Hit)))


def _settings(fields: Mapping[str, Node]) -> Settings:
    names = tuple(name.value for name in names_in(fields.get("reduct"), "a fact"))
    reduct: Literal["shortest", "cheapest"] | tuple[str, ...] | None = names if "reduct" in fields else None
    if isinstance(fields.get("reduct"), Scalar) and names[0].lower() in ("shortest", "cheapest"):
        reduct = "shortest" if names[0].lower() == "shortest" else "cheapest"
    precision = parse_number(as_text(fields["precision"], "precision").value) if "precision" in fields else 1
    if precision is None or not 0.5 < precision <= 1:
        hint = "0.9 allows rules that are right on nine cases in ten"
        raise KbcError("precision is a number above 0.5 and at most 1", fields["precision"].span, hint)
    prune = "prune" in fields and as_flag(fields["prune"], "prune")
    return Settings(reduct, precision, prune)
