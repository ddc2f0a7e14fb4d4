"""Ordered, bounded work on threads. Kernels and decoders release the GIL; the Python between them does not.

For long batches in which that Python matters, `processes.py` builds on this.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from bitprint.errors import ArgumentError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

AHEAD = 4  # jobs queued for each thread: enough that one slow picture does not idle the rest
GRACE = 2  # seconds that Ctrl-C waits for the jobs under way, which may themselves be waiting for a cluster
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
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
    """How many cores this process may use, counting a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or "max" for no quota
        quota, period = map(int, CPU_QUOTA.read_bytes().split())
        return min(cores, math.ceil(quota / period))
    return cores


def worker_count(workers: int | None) -> int:
    """The number that a caller asked for, or one for each core."""
    if workers is not None and workers < 1:
        raise ArgumentError(f"workers must be 1 or more, not {workers}")
    return workers or (1 if _ONE_THREAD.get() else core_count())


def ordered_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], workers: int | None = None, ahead: int = AHEAD
) -> Iterator[Outcome]:
    """Like `map`, on `workers` threads (default: one a core), reading only a few items ahead of the consumer."""
    threads = worker_count(workers)
    return map(work, items) if threads == 1 else _threaded(work, items, threads, ahead)


def _threaded(work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, ahead: int) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(threads, "bitprint")
    pending: deque[Future[Outcome]] = deque()
    patience = None
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= ahead * threads:
                yield pending[0].result()
                pending.popleft()
        while pending:
            yield pending[0].result()
            pending.popleft()
        pool.shutdown()  # so that no thread outlives a finished map
    except KeyboardInterrupt:
        patience = GRACE
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        wait([future for future in pending if not future.cancelled()], patience)
