"""`kbc sort`: images to pockets."""

from __future__ import annotations

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from kbc.cli.options import Json
from kbc.cli.terminal import say, say_json, say_table
from kbc_grammar.diagnostics import counted, listed

if TYPE_CHECKING:
    from kbc.sorting.pockets import Sorted

_MOST_SHOWN = 20


def sort(
    path: Path,
    images: Path,
    *,
    readings: Path | None = None,
    out: Path | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    json: Json = False,
) -> int:
    """Sort images into pockets, and count them.

    Parameters
    ----------
    path
        A knowledge base with a source that reads images, or its rules.json.
    images
        A folder of images, with any folders in it, or one image.
    readings
        A table of sensor readings, with the name of each image in a column "file".
    out
        The table to write, with one row for each note: .csv, .tsv, .xlsx, .parquet or .jsonl.
    sheet
        The sheet of a workbook of readings.
    encoding
        The encoding of the readings, such as cp1252 or gbk.
    """
    from kbc.api import open_rules, reading_of
    from kbc.model.rules import Status
    from kbc.sorting import accounts
    from kbc.sorting.pockets import sort_files

    rules = open_rules(path)
    if out:
        from kbc.sorting import writing

        writing.require_replaceable(out, [images, *rules.files, *filter(None, [readings])])
    reading = reading_of(sheet=sheet, encoding=encoding)
    run = sort_files(rules.decider, images, readings, reading, own=[*rules.files, *filter(None, [out])])
    if out:
        writing.write_rows(run, out)
    if json:
        piles = accounts.piles(run)
        say_json(
            {
                "notes": [accounts.record(run, note) for note in run.notes],
                "piles": list(map(asdict, piles)),
                "skipped": run.skipped,
                "unmatched": run.unmatched,
            }
        )
    else:
        _show(run)
        if out:
            say(f"\nwrote {out}")
    return int(any(note.status is not Status.DECIDED for note in run.notes))


def _show(run: Sorted) -> None:
    from kbc.sorting.accounts import piles, total

    rows: list[list[object]] = [["pocket", "denomination", "count", "value"]]
    for pocket, group in groupby(piles(run), lambda pile: pile.pocket):
        held = list(group)
        for pile in held:
            value = "-" if pile.value is None else f"{pile.value:,}"
            rows.append(
                [pocket * (pile is held[0]), pile.denomination or "unknown", f"{pile.count:,}", value]
            )
        if len(held) > 1:
            rows.append(["", "all", f"{sum(pile.count for pile in held):,}", f"{total(held):,}"])
    say_table(rows, indent="")
    say(f"\n{counted(len(run.notes), 'file')} sorted", "bold")
    if run.skipped:
        say(f"{len(run.skipped):,} skipped as hidden, the system's or kbc's own: {listed(run.skipped)}")
    if troubled := [note for note in run.notes if note.problem]:
        say(f"{len(troubled):,} not decided:", "yellow")
        say_table((note.file, note.pocket, note.problem) for note in troubled[:_MOST_SHOWN])
        if len(troubled) > _MOST_SHOWN:
            say(f"  ... and {len(troubled) - _MOST_SHOWN:,} more; --out lists them all")
