"""All reducts: beside Desbordante's HyFD, from clauses alone, on tall tables, and case by case."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import cpu_seconds, data_folder, print_table
from synthetic import planted

import kbc
from kbc.roughsets.live import LiveClasses, LiveReducts
from kbc.roughsets.searches import transversals

RSESLIB = {
    "anneal": 0.60,
    "german-credit": 0.78,
    "soybean": 0.84,
    "mushroom": 6.4,
    "letter": 59,
    "chess": 11.3,
}
"""Stated CPU seconds of Rseslib 3.6 from another run; on letter it had not ended after that long."""
SHD = {"dermatology": 0.12, "audiology": 0.10}
"""Stated CPU seconds of SHD from another run, given the absorbed clauses."""
HYFD_SECONDS = 12
"""HyFD is stopped after this much CPU time, so its figure may be a lower bound."""


def loaded(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / "tables" / f"{name}.csv", dtype=str, keep_default_na=False)


def _run_hyfd(path: Path, report: "multiprocessing.SimpleQueue[tuple[float, int]]") -> None:
    import resource

    import desbordante

    miner = desbordante.fd.algorithms.HyFD()
    miner.load_data(table=(str(path), ",", True))
    decision = path.read_text(encoding="utf-8").partition("\n")[0].count(",")
    start = time.process_time()
    most = int(start) + HYFD_SECONDS + 1
    resource.setrlimit(resource.RLIMIT_CPU, (most, most))
    miner.execute()
    seconds = time.process_time() - start
    report.put((seconds, sum(found.rhs_index == decision for found in miner.get_fds())))


def hyfd(name: str) -> tuple[float, int | None]:
    """HyFD's seconds without loading, and its dependencies of the decision, or None if it was stopped."""
    context = multiprocessing.get_context("spawn")
    report = context.SimpleQueue()
    process = context.Process(target=_run_hyfd, args=(data_folder() / "tables" / f"{name}.csv", report))
    process.start()
    process.join()
    if process.exitcode is not None and process.exitcode > 0:
        raise SystemExit("HyFD failed: is desbordante installed?")
    return (HYFD_SECONDS, None) if report.empty() else report.get()


def beside_peers() -> Iterator[list[object]]:
    ratios = []
    for name, stated in RSESLIB.items():
        frame = loaded(name)
        seconds = cpu_seconds(lambda frame=frame: kbc.reducts(frame))
        peer, dependencies = hyfd(name)
        ratios.append(min(peer, stated) / seconds)
        found = len(kbc.reducts(frame).reducts)
        shown = peer if dependencies is not None else f"over {peer}"
        yield [name, found, seconds * 1e3, dependencies or "", shown, stated, ratios[-1]]
    yield ["geometric mean", "", "", "", "", "", statistics.geometric_mean(ratios)]


def from_clauses() -> Iterator[list[object]]:
    for name, stated in SHD.items():
        frame = loaded(name)
        found = kbc.reducts(frame)
        clauses, facts = found.found.listing.clauses.absorbed(), len(found.facts)
        seconds = cpu_seconds(lambda clauses=clauses, facts=facts: transversals(clauses, facts))
        whole = cpu_seconds(lambda frame=frame: kbc.reducts(frame), repeats=3)
        count = len(transversals(clauses, facts)[0])
        yield [name, len(clauses.sets), count, seconds * 1e3, stated * 1e3, stated / seconds, whole * 1e3]


def tall() -> Iterator[list[object]]:
    for values, redundancy in [(4, "copies"), (6, "copies"), (5, "sums"), (8, "sums")]:
        row: list[object] = [f"{values} values, {redundancy}"]
        times = []
        for table in (planted(rows, values, redundancy) for rows in (100_000, 1_000_000)):
            found = kbc.reducts(table)
            times.append(cpu_seconds(lambda table=table: kbc.reducts(table), warm=False))
            row += [found.count or "cut short", times[-1]]
        yield [*row, times[1] / times[0]]


def case_by_case() -> Iterator[list[object]]:
    tables = {
        "letter": loaded("letter"),
        "nursery": loaded("nursery"),
        "synthetic": planted(100_000, 5, "sums"),
    }
    for name, table in tables.items():
        fresh = cpu_seconds(lambda table=table: kbc.reducts(table), repeats=3)
        found = kbc.reducts(table, limit=1_000).found
        cases, store = found.classes.cases, LiveClasses(found.classes)
        live, times = LiveReducts(store, found), []
        for row in np.random.default_rng(0).choice(len(cases), 200).tolist():
            for change in (store.remove, store.add):
                start = time.process_time()
                live.update(change(cases.codes[:, row].tolist(), int(cases.decisions[row])))
                times.append((time.process_time() - start) * 1e3)
        removing, adding = statistics.median(times[::2]), statistics.median(times[1::2])
        yield [name, len(cases), fresh * 1e3, removing, adding, max(times)]


def main() -> None:
    print_table(
        ["table", "reducts", "kbc, ms", "HyFD finds", "HyFD, s", "Rseslib (stated), s", "best peer / kbc"],
        beside_peers(),
    )
    print_table(
        ["table", "clauses", "reducts", "kbc, ms", "SHD (stated), ms", "SHD / kbc", "from the table, ms"],
        from_clauses(),
    )
    print_table(
        ["20 facts", "reducts of 100,000 rows", "s", "reducts of 1,000,000 rows", "s", "ratio"], tall()
    )
    print_table(["table", "rows", "afresh, ms", "remove, ms", "add, ms", "slowest, ms"], case_by_case())


if __name__ == "__main__":
    main()
