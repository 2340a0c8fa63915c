"""NumPy's matrix products on one thread.

A note's products are too small to gain from more, and where the cores are busy the threads wait for each
other so long that a note takes many times as long. The setting belongs to the whole process, so it is put
back when the last caller is done.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_callers = 0


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries().limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
