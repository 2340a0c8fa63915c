"""Every feature through the CLI, Python and HTTP, on synthetic inputs of many shapes from a fresh seed."""

import argparse
import itertools
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from measuring import COPY, cpu_seconds, print_table, python
from synthetic import TOP, Shape, cases, chain_text

import kbc

CHAIN = "50 tables"
SHAPES = {
    "small": Shape(40, symbols=5, numbers=1),
    "tall": Shape(200_000, symbols=20),
    "wide": Shape(1_000, symbols=400, numbers=100),
    "many values": Shape(20_000, symbols=10, values=3_000),
    "100 classes": Shape(20_000, symbols=10, numbers=5, classes=100),
    "noisy": Shape(10_000, symbols=10, numbers=5, noise=0.1),
    "missing": Shape(20_000, symbols=10, numbers=10, blank=0.7),
    "numeric": Shape(50_000, symbols=0, numbers=20),
    CHAIN: Shape(100_000),
}
"""Each has as many rows to decide as it has cases. Of the chain's shape, only that number counts."""
RECORDS = 200
Figures = Iterator[tuple[str, object]]


def prepare(name: str, shape: Shape, seed: int, folder: Path) -> list[dict[str, object]]:
    """Write the knowledge base `kb`, an edited copy `edited` and `new.csv`. Return some of its rows."""
    (folder / "kb").mkdir()
    if name == CHAIN:
        generator = np.random.default_rng(seed)
        numbers = {f"x{place}": generator.integers(0, TOP, shape.rows) for place in range(1, 51)}
        new = pa.table(numbers | {"g0": generator.choice(list("abcd"), shape.rows)})
        text = chain_text(50, seed)
        (folder / "edited.yaml").write_text(text.rpartition("\n")[0])
    else:
        table = cases(shape._replace(rows=2 * shape.rows), seed)
        known, new = table.slice(0, shape.rows), table.slice(shape.rows)
        pyarrow.csv.write_csv(known, folder / "kb" / "cases.csv")
        pyarrow.csv.write_csv(new.slice(0, 10), folder / "more.csv")
        text = "tables:\n  cases: {cases: cases.csv, decides: d}"
    (folder / "kb" / "kb.yaml").write_text(text)
    pyarrow.csv.write_csv(new.select([name for name in new.column_names if name != "d"]), folder / "new.csv")
    return new.slice(0, RECORDS).to_pylist()


def facts_of(record: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in record.items() if name != "d"}


def through_cli(folder: Path, records: list[dict[str, object]], learns: bool) -> Figures:
    """CPU seconds and peak megabytes of whole processes. A star marks one that had to compile kernels."""
    base, old = folder / "kb", folder / "old" / "rules.json"
    given = [f"{name}={'' if value is None else value}" for name, value in facts_of(records[0]).items()]

    def timed(feature: str, *arguments: object) -> Figures:
        used = python("-m", "kbc", *arguments)
        yield feature, f"{used.cpu:.2f}{'*' * ('kernels' in used.said)} ({used.megabytes:.0f})"
        if "--out" in arguments and arguments[0] == "decide":
            copy = python("-c", COPY["csv"], folder / "new.csv", folder / "out.csv")
            yield "times pyarrow's copy", used.cpu / copy.cpu

    if learns:
        yield from timed("reducts", "reducts", base)
    yield from timed("compile", "compile", base)
    shutil.copytree(base / "compiled", old.parent)
    yield "rules", sum(len(table["rules"]) for table in kbc.compile(old).to_json()["tables"].values())
    yield from timed("compile again", "compile", base)
    yield from timed("decide", "decide", base, *given)
    yield from timed(
        "decide --cases", "decide", base, "--cases", folder / "new.csv", "--out", folder / "out.csv"
    )
    yield from timed("ask", "ask", base)
    yield from timed("check", "check", base)
    yield from timed("report", "report", base, "--out", folder / "report.html")
    yield from timed("export", "export", base, "--to", "sql")
    if learns:
        yield from timed("add 10 cases", "add", base, "--cases", folder / "more.csv", "--new-values")
    yield from timed("diff", "diff", old, base if learns else folder / "edited.yaml")
    if learns:
        yield from timed("compile --prune", "compile", base, "--prune", "--out", folder / "pruned")
        yield from timed("evaluate, 2 folds", "evaluate", base, "--prune", "--folds", 2)


