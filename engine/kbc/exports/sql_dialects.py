"""How each database reads a column of any type as a fact, and how values are spelled in SQL."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from sqlglot import exp

from kbc.exports.folding import capitals_of, doubtful
from kbc.exports.lowering import Input, range_of
from kbc.exports.names import Namespace
from kbc.model.facts import Fact
from kbc.model.values import NO_VALUE, NUMBER, Value, plain_number, tidy_number
from kbc_grammar.diagnostics import KbcError

_FLAT = 40
"""The longest run of one operator. Longer ones are nested, since SQLite limits the depth of an expression."""
_NANS = ("nan", "-nan", "NaN")
"""A floating-point column's NaN as text."""
_DAY = (
    "[0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    "|([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29"
)


@dataclass(frozen=True)
class Dialect:
    """Templates in which `{x}` is a column, and `{text}` is that column as text."""

    name: str
    """As sqlglot knows it."""
    text: str
    """It compares byte by byte, whatever the column's collation."""
    lower: str
    """Whatever it does beyond ASCII, `fold` does too."""
    fits: str
    """Whether all of `{text}` fits `{pattern}`."""
    anything: str
    """In a pattern."""
    escape: Callable[[str], str]
    number: str
    """NULL unless it is one. A float32 counts as the decimal that it prints as."""
    is_date: str
    is_truth: str
    fence: str
    """Keeps the planner from copying a step's expressions into each place that reads them."""
    namespace: Callable[[], Namespace]
    """Which names of columns it keeps, and tells apart."""

    def string(self, text: str) -> str:
        if "\0" in text:
            raise KbcError(
                f"SQL text cannot hold the NUL character in {text[:80]!a}", hint="rename this value"
            )
        return exp.Literal.string(text).sql(self.name)

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def literal(self, fact: Fact, value: Value | None) -> str:
        """A date is text until the last step. An exponent keeps a long number from being a decimal."""
        plain = None if value is None else fact.external(value)
        if plain is None or isinstance(plain, str):
            return "NULL" if plain is None else self.string(plain)
        digits = repr(tidy_number(plain))
        return digits + "e0" * (len(digits) > 15 and "e" not in digits)

    def typed(self, fact: Fact, value: Value) -> str:
        """A literal for a result, which is never a decimal."""
        literal = self.literal(fact, value)
        return f"CAST({literal} AS DOUBLE PRECISION)" if isinstance(value, float) else literal

    def value(self, given: Input, column: str) -> str:
        """The fact in `column`; NULL if that is blank, or nothing that the fact can be."""
        fact, text = given.fact, self.text.format(x=column)
        spellings = given.spellings.items()
        words = {name: value for name, value in spellings if name != value and name not in given.folded}

        number = self.number.format(x=column, text=text, number=NUMBER.pattern)
        lowered = self.lower.format(text=f"TRIM({text})")
        if fact.open or any("ss" in key for key in given.folded):
            lowered = f"REPLACE({lowered}, 'ß', 'ss')"

        def named(folded: Mapping[str, Value | None], other: str) -> str:
            cased = [(self._in_any_case(lowered, key), value) for key, value in folded.items()]
            other = case([(test, self.literal(fact, value)) for test, value in cased if test], other)
            return self._mapped(fact, text, words, self._mapped(fact, lowered, folded, other))

        if not fact.numeric:
            folded = {**dict.fromkeys(NO_VALUE if fact.open else ()), **given.folded}
            other = case([(self._is_doubtful(text, folded), "NULL")], text) if fact.open else "NULL"
            branches = [(self._among(text, fact.values), text)] if fact.values else []
            for truth, value in given.truths.items():
                if value is None or value in fact.values:
                    spelled = self._among(text, [str(truth).lower(), str(+truth)])
                    branches.append(
                        (f"{self.is_truth.format(x=column)} AND {spelled}", self.literal(fact, value))
                    )
            return case(branches, named(folded, self._numbered(given, text, number, other)))
        if fact.kind == "date":
            day = f"REPLACE(TRIM({text}), ' 00:00:00', '')"
            plain = case([(self.is_date.format(text=day, day=_DAY), day)])
        else:
            plain = number
        if any(map(NUMBER.fullmatch, given.folded)):  # A level that is named like a number could be either.
            return named(
                {key: None if NUMBER.fullmatch(key) else v for key, v in given.folded.items()}, plain
            )
        return plain if (level := named(given.folded, "NULL")) == "NULL" else f"COALESCE({plain}, {level})"

    def valid(self, fact: Fact, value: str, column: str) -> str:
        """Whether `column`, which was read as `value`, holds a value of the fact or a blank."""
        text = self.text.format(x=column)
        blanks = (*NO_VALUE, "nan") if fact.numeric else NO_VALUE
        blank = f"{column} IS NULL OR {self._among(self.lower.format(text=f'TRIM({text})'), blanks)}"
        if not fact.numeric:
            return f"({value} IS NOT NULL OR {blank})"
        low, high = (self.literal(fact, end) for end in range_of(fact))
        whole = f" AND {value} = ROUND({value})" * fact.integer
        return f"({value} BETWEEN {low} AND {high}{whole} OR {value} IS NULL AND ({blank}))"

    def _numbered(self, given: Input, text: str, number: str, other: str) -> str:
        """The symbol 20 for `20.00`, but not for the code `020`. A run of 16 digits is a code too."""
        found = ((plain_number(key), value) for key, value in given.folded.items())
        branches = [
            (self.literal(given.fact, key), self.literal(given.fact, value if abs(key) < 1e15 else None))
            for key, value in found
            if key is not None
        ]
        no_code = f"SUBSTR(LTRIM(TRIM({text}), '+-'), 1, 2) NOT BETWEEN '00' AND '09'"
        return case(branches, other, case([(no_code, number)]))

    def _in_any_case(self, lowered: str, key: str) -> str:
        """The test for `key` with capitals beyond ASCII, if it can have any."""
        if not any(map(capitals_of, key)):
            return ""
        parts = (f"[{char}{capitals_of(char)}]" if capitals_of(char) else self.escape(char) for char in key)
        fits = self.fits.format(text=lowered, pattern=self.string("".join(parts)))
        return f"LENGTH({lowered}) = {len(key)} AND {fits}"

    def _is_doubtful(self, text: str, keys: Collection[str]) -> str:
        """Whether kbc might take `text` for one of `keys` or a blank, though SQL finds it among neither."""
        ranges = (chr(low) + f"-{chr(high)}" * (low < high) for low, high in doubtful(keys))
        runs = groupby(f"{self.anything}[{''.join(ranges)}]{self.anything}", str.isprintable)
        pattern = " || ".join(
            self.string("".join(run)) if visible else " || ".join(f"CHR({ord(char)})" for char in run)
            for visible, run in runs
        )
        tests = [self.fits.format(text=text, pattern=f"({pattern})"), self._among(text, _NANS)]
        return any_of(tests + [f"TRIM({text}) LIKE '%  %'"] * any(" " in key for key in keys))

    def _among(self, subject: str, texts: Iterable[str]) -> str:
        return f"{subject} IN ({', '.join(map(self.string, texts))})"

    def _mapped(self, fact: Fact, subject: str, meanings: Mapping[str, Value | None], other: str) -> str:
        return case(
            [(self.string(key), self.literal(fact, value)) for key, value in meanings.items()], other, subject
        )


DIALECTS = {
    "sqlite": Dialect(
        "sqlite",
        text="CAST({x} AS TEXT) COLLATE BINARY",
        lower="LOWER({text})",
        fits="{text} GLOB {pattern}",
        anything="*",
        escape=glob.escape,
        number="CASE WHEN CAST({x} AS NUMERIC) = {x} THEN CAST({x} AS REAL) END",
        is_date="DATE({text}, '+0 days') = {text}",
        is_truth="TYPEOF({x}) = 'integer'",
        fence="LIMIT -1 OFFSET 0",
        namespace=lambda: Namespace(["true", "false"], str.lower),
    ),
    "duckdb": Dialect(
        "duckdb",
        text='CAST({x} AS TEXT) COLLATE "C"',
        lower="LOWER(REPLACE({text}, 'İ', 'i\u0307'))",
        fits="REGEXP_FULL_MATCH({text}, {pattern})",
        anything="(?s:.*)",
        escape=re.escape,
        number="CASE WHEN TYPEOF({x}) IN ('DOUBLE', 'INTEGER', 'BIGINT') "
        "THEN NULLIF(TRY_CAST({x} AS DOUBLE), 'nan') "
        "WHEN REGEXP_FULL_MATCH(TRIM({text}), '{number}') THEN TRY_CAST({text} AS DOUBLE) END",
        is_date="REGEXP_FULL_MATCH({text}, '{day}')",
        is_truth="TYPEOF({x}) = 'BOOLEAN'",
        fence="OFFSET 0",
        namespace=lambda: Namespace(key=str.lower),
    ),
    "postgresql": Dialect(
        "postgres",
        text='CAST({x} AS TEXT) COLLATE "C"',
        lower="LOWER({text})",
        fits="{text} ~ ('^' || {pattern} || '$')",
        anything=".*",
        escape=re.escape,
        # To cast text that is too large or too small for a double would stop the whole query.
        number="CASE WHEN TRIM({text}) !~ '^{number}$' OR LENGTH({text}) > 999 "
        "OR {text} ~ '[eE][+-]?[0-9]{{5}}' THEN NULL WHEN CAST({text} AS NUMERIC) = 0 "
        "OR ABS(CAST({text} AS NUMERIC)) BETWEEN 5e-324 AND 1.7976931348623157e308 "
        "THEN CAST({text} AS DOUBLE PRECISION) END",
        is_date="{text} ~ '^({day})$'",
        is_truth="CAST(PG_TYPEOF({x}) AS TEXT) = 'boolean'",
        fence="OFFSET 0",
        namespace=lambda: Namespace(most=63),
    ),
}


def case(branches: Sequence[tuple[object, object]], otherwise: object = "NULL", subject: str = "") -> str:
    if all(then == otherwise for _, then in branches):
        return str(otherwise)
    whens = " ".join(f"WHEN {when} THEN {then}" for when, then in branches)
    return f"CASE {subject} {whens}{f' ELSE {otherwise}' * (otherwise != 'NULL')} END"


def joined(operator: str, terms: Sequence[str], nothing: str) -> str:
    while len(terms) > _FLAT:
        terms = [f"({f' {operator} '.join(terms[at : at + _FLAT])})" for at in range(0, len(terms), _FLAT)]
    return f" {operator} ".join(terms) or nothing


def any_of(terms: Sequence[str]) -> str:
    return f"({joined('OR', terms, '')})" if terms[1:] else joined("OR", terms, "FALSE")
