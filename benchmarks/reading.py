"""Reading synthetic CSV files of a million rows: into coded cases, and as a stream of rows to decide."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import pyarrow as pa
from measuring import cpu_seconds, print_table
from pyarrow import csv

from kbc.model.knowledge import Reading
from kbc.tables.cases import read_cases
from kbc.tables.streams import read_batches
from kbc.tables.writing import write_batches

ROWS, COLUMNS = 1_000_000, 20
WORDS = pa.array(["red", "green", "blue", "small", "medium", "large", "yes", "no"])
ONE_THREAD = csv.ReadOptions(use_threads=False)
random = np.random.default_rng(0)


def symbols() -> pa.Array:
    return WORDS.take(random.integers(0, len(WORDS), ROWS))


def counts() -> pa.Array:
    return pa.array(random.integers(0, 1000, ROWS))


def measurements(digits: int) -> pa.Array:
    return pa.array(random.normal(0, 100, ROWS).round(digits))


SHAPES: dict[str, list[Callable[[], pa.Array]]] = {
    "symbols": [symbols],
    "symbols, counts and measurements": [partial(measurements, 2), symbols, counts, symbols],
    "measurements that seldom repeat": [partial(measurements, 4)],
}


def pandas_codes(path: Path) -> object:
    return [pandas.factorize(column, sort=True) for _, column in pandas.read_csv(path).items()]


def measured(folder: Path) -> Iterator[list[object]]:
    source, copy = folder / "cases.csv", folder / "copy.csv"
    seconds = partial(cpu_seconds, repeats=3, warm=False)
    for shape, makers in SHAPES.items():
        columns = {f"f{place}": makers[place % len(makers)]() for place in range(COLUMNS - 1)}
        csv.write_csv(pa.table({**columns, "y": symbols()}), source, csv.WriteOptions(quoting_style="none"))
        facts = {column.fact.name: column.fact for column in read_cases(source).columns}

        def through_kbc(facts: dict = facts) -> None:
            write_batches(copy, (batch.rows for batch in read_batches(source, Reading(), facts)))

        coding, peer = seconds(lambda: read_cases(source)), seconds(lambda: pandas_codes(source))
        stream, plain = (
            seconds(through_kbc),
            seconds(lambda: csv.write_csv(csv.read_csv(source, ONE_THREAD), copy)),
        )
        yield [shape, coding, peer, peer / coding, stream, plain, stream / plain]


def main() -> None:
    header = ["columns", "to cases, s", "pandas to codes, s", "times faster"]
    with tempfile.TemporaryDirectory() as folder:
        print_table([*header, "stream, s", "pyarrow copy, s", "times as long"], measured(Path(folder)))


if __name__ == "__main__":
    main()
