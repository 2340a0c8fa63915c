"""Text to syntax tree, by the grammar in `kbc.lark`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from kbc_grammar import syntax
from kbc_grammar.diagnostics import KbcError
from kbc_grammar.syntax import Between, Claim, Formula, Heading, IfThen, Term, Test
from kbc_grammar.text import Text

N = TypeVar("N", bound=Formula | Test)

NESTING = 50
"""How deep parentheses and NOTs may stand in each other."""

PLAIN_NUMBERS = "write a number with a decimal point and nothing between its thousands, as in 1200.5"

_STATEMENT = re.compile(r"(if|else|hit|table)(?![^\s(:])(?!\s*[=<>!|])|如果|否则", re.IGNORECASE)
_LAYOUT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*+"|“[^”\n]*+”|(?<!\w)'[^'\n]*+')|\s++(?:#[^\n]*+\s*+)++|[^\S\n]*+\n\s*+"""
)
_QUOTING = 'put a name or value in "double quotes" if it holds a keyword, a comma, a bracket or a sign'
_FORMS = {
    "cell": 'a cell is like: red | red, green | not red | < 5 | [1..5) | "dark, red" | missing | -',
    "values": "write small < medium < large for values in order, or red, green, blue",
    "name": "one name or value stands here",
    "statement": "a rule is like: IF size = large AND colour in {red, green} THEN series = JL302",
    "assertion": "an assertion is like: IF uv = fail THEN pocket != atm",
}
_EXPECTED = (
    ("_THEN", "AND, OR or THEN"),
    ("_IN", "=, !=, <, >, or in"),
    ("WORDS", "a name or a value"),
    ("CELL_WORDS", "a value"),
    ("RBRACE", "}"),
    ("LBRACE", "{ or an interval"),
    ("RSQB", "] or )"),
    ("RPAR", ")"),
    ("_EQUALS", "="),
)
_INTERVAL = "write an interval as [18..65], or as [18..65) to leave its end out"
_HABITS = (
    (r"\bELSE\s+IF\b", "leave the ELSE out, and let the first rule that applies win with `hit: first`"),
    (r"\s#\d", 'write a value such as "Gate #2" in quotes, and start a comment with "# "'),
    (r"\S[且或则]|[＝＜＞]", "put spaces around 且, 或 and 则, and write =, < and > in their narrow forms"),
    (r"=>|=<", "write >= or <="),
    (r"\bin\s*[(\[][^.]*,", f"write a set in braces, as in {{red, green}}; {_INTERVAL}"),
    (r"\d,\d", PLAIN_NUMBERS),
    (r"\d\s*<=?\s*[^\W\d]\w*\s*<|^[<>][^<>,]*[<>]|^[^\s\[\](]+\s*\.\.|\d\.{3}", _INTERVAL),
    (r"=\s*\S+(\s+or\s+|\s*,\s*)[^\s=<>]+\s+(then|and|or)\b", "write colour in {red, green}"),
)
"""What people bring along from other languages, and how it is said here."""


class _Mistake(Exception):
    """Text that the grammar admits, but that cannot mean what its writer thinks."""

    def __init__(self, message: str, at: Term | Token, hint: str) -> None:
        self.message, self.hint = message, hint
        self.start, self.end = (at.start, at.end) if isinstance(at, Term) else _extent(at)


