"""The part of FEEL that decision tables need: literals, simple unary tests and names. Both ways."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

from lark import Lark, LarkError, Token, Transformer, v_args

from kbc.model.cells import Bound, Cell, Interval, after
from kbc.model.facts import Fact
from kbc.model.spelling import bounds
from kbc.model.values import NO_VALUE, Value, day_of, tidy_number

Constant: TypeAlias = str | bool | float | datetime.date

KEYWORDS = frozenset(
    [
        "and",
        "between",
        "else",
        "every",
        "external",
        "false",
        "for",
        "function",
        "if",
        "in",
        "instance",
        "not",
        "null",
        "of",
        "or",
        "return",
        "satisfies",
        "some",
        "then",
        "true",
    ]
)

_GRAMMAR = r"""
    tests: "-"?                            -> anything
         | test ("," test)*                -> any_of
         | "not" "(" test ("," test)* ")"  -> none_of
    ?test: "="? constant
         | "null"                          -> null
         | COMPARE constant                -> comparison
         | opening constant ".." constant closing -> interval
    !opening: "[" | "(" | "]"
    !closing: "]" | ")" | "["
    ?constant: NUMBER                      -> number
         | STRING                          -> string
         | TRUTH                           -> truth
         | ("date" "(" STRING ")" | "@" STRING) -> date
    NUMBER: /-?([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
    STRING: /"([^"\\]|\\.)*+"/s
    TRUTH: "true" | "false"
    COMPARE: /[<>]=?/
    %ignore /\s+|\/\/.*|\/\*(.|\n)*?\*\//
"""
_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{6})|(["'\\nrt]))""")
_WORDS = re.compile(r"[^\W\d]\w*( \w+)*")
_ENDLESS = "1e309"
"""Past every float. A range needs ends, and only a range keeps null out and still lets engines find gaps."""


class Range(NamedTuple):
    """A comparison or an interval. An end is None if there is none."""

    low: Constant | None
    high: Constant | None
    low_closed: bool
    high_closed: bool

    def interval(self) -> Interval:
        low = -math.inf if self.low is None else float(value_of(self.low))
        high = math.inf if self.high is None else float(value_of(self.high))
        return Interval(
            low if self.low_closed or math.isinf(low) else after(low),
            after(high) if self.high_closed else high,
        )


@dataclass(frozen=True)
class Tests:
    """Simple unary tests. None stands for `null`; `-` is the negation of nothing."""

    items: tuple[Constant | Range | None, ...] = ()
    negated: bool = True

    def constants(self) -> Iterator[Constant]:
        for item in self.items:
            yield from (end for end in (item[:2] if isinstance(item, Range) else [item]) if end is not None)

    def cell(self, fact: Fact) -> Cell:
        """The values of `fact` that pass, and `missing` if null does."""
        ranges = [item for item in self.items if isinstance(item, Range)]
        points = [value_of(item) for item in self.items if item is not None and not isinstance(item, Range)]
        if fact.numeric:
            ranges += [Range(point, point, True, True) for point in points]
            listed = fact.between((part.interval() for part in ranges), None in self.items)
        else:
            listed = Cell(fact.domain.symbols.intersection(points), missing=None in self.items)
        return (fact.domain | Cell(missing=True)) - listed if self.negated else listed


def value_of(constant: Constant) -> Value:
    """A constant as kbc holds it."""
    if isinstance(constant, bool):
        return str(constant).lower()
    if isinstance(constant, datetime.date):
        return day_of(constant)
    return constant if isinstance(constant, str) else tidy_number(constant)


@v_args(inline=True)
class _Meaning(Transformer[Token, Tests]):
    def anything(self) -> Tests:
        return Tests()

    def any_of(self, *items: Any) -> Tests:
        return Tests(items, negated=False)

    def none_of(self, *items: Any) -> Tests:
        return Tests(items)

    def null(self) -> None:
        return None

    def comparison(self, sign: str, end: Constant) -> Range:
        closed = "=" in sign
        return Range(None, end, False, closed) if "<" in sign else Range(end, None, closed, False)

    def interval(self, low_closed: bool, low: Constant, high: Constant, high_closed: bool) -> Range:
        return Range(low, high, low_closed, high_closed)

    def opening(self, bracket: str) -> bool:
        return bracket == "["

    def closing(self, bracket: str) -> bool:
        return bracket == "]"

    def number(self, digits: str) -> float:
        return float(digits)

    def string(self, quoted: str) -> str:
        return unescape(quoted[1:-1])

    def truth(self, word: str) -> bool:
        return word == "true"

    def date(self, quoted: str) -> datetime.date:
        return datetime.date.fromisoformat(quoted[1:-1])


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="tests", parser="lalr", transformer=_Meaning())


