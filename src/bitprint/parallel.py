"""Ordered, bounded work on all cores. Kernels and decoders release the GIL; the Python between them does not."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from bitprint.errors import ArgumentError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

AHEAD = 4  # jobs queued for each thread: enough that one slow picture does not idle the rest
GRACE = 2  # seconds that Ctrl-C waits for the jobs under way, which may themselves be waiting for a cluster
_ONE_THREAD = ContextVar("one_thread", default=False)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Within the block, `ordered_map` by default does the work on the calling thread."""
    token = _ONE_THREAD.set(True)
    try:
        yield
    finally:
        _ONE_THREAD.reset(token)


def core_count() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], workers: int | None = None
) -> Iterator[Outcome]:
    """Like `map`, on `workers` threads (default: one a core), reading only a few items ahead of the consumer."""
    if workers is not None and workers < 1:
        raise ArgumentError(f"workers must be 1 or more, not {workers}")
    threads = workers or (1 if _ONE_THREAD.get() else core_count())
    return map(work, items) if threads == 1 else _threaded(work, items, threads)


def _threaded(work: Callable[[Item], Outcome], items: Iterable[Item], threads: int) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(threads, "bitprint")
    pending: deque[Future[Outcome]] = deque()
    patience = None
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= AHEAD * threads:
                yield pending[0].result()
                pending.popleft()
        while pending:
            yield pending[0].result()
            pending.popleft()
    except KeyboardInterrupt:
        patience = GRACE
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        wait([future for future in pending if not future.cancelled()], patience)
