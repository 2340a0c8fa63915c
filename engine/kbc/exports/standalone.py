"""Call `decide({"fact": value, ...})`. It needs nothing beyond Python 3.9, and threads may share it.

A value is given as in kbc: text, a number, a truth value or a date. None, NaN, "" and "?" are blanks.
The status is `decided`, `needs`, `no_rule`, `conflict` or `invalid`. No absent fact is guessed: a table that
tests one ends in `needs`. The rules stand at the end of an exported file.
"""

from __future__ import annotations

import datetime
import math
import numbers
import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

STATUSES = ("decided", "needs", "no_rule", "conflict", "invalid")
DECIDED, NEEDS, NO_RULE, CONFLICT, INVALID = range(5)
BLANK, OTHER, LOOSE, NOTHING = (object() for _ in range(4))
"""`missing`; a value that an open fact does not list; several values at once; an undecided output."""
INF = math.inf

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")
_CODE = re.compile(r"[+-]?0[0-9]|[+-]?[0-9]{16,}$")
_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EPOCH = datetime.date(1970, 1, 1)


class Answer(NamedTuple):
    status: str
    values: dict[str, Any]
    """Each output that is decided, and the `undecided:` value of each that is not."""
    facts: tuple[str, ...] = ()
    """Those that are invalid, or absent."""


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _number_text(number: float) -> str:
    return str(int(number) if abs(number) < 2**53 and number == int(number) else number)


def _text(given: Any) -> str:
    """A scalar of Python, NumPy or pandas as text. A float32 counts as the decimal that it prints as."""
    kind = type(given).__name__
    if isinstance(given, str):
        return str.__str__(given)
    if given is None or kind in ("NAType", "NaTType"):
        return ""
    if kind == "datetime64":
        return _text(given.astype("datetime64[us]").item())
    if isinstance(given, datetime.date):
        return (
            str(given)[:10]
            if str(given)[10:19] in ("", " 00:00:00") and "." not in str(given)
            else str(given)
        )
    if isinstance(given, numbers.Integral) and math.isfinite(given):
        return str(given)
    if isinstance(given, numbers.Real) or kind == "Decimal":
        number = float(str(given) if kind in ("float32", "float16") else given)
        if not math.isinf(number):
            return "" if math.isnan(number) else _number_text(number)
    raise ValueError(given)


class Fact:
    """Reads a caller's value, or raises ValueError or KeyError.

    `names` holds what each symbol, level and word stands for, and `folded` the same for any spelling of it.
    """

    def __init__(
        self,
        names: dict[str, Any],
        folded: dict[str, Any],
        truths: Mapping[bool, Any],
        kind: str = "symbol",
        low: float = INF,
        high: float = -INF,
        unit: str = "",
    ) -> None:
        self.names, self.folded, self.truths = names, folded, truths
        self.kind, self.low, self.high, self.unit = kind, low, high, unit
        exact = max(low, -(2.0**53)), min(high, 2.0**53)
        self.plain = dict.fromkeys({"number": (int, float), "integer": (int,)}.get(kind, ()), exact)
        """For each type of number that needs no reading, the range in which it does not."""

    def read(self, given: Any) -> Any:
        if type(given).__name__ == "bool":
            return self.truths[given]
        if isinstance(given, (list, tuple, set, frozenset)) and given:
            found = [self.read(item) for item in given]
            return found[0] if len(found) == 1 else LOOSE
        text = _text(given)
        key = folded = _folded(text)
        if _NUMBER.fullmatch(folded) and not _CODE.match(folded) and math.isfinite(float(folded)):
            key = _number_text(float(folded))
        may_name = isinstance(given, str) or (text and self.kind in ("symbol", "open"))
        if may_name and (text in self.names or key in self.folded):
            return self.names[text] if text in self.names else self.folded[key]
        if folded in ("", "?", "missing"):
            return BLANK
        if self.kind in ("number", "integer"):
            bare = text.strip().removeprefix(self.unit).removesuffix(self.unit) or text
            folded = _folded(bare).replace("\u2212", "-")
        return OTHER if self.kind == "open" else self._number(folded)

    def _number(self, text: str) -> float:
        if not (_DATE if self.kind == "date" else _NUMBER).fullmatch(text):
            raise ValueError(text)
        number = (datetime.date.fromisoformat(text) - _EPOCH).days if self.kind == "date" else float(text)
        if not self.low <= number <= self.high or (self.kind == "integer" and number != int(number)):
            raise ValueError(text)
        return number


