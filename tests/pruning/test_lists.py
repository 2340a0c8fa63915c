import itertools
import math
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from kbc import jit
from kbc.model.cells import Cell, Interval
from kbc.model.knowledge import Reading
from kbc.pruning import bins, search
from kbc.pruning.lists import pruned_rules
from kbc.tables.cases import read_cases
from tests.pruning.tables import first_rule, orders, right, texts

ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "x": st.sampled_from([None, -1e300, -2, 0, 0.5, 3, 40, 1e300]),
            "colour": st.sampled_from([None, "red", "green", "blue"]),
            "flag": st.sampled_from(["on", "off"]),
            "n": st.sampled_from([1, 1, 2, 7, 1000]),
            "grade": st.sampled_from("ABC"),
        }
    ),
    min_size=1,
    max_size=25,
)


def learned(rows, **reading):
    return pruned_rules("t", read_cases(rows, Reading(**reading)))


@settings(max_examples=120)
@given(ROWS)
def test_figures_are_true_and_every_rule_holds(rows):
    rules = learned(rows, weight="n", decides=("grade",))
    assert [rule.otherwise for rule in rules] == [False] * (len(rules) - 1) + [True]
    assert [rule.id for rule in rules] == [f"t.{number + 1}" for number in range(len(rules))]
    expanded = [row for row in rows for _ in range(row["n"])]
    for rule in rules:
        taken = [(line, row) for line, row in enumerate(rows, 1) if first_rule(rules, row) is rule]
        votes = sum((Counter({row["grade"]: row["n"]}) for _, row in taken), Counter())
        assert rule.support == votes[rule.outcome[0]] == max(votes.values())
        assert rule.confidence == rule.support / votes.total()
        assert rule.cases == tuple(line for line, row in taken if (row["grade"],) == rule.outcome)[:20]
        if not rule.otherwise:
            others = [other for other in rules if other is not rule]
            assert sum(row["n"] * right(others, [row]) for row in rows) < sum(r.support for r in rules)
    assert sum(rule.support for rule in rules) >= max(Counter(row["grade"] for row in expanded).values())


@pytest.mark.parametrize("noise", [0, 0.15])
def test_planted_rules_are_found_and_noise_is_left(noise):
    rules = learned(orders(1500, noise))
    assert len(rules) == 3
    assert {name for rule in rules for name in rule.boxes[0]} == {"speed", "colour"}
    assert right(rules, orders(1000, seed=1)) >= 990


def test_cuts_are_exact_and_round():
    rows = [{"x": x + 0.25, "grade": "A" if 1370 <= x < 4120 else "B"} for x in range(5000)]
    rule, _ = learned([row for row in rows if abs(row["x"] - 1370) > 4 and abs(row["x"] - 4120) > 4])
    assert rule.boxes == ({"x": Cell.of_intervals([Interval(1370, 4120)])},)


def test_random_outcomes_give_only_an_else():
    assert len(learned(orders(2000, noise=1))) == 1


def test_missing_is_a_value():
    rows = [{"x": x % 50 if x % 3 else None} for x in range(300)]
    rows = [{**row, "grade": "A" if row["x"] is None or row["x"] > 40 else "B"} for row in rows]
    rules = learned(rows)
    assert len(rules) == 2
    assert right(rules, rows) == len(rows)


def test_one_number_may_tell_many_outcomes():
    rows = [{"x": x / 4, "grade": f"g{x // 20}"} for x in range(3000)]
    assert right(learned(rows), rows) == len(rows)


def test_parity_needs_no_fact_to_tell_alone():
    points = itertools.product("ab", repeat=6)
    rows = [{**dict(zip("uvwxyz", p, strict=True)), "grade": "AB"[p[:3].count("a") % 2]} for p in points] * 4
    assert right(learned(rows), rows) == len(rows)


def test_codes_are_not_listed_but_a_long_lookup_is():
    chance = random.Random(0)
    rows = [{"batch": f"lot {chance.randrange(900)}", **row} for row in orders(1000, 0.2)]
    assert not any("batch" in rule.boxes[0] for rule in learned(rows))
    rows = [{"batch": f"lot {chance.randrange(2000)}", **row} for row in orders(20_000, 0.1)]
    assert not any("batch" in rule.boxes[0] for rule in learned(rows))
    rows = [{"product": f"p{n % 200}", "grade": "ABCD"[n % 200 % 4]} for n in range(2000)]
    assert right(learned(rows), rows) == len(rows)


