"""The parts of a derivation, and how they look as plain text and as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from kbc_grammar.diagnostics import aligned, printable, width

Form: TypeAlias = Literal["cnf", "dnf"]

_COLUMNS = 100
_LATEX_COLUMNS = 60
_LATEX_CELL = 50
"""A longer cell is wrapped."""
_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "β": r"$\beta$",
}
_PREAMBLE = r"""\documentclass{article}
% For scripts other than Latin, run XeLaTeX with a font that has them; for Chinese, use the ctexart class.
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,longtable}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\begin{document}"""


class Grid(NamedTuple):
    """Rows of text, the heading first."""

    rows: Sequence[Sequence[str]]


class Formula(NamedTuple):
    """A normal form over the symbols of facts, with further groups after these if `omitted`."""

    form: Form
    groups: Sequence[Sequence[str]]
    omitted: bool = False
    times: Sequence[Sequence[str]] = ()
    """Clauses by which a DNF is yet to be multiplied."""


class Step(NamedTuple):
    title: str
    parts: Sequence[str | Grid | Formula]


def as_text(steps: Iterable[Step]) -> str:
    lines = []
    for number, step in enumerate(steps, 1):
        lines += ["", f"{number}. {step.title}"]
        for part in step.parts:
            lines += ["", *(f"   {line}".rstrip() for line in _text_lines(part))]
    return "\n".join(lines[1:])


def _text_lines(part: str | Grid | Formula) -> list[str]:
    if isinstance(part, Grid):
        return aligned(part.rows)
    if isinstance(part, Formula):
        first, *rest = _wrapped(_pieces(part), _COLUMNS)
        return [f"f = {first}", *(f"    {line}" for line in rest)]
    return _wrapped(printable(part).split(" "), _COLUMNS)


def as_latex(steps: Iterable[Step]) -> str:
    """A whole document. Whatever the names and values hold, they stay text in it."""
    lines = [_PREAMBLE]
    for step in steps:
        lines += ["", rf"\section{{{_escaped(step.title)}}}"]
        for part in step.parts:
            lines += ["", *_latex_lines(part)]
    return "\n".join([*lines, "", r"\end{document}"])


def _latex_lines(part: str | Grid | Formula) -> Iterator[str]:
    if isinstance(part, Grid):
        yield from _latex_tables(part)
    elif isinstance(part, Formula):
        lines = " \\\\\n&\\quad ".join(_wrapped(_pieces(part), _LATEX_COLUMNS))
        signs = str.maketrans({"∧": r"\land", "∨": r"\lor", "…": r"\dots"})
        formula = re.sub(r"(?<=[a-z])(\d+)", r"_{\1}", lines).translate(signs)
        yield from (r"\begin{align*}", f"f &= {formula}", r"\end{align*}")
    else:
        yield _escaped(part)


def _latex_tables(grid: Grid) -> Iterator[str]:
    """A grid that is wider than the page goes on in further tables, each with the first column again."""
    widths = [min(max(map(width, column)), _LATEX_CELL) for column in zip(*grid.rows, strict=True)]
    pages = [[0]]
    for column in range(1, len(widths)):
        if len(pages[-1]) > 1 and sum(widths[c] + 3 for c in [*pages[-1], column]) > _COLUMNS:
            pages.append([0])
        pages[-1].append(column)
    for page in pages:
        layout = "".join("l" if widths[column] < _LATEX_CELL else r"p{0.45\linewidth}" for column in page)
        heading, *body = (" & ".join(_escaped(row[column]) for column in page) + r" \\" for row in grid.rows)
        yield from (
            rf"\begin{{longtable}}{{{layout}}}",
            rf"{heading} \hline \endhead",
            *body,
            r"\end{longtable}",
        )


def _escaped(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in printable(text))


def _pieces(formula: Formula) -> list[str]:
    """A formula in the pieces between which a line may break."""
    outer, inner = ("∧", "∨") if formula.form == "cnf" else ("∨", "∧")
    alone = len(formula.groups) == 1 and not formula.omitted
    groups = [_joined(group, inner, bare=alone) for group in formula.groups] + ["…"] * formula.omitted
    pieces = [groups[0], *(f"{outer} {group}" for group in groups[1:])] if groups else ["1"]
    if formula.times and not alone:
        pieces[0], pieces[-1] = f"[{pieces[0]}", f"{pieces[-1]}]"
    return pieces + [f"∧ {_joined(clause, '∨')}" for clause in formula.times]


def _joined(symbols: Sequence[str], sign: str, bare: bool = False) -> str:
    text = f" {sign} ".join(symbols) or "1"
    return text if bare or len(symbols) < 2 else f"({text})"


def _wrapped(pieces: Sequence[str], columns: int) -> list[str]:
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if width(lines[-1]) + width(piece) < columns:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines
