"""How long work and passing remarks reach whoever called. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from kbc_grammar.diagnostics import Diagnostic, Span

Advance = Callable[[int], None]


class Listener:
    """Hears of progress and notes. This one ignores both; override what you want to hear."""

    def note(self, note: Diagnostic) -> None:
        """Something worth knowing that does not stop the work."""

    def task(self, title: str, total: int | None) -> AbstractContextManager[Advance]:
        """Work begins, and ends with the context. Its value is called with each number of steps done."""
        return nullcontext(lambda steps: None)


_SILENT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_SILENT)
_hushed: ContextVar[bool] = ContextVar("hushed", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress and notes of the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def hushed() -> Iterator[None]:
    """Keep the progress and notes of the block from the listener, apart from what it must `announce`."""
    token = _hushed.set(True)
    try:
        yield
    finally:
        _hushed.reset(token)


def task(title: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce work that may be long: `with task("Finding rules", rows) as advance: ... advance(done)`."""
    return (_SILENT if _hushed.get() else _listener.get()).task(title, total)


def note(message: str, span: Span | None = None, hint: str = "") -> None:
    """Tell the caller something that does not stop the work."""
    if not _hushed.get():
        announce(message, span, hint)


def announce(message: str, span: Span | None = None, hint: str = "") -> None:
    """A note that is heard even in a hushed block, since it explains a wait."""
    _listener.get().note(Diagnostic(message, span, hint, "note"))
