"""The kinds of table file, which are told apart by their names."""

from pathlib import Path
from typing import Literal, TypeAlias

from kbc import limits, origins, spread
from kbc_grammar.diagnostics import KbcError, Span

Format: TypeAlias = Literal["delimited", "workbook", "parquet", "jsonl", "arff"]

FORMATS: dict[str, Format] = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".tab": "delimited",
    ".txt": "delimited",  # Excel's name for tab-separated text.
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


def is_lone_table(path: Path) -> bool:
    """Whether a path is a table file or a folder of Parquet files, rather than a knowledge base."""
    return not origins.documents(path) and bool(parquet_files(path)) if path.is_dir() else is_table_file(path)


def parquet_files(path: Path) -> list[Path]:
    """The parts of a table in a folder, without what writers hide behind `.` or `_`; or the one file."""
    if not path.is_dir():
        return [path] if format_of(path) == "parquet" else []
    files = (
        file for file in path.rglob("*") if FORMATS.get(file.suffix.lower()) == "parquet" and file.is_file()
    )
    return sorted(file for file in files if all(part[0] not in "._" for part in file.relative_to(path).parts))


def require_parts(path: Path) -> list[Path]:
    """As `parquet_files`, but there must be one."""
    if not (files := parquet_files(path)):
        hint = "a table in parts is a folder of .parquet files"
        raise KbcError("there is no Parquet file here", Span(str(path)), hint)
    return files


def require_readable(path: Path) -> None:
    """Refuse a table of cases that is too large, or no table, before any of its bytes are read."""
    if path.is_dir():
        require_parts(path)
    elif format_of(path) != "parquet" or not spread.is_spread():
        limits.require(path.stat().st_size, limits.TABLE_BYTES, "bytes in this table", Span(str(path)))


def format_of(path: Path) -> Format:
    """The format of a file that is meant as a table."""
    if not path.is_file():
        raise KbcError("this is not a file" if path.exists() else "there is no such file", Span(str(path)))
    if not is_table_file(path):
        hint = f"the name of a table file ends in one of: {', '.join(FORMATS)}"
        raise KbcError("this is not a kind of table that kbc reads", Span(str(path)), hint)
    return FORMATS[path.suffix.lower()]
