"""The accounts of a sorting run: one row for each note, and count and value per pocket and denomination."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from kbc.model.values import natural_order, parse_number, tidy_number
from kbc.sorting.pockets import Note, Sorted

_LAST = ("pocket", "status", "rules", "problem")


@dataclass(frozen=True)
class Pile:
    """The notes of one denomination in one pocket."""

    pocket: str
    denomination: str | None
    """None for what was not recognised."""
    count: int
    value: int | float | None
    """None unless the denomination is a number."""


def piles(run: Sorted) -> list[Pile]:
    """The piles, in the order of the pocket's values and then of the denominations."""
    counts = Counter((note.pocket, _denomination(run, note)) for note in run.notes)
    pockets = list(dict.fromkeys([*run.base.facts[run.output].values, *(pocket for pocket, _ in counts)]))
    order = sorted(
        counts, key=lambda key: (pockets.index(key[0]), key[1] is None, natural_order(key[1] or ""))
    )
    return [Pile(*key, counts[key], _times(key[1], counts[key])) for key in order]


def total(some: list[Pile]) -> int | float:
    """The value of some piles, added up in decimal."""
    return tidy_number(float(sum(Decimal(str(pile.value or 0)) for pile in some)))


def _denomination(run: Sorted, note: Note) -> str | None:
    """The rules' own `denomination`, or else a source's `class`, unless it says that it does not know."""
    name = run.base.sources[0].name
    if note.facts.get(f"{name}.known") == "no":
        return None
    found = note.facts.get("denomination" if "denomination" in run.base.facts else f"{name}.class")
    return None if found is None else str(found)


def _times(denomination: str | None, count: int) -> int | float | None:
    number = parse_number(denomination or "")
    return None if number is None or abs(number) > 1e100 else tidy_number(float(Decimal(str(number)) * count))


def record(run: Sorted, note: Note) -> dict[str, object]:
    """A note's row: file, facts, pocket, status, rules and problem."""
    base = run.base
    names = [*(name for source in base.sources for name in source.facts), *base.inputs, *base.producers]
    facts = {
        f"{name}_fact" if name in ("file", *_LAST) else name: note.facts.get(name)
        for name in names
        if name != run.output
    }
    last = (note.pocket, str(note.status), list(note.rules), note.problem)
    return {"file": note.file, **facts, **dict(zip(_LAST, last, strict=True))}
