"""Text that knows where in its file it stands."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from kbc_grammar.diagnostics import Span

Locator = Callable[[int, int], Span]
"""Gives the place of the characters between two offsets."""


class Text(NamedTuple):
    """A piece of a larger text, which starts at `offset` in it."""

    value: str
    locate: Locator
    offset: int = 0

    @staticmethod
    def of_lines(value: str, place: Callable[[int, str], Span]) -> Text:
        """Text whose line number `n`, counted from 0, begins at `place(n, line)`."""
        lines = value.split("\n")
        starts = [0, *accumulate(len(line) + 1 for line in lines)]

        def locate(start: int, end: int) -> Span:
            number = min(bisect_right(starts, start), len(lines)) - 1
            first, inset = place(number, lines[number]), start - starts[number]
            length = min(end - start, len(lines[number]) - inset)
            return Span(first.file, first.line, first.column + inset, max(length, 1), first.source)

        return Text(value, locate)

    @staticmethod
    def of_file(value: str, file: str) -> Text:
        return Text.of_lines(value, lambda number, line: Span(file, number + 1, 1, source=line))

    @staticmethod
    def at(value: str, span: Span) -> Text:
        """Text that has one place as a whole, such as a spreadsheet's cell."""
        return Text(value, lambda start, end: span)

    @property
    def span(self) -> Span:
        return self.locate(self.offset, self.offset + len(self.value))

    def part(self, start: int, end: int) -> Text:
        return Text(self.value[start:end], self.locate, self.offset + start)

    def strip(self) -> Text:
        stripped = self.value.strip()
        inset = len(self.value) - len(self.value.lstrip()) if stripped else min(len(self.value), 1)
        return Text(stripped, self.locate, self.offset + inset)

    def lines(self, comments: bool = False) -> Iterator[Text]:
        """The lines that are not blank, stripped; those that start with `#` only if asked for."""
        start = 0
        for line in self.value.split("\n"):
            if line.strip() and (comments or not line.lstrip().startswith("#")):
                yield self.part(start, start + len(line)).strip()
            start += len(line) + 1
