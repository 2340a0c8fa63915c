"""One column's cells become the codes of a fact's atoms."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kbc.model.cases import Codes, Column, Numbers
from kbc.model.cells import Cell, before
from kbc.model.facts import Fact
from kbc.model.values import MISSING, fold, natural_order, parse_date, parse_number, plain_number
from kbc.tables.notation import BLANKS, Notation, cell_text, read_symbol, tidy, without_stop
from kbc.tables.sheets import RawColumn
from kbc_grammar.diagnostics import KbcError

_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)\.0+")


@dataclass(frozen=True, eq=False)
class Coded:
    """A column's atoms, and the atom of each of its distinct cells."""

    raw: RawColumn
    column: Column
    atoms: Codes
    tidied: tuple[str, ...] = ()
    """What was read otherwise than it was written, by example."""
    merged: bool = False
    """Cells that differ in letter case were taken for one value."""

    def codes(self, out: Codes | None = None) -> Codes:
        return self.atoms.take(self.raw.codes, out=out, mode="clip")


def code_column(raw: RawColumn, fact: Fact) -> Coded:
    """Code the cells of a fact. A symbol that lists no values takes those of its cells."""
    if fact.numeric:
        return _code_numbers(raw, fact)
    return _code_listed(raw, fact) if fact.values else _code_found(raw, fact)


def _symbol_column(fact: Fact, atoms: list[int]) -> tuple[Column, Codes]:
    return Column(fact, fact.optional or len(fact.values) + fact.open in atoms), np.array(atoms, np.int32)


def _code_listed(raw: RawColumn, fact: Fact) -> Coded:
    literal = replace(fact, words={})
    atom = {value: code for code, value in enumerate(fact.values)}
    atoms, tidied = [], []
    refused: dict[int, KbcError] = {}
    for code, text in enumerate(raw.texts):
        try:
            entry = literal.read(read_symbol(fact, text))
        except KbcError as error:
            refused[code] = error
            if len(refused) > 20:
                break
            continue
        atoms.append(len(atom) + fact.open if entry is MISSING else atom.get(str(entry), len(atom)))
        tidied += [f'"{text}" as "{entry}"'] if entry is not MISSING and entry != text else []
    if refused:
        raise raw.refusal(refused, refused.__getitem__)
    return Coded(raw, *_symbol_column(fact, atoms), tuple(tidied[:1]))


def _code_found(raw: RawColumn, fact: Fact) -> Coded:
    """Spellings that differ only in letter case or width become the commonest of them."""
    listed = raw.header.categories.get(raw.position)
    texts = [match[1] if (match := _WHOLE.fullmatch(text)) else text for text in raw.texts]
    keys = texts if listed or _case_matters(texts) else [fold(without_stop(text)) for text in texts]
    ranked = sorted(
        zip(raw.counts.tolist(), texts, keys, strict=True), key=lambda it: (it[0], it[1].isascii(), it[1])
    )
    spelling = {key: text for _, text, key in ranked if text not in BLANKS}
    given = [value for value in map(tidy, listed.values) if value not in BLANKS] if listed else []
    values = tuple(dict.fromkeys([*given, *sorted(spelling.values(), key=natural_order)]))
    fact = replace(fact, values=values, ordered=fact.ordered or bool(listed and listed.ordered))
    atom = {value: code for code, value in enumerate(values)}
    atoms = [atom[spelling[key]] if key in spelling else len(atom) + fact.open for key in keys]
    changed = [
        (text, spelling[key])
        for text, key in zip(raw.texts, keys, strict=True)
        if spelling.get(key, text) != text
    ]
    tidied = tuple(f'"{text}" as "{value}"' for text, value in sorted(changed)[:3])
    return Coded(raw, *_symbol_column(fact, atoms), tidied, len(set(keys)) < len(set(texts)))


def _case_matters(texts: list[str]) -> bool:
    """Whether a column holds an alphabet in both cases, rather than `y` beside `Y`."""
    letters = {text for text in texts if len(text) == 1}
    return sum(letter.islower() and letter.upper() in letters for letter in letters) > 3


def _code_numbers(raw: RawColumn, fact: Fact) -> Coded:
    tidied: list[str] = []
    if isinstance(raw.values, list) or fact.kind == "date" or _names_are_numbers(fact):
        numbers = _read_numbers(raw, fact, tidied)
    else:
        numbers = raw.values
    if (outside := np.flatnonzero(_outside(fact, numbers))).size:
        raise raw.refusal(outside, lambda code: fact.refusal(cell_text(raw.values[code])))
    return Coded(raw, *Column.of_numbers(fact, numbers), tuple(tidied))


def _names_are_numbers(fact: Fact) -> bool:
    return any(parse_number(name) is not None for name in fact.levels)


def _outside(fact: Fact, numbers: Numbers) -> NDArray[np.bool_]:
    ((low, high),) = fact.domain.intervals
    return (numbers < low) | (numbers >= high) | (fact.discrete & (np.floor(numbers) < numbers))


def _read_numbers(raw: RawColumn, fact: Fact, tidied: list[str]) -> Numbers:
    """The number in each distinct cell. The name of a level stands for any one number in it."""
    literal = replace(fact, words={})
    notation = Notation(raw.header.decimal_mark).seeing(fact, raw.texts)
    plain = parse_date if fact.kind == "date" else plain_number
    numbers = np.empty(len(raw.texts))
    refused: dict[int, KbcError] = {}
    examples: dict[bool, str] = {}
    for code, text in enumerate(raw.texts):
        try:
            number = notation.value(literal, text)
            numbers[code] = _inside(literal.read(text)) if number is None else number
        except KbcError as error:
            refused[code] = error
            if len(refused) > 20:
                break
            continue
        if number is None or text in BLANKS or (blank := math.isnan(number)) in examples:
            continue
        if plain(text) is None:
            examples[blank] = f'"{text}" as {"missing" if blank else fact.external(number)}'
    if refused:
        raise raw.refusal(refused, refused.__getitem__)
    tidied += examples.values()
    return numbers


def _inside(entry: object) -> float:
    if not isinstance(entry, Cell):
        return entry if isinstance(entry, int | float) else math.nan
    low, high = entry.intervals[0]
    return low if math.isfinite(low) else math.floor(before(high)) if math.isfinite(high) else 0
