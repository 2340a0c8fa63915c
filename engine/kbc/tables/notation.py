"""How people write values in cells: stray spaces, decimal commas, thousands, and dates in any order."""

from __future__ import annotations

import datetime
import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from kbc.model.facts import Fact
from kbc.model.values import NUMBER, day_of, fold, parse_date, parse_number, tidy_number
from kbc_grammar.diagnostics import KbcError

BLANKS = ("", "?")
"""`missing` in any column."""
NO_NUMBER = frozenset({*BLANKS, "na", "n/a", "n.a.", "#n/a", "nan", "nat", "<na>", "null", "missing", "\\n"})
"""`missing` in a column of numbers or dates, once folded. Among symbols these are values."""
FEW = 12
"""Up to so many distinct numbers may well be the names of classes."""
EXACT = 1e15
"""A whole number from here on is a code: a float would lose its last digits."""
UNCOMPUTED = "#UNCOMPUTED!"
"""Stands for a formula in a workbook that was saved without its result."""

_FAILURES = {*(f"#{name}!" for name in ("DIV/0", "VALUE", "REF", "NUM", "NULL", "SPILL", "CALC")), "#NAME?"}
_WIDE = (*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B))
_PLAINER = {code: code - 0xFEE0 for code in _WIDE} | dict.fromkeys((0, 0xAD, 0x200B, 0x2060, 0xFEFF))
_GROUPED = re.compile(
    r"(?P<whole>[+-]?(?:[1-9][0-9]{0,2}(?P<group>[,. '’])(?:[0-9]{2,3}(?P=group))*[0-9]{3}|[0-9]*))"
    r"(?:(?P<mark>(?!(?P=group))[.,])(?P<fraction>[0-9]+(?:e[+-]?[0-9]+)?))?"
)
TWO_WAYS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_MEASURE = re.compile(
    r"([$€£¥₹]?) ?([+-]?[0-9](?:[0-9.,' ]*[0-9])?) ?([^\W\d_][^\d\s]{0,11}|[%‰°$€£¥₹℃]\w?)?"
)
_SIGN_FIRST = re.compile(r"^([+-])([$€£¥₹])")
_MIDNIGHT = re.compile(r"[ t]0?0:00(:00(\.0+)?)?z?$")
_DATE = re.compile(r"([0-9]{1,4}|[a-z]{3,9})([-/.年 ]) ?([0-9]{1,2}|[a-z]{3,9})(?:\2|月|, ) ?([0-9]{1,4})日?")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_PIVOT = 69
"""As in POSIX, a year of two digits lies in the 1900s from here on."""
_ORDERS = frozenset({"ymd", "dmy", "mdy"})


def cell_text(cell: object) -> str:
    """The text of a cell that has a type, as those of workbooks and JSON do."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(tidy_number(cell)) if math.isfinite(cell) else "" if math.isnan(cell) else str(cell)
    if isinstance(cell, datetime.datetime):
        return str(cell.date() if cell.time() == datetime.time() else cell)
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def tidy(text: str) -> str:
    """`text` without stray spaces, invisible marks, wide letters, or the `'` that guards against formulas."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_PLAINER))
    text = " ".join(text.split())
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def tidy_all(texts: list[str]) -> list[str]:
    """Each text tidied; `texts` itself if one look at them all shows that there is nothing to do."""
    joined = f"|{'|'.join(texts)}|"
    plain = (
        joined.isascii()
        and joined.isprintable()
        and not any(map(joined.__contains__, ("| ", " |", "  ", "|'")))
    )
    return texts if plain else list(map(tidy, texts))


def failure(text: str, lookups: bool = False) -> KbcError | None:
    """The error for a cell that a spreadsheet's formula left without a value. `lookups` counts `#N/A` too."""
    if text == UNCOMPUTED:
        return KbcError(
            "this formula was never computed", hint="open the workbook in a spreadsheet and save it"
        )
    failed = text in _FAILURES or (lookups and text == "#N/A")
    return KbcError(f"{text} is a spreadsheet's error", hint="mend its formula") if failed else None


def without_stop(text: str) -> str:
    """A word without the full stop that was typed after it."""
    return text[:-1] if text.endswith((".", "。")) and len(text) > 2 and text[-3:-1].isalpha() else text


def read_symbol(fact: Fact, text: str) -> str:
    """A cell of a symbolic fact as `Fact.read` takes it. A truth value stands for `yes` or `no` too."""
    if text in fact.domain.symbols:
        return text
    text = tidy(text)
    word = without_stop(text)
    for given in (text, text == "true" if text in ("true", "false") else word, f"{word}."):
        if (entry := fact.meaning(given)) is not None and (given is text or entry in fact.domain.symbols):
            return text if given is text else str(entry)
    return text


def split_unit(text: str) -> tuple[str, str]:
    """`12 kg` as `12` and `kg`, and `$5` as `5` and `$`. Other text has no unit."""
    match = _MEASURE.fullmatch(_SIGN_FIRST.sub(r"\2\1", text))
    return (match[2], match[1] or match[3]) if match and bool(match[1]) != bool(match[3]) else (text, "")


def _figures(text: str) -> re.Match[str] | None:
    match = _GROUPED.fullmatch(fold(text).replace("−", "-"))
    return match if match and (match["mark"] or match["whole"].strip("+-")) else None


def is_number(text: str) -> bool:
    """Whether `text` is a number in some notation."""
    return parse_number(text) is not None or _figures(text) is not None


