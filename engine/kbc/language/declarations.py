"""The entries of `facts:`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, cast

from kbc.language.cells import cell_of
from kbc.model.cells import Cell, Interval
from kbc.model.facts import Fact, Kind
from kbc.model.spelling import spell_cell
from kbc.model.values import parse_date, parse_number
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Problems
from kbc_grammar.document import (
    List,
    Map,
    Node,
    Scalar,
    as_choice,
    as_entries,
    as_fields,
    as_flag,
    as_text,
    is_blank,
)
from kbc_grammar.parser import parse_cell, parse_values
from kbc_grammar.text import Text

KEYS = ("label", "type", "values", "open", "range", "integer", "levels", "unit", "words", "optional", "cost")
_TEXTS = ("label", "unit")
_OF_SYMBOLS = ("values", "open")
_OF_NUMBERS = ("range", "integer", "levels")
_OTHER_TYPES = {
    **dict.fromkeys(("bool", "boolean"), 'write `values: "true, false"` instead'),
    **dict.fromkeys(("int", "integer"), "write `integer: true` instead"),
}


@dataclass(frozen=True)
class Declaration:
    """A fact as its entry gives it."""

    fact: Fact
    key: Text
    fixed: bool
    """The entry gives a domain. Otherwise it only describes a fact whose domain is inferred."""
    typed: bool
    """The entry says what kind of fact it is."""
    words: Mapping[str, Node]

    def with_words(self, fact: Fact) -> Fact:
        """`fact`, whose domain is now known, with this entry's loose words."""
        problems, words = Problems(), {}
        for word, node in self.words.items():
            with problems.at(node.span):
                if word in fact.values or word in fact.levels:
                    raise KbcError(f'"{word}" is a value of {fact.name} already', hint="choose another word")
                items = node.items if isinstance(node, List) and len(node.items) > 1 else [node]
                texts = [as_text(item, f'the meaning of "{word}"') for item in items]
                words[word] = Cell.union(cell_of(fact, parse_cell(text), text) for text in texts)
                if not words[word]:
                    raise KbcError(f'"{word}" stands for no value')
        problems.raise_any()
        return replace(fact, words={**fact.words, **words})


def read_declaration(key: Text, node: Node) -> Declaration:
    if not isinstance(node, Map) and not is_blank(node):
        hint = f'write {key.value}: {{values: "yes, no"}} for symbols, or {{range: "[0..100]"}} for a number'
        raise KbcError(f"the fact {key.value} needs keys, such as `values:` or `range:`", node.span, hint)
    problems = Problems()
    fields = as_fields(node, f"the fact {key.value}", KEYS, problems)
    fact, words = Fact(key.value), {}
    with problems.at(key.span):
        fact = replace(fact, kind=_kind(fields))
    for name in fields.keys() & {*_TEXTS, "open", "integer", "optional"}:
        with problems.at():
            plain: Any = as_text(fields[name], name).value if name in _TEXTS else as_flag(fields[name], name)
            fact = replace(fact, **{name: plain})
    problems.raise_any()
    for name, read in (("cost", _cost), ("values", _values), ("range", _range), ("levels", _levels)):
        if name in fields:
            with problems.at(fields[name].span):
                fact = read(fact, fields[name])
    if "words" in fields:
        with problems.at():
            words = {word.value: meaning for word, meaning in as_entries(fields["words"], "words")}
    problems.raise_any()
    fixed = fact.numeric or "values" in fields
    declaration = Declaration(fact, key, fixed, fixed or "type" in fields or fact.open, words)
    return replace(declaration, fact=declaration.with_words(fact)) if fixed else declaration


