"""`kbc init`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table, tell
from kbc.editing.starting import Start, copy_example, examples, start_from
from kbc_grammar.diagnostics import KbcError, listed


def init(
    name: str | None = None,
    folder: Path | None = None,
    /,
    *,
    table: Annotated[Path | None, Parameter(name="--from")] = None,
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> int:
    """Start a knowledge base, from an example or from a spreadsheet. No file is ever overwritten.

    Parameters
    ----------
    name
        The example to copy. With none, they are listed. With --from, the folder or YAML file to write.
    folder
        Where to put it, if not in a new folder with its name.
    table
        A table file to write a commented knowledge base for.
    """
    if table:
        start = start_from(table, table_file.reading(), folder or (Path(name) if name else None))
    elif name:
        start = copy_example(name, folder)
    else:
        _list_examples(json)
        return 0
    if json:
        problems = [problem.to_json() for problem in start.problems]
        say_json({"path": str(start.path), "files": list(map(str, start.files)), "problems": problems})
    else:
        _show(start)
    return int(bool(start.problems))


def _list_examples(json: bool) -> None:
    if json:
        say_json({"examples": examples()})
        return
    say("kbc init NAME copies one of these examples:")
    say_table(examples().items())
    say("kbc init --from FILE writes a knowledge base for your own spreadsheet")


def _show(start: Start) -> None:
    say(f"wrote {listed(start.files, 6)}")
    if start.problems:
        tell(f"{KbcError(start.problems)}\n\ndeclare this in {start.files[0]} before you compile it")
    say("\nnext:")
    here = shlex.quote(str(start.path))
    for command in start.commands[:4]:
        say("  " + " ".join(here if word == "." else word for word in command.split(" ")))
