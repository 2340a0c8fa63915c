"""What compiling promises, checked point by point from the definitions.

A case here is (row, outcome). A row maps each fact to a value, or to a set of values if it is a box.
"""

import itertools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from hypothesis import strategies as st

from kbc.model.values import MISSING

DOMAINS = {"a": ["p", "q", "r"], "b": ["u", "v", MISSING], "x": [1, 2, 4, 7, MISSING], "v": [5, 15, 25]}
HEAD = """
facts:
  a: {values: "p, q, r"}
  b: {values: "u, v", optional: true}
  x: {range: "[0..10]", optional: true}
  v: {levels: {low: "< 10", mid: "[10..20)", high: ">= 20"}}
tables:
  t:
    decides: d
"""
LEVELS = {5: "low", 15: "mid", 25: "high"}


def write_cases(path: Path, cases, settings=""):
    def cell(name, value):
        values = value if isinstance(value, frozenset) else [value]
        return ", ".join(sorted(LEVELS[item] if name == "v" else str(item) for item in values))

    lines = [[*DOMAINS, "d"], *([*(cell(name, row[name]) for name in DOMAINS), d] for row, d in cases)]
    grid = "".join(f"      | {' | '.join(line)} |\n" for line in lines)
    path.write_text(f"{HEAD}    {settings}\n    cases: |\n{grid}")
    return path


def points(cases):
    """The outcomes of each point."""
    found = defaultdict(set)
    for row, outcome in cases:
        names = sorted(row)
        choices = [row[name] if isinstance(row[name], frozenset) else [row[name]] for name in names]
        for point in itertools.product(*choices):
            found[tuple(zip(names, point, strict=True))].add(outcome)
    return found


def meets(box, point):
    return all(value in box[name] for name, value in point if name in box)


def lossless(rules, cases):
    """Whether `rules`, as pairs of a box and an outcome, give each point just its own outcomes."""
    return all({d for box, d in rules if meets(box, point)} == own for point, own in points(cases).items())


def pairs(table):
    return [(rule.boxes[0], rule.outcome[0]) for rule in table.rules]


def texts(table):
    return {rule.id: (rule.boxes, rule.outcome) for rule in table.rules}


def loosened(box, scales):
    """Each box with one condition less, or one end of an interval less."""
    for name, cell in box.items():
        yield {other: box[other] for other in box if other != name}
        if name in scales and cell.intervals:
            (interval,), (least, most) = cell.intervals, scales[name]
            wider = [interval._replace(low=-1e9)] * (interval.low > least)
            wider += [interval._replace(high=1e9)] * (interval.high <= most)
            yield from (box | {name: replace(cell, intervals=(part,))} for part in wider)


def check_lossless(table, cases, scales=None):
    scales, rules, everything = scales or {"x": (0, 10)}, pairs(table), points(cases)
    assert lossless(rules, cases)
    assert len({rule.id for rule in table.rules}) == len(rules)
    for place, (box, outcome) in enumerate(rules):
        assert not lossless(rules[:place] + rules[place + 1 :], cases), f"needless: {box}"
        for wider in loosened(box, scales):
            assert any(meets(wider, p) and outcome not in own for p, own in everything.items()), f"{box}"
        for name, cell in box.items():
            shown = {dict(point)[name] for point in everything if meets(box, point)}
            assert cell.symbols <= shown and cell.missing == (MISSING in shown)
            assert name != "v" or {value for value in LEVELS if value in cell} == shown
    for rule in table.rules:
        (box,), (outcome,) = rule.boxes, rule.outcome
        right = [case for case in cases if case[1] == outcome and any(meets(box, p) for p in points([case]))]
        assert rule.support == len(right)


def reducts(cases):
    """All minimal sets of facts under which points with different sets of outcomes stay apart."""
    everything, found = points(cases), []
    for length in range(len(DOMAINS) + 1):
        for facts in map(frozenset, itertools.combinations(DOMAINS, length)):
            seen = {}
            keys = (
                (tuple(pair for pair in point if pair[0] in facts), own) for point, own in everything.items()
            )
            if all(seen.setdefault(key, own) == own for key, own in keys) and not any(
                r < facts for r in found
            ):
                found.append(facts)
    return set(found)


def rows(boxes=False):
    def values(domain):
        one = st.sampled_from(domain)
        return one | one | st.frozensets(one, min_size=2) if boxes else one

    return st.fixed_dictionaries({name: values(domain) for name, domain in DOMAINS.items()})


def cases(boxes=False):
    return st.tuples(rows(boxes), st.sampled_from("ABC"))
