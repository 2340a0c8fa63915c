"""What every benchmark shares: where the data is, how time is taken, and how results are printed."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def data_folder() -> Path:
    """The folder of public data sets that docs/benchmarks.md describes."""
    folder = Path(os.environ.get("KBC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        sys.exit("The public data sets are not here: set KBC_DATA (see docs/benchmarks.md).")
    return folder


def cpu_seconds(work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
    """The median CPU time of `work`, all threads added up, after one run to warm up."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print results as a Markdown table, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(_figure, row)) + " |", flush=True)
    print()


def _figure(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