def through_python(folder: Path, records: list[dict[str, object]], learns: bool) -> list[tuple[str, object]]:
    """CPU milliseconds in one process: of a first call, or the median of calls that a program repeats."""
    new = pyarrow.csv.read_csv(folder / "new.csv")
    rules, inputs = kbc.compile(folder / "kb"), itertools.cycle(map(facts_of, records))
    found: list[tuple[str, object]] = []

    def timed(feature: str, work: Callable[[], object], repeats: int = 1, warm: bool = False) -> None:
        found.append((feature, 1e3 * cpu_seconds(work, repeats, warm)))

    timed("open", partial(kbc.compile, folder / "kb"))
    timed("decide", lambda: rules.decide(next(inputs)).values, len(records) - 1, warm=True)
    timed("decide with no facts", lambda: rules.decide({}).needs)
    timed("decide_many", partial(rules.decide_many, new), 3, warm=True)
    timed("ask", lambda: rules.ask().question)
    timed("text", rules.text)
    timed("export to C", partial(rules.export, "c", folder / "rules.c"))
    if learns:
        table = pyarrow.csv.read_csv(folder / "kb" / "cases.csv")
        timed("reducts", partial(kbc.reducts, table, limit=100), 3)
        book, arriving = kbc.Casebook(folder / "kb"), iter(records[10:])
        timed("Casebook.add", lambda: book.add(next(arriving)), 21, warm=True)
    return [*found, ("peak MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)]


def through_http(folder: Path, records: list[dict[str, object]]) -> Figures:
    """Wall milliseconds of requests on one connection to `kbc serve`."""
    command = [sys.executable, "-m", "kbc", "serve", folder / "kb", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            with httpx.Client(base_url=_address(server), trust_env=False, timeout=300) as client:

                def timed(method: str, path: str, *bodies: object) -> float:
                    start = time.perf_counter()
                    for body in bodies:
                        client.request(method, path, json=body).raise_for_status()
                    return 1e3 * (time.perf_counter() - start) / len(bodies)

                inputs = list(map(facts_of, records))
                timed("POST", "/batch", inputs[:1])
                yield "/decide", (decide := timed("POST", "/decide", *inputs))
                yield "times /health", decide / timed("GET", "/health", *[None] * len(inputs))
                yield f"/batch of up to {RECORDS}", timed("POST", "/batch", inputs)
                yield "/ask", timed("POST", "/ask", {"given": {}})
            yield "MB", psutil.Process(server.pid).memory_info().rss >> 20
        finally:
            server.terminate()


def _address(server: "subprocess.Popen[str]") -> str:
    said = ""
    for line in server.stdout or ():
        if (said := said + line).rstrip().endswith("}"):
            return str(json.loads(said)["url"])
    sys.exit("kbc serve did not start")


def measure(name: str, shape: Shape, seed: int, folder: Path) -> list[dict[str, object]]:
    """The figures of one shape: for the CLI, for Python and for HTTP."""
    records, learns = prepare(name, shape, seed, folder), name != CHAIN
    cli = dict(through_cli(folder, records, learns))
    with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
        calls = dict(fresh.submit(through_python, folder, records, learns).result())
    return [cli, calls, dict(through_http(folder, records))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--shape", action="append", choices=SHAPES, help="repeat it for several")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the rows")
    options, results = parser.parse_args(), {}
    print(f"seed {options.seed}\n", flush=True)
    for name in options.shape or SHAPES:
        shape = SHAPES[name]._replace(rows=max(int(SHAPES[name].rows * options.scale), 40))
        print(f"{name}: {shape.rows:,} rows", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(name, shape, options.seed, Path(folder))
    for way, title in enumerate(["CLI: CPU s (peak MB)", "Python: CPU ms", "HTTP: ms"]):
        columns = [figures[way] for figures in results.values()]
        features = dict.fromkeys(feature for column in columns for feature in column)
        rows = ([feature, *(column.get(feature, "") for column in columns)] for feature in features)
        print_table([title, *results], rows)


if __name__ == "__main__":
    main()
