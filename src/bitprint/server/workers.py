"""Processes that recognise, each with its own interpreter and the same stored gallery.

The server's own process does the HTTP and gives each photo to a worker that is free. So the load is even however the
clients connect, and there is one set of metrics, one log and one writer.
"""

import multiprocessing
import pickle
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import cv2
import joblib

from bitprint import synthetic
from bitprint.errors import BitprintError, GalleryError
from bitprint.gallery import Gallery
from bitprint.images import encode_jpeg
from bitprint.server.served import Served

Outcome = TypeVar("Outcome")

MOST_BY_DEFAULT = 16  # about as many as one process can feed with ordinary photos
STOP_SECONDS = 5  # for a worker to finish, once no client waits for it


def default_count() -> int:
    """One for each core that this process may use, counting a container's CPU quota."""
    return min(joblib.cpu_count(), MOST_BY_DEFAULT)


def warm_up(gallery: Served) -> None:
    """Load the kernels and the index now, so that the first client does not wait for them."""
    picture = encode_jpeg(synthetic.artwork(0))
    with Gallery() as trial:
        trial.add_many([picture, picture], ["one", "its twin"])
        trial.recognize_all(picture)
    gallery.recognize(picture)


class Workers:
    """A fixed number of processes, ready when this returns. Threads may share it."""

    def __init__(self, gallery: Served, count: int) -> None:
        self._all: list[_Worker] = []
        self._free: SimpleQueue[_Worker] = SimpleQueue()
        try:
            self._all.extend(_Worker(gallery) for _ in range(count))
            for worker in self._all:
                worker.call(warm_up)
                self._free.put(worker)
        except BaseException:
            self.close()
            raise

    def call(self, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """`work(gallery, *arguments)` in the next free worker. The function and its arguments are pickled."""
        worker = self._free.get()
        try:
            return worker.call(work, *arguments)
        finally:
            self._free.put(worker)

    @property
    def pids(self) -> list[int]:
        """Their process ids."""
        return [worker.process.pid for worker in self._all if worker.process.pid]

    def close(self) -> None:
        """End them all."""
        for worker in self._all:
            worker.pipe.close()
        for worker in self._all:
            worker.process.join(STOP_SECONDS)
            worker.process.kill()

    def __len__(self) -> int:
        return len(self._all)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Worker:
    """One process. If it dies, only the request in its hands fails, and a new one takes its place."""

    def __init__(self, gallery: Served) -> None:
        self._gallery = pickle.dumps(gallery)  # its path, and whether it is read-only
        self._start()

    def call(self, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        if not self.process.is_alive():
            self._start()
        try:
            self.pipe.send((work, arguments))
            outcome, error = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(STOP_SECONDS)
            raise GalleryError(f"a worker stopped with code {self.process.exitcode}: it may lack memory") from None
        if error:
            raise error
        return outcome

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a forked child would inherit sockets and locks
        self.pipe, theirs = context.Pipe()
        with theirs:
            self.process = context.Process(target=_work, args=(self._gallery, theirs), name="bitprint worker")
            self.process.start()


def _work(pickled: bytes, pipe: Connection) -> None:
    """Answer until the server closes the pipe, which also happens if it is killed."""
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, while requests are still in flight
        signal.signal(number, signal.SIG_IGN)
    cv2.setNumThreads(1)  # the other cores have workers of their own
    gallery: Served | None = None
    reply: tuple[Any, Exception | None]
    with suppress(EOFError, ConnectionError):
        while True:
            work, arguments = pipe.recv()
            try:
                gallery = pickle.loads(pickled) if gallery is None else gallery
                reply = work(gallery, *arguments), None
            except (BitprintError, OSError, MemoryError) as error:
                reply = None, error
            except Exception:
                reply = None, RuntimeError(f"a worker failed:\n{traceback.format_exc()}")
            pipe.send(reply)
