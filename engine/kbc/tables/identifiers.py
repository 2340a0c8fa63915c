"""Columns that name the cases rather than describe them."""

import re
from collections.abc import Sequence

from kbc import progress
from kbc.model.values import fold, plain_number
from kbc.tables.notation import date_readings, is_number, split_unit

_THINGS = "case|order|row|record|serial|invoice|ticket|customer|patient|sample|item|account|line|entry|ref"
_ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid)|id .*|#|n[or]|n°|index|idx|key|unnamed 0|column 1|lfd nr|name|({_THINGS})"
    rf"|({_THINGS}) ?(id|no|nr|num|number|code|name|#)|.*(编号|序号|单号|番号|nummer)"
)
_NUMBERING = re.compile(r".+ (#|n[or]|n°)")
_QUANTITY_NAME = re.compile(
    r"\b(age|year|month|week|day|hour|minute|time|size|count|level|grade|score|rank|rating|speed|length|width"
    r"|height|weight|depth|price|cost|amount|quantity|qty|temp|temperature|distance|dose|of)s?\b"
)
_CODE = re.compile(r"#?[^\W\d][\w\-/.# ]*\d[\w\-/.]*|[#0]\d+|\d{16,}|(?=.{8})\d+[a-zA-Z\-/][\w\-/: .]*")
_BAND = re.compile(r"([1-9][0-9]{0,9})-([1-9][0-9]{0,9})")
_FEWEST_ROWS = 6
"""In a shorter table, values are all different by chance, and only its name marks an identifier."""
_FEWEST_NAMES = 30


def is_identifier(name: str, values: Sequence[str], first: bool = True) -> bool:
    """Whether a column plainly names its rows. `first` says that it is the table's first column.

    Its values must all differ, and be codes, row numbers, or whole numbers or words under a name such as
    `id`. A measurement or a date is never one.

    >>> is_identifier("order no", ["1041", "1077"]), is_identifier("speed", ["1041", "1077"])
    (True, False)
    """
    if len(values) < 2 or len(distinct := set(values)) < len(values) or distinct & {"", "?", "-"}:
        return False
    words = " ".join(re.findall(r"[^\W_]+|[#°]", fold(re.sub(r"(?<=[a-z])(?=I[dD]\b)", " ", name))))
    words = words.replace(" °", "°")
    named = bool(_ID_NAME.fullmatch(words))
    some = [*values[:500], *values[500:][-500:]]
    if any(date_readings(value) or _is_measure(value) for value in some):
        return False
    if named or len(values) < _FEWEST_ROWS or _QUANTITY_NAME.search(words):
        return named
    if _NUMBERING.fullmatch(words):
        return True
    if all(plain_number(value) is not None for value in some):
        return first and _numbers_the_rows(values)
    if all(_CODE.fullmatch(value) for value in some):
        return first or len(values) >= _FEWEST_NAMES // 3
    return len(values) >= _FEWEST_NAMES and all(value[0].isalpha() for value in some)


def note_identifier(name: str, rows: str = "cases") -> None:
    hint = "if it is a fact after all, declare it under `facts:` in a knowledge base"
    progress.note(f"the column {name} is an identifier: it names the {rows}, and no rule tests it", hint=hint)


def _is_measure(value: str) -> bool:
    """Whether a value is a fraction, a number with a unit, or a band such as `1000-1999`."""
    if band := _BAND.fullmatch(value):
        return int(band[1]) < int(band[2]) <= 10 * int(band[1])
    amount, unit = split_unit(value)
    whole = amount.removesuffix(".0").isdigit()
    return is_number(amount) and (not whole or (bool(unit) and (" " in value or not unit.isalnum())))


def _numbers_the_rows(values: Sequence[str]) -> bool:
    """Whether the values count from 0 or 1: in order, or in any order if there are too many for chance."""
    if not all(value.isascii() and value.isdigit() and len(value) < 16 for value in values):
        return False
    numbers = [int(value) for value in values]
    counts = min(numbers) <= 1 and max(numbers) - min(numbers) == len(numbers) - 1
    return counts and (len(numbers) >= _FEWEST_NAMES or numbers == sorted(numbers))
