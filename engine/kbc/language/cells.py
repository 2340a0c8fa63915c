"""What cells and conditions mean, once their fact is known."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence

from kbc import limits
from kbc.model.cells import Cell, Interval, after
from kbc.model.facts import Entry, Fact
from kbc.model.rules import Conditions
from kbc.model.values import MISSING, Value, fold
from kbc.tables.notation import is_number
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError
from kbc_grammar.parser import PLAIN_NUMBERS
from kbc_grammar.syntax import Between, Formula, Term, Test
from kbc_grammar.text import Text

_BLANK = Cell(missing=True)
_DIGITS_AND_COMMAS = re.compile(r"(?<![\w.])[0-9][0-9.]*+(?:,[0-9][0-9.]*+)+")
_NOT = re.compile(r"not\s+$", re.IGNORECASE)
_BAND = re.compile(r"([0-9.]+) ?(?:-|–|to) ?([0-9.]+)")


def entry_of(fact: Fact, term: Term, text: Text) -> Entry:
    """One written value. `text` is what the term was parsed from."""
    if term.is_missing:
        return MISSING
    try:
        entry = fact.read(term.text)
        if entry is MISSING or (isinstance(entry, str) and fact.cell(entry).other):
            raise fact.refusal(term.text)
    except KbcError as error:
        (found,) = error.diagnostics
        band = fact.numeric and _BAND.fullmatch(term.text)
        hint = f"write an interval as [{band[1]}..{band[2]}]" if band else found.hint
        raise KbcError(found.message, text.part(term.start, term.end).span, hint) from None
    return entry


def output_of(fact: Fact, term: Term, text: Text) -> Value:
    value = None if term.is_any else fact.outcome(entry_of(fact, term, text))
    if value is None:
        hint = f'an output is one value; if that is the text {term.text}, write "{term.text}"'
        raise KbcError(f"this gives {fact.name} no single value", text.part(term.start, term.end).span, hint)
    return value


def cell_of(fact: Fact, test: Test, text: Text, universe: Cell | None = None) -> Cell:
    """The values that a test admits. A negation admits the rest of `universe`, by default the domain."""
    match test:
        case Term():
            return fact.domain | _BLANK if test.is_any else fact.cell(entry_of(fact, test, text))
        case syntax.AnyOf(tests):
            if fact.numeric:
                refuse_commas_in_numbers(test, text, fact.discrete)
            cells = [cell_of(fact, part, text, universe) for part in tests]
            _refuse_comma_for_and(tests, cells, text)
            return Cell.union(cells)
        case syntax.NoneOf(part):
            rest = (universe or fact.domain) - cell_of(fact, part, text, universe)
            if phrase := negating_phrase(test, text):
                named = {value for value in fact.values if fold(value) == fold(phrase.value)}
                if named and named != rest.symbols:
                    raise value_or_negation(phrase)
            return rest
    cell = _numbers(fact, test, text) if fact.numeric else _stretch(fact, test, text)
    if not cell:
        ends = [end for end, _ in syntax.terms(test)]
        (why,) = fact.refusal("").diagnostics
        span = text.part(ends[0].start, ends[-1].end).span
        raise KbcError(f"no value of {fact.name} lies here", span, why.hint)
    return cell


def negating_phrase(test: Test, text: Text) -> Text | None:
    """The text of a negation such as `not urgent`, which might as well be a value."""
    if not (isinstance(test, syntax.NoneOf) and test.bare and isinstance(term := test.test, Term)):
        return None
    word = _NOT.search(text.value, max(term.start - 20, 0), term.start)
    return text.part(word.start(), term.end) if word and not term.quoted else None


def value_or_negation(phrase: Text) -> KbcError:
    hint = f'write "{phrase.value}" in quotes for the value, or not({phrase.value[3:].strip()}) for any other'
    return KbcError(f'"{phrase.value}" may be a value or a negation', phrase.span, hint)


def refuse_commas_in_numbers(test: Test, text: Text, whole: bool = False) -> None:
    """A comma parts values, so `>= 1,000` would be `>= 1` or `0`. Among `whole` numbers `1,5` is a list."""
    terms = [term for term, _ in syntax.terms(test)]
    for run in _DIGITS_AND_COMMAS.finditer(text.value, terms[0].start, terms[-1].end) if terms[1:] else ():
        if is_number(run[0]) and not (whole and len(run[0].rpartition(",")[2]) != 3):
            hint = f"{PLAIN_NUMBERS}; in a list, put a space after each comma"
            raise KbcError(f'"{run[0]}" may be one number or a list', text.part(*run.span()).span, hint)


def _refuse_comma_for_and(tests: Sequence[Test], cells: Sequence[Cell], text: Text) -> None:
    """`>= 5, < 10` would admit every number."""
    compared = [(test, cell) for test, cell in zip(tests, cells, strict=True) if isinstance(test, Between)]
    above = Cell.union(cell for test, cell in compared if not test.high)
    below = Cell.union(cell for test, cell in compared if not test.low)
    if above & below:
        terms = [term for test, _ in compared for term, _ in syntax.terms(test)]
        span = text.part(terms[0].start, terms[-1].end).span
        hint = "for the values between two ends, write an interval such as [5..10)"
        raise KbcError('a comma means "or", so these comparisons admit every value', span, hint)


def _numbers(fact: Fact, test: Between, text: Text) -> Cell:
    def extent(term: Term) -> Interval:
        """A number stands for itself, even outside the range, and a level for all its numbers."""
        number = fact.number_in(term.text)
        if number is not None and term.text not in fact.levels:
            return Interval(float(number), after(number))
        parts = _end(fact, term, text).intervals
        return Interval(parts[0].low, parts[-1].high)

    low = extent(test.low)[not test.low_closed] if test.low else -math.inf
    high = extent(test.high)[test.high_closed] if test.high else math.inf
    return fact.between([Interval(low, high)])


def _stretch(fact: Fact, test: Between, text: Text) -> Cell:
    def extent(term: Term) -> tuple[int, int]:
        if not fact.ordered:
            order = " < ".join(fact.values[:3]) or "small < medium < large"
            hint = f'declare an order, as in `values: {order}`, or put text such as "<30" in quotes'
            span = text.part(term.start, term.end).span
            raise KbcError(f"the values of {fact.name} have no order to compare by", span, hint)
        places = [fact.values.index(symbol) for symbol in _end(fact, term, text).symbols]
        return min(places), max(places) + 1

    low = extent(test.low)[not test.low_closed] if test.low else 0
    high = extent(test.high)[test.high_closed] if test.high else len(fact.values)
    return Cell(frozenset(fact.values[low:high]))


def _end(fact: Fact, term: Term, text: Text) -> Cell:
    cell = fact.cell(entry_of(fact, term, text))
    if not cell.symbols and not cell.intervals:
        raise KbcError(f"nothing compares with {term.text}", text.part(term.start, term.end).span)
    return cell


def boxes_of(
    formula: Formula, cell: Callable[[syntax.Condition, bool], tuple[str, Cell]], negated: bool = False
) -> list[Conditions]:
    """A formula as an OR of boxes. `cell` gives the fact and values of a condition, or of its negation."""
    match formula:
        case syntax.Condition():
            name, values = cell(formula, negated)
            return [{name: values}] if values else []
        case syntax.Not(part):
            return boxes_of(part, cell, not negated)
    parts = [boxes_of(part, cell, negated) for part in formula.parts]
    if (formula.kind == "or") != negated:
        return _joined([box for part in parts for box in part])
    boxes: list[Conditions] = [{}]
    for options in parts:
        _require_few(len(boxes) * len(options))
        boxes = [both for box in boxes for other in options if (both := _meet(box, other)) is not None]
    return boxes


def _joined(boxes: list[Conditions]) -> list[Conditions]:
    """Alternatives that test one and the same fact are one box."""
    groups: dict[str | int, list[Conditions]] = {}
    for place, box in enumerate(boxes):
        groups.setdefault(next(iter(box)) if len(box) == 1 else place, []).append(box)
    _require_few(len(groups))
    return [{name: Cell.union(box[name] for box in group) for name in group[0]} for group in groups.values()]


def _meet(box: Conditions, other: Conditions) -> Conditions | None:
    both = {**box, **{name: box[name] & cell if name in box else cell for name, cell in other.items()}}
    return both if all(both.values()) else None


def _require_few(alternatives: int) -> None:
    hint = "split the rule, or decide a part of its condition in a table of its own"
    limits.require(alternatives, limits.ALTERNATIVES, "alternatives in one rule", hint=hint)
