"""The DMN export on Drools: its decisions, and the gaps and overlaps that it finds."""

import random
import re
import warnings
from xml.etree import ElementTree

import pytest

import kbc
from kbc.analysis.check import check
from kbc.dmn.feel import type_of, unescape
from kbc.exports.formats import export
from kbc.model.rules import Hit, RuleBase
from kbc.runtime.decider import Decider
from tests.exports.engines import is_complete, supplied
from tests.exports.samples import HOSTILE, KINDS, edge_inputs, renamed, sample
from tests.oracles.bases import random_base

SINGLE_HITS = (Hit.UNIQUE, Hit.AGREE, Hit.FIRST, Hit.PRIORITY)


def paths_in(base, model):
    """The FEEL expression of each fact."""
    noted = ElementTree.fromstring(model).iterfind(".//{urn:kbc:dmn:1}fact[@name]")
    return {name: name for name in base.facts} | {
        unescape(each.get("name")): each.get("of") for each in noted
    }


def null_if_blank(fact, value):
    return None if value in ("", "?") and value not in fact.values else value


def to_feel(fact, value):
    return {"true": True, "false": False}.get(value, value) if type_of(fact) == "boolean" else value


def decided(base, paths, results):
    """The outputs that are not null. Several lists come as one list of contexts, or as a lone context."""
    values = {}
    for name, table in base.producers.items():
        decision, _, part = paths[name].partition(".")
        value = results[decision]
        if part and value is not None:
            value = (
                [row[part] for row in (value if isinstance(value, list) else [value])]
                if table.hit.lists
                else value[part]
            )
        if value is not None:
            values[name] = value
    return values


def assert_agrees(drools, base, inputs):
    model, decider = export(base, "dmn")[".dmn"], Decider(base)
    paths = paths_in(base, model)
    for given in inputs:
        given = {name: null_if_blank(base.facts[name], given.get(name)) for name in supplied(base)}
        context = {paths[name]: to_feel(base.facts[name], value) for name, value in given.items()}
        results, errors = drools.decide(model, context)
        values, answer = decided(base, paths, results), decider.decide(given, assume=True)
        if answer.status == "invalid":
            read = {name for table in base.tables for name in table.inputs}
            if (
                decider.decide({name: given[name] for name in read & given.keys()}, assume=True).status
                == "invalid"
            ):
                assert errors and not values.keys() >= base.producers.keys(), given
            continue
        settled = {name for verdict in answer.verdicts.values() for name, _ in verdict.settled}
        expected = {name: value for name, value in answer.values.items() if name in settled}
        expected = {
            name: to_feel(base.facts[name], value) if isinstance(value, str) else value
            for name, value in expected.items()
        }
        assert values == {name: expected.get(name) for name in values}, given
        if is_complete(base, given):
            assert all(
                expected[name] == [] and "." in paths[name] for name in expected.keys() - values.keys()
            ), given


def test_examples(drools, example):
    assert_agrees(drools, example, edge_inputs(example, 300))


@pytest.mark.parametrize("seed", range(100))
def test_random_chains(drools, seed):
    base, inputs = sample(seed)
    assert_agrees(drools, base, [given for given in inputs if float("inf") not in given.values()])


@pytest.mark.parametrize("seed", range(40))
def test_hostile_text(drools, seed):
    texts = [*HOSTILE, "count", "date", "floor", "result", "outcome", "tried", "a", "a b", "string length"]
    base = renamed(sample(seed)[0], random.Random(seed), texts)
    assert_agrees(drools, base, edge_inputs(base, 6))


def test_every_kind_of_fact(drools, tmp_path):
    (tmp_path / "kinds.yaml").write_text(KINDS)
    base = kbc.compile(tmp_path / "kinds.yaml").base
    assert_agrees(drools, base, edge_inputs(base, 100))


def assert_is_gap(drools, base, example):
    model = export(base, "dmn")[".dmn"]
    paths, given = paths_in(base, model), edge_inputs(base, 1)[0] | dict(example)
    results, errors = drools.decide(model, {paths[name]: value for name, value in given.items()})
    assert list(results.values()) == [None] and not errors


def assert_same_findings(drools, base):
    """Drools looks at each table alone, so kbc is given each alone too."""
    messages = drools.validate(export(base, "dmn")[".dmn"])
    said = [message["message"] for message in messages]
    assert not [text for text in said if "Skipped" in text and "mask rules" not in text]
    errors = [message["message"] for message in messages if message["severity"] == "ERROR"]
    assert not [text for text in errors if not re.search("Overlap|masked|Normal Form", text)]
    for table in base.tables:
        alone = RuleBase(
            base.name, {name: base.facts[name] for name in table.inputs + table.outputs}, (table,)
        )
        theirs = [message["message"] for message in drools.validate(export(alone, "dmn")[".dmn"])]
        ours = {finding.kind: finding.example for finding in check(Decider(alone)).findings}
        assert any(text.startswith("Overlap detected") for text in theirs) == ("conflict" in ours), theirs
        gap = any(text.startswith("Gap detected") for text in theirs)
        if "gap" in ours and not gap:
            warnings.warn(f"Drools' analysis misses a gap in {table.name} at {ours['gap']}", stacklevel=1)
            assert_is_gap(drools, alone, ours["gap"])
        elif not (table.rules[-1].otherwise and "conflict" in ours):  # It calls what a default fills a gap.
            assert gap == ("gap" in ours), theirs


def test_gaps_and_overlaps_of_the_examples(drools, example):
    assert_same_findings(drools, example)


def without_blanks_or_open_facts(seed):
    """Drools does not analyse columns that test for null or allow any string."""
    rng = random.Random(seed)
    while True:
        base = random_base(rng, SINGLE_HITS, awkward=True, most_rules=7)
        if not any(table.missing for table in base.tables) and not any(
            fact.open for fact in base.facts.values()
        ):
            return base


@pytest.mark.parametrize("seed", range(100))
def test_gaps_and_overlaps_of_random_tables(drools, seed):
    assert_same_findings(drools, without_blanks_or_open_facts(seed))