@lru_cache(4096)
def parse_tests(text: str) -> Tests | None:
    """What `text` tests, or None if it is any other FEEL."""
    try:
        tests: Any = _parser().parse(
            f"not({text[2:]}\n)" if text.startswith("!=") and "," not in text else text
        )
    except (LarkError, ValueError):
        return None
    return tests  # type: ignore[no-any-return]


def unescape(text: str) -> str:
    """The inside of a FEEL string as text. Two escapes may be the halves of one character."""

    def character(escape: re.Match[str]) -> str:
        short, long, sign = escape.groups()
        return {"n": "\n", "r": "\r", "t": "\t"}.get(sign, sign) if sign else chr(int(short or long, 16))

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16")


def escape(text: str) -> str:
    """Text as the inside of a FEEL string, which XML can hold whatever the text."""

    def character(char: str) -> str:
        if char.isprintable():
            return "\\" * (char in '"\\') + char
        return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):06x}"

    return "".join(map(character, text))


def is_name(text: str) -> bool:
    """Whether `text` can only be read as a name, whatever else a model defines."""
    return bool(_WORDS.fullmatch(text)) and KEYWORDS.isdisjoint(text.split())


def type_of(fact: Fact) -> str:
    if fact.numeric:
        return fact.kind
    return "boolean" if set(fact.values) == {"true", "false"} and not fact.open else "string"


def spell_constant(fact: Fact, value: Value) -> str:
    text = str(fact.external(value))
    return {"string": f'"{escape(text)}"', "date": f'date("{text}")'}.get(type_of(fact), text)


def spell_constants(fact: Fact, values: Iterable[Value]) -> str:
    return ", ".join(spell_constant(fact, value) for value in values)


def spell_tests(fact: Fact, cell: Cell) -> str:
    """A cell that is not empty, for a column whose input values are `spell_domain(fact)`."""
    if cell.other:
        others = spell_constants(fact, (value for value in fact.values if value not in cell.symbols))
        excluded = ", ".join(filter(None, [others, "null" * (not cell.missing)]))
        return f"not({excluded})" if excluded else "-"
    tests = [_range(fact, interval, *bounds(fact, interval)) for interval in cell.intervals]
    tests += [spell_constant(fact, value) for value in fact.listed(cell.symbols)]
    return ", ".join(tests + ["null"] * cell.missing)


def spell_domain(fact: Fact, null: bool = False) -> str:
    """The values of a fact, as a column lists them. A blank or a loose word is not "any other value"."""
    if not fact.open:
        return spell_tests(fact, fact.domain | Cell(missing=null))
    refused = spell_constants(fact, (text for text in (*NO_VALUE, *fact.words) if text not in fact.values))
    excluded = ", ".join(filter(None, [refused, "null" * (not null)]))
    return f"not({excluded})" if excluded else "-"


def _range(fact: Fact, interval: Interval, lower: Bound | None, upper: Bound | None) -> str:
    if not lower and not upper:
        whole = Fact(fact.name, fact.kind, integer=fact.integer)
        lower, upper = bounds(whole, interval)
        if fact.kind == "date" and not lower and not upper:
            lower = interval.lower
    elif fact.discrete and upper:  # Ranges that touch leave an engine no gap to see between 5 and 6.
        upper = interval.upper
    low, high = (spell_constant(fact, bound.number) if bound else "" for bound in (lower, upper))
    if lower and upper:
        return low if low == high else f"{'(['[lower.closed]}{low}..{high}{')]'[upper.closed]}"
    if lower:
        return f">{'=' * lower.closed} {low}"
    return f"<{'=' * upper.closed} {high}" if upper else f"[-{_ENDLESS}..{_ENDLESS}]"
