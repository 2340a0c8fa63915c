"""One writer at a time, across processes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kbc import progress
from kbc_grammar.diagnostics import KbcError, Span

PATIENCE_SECONDS = 600


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock of a file or a folder. The system frees it if the process dies.

    The lock file stands beside what it guards, where every user and machine finds it, and only meanwhile.
    """
    real = path.resolve()
    file = real / ".kbc.lock" if real.is_dir() else real.with_name(f".{real.name[:100]}.kbc.lock")
    lock = FileLock(file)
    try:
        with progress.task("Waiting for another kbc to finish"):
            lock.acquire(timeout=PATIENCE_SECONDS, poll_interval=0.02)
    except Timeout:
        raise KbcError("another kbc is still changing this", Span(str(path)), "try again later") from None
    except OSError as error:
        raise KbcError(f"cannot write here: {error.strerror}", Span(str(path)), "it is as it was") from None
    try:
        yield
    finally:
        # Whoever waits on the unlinked file sees that it is gone, and makes a new one.
        with suppress(OSError):
            file.unlink()
        lock.release()
