"""Lossless rules: how few they are beside LEM2 and the `fact = value` optimum, and how compiling scales."""

import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measuring import cpu_seconds, data_folder, print_table, python

import kbc

BASELINES = {
    "zoo": (11, 9),
    "vote": (34, 23),
    "lymphography": (27, 21),
    "tic-tac-toe": (22, 22),
    "car": (246, 246),
    "nursery": (555, 551),
    "mushroom": (13, 11),
    "chess": (43, None),
}
"""Stated baselines from another run: the rules of LEM2 (R RoughSets), and the proven optimum."""


def sizes() -> Iterator[list[object]]:
    shares = []
    for name, (lem2, optimum) in BASELINES.items():
        path = data_folder() / "tables" / f"{name}.csv"
        rules = kbc.compile(path).base.tables[0].rules
        seconds = cpu_seconds(lambda: kbc.compile(path), repeats=1, warm=False)  # noqa: B023
        shares.append(len(rules) / lem2)
        conditions = sum(len(rule.boxes[0]) for rule in rules)
        yield [name, len(rules), conditions, lem2, optimum or "unknown", shares[-1], seconds]
    yield ["geometric mean", "", "", "", "", statistics.geometric_mean(shares), ""]


def synthetic(shape: str, rows: int) -> pa.Table:
    """20 facts of 8 values, the last 4 of them copies of others, and a decision planted in the first few."""
    generator = np.random.default_rng(rows)
    values = generator.random((20, rows))
    values[16:] = 1 - values[[0, 3, 7, 9]]
    steps = (values * 8).astype(int)
    decision = np.where(steps[0] < 3, steps[1] // 2, np.where(steps[2] > steps[3], 3, steps[4] % 3))
    if shape == "a sum of 5 facts":
        decision = steps[:5].sum(axis=0) % 4
    noise = 0.01 if shape == "1% noise" else "random" in shape
    labels = pa.array(f"d{i}" for i in range(4))
    decision = np.where(generator.random(rows) < noise, generator.integers(len(labels), size=rows), decision)
    columns = (
        values.round(6) if shape == "a tree on numbers" else (pa.array("abcdefgh").take(s) for s in steps)
    )
    return pa.table({f"f{i}": c for i, c in enumerate(columns)} | {"d": labels.take(decision)})


def write(shape: str, rows: int, path: Path) -> None:
    pyarrow.csv.write_csv(synthetic(shape, rows), path)


def compiled(shape: str, rows: int) -> list[object]:
    """`kbc compile` from a CSV file to rules.json, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        # A child starts with its parent's peak memory, so this process never holds the table.
        with ProcessPoolExecutor(1, get_context("spawn")) as writer:
            writer.submit(write, shape, rows, table := Path(folder, "cases.csv")).result()
        used = python("-m", "kbc", "compile", table, "--out", folder, may_refuse=True)
        saved = Path(folder, "rules.json")
        rules = len(kbc.load(saved).base.tables[0].rules) if saved.exists() else "refused"
    return [shape, rows, rules, *used[:3]]


def main() -> None:
    print_table(["table", "rules", "conditions", "LEM2", "optimum", "share of LEM2", "CPU s"], sizes())
    runs = [
        (shape, rows)
        for shape in ("a tree", "a sum of 5 facts", "a tree on numbers")
        for rows in (10**5, 10**6)
    ]
    runs += [(shape, rows) for shape in ("1% noise", "random decisions") for rows in (10**5, 10**6)]
    print_table(["decision", "rows", "rules", "CPU s", "wall s", "peak MB"], (compiled(*run) for run in runs))


if __name__ == "__main__":
    main()
