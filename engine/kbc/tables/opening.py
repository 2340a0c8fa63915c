"""Any table file as a header and blocks of rows."""

from collections.abc import Iterator
from pathlib import Path

from kbc.model.knowledge import Reading
from kbc.tables.formats import format_of
from kbc.tables.layout import Block, Header
from kbc_grammar.diagnostics import KbcError, Span


def open_table(path: Path, reading: Reading, streamed: bool = False) -> tuple[Header, Iterator[Block]]:
    """A `streamed` table comes in blocks of bounded size, whose columns keep their types throughout."""
    kind = format_of(path)
    if reading.sheet is not None and kind != "workbook":
        raise KbcError(f'there is no sheet "{reading.sheet}": only a workbook has sheets', Span(str(path)))
    try:
        match kind:
            case "delimited":
                from kbc.tables.delimited import open_delimited

                return open_delimited(path, reading.encoding)
            case "workbook":
                from kbc.tables.workbooks import open_workbook

                return open_workbook(path, reading.sheet)
            case "parquet":
                from kbc.tables.parquet import open_parquet

                return open_parquet(path, streamed)
            case "jsonl":
                from kbc.tables.json_lines import open_json_lines

                return open_json_lines(path, reading.encoding, streamed)
            case "arff":
                from kbc.tables.arff import open_arff

                return open_arff(path, reading.encoding)
    except OSError as error:
        raise KbcError(f"cannot read this file: {error.strerror}", Span(str(path))) from None
