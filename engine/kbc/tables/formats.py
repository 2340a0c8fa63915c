"""The kinds of table file, which are told apart by their names."""

from pathlib import Path
from typing import Literal, TypeAlias

from kbc_grammar.diagnostics import KbcError, Span

Format: TypeAlias = Literal["delimited", "workbook", "parquet", "jsonl", "arff"]

FORMATS: dict[str, Format] = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".tab": "delimited",
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".xlsb": "workbook",
    ".xls": "workbook",
    ".ods": "workbook",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".arff": "arff",
}


def is_table_file(path: Path) -> bool:
    return path.suffix.lower() in FORMATS


def format_of(path: Path) -> Format:
    """The format of a file that is meant as a table. Excel names its tab-separated text `.txt`."""
    if not path.is_file():
        raise KbcError("this is not a file" if path.exists() else "there is no such file", Span(str(path)))
    if path.suffix.lower() == ".txt":
        return "delimited"
    if not is_table_file(path):
        hint = f"the name of a table file ends in one of: {', '.join(FORMATS)}"
        raise KbcError("this is not a kind of table that kbc reads", Span(str(path)), hint)
    return FORMATS[path.suffix.lower()]
