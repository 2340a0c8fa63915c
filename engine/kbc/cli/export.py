"""`kbc export`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json
from kbc_grammar.diagnostics import KbcError, Span


def export(
    path: Path,
    /,
    *,
    to: str | None = None,
    out: Path | None = None,
    dialect: str = "sqlite",
    source: Annotated[str, Parameter(name="--from")] = "cases",
    keep: tuple[str, ...] = (),
    yaml: bool = False,
    table_file: TableFile = AS_FOUND,
    json: Json = False,
) -> int:
    """Write the rules for another engine, or for people to read and edit.

    Parameters
    ----------
    path
        A knowledge base, a table file, a DMN model or a rules.json.
    to
        dmn, sql, c, python, markdown or xlsx. The suffix of --out also tells.
    out
        The file to write, or a folder for it. Without it, c and xlsx are written here, and the rest printed.
    dialect
        For sql: sqlite (the default), duckdb or postgresql.
    source
        For sql: the table or view that holds the facts, if not "cases".
    keep
        For sql: a column to hand on beside the facts, such as an id. Repeat it for several.
    yaml
        For xlsx: also write a knowledge base that reads its rules from the workbook.
    """
    from kbc.api import open_rules
    from kbc.exports import formats
    from kbc.exports.names import ascii_word

    out = None if out == Path("-") else out
    name = formats.format_named(to, out)
    rules, kind = open_rules(path, table_file.reading()), formats.FORMATS[name]
    target = out or Path()
    if unnamed := target.is_dir() or not target.suffix:
        target /= ascii_word(rules.base.name, "rules") + kind.suffixes[0]
    files = formats.export(rules.base, name, formats.Options(target.stem, dialect, source, keep, yaml))
    if out is None and kind.printable:
        (text,) = files.values()
        if json:
            say_json({"format": name, "text": text})
        else:  # A terminal gets no control characters, and a pipe gets the file as it is.
            (say if sys.stdout.isatty() else sys.stdout.write)(str(text))
        return 0
    if unnamed and target.exists() and not formats.is_generated(target):
        raise KbcError("this file is there already", Span(str(target)), "to replace it, name it with --out")
    written = formats.write(files, target, [path, *rules.files])
    if json:
        say_json({"format": name, "files": [str(file) for file in written]})
    else:
        say(f"wrote {' and '.join(map(str, written))}")
    return 0
