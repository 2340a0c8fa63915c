import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbc import jit
from kbc.roughsets import live as following
from kbc.roughsets import searches
from kbc.roughsets.classes import classes_of
from kbc.roughsets.live import LiveClasses, LiveReducts
from kbc.roughsets.reducts import beta_reducts, find_reducts
from tests.roughsets import definitions
from tests.roughsets.definitions import coded, name, named, random_rows, tables


class Follower:
    """A list of rows, and a store that is told of each change to it."""

    def __init__(self, rows, precision=1, limit=1_000):
        self.rows, classes = list(rows), classes_of(coded(rows))
        self.outcomes = {outcome: index for index, (outcome,) in enumerate(classes.cases.outcomes)}
        found = find_reducts(classes, limit, "kernel") if precision == 1 else beta_reducts(classes, precision)
        self.store = LiveClasses(classes)
        self.live = LiveReducts(self.store, found, precision, limit)

    def change(self, row, adding):
        (self.rows.append if adding else self.rows.remove)(row)
        cells, outcome, weight = row
        codes = [ord(value) - ord("a") for (value,) in cells]
        outcome = self.outcomes.setdefault(outcome, len(self.outcomes))
        before = (self.live.core, self.live.reducts, self.live.complete)
        changed = self.live.update((self.store.add if adding else self.store.remove)(codes, outcome, weight))
        assert changed == (before != (self.live.core, self.live.reducts, self.live.complete))

    def wander(self, data, steps=12):
        """Values and outcomes that the table has never seen come too."""
        cell = st.sampled_from([frozenset(value) for value in "aabbcd"])
        rows = st.tuples(
            st.tuples(*[cell] * len(self.rows[0][0])), st.sampled_from("xyzw"), st.integers(1, 3)
        )
        for _ in range(steps):
            move = data.draw(st.sampled_from(["add", "repeat", "remove", "remove"]))
            old, new = data.draw(st.sampled_from(self.rows)), data.draw(rows)
            if move == "remove" and len(self.rows) > 1:
                self.change(old, adding=False)
            else:
                self.change(new if move == "add" else (old[0], *new[1:]), adding=True)
            yield


@given(tables(facts=(0, 5), rows=(1, 10)), st.sampled_from([1, 1, 0.7]), st.data())
def test_after_each_change_the_reducts_are_those_of_the_definition(rows, precision, data):
    follower = Follower(rows, precision)
    for _ in follower.wander(data):
        expected = definitions.reducts(
            follower.rows, set if precision == 1 else definitions.majority(precision)
        )
        assert (follower.live.reducts, follower.live.complete) == (named(expected), True)
        assert set(follower.live.core) == set.intersection(*map(set, named(expected)))


@settings(max_examples=60)
@given(tables(facts=(2, 5), rows=(4, 10)), st.data())
def test_a_list_cut_short_keeps_an_exact_core_and_true_reducts(rows, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searches, "budget", lambda *_: 0)
        patch.setattr(following, "_CHANGES_BETWEEN_SEARCHES", 100)
        follower = Follower(rows)
        for _ in follower.wander(data):
            expected = definitions.reducts(follower.rows)
            assert follower.live.indices and set(follower.live.indices) <= set(expected)
            assert not follower.live.complete or list(follower.live.indices) == expected
            assert follower.live.core == tuple(map(name, definitions.core(follower.rows)))


@pytest.mark.parametrize("facts", [12, 70])
def test_a_table_that_grows_and_shrinks_matches_a_fresh_search(facts):
    rows = [
        ((*[frozenset("a")] * (facts - 12), *cells), *rest) for cells, *rest in random_rows(facts, 90, 12)
    ]
    with jit.forced(True):
        follower = Follower(rows[:5], limit=20)
        leaving = [rows[row] for row in np.random.default_rng(0).permutation(90)[:80]]
        for row, adding in [(row, True) for row in rows[5:]] + [(row, False) for row in leaving]:
            follower.change(row, adding)
            fresh, live = find_reducts(classes_of(coded(follower.rows)), 20), follower.live
            assert (live.core, live.reducts, live.complete) == (fresh.core, fresh.reducts, fresh.complete)
            assert len(live.witnesses) == len(fresh.witnesses)


def test_a_case_that_is_not_there_cannot_be_removed():
    store = LiveClasses(classes_of(coded([((frozenset("a"),), "x", 2)])))
    for row, outcome, weight in [([1], 0, 1), ([0], 1, 1), ([0], 0, 3)]:
        with pytest.raises(LookupError):
            store.remove(row, outcome, weight)
    assert store.tally(0) == {0: 2}
