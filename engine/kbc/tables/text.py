"""Bytes to text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from kbc import limits, origins, progress
from kbc_grammar.diagnostics import KbcError, Span

_SAMPLE = 1 << 18
_NAME_IT = "name the right one with --encoding, or with `encoding:` in its table"


def encoding_of(source: Path | bytes, encoding: str | None = None) -> str:
    """The codec of a file or of its content: the one named, or else the one that chardet finds.

    It takes a byte-order mark for a character, so text that is decoded and encoded again keeps its bytes.
    """
    with origins.open_source(source) if isinstance(source, Path) else io.BytesIO(source) as file:
        sample = file.read(4) if encoding else _beyond_ascii(file)
    name = source.name if isinstance(source, Path) else "this file"
    found = encoding or _detected(sample) if encoding or sample else "utf-8"
    if found is None:
        raise KbcError(f"{name} is not text", hint="does its name have the right ending?")
    try:
        "".encode(found)
    except (LookupError, ValueError):
        raise KbcError(f'there is no encoding "{found}"', hint="try cp1252, gbk or utf-16") from None
    codec = codecs.lookup(found).name.removesuffix("-sig")
    if not encoding and codec != "utf-8":
        progress.note(f"read {name} as {found}", hint=f"if its letters look wrong, {_NAME_IT}")
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-be" if sample.startswith("\ufeff".encode(f"{codec}-be")) else f"{codec}-le"
    return codec


def _detected(sample: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, max_bytes=len(sample), prefer_superset=True, encoding_era=era)["encoding"]


def _beyond_ascii(file: BinaryIO) -> bytes:
    """The first stretch of whole lines that can tell one encoding from another."""
    while stretch := file.read(_SAMPLE) + file.readline(_SAMPLE):
        if not stretch.isascii() or b"\0" in stretch:
            return stretch
    return b""


class _Lines(io.TextIOWrapper):
    """Text whose lines have a limit, so that a file without line ends is not read whole."""

    file: Path

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(limits.LINE_CHARACTERS + 1 if size < 0 else size)
        if len(line) > limits.LINE_CHARACTERS:
            message = f"too many characters in one line: the limit is {limits.LINE_CHARACTERS:,}"
            raise KbcError(message, Span(str(self.file)), "a table has one row to a line")
        return line


@contextmanager
def open_text(path: Path, codec: str) -> Iterator[TextIO]:
    """A file's text with its line ends as they are, and without a byte-order mark."""
    try:
        with _Lines(origins.open_source(path), codec, newline="") as file:
            file.file = path
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError:
        raise KbcError(f"this is not {codec} text", _first_misread(path, codec), _NAME_IT) from None


def _first_misread(path: Path, codec: str) -> Span:
    try:
        with path.open(encoding=codec, errors="replace") as file:
            number, line = next((number, line) for number, line in enumerate(file, 1) if "\ufffd" in line)
    except (UnicodeError, StopIteration):
        return Span(str(path))
    return Span(str(path), number, line.index("\ufffd") + 1, 1, line.rstrip("\n"))
