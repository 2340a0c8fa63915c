"""Hypothesis strategies for small chained rule bases, and for inputs to them.

Each draws one seed and builds the rest from it, which is many times faster than drawing every cell.
"""

import math
import random
from dataclasses import replace

from hypothesis import strategies as st

from kbc.model.cells import Cell, Interval, after
from kbc.model.facts import Fact
from kbc.model.rules import Hit, Rule, RuleBase, Table
from tests.oracles.statuses import points_of

CUTS = (0, 1, 2, 3)
"""Every condition on a number or a date cuts at one of these, or just after it."""
AWKWARD = (
    "Größe", "面额", "in", "max speed", "IF", "a|b", "it's", 'say "x"', "a,b", "select", "x; --", "*/ x /*",
    "<b>&amp;", "=1+1", "1st", "class", "%s {0}", "??/", "a=b", "ñ 🙂", "not", "status", "int", "\\n",
)  # fmt: skip


def _seeded(build):
    return st.integers(0, 2**32).map(lambda seed: build(random.Random(seed)))


def rule_bases(hits=tuple(Hit), awkward=False, most_tables=3, most_inputs=4, most_rules=5):
    """Chained policies over symbols, numbers, integers and dates, with `missing`, OR, ELSE and `undecided:`.

    A `unique` table may hold rules that conflict, which compiling would refuse.
    """
    return _seeded(lambda rng: random_base(rng, hits, awkward, most_tables, most_inputs, most_rules))


def random_base(rng, hits=tuple(Hit), awkward=False, most_tables=3, most_inputs=4, most_rules=5):
    names = rng.sample(AWKWARD, len(AWKWARD)) if awkward else []

    def name(plain):
        return names.pop() if names else plain

    def symbols(count):
        return tuple(rng.sample(AWKWARD, count) if awkward else "abc"[:count])

    inputs = [_input(rng, name(f"f{index}"), symbols) for index in range(rng.randint(1, most_inputs))]
    facts, derived, tables = {fact.name: fact for fact in inputs}, [], []
    for index in range(rng.randint(1, most_tables)):
        hit = rng.choice(hits)
        read = rng.sample(derived, rng.randint(0, min(2, len(derived)))) or derived[-1:] * rng.randint(0, 1)
        read += rng.sample(inputs, rng.randint(not read, min(3, len(inputs))))
        outputs = []
        for place in range(1 if hit.aggregates else rng.choice([1, 1, 1, 2])):
            ranked = hit in (Hit.PRIORITY, Hit.OUTPUT_ORDER)
            numeric = hit.aggregates or (not ranked and rng.random() < 0.2)
            label = name(f"o{index}{place}")
            outputs.append(
                Fact(label, "number") if numeric else Fact(label, values=symbols(rng.randint(2, 3)))
            )
        tables.append(_table(rng, name(f"t{index}"), hit, read, outputs, inputs, most_rules))
        facts |= {fact.name: fact for fact in outputs}
        derived += [] if hit.lists else outputs
    return RuleBase("random", facts, tuple(tables))


def _input(rng, name, symbols):
    optional, kind = rng.random() < 0.15, rng.random()
    if kind < 0.55:
        values = symbols(rng.randint(2, 3))
        words = {"loosely": Cell(frozenset(rng.sample(values, 2)))}
        return Fact(name, values=values, open=rng.random() < 0.2, optional=optional, words=words)
    if kind < 0.62:
        return Fact(name, "date", optional=optional)
    limits = rng.choice([Interval(), Interval(0.0, after(3.0))])
    fact = Fact(name, "number", range=limits, integer=kind < 0.75, optional=optional)
    if rng.random() < 0.3:
        return replace(fact, levels={"low": Interval(limits.low, 2.0), "high": Interval(2.0, limits.high)})
    return fact


def _table(rng, name, hit, read, outputs, inputs, most_rules):
    missing = {fact.name for fact in read if fact.optional}
    rules = []

    def box():
        cells = {}
        for fact in rng.sample(read, rng.randint(rng.random() > 0.1, len(read))):
            cell = random_cell(rng, fact)
            if (
                fact in inputs
                and cell != fact.domain
                and rng.random() < (0.4 if fact.name in missing else 0.05)
            ):
                cell = replace(cell if rng.random() < 0.5 else Cell(), missing=True)
                missing.add(fact.name)
            cells[fact.name] = cell
        return {fact.name: cells[fact.name] for fact in read if fact.name in cells}

    def outcome():
        return tuple(rng.choice(fact.values or (0, 1, 2, 0.5)) for fact in outputs)

    for number in range(1, rng.randint(1, most_rules) + 1):
        rules.append(
            Rule(f"{name}.{number}", tuple(box() for _ in range(rng.choice([1, 1, 1, 1, 2]))), outcome())
        )
    if rng.random() < 0.4:
        rules.append(Rule(f"{name}.{len(rules) + 1}", ({},), outcome(), otherwise=True))
    names = tuple(fact.name for fact in outputs)
    undecided = dict(zip(names, outcome(), strict=True)) if not hit.lists and rng.random() < 0.25 else {}
    return Table(
        name, tuple(fact.name for fact in read), names, hit, tuple(rules), frozenset(missing), undecided
    )


def random_cell(rng, fact):
    if not fact.numeric:
        chosen = rng.sample(fact.values, rng.randint(1, len(fact.values) - (rng.random() < 0.9)))
        return Cell(frozenset(chosen), other=fact.open and rng.random() < 0.4)
    edges = [-math.inf, *(edge for cut in CUTS for edge in (float(cut), after(cut))), math.inf]
    while True:
        ends = sorted(rng.sample(edges, rng.choice([2, 2, 2, 4])))
        if cell := fact.between(Interval(*pair) for pair in zip(ends[::2], ends[1::2], strict=True)):
            return cell


def inputs_of(base, count=8, complete=False):
    """Lists of inputs as a caller gives them. Unless `complete`, facts may be left out, blank or loose."""
    return _seeded(lambda rng: [random_input(rng, base, complete) for _ in range(count)])


def random_input(rng, base, complete=False):
    given, doubt = {}, 0 if complete else rng.choice([0, 0.3, 0.7])
    for name in base.inputs:
        fact = base.facts[name]
        if rng.random() >= doubt:
            given[name] = fact.external(rng.choice(points_of(fact)))
        elif rng.random() < 0.6:
            given[name] = rng.choice([None, *fact.words, *fact.levels])
    return given
