"""What kbc says about bad input: what is wrong, where, and how to mend it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

_EXCERPT = 140
_MOST_SHOWN = 50
_MOST_COMPARED = 200


@dataclass(frozen=True, slots=True)
class Span:
    """A place in a file. Lines and columns count from 1; 0 means that the place is not that exact."""

    file: str
    line: int = 0
    column: int = 0
    length: int = 0
    source: str = ""
    """The whole line, if it can be shown."""

    def __str__(self) -> str:
        return ":".join([self.file, *(str(number) for number in (self.line, self.column) if number)])

    def excerpt(self) -> list[str]:
        """The source line, cut to what a terminal holds, with carets under the place."""
        if not self.source.strip():
            return []
        start = max(self.column - 1, 0)
        skipped = max(len(self.source) - len(self.source.lstrip()), start - _EXCERPT // 2)
        line = printable(self.source[skipped : skipped + _EXCERPT].rstrip())
        if not self.column or not self.length:
            return [line]
        start = max(start - skipped, 0)
        carets = "^" * max(width(line[start : start + self.length]), 1)
        return [line, " " * width(line[:start]) + carets]


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One thing that is wrong with the input, or worth knowing about it."""

    message: str
    span: Span | None = None
    hint: str = ""
    severity: Literal["error", "warning", "note"] = "error"
    related: tuple[Span, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.severity}: {printable(self.message)}"]
        for span in ([self.span] if self.span else []) + list(self.related):
            lines += [f"  {printable(str(span))}", *(f"    {line}" for line in span.excerpt())]
        return "\n".join(lines + [f"  {printable(line)}" for line in self.hint.splitlines()])

    def to_json(self) -> dict[str, object]:
        place = self.span and {"file": self.span.file, "line": self.span.line, "column": self.span.column}
        return {"severity": self.severity, "message": self.message, "hint": self.hint, **(place or {})}


class KbcError(ValueError):
    """The input cannot be used. It holds every error found, and its text shows them."""

    def __init__(self, problem: str | Iterable[Diagnostic], span: Span | None = None, hint: str = "") -> None:
        self.diagnostics = (Diagnostic(problem, span, hint),) if isinstance(problem, str) else tuple(problem)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        rest = len(self.diagnostics) - _MOST_SHOWN
        shown = [str(diagnostic) for diagnostic in self.diagnostics[:_MOST_SHOWN]]
        return "\n\n".join(shown + [f"... and {rest:,} more"] * (rest > 0))


class Problems:
    """Collects errors, so that one run reports them all."""

    def __init__(self) -> None:
        self.found: list[Diagnostic] = []

    def add(self, message: str, span: Span | None = None, hint: str = "") -> None:
        self.found.append(Diagnostic(message, span, hint))

    @contextmanager
    def at(self, span: Span | None = None) -> Iterator[None]:
        """Keep a `KbcError` from the block and go on after it. An error with no place gets `span`."""
        try:
            yield
        except KbcError as error:
            self.found += [found if found.span else replace(found, span=span) for found in error.diagnostics]

    def raise_any(self) -> None:
        """Raise what was collected, in the order of the files."""
        if self.found:
            raise KbcError(sorted(dict.fromkeys(self.found), key=_position))


def _position(diagnostic: Diagnostic) -> tuple[str, int, int]:
    span = diagnostic.span or Span("")
    return span.file, span.line, span.column


def width(text: str) -> int:
    """The columns that `text` takes in a terminal or an editor."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def printable(text: str) -> str:
    """One line of users' text, with nothing in it that a terminal would take for a command."""
    if text.isprintable():
        return text
    return "".join(
        " " if char.isspace() else "\ufffd" if unicodedata.category(char) in ("Cc", "Cs") else char
        for char in text
    )


def aligned(rows: Iterable[Iterable[object]]) -> list[str]:
    """Rows as lines, with their cells in columns."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(cell + " " * (room - width(cell)) for cell, room in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def braced(names: Iterable[str]) -> str:
    """A set of facts: `{size, stacker}`."""
    return "{" + ", ".join(names) + "}"


def listed(words: Iterable[object], most: int = 12) -> str:
    """A comma list that stops after `most` words."""
    texts = [str(word) for word in words]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """`1 rule`, `1,200 rules`."""
    return f"{count:,} {noun}" + "s" * (count != 1)


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` most likely misspells."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    word = word[:200].casefold()
    rivals = list(folded)
    if len(rivals) > _MOST_COMPARED:  # Comparing is slow, and one slip leaves a half of the word whole.
        start, end = word[: len(word) // 2], word[(len(word) + 1) // 2 :]
        rivals = [choice for choice in rivals if choice.startswith(start) or choice.endswith(end)]
        rivals.sort(key=lambda choice: len(set(choice) ^ set(word)) + abs(len(choice) - len(word)))
    close = get_close_matches(word, rivals[:_MOST_COMPARED], n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str], intro: str) -> str:
    """A hint that offers the nearest choice and lists them all after `intro`."""
    known = list(choices)
    close = nearest(word, known)
    return (f'did you mean "{close}"?\n' if close else "") + f"{intro}: {listed(known) or 'none'}"
