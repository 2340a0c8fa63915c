"""Single values: symbols, numbers, dates and `missing`."""

from __future__ import annotations

import datetime
import math
import re
import unicodedata
from enum import Enum
from typing import Final, TypeAlias


class Missing(Enum):
    """The value of a fact that is known to have none. Not knowing a fact is another thing: it is absent."""

    MISSING = "missing"

    def __repr__(self) -> str:
        return "missing"

    __str__ = __repr__


MISSING: Final = Missing.MISSING

Value: TypeAlias = str | int | float
"""A symbol or a finite number. A whole number is an `int`, and a date is its number of days since 1970."""

NO_VALUE = ("", "?", "missing")
"""The texts that say that a fact has no value, unless it lists them."""

NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_CODE = re.compile(r"[+-]?0[0-9]|[+-]?[0-9]{16,}$")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EPOCH = datetime.date(1970, 1, 1).toordinal()
FIRST_DAY = datetime.date.min.toordinal() - _EPOCH
LAST_DAY = datetime.date.max.toordinal() - _EPOCH


def tidy_number(number: float) -> int | float:
    """The one form of a number, in which 20.0 is 20."""
    return int(number) if abs(number) < 2**53 and number == int(number) else float(number)


def parse_number(text: str) -> int | float | None:
    """The finite number that `text` spells, if it spells one."""
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return tidy_number(number)
    return None


def plain_number(text: str) -> int | float | None:
    """Like `parse_number`, for text of unknown kind: `007` and a run of 16 digits or more are codes."""
    return None if _CODE.match(text) else parse_number(text)


def parse_date(text: str) -> int | None:
    """The day that `text` spells as `2026-12-31`, if it does."""
    try:
        return day_of(datetime.date.fromisoformat(text)) if _DATE.fullmatch(text) else None
    except ValueError:
        return None


def day_of(date: datetime.date) -> int:
    return date.toordinal() - _EPOCH


def date_of(day: float) -> datetime.date:
    return datetime.date.fromordinal(int(day) + _EPOCH)


def fold(text: str) -> str:
    """`text` without what people vary freely: letter case, spacing, and the width and makeup of letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def natural_order(symbol: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts `A9` before `A10`."""
    parts = re.split(r"([0-9]+)", symbol.casefold())
    return [(len(part.lstrip("0")), part) if odd % 2 else part for odd, part in enumerate(parts)], symbol


def roundest(low: float, high: float) -> int | float:
    """The number in `[low, high]` with the fewest digits; of equals, one that ends in 5, then the middle one.

    >>> roundest(612, 747), roundest(2.25, 2.75)
    (700, 2.5)
    """
    if low <= 0 <= high:
        return 0
    middle = low / 2 + high / 2
    coarsest = min(math.ceil(math.log10(max(abs(low), abs(high)))), 307)
    for exponent in range(coarsest, max(coarsest - 17, -308), -1):
        for step in (5, 1):
            candidate = float(f"{round(middle / 10.0**exponent / step) * step}e{exponent}")
            if low <= candidate <= high:
                return tidy_number(candidate)
    return tidy_number(middle if low <= middle <= high else low)


def cut_between(below: float, above: float) -> float:
    """A cut `c` with `below < c <= above`: the roundest number in the middle half between the two."""
    quarter = above / 4 - below / 4
    cut = roundest(below + quarter, above - quarter)
    return float(cut) if below < cut <= above else above
