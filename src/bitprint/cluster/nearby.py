"""Shards whose workers are on this machine. Their files are read directly, which saves the calls.

Processes of one machine share the index's memory and SQLite's log, so this takes no room and sees every change.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bitprint.cluster.connection import Holder, machine_of
from bitprint.cluster.workers import inode_of, opened
from bitprint.gallery import Gallery
from bitprint.recognition.catalogue import Catalogue
from bitprint.storage.folder import INDEX_FOLDER, bytes_below

MEMORY_SHARE = 0.25  # of a worker's memory limit that the machine's indexes may take, since Dask counts them as its own
LINGER = 1.0  # seconds that another worker's shard stays open after a batch


class Borrowed:
    """Other workers' shards. They are closed between batches, since a shard may then move to another machine."""

    def __init__(self) -> None:
        self._lock, self._tasks = threading.Lock(), 0
        self._galleries: dict[tuple[Path, int], Gallery] = {}

    @contextmanager
    def catalogues(self, paths: Sequence[Path]) -> Iterator[list[Catalogue]]:
        """One for each path, to be used within the block."""
        keys = [(path, inode_of(path)) for path in paths]
        try:
            with self._lock:
                self._tasks += 1
                for key in set(keys) - self._galleries.keys():
                    self._galleries[key] = Gallery(key[0], create=False)
            yield [self._galleries[key].catalogue() for key in keys]
        finally:
            with self._lock:
                self._tasks -= 1
                if self._galleries and not self._tasks:
                    timer = threading.Timer(LINGER, self._close_if_unused)
                    timer.daemon = True
                    timer.start()

    def _close_if_unused(self) -> None:
        with self._lock:
            while self._galleries and not self._tasks:
                self._galleries.popitem()[1].close()


_BORROWED = Borrowed()


@contextmanager
def within_reach(worker: Any, paths: Sequence[Path], holders: Sequence[Holder]) -> Iterator[dict[int, Catalogue]]:
    """The catalogues, by shard, that a Dask worker can read by itself: its own, and its machine's if it has room."""
    own = [k for k, holder in enumerate(holders) if holder.address == worker.address]
    others = [k for k, holder in enumerate(holders) if holder.machine == machine_of(worker) and k not in own]
    limit = worker.memory_manager.memory_limit
    if limit and sum(bytes_below(paths[k] / INDEX_FOLDER) for k in own + others) > MEMORY_SHARE * limit:
        others = []
    with _BORROWED.catalogues([paths[k] for k in others]) as borrowed:
        yield {k: opened(paths[k]).catalogue() for k in own} | dict(zip(others, borrowed, strict=True))
