"""The syntax tree of cells and statements. Offsets count from the start of the text that was parsed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True, slots=True)
class Term:
    """A name or a value. In quotes, it is never a keyword."""

    text: str
    quoted: bool
    start: int
    end: int

    @property
    def is_any(self) -> bool:
        return not self.quoted and self.text in ("-", "–", "—")

    @property
    def is_missing(self) -> bool:
        return not self.quoted and self.text.lower() in ("missing", "?")


@dataclass(frozen=True, slots=True)
class Between:
    """An interval, or with one end a comparison."""

    low: Term | None
    high: Term | None
    low_closed: bool = False
    high_closed: bool = False


@dataclass(frozen=True, slots=True)
class AnyOf:
    tests: tuple[Test, ...]


@dataclass(frozen=True, slots=True)
class NoneOf:
    test: Test
    bare: bool = False
    """Written without parentheses."""


Test: TypeAlias = Term | Between | AnyOf | NoneOf


@dataclass(frozen=True, slots=True)
class Condition:
    fact: Term
    test: Test


@dataclass(frozen=True, slots=True)
class Junction:
    kind: Literal["and", "or"]
    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: Formula


Formula: TypeAlias = Condition | Junction | Not
ALWAYS = Junction("and", ())


@dataclass(frozen=True, slots=True)
class IfThen:
    """A rule, or with no premise an ELSE."""

    premise: Formula | None
    settings: tuple[tuple[Term, Term], ...]


@dataclass(frozen=True, slots=True)
class Heading:
    """`HIT first` or `TABLE series`."""

    keyword: Literal["hit", "table"]
    term: Term


@dataclass(frozen=True, slots=True)
class Claim:
    premise: Formula
    conclusion: Formula


def terms(test: Test) -> Iterator[tuple[Term, bool]]:
    """Each term of a test, and whether it is an end of an interval."""
    match test:
        case Term():
            yield test, False
        case Between(low, high):
            yield from ((end, True) for end in (low, high) if end)
        case AnyOf(tests):
            for part in tests:
                yield from terms(part)
        case NoneOf(part):
            yield from terms(part)


def conditions(formula: Formula) -> Iterator[Condition]:
    match formula:
        case Condition():
            yield formula
        case Junction(_, parts):
            for part in parts:
                yield from conditions(part)
        case Not(part):
            yield from conditions(part)
