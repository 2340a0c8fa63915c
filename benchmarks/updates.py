"""Single-case updates against a fresh compile in the same process, and how far the rules drift."""

import random
import statistics
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measuring import cpu_seconds, data_folder, print_table

import kbc

UPDATES = 400


def public(name: str) -> pa.Table:
    """A public table, with its rows in a seeded random order."""
    table = pyarrow.csv.read_csv(data_folder() / "tables" / f"{name}.csv")
    return table.take(np.random.default_rng(0).permutation(len(table)))


def synthetic(rows: int, numeric: bool) -> pa.Table:
    """12 facts, a decision that depends on 5 of them, and one case in a thousand decided at random."""
    generator = np.random.default_rng(1)
    values = generator.random((12, rows))
    steps = (values * 6).astype(int)
    decision = np.where(steps[0] < 2, steps[1] // 2, np.where(steps[2] > steps[3], 3, steps[4] % 3))
    decision = np.where(generator.random(rows) < 0.001, generator.integers(4, size=rows), decision)
    columns = values.round(6) if numeric else np.array(list("abcdef"))[steps]
    return pa.table({f"f{i}": c for i, c in enumerate(columns)} | {"d": np.array(list("wxyz"))[decision]})


def rule_count(rules: kbc.Rules) -> int:
    return len(rules.base.tables[0].rules)


def speeds() -> Iterator[list[object]]:
    tables = {
        "letter": public("letter"),
        "nursery": public("nursery"),
        "synthetic, 100,000 x 12 symbols": synthetic(100_000 + UPDATES, numeric=False),
        "synthetic, 100,000 x 12 numbers": synthetic(100_000 + UPDATES, numeric=True),
    }
    for name, table in tables.items():
        start = table.slice(UPDATES)
        book = kbc.Casebook(start)
        fresh = cpu_seconds(lambda: kbc.compile(start), repeats=1, warm=False)  # noqa: B023
        leaving = start.take(random.Random(0).sample(range(len(start)), UPDATES))
        for verb, change, cases in (
            ("add", book.add, table.slice(0, UPDATES)),
            ("remove", book.remove, leaving),
        ):
            times = []
            for case in cases.to_pylist():
                began = time.process_time()
                change(case)
                times.append(time.process_time() - began)
            median, slowest = statistics.median(times), max(times)
            yield [name, verb, fresh * 1e3, median * 1e3, fresh / median, slowest * 1e3, fresh / slowest]


def drifts() -> Iterator[list[object]]:
    for name in ("car", "mushroom", "nursery", "tic-tac-toe", "chess"):
        as_written = pyarrow.csv.read_csv(data_folder() / "tables" / f"{name}.csv")
        for order, table in (("as written", as_written), ("shuffled", public(name))):
            book = kbc.Casebook(table.slice(0, len(table) // 2))
            for case in table.slice(len(table) // 2).to_pylist():
                book.add(case)
            fed, fresh = rule_count(book.rules), rule_count(kbc.compile(table))
            yield [name, order, fed, fresh, fed / fresh]


def main() -> None:
    header = ["table", "update", "fresh, ms", "median, ms", "times faster", "slowest, ms", "times faster"]
    print_table(header, speeds())
    print_table(["table", "rows", "second half fed singly", "fresh", "ratio"], drifts())


if __name__ == "__main__":
    main()
