"""Every finding is true, and nothing is missed, by listing all inputs of small random rule bases."""

import random
from dataclasses import replace
from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

import kbc
from kbc import Rules
from kbc.model.cells import Cell
from kbc.model.rules import Assertion, RuleBase
from kbc.model.values import MISSING
from tests.oracles.bases import random_cell, rule_bases
from tests.oracles.statuses import Blank, completions, matching, points_of, run_chain

BASES = rule_bases(most_inputs=3)
PICKING = ("unique", "agree", "first", "priority", "collect min", "collect max")


def of_kind(report, kind, table):
    return [finding for finding in report.findings if (finding.kind, finding.table) == (kind, table.name)]


def points_with_outputs(base, given=None):
    """Each complete input with what the chain makes of it. An output that has no value is None."""
    for point in completions(base, given):
        endings = run_chain(base, point)
        for table in base.tables:
            point |= dict(zip(table.outputs, endings[table.name].outcome or [None] * 9, strict=False))
        yield point, endings


def alone(base, table, rules=None):
    """How a table by itself ends for every value of its facts."""
    table = replace(table, rules=tuple(rules)) if rules is not None else table
    lone = RuleBase("", {name: base.facts[name] for name in table.inputs + table.outputs}, (table,))
    return [run_chain(lone, point)[table.name] for point in completions(lone)]


def same_decisions(one, other):
    return [ending[:2] for ending in one] == [ending[:2] for ending in other]


@settings(max_examples=150)
@given(BASES)
def test_gaps_conflicts_and_unreachable_rows(base):
    report, runs = Rules(base).check(), list(points_with_outputs(base))
    for table in base.tables:
        fed = [(point, run) for point, run in runs if None not in map(point.get, table.inputs)]
        gaps, conflicts = of_kind(report, "gap", table), of_kind(report, "conflict", table)
        assert gaps or all(run[table.name].status != "no_rule" for _, run in fed)
        for gap in gaps:
            assert any(
                run[table.name].status == "no_rule" for _, run in points_with_outputs(base, gap.example)
            )
        clashes = {
            (one.id, other.id)
            for point, _ in runs
            for one, other in combinations(matching(base, table, point), 2)
            if one.outcome != other.outcome and table.hit in ("unique", "agree")
        }
        named = {tuple(rule.id for rule in finding.rules) for finding in conflicts}
        assert named >= clashes
        for finding in conflicts:
            assert any(
                run[table.name].status == "conflict" for _, run in points_with_outputs(base, finding.example)
            )
        applying = {rule.id for point, _ in runs for rule in matching(base, table, point)}
        dead = {finding.rules[0].id for finding in of_kind(report, "unreachable", table) if finding.rules}
        sometimes = {rule.id for point, _ in fed for rule in matching(base, table, point)}
        assert not dead & applying
        assert len(fed) < len(runs) or dead == {r.id for r in table.rules if not r.otherwise} - sometimes


@settings(max_examples=200)
@given(rule_bases(most_tables=2, most_inputs=3, most_rules=7))
def test_shadowed_redundant_and_mergeable_rows(base):
    report = Rules(base).check()
    for table in base.tables:
        endings = alone(base, table)
        shadowed, redundant = (
            {f.rules[0].id for f in of_kind(report, k, table)} for k in ("shadowed", "redundant")
        )
        if table.hit not in PICKING:
            assert not shadowed | redundant
            continue
        assert shadowed == {rule.id for rule in table.rules} - {
            id for ending in endings for id in ending.rules
        }

        def needless(ids, table=table, endings=endings):
            return same_decisions(endings, alone(base, table, [r for r in table.rules if r.id not in ids]))

        assert needless(shadowed | redundant)
        assert all(needless({id}) for id in redundant)
        if not shadowed | redundant and not any(ending.status == "conflict" for ending in endings):
            assert not any(needless({rule.id}) for rule in table.rules)
        for finding in of_kind(report, "mergeable", table):
            upper, lower = finding.rules
            (one,), (other,) = upper.boxes, lower.boxes
            merged = replace(upper, boxes=({name: one[name] | other[name] for name in one},))
            rules = [merged if rule is upper else rule for rule in table.rules if rule is not lower]
            assert same_decisions(endings, alone(base, table, rules))


@settings(max_examples=200)
@given(BASES, st.integers(0, 2**32))
def test_an_assertion_is_proven_exactly_if_no_input_breaks_it(base, seed):
    rng = random.Random(seed)
    facts = [
        fact
        for name, fact in base.facts.items()
        if name not in base.producers or not base.producers[name].hit.lists
    ]

    def box():
        chosen = rng.sample(facts, rng.randint(1, min(2, len(facts))))
        return {fact.name: random_cell(rng, fact) | Cell(missing=rng.random() < 0.3) for fact in chosen}

    def holds(boxes, point):
        def seen(name):
            if point[name] is None:
                return base.producers[name].undecided.get(name, MISSING)
            return MISSING if isinstance(point[name], Blank) else point[name]

        return any(
            all(base.facts[name].admits(cell, seen(name)) for name, cell in box.items()) for box in boxes
        )

    def broken(given=None):
        points = (point for point, _ in points_with_outputs(base, given))
        return any(holds(claim.premise, point) and not holds(claim.conclusion, point) for point in points)

    claim = Assertion("claim", (box(),), tuple(box() for _ in range(rng.randint(1, 3))))
    report = Rules(replace(base, assertions=(claim,))).check()
    assert bool(report.proven) != broken()
    assert all(broken(finding.example) for finding in report.findings if finding.kind == "assertion")


@settings(max_examples=150)
@given(BASES, st.integers(0, 2**32))
def test_why_not_changes_as_few_facts_as_any_input_does(base, seed):
    rng, rules = random.Random(seed), Rules(base)
    table = rng.choice(base.tables)
    output, value = table.outputs[0], rng.choice(table.rules).outcome[0]
    start = {name: rng.choice(points_of(base.facts[name])) for name in base.inputs if rng.random() < 0.8}

    def gives(point):
        return value in point[output] if isinstance(point[output], tuple) else point[output] == value

    distances = [
        sum(point[name] != start[name] for name in start)
        for point, _ in points_with_outputs(base)
        if gives(point)
    ]
    detour = rules.why_not({name: base.facts[name].external(v) for name, v in start.items()}, output, value)
    assert (detour and len(detour.changes)) == min(distances, default=None)
    if detour and not any(axis.shadowed for axis in rules.decider.space.axes.values()):
        cells = {**detour.changes, **detour.supply}
        options = [
            [p for p in [*points_of(base.facts[n]), MISSING] if base.facts[n].admits(c, p)]
            for n, c in cells.items()
        ]
        for values in product(*options):
            moved = {
                name: base.facts[name].external(v)
                for name, v in (start | dict(zip(cells, values, strict=True))).items()
            }
            assert all(gives(point) for point, _ in points_with_outputs(base, moved))


def test_a_sound_chain_is_not_walked_again_for_each_of_its_tables(write, monkeypatch):
    rules = "IF g{0} = a AND x{0} > 5 THEN g{1} = b\\nIF g{0} = b THEN g{1} = c\\nELSE g{1} = a"
    tables = "".join(f'  t{at}: {{rules: "{rules.format(at, at + 1)}"}}\n' for at in range(40))
    chain = kbc.compile(write("facts:\n  g0: {values: 'a, b, c'}\ntables:\n" + tables))
    monkeypatch.setattr("kbc.analysis.reach.run", None)
    assert not chain.check().findings
