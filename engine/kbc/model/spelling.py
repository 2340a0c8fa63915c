"""Cells and rules as text that the grammar reads back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from kbc.model.cells import Bound, Cell, Interval
from kbc.model.facts import Entry, Fact
from kbc.model.rules import Conditions, Outcome, Rule, Table
from kbc.model.values import FIRST_DAY, LAST_DAY, MISSING, Missing, Value, tidy_number
from kbc_grammar.quoting import quote

Language: TypeAlias = Literal["en", "zh"]


class _Words(NamedTuple):
    if_: str
    then: str
    else_: str
    and_: str
    or_: str
    not_: str
    in_: str


_WORDS = {
    "en": _Words("IF", "THEN", "ELSE", "AND", "OR", "not", "in"),
    "zh": _Words("如果", "则", "否则", "且", "或", "非", "属于"),
}


def spell_value(fact: Fact, value: Value | Missing) -> str:
    if value is MISSING:
        return "missing"
    return quote(value) if isinstance(value, str) else str(fact.external(value))


def spell_entry(fact: Fact, entry: Entry) -> str:
    """What a case or a caller says of a fact, as a grid's cell."""
    return spell_cell(fact, entry) if isinstance(entry, Cell) else spell_value(fact, entry)


def spell_name(fact: Fact, lang: Language = "en") -> str:
    return quote(fact.label if lang == "zh" and fact.label else fact.name)


def bounds(fact: Fact, interval: Interval) -> tuple[Bound | None, Bound | None]:
    """The ends of an interval as people write them. An end that the fact's range sets anyway is None."""
    ((least, most),) = fact.domain.intervals
    lower, upper = _ends(fact, interval)
    return (lower if interval.low > least else None), (upper if interval.high < most else None)


def _ends(fact: Fact, interval: Interval) -> tuple[Bound | None, Bound | None]:
    if fact.discrete and math.isfinite(interval.high) and abs(interval.high) < 2**53:
        return interval.lower, Bound(tidy_number(interval.high - 1), True)
    return interval.lower, interval.upper


def _interval(fact: Fact, interval: Interval) -> str:
    if _is_point(fact, interval):
        return spell_value(fact, tidy_number(interval.low))
    return _between(fact, *bounds(fact, interval))


def _is_point(fact: Fact, interval: Interval) -> bool:
    lower, upper = _ends(fact, interval)
    return bool(lower and upper and lower.number == upper.number)


def _between(fact: Fact, lower: Bound | None, upper: Bound | None) -> str:
    low, high = (spell_value(fact, bound.number) if bound else "" for bound in (lower, upper))
    if lower and upper:
        return f"{'(['[lower.closed]}{low}..{high}{')]'[upper.closed]}"
    if lower:
        return f">{'=' * lower.closed} {low}"
    return f"<{'=' * upper.closed} {high}" if upper else ""


def spell_domain(fact: Fact) -> str:
    """The domain of a numeric fact, in words."""
    kind = "a date such as 2026-12-31" if fact.kind == "date" else f"a {'whole ' * fact.integer}number"
    low, high = fact.range.whole() if fact.discrete else fact.range
    if fact.kind == "date":
        low, high = (low if low > FIRST_DAY else -math.inf), (high if high <= LAST_DAY else math.inf)
    limits = _between(fact, *_ends(fact, Interval(low, high)))
    return " ".join(filter(None, [kind, "in" if ".." in limits else "", limits]))


def _items(fact: Fact, cell: Cell) -> tuple[bool, list[str]]:
    """A cell as a list of tests, and whether it is their negation."""
    if cell.other or _is_punctured(fact, cell):
        return True, _items(fact, fact.domain - cell)[1] or ["missing"]
    names = _levels(fact, cell) if fact.levels else fact.listed(cell.symbols)
    items = [*map(quote, names)] or [_interval(fact, interval) for interval in cell.intervals]
    return False, items + ["missing"] * cell.missing


def _is_punctured(fact: Fact, cell: Cell) -> bool:
    """Whether a cell holds all numbers of a fact but for single ones."""
    if len(cell.intervals) < 2:
        return bool(cell.intervals) and cell.intervals == fact.domain.intervals
    holes = (fact.domain - cell).intervals
    return not fact.levels and len(holes) < len(cell.intervals) and all(_is_point(fact, h) for h in holes)


def _levels(fact: Fact, cell: Cell) -> list[str]:
    """The levels that make up the numbers of a cell, or none if it cuts through one."""
    levels = {name: fact.between([level]) for name, level in fact.levels.items()}
    inside = {name: level for name, level in levels.items() if not level - cell}
    return list(inside) if Cell.union(inside.values()).intervals == cell.intervals else []


def spell_cell(fact: Fact, cell: Cell) -> str:
    """A cell as a grid holds it: `red, green`, `not(red)`, `[1..5)`, `-`."""
    if cell.missing and not fact.domain - cell:
        return "-"
    negated, items = _items(fact, cell)
    return f"not({', '.join(items)})" + ", missing" * cell.missing if negated else ", ".join(items)


def spell_condition(fact: Fact, cell: Cell, lang: Language = "en") -> str:
    """A cell as a rule holds it: `size = large`, `size in {small, medium}`, `speed >= 900`."""
    name, words = spell_name(fact, lang), _WORDS[lang]
    negated, items = _items(fact, cell)
    if negated and cell.missing:
        return f"{name} {words.in_} {{not({', '.join(items)}), missing}}"
    if len(items) != 1:
        return f"{name} {f'{words.not_} ' * negated}{words.in_} {{{', '.join(items)}}}"
    if items[0][0] in "[(":
        return f"{name} {words.in_} {items[0]}"
    return f"{name} {items[0]}" if items[0][0] in "<>" else f"{name} {'!' * negated}= {items[0]}"


def spell_conditions(facts: Mapping[str, Fact], box: Conditions, lang: Language = "en") -> str:
    """Conditions joined by AND. A box with none is `-`, which any input meets."""
    tests = (spell_condition(facts[name], cell, lang) for name, cell in box.items())
    return f" {_WORDS[lang].and_} ".join(tests) or "-"


def spell_outcome(facts: Mapping[str, Fact], table: Table, outcome: Outcome, lang: Language = "en") -> str:
    pairs = zip((facts[name] for name in table.outputs), outcome, strict=True)
    settings = (f"{spell_name(fact, lang)} = {spell_value(fact, value)}" for fact, value in pairs)
    return f" {_WORDS[lang].and_} ".join(settings)


def spell_rule(facts: Mapping[str, Fact], table: Table, rule: Rule, lang: Language = "en") -> str:
    """A rule as one line of If-Then text. In English, a rule that was written so keeps its words."""
    if rule.written and (lang == "en" or not rule.boxes):
        return rule.written
    words, outcome = _WORDS[lang], spell_outcome(facts, table, rule.outcome, lang)
    if rule.otherwise:
        return f"{words.else_} {outcome}"
    boxes = [spell_conditions(facts, box, lang) for box in rule.boxes]
    premise = boxes[0] if len(boxes) == 1 else f" {words.or_} ".join(f"({box})" for box in boxes)
    return f"{words.if_} {premise} {words.then} {outcome}"
