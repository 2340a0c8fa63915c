"""Work that once grew faster than the job needs."""

import difflib

import pyarrow as pa

import kbc
from kbc import progress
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
