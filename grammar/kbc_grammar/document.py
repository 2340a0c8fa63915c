"""YAML as a tree of text with positions. No scalar is ever converted: `no` and `010` stay as typed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import yaml

from kbc_grammar.diagnostics import KbcError, Problems, Span, did_you_mean
from kbc_grammar.text import Text

NESTING = 20
"""How deep lists and mappings may stand in each other."""
NODES = 500_000
"""The keys, values, lists and mappings of one file. A grid or a text of rules is one value."""

_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_QUOTE_IT = 'put text that starts with a sign or a bracket, or holds a colon, in quotes: ">= 5", "[1..5)"'


@dataclass(frozen=True)
class Scalar:
    text: Text
    folded: bool = False
    """It is written on several lines that YAML has joined into one."""

    @property
    def span(self) -> Span:
        return self.text.span


@dataclass(frozen=True)
class List:
    span: Span
    items: list[Node] = field(default_factory=list)


@dataclass(frozen=True)
class Map:
    span: Span
    entries: dict[str, tuple[Text, Node]] = field(default_factory=dict)


Node: TypeAlias = Scalar | List | Map


def read_document(source: str, file: str, problems: Problems) -> Node:
    """The one document of a YAML file. What YAML would silently change or drop is a problem."""
    reader = _Reader(source, file, problems)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        span = reader.place(error.problem_mark)
        opened = error.context_mark and error.context_mark.line + 1
        related = f" ({error.context} that starts on line {opened})" if opened and opened != span.line else ""
        hint = f"check the indentation; {_QUOTE_IT}"
        if "\t" in span.source:
            hint = "indent with spaces, not tabs"
        elif span.source.lstrip().startswith("|"):
            hint = "write `cases: |` or `rules: |`, and indent each row and each comment under it alike"
        raise KbcError(f"this is not valid YAML: {error.problem}{related}", span, hint) from None
    except yaml.reader.ReaderError as error:
        line = source.encode()[: error.position].count(b"\n") + 1
        raise KbcError("a control character cannot stand in YAML", Span(file, line), "delete it") from None


class _Reader:
    def __init__(self, source: str, file: str, problems: Problems) -> None:
        self.file, self.problems = file, problems
        self.lines, self.nodes = _LINE_BREAK.split(source), 0
        self.events: Iterator[Any] = yaml.parse(source, Loader=yaml.CBaseLoader)

    def place(self, mark: Any, length: int = 1) -> Span:
        return Span(self.file, mark.line + 1, mark.column + 1, length, self._line(mark.line))

    def _line(self, number: int) -> str:
        return self.lines[number] if number < len(self.lines) else ""

    def document(self) -> Node:
        roots = [self._node(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        roots = [root for root in roots if not is_blank(root)]
        if len(roots) > 1:
            self.problems.add("a second document starts here", roots[1].span, "move it to a file of its own")
        return roots[0] if roots else Map(Span(self.file))

    def _node(self, event: Any, depth: int) -> Node:
        span = self.place(event.start_mark)
        if depth > NESTING:
            raise KbcError(f"this is nested more than {NESTING} deep", span)
        self.nodes += 1
        if self.nodes > NODES:
            hint = "split it into several files, and write cases and rules as grids"
            raise KbcError(f"too many keys and values in this file: the limit is {NODES:,}", span, hint)
        if event.anchor is not None:
            self.problems.add(
                "YAML takes this for an anchor or an alias, which kbc has none of", span, _QUOTE_IT
            )
        elif event.tag is not None:
            self.problems.add("YAML takes this for a tag and would drop it", span, _QUOTE_IT)
        if isinstance(event, yaml.SequenceStartEvent):
            return List(span, list(self._children(depth)))
        if isinstance(event, yaml.MappingStartEvent):
            children = list(self._children(depth))
            return self._mapping(span, children[::2], children[1::2])
        return self._scalar(event, span) if isinstance(event, yaml.ScalarEvent) else Scalar(Text.at("", span))

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, span: Span, keys: list[Node], values: list[Node]) -> Map:
        mapping = Map(span)
        for key, value in zip(keys, values, strict=True):
            if not isinstance(key, Scalar):
                self.problems.add("a key must be text", key.span, _QUOTE_IT)
            elif earlier := mapping.entries.get(key.text.value):
                hint = f"it first stands on line {earlier[0].span.line}; keep one of the two"
                self.problems.add(f'"{key.text.value}" is given twice', key.span, hint)
            else:
                mapping.entries[key.text.value] = key.text, value
        return mapping

    def _scalar(self, event: Any, span: Span) -> Scalar:
        if event.style == ">" and not event.value:
            self.problems.add("YAML takes this for empty text", span, _QUOTE_IT)
        if event.style == "|":

            def place(number: int, line: str) -> Span:
                source = self._line(span.line + number)
                return Span(self.file, span.line + number + 1, len(source) - len(line) + 1, source=source)

            return Scalar(Text.of_lines(event.value, place))
        folded = event.end_mark.line > event.start_mark.line and "\n" not in event.value.strip()
        column = span.source.find(event.value, span.column - 1, span.column + len(event.value))
        if column < 0:
            return Scalar(Text.at(event.value, span), folded)
        start = Span(self.file, span.line, column + 1, source=span.source)
        return Scalar(Text.of_lines(event.value, lambda number, line: start), folded)


def is_blank(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.text.value.strip()


def as_text(node: Node, what: str) -> Text:
    """A scalar that is not blank. `[0..1]` without quotes, which YAML takes for a list, is one too."""
    if (
        isinstance(node, List)
        and len(node.items) == 1
        and node.span.source[node.span.column - 1 :][:1] == "["
    ):
        (item,) = node.items
        if isinstance(item, Scalar) and ".." in item.text.value:
            return Text(f"[{item.text.value}]", item.text.locate, 0)
    if not isinstance(node, Scalar):
        raise KbcError(f"{what} must be text, not a list or a mapping", node.span, _QUOTE_IT)
    if is_blank(node):
        raise KbcError(f"{what} is blank", node.span, 'inside { }, put a list in quotes: "small, medium"')
    return node.text


def as_items(node: Node) -> list[Node]:
    """The items of a list. Anything else is a list of one, and a blank a list of none."""
    return node.items if isinstance(node, List) else [] if is_blank(node) else [node]


def as_entries(node: Node, what: str) -> list[tuple[Text, Node]]:
    """The keys and values of a mapping. A blank has none."""
    if not isinstance(node, Map) and not is_blank(node):
        raise KbcError(f"{what} must be a mapping", node.span, "write `key: value`, one to a line")
    return list(node.entries.values()) if isinstance(node, Map) else []


def as_fields(node: Node, what: str, keys: Collection[str], problems: Problems) -> dict[str, Node]:
    """A mapping whose keys are among `keys`, in any letter case."""
    fields: dict[str, Node] = {}
    for key, value in as_entries(node, what):
        name = key.value.lower()
        if name not in keys:
            hint = did_you_mean(name, keys, "its keys are")
            if is_blank(value) and "{" in key.span.source:
                hint += '\ninside { }, put a list in quotes: {values: "pass, fail"}'
            problems.add(f'"{key.value}" is not a key of {what}', key.span, hint)
        elif fields.setdefault(name, value) is not value:
            problems.add(f'"{key.value}" is given twice', key.span, "keep one of the two")
    return fields


def as_choice(node: Node, what: str, choices: Collection[str]) -> str:
    text = as_text(node, what)
    choice = " ".join(text.value.lower().replace("_", " ").split())
    if choice not in choices:
        hint = did_you_mean(choice, choices, f"{what} is one of")
        raise KbcError(f'"{text.value}" is not a choice for {what}', text.span, hint)
    return choice


def as_flag(node: Node, what: str) -> bool:
    return as_choice(node, what, ("true", "false", "yes", "no")) in ("true", "yes")