def test_order_of_rows_and_repeats_for_weights_change_nothing():
    rows = [{"n": 1 + index % 3, **row} for index, row in enumerate(orders(300, 0.3))]
    repeated = [row for row in rows for _ in range(row["n"])]
    random.Random(0).shuffle(repeated)
    assert texts(learned(rows, weight="n")) == texts(learned(repeated, ignore=("n",)))


@pytest.mark.parametrize("seed", range(3))
def test_interpreted_and_compiled_kernels_agree(seed):
    rows = [{**row, "idle": None if row["idle"] < 0.2 else row["idle"]} for row in orders(200, 0.3, seed)]
    with jit.forced(False):
        interpreted = learned(rows)
    with jit.forced(True):
        assert learned(rows) == interpreted


def test_only_the_allowed_facts_are_tested():
    cases = read_cases(orders(300))
    assert len(pruned_rules("t", cases, [0, 2])) > 1
    assert {name for rule in pruned_rules("t", cases, [0, 2]) for name in rule.boxes[0]} <= {"speed", "idle"}
    assert len(pruned_rules("t", cases, [])) == 1


def test_a_table_too_large_for_its_bitsets_is_sampled(monkeypatch):
    monkeypatch.setattr(bins, "_MOST_BITS", 100_000)
    rows = orders(4000)
    assert sum(rule.support for rule in learned(rows)) == len(rows)


def test_a_spent_budget_is_told(monkeypatch):
    class Ear(kbc.Listener):
        def note(self, note):
            heard.append(note.message)

    heard = []
    monkeypatch.setattr(search, "_STEPS", (10, 0, 10))
    with kbc.listening(Ear()):
        assert learned(orders(300))[-1].otherwise
    assert "budget" in heard[0]


def test_rows_of_a_grid_stand_for_their_points(write):
    path = write("""
        facts:
          size: {values: small < medium < large}
          colour: {values: "red, green, blue"}
          speed: {range: "[0..2000]"}
        tables:
          series:
            decides: [series, price]
            prune: true
            cases: |
              | size      | colour     | speed  | series | price |
              | >= medium | -          | >= 900 | X      | 10    |
              | >= medium | red, green | < 900  | Y      | 7     |
              | >= medium | blue       | < 900  | Z      | 5     |
              | small     | -          | -      | Z      | 5     |
    """)
    rules = kbc.compile(path)
    assert rules.decide({"size": "large", "speed": 900}).values == {"series": "X", "price": 10}
    assert rules.decide({"size": "medium", "colour": "red", "speed": 899}).values["series"] == "Y"
    assert rules.decide({"size": "small"}).values["series"] == "Z"
    assert [rule.confidence for rule in rules.base.tables[0].rules] == [1] * len(rules.base.tables[0].rules)


def test_supports_add_up_to_what_the_runtime_gets_right(data):
    import pyarrow.csv

    path = data / "tables" / "car.csv"
    rules = kbc.compile(path, prune=True)
    frame = pyarrow.csv.read_csv(path)
    decided = rules.decide_many(frame).column(0).to_pylist()
    agreeing = sum(one == other for one, other in zip(decided, frame.columns[-1].to_pylist(), strict=True))
    assert agreeing == sum(rule.support for rule in rules.base.tables[0].rules) > 0.98 * len(frame)


def test_noise_gives_room_for_rounder_cuts():
    bounds = {
        bound
        for rule in learned(orders(1500, 0.15))
        for cell in rule.boxes[0].values()
        for interval in cell.intervals
        for bound in interval
    }
    assert bounds - {-math.inf, math.inf} == {600, 1400}


def test_a_handful_of_clean_cases_keeps_its_rules(example):
    rules = kbc.compile(example("configurator"), prune=True).base.tables[0].rules
    assert [rule.confidence for rule in rules] == [1, 1, 1]


def test_a_lone_else_is_remarked_on(cli, write):
    run = cli("compile", write("colour,grade\nred,A\nred,B\nblue,A\nblue,B\n", "t.csv"), "--prune")
    assert "bear out no rule" in run.err


def test_the_reducts_beside_a_list_get_a_short_search():
    codes = np.random.default_rng(0).integers(3, size=(25, 150))
    frame = pa.table({f"f{i}": column for i, column in enumerate(codes)})
    with jit.forced(True):
        beside, whole = kbc.compile(frame, prune=True).base.tables[0].evidence, kbc.reducts(frame)
    assert whole.complete and beside.core == whole.core
    assert beside.reducts != whole.reducts[: len(beside.reducts)]
    assert set(beside.reducts) < set(whole.reducts)
