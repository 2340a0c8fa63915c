"""What each spelling of a cell admits, as one table."""

import pytest

from kbc import KbcError
from kbc.language.cells import cell_of
from kbc.model.cells import Interval
from kbc.model.facts import Fact
from kbc.model.spelling import spell_cell
from kbc.model.values import MISSING
from kbc_grammar.parser import parse_cell
from kbc_grammar.text import Text

COLOUR = Fact("colour", values=("red", "green", "dark red", "missing", "a|b"))
SIZE = Fact("size", values=("small", "medium", "large"), ordered=True)
OPEN = Fact("shape", values=("round", "flat"), open=True)
NUMBER = Fact("x", "number")
WHOLE = Fact("n", "number", integer=True)
DAY = Fact("day", "date")
SPEED = Fact(
    "speed",
    "number",
    levels={"slow": Interval(high=600), "medium": Interval(600, 900), "fast": Interval(900)},
)
PROBES = {
    COLOUR.name: [*COLOUR.values, MISSING],
    SIZE.name: [*SIZE.values, MISSING],
    OPEN.name: ["round", "flat", "oval", MISSING],
    NUMBER.name: [-1, 0, 0.4, 1, 3, 5, 20, MISSING],
    WHOLE.name: [4, 5, 6, MISSING],
    DAY.name: [0, 1, 2, MISSING],
    SPEED.name: [599, 600, 899, 900, MISSING],
}
MEANINGS = [
    (COLOUR, "red", ["red"]),
    (COLOUR, "RED", ["red"]),
    (COLOUR, '"dark red"', ["dark red"]),
    (COLOUR, "dark red", ["dark red"]),
    (COLOUR, "“dark red”，'a|b'", ["dark red", "a|b"]),
    (COLOUR, "red, green", ["red", "green"]),
    (COLOUR, "not red", ["green", "dark red", "missing", "a|b"]),
    (COLOUR, "!= red", ["green", "dark red", "missing", "a|b"]),
    (COLOUR, "not(red, green)", ["dark red", "missing", "a|b"]),
    (COLOUR, "missing", [MISSING]),
    (COLOUR, '"missing"', ["missing"]),
    (COLOUR, "not missing", list(COLOUR.values)),
    (COLOUR, "-", PROBES["colour"]),
    (SIZE, ">= medium", ["medium", "large"]),
    (SIZE, "< medium", ["small"]),
    (SIZE, "(small..large]", ["medium", "large"]),
    (OPEN, "not round", ["flat", "oval"]),
    (OPEN, "not(round), missing", ["flat", "oval", MISSING]),
    (OPEN, "not(round, flat)", ["oval"]),
    (NUMBER, "20.0", [20]),
    (NUMBER, '"20"', [20]),
    (NUMBER, ">= 0.40", [0.4, 1, 3, 5, 20]),
    (NUMBER, "> 0", [0.4, 1, 3, 5, 20]),
    (NUMBER, "≤ 0", [-1, 0]),
    (NUMBER, "[1..5)", [1, 3]),
    (NUMBER, "]1..5[", [3]),
    (NUMBER, "[-1..1]", [-1, 0, 0.4, 1]),
    (NUMBER, "not(< 5)", [5, 20]),
    (NUMBER, "!= 3", [-1, 0, 0.4, 1, 5, 20]),
    (NUMBER, "< 0, > 5, missing", [-1, 20, MISSING]),
    (WHOLE, "<= 5, >= 6", [4, 5, 6]),
    (WHOLE, "> 4.5", [5, 6]),
    (DAY, "> 1970-01-01", [1, 2]),
    (DAY, "[1970-01-01..1970-01-03)", [0, 1]),
    (SPEED, "fast", [900]),
    (SPEED, ">= medium", [600, 899, 900]),
    (SPEED, "> medium", [900]),
    (SPEED, "> 600", [899, 900]),
]


def cell(fact, source):
    text = Text.of_file(source, "cell")
    return cell_of(fact, parse_cell(text), text)


@pytest.mark.parametrize(("fact", "source", "admitted"), MEANINGS, ids=[row[1] for row in MEANINGS])
def test_a_cell_admits_what_it_says_and_is_spelled_back(fact, source, admitted):
    meant = cell(fact, source)
    assert [value for value in PROBES[fact.name] if fact.admits(meant, value)] == admitted
    assert cell(fact, spell_cell(fact, meant)) == meant


@pytest.mark.parametrize(
    ("fact", "source", "message"),
    [
        (COLOUR, "rde", 'did you mean "red"'),
        (COLOUR, "> red", "no order"),
        (COLOUR, "not red, green", "how far this negation reaches"),
        (COLOUR, '"red', "not closed"),
        (COLOUR, r'"a\b\d"', "backslash"),
        (OPEN, "oval", "not a value of shape"),
        (SIZE, "> large", "no value of size"),
        (NUMBER, "[5..1]", "no value of x"),
        (NUMBER, "=> 5", "cannot stand here"),
        (NUMBER, "> 1e999", "not a value of x"),
        (NUMBER, "five", "not a value of x"),
        (NUMBER, "> missing", "nothing compares"),
        (NUMBER, "not(" * 60 + "1" + ")" * 60, "nested"),
        (WHOLE, "2.5", "whole number"),
        (DAY, "2026-02-30", "a date"),
    ],
)
def test_a_malformed_cell_is_an_error_and_not_a_cell_that_never_matches(fact, source, message):
    with pytest.raises(KbcError, match=message):
        cell(fact, source)


def test_all_numbers_but_a_few_are_spelled_as_a_negation():
    assert spell_cell(NUMBER, cell(NUMBER, "< 3, > 3")) == "not(3)"
    assert spell_cell(NUMBER, cell(NUMBER, "< 3, > 4")) == "< 3, > 4"
