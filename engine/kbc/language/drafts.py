"""A table's grid or If-Then text, parsed, while the domains of its facts are still unknown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kbc.language.entries import TableEntry, read_hit
from kbc.model.rules import Hit
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError, Span
from kbc_grammar.document import Scalar
from kbc_grammar.syntax import Formula, Term, Test
from kbc_grammar.text import Text


class Mention(NamedTuple):
    """A test of a fact, with the text that it was parsed from."""

    fact: str
    test: Test
    text: Text


class Setting(NamedTuple):
    term: Term
    text: Text


@dataclass(frozen=True)
class Row:
    """A row of a grid, whose mentions must all hold, or a rule, whose `premise` joins them."""

    text: Text
    mentions: Sequence[Mention]
    settings: Mapping[str, Setting]
    premise: Formula | None = None
    written: str = ""
    otherwise: bool = False
    name: str = ""
    weight: Text | None = None


@dataclass
class Draft:
    entry: TableEntry
    hit: Hit | None
    inputs: dict[str, Span] = field(default_factory=dict)
    """Each fact that it reads, and where it is first named."""
    outputs: dict[str, Span] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def state_hit(self, term: Term, text: Text) -> None:
        hit = read_hit(Scalar(text.part(term.start, term.end)._replace(value=term.text)))
        if self.hit not in (None, hit):
            raise KbcError(f"this table's hit policy is {self.hit} already", text.span, "keep one of the two")
        self.hit = hit

    def names_missing(self) -> set[str]:
        """The facts for which a cell says `missing`."""
        mentions = (mention for row in self.rows for mention in row.mentions)
        return {name for name, test, _ in mentions if any(term.is_missing for term, _ in syntax.terms(test))}
