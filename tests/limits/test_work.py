"""Work that once grew faster than the job needs."""

import difflib
import json

import numpy as np
import pyarrow as pa
import pytest

import kbc
from kbc import progress
from kbc.analysis.reach import trials
from kbc.cli import terminal
from kbc.exports.lowering import lower
from kbc.roughsets.symbolic import expansion
from kbc_grammar.diagnostics import nearest

CODES = [f"part {number}" for number in range(0, 6_000, 2)]


def test_rows_with_unknown_values_look_for_no_near_one(monkeypatch):
    rules = kbc.compile(pa.table({"code": CODES * 2, "d": ["p", "q"] * len(CODES)}))
    monkeypatch.setattr(difflib, "get_close_matches", None)
    decided = rules.decide_many(pa.table({"code": ["part 1", "part 2", "part 3"]}))
    assert decided["status"].to_pylist() == ["invalid", "decided", "invalid"]


def test_a_slip_is_found_among_thousands_of_values():
    assert nearest("prat 4522", CODES) == "part 4522"
    assert nearest("part 45z22", CODES) == "part 4522"
    assert nearest("qqqq", CODES) is None


def test_a_hushed_block_still_explains_a_wait():
    heard = []

    class Ear(kbc.Listener):
        def note(self, note):
            heard.append(note.message)

    with kbc.listening(Ear()):
        with progress.hushed():
            progress.note("tidied")
            progress.announce("compiling")
        progress.note("saved")
    assert heard == ["compiling", "saved"]


def test_a_way_to_a_value_is_found_among_hundreds_of_overlapping_rules(monkeypatch):
    generator = np.random.default_rng(0)
    numbers = {f"x{place}": generator.random(3_000) for place in range(12)}
    rules = kbc.compile(pa.table(numbers | {"d": generator.choice(list("pqrs"), 3_000)}))
    monkeypatch.setattr("kbc.analysis.why_not.WORK", 1_000)
    assert rules.why_not({"x0": 0.5}, "d", "q").supply


def chain_of(rows, length):
    """Tables with the same rows, each of which reads the one before it and a number of its own."""
    tables = "".join(
        f"  t{at}:\n    decides: g{at}\n    rules: |\n      | g{at - 1} | x{at} | g{at} |\n"
        + "".join(f"      | {row} |\n" for row in rows)
        for at in range(1, length + 1)
    )
    return "facts:\n  g0: {values: 'a, b'}\ntables:\n" + tables


def test_the_export_of_a_long_chain_knows_that_it_always_decides(write):
    rows = "a | < 5 | a", "a | >= 5 | b", "b | < 5 | b", "b | >= 5 | a"
    rules = kbc.compile(write(chain_of(rows, 24)))
    assert not any(stage.fallible for stage in lower(rules.base).stages)


def test_a_clean_table_is_not_refused_for_rules_that_were_grown_badly(monkeypatch):
    """Each leaf of a checkerboard is one rule, but no single cut shows where it is."""
    numbers = np.random.default_rng(0).random((12, 30_000))
    decisions = np.array(["p", "q"])[(numbers[:2] * 4).astype(int).sum(axis=0) % 2]
    table = pa.table({f"x{place}": column for place, column in enumerate(numbers)} | {"d": decisions})
    monkeypatch.setattr("kbc.limits.RULE_ROWS", 150 * len(table))
    assert len(kbc.compile(table).base.tables[0].rules) <= 20


def test_trials_reach_the_end_of_a_chain_with_a_gap_in_each_table(write):
    rows = "a | < 5 | a", "a | > 6 | b", "b | < 5 | b", "b | > 6 | a"
    chain = kbc.compile(write(chain_of(rows, 39))).decider.chain
    assert {1, 2} <= {point["g39"] for point in trials(chain)}


def test_sympy_is_not_given_a_step_that_passes_the_limit(monkeypatch):
    monkeypatch.setattr("kbc.limits.SYMBOLIC_TERMS", 2)
    monkeypatch.setattr("sympy.logic.boolalg.distribute_or_over_and", None)
    with pytest.raises(kbc.KbcError, match="too many terms for SymPy"):
        next(expansion([(0, 1, 2)]))


def test_a_long_list_is_printed_as_json_in_slices(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_SLICE", 2)
    document = {"尺": {"reducts": [("a", "b")] * 5, "none": {}}, "core": (), "count": None}
    terminal.say_json(document)
    assert capsys.readouterr().out == json.dumps(document, ensure_ascii=False) + "\n"
