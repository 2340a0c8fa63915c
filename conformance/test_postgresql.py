"""The SQL export on PostgreSQL."""

import random
from functools import partial

import pytest
from psycopg import RawCursor

import kbc
from tests.exports.engines import assert_agrees, assert_spellings_never_fail_open, on_database
from tests.exports.samples import HOSTILE, KINDS, PLACES, SPELLINGS, edge_inputs, renamed, sample, wide_base


@pytest.fixture
def engine(postgresql):
    return partial(on_database, RawCursor(postgresql), "postgresql")


def test_examples(example, engine):
    assert_agrees(example, edge_inputs(example, 1000), engine, omits=False)


@pytest.mark.parametrize("seed", range(200))
def test_random_chains(seed, engine):
    assert_agrees(*sample(seed), engine, omits=False)


@pytest.mark.parametrize("seed", range(40))
def test_hostile_text(seed, engine):
    texts = [text for text in HOSTILE if "\0" not in text]
    base = renamed(sample(seed)[0], random.Random(seed), texts, any_name=False)
    assert_agrees(base, edge_inputs(base, 12), engine, omits=False)


def test_every_kind_of_fact_in_any_spelling(engine, tmp_path):
    (tmp_path / "kinds.yaml").write_text(KINDS)
    base = kbc.compile(tmp_path / "kinds.yaml").base
    inputs = edge_inputs(base, 100)
    assert_agrees(base, inputs, engine, omits=False)
    spelled = [inputs[0] | {name: text} for name, texts in SPELLINGS.items() for text in texts]
    assert_agrees(base, spelled, engine, omits=False)


def test_other_spellings_of_an_open_fact(engine, tmp_path):
    (tmp_path / "places.yaml").write_text(PLACES, encoding="utf-8")
    assert_spellings_never_fail_open(kbc.compile(tmp_path / "places.yaml").base, engine)


@pytest.mark.parametrize("hit", ["first", "agree", "collect", "collect sum"])
def test_thousands_of_rules(hit, engine):
    base = wide_base(hit, 2000)
    assert_agrees(base, edge_inputs(base, 50), engine, omits=False)
