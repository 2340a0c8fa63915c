"""The files of a folder that are inputs, and those that an operating system or an editor left there."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from kbc import limits
from kbc.model.values import natural_order
from kbc_grammar.diagnostics import KbcError, Span

_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


@dataclass(frozen=True)
class Listing:
    """What lies in a folder and below it, in natural order."""

    files: tuple[Path, ...]
    skipped: tuple[Path, ...]
    """Hidden and system files and folders, and further links to a folder that is already listed."""


def is_litter(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name.casefold() in _LITTER


def children(folder: Path) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda path: natural_order(path.name))


def list_files(start: Path) -> Listing:
    """Every file below `start`, or `start` itself if it is a file."""
    if not start.exists():
        raise KbcError("there is no such file or folder", Span(str(start)))
    files: list[Path] = []
    skipped: list[Path] = []
    visited: set[Path] = set()
    pending = [start]
    while pending:
        path = pending.pop()
        if path is not start and is_litter(path):
            skipped.append(path)
        elif not path.is_dir():
            files.append(path)
        elif (real := path.resolve()) in visited:
            skipped.append(path)
        else:
            visited.add(real)
            pending += reversed(children(path))
    return Listing(tuple(files), tuple(skipped))


def read_input(path: Path) -> bytes:
    """The bytes of one input of a fact source."""
    try:
        if not path.is_file():  # Reading a pipe or a device might never end.
            raise KbcError("this is not a plain file", Span(str(path)))
        limits.require(path.stat().st_size, limits.SOURCE_BYTES, "bytes in one file", Span(str(path)))
        return path.read_bytes()
    except OSError as error:
        raise KbcError(f"cannot read this file: {error.strerror}", Span(str(path))) from error
