"""File locks that last however the process treats the file elsewhere.

SQLite uses POSIX record locks. A process loses all of those on a file when it closes any descriptor of it, as copying
the folder does. Open file description (OFD) locks belong to one descriptor, and conflict with POSIX locks, so they can
stand in for SQLite's. Windows ties every lock to its handle, and needs none of this.
"""

import errno
import os
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from weakref import WeakSet

from bitprint.forks import no_fork

if sys.platform != "win32":
    import fcntl

POLL_SECONDS = 0.002


class Span(NamedTuple):
    """The bytes of a file that a lock is on. They need not exist, and they can still be read and written."""

    start: int
    length: int = 1


class FileLocks:
    """OFD locks on one file. Where the system has none, every lock is granted, and SQLite's own must do."""

    def __init__(self, path: Path, writable: bool) -> None:
        self._descriptor = os.open(path, os.O_RDWR if writable else os.O_RDONLY)
        self._supported = sys.platform != "win32" and hasattr(fcntl, "F_OFD_SETLK")

    def share(self, span: Span) -> bool:
        """Take a lock that others may hold too; False if one holds it alone."""
        return not self._supported or self._set(fcntl.F_RDLCK, span)

    def take(self, span: Span) -> bool:
        """Take a lock alone; False if another holds it."""
        return not self._supported or self._set(fcntl.F_WRLCK, span)

    def release(self, span: Span) -> None:
        """Give up a lock, if it is held."""
        if self._supported:
            self._set(fcntl.F_UNLCK, span)

    def head(self, count: int) -> bytes:
        """The file's first bytes, read without opening it again."""
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        return os.read(self._descriptor, count)

    def close(self) -> None:
        """Close the descriptor. Its locks end unless a forked process has it too."""
        os.close(self._descriptor)

    def _set(self, kind: int, span: Span) -> bool:
        if sys.platform == "darwin":
            request = struct.pack("qqihh", *span, 0, kind, os.SEEK_SET)
        else:
            request = struct.pack("hhqqi0q", kind, os.SEEK_SET, *span, 0)
        try:
            fcntl.fcntl(self._descriptor, fcntl.F_OFD_SETLK, request)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                return False
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
                raise
            self._supported = False
        return True


def wait_for(attempt: Callable[[], bool], seconds: float) -> bool:
    """Try until it succeeds or the time is up. Unlike a wait inside SQLite, Ctrl-C ends it."""
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


@contextmanager
def lock_file(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold a file that exists only to be locked. Gives False if another holds it and this call was not to wait."""
    with ExitStack() as stack:
        held = False
        if sys.platform == "win32":  # elsewhere filelock stops its callers before a fork, while `no_fork` awaits them
            from filelock import FileLock, Timeout

            with suppress(Timeout):
                stack.enter_context(FileLock(path, blocking=wait))
                held = True
        else:
            with no_fork:
                _LOCK_FILES.add(file := stack.enter_context(path.open("ab", buffering=0)))
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                held = True
        yield held


def _close_lock_files() -> None:
    """A forked child would otherwise keep the locks of its parent's other threads for as long as it lives."""
    for file in list(_LOCK_FILES):
        file.close()


_LOCK_FILES: WeakSet[BinaryIO] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_lock_files)
