"""Compiling on every core. Numba uses one, so at the first missing kernel other processes start to fill the cache.

They go through the list in `signatures.py`. A process claims a kernel by locking its byte of a temporary file, and a
lock ends with its process, so nobody waits for one that was killed.
"""

import atexit
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from bitprint import interpreter
from bitprint.jit.signatures import decoded, listed
from bitprint.parallel import core_count

if sys.platform != "win32":
    import fcntl

MOST_COMPILERS = 8  # each takes 300 MB, and with more the slowest kernel sets the time


def claim(kernel: str, cache_folder: Path) -> None:
    """Wait if another process is compiling a kernel, and otherwise keep the others from starting on it."""
    if kernel in listed() and core_count() > 1 and interpreter.can_start():
        _compilers(cache_folder).claim(list(listed()).index(kernel))


class _Compilers:
    """Processes that end when the list is done, or with this one."""

    def __init__(self, cache_folder: Path) -> None:
        self._parent, self._processes = os.getpid(), list[subprocess.Popen]()
        cache_folder.mkdir(parents=True, exist_ok=True)
        self._claims = tempfile.TemporaryFile(dir=cache_folder)  # noqa: SIM115
        atexit.register(self._stop)
        # The compilers inherit this lock, so that many programs that start at once have one set between them.
        with suppress(OSError), (cache_folder / "compiling.lock").open("ab") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for _ in range(min(core_count(), MOST_COMPILERS)):
                compiler = subprocess.Popen(
                    interpreter.command_for(compile_listed, self._claims.fileno(), self._parent),
                    env=interpreter.environment() | {"BITPRINT_CACHE": str(cache_folder)},
                    pass_fds=[self._claims.fileno(), turn.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                self._processes.append(compiler)

    def claim(self, number: int) -> None:
        if os.getpid() == self._parent and [process for process in self._processes if process.poll() is None]:
            fcntl.lockf(self._claims, fcntl.LOCK_EX, 1, number)

    def _stop(self) -> None:
        for process in self._processes if os.getpid() == self._parent else ():
            process.kill()
            process.wait()
        self._claims.close()


_compilers = cache(_Compilers)


def compile_listed(claims: int, parent: int) -> None:
    """A compiler's life: cache each kernel that no other process has claimed."""
    for number, (kernel, signatures) in enumerate(listed().items()):
        if os.getppid() != parent:
            return
        with suppress(Exception):  # it is claimed, or its entry is out of date
            fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
            for signature in signatures:
                resolve_name(kernel).compile(tuple(map(decoded, signature)))
        fcntl.lockf(claims, fcntl.LOCK_UN, 1, number)
