"""Facts that a source reads from one input."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from kbc.model.cells import Cell
from kbc.model.facts import Fact
from kbc.model.rules import Hit, Rule, RuleBase, Table
from kbc.model.sources import Source
from kbc.runtime.batch import decide_many
from kbc.runtime.decider import Decider
from kbc_grammar.diagnostics import KbcError


class Colours:
    def read(self, data):
        if data not in (b"red", b"blue"):
            raise KbcError("this is no picture")
        return {"colour": data.decode()}


def decider_with(plugin):
    source = Source("note", "no such plugin", "image", {}, Path(), ("note.colour",))
    vars(source).update({"reader": plugin} if plugin else {})
    facts = [Fact("note.colour", values=("red", "blue")), Fact("pocket", values=("one", "two", "reject"))]
    rules = (
        Rule("t.1", ({"note.colour": Cell(frozenset(["red"]))},), ("one",)),
        Rule("t.2", ({},), ("two",)),
    )
    table = Table("t", ("note.colour",), ("pocket",), Hit.FIRST, rules, undecided={"pocket": "reject"})
    return Decider(RuleBase("notes", {fact.name: fact for fact in facts}, (table,), (source,)))


@pytest.fixture
def decider():
    return decider_with(Colours())


def test_a_source_gives_its_facts(decider):
    answer = decider.decide({"image": b"red"})
    assert (answer.values, answer.readings) == ({"pocket": "one"}, {"note.colour": "red"})


@pytest.mark.parametrize("given", [{}, {"image": None}, {"image": ""}])
def test_an_absent_input_is_what_is_needed(decider, given):
    answer = decider.decide(given)
    assert (answer.status, answer.needs, answer.values) == ("needs", ["image"], {"pocket": "reject"})


def test_a_fact_that_the_source_leaves_out_is_what_is_needed():
    answer = decider_with(SimpleNamespace(read=lambda data: {})).decide({"image": b"red"})
    assert (answer.status, answer.needs) == ("needs", ["note.colour"])


def test_an_unreadable_input_is_invalid_and_gets_the_undecided_value(decider):
    answer = decider.decide({"image": b"noise"})
    assert (answer.status, answer.values) == ("invalid", {"pocket": "reject"})
    assert answer.problems[0].message == "this is no picture"


def test_a_path_is_opened_only_where_that_is_allowed(decider, tmp_path):
    (tmp_path / "a").write_bytes(b"blue")
    os.mkfifo(tmp_path / "pipe")
    assert decider.decide({"image": str(tmp_path / "a")}).status == "invalid"
    assert decider.decide({"image": tmp_path / "a"}, open_paths=True).values == {"pocket": "two"}
    for other in (tmp_path, tmp_path / "pipe", tmp_path / "none", "a\0b", "x" * 5000):
        assert decider.decide({"image": other}, open_paths=True).status == "invalid"


def test_a_source_fact_is_given_only_by_assuming_it(decider):
    assert decider.decide({"note.colour": "red"}).status == "invalid"
    assert decider.decide({"note.colour": "red", "image": b"blue"}, assume=True).values == {"pocket": "one"}


def test_a_column_of_inputs(decider):
    found = decide_many(decider, {"image": [b"red", b"noise", None], "note.colour": ["blue"] * 3}).to_pydict()
    assert found == {"pocket": ["one", "reject", "reject"], "status": ["decided", "invalid", "needs"]}
    assert decide_many(decider, {"note.colour": ["blue"]}, assume=True)["pocket"].to_pylist() == ["two"]


def test_a_plugin_that_cannot_be_opened_is_not_blamed_on_the_input():
    with pytest.raises(KbcError, match="no plugin"):
        decider_with(None).decide({"image": b"red"})
    with pytest.raises(KbcError, match="no plugin"):
        decide_many(decider_with(None), {"image": [b"red"]})
