"""Where the partitions of a table are worked on: in this process, unless the caller lends a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

P = TypeVar("P")
R = TypeVar("R")

Spread: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`. It may call the function anywhere, and more than once for a part."""

_lent: ContextVar[Spread | None] = ContextVar("spread", default=None)


@contextmanager
def spreading(spread: Spread) -> Iterator[None]:
    """Have `spread` do the partitions of the block."""
    token = _lent.set(spread)
    try:
        yield
    finally:
        _lent.reset(token)


def is_spread() -> bool:
    return _lent.get() is not None


def each(work: Callable[[P], R], parts: Sequence[P]) -> Iterable[R]:
    """The result of `work` on each part, in order."""
    return (_lent.get() or map)(work, parts)
