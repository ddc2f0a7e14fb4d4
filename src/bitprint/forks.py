"""Makes `os.fork` wait for the work that other threads are doing in bitprint.

A forked child has only the thread that forked, so any lock that another thread held stays held for ever. And SQLite
forbids carrying a connection across a fork. Work that takes locks therefore runs inside `with no_fork:`, and open
databases are closed just before a fork, to be opened again by whichever process next uses them.
"""

import os
import threading
from contextlib import ContextDecorator
from importlib import import_module
from typing import Protocol
from weakref import WeakSet

# Before a fork, these take locks that the work being waited for may need. Hooks run latest first, so they come first.
for _module in ("concurrent.futures.thread", "logging", "bitprint.images.limits", "bitprint.jit.cache"):
    import_module(_module)

GIVE_WAY = 0.5  # seconds that new work waits for a fork; no longer, since work under way may be waiting for it
PATIENCE = 120  # seconds after which a fork goes ahead anyway


class Suspendable(Protocol):
    """Something that must not be open during a fork."""

    def suspend(self) -> None:
        """Close it until it is next used. No thread is using it."""


class ForkGate(ContextDecorator):
    """Any number of threads may be inside at once, and each may enter again."""

    def __init__(self) -> None:
        self._suspendables: WeakSet[Suspendable] = WeakSet()
        self._reset()

    def suspend_for_forks(self, suspendable: Suspendable) -> None:
        """Suspend it before every fork, for as long as it exists."""
        with self._lock:
            self._suspendables.add(suspendable)

    def suspend_all(self) -> None:
        """Close all that is open. No other thread may be using any of it."""
        for suspendable in list(self._suspendables):
            suspendable.suspend()

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._lock:
            if self._forks and thread not in self._depths:
                self._changed.wait_for(lambda: not self._forks, GIVE_WAY)
            self._depths[thread] = self._depths.get(thread, 0) + 1

    def __exit__(self, *_: object) -> None:
        thread = threading.get_ident()
        with self._lock:
            if (depth := self._depths.pop(thread, 1)) > 1:
                self._depths[thread] = depth - 1
            elif self._forks:
                self._changed.notify_all()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._depths: dict[int, int] = {}
        self._forks = 0

    def _before_fork(self) -> None:
        self._lock.acquire()
        self._forks += 1
        if threading.get_ident() not in self._depths and self._changed.wait_for(lambda: not self._depths, PATIENCE):
            self.suspend_all()

    def _after_fork(self) -> None:
        self._forks -= 1
        self._changed.notify_all()
        self._lock.release()


no_fork = ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=no_fork._before_fork, after_in_parent=no_fork._after_fork, after_in_child=no_fork._reset)
