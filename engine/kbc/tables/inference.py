"""What kind of fact a column holds, when nothing declares it."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from kbc.model.facts import Fact
from kbc.model.values import fold, plain_number
from kbc.tables.layout import DECLARE_IT
from kbc.tables.notation import FEW, NO_NUMBER, date_readings, is_number, numbers_prevail, split_unit
from kbc.tables.sheets import RawColumn
from kbc_grammar.diagnostics import KbcError

_PADDED = re.compile(r"[+-]?0[0-9]")
_BOOKED = re.compile(r"\((.+)\)|(.+)-")
_DIGIT = re.compile(r"\d")


def as_symbols_hint(name: str) -> str:
    return f"if its values are symbols, give {name} `type: symbol` {DECLARE_IT}"


def infer_kind(raw: RawColumn, fact: Fact, output: bool) -> Fact:
    """`fact` with the kind, and perhaps the unit, that its cells show. A symbol has no values yet."""
    if raw.position in raw.header.categories or raw.blank().all():
        return fact
    if not isinstance(raw.values, list):
        return replace(fact, kind="number")
    filled = {
        code: text
        for code, text in enumerate(raw.values)
        if text[:1].isdigit() or fold(text) not in NO_NUMBER
    }
    digits = {code: text for code, text in filled.items() if _DIGIT.search(text)}
    numbers = {code for code, text in digits.items() if is_number(text)}
    words = filled.keys() - numbers
    _refuse_booked(raw, fact, {code: filled[code] for code in words} if numbers else {})
    if numbers_prevail(raw.counts[list(numbers)].tolist(), raw.counts[list(words)].tolist(), output):
        if _are_codes(raw, {code: filled[code] for code in sorted(numbers)}, fact.name):
            return fact
        _refuse_strays(raw, fact, words, "number")
        return replace(fact, kind="number")
    dates = {code for code, text in digits.items() if code not in numbers and date_readings(text)}
    if dates and (2 * len(dates) > len(filled)):
        _refuse_strays(raw, fact, filled.keys() - dates, "date")
        return replace(fact, kind="date")
    if len(digits) == len(filled) and (unit := _common_unit(list(filled.values()))):
        return replace(fact, kind="number", unit=unit)
    if fact.unit and any(split_unit(text)[1] for text in digits.values()):
        return replace(fact, kind="number")
    return fact


def _refuse_booked(raw: RawColumn, fact: Fact, words: dict[int, str]) -> None:
    """Among numbers, `(5)` and `5-` may be an accountant's -5."""
    if words and all(
        (match := _BOOKED.fullmatch(text)) and is_number(match[1] or match[2]) for text in words.values()
    ):
        hint = f"if it is negative, write a minus before it\n{as_symbols_hint(fact.name)}"
        raise raw.refusal(
            words, lambda code: KbcError(f'"{words[code]}" stands in a column of numbers', hint=hint)
        )


def _are_codes(raw: RawColumn, numbers: dict[int, str], name: str) -> bool:
    """Whether digits such as `007` are codes. Padded amounts are many, and one of them is zero."""
    if not all(text.isascii() and text.isdigit() for text in numbers.values()):
        return False
    odd = [
        code
        for code, text in numbers.items()
        if (text[0] == "0" or len(text) > 15) and plain_number(text) is None
    ]
    if not odd:
        return False
    spellings: dict[str, list[str]] = {}
    for text in numbers.values():
        spellings.setdefault(text.lstrip("0"), []).append(text)

    def twice(code: int) -> KbcError:
        other = next(text for text in spellings[numbers[code].lstrip("0")] if text != numbers[code])
        hint = f"if they are one value, spell it one way\n{as_symbols_hint(name)}"
        return KbcError(f'"{numbers[code]}" stands beside "{other}": one number, or two codes?', hint=hint)

    if clashes := [code for code in odd if len(spellings[numbers[code].lstrip("0")]) > 1]:
        raise raw.refusal(clashes, twice)
    return "" not in spellings or len(spellings) <= FEW or any(len(numbers[code]) > 15 for code in odd)


def _refuse_strays(raw: RawColumn, fact: Fact, strays: set[int], kind: str) -> None:
    if not strays:
        return
    hint = f"write a {kind}, or leave the cell blank if there is none\n{as_symbols_hint(fact.name)}"
    if raw.codes[0] in strays and np.sum(raw.counts[list(strays)]) == 1 and raw.header.line:
        hint = f"if this is a row of units, delete it\notherwise {hint}"
    raise raw.refusal(
        strays, lambda code: KbcError(f'"{raw.texts[code][:80]}" stands in a column of {kind}s', hint=hint)
    )


def _common_unit(texts: list[str]) -> str:
    """The unit that stands beside every number, if they are too many or too fine to be names such as `4G`."""
    amounts, units = zip(*map(split_unit, texts), strict=True) if texts else ((), ())
    measured = len(amounts) > FEW // 2 or any("." in amount or "," in amount for amount in amounts)
    plain = all(is_number(amount) and not _PADDED.match(amount) for amount in amounts)
    return str(units[0]) if len(set(units)) == 1 and measured and plain else ""
