"""`ordered_map` for long batches: once the threads are busy, each hands its work to a process of its own.

Threads share one interpreter, which limits them to a few cores. A batch still starts on them, since they cost nothing
to start, and they load the kernels and the index that forked workers then share. Whatever a process cannot do, its
thread does, so the outcomes never depend on whether there were any processes.
"""

import math
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from queue import SimpleQueue
from typing import Generic, cast

import numpy as np

from bitprint.images import Page
from bitprint.parallel import Item, Outcome, ordered_map, worker_count
from bitprint.worker import Worker, forked, spawned, stop

# Each way to start workers, after the seconds of work for each thread that make its cost worth paying.
STARTS = ((forked, 0.15), (spawned, 4.0))
BUSY_SHARE = 0.3  # threads that work for less of the time are waiting for the source or the consumer, not each other
TRIAL_AHEAD = 2  # items queued for each thread at first; all of them are done before any worker starts
FORECAST_FROM = 8  # items, the quickest of which tells how long the rest will take
CHUNK_SECONDS = 0.04  # of work in one message, so that messages cost the parent little
LARGEST_CHUNK = 8  # items
CHUNKS_AHEAD = 8  # for each worker: enough to keep it busy while the consumer waits for a disk
PORTABLE_BYTES = 8_000_000  # a larger picture takes about as long to send to another process as to recognise


def process_map(
    work: Callable[[Item], Outcome],
    items: Iterable[Item],
    workers: int | None = None,
    portable: Callable[[Item], bool] = lambda _: True,
    state: Callable[[], object] = lambda: None,
    expected: int = 0,
) -> Generator[Outcome, None, None]:
    """Like `ordered_map`. The work must change nothing, and its outcomes must pickle.

    Args:
        portable: whether an item may be sent to another process.
        state: whatever the work reads that can change unseen by other processes. If it changes, threads do the rest.
        expected: about how many items there are, if they have no length. A long batch then moves to processes at once.
    """
    expected = expected or length_hint(items)
    return _mapped(work, iter(items), expected, worker_count(workers), portable, lambda: (state(), _directory()))


def is_portable(picture: object) -> bool:
    """Whether a picture is cheap to send to another process, and means the same there. An open file does not."""
    content = picture.file if isinstance(picture, Page) else picture
    if isinstance(content, str | Path):
        return not str(content).startswith(("/dev/fd/", "/dev/std", "/proc/"))  # these name open files
    return (type(content) is bytes and len(content) <= PORTABLE_BYTES) or (
        type(content) is np.ndarray and content.nbytes <= PORTABLE_BYTES and not content.dtype.hasobject
    )


def _mapped(
    work: Callable[[Item], Outcome],
    items: Iterator[Item],
    expected: int,
    count: int,
    portable: Callable[[Item], bool],
    state: Callable[[], object],
) -> Generator[Outcome, None, None]:
    for start, seconds in STARTS if count > 1 else ():
        trial = _Trial(work, count, expected)
        yield from ordered_map(trial.timed, trial.until_worth(seconds, items), count, TRIAL_AHEAD)
        expected = trial.left
        following = list(islice(items, 2 * count))
        items = chain(following, items)
        if len(following) < 2 * count:
            break
        if any(map(portable, following)) and (workers := start(work, count)):
            del following
            yield from _Pool(work, workers, portable, state).outcomes(items)
            return
    yield from ordered_map(work, items, count)


def _directory() -> str | None:
    """Relative paths depend on it."""
    with suppress(OSError):
        return os.getcwd()  # noqa: PTH109
    return None


class _Trial(Generic[Item, Outcome]):
    """The first part of a batch, which shows whether it is heavy enough for processes."""

    def __init__(self, work: Callable[[Item], Outcome], threads: int, expected: int) -> None:
        self._work, self._threads, self.left = work, threads, expected
        self._started, self._busy, self._quickest, self._done = time.perf_counter(), 0.0, math.inf, 0

    def timed(self, item: Item) -> Outcome:
        started, outcome = time.perf_counter(), self._work(item)
        share = (time.perf_counter() - started) / self._threads
        self._busy, self._quickest, self._done = self._busy + share, min(self._quickest, share), self._done + 1
        return outcome

    def until_worth(self, seconds: float, items: Iterator[Item]) -> Iterator[Item]:
        """Items until the threads are busy, and each has worked for so long or has that much ahead of it."""
        for item in items:
            self.left -= 1
            yield item
            ahead = self.left * self._quickest if self._done >= FORECAST_FROM else 0
            if max(self._busy, ahead) >= seconds and self._busy >= BUSY_SHARE * (time.perf_counter() - self._started):
                return


class _Pool(Generic[Item, Outcome]):
    """Workers that have just started, and the threads that feed them."""

    def __init__(
        self,
        work: Callable[[Item], Outcome],
        workers: list[Worker],
        portable: Callable[[Item], bool],
        state: Callable[[], object],
    ) -> None:
        self._work, self._workers, self._portable, self._state = work, workers, portable, state
        self._free: SimpleQueue[Worker] = SimpleQueue()
        self._chunk_size, self._parent = 1, os.getpid()
        self._first_state: object = None
        for worker in workers:
            self._free.put(worker)

    def outcomes(self, items: Iterator[Item]) -> Iterator[Outcome]:
        """Each item's, in order. However this ends, the workers end with it."""
        try:
            self._first_state = self._state()
            chunks = ordered_map(self._done, self._chunks(items), max(2, len(self._workers)), CHUNKS_AHEAD)
            with closing(cast(Generator, chunks)):
                try:
                    for outcomes, error in chunks:
                        yield from outcomes
                        if error:
                            raise error
                finally:
                    self._stop()  # first, so that the threads have nothing to wait for
        finally:
            self._stop()
            for worker in self._workers:
                worker.close()

    def _stop(self) -> None:
        if os.getpid() == self._parent:  # not in a fork that the caller made meanwhile
            stop(self._workers)

    def _chunks(self, items: Iterator[Item]) -> Iterator[tuple[list[Item], bool]]:
        """Lists of items, and whether each can be sent. One that cannot goes alone, since it may be large."""
        chunk: list[Item] = []
        for item in items:
            if can_be_sent := self._portable(item):
                chunk.append(item)
            if chunk and (len(chunk) >= self._chunk_size or not can_be_sent):
                yield chunk, True
                chunk = []
            if not can_be_sent:
                yield [item], False
        if chunk:
            yield chunk, True

    def _done(self, job: tuple[list[Item], bool]) -> tuple[list[Outcome], Exception | None]:
        """A chunk's outcomes, and the error that cut them short."""
        chunk, can_be_sent = job
        outcomes = self._sent(chunk) if can_be_sent and self._state() == self._first_state else []
        try:
            for item in chunk[len(outcomes) :]:
                outcomes.append(self._work(item))
        except Exception as error:
            return outcomes, error
        return outcomes, None

    def _sent(self, chunk: list[Item]) -> list[Outcome]:
        worker, started = self._free.get(), time.perf_counter()
        try:
            return worker.call(chunk)
        finally:
            self._free.put(worker)
            fitting = CHUNK_SECONDS * len(chunk) / max(time.perf_counter() - started, 1e-6)
            self._chunk_size = max(1, min(round(fitting), LARGEST_CHUNK))
