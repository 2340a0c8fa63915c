"""The pruned list against RIPPER (Weka's JRip), on the same folds and in the same run."""

import csv
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from measuring import cpu_seconds, data_folder, print_table
from pyarrow import csv as arrow_csv

import kbc
from kbc import jit
from kbc.evaluation import FOLDS, dealing_order
from kbc.model.cases import Cases
from kbc.pruning.lists import pruned_rules
from kbc.tables.cases import read_cases

WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
WARMING = ("vote", "soybean", "credit-approval", "segment", "car", "vehicle")


class Result(NamedTuple):
    accuracy: float
    rules: float
    conditions: float
    seconds: float


Ripper = Callable[[Cases, Cases], Result]


def arff(cases: Cases) -> str:
    """The cases with the types that kbc reads. A symbol is written as its code."""

    def symbols(count: int) -> str:
        return "{" + ",".join(map(str, range(count))) + "}"

    kinds = ["numeric" if column.scale else symbols(column.real) for column in cases.columns]
    lines = [f"@attribute a{f} {kind}" for f, kind in enumerate([*kinds, symbols(len(cases.outcomes))])]
    cells = [
        np.array([*map(str, column.lows.tolist() if column.scale else range(column.real)), "?"])[codes]
        for column, codes in zip(cases.columns, cases.codes, strict=True)
    ]
    rows = map(",".join, zip(*cells, map(str, cases.decisions), strict=True))
    return "\n".join(["@relation cases", *lines, "@data", *rows, ""])


@contextmanager
def ripper() -> Iterator[Ripper]:
    """JRip in one warm JVM. Its time leaves out reading, the JIT compiler and garbage collection."""
    if not (WEKA.exists() and shutil.which("javac")):
        sys.exit("This needs Weka and a JDK: apt install weka default-jdk-headless, or set WEKA_JAR.")
    command = ["java", "-cp", str(WEKA), str(Path(__file__).with_name("Ripper.java"))]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java,
    ):

        def fit(training: Cases, test: Cases) -> Result:
            assert java.stdin and java.stdout
            Path(folder, "training.arff").write_text(arff(training))
            Path(folder, "test.arff").write_text(arff(test))
            print(folder, file=java.stdin, flush=True)
            return Result(*map(float, java.stdout.readline().split()))

        yield fit


def splits(cases: Cases) -> list[tuple[np.ndarray, np.ndarray]]:
    fold_of = dealing_order(cases) % FOLDS
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(FOLDS)]


def compare(path: Path, fit: Ripper, timed: int = FOLDS) -> list[float]:
    """kbc's and JRip's accuracy, conditions and milliseconds, and those of RuleClassifier from a frame."""
    cases = read_cases(path)
    frame = arrow_csv.read_csv(path, convert_options=arrow_csv.ConvertOptions(null_values=["?"]))
    theirs, search, whole = [], [], []
    for training, test in splits(cases)[:timed]:
        learned, rows = cases.take(training), frame.take(training)
        facts, labels = rows.drop_columns(rows.column_names[-1]), learned.decisions
        theirs.append(fit(learned, cases.take(test)))
        search.append(cpu_seconds(lambda: pruned_rules("", learned), 1, warm=False))  # noqa: B023
        whole.append(cpu_seconds(lambda: kbc.RuleClassifier().fit(facts, labels), 1, warm=False))  # noqa: B023
    ours, peer = (
        np.mean(kbc.evaluate(path, prune=True).folds[:timed], axis=0),
        Result(*np.mean(theirs, axis=0)),
    )
    milliseconds = [1000 * statistics.fmean(times) for times in (search, whole, [peer.seconds])]
    return [100 * ours[0], 100 * peer.accuracy, ours[3], peer.conditions, *milliseconds]


def comparison(paths: list[Path], fit: Ripper, timed: int = FOLDS) -> None:
    def rows() -> Iterator[list[object]]:
        results = []
        for path in paths:
            results.append(compare(path, fit, timed))
            yield row(path.stem, results[-1])
        if len(results) > 1:
            columns = list(zip(*results, strict=True))
            yield row(
                "mean", [*map(statistics.fmean, columns[:2]), *map(statistics.geometric_mean, columns[2:])]
            )

    def row(name: str, figures: list[float]) -> list[object]:
        return [name, f"{figures[0]:.2f}", f"{figures[1]:.2f}", *figures[2:], figures[4] / figures[6]]

    header = ["table", "kbc %", "JRip %", "kbc conditions", "JRip conditions"]
    print_table([*header, "kbc ms", "with reading a frame", "JRip ms", "kbc / JRip"], rows())


def noisy(rows: int, numbers: int, symbols: int, classes: int = 3, blank: float = 0) -> pa.Table:
    """A synthetic table: a list of 20 rules of 3 conditions decides, and a tenth of the labels are random."""
    random = np.random.default_rng(0)
    values = np.vstack([random.random((numbers, rows)).round(4), random.integers(0, 8, (symbols, rows)) / 8])
    labels = np.zeros(rows, np.int64)
    for _ in range(20):
        facts, lows = random.choice(len(values), 3, replace=False), random.uniform(0, 0.6, (3, 1))
        labels[((values[facts] >= lows) & (values[facts] < lows + 0.4)).all(axis=0)] = random.integers(
            classes
        )
    labels = np.where(random.random(rows) < 0.1, random.integers(0, classes, rows), labels)
    cells = [*values[:numbers], *np.array(list("cfahdgbe"))[(8 * values[numbers:]).astype(int)]]
    columns = {f"x{f}": pa.array(column, mask=random.random(rows) < blank) for f, column in enumerate(cells)}
    return pa.table({**columns, "class": labels})


def scaling() -> Iterator[list[object]]:
    shapes = {
        "100,000 x 30": (100_000, 15, 15),
        "100,000 x 30, all numbers": (100_000, 30, 0),
        "100,000 x 30, 100 classes": (100_000, 15, 15, 100),
        "100,000 x 30, 60% missing": (100_000, 15, 15, 3, 0.6),
        "5,000 x 500": (5_000, 250, 250),
        "1,000,000 x 20": (1_000_000, 10, 10),
    }
    for name, shape in shapes.items():
        table = noisy(shape[0] + 20_000, *shape[1:])
        facts, labels, model = table.drop_columns("class"), table["class"].to_numpy(), kbc.RuleClassifier()
        seconds = cpu_seconds(lambda: model.fit(facts[20_000:], labels[20_000:]), 1, warm=False)  # noqa: B023
        rules = model.rules_.base.tables[0].rules
        accuracy = 100 * model.score(facts[:20_000], labels[:20_000])
        yield [name, seconds, len(rules), sum(len(rule.boxes[0]) for rule in rules), accuracy]


def main() -> None:
    tables = data_folder() / "tables"
    with (data_folder() / "learners.csv").open() as file:
        names = list(dict.fromkeys(row["table"] for row in csv.DictReader(file)))
    with ripper() as fit, jit.forced(True):
        for name in WARMING:
            compare(tables / f"{name}.csv", fit)
        comparison([tables / f"{name}.csv" for name in names], fit)
        comparison([tables / "letter.csv"], fit, timed=1)
        print_table(["synthetic table", "CPU s", "rules", "conditions", "% on new cases"], scaling())


if __name__ == "__main__":
    main()
