"""A process that applies one function to lists of items, which it receives over a socket.

`multiprocessing` is not used: it runs the caller's main script again, or forks whatever threads the caller has, and a
daemonic process may not use it at all.

A worker blocks all signals, so Ctrl-C is its parent's to handle. It ends when the socket closes, as it also does when
the parent is killed.
"""

import gc
import os
import pickle
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import cv2

from bitprint import interpreter
from bitprint.errors import WorkerError
from bitprint.forks import no_fork
from bitprint.parallel import on_one_thread

Work = Callable[[Any], Any]
Launch = Callable[[int], int]  # starts a process with a socket's descriptor as its standard input, and gives its id

STOP_SECONDS = 0.3  # for workers to close their galleries; those that are still busy after that are killed
SETTLE_SECONDS = 0.5  # after which native threads that are still running rule out a fork
LARGEST_WORK = 64_000_000  # bytes of a pickled function, of which each spawned worker has its own copy


class Worker:
    """The parent's handle on one. Only one thread at a time may call it."""

    def __init__(self, launch: Launch, greeting: bytes = b"") -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(True)  # whatever default timeout the program has set
        theirs.setblocking(True)
        with theirs:
            try:
                self.pid: int | None = launch(theirs.fileno())
            except BaseException:
                self._socket.close()
                raise
        self._stream, self._greeting, self._ready = self._socket.makefile("rwb"), greeting, False

    def call(self, items: Sequence[Any]) -> list[Any]:
        """The outcomes of the items, up to the first that raises. None at all if the worker could not start."""
        if not (self._ready or self._wait_until_ready()):
            return []
        try:
            _send(self._stream, items)
            return pickle.load(self._stream)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerError("a worker process was killed, perhaps for lack of memory") from None

    def hang_up(self) -> None:
        """Tell it to end. This also wakes a thread that is waiting for its reply."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def reap(self, deadline: float) -> None:
        """Wait for it to end, and kill it at the deadline."""
        with suppress(ChildProcessError):  # the program reaps its children itself
            while self.pid and not os.waitpid(self.pid, os.WNOHANG)[0]:
                if time.monotonic() > deadline:
                    os.kill(self.pid, signal.SIGKILL)
                time.sleep(0.001)
        self.pid = None

    def close(self) -> None:
        """Release the socket, which no thread is using."""
        with suppress(OSError), self._socket:
            self._stream.close()

    def _wait_until_ready(self) -> bool:
        with suppress(OSError, EOFError):
            self._stream.write(self._greeting)
            self._stream.flush()
            self._ready = pickle.load(self._stream)
        return self._ready


def stop(workers: Sequence[Worker]) -> None:
    """End them all. It may be called again."""
    for worker in workers:
        worker.hang_up()
    deadline = time.monotonic() + STOP_SECONDS
    for worker in workers:
        worker.reap(deadline)


def forked(work: Work, count: int) -> list[Worker]:
    """Copies of this process, which are ready at once. None unless it is safe: on Linux, with no other thread."""
    # Reading the stacks finds threads that `threading` does not know. It is not safe while others come and go.
    if sys.platform != "linux" or threading.active_count() > 1 or len(sys._current_frames()) > 1:
        return []
    with _prepared_to_fork():
        return _started(partial(_fork, work), count) if _native_threads_settle() else []


def spawned(work: Work, count: int) -> list[Worker]:
    """New interpreters, which take a moment to start. None on Windows, or if the work cannot be sent to them."""
    if not interpreter.can_start():
        return []
    try:
        greeting = pickle.dumps(work)
    except Exception:  # each kind of object objects in its own way
        return []
    return _started(_spawn, count, greeting) if len(greeting) <= LARGEST_WORK else []


def _started(launch: Launch, count: int, greeting: bytes = b"") -> list[Worker]:
    """As many of them as the system's limits allow."""
    workers = []
    with suppress(OSError):
        for _ in range(count):
            workers.append(Worker(launch, greeting))
    return workers


@contextmanager
def _prepared_to_fork() -> Iterator[None]:
    """OpenCV's threads are ended first, since a child would wait for them for ever."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of libraries' idle threads
            yield
    finally:
        cv2.setNumThreads(threads)


def _native_threads_settle() -> bool:
    """Wait until every other thread of the system's is asleep, as the idle pools of libraries are.

    A thread that Python has joined still runs its destructors, and a child would inherit the locks that they hold.
    """
    own, before, deadline = str(threading.get_native_id()), None, time.monotonic() + SETTLE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):  # one has just ended
            others = [task for task in Path("/proc/self/task").iterdir() if task.name != own]
            states = {task: (task / "stat").read_bytes().rpartition(b")")[2].split()[0] for task in others}
            if states == before and set(states.values()) <= {b"S"}:
                return True
            before = states
        time.sleep(0.001)
    return False


def _fork(work: Work, descriptor: int) -> int:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if pid := os.fork():
            return pid
        try:
            gc.freeze()  # the parent's garbage must not be finalised twice
            _keep_only(descriptor)
            serve(work)
        finally:
            os._exit(0)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _keep_only(descriptor: int) -> None:
    """Let go of the parent's files, pipes and sockets. Their numbers stay taken, since objects still refer to them."""
    os.dup2(descriptor, 0)
    null = os.open(os.devnull, os.O_RDWR)
    for inherited in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - {0, null}:
        os.dup2(null, inherited, inheritable=False)


def _spawn(descriptor: int) -> int:
    silenced = [(os.POSIX_SPAWN_OPEN, output, os.devnull, os.O_WRONLY, 0) for output in (1, 2)]
    return os.posix_spawn(
        sys.executable,
        interpreter.command_for(serve),
        interpreter.environment(),
        file_actions=[(os.POSIX_SPAWN_DUP2, descriptor, 0), *silenced],
        setsigmask=signal.valid_signals(),
    )


def serve(work: Work | None = None) -> None:
    """A worker's life. One that was spawned is first sent its work."""
    socket.setdefaulttimeout(None)
    stream = socket.socket(fileno=0).makefile("rwb")

    try:
        if work is None:
            cv2.setNumThreads(1)  # the other cores have workers of their own
            work = pickle.load(stream)
        _send(stream, True)
        while True:
            items, outcomes = pickle.load(stream), []
            with on_one_thread(), suppress(Exception):  # the parent tries that item again, for a whole traceback
                for item in items:
                    outcomes.append(work(item))
            _send(stream, outcomes)
    finally:
        no_fork.suspend_all()
        os._exit(0)


def _send(stream: BufferedIOBase, value: object) -> None:
    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()
