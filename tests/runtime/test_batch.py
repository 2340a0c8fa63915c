"""Many rows at once give what each gives alone."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbc import jit
from kbc.runtime.batch import decide_many, free_names
from kbc.runtime.decider import Decider
from tests.oracles import expected, points_of, rule_bases
from tests.oracles.bases import random_input


def decided_rows(base, rows, assume=False):
    names = list(rows[0])
    found = decide_many(Decider(base), {name: [row[name] for row in rows] for name in names}, assume=assume)
    outputs = [name for name in base.producers if name not in names]
    assert found.column_names == free_names(outputs, ())
    found.validate(full=True)
    for *values, status in zip(*(column.to_pylist() for column in found.columns), strict=True):
        yield status, {name: value for name, value in zip(outputs, values, strict=True) if value is not None}


def random_rows(base, seed, count):
    rng = random.Random(seed)
    names = rng.sample(base.inputs, rng.randint(max(len(base.inputs) - 1, 1), len(base.inputs)))
    return [
        {name: row.get(name) for name in names} for row in (random_input(rng, base) for _ in range(count))
    ]


@pytest.mark.parametrize("compiled", [False, True])
@settings(max_examples=50)
@given(rule_bases(most_inputs=3), st.integers(0, 2**16))
def test_rows_end_as_their_completions_do(compiled, base, seed):
    rows = random_rows(base, seed, 8)
    with jit.forced(compiled):
        for row, found in zip(rows, decided_rows(base, rows), strict=True):
            truth = expected(base, row)
            assert found == (truth.status, truth.values)


@settings(max_examples=120)
@given(rule_bases(most_tables=4, most_inputs=5), st.integers(0, 2**16), st.booleans())
def test_many_rows_agree_with_single_records(base, seed, assume):
    rows, rng, decider = random_rows(base, seed, 120), random.Random(seed), Decider(base)
    for name in [name for name in base.producers if name not in base.finals][: int(assume)]:
        for row in rows:
            row[name] = rng.choice([None, *points_of(base.facts[name])])
    name = next(iter(rows[0]))
    rows[5][name] = "no such value"
    with jit.forced(True):
        for row, found in zip(rows, decided_rows(base, rows, assume), strict=True):
            answer = decider.decide(row, assume=assume)
            assert found == (answer.status, {name: v for name, v in answer.values.items() if name not in row})


@pytest.mark.parametrize("compiled", [False, True])
@settings(max_examples=12)
@given(rule_bases(most_tables=2, most_rules=150), st.integers(0, 2**16))
def test_tables_of_several_words(compiled, base, seed):
    rows, decider = random_rows(base, seed, 20), Decider(base)
    with jit.forced(compiled):
        found = list(decided_rows(base, rows))
    assert found == [(answer.status, answer.values) for answer in map(decider.decide, rows)]
