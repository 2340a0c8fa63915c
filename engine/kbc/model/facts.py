"""Facts: what can be known of a case, and which values each may take."""

from __future__ import annotations

import datetime
import math
import numbers
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias, TypeGuard

from kbc.model.cells import Cell, Interval, after
from kbc.model.values import (
    FIRST_DAY,
    LAST_DAY,
    MISSING,
    NO_VALUE,
    Missing,
    Value,
    date_of,
    day_of,
    fold,
    parse_date,
    parse_number,
    plain_number,
    tidy_number,
)
from kbc_grammar.diagnostics import KbcError, did_you_mean, listed

Kind: TypeAlias = Literal["symbol", "number", "date"]

Entry: TypeAlias = Value | Missing | Cell
"""What a case or a caller says of a fact: one value, `missing`, or a set of values."""

_TRUTH = {True: ("true", "yes", "1"), False: ("false", "no", "0")}
_ALL_NUMBERS = Interval()
_SEVERAL = (list, tuple, set, frozenset)


@dataclass(frozen=True)
class Fact:
    """A fact and its domain. A symbol is one of `values`; a number or a date lies in `range`."""

    name: str
    kind: Kind = "symbol"
    values: tuple[str, ...] = ()
    ordered: bool = False
    open: bool = False
    """Symbols that `values` does not list are allowed too."""
    range: Interval = _ALL_NUMBERS
    integer: bool = False
    levels: Mapping[str, Interval] = field(default_factory=dict)
    """Names for the parts of `range`, from low to high."""
    auto_levels: bool = False
    """The levels are to be learned from cases; `levels` holds them once they are."""
    optional: bool = False
    words: Mapping[str, Cell] = field(default_factory=dict)
    label: str = ""
    unit: str = ""
    cost: float = 1

    @property
    def numeric(self) -> bool:
        return self.kind != "symbol"

    @property
    def discrete(self) -> bool:
        """Whether only whole numbers occur. The intervals of such a fact have whole ends."""
        return self.integer or self.kind == "date"

    @cached_property
    def domain(self) -> Cell:
        """Every value but `missing`."""
        if not self.numeric:
            return Cell(frozenset(self.values), other=self.open)
        low, high = self.range.whole() if self.discrete else self.range
        if self.kind == "date":
            low, high = max(low, FIRST_DAY), min(high, LAST_DAY + 1)
        return Cell.of_intervals([Interval(low, high)])

    def between(self, intervals: Iterable[Interval], missing: bool = False) -> Cell:
        """The cell of this fact's numbers that lie in `intervals`."""
        ((least, most),) = self.domain.intervals
        parts = (interval.whole() if self.discrete else interval for interval in intervals)
        return Cell.of_intervals((Interval(max(low, least), min(high, most)) for low, high in parts), missing)

    def cell(self, entry: Entry) -> Cell:
        """An entry that `read` gave, as a cell."""
        if isinstance(entry, Cell):
            return entry
        if entry is MISSING:
            return Cell(missing=True)
        if isinstance(entry, str):
            return Cell(frozenset([entry])) if entry in self.domain.symbols else Cell(other=True)
        return self.between([Interval(float(entry), after(entry))])

    def listed(self, symbols: Iterable[str]) -> list[str]:
        """Those of `symbols` that are among `values`, in their order."""
        return sorted((symbol for symbol in symbols if symbol in self._places), key=self._places.__getitem__)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.values)}

    def admits(self, cell: Cell, value: Value | Missing) -> bool:
        unlisted = isinstance(value, str) and value not in self.domain.symbols
        return cell.other if unlisted else value in cell

    def as_output(self) -> Fact:
        """The fact as a table decides it: one with levels is decided as the name of a level."""
        if not self.levels:
            return self
        return Fact(self.name, values=tuple(self.levels), ordered=True, label=self.label, cost=self.cost)

    def outcome(self, entry: Entry) -> Value | None:
        """An entry as a value of `as_output`, or None if it is not exactly one."""
        if not self.levels:
            return None if isinstance(entry, Cell | Missing) else entry
        holds = (name for name, level in self.levels.items() if not self.cell(entry) - self.between([level]))
        return next(holds, None)

    def external(self, value: Value | Missing) -> Value | None:
        """A value as callers and JSON get it: a date as `2026-12-31`, and `missing` as None."""
        if value is MISSING:
            return None
        return date_of(value).isoformat() if self.kind == "date" and not isinstance(value, str) else value

    def read(self, given: object) -> Entry:
        """What a caller means by `given`, or a `KbcError` that says why it is no value of this fact.

        A blank, `?`, NaN or null is `MISSING`; whether that is a value or not knowing depends on the table.
        A level, a loose word or a list of values is a `Cell`.
        """
        if (entry := self.meaning(given)) is not None:
            return entry
        items = given if _is_list(given) else [given]
        raise self.refusal(str(next(item for item in items if self.meaning(item) is None)))

    def meaning(self, given: object) -> Entry | None:
        """As `read`, but None for what is no value. That spares the search for what may have been meant."""
        if _is_list(given):
            cells = [self.cell(entry) for entry in map(self.meaning, given) if entry is not None]
            return Cell.union(cells) if len(cells) == len(given) else None
        plain = _plain(given)
        if plain is MISSING:
            return MISSING
        entry: Entry | None = None if plain is None else self._named(plain)
        if entry is None and plain is not None:
            if isinstance(plain, str) and fold(plain) in NO_VALUE:
                return MISSING
            entry = self._number(plain) if self.numeric else str(plain) if self.open else None
        return entry

    def number_in(self, text: str) -> int | float | None:
        """The number or day that `text` spells, with or without this fact's unit, in its range or not."""
        if self.kind == "date":
            return parse_date(fold(text))
        bare = text.strip().removeprefix(self.unit).removesuffix(self.unit) or text
        return parse_number(fold(bare).replace("−", "-"))

    def refusal(self, text: str) -> KbcError:
        """The error for `text`, which is no value of this fact."""
        from kbc.model.spelling import spell_domain

        names = [*self.values, *self.levels, *self.words]
        if not self.numeric:
            hint = did_you_mean(text, names, f"{self.name} is one of")
        else:
            hint = f"{self.name} is {spell_domain(self)}" + f" ({self.unit})" * bool(self.unit)
            hint += f", or one of: {listed(names)}" * bool(names)
            if self.kind == "number" and "," in text:
                hint += "\nwrite it with a decimal point and nothing between its thousands, as in 1200.5"
        return KbcError(f'"{text[:80]}" is not a value of {self.name}', hint=hint)

    def _named(self, given: Value | bool | datetime.date) -> str | Cell | None:
        """The symbol, level or loose word that `given` names, exactly or else in a way that fits only one."""
        exact, loose = self._names
        if isinstance(given, bool):
            return next((loose[word] for word in _TRUTH[given] if word in loose), None)
        if isinstance(given, datetime.date):
            return exact.get(given.isoformat())
        if not isinstance(given, str):
            return None if self.numeric else exact.get(str(given), loose.get(str(given)))
        return exact[given] if given in exact else loose.get(loose_key(given))

    @cached_property
    def _names(self) -> tuple[dict[str, str | Cell], dict[str, str | Cell | None]]:
        exact: dict[str, str | Cell] = dict(self.words)
        exact |= {name: self.between([interval]) for name, interval in self.levels.items()}
        exact |= {value: value for value in self.values}
        loose: dict[str, str | Cell | None] = {}
        for name, meaning in exact.items():
            key = loose_key(name)
            loose[key] = None if key in loose else meaning
        return exact, loose

    @property
    def _may_be_a_flag(self) -> bool:
        """A column of 0 and 1 is read as a number. A unit, levels or a wider range show a measurement."""
        narrow = self.range == _ALL_NUMBERS or not self.domain - self.between([Interval(0.0, after(1))])
        return self.kind == "number" and narrow and not self.unit and not self.levels

    def _number(self, given: Value | bool | datetime.date) -> int | float | None:
        number: int | float | None
        if isinstance(given, str):
            number = self.number_in(given)
        elif isinstance(given, datetime.date):
            number = day_of(given) if self.kind == "date" else None
        elif isinstance(given, bool):
            number = int(given) if self._may_be_a_flag else None
        else:
            number = None if self.kind == "date" else tidy_number(float(given))
        if number is None or number not in self.domain or (self.discrete and number != int(number)):
            return None
        return number


