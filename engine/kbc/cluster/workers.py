"""A Dask cluster, lent to the code that would otherwise take partitions one after another."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from kbc import extras
from kbc.spread import spreading
from kbc_grammar.diagnostics import KbcError

PATIENCE = 15
"""Seconds to wait for the scheduler, and for a worker whenever there is none."""
_AHEAD = 256
"""The most results that wait on the workers to be fetched."""
_SAME_EVERYWHERE = "each worker needs this version of kbc, and the same files at the same paths"


@contextmanager
def lending(address: str | None) -> Iterator[None]:
    """In the block, partitions go to the scheduler at `address`; for `local`, to a process a core."""
    if address is None:
        yield
        return
    extras.require("cluster", "--cluster")
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        if address == "local":
            quiet = {
                "dashboard_address": None,
                "worker_dashboard_address": None,
                "silence_logs": logging.CRITICAL,
            }
            address = stack.enter_context(LocalCluster(host="127.0.0.1", threads_per_worker=1, **quiet))
        try:
            client = stack.enter_context(Client(address, timeout=PATIENCE, set_as_default=False))
        except (OSError, ValueError) as error:
            hint = "give a scheduler's address, such as tcp://127.0.0.1:8786, or `local`"
            raise KbcError(f'no Dask scheduler answers at "{address}"', hint=hint) from error
        with spreading(partial(_mapped, client)):
            yield


def _mapped(client: Any, work: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[Any]:
    """Results in order. The scheduler gives the parts of a lost worker to another."""
    shared = client.submit(_itself, work, pure=False)  # The rules travel once, not with every part.
    waiting: deque[Any] = deque()
    try:
        for part in parts:
            waiting.append(client.submit(_call, shared, part, pure=False))
            if len(waiting) > _AHEAD:
                yield _result(client, waiting.popleft())
        while waiting:
            yield _result(client, waiting.popleft())
    finally:
        if client.status == "running":
            client.cancel([shared, *waiting])


def _itself(work: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return work


def _call(work: Callable[[Any], Any], part: Any) -> Any:
    return work(part)


def _result(client: Any, future: Any) -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    idle = 0
    while idle < PATIENCE:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            idle = 0 if client.status == "running" and client.nthreads() else idle + 1
        except KilledWorker as error:
            hint = "give the workers more memory, or the table smaller partitions"
            raise KbcError("one partition has killed several workers", hint=hint) from error
        except CancelledError as error:
            raise KbcError("the cluster dropped the work; its scheduler may have stopped") from error
        except (ImportError, AttributeError) as error:
            raise KbcError(f"a worker cannot run kbc: {error}", hint=_SAME_EVERYWHERE) from error
    raise KbcError(
        f"the cluster has had no worker for {PATIENCE} seconds", hint="start one with `dask worker ADDRESS`"
    )
