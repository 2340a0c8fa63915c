"""Work on two cores whose result does not depend on the number of cores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from kbc import progress
from kbc_recognizer.blas import one_thread

_WORKERS = 2
"""Each that trains holds a copy of the features."""

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@contextmanager
def single_threaded() -> Iterator[None]:
    """A sum that is split among threads depends on their number, so only whole jobs run side by side."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_thread():
            yield
    finally:
        torch.set_num_threads(before)


def parallel(title: str, work: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> Iterator[_Result]:
    """The result of each job, in order."""
    pool = ThreadPoolExecutor(_WORKERS, initializer=torch.set_num_threads, initargs=(1,))
    with progress.task(title, len(jobs)) as advance, pool:
        for result in pool.map(work, jobs):
            advance(1)
            yield result