def loose_key(text: str) -> str:
    """What the spellings of one symbol share: `Large` and `large`, `20.0` and `20`."""
    folded = fold(text)
    number = plain_number(folded)
    return folded if number is None else str(number)


def _is_list(given: object) -> TypeGuard[Collection[object]]:
    return isinstance(given, _SEVERAL) and bool(given) and not any(isinstance(it, _SEVERAL) for it in given)


def _plain(given: object) -> Value | bool | datetime.date | Missing | None:
    """A scalar of Python, NumPy or pandas as a plain Python one, or None if it is no finite scalar."""
    kind = type(given).__name__
    if isinstance(given, str | bool):
        return given if isinstance(given, bool) else str.__str__(given)
    if given is None or given is MISSING or kind in ("NAType", "NaTType"):
        return MISSING
    if kind == "timedelta64" or (kind == "Decimal" and "sNaN" in str(given)):
        return None
    if isinstance(given, numbers.Integral):
        return int(given) if int(given).bit_length() < 1000 else None
    if isinstance(given, numbers.Real) or kind == "Decimal":
        # A float32 counts as the decimal that it prints as, so that its 0.4 meets `>= 0.4`.
        number = float(str(given)) if kind in ("float32", "float16", "Decimal") else float(given)  # type: ignore[arg-type]
        return MISSING if math.isnan(number) else tidy_number(number) if math.isfinite(number) else None
    if isinstance(given, datetime.datetime):
        return given.date() if given.time() == datetime.time() else given.isoformat(" ")
    if isinstance(given, datetime.date):
        return given
    if kind == "datetime64":
        return _plain(given.astype("datetime64[us]").item())  # type: ignore[attr-defined]
    return bool(given) if kind == "bool" else None
