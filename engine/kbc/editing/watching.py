"""Building again whenever the sources change."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import watchfiles

from kbc import origins
from kbc_grammar.diagnostics import KbcError, Span

T = TypeVar("T")
_Stamp = tuple[int, int, int, int] | None

_LOOK_SECONDS = 0.5
"""Events only hasten a look at the files: none come from a network drive or a replaced folder."""
_QUIET_SECONDS = 0.1
"""How long the files must rest before they are read, since an editor saves in several steps."""


def rebuilds(
    path: Path,
    build: Callable[[], T],
    files: Callable[[T], Iterable[Path]],
    stop: threading.Event | None = None,
) -> Iterator[T | KbcError]:
    """The result of `build` now, and again after each change of `path` or of the `files` of the last result.

    An error is yielded in place of a result, once, and watching goes on. It ends when `stop` is set.
    """
    stop = stop or threading.Event()
    sources: set[Path] = set()
    failure = ""
    while not stop.is_set():
        began, seen = time.time_ns(), _stamps(path, sources)
        try:
            result = build()
        except (KbcError, OSError) as error:
            error = error if isinstance(error, KbcError) else _as_problem(error)
            # A file that is missed may yet appear in one of these folders.
            folders = _stamps(path, _folders(path, sources))
            sources |= {Path(found.span.file) for found in error.diagnostics if found.span}
            seen = folders | seen
            outcome: T | KbcError | None = None if str(error) == failure else error
            failure, watched = str(error), sources | folders.keys()
        else:
            outcome, failure = result, ""
            watched = sources = {part for file in files(result) for part in (file, *file.rglob("*"))}
        # A file that is new to us and was written while it was being read counts as changed.
        now = _stamps(path, watched)
        settled = {file: None if stamp and stamp[0] >= began else stamp for file, stamp in now.items()}
        seen = {file: seen.get(file, stamp) for file, stamp in settled.items()}
        if outcome is not None:
            yield outcome
        _await_change(path, watched, seen, stop)


def _as_problem(error: OSError) -> KbcError:
    return KbcError(error.strerror or str(error), Span(str(error.filename)) if error.filename else None)


def _folders(path: Path, sources: Iterable[Path]) -> set[Path]:
    folders = {origins.home(path), *(file.parent for file in sources)}
    with suppress(OSError):
        folders |= {entry for entry in origins.home(path).iterdir() if entry.is_dir()}
    return folders


def _stamps(path: Path, files: Iterable[Path]) -> dict[Path, _Stamp]:
    return {file: _stamp(file) for file in (*origins.documents(path), *files)}


def _stamp(file: Path) -> _Stamp:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _await_change(path: Path, files: set[Path], seen: dict[Path, _Stamp], stop: threading.Event) -> None:
    """Folders are watched rather than files, since many editors save by renaming a new file into place."""
    folders = {folder for file in seen if (folder := file.resolve().parent).is_dir()}
    for _ in _events(folders, stop):
        if (now := _stamps(path, files)) != seen:
            while now != seen and not stop.wait(_QUIET_SECONDS):
                seen, now = now, _stamps(path, files)
            return


def _events(folders: set[Path], stop: threading.Event) -> Iterator[object]:
    yield None
    with suppress(OSError, RuntimeError):  # The system may have no watches left.
        yield from (
            watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=200,
                step=20,
                stop_event=stop,
                rust_timeout=int(1000 * _LOOK_SECONDS),
                yield_on_timeout=True,
                recursive=False,
            )
            if folders
            else ()
        )
    while not stop.wait(_LOOK_SECONDS):
        yield None
