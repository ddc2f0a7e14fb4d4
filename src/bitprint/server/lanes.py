"""Threads that keep work off the event loop, with queues that refuse work rather than grow."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from bitprint.parallel import core_count
from bitprint.server.refusals import overloaded

Outcome = TypeVar("Outcome")

DEPTH = 32  # jobs for each thread: a burst waits, at most about a second for ordinary photos
READERS = 4  # so that a slow search does not hold up thumbnails


class Lane:
    """A pool and its queue. Call it from the event loop only."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads = threads or core_count()
        self._pool, self._room, self._jobs = ThreadPoolExecutor(threads, "bitprint"), DEPTH * threads, 0

    async def run(self, work: Callable[[], Outcome]) -> Outcome:
        """The outcome of the work, or a refusal at once if the queue is full."""
        if self._jobs >= self._room:
            raise overloaded()
        self._jobs += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self._jobs -= 1

    def __len__(self) -> int:
        return self._jobs


@dataclass(frozen=True)
class Lanes:
    """One for each kind of work, so that writers who wait for the disk never hold up recognition."""

    recognizing: Lane = field(default_factory=Lane)
    writing: Lane = field(default_factory=Lane)
    reading: Lane = field(default_factory=lambda: Lane(READERS))
    archiving: Lane = field(default_factory=lambda: Lane(1))
