"""Synthetic inputs that several benchmarks share: tables of cases, policies and chains."""

import random
from typing import NamedTuple

import numpy as np
import pyarrow as pa

SYMBOLS = [f"s{index}" for index in range(5)]
NUMBERS = [f"n{index}" for index in range(5)]
VALUES = [f"v{index}" for index in range(8)]
OUTCOMES = [f"o{index}" for index in range(10)]
TOP = 1000


class Shape(NamedTuple):
    """A table of cases. A tree on its first five facts decides, and the last fifth repeat other facts."""

    rows: int
    symbols: int = 20
    numbers: int = 0
    values: int = 8
    """How many each symbolic fact has."""
    classes: int = 4
    noise: float = 0
    """The share of cases that are decided at random."""
    blank: float = 0
    """The share of blank cells. The tree sees a blank as the lowest value."""


def cases(shape: Shape, seed: int) -> pa.Table:
    """Facts `f0`, `f1` and so on, then the decision `d`. With one seed, more rows follow the same tree."""
    generator, facts = np.random.default_rng(seed), shape.symbols + shape.numbers
    numeric = generator.permutation(facts) < shape.numbers
    leaves = generator.integers(shape.classes, size=(4, 8, 8))
    draws = generator.random((facts, shape.rows)).round(6) % 1
    copies = facts // 5
    draws[facts - copies :] = draws[: 3 * copies : 3]
    blanks = generator.random(draws.shape) < shape.blank
    steps = np.where(blanks[:5], 0, draws[:5] * 8).astype(int)
    branch = steps[0] // 2
    fine = steps[4] if shape.classes > 8 else steps[4] // 4
    decision = leaves[
        branch, np.where(branch < 2, steps[1], steps[2 + branch % 2, np.arange(shape.rows)]), fine
    ]
    wrong = generator.random(shape.rows) < shape.noise
    decision[wrong] = generator.integers(shape.classes, size=wrong.sum())
    names = pa.array([f"v{index}" for index in generator.permutation(shape.values)])
    columns = {
        f"f{fact}": pa.array(draw, mask=blank)
        if numeric[fact]
        else names.take(pa.array((draw * shape.values).astype(int), mask=blank))
        for fact, (draw, blank) in enumerate(zip(draws, blanks, strict=True))
    }
    return pa.table(columns | {"d": pa.array([f"c{index}" for index in range(shape.classes)]).take(decision)})


def planted(rows: int, values: int, redundancy: str, seed: int = 0) -> pa.Table:
    """Synthetic: distinct rows of 20 facts. Five decide, and five repeat them or add up two neighbours."""
    random = np.random.default_rng(seed)
    free = random.choice(values**15, rows, replace=False) // values ** np.arange(15)[:, None] % values
    others = free[1:6] if redundancy == "sums" else 1
    columns = np.concatenate([free, (free[:5] + others) % values]).astype(np.int8)
    decision = (free[0] + free[1] * free[2] + free[3] + 2 * free[4]) % 3
    named = {f"f{fact}": columns[fact] for fact in random.permutation(20)}
    return pa.table({**named, "decision": decision.astype(np.int8)})


def random_rules(count, seed=0):
    """Synthetic first-hit rules, each with 2 to 8 conditions that about 2/count of uniform inputs meet.

    A rule is its conditions (a list of symbols, or a half-open interval) and its outcome.
    """
    rng, rules = random.Random(seed), []
    while len(rules) < count:
        names = rng.sample(SYMBOLS + NUMBERS, rng.randint(2, 8))
        conditions, share = {}, 2 / count
        for done, name in enumerate(sorted(names, reverse=True)):
            part = share ** (1 / (len(names) - done))
            if name in SYMBOLS:
                size = min(max(round(8 * part), 1), 7)
                conditions[name], share = sorted(rng.sample(VALUES, size)), share * 8 / size
            else:
                size = min(max(round(TOP * part), 1), TOP - 1)
                low = rng.randint(0, TOP - size)
                conditions[name], share = (low, low + size), share * TOP / size
        if 0.5 < share < 2:
            rules.append((conditions, rng.choice(OUTCOMES)))
    return rules


def knowledge_text(rules):
    """The rules as a knowledge base."""

    def cell(test):
        return (
            "-" if test is None else ", ".join(test) if isinstance(test, list) else "[{}..{})".format(*test)
        )

    rows = [[*(cell(tests.get(name)) for name in SYMBOLS + NUMBERS), outcome] for tests, outcome in rules]
    lines = ["facts:", *(f'  {name}: {{values: "{", ".join(VALUES)}"}}' for name in SYMBOLS)]
    lines += [f'  {name}: {{range: "[0..{TOP}]"}}' for name in NUMBERS]
    lines += ["tables:", "  policy:", "    decides: outcome", "    hit: first", "    rules: |"]
    return "\n".join(
        lines + [f"      | {' | '.join(row)} |" for row in [[*SYMBOLS, *NUMBERS, "outcome"], *rows]]
    )


def chain_text(count, seed=0):
    """A knowledge base of tables in a row. Each reads the last one's grade and a number of its own."""
    rng, grades = random.Random(seed), ["a", "b", "c", "d"]
    lines = ["facts:", '  g0: {values: "a, b, c, d"}']
    lines += [f'  x{place}: {{range: "[0..{TOP}]"}}' for place in range(1, count + 1)] + ["tables:"]
    for place in range(1, count + 1):
        lines += [f"  t{place}:", f"    decides: g{place}", "    rules: |"]
        lines.append(f"      | g{place - 1} | x{place} | g{place} |")
        for test in (f"< {(cut := rng.randint(100, 900))}", f">= {cut}"):
            pairs = zip(grades, rng.sample(grades, 4), strict=True)
            lines += [f"      | {before} | {test} | {after} |" for before, after in pairs]
    return "\n".join(lines)