def _extent(token: Token) -> tuple[int, int]:
    return token.start_pos or 0, token.end_pos or 0


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def term(self, token: Token) -> Term:
        text = str(token) if token.type != "STRING" else token[1:-1]
        if token.startswith('"'):
            try:
                text = json.loads(token, strict=False)
                text.encode()
            except ValueError:
                raise _Mistake(
                    "a backslash here starts no escape", token, r"write \\ for a backslash"
                ) from None
        return Term(text, token.type == "STRING", *_extent(token))

    cell_term = term

    def name(self, part: Any) -> Any:
        return part

    cell = name

    def unordered(self, *terms: Term) -> tuple[tuple[Term, ...], bool]:
        return terms, False

    def ordered(self, *parts: Any) -> tuple[tuple[Term, ...], bool]:
        for sign in parts[1::2]:
            if sign != "<":
                raise _Mistake("values are put in order with <", sign, _FORMS["values"])
        return parts[::2], True

    def tests(self, *tests: Test) -> Test:
        if len(tests) == 1:
            return tests[0]
        others = [test for test in tests if not (isinstance(test, Term) and test.is_missing)]
        for test in others:
            if isinstance(test, syntax.NoneOf) and test.bare and len(others) > 1:
                hint = "to rule out several values, write not(red, green)"
                raise _Mistake("it is unclear how far this negation reaches", cast(Term, test.test), hint)
        return syntax.AnyOf(tests)

    def comparison(self, sign: Token, term: Term) -> Between:
        closed = sign[-1] in "=≤≥"
        return Between(None, term, high_closed=closed) if sign[0] in "<≤" else Between(term, None, closed)

    def interval(self, opening: Token, low: Term, high: Term, closing: Token) -> Between:
        return Between(low, high, opening == "[", closing == "]")

    def bare_negation(self, _: Token, term: Term) -> Test:
        return syntax.NoneOf(term, bare=True)

    def negation(self, keyword: Token, _: Token, test: Test, __: Token) -> Test:
        return _shallow(syntax.NoneOf(test), keyword)

    def condition(self, fact: Term, test: Test) -> Formula:
        return syntax.Condition(fact, test)

    def excluded(self, fact: Term, _: Token, test: Test) -> Formula:
        return syntax.Condition(fact, syntax.NoneOf(test))

    def negated(self, keyword: Token, part: Formula) -> Formula:
        return _shallow(syntax.Not(part), keyword)

    def grouped(self, opening: Token, part: Formula, _: Token) -> Formula:
        return _shallow(part, opening)

    def all_of(self, *parts: Formula) -> Formula:
        return syntax.Junction("and", parts)

    def any_of(self, *parts: Formula) -> Formula:
        return syntax.Junction("or", parts)

    def always(self, term: Term) -> Formula:
        if not term.is_any:
            raise _Mistake(f'"{term.text}" is compared with nothing', term, _FORMS["statement"])
        return syntax.ALWAYS

    def settings(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    setting = statement = settings

    def otherwise(self, settings: tuple[tuple[Term, Term], ...]) -> IfThen:
        return IfThen(None, settings)

    def if_then(self, premise: Formula, settings: tuple[tuple[Term, Term], ...], *rest: IfThen) -> Any:
        return IfThen(premise, settings), *rest

    def hit(self, term: Term) -> tuple[Heading]:
        return (Heading("hit", term),)

    def table(self, term: Term) -> tuple[Heading]:
        return (Heading("table", term),)

    def assertion(self, *parts: Formula) -> Claim:
        return Claim(parts[0] if len(parts) == 2 else syntax.ALWAYS, parts[-1])


def _shallow(node: N, at: Token) -> N:
    if _depth(node) > NESTING:
        raise _Mistake(f"this is nested more than {NESTING} deep", at, "split it into several rules")
    return node


def _depth(node: Formula | Test) -> int:
    match node:
        case syntax.Junction(_, parts) | syntax.AnyOf(parts):
            return 1 + max(map(_depth, parts), default=0)
        case syntax.Not(part) | syntax.NoneOf(part):
            return 1 + _depth(part)
    return 0


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("kbc.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=list(_FORMS), transformer=_Builder())


@lru_cache(maxsize=1 << 14)
def _tree(source: str, start: str) -> Any:
    return _lark().parse(source, start=start)


def _parse(text: Text, start: str) -> Any:
    try:
        return _tree(text.value, start)
    except _Mistake as mistake:
        raise KbcError(mistake.message, text.part(mistake.start, mistake.end).span, mistake.hint) from None
    except UnexpectedInput as error:
        raise _syntax_error(text, start, error) from None


def _syntax_error(text: Text, start: str, error: UnexpectedInput) -> KbcError:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    position = len(text.value.rstrip()) if ended else error.pos_in_stream or 0
    found = re.match(r"\w+|\S?", text.value[position:])
    word = found[0] if found else ""
    span = text.part(position, position + len(word)).span
    if word in ('"', "“") and not isinstance(error, UnexpectedToken):
        return KbcError("this quote is not closed", span, r'end the text with "; write \" for a quote in it')
    accepted = error.interactive_parser.accepts() if error.interactive_parser else set()
    expected = next((f": expected {what}" for terminal, what in _EXPECTED if terminal in accepted), "")
    problem = "this ends too soon" if ended else f'"{word}" cannot stand here'
    habits = (hint for habit, hint in _HABITS if re.search(habit, text.value[:500], re.IGNORECASE))
    hints = [_FORMS[start], *filter(None, [next(habits, "" if ended else _QUOTING)])]
    return KbcError(problem + expected, span, "\n".join(hints))


def parse_cell(text: Text) -> Test:
    return cast(Test, _parse(text, "cell"))


def parse_name(text: Text) -> Term:
    return cast(Term, _parse(text, "name"))


def parse_values(text: Text) -> tuple[tuple[Term, ...], bool]:
    """The values of a list, and whether it puts them in order."""
    return cast(tuple[tuple[Term, ...], bool], _parse(text, "values"))


def parse_assertion(text: Text) -> Claim:
    return cast(Claim, _parse(text, "assertion"))


def parse_statement(text: Text) -> tuple[IfThen | Heading, ...]:
    """One statement; a rule may have its ELSE on the same line."""
    return cast(tuple[IfThen | Heading, ...], _parse(text, "statement"))


def one_line(statement: str) -> str:
    """A statement without its comments and line breaks."""
    return _LAYOUT.sub(lambda found: found[1] or " ", statement).strip()


def starts_statement(line: str) -> bool:
    return bool(_STATEMENT.match(line))


def statements(text: Text) -> Iterator[Text]:
    """Cut If-Then text into statements, so that a mistake in one does not hide those in the next."""
    start = end = None
    for line in text.lines():
        if start is not None and end is not None and starts_statement(line.value):
            yield text.part(start, end)
            start = None
        start = line.offset - text.offset if start is None else start
        end = line.offset - text.offset + len(line.value)
    if start is not None and end is not None:
        yield text.part(start, end)
