"""What every benchmark shares: where the data is, how time is taken, and how results are printed."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

COPY = {
    "parquet": "import sys, pyarrow.parquet as io; io.write_table(io.read_table(sys.argv[1]), sys.argv[2])",
    "csv": "import sys, pyarrow.csv as io; io.write_csv(io.read_csv(sys.argv[1]), sys.argv[2])",
}
"""Programs that only read a file and write it again: the least that deciding its rows could cost."""

_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss / 1024, code)
"""


class Usage(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    """The peak of resident memory."""
    said: str
    """Standard error."""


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


def python(*arguments: object, may_refuse: bool = False, **environment: str) -> Usage:
    """What a Python process takes. It must exit with 0 or 1, or 2 if it `may_refuse`, and not crash.

    A small process starts it, since on Linux a child's peak memory is never below that of its parent.
    """
    command = [sys.executable, "-S", "-c", _METER, sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)
    *figures, code = map(float, ended.stdout.split())
    if not 0 <= code <= 1 + may_refuse or "Traceback" in ended.stderr:
        sys.exit(f"{' '.join(map(str, arguments))} ended with {code:.0f}:\n{ended.stderr}")
    return Usage(*figures, ended.stderr)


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
