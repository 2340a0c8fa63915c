"""`kbc add`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from kbc.cli.options import AS_FOUND, Json, TableFile, parse_facts
from kbc.cli.terminal import say, say_json, tell
from kbc.cli.updates import show_update
from kbc.editing import adding
from kbc.model.knowledge import Reading
from kbc.tables.formats import is_table_file
from kbc_grammar.diagnostics import KbcError, counted


def add(
    path: Path,
    /,
    *words: str,
    cases: Path | None = None,
    dry_run: bool = False,
    new_values: bool = False,
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> int:
    """Check new cases, append them to their grid or CSV file, and update the rules.

    kbc add sorters series size=small hopper=large stacker=large speed=fast series=JL302

    Parameters
    ----------
    path
        A knowledge base, or a table file.
    words
        The table, which may be left out if there is only one; then fact=value for each fact and output.
    cases
        A table file of cases to add instead. --sheet and --encoding say how to read it.
    dry_run
        Show what the cases would change, and write nothing.
    new_values
        Take in a new value even if it looks like a misspelling of an old one.
    """
    table, pairs = (words[0], words[1:]) if words and "=" not in words[0] else (None, words)
    if bool(pairs) == bool(cases):
        raise KbcError("give one case as fact=value ..., or a file of them with --cases")
    reading = table_file.reading()
    of_cases = Reading(ignore=reading.ignore, sheet=reading.sheet, encoding=reading.encoding)
    if cases:
        reading = (
            replace(reading, sheet=None, encoding=None) if is_table_file(path) else Reading(reading.decides)
        )
    addition = adding.add(
        path,
        cases or parse_facts(pairs),
        table,
        dry_run=dry_run,
        new_values=new_values,
        reading=reading,
        cases_reading=of_cases,
    )
    origin = addition.compilation.compiled.origin
    lang, update, lines = origin.lang if origin else "en", addition.update, addition.lines
    if json:
        document = {"table": addition.table, "file": str(addition.file), "added": len(lines), "lines": lines}
        say_json(
            {
                **document,
                "saved": addition.saved,
                "update": update.to_json(lang) if update is not None else None,
            }
        )
        return 0
    place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
    done = "added" if addition.saved else "would add"
    say(f"{done} {counted(len(lines), 'case')} to {addition.file}, {place}")
    if update is not None:
        show_update(update, lang)
    if not addition.saved:
        tell("this was a dry run: nothing was written")
    return 0
