"""Slips that would silently make symbols of a fact whose kind nobody declared."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from kbc.language.cells import negating_phrase, value_or_negation
from kbc.language.drafts import Mention, Setting
from kbc.model.values import fold, parse_date, parse_number, plain_number
from kbc.tables.notation import failure, is_number, numbers_prevail
from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError
from kbc_grammar.parser import PLAIN_NUMBERS

_OPERATOR = re.compile(r"\s*[*×]\s*|\s+[-+/]\s+")


def _refusal(cell: Setting, message: str, hint: str, name: str) -> KbcError:
    span = cell.text.part(cell.term.start, cell.term.end).span
    return KbcError(message, span, f"{hint}\nif its values are symbols, give {name} `type: symbol`")


def refuse_outputs(name: str, outputs: Sequence[Setting], facts: Collection[str]) -> None:
    """`1,200`, `price * 2`, `price` among numbers, and `#REF!`. In quotes, each is plain text."""
    texts = {cell.term.text: cell for cell in reversed(outputs) if not cell.term.quoted}
    numeric = all(is_number(cell.term.text) for cell in outputs)
    others = [cell.term.text for cell in outputs if cell.term.text not in facts]
    among_numbers = bool(others) and all(map(is_number, others))
    for text, cell in reversed(texts.items()):
        operands = _OPERATOR.split(text)
        worked_out = all(part in facts or is_number(part) for part in operands)
        if (operands[1:] or among_numbers) and worked_out and not all(map(is_number, operands)):
            raise _refusal(cell, f'"{text}" would not be worked out', "an output is one fixed value", name)
        if numeric and parse_number(text) is None:
            raise _refusal(cell, f'"{text}" would be text, not a number', PLAIN_NUMBERS, name)
        if error := failure(text):
            raise KbcError(error.diagnostics[0].message, cell.text.span, error.diagnostics[0].hint)


def refuse_strays(name: str, cases: Sequence[Setting]) -> None:
    """A word in a column of numbers or dates. Codes such as `007` show that the column holds symbols."""
    counts = Counter(cell.term.text for cell in cases)
    for kind, form, parse in (("number", "", plain_number), ("date", " such as 2026-12-31", parse_date)):
        words = {text: count for text, count in counts.items() if parse(text) is None}
        numbers = [count for text, count in counts.items() if text not in words]
        strays = [cell for cell in cases if cell.term.text in words and not cell.term.quoted]
        coded = any(parse_number(word) is not None for word in words)
        if strays and not coded and numbers_prevail(numbers, list(words.values())):
            hint = f"write a {kind}{form}, or leave the cell blank if there is none"
            raise _refusal(strays[0], f'"{strays[0].term.text}" stands in a column of {kind}s', hint, name)


def refuse_phrases(tests: Sequence[Mention], shown: Iterable[Setting]) -> None:
    """`not applicable`, where no case or output has `applicable`."""
    values = {fold(cell.term.text) for cell in shown}
    for _, test, text in tests:
        phrase = negating_phrase(test, text)
        if phrase and fold(phrase.value[3:]) not in values:
            raise value_or_negation(phrase)


def refuse_ends(name: str, tests: Sequence[Mention], facts: Collection[str]) -> None:
    """A comparison with another fact, or with what is nearly a number."""
    for _, test, text in tests:
        for term in (term for term, is_end in syntax.terms(test) if is_end):
            span = text.part(term.start, term.end).span
            if term.text in facts:
                hint = "give their difference or their ratio as a fact of its own"
                raise KbcError(f"a rule cannot compare two facts, as {name} and {term.text}", span, hint)
            if plain_number(term.text) is None and parse_date(term.text) is None:
                hint = (
                    "write a plain number such as 1200.5, or a date such as 2026-12-31\n"
                    f"to compare symbols, declare the order of {name}: `values: small < medium < large`"
                )
                raise KbcError(f'{name} is compared with "{term.text}", which is no number', span, hint)
