"""Deciding and the walk, held to brute force on random chained rule bases."""

import random
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from kbc.model.atoms import bits
from kbc.model.rules import Hit
from kbc.runtime import survey
from kbc.runtime.completions import walk
from kbc.runtime.decider import Decider
from kbc.runtime.splitting import Budget, uncovered
from tests.oracles import completions, expected, inputs_of, matching, points_of, rule_bases, run_chain
from tests.oracles.statuses import Blank


def holds(decider, box, point):
    def atom(name):
        axis, value = decider.space.axes[name], point[name]
        if isinstance(value, Blank):
            return axis.size + axis.shadowed * axis.atom(value.true)
        return axis.atom(value)

    return all(atom(name) in bits(mask) for name, mask in box.items())


def assert_as_defined(base, facts, answer):
    truth = expected(base, facts)
    assert (answer.status, answer.values, set(answer.needs)) == (truth.status, truth.values, truth.needs)
    assert answer.exact
    for name, reached in truth.reached.items():
        table = base.producers[name]
        if answer.status != "decided" and answer.verdicts[table.name].status_of(name) == "needs":
            assert reached <= set(answer.candidates.get(name, ())) <= reached | truth.contested[name]


@settings(max_examples=300)
@given(rule_bases(most_inputs=3, most_tables=4), st.data())
def test_partial_inputs_end_as_their_completions_do(base, data):
    decider = Decider(base)
    for facts in data.draw(inputs_of(base, 5)):
        assert_as_defined(base, facts, decider.decide(facts))


@settings(max_examples=150)
@given(rule_bases(awkward=True), st.data())
def test_complete_inputs_fire_the_rules_that_match(base, data):
    decider = Decider(base)
    for facts in data.draw(inputs_of(base, complete=True)):
        answer, (point,) = decider.decide(facts), completions(base, facts)
        assert_as_defined(base, facts, answer)
        assert answer == decider.decide_box(decider.read(facts)[0])
        endings = run_chain(base, point).values()
        if all(ending.status == "decided" for ending in endings):
            assert answer.rules == [rule for ending in endings for rule in ending.rules]


@settings(max_examples=80)
@given(rule_bases(most_inputs=3), st.data())
def test_an_assumed_output_counts_as_an_input(base, data):
    read = [name for name in base.producers if name not in base.finals]
    for facts in data.draw(inputs_of(base, 2)) if read else ():
        name = data.draw(st.sampled_from(read))
        facts[name] = data.draw(st.sampled_from(points_of(base.facts[name])))
        assert_as_defined(base, facts, Decider(base).decide(facts, assume=True))
        assert Decider(base).decide(facts).status == "invalid"


@settings(max_examples=100)
@given(rule_bases(most_inputs=3), st.data(), st.integers(0, 12))
def test_past_the_budget_nothing_is_claimed_without_proof(base, data, work):
    with patch.multiple(survey, STATUS_WORK=work, DETAIL_WORK=work, _LEAST_WORK=1):
        for facts in data.draw(inputs_of(base, 3)):
            answer, truth = Decider(base).decide(facts), expected(base, facts)
            assert answer.status in (truth.status, "needs", "no_rule" if truth.status == "conflict" else None)
            assert answer.status == truth.status or not answer.exact
            assert set(answer.needs) >= truth.needs
            for verdict in answer.verdicts.values():
                assert all(truth.values[name] == answer.values[name] for name, _ in verdict.settled)


@settings(max_examples=100)
@given(rule_bases(most_inputs=3), st.data())
def test_a_walk_parts_the_box_into_pieces_that_end_alike(base, data):
    decider, (facts,) = Decider(base), data.draw(inputs_of(base, 1))
    asked = data.draw(st.sampled_from(base.tables)).name
    parts = list(walk(decider.chain, decider.read(facts)[0], [asked]))
    for point in completions(base, facts):
        (part,) = (part for part in parts if holds(decider, part.box, point))
        endings = run_chain(base, point)
        assert asked in part.results
        assert all(result.ending == endings[name][:2] for name, result in part.results.items())


@settings(max_examples=50)
@given(rule_bases(hits=[Hit.FIRST], most_tables=1, most_inputs=3), st.integers(0, 2**16))
def test_uncovered_parts_are_the_points_that_no_chosen_rule_matches(base, seed):
    decider, (table,) = Decider(base), base.tables
    matcher, rng = decider.chain.matchers[table.name], random.Random(seed)
    chosen = {rule.id for rule in table.rules if rng.random() < 0.7}
    among = sum(1 << bit for bit, place in enumerate(matcher.rule_of) if table.rules[place].id in chosen)
    parts = list(uncovered(matcher, {}, among, Budget()))
    for point in completions(base):
        free = chosen.isdisjoint(rule.id for rule in matching(base, table, point))
        assert sum(holds(decider, part, point) for part in parts) == free
