"""Where a table's rows stand: in a grid, in If-Then text, or in a file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from kbc import origins
from kbc.language.drafts import Draft
from kbc.language.entries import TableEntry
from kbc.language.grid_drafts import draft_grid, states_hit
from kbc.language.names import Names
from kbc.language.text_drafts import draft_text
from kbc.model.facts import Fact
from kbc.tables.formats import is_table_file, require_readable
from kbc_grammar import grids
from kbc_grammar.diagnostics import KbcError, Problems, Span
from kbc_grammar.parser import starts_statement
from kbc_grammar.text import Text


def named_file(entry: TableEntry) -> Path | None:
    """The file that holds the table's rows, unless they are written in place."""
    body = entry.body.value.strip()
    if "\n" in body or "|" in body or (starts_statement(body) and "=" in body):
        return None
    path = entry.file.parent / body.replace("\\", "/")
    try:
        origins.require_path(path)
    except (OSError, ValueError) as error:
        hint = error.diagnostics[0].hint if isinstance(error, KbcError) else ""
        hint = hint or "a path starts in the folder of this YAML file"
        raise KbcError(f'there is no file "{body[:200]}"', entry.body.span, hint) from None
    if path.is_dir() and (not entry.induced or entry.file.resolve().is_relative_to(path.resolve())):
        hint = (
            "name a file in it"
            + ", or a folder that holds nothing but a table's Parquet files" * entry.induced
        )
        raise KbcError(f'"{body[:200]}" is a folder', entry.body.span, hint)
    (require_readable if entry.induced else origins.require_source)(path)
    return path


def read_draft(
    entry: TableEntry, file: Path | None, names: Names, declared: Mapping[str, Fact], problems: Problems
) -> Draft:
    """A table that is not a file of cases."""
    text = written_text(entry, file)
    if text is None:
        return draft_grid(entry, _sheet(entry, file or Path()), names, declared, problems)
    if holds_grid(entry, text):
        if "|" not in text.value and (heading := next(text.lines(), None)):
            hint = "write | size | series |, or save the rows as a .csv file and name that here"
            raise KbcError("the cells of a grid are parted by pipes", heading.span, hint)
        return draft_grid(entry, grids.rows(text), names, declared, problems)
    return draft_text(entry, text, names, problems)


def written_text(entry: TableEntry, file: Path | None) -> Text | None:
    """A table's grid or If-Then text, in place or in `file`. None if that is a spreadsheet."""
    if file and file.suffix.lower() != ".txt" and is_table_file(file):
        return None
    return Text.of_file(origins.read_source(file), str(file)) if file else entry.body


def holds_grid(entry: TableEntry, text: Text) -> bool:
    first = next((line.value for line in text.lines() if not states_hit(line.value)), "")
    return entry.induced or ("|" in first and not starts_statement(first))


def _sheet(entry: TableEntry, file: Path) -> list[list[Text]]:
    """A spreadsheet's policy grid, without the titles above it and the empty columns beside it."""
    from kbc.tables.grids import read_grid

    titles, rows = read_grid(file, entry.reading.sheet, entry.reading.encoding, prefer_sheet=entry.name)
    used = sorted({place for _, cells in rows for place, cell in enumerate(cells) if cell})

    def cell(line: int, cells: list[str], place: int) -> Text:
        value = cells[place] if place < len(cells) else ""
        return Text.at(value, Span(str(file), line, place + 1, source=" | ".join(cells)))

    said = (cell(line, [" ".join(dict.fromkeys(filter(None, cells)))], 0) for line, cells in titles)
    hits = [[title] for title in said if states_hit(title.value)]
    return hits + [[cell(line, cells, place) for place in used] for line, cells in rows]