def _kind(fields: Mapping[str, Node]) -> Kind:
    symbolic = [name for name in _OF_SYMBOLS if name in fields]
    numeric = [name for name in _OF_NUMBERS if name in fields]
    if "type" in fields:
        if hint := _OTHER_TYPES.get(as_text(fields["type"], "type").value.lower(), ""):
            raise KbcError("a type is symbol, number or date", fields["type"].span, hint)
        kind = cast(Kind, as_choice(fields["type"], "type", ("symbol", "number", "date")))
    else:
        kind = "symbol" if symbolic or not numeric else "date" if _has_dates(fields) else "number"
    for name in numeric if kind == "symbol" else symbolic:
        hint = "symbols have values and open; numbers and dates have range, integer and levels"
        raise KbcError(f"a fact of {kind}s has no {name}", fields[name].span, hint)
    return kind


def _has_dates(fields: Mapping[str, Node]) -> bool:
    nodes = [fields["range"]] if "range" in fields else []
    if "levels" in fields and not isinstance(fields["levels"], Scalar):
        nodes += [node for _, node in as_entries(fields["levels"], "levels")]
    tests = [parse_cell(_interval_text(node, "an interval")) for node in nodes[:1]]
    return any(parse_date(term.text) is not None for test in tests for term, _ in syntax.terms(test))


def _cost(fact: Fact, node: Node) -> Fact:
    cost = parse_number(as_text(node, "cost").value)
    if cost is None or cost < 0:
        raise KbcError("a cost is a number from 0 up", hint="it says how dear the fact is to find out")
    return replace(fact, cost=cost)


def _values(fact: Fact, node: Node) -> Fact:
    if isinstance(node, List) and len(node.items) == 1 and " < " in as_text(node.items[0], "a value").value:
        node = node.items[0]
    if isinstance(node, List):
        texts, ordered = [as_text(item, "a value") for item in node.items], False
    else:
        text = as_text(node, "values")
        terms, ordered = parse_values(text)
        texts = [text.part(term.start, term.end)._replace(value=term.text) for term in terms]
    seen: set[object] = set()
    for text in texts:
        if text.value in seen:
            raise KbcError(f'"{text.value}" is listed twice', text.span, "keep one of the two")
        seen.add(text.value)
    if not texts and not fact.open:
        raise KbcError(f"{fact.name} has no values", hint="list them, or leave `values` out")
    return replace(fact, values=tuple(text.value for text in texts), ordered=ordered)


def _interval_text(node: Node, what: str) -> Text:
    if isinstance(node, List) and len(node.items) > 1:
        raise KbcError(f"{what} is no list", node.span, 'write "[0..100]", with two dots between its ends')
    return as_text(node, what)


def _interval(fact: Fact, node: Node, what: str) -> Interval:
    text = _interval_text(node, what)
    cell = cell_of(fact, parse_cell(text), text)
    if len(cell.intervals) != 1 or cell.missing:
        raise KbcError(f"{what} must be one interval", text.span, 'such as "[0..100]" or ">= 0"')
    return cell.intervals[0]


def _range(fact: Fact, node: Node) -> Fact:
    return replace(fact, range=_interval(fact, node, "a range"))


def _levels(fact: Fact, node: Node) -> Fact:
    if isinstance(node, Scalar):
        as_choice(node, "levels, unless a mapping of names to intervals,", ("auto",))
        return replace(fact, auto_levels=True)
    problems, parts = Problems(), []
    for name, interval in as_entries(node, "levels"):
        with problems.at():
            parts.append((_interval(fact, interval, f"the level {name.value}"), name))
    problems.raise_any()
    parts.sort(key=lambda part: part[0])
    hint = "each value in the range must lie in exactly one level"
    for (lower, below), (upper, above) in pairwise(parts):
        if shared := Cell.of_intervals([lower]) & Cell.of_intervals([upper]):
            overlap = f"the levels {below.value} and {above.value} overlap at {spell_cell(fact, shared)}"
            problems.add(overlap, above.span, hint)
    if gap := fact.domain - Cell.of_intervals(interval for interval, _ in parts):
        hint += "\n`range:` says where the values end, and `integer: true` that they are whole"
        problems.add(f"no level of {fact.name} holds {spell_cell(fact, gap)}", node.span, hint)
    problems.raise_any()
    return replace(fact, levels={name.value: interval for interval, name in parts})
