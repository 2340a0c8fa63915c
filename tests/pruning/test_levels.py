import math
import random
import re
from collections import Counter

import numpy as np
import pytest

import kbc
from kbc.pruning.levels import _information
from tests.pruning.tables import as_csv, orders


@pytest.fixture
def base(write):
    def call(rows, speed="{levels: auto}"):
        write(as_csv(rows), "cases.csv")
        return write(f"facts:\n  speed: {speed}\ntables:\n  t: {{decides: grade, cases: cases.csv}}\n")

    return call


def cuts(path):
    return [level.low for level in kbc.compile(path).base.facts["speed"].levels.values()][1:]


@pytest.mark.parametrize("noise", [0, 0.1, 0.3])
def test_cuts_are_few_and_round(base, noise):
    assert cuts(base(orders(1000, noise))) == [600, 1400]


def test_a_cut_that_matters_only_with_another_fact(base):
    rows = [{"speed": x / 2, "side": "LR"[x % 2], "grade": "AB"[(x >= 140) != x % 2]} for x in range(400)]
    assert cuts(base([row for row in rows if abs(row["speed"] - 70) > 1])) == [70]


def test_a_handful_of_cases_is_enough(base):
    speeds = {410: "A", 530: "A", 690: "B", 820: "B", 985: "C", 1240: "C"}
    rules = kbc.compile(base([{"speed": speed, "grade": grade} for speed, grade in speeds.items()]))
    assert list(rules.base.facts["speed"].levels) == ["low", "medium", "high"]
    assert rules.decide({"speed": 610}).values == rules.decide({"speed": "medium"}).values == {"grade": "B"}


def test_there_are_at_most_five_levels(base):
    assert len(cuts(base([{"speed": x / 4, "grade": "ABC"[x // 50 % 3]} for x in range(600)]))) == 4


@pytest.mark.parametrize("speeds", [[5, 5, 5], [None, 5, None]])
def test_one_value_is_one_level(base, speeds):
    rows = [{"speed": speed, "side": side, "grade": side} for speed, side in zip(speeds, "LRL", strict=True)]
    assert cuts(base(rows)) == []


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        ('range: "[0..2000]"', lambda x: x),
        ("integer: true", int),
        ("type: date", lambda x: np.datetime64("2020-01-01") + np.timedelta64(int(x), "D")),
        ("optional: true", lambda x: None if x % 10 < 1 else x),
    ],
)
def test_the_printed_levels_can_be_copied(cli, base, declaration, value):
    rows = [{**row, "speed": value(row["speed"])} for row in orders(120)]
    automatic = cli("compile", base(rows, f"{{{declaration}, levels: auto}}"), "--json")
    (levels,) = re.findall("levels: {.*}", automatic.err)
    copied = cli("compile", base(rows, f"{{{declaration}, {levels}}}"), "--json", "--fresh")
    assert copied.json["tables"] == automatic.json["tables"]
    assert "levels:" not in copied.err


def test_a_row_of_a_grid_may_span_levels(write):
    path = write("""
        facts:
          speed: {levels: auto}
        tables:
          t:
            decides: grade
            cases: |
              | speed      | side | grade |
              | < 600      | L    | A     |
              | [600..900) | L    | B     |
              | >= 900     | L    | B     |
              | -          | R    | C     |
    """)
    assert cuts(path) == [600]
    assert kbc.compile(path).decide({"side": "R"}).values == {"grade": "C"}


def test_information_of_each_prefix():
    chance = random.Random(0)
    cases = [(chance.randrange(4), chance.randint(1, 9)) for _ in range(60)]
    expected, votes = [], Counter()
    for label, weight in cases:
        votes[label] += weight
        expected.append(sum(count * math.log2(votes.total() / count) for count in votes.values()))
    assert _information(*np.array(cases).T) == pytest.approx(expected)
