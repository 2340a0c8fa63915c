"""Files that are replaced whole or not at all."""

import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kbc_grammar.diagnostics import KbcError, Span

_drafts: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft file to write. If the block ends well, the draft takes the place of `path`.

    A link is followed, missing folders are made, and an existing file keeps its permissions.
    """
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}-{os.urandom(4).hex()}.tmp")
    _drafts.add(draft)
    try:
        if target.exists() and not target.is_file():
            raise KbcError("this is not a file that can be replaced", Span(str(path)), "name a plain file")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if target.exists() else 0o666)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        blocked = isinstance(error, FileExistsError | NotADirectoryError)
        reason = "a file stands where its folder should be" if blocked else error.strerror or error
        raise KbcError(f"cannot write this file: {reason}", Span(str(path)), "it is as it was") from error
    finally:
        _discard(draft)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder to fill. If the block ends well, it takes the place of `path` and all in it."""
    target = path.resolve()
    draft, old = (target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp") for _ in range(2))
    _drafts.add(draft)
    try:
        draft.mkdir(parents=True)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
            target.rename(old)
        draft.rename(target)
        _discard(old)
    finally:
        _discard(draft)


def write(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`; text is written as UTF-8."""
    write_all({path: content})


def write_all(contents: Mapping[Path, str | bytes]) -> None:
    """Replace several files, in this order. None is replaced until all are written."""
    with ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            draft = stack.enter_context(replacing(path))
            _sweep_beside(draft)
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())  # Some disks tell only now that they are full.


def _sweep_beside(draft: Path) -> None:
    """Remove the drafts of the same file that killed processes left."""
    stem = draft.name.rsplit(".", 2)[0]
    for other in draft.parent.glob(f"{glob.escape(stem)}.*-????????.tmp") if os.name == "posix" else ():
        with suppress(OSError, ValueError, OverflowError):
            try:
                os.kill(int(other.name[len(stem) + 1 : -len("-12345678.tmp")]), 0)
            except ProcessLookupError:
                other.unlink()


def discard_drafts() -> None:
    """Remove the drafts in progress, for a process that is about to exit without unwinding."""
    for draft in list(_drafts):
        _discard(draft)


def _discard(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    elif draft.exists():
        draft.unlink(missing_ok=True)
    _drafts.discard(draft)