def numbers_prevail(numbers: Collection[int], words: Collection[int], output: bool = False) -> bool:
    """Whether a word in a column is a slip, given how often each number and each word stands in it.

    `2, 4, more`, each many times, are symbols; measurements are many, or seldom the same.
    """
    if not words or not numbers or len(numbers) > max(FEW, 2 * len(words)):
        return bool(numbers)
    rare = sum(numbers) >= 3 and sum(words) <= max(1, sum(numbers) // 100, len(numbers) // 4)
    varied = len(numbers) >= max(4, 2 * len(words)) and 2 * len(numbers) > sum(numbers)
    return (rare or varied) and not output


@lru_cache(1 << 15)
def date_readings(text: str) -> Mapping[str, int]:
    """The day that `text` names under each order of year, month and day in which it names one."""
    day = parse_date(text)
    match = None if day is not None else _DATE.fullmatch(_MIDNIGHT.sub("", fold(text)))
    if not match:
        return {} if day is None else dict.fromkeys(_ORDERS, day)
    parts, mark = match.group(1, 3, 4), match[2]
    if len(parts[0]) == 4 and parts[0].isdigit():
        certain = "ymd"
    elif parts[0].isalpha() or parts[1].isalpha():
        certain = "mdy" if parts[0].isalpha() else "dmy"
    elif mark == "." and len(parts[2]) == 4:
        certain = "dmy"
    elif mark == "/" or (mark == "-" and len(parts[2]) == 4):
        days = {order: _day(dict(zip(order, parts, strict=True))) for order in ("dmy", "mdy")}
        return {order: day for order, day in days.items() if day is not None}
    else:
        return {}
    day = _day(dict(zip(certain, parts, strict=True)))
    return {} if day is None else dict.fromkeys(_ORDERS, day)


def _day(parts: dict[str, str]) -> int | None:
    try:
        year = int(parts["y"])
        year += 0 if len(parts["y"]) > 2 else 1900 if year >= _PIVOT else 2000
        date = datetime.date(year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None
    return day_of(date) if len(parts["y"]) in (2, 4) else None


@dataclass(frozen=True)
class Notation:
    """What the cells of one column show of how it writes numbers and dates. It settles the doubtful ones."""

    usual: str = "."
    """The decimal mark of the file's other columns; empty if it may be either."""
    decimals: frozenset[str] = frozenset()
    """The marks that can only have been decimal points."""
    groups: frozenset[str] = frozenset()
    """The marks that can only have parted thousands."""
    orders: frozenset[str] = _ORDERS
    """The orders of year, month and day that fit every date."""

    def with_numbers(self, texts: Iterable[str]) -> Notation:
        decimals, groups = set(self.decimals), set(self.groups)
        for text in texts:
            known = text.isalnum() or ("." in decimals and NUMBER.fullmatch(text))
            if not known and (match := _figures(text)) and not TWO_WAYS.fullmatch(match[0]):
                decimals.update(match["mark"] or "")
                groups.update(match["group"] or "")
        return replace(self, decimals=frozenset(decimals), groups=frozenset(groups))

    def with_dates(self, texts: Iterable[str]) -> Notation:
        return replace(self, orders=self.orders.intersection(*filter(None, map(date_readings, texts))))

    def is_decimal(self, mark: str) -> bool:
        """Whether `mark` before three digits is a decimal point."""
        if mark in self.groups:
            return False
        if self.decimals:
            return self.decimals == {mark}
        return mark == self.usual

    def number(self, text: str) -> int | float | None:
        """The number that `text` spells, if any. One that reads two ways is a `KbcError`."""
        if "," not in text and self.is_decimal(".") and (number := parse_number(text)) is not None:
            return number
        if not (match := _figures(text)):
            return parse_number(fold(text))
        whole = match["whole"].replace(match["group"] or " ", "")
        if TWO_WAYS.fullmatch(match[0]):
            fraction = match[0].replace(",", ".")
            if self.is_decimal(match["group"]):
                return parse_number(fraction)
            if match["group"] not in self.groups - self.decimals:
                hint = f"write {whole}, or {match[0]}0 for the fraction"
                raise KbcError(f'"{text}" may be {whole} or {fraction}', hint=hint)
        return parse_number(f"{whole}.{match['fraction'] or 0}")

    def day(self, text: str) -> int | None:
        """The day that `text` names, if any. One that reads two ways is a `KbcError`."""
        readings = date_readings(text)
        days = {readings[order] for order in self.orders & readings.keys()} or set(readings.values())
        if len(days) > 1:
            hint = "write dates as year-month-day, such as 2026-12-31, or save the table as a workbook"
            raise KbcError(f'the date "{text}" may have the day first or the month first', hint=hint)
        return min(days, default=None)

    def seeing(self, fact: Fact, texts: Iterable[str]) -> Notation:
        """This notation with what more cells of a numeric fact show."""
        if fact.kind == "date":
            return self.with_dates(texts)
        return self.with_numbers(_without_unit(fact, text) for text in texts)

    def value(self, fact: Fact, text: str) -> float | None:
        """The number or day in a tidy cell of a numeric fact: NaN if it is missing, None if it is a word."""
        if text in fact.levels or text in fact.words:
            return None
        value = self.day(text) if fact.kind == "date" else self.number(_without_unit(fact, text))
        return math.nan if value is None and fold(text) in NO_NUMBER else value


def _without_unit(fact: Fact, text: str) -> str:
    if not fact.unit:
        return text
    return _SIGN_FIRST.sub(r"\2\1", text).removeprefix(fact.unit).removesuffix(fact.unit).strip() or text
