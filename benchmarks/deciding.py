"""Deciding: one record against ZEN, many rows against Polars, and files against a copy by pyarrow."""

import os

os.environ["POLARS_MAX_THREADS"] = "1"

import functools
import json
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import COPY, cpu_seconds, print_table, python
from synthetic import NUMBERS, OUTCOMES, SYMBOLS, TOP, VALUES, chain_text, knowledge_text, random_rules

import kbc

SIZES = (20, 200, 2000)


def compiled(text, folder):
    path = Path(folder) / "rules.yaml"
    path.write_text(text, encoding="utf-8")
    return kbc.compile(path)


def random_frame(count, seed=1, fractions=False):
    import polars as pl

    rng, kind = np.random.default_rng(seed), pl.Enum(VALUES)
    columns = {name: pl.Series(VALUES, dtype=kind).gather(rng.integers(0, 8, count)) for name in SYMBOLS}
    draw = functools.partial(rng.uniform if fractions else rng.integers, 0, TOP, count)
    return pl.DataFrame(columns | {name: draw() for name in NUMBERS})


def zen_decider(rules):
    """ZEN through its static loader."""
    import zen

    def cell(test):
        if isinstance(test, list):
            return ", ".join(map(json.dumps, test))
        return "" if test is None else "[{}..{})".format(*test)

    names = SYMBOLS + NUMBERS
    table = {
        "hitPolicy": "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in names],
        "outputs": [{"id": "outcome", "name": "outcome", "field": "outcome"}],
        "rules": [
            {"_id": str(place), "outcome": json.dumps(outcome)}
            | {name: cell(tests.get(name)) for name in names}
            for place, (tests, outcome) in enumerate(rules)
        ],
    }
    kinds = {"in": "inputNode", "table": "decisionTableNode", "out": "outputNode"}
    nodes = [{"id": name, "name": name, "type": kind} for name, kind in kinds.items()]
    nodes[1]["content"] = table
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))]
    engine = zen.ZenEngine(
        {"loader": {"type": "static", "content": {"rules": {"nodes": nodes, "edges": edges}}}}
    )
    return functools.partial(engine.evaluate, "rules")


def polars_decider(rules):
    """A chain of `when`, or past the depth that Polars can nest, a `coalesce`."""
    import polars as pl

    def holds(name, test):
        return pl.col(name).is_in(test) if isinstance(test, list) else pl.col(name).is_between(*test, "left")

    pairs = [
        (pl.all_horizontal(holds(*test) for test in tests.items()), pl.lit(outcome, pl.Enum(OUTCOMES)))
        for tests, outcome in rules
    ]
    if len(rules) > 500:
        chosen = pl.coalesce(pl.when(test).then(outcome) for test, outcome in pairs)
    else:
        chosen = functools.reduce(lambda chain, pair: chain.when(pair[0]).then(pair[1]), pairs, pl)
    return lambda frame: frame.select(chosen.alias("outcome"))


def each(decide, records):
    for record in records:
        decide(record)


def one_record(size, folder):
    table = random_rules(size)
    rules, peer, records = (
        compiled(knowledge_text(table), folder),
        zen_decider(table),
        random_frame(5000).to_dicts(),
    )
    for record in records:
        assert rules.decide(record).values.get("outcome") == peer(record)["result"].get("outcome")
    ours, theirs = (cpu_seconds(functools.partial(each, decide, records)) for decide in (rules.decide, peer))
    read = cpu_seconds(lambda: each(lambda record: rules.decide(record).values, records))
    return size, len(records) / ours, len(records) / theirs, theirs / ours, theirs / read


def many_rows(size, fractions, folder):
    table = random_rules(size)
    rules, peer = compiled(knowledge_text(table), folder), polars_decider(table)
    frame = random_frame(1_000_000, fractions=fractions)
    some = frame.head(1_000_000 if size < 2000 else 250_000)
    assert rules.decide_many(some)["outcome"].to_pylist() == peer(some)["outcome"].to_list()
    ours = len(frame) / cpu_seconds(lambda: rules.decide_many(frame))
    theirs = len(some) / cpu_seconds(lambda: peer(some), repeats=5 if size < 200 else 1, warm=False)
    return size, "float64" if fractions else "int64", ours, theirs, ours / theirs


def other_shapes(folder):
    import polars as pl

    def milliseconds(rules, records):
        start = time.process_time()
        answers = [rules.decide(record) for record in records]
        exact = sum(answer.exact for answer in answers)
        return (
            f"{(time.process_time() - start) * 1000 / len(records):.3g} ms, {exact} of {len(records)} exact"
        )

    rules, rng = compiled(knowledge_text(random_rules(2000)), folder), random.Random(2)
    rules.decide({})
    for absent, count in ((1, 500), (5, 50), (9, 10)):
        records = [
            dict(rng.sample(sorted(row.items()), 10 - absent)) for row in random_frame(count).to_dicts()
        ]
        yield f"2,000 rules, one record with {absent} of 10 facts absent", milliseconds(rules, records)
    frame, dice = random_frame(200_000), np.random.default_rng(3)
    holed = frame.select(
        pl.when(pl.Series(dice.random(len(frame)) > 0.1)).then(name) for name in frame.columns
    )
    rate = len(frame) / cpu_seconds(lambda: rules.decide_many(holed), repeats=1)
    yield "2,000 rules, rows with 10% of cells blank", f"{rate:,.0f} rows/s"
    rules = compiled(chain_text(50), folder)
    columns = {f"x{place}": dice.integers(0, TOP, 200_000) for place in range(1, 51)}
    frame = pl.DataFrame(columns | {"g0": dice.choice(list("abcd"), 200_000)})
    yield "50 chained tables, one record", milliseconds(rules, frame.head(5000).to_dicts())
    yield "50 chained tables, one record with all 51 facts absent", milliseconds(rules, [{}])
    yield (
        "50 chained tables, rows",
        f"{len(frame) / cpu_seconds(lambda: rules.decide_many(frame)):,.0f} rows/s",
    )


def files(folder, count=10_000_000):
    compiled(knowledge_text(random_rules(200)), folder).save(folder)
    frame = random_frame(count)
    frame.write_parquet(folder / "in.parquet")
    frame.write_csv(folder / "in.csv")
    for kind, copy in COPY.items():
        source, target = folder / f"in.{kind}", folder / f"out.{kind}"
        ours = python("-m", "kbc", "decide", folder / "rules.json", "--cases", source, "--out", target)
        theirs = python("-c", copy, source, target)
        yield (
            f"{count:,} rows of {kind}",
            *ours[:3],
            *theirs[:3],
            ours.cpu / theirs.cpu,
            ours.wall / theirs.wall,
        )


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = ["rules", "kbc, records/s", "ZEN, records/s", "ratio", "ratio, reading `.values` too"]
        print_table(header, (one_record(size, folder) for size in SIZES))
        rows = (many_rows(size, fractions, folder) for size in SIZES for fractions in (False, True))
        print_table(["rules", "numbers", "kbc, rows/s", "Polars, rows/s", "ratio"], rows)
        print_table(["shape", "kbc"], other_shapes(folder))
        figures = [f"{who} {what}" for who in ("kbc", "pyarrow") for what in ("CPU s", "wall s", "MB")]
        print_table(["file", *figures, "CPU ratio", "wall ratio"], files(folder))


if __name__ == "__main__":
    main()