class _Column:
    """The boxes of a table that admit each value of one fact, as the bits of an integer."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self.free = row = sum(1 << bit for bit, cell in enumerate(cells) if cell is None)
        self.named: dict[Any, int] = {}
        changes: dict[float, int] = defaultdict(int)
        for bit, cell in enumerate(cells):
            for item in cell or ():
                if isinstance(item, tuple):
                    changes[item[0]] ^= 1 << bit
                    changes[item[1]] ^= 1 << bit
                else:
                    self.named[item] = self.named.get(item, self.free) | 1 << bit
        self.edges, self.rows = sorted(changes), [row]
        for edge in self.edges:
            self.rows.append(self.rows[-1] ^ changes[edge])


class Table:
    """Each row is what it gives, then its boxes: for each fact, the symbols and `(low, below)` admitted.

    `mode` says how rows that apply combine: the `first`, all of which must `agree`, as a `list`, or as a
    `sum` over `scale`. `outputs` has each output's values, and `stand_ins` those to try for an undecided one.
    """

    def __init__(
        self,
        mode: str,
        outputs: dict[str, list[Any]],
        rows: Sequence[Sequence[Any]],
        otherwise: int | None = None,
        scale: int = 1,
        missing: Sequence[str] = (),
        stand_ins: Mapping[str, Sequence[Any]] | None = None,
        days: Sequence[str] = (),
        undecided: Mapping[str, Any] | None = None,
        final: bool = False,
    ) -> None:
        self.mode, self.outputs, self.otherwise, self.scale, self.final = (
            mode,
            outputs,
            otherwise,
            scale,
            final,
        )
        self.missing, self.days, self.stand_ins, self.undecided = (
            missing,
            days,
            stand_ins or {},
            undecided or {},
        )
        boxes = [box for row in rows for box in row[1:]]
        names = dict.fromkeys(name for box in boxes for name in box)
        self.columns = [(name, _Column([box.get(name) for box in boxes])) for name in names]
        self.everything = (1 << len(boxes)) - 1
        self.givers = [(place, row[0]) for place, row in enumerate(rows) for _ in row[1:]]
        self.alike: dict[int, int] = defaultdict(int)
        for bit, (_, gives) in enumerate(self.givers if mode == "agree" else ()):
            self.alike[gives] |= 1 << bit

    def ending(self, facts: Mapping[str, Any], failures: Mapping[str, int]) -> tuple[int, Any]:
        """Like `apply` if the outputs in `failures` cannot matter. If they can, their status is inherited."""
        plain = self.apply(facts)
        failed = [name for name in self.stand_ins if name in failures] if plain[0] != NEEDS else ()
        if not failed:
            return plain
        clashed = {name: NOTHING for name in failed if failures[name] == CONFLICT}
        ending = plain
        for values in product(*([NOTHING, *self.stand_ins[name]] for name in failed)):
            trial = {**facts, **dict(zip(failed, values))}  # noqa: B905
            found = self.apply(trial)
            if clashed and found != self.apply({**trial, **clashed}):
                return CONFLICT, None
            if found != plain:
                ending = NO_RULE, None
        return ending

    def apply(self, facts: Mapping[str, Any]) -> tuple[int, Any]:
        matched = self.everything
        for name, column in self.columns:
            value = facts.get(name, LOOSE)
            if type(value) is int or type(value) is float:
                matched &= column.rows[bisect_right(column.edges, value)]
            elif value is LOOSE or (value is BLANK and name not in self.missing):
                return NEEDS, None
            else:
                matched &= column.named.get(value, column.free)
        if not matched:
            if self.mode == "list":
                return DECIDED, [] if self.otherwise is None else [self.otherwise]
            return (NO_RULE, None) if self.otherwise is None else (DECIDED, self.otherwise)
        if self.mode == "list" or self.mode == "sum":
            given = list(dict(self.givers[bit] for bit in _bits(matched)).values())
            return DECIDED, given if self.mode == "list" else sum(given)
        gives = self.givers[(matched & -matched).bit_length() - 1][1]
        return (CONFLICT, None) if self.mode == "agree" and matched & ~self.alike[gives] else (DECIDED, gives)

    def absent(self, facts: Mapping[str, Any]) -> Iterator[str]:
        for name, _ in self.columns:
            if facts.get(name, LOOSE) is LOOSE or (facts[name] is BLANK and name not in self.missing):
                yield name

    def hand_out(self, gives: Any, facts: dict[str, Any], values: dict[str, Any]) -> None:
        for name, column in self.outputs.items():
            if self.mode == "list":
                values[name] = [column[place] for place in gives]
            elif self.mode == "sum":
                total = gives / self.scale
                facts[name] = values[name] = (
                    int(total) if abs(total) < 2**53 and total == int(total) else total
                )
            else:
                facts[name] = values[name] = column[gives]
                if name in self.days:
                    facts[name] = (datetime.date.fromisoformat(column[gives]) - _EPOCH).days


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def run(inputs: Mapping[str, Fact], tables: Sequence[Table], given: Mapping[str, Any]) -> Answer:
    facts, invalid = {}, []
    for name, value in given.items():
        try:
            fact, kind = inputs[name], type(value)
            if kind is str and value in fact.names:
                facts[name] = fact.names[value]
            elif (span := fact.plain.get(kind)) and span[0] <= value <= span[1]:
                facts[name] = value
            else:
                facts[name] = fact.read(value)
        except (KeyError, ValueError, OverflowError):
            invalid.append(name)
    if invalid:
        return Answer(
            "invalid", {name: v for table in tables for name, v in table.undecided.items()}, tuple(invalid)
        )
    worst = DECIDED
    absent: list[str] = []
    values: dict[str, Any] = {}
    failures: dict[str, int] = {}
    for table in tables:
        status, gives = table.ending(facts, failures) if failures else table.apply(facts)
        if status == DECIDED:
            table.hand_out(gives, facts, values)
            continue
        values.update(table.undecided)
        worst = max(worst, status) if table.final else worst
        if status == NEEDS:
            absent += [name for name in table.absent(facts) if name in inputs and name not in absent]
        else:
            facts.update(dict.fromkeys(table.outputs, NOTHING))
            failures.update(dict.fromkeys(table.outputs, status))
    return Answer(STATUSES[worst], values, tuple(absent) if worst else ())
