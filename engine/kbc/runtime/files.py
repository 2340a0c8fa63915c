"""A file of rows, or a folder of Parquet files, decided in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from kbc import atomic, progress, spread
from kbc.model.facts import Fact
from kbc.model.knowledge import Reading
from kbc.model.rules import RuleBase, Status
from kbc.runtime.batch import Rows
from kbc.runtime.decider import Decider
from kbc.tables.arrays import from_numpy, strings, to_numpy
from kbc.tables.formats import FORMATS
from kbc.tables.layout import Header
from kbc.tables.partitions import Partition, partitions_of
from kbc.tables.streams import Batch, frame_batch, read_batches
from kbc.tables.writing import require_writable, write_batches
from kbc_grammar.diagnostics import KbcError, Span

MOST_REASONS = 10
MARK = "_kbc_decisions"
"""The file that shows a folder to be an earlier output. Readers of Parquet pass over names with `_`."""


@dataclass(frozen=True)
class Job:
    """What is the same for every row."""

    decider: Decider
    reading: Reading = field(default_factory=Reading)
    fixed: Mapping[str, object] = field(default_factory=dict)
    assume: bool = False


@dataclass
class Tally:
    """How many rows ended in each status, and why the first invalid ones did."""

    statuses: Counter[Status] = field(default_factory=Counter)
    reasons: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, object]:
        statuses = {str(status): self.statuses[status] for status in Status}
        return {"rows": self.statuses.total(), "statuses": statuses, "problems": self.reasons}


def decided_rows(
    job: Job, path: Path, tally: Tally, keys: Mapping[str, str] | None = None
) -> tuple[Header, Iterator[pa.Table]]:
    """The file's header, and its rows with their outputs and status. `tally` grows as they are taken.

    `keys` are the columns that a partition's folders give it.
    """
    rows = Rows(job.decider, job.assume, job.fixed, path.parent, job.reading.ignore)
    batches = _read_ahead(read_batches(path, job.reading, rows.facts))
    if keys:
        batches = (_with_keys(batch, keys, rows.facts) for batch in batches)
    held = [next(batches)]

    def tables() -> Iterator[pa.Table]:
        while batch := held.pop() if held else next(batches, None):
            decided, table = rows.decide(batch, batch.header.names), batch.rows
            codes = to_numpy(decided.columns[-1].chunk(0).indices, np.int8)
            tally.statuses.update(dict(zip(Status, np.bincount(codes).tolist(), strict=False)))
            invalid = np.flatnonzero(codes == len(Status) - 1)[: MOST_REASONS - len(tally.reasons)]
            tally.reasons += [rows.why_invalid(batch, row) for row in invalid.tolist()]
            yield pa.table([*table.columns, *decided.columns], [*table.column_names, *decided.column_names])

    return held[0].header, tables()


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The batches, of which a second core reads the next while the caller works on one."""
    yield next(batches)
    context = copy_context()

    def read() -> Batch | None:
        return context.run(lambda: next(batches, None))

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(read)
        while batch := coming.result():
            coming = reader.submit(read)
            yield batch


def _with_keys(batch: Batch, keys: Mapping[str, str], facts: Mapping[str, Fact]) -> Batch:
    """The batch with the keys among its facts and in its header, but not in the rows that are written."""
    keys = {name: text for name, text in keys.items() if name not in batch.header.names}
    zeros = from_numpy(np.zeros(len(batch.rows), np.int32))
    columns = [pa.DictionaryArray.from_arrays(zeros, strings([text])) for text in keys.values()]
    extra = frame_batch(
        pa.table(columns, list(keys)), {n: f for n, f in facts.items() if n not in batch.positions}
    )
    width = len(batch.header.names)
    positions = {**batch.positions, **{name: width + place for name, place in extra.positions.items()}}
    joined = pa.table([*batch.facts.columns, *extra.facts.columns], list(positions))
    header = replace(batch.header, names=(*batch.header.names, *keys))
    return replace(
        batch, header=header, facts=joined, positions=positions, problems={**extra.problems, **batch.problems}
    )


def decide_file(job: Job, path: Path, out: Path) -> Tally:
    """Write the rows of a table file, or of a folder of Parquet files, with their outputs and status."""
    if path.is_dir():
        return _decide_folder(job, path, out)
    require_writable(out)
    if out.exists() and path.exists() and out.samefile(path):
        raise KbcError("the output would replace the cases", Span(str(out)), "give --out another name")
    if spread.is_spread():
        hint = "a cluster decides a folder of .parquet files, each on one worker"
        progress.note(f"{path.name} is one file, so it is decided on this machine", hint=hint)
    return _write(job, path, out)


def _write(job: Job, path: Path, out: Path) -> Tally:
    tally = Tally()
    header, tables = decided_rows(job, path, tally)

    def announced() -> Iterator[pa.Table]:
        with progress.task(f"Deciding {path.name}") as advance:
            for table in tables:
                yield table
                advance(len(table))

    write_batches(out, announced(), like=header)
    return tally


def _decide_folder(job: Job, path: Path, out: Path) -> Tally:
    """Each part goes to the same place in `out`, which appears only when all are done."""
    parts, total = partitions_of(path), Tally()
    if out.resolve().is_relative_to(path.resolve()) or path.resolve().is_relative_to(out.resolve()):
        raise KbcError("the output and the cases overlap", Span(str(out)), "give --out a folder of its own")
    if FORMATS.get(out.suffix.lower(), "parquet") != "parquet":
        raise KbcError("a folder of Parquet files is decided into another", Span(str(out)), "name a folder")
    if out.exists() and not (out.is_dir() and _holds_only_decisions(out)):
        hint = "the cases are a folder, so --out names a folder: a new one, or an earlier output"
        raise KbcError("this holds something other than kbc's decisions", Span(str(out)), hint)
    job = replace(job, decider=Decider(_portable(job.decider.base)))
    with atomic.replacing_folder(out) as draft, progress.task(f"Deciding {path.name}", len(parts)) as advance:
        for part, tally in zip(parts, spread.each(partial(_decide_part, job, draft), parts), strict=True):
            total.statuses.update(tally.statuses)
            total.reasons += [f"{part.name}, {why}" for why in tally.reasons][
                : MOST_REASONS - len(total.reasons)
            ]
            advance(1)
        if lost := [part.name for part in parts if not (draft / part.name).is_file()]:
            hint = "the workers and this command must see the same folders at the same paths"
            raise KbcError(
                f"the output for {lost[0]} was written where it cannot be seen", Span(str(out)), hint
            )
        for leftover in draft.rglob(".*.tmp"):  # Of a worker that was killed.
            leftover.unlink(missing_ok=True)
        (draft / MARK).write_text("".join(f"{part.name.as_posix()}\n" for part in parts), encoding="utf-8")
    return total


def _portable(base: RuleBase) -> RuleBase:
    """What a worker needs of the rules: no cases, and no path that depends on the current folder."""
    tables = tuple(replace(table, evidence=None) for table in base.tables)
    sources = tuple(replace(source, folder=source.folder.absolute()) for source in base.sources)
    return RuleBase(base.name, base.facts, tables, sources)


def _holds_only_decisions(folder: Path) -> bool:
    mark = folder / MARK
    ours = {MARK, *mark.read_text(encoding="utf-8").split("\n")} if mark.is_file() else set()
    return all(file.relative_to(folder).as_posix() in ours for file in folder.rglob("*") if not file.is_dir())


def _decide_part(job: Job, folder: Path, part: Partition) -> Tally:
    tally = Tally()
    write_batches(folder / part.name, decided_rows(job, part.file, tally, part.keys)[1])
    return tally
