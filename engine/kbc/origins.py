"""The files that a knowledge base is read from, and the digests that show when they change."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from kbc import limits
from kbc_grammar.diagnostics import KbcError, Span, nearest

COMPILED = "compiled"
RULES_JSON = "rules.json"
YAML = (".yaml", ".yml")

_unsaved: ContextVar[tuple[Path, bytes] | None] = ContextVar("unsaved", default=None)


@contextmanager
def unsaved(file: Path, content: bytes) -> Iterator[None]:
    """Within the block, the text file `file` is read as if it held `content`."""
    token = _unsaved.set((file.resolve(), content))
    try:
        yield
    finally:
        _unsaved.reset(token)


def open_source(file: Path) -> io.BytesIO | io.BufferedReader:
    edit = _unsaved.get()
    return io.BytesIO(edit[1]) if edit and edit[0] == file.resolve() else file.open("rb")


def require_path(path: Path) -> None:
    if not path.exists():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        close = nearest(path.name, siblings, 0.8)
        raise KbcError(
            f'there is no file or folder "{path}"', hint=f'did you mean "{close}"?' if close else ""
        )


def documents(path: Path) -> list[Path]:
    """The YAML files of a knowledge base. Hidden files and `compiled/` are no part of a folder."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".") and name != COMPILED]
        found += [Path(folder, name) for name in files if name.lower().endswith(YAML) and name[0] != "."]
    return sorted(found)


def home(path: Path) -> Path:
    """The folder of a knowledge base, or of a lone file."""
    return path if path.is_dir() else path.parent


def source_encoding(content: bytes) -> str:
    """YAML, like JSON, is always Unicode, and its first bytes tell which form."""
    return json.detect_encoding(content)


def require_source(file: Path) -> None:
    """Refuse what cannot be a YAML, rule or DMN file, before any of its bytes are read."""
    if not file.is_file():
        raise KbcError("this is not a file", Span(str(file)))
    limits.require(file.stat().st_size, limits.TEXT_BYTES, "bytes in this file", Span(str(file)))


def read_source(file: Path) -> str:
    """The text of a YAML or rule file."""
    require_source(file)
    with open_source(file) as opened:
        content = opened.read()
    try:
        return content.decode(source_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        span = Span(str(file), content.count(b"\n", 0, error.start) + 1)
        raise KbcError("this file is not Unicode text", span, "save it as UTF-8") from None


def digest(path: Path) -> str:
    """Of a file's bytes, or of all the files in a folder of partitions."""
    if path.is_dir():
        parts = (
            f"{part.relative_to(path)} {digest(part)}" for part in sorted(path.rglob("*")) if part.is_file()
        )
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()
    try:
        with open_source(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise KbcError(f"cannot read this file: {error.strerror}", Span(str(path))) from None
