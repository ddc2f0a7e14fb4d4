"""Calls on a Dask cluster that end, with a result or a ClusterError, whatever becomes of its workers or scheduler."""

import ctypes
import logging
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from time import monotonic, sleep
from typing import Any, NamedTuple

from bitprint.cluster import direct
from bitprint.errors import BitprintError, ClusterError, MissingExtraError

PATIENCE = 30  # seconds to wait for the scheduler, and for a worker when there is none
POLL = 0.5  # seconds between checks that a call still has a worker to run it
REACHING = 3  # seconds for a worker to answer a first direct call; if it does not, it gets only tasks
CLOSING = 2  # seconds to wait for the scheduler to acknowledge a close
MOST_MOVES = 3  # of a pinned call to another worker; a call that outlives more is probably what kills them
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
LARGEST_REUSED = 1 << 25  # bytes of a freed block that is kept for reuse, as glibc does by default
MOST_KEPT = 1 << 28  # bytes of such blocks: enough for the photos of one task


@dataclass
class Call:
    """A call under way. One that is pinned to a resource runs only on the worker that holds that resource."""

    function: Callable[[], Any]
    resource: str | None
    worker: str | None = None
    future: Any = None


class Holder(NamedTuple):
    """The worker that holds a resource."""

    address: str
    machine: str


def machine_of(worker: Any) -> str:
    """What the Dask workers of one machine have in common. Several machines may share an address, or else a name."""
    return f"{platform.node()} {worker.ip}"


class Connection:
    """A Dask client, given or made from a scheduler's address."""

    def __init__(self, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            message = 'a cluster needs the "cluster" extra: pip install ".[cluster]" in bitprint\'s folder'
            raise MissingExtraError(message) from None
        self._own, self._killed = isinstance(scheduler, str), distributed.KilledWorker
        self._holders: dict[str, str] = {}
        self._reachable: dict[str, bool] = {}  # of the workers that accept direct calls
        self._machines: dict[str, str] = {}  # of those same workers
        try:
            self.client = (
                distributed.Client(scheduler, timeout=PATIENCE, set_as_default=False) if self._own else scheduler
            )
        except (OSError, ValueError) as error:
            raise ClusterError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        try:
            self.workers()
        except ClusterError:
            self.close()
            raise

    def workers(self) -> dict[str, int]:
        """Each worker's address and number of threads. If there is none, it waits a while for one."""
        deadline = monotonic() + PATIENCE
        with self._reporting():
            while not (found := self.client.nthreads(callback_timeout=PATIENCE)):
                if monotonic() > deadline:
                    raise ClusterError(f"the cluster has had no worker for {PATIENCE} seconds")
                sleep(POLL)
        return found

    def start(self, function: Callable[..., Any], *arguments: Any, resource: str | None = None) -> Call:
        """Start a call: on any worker or, given a `resource`, on the one that holds it for every client."""
        call = Call(partial(_on_tuned_worker, function, *arguments), resource)
        self._submit(call)
        return call

    def finish(self, call: Call) -> Any:
        """Wait for a call's result. Dask runs a lost worker's calls again on the others, except for pinned ones."""
        moves = 0
        while True:
            with self._reporting():
                try:
                    return call.future.result(PATIENCE if call.future.done() else POLL)
                except TimeoutError:
                    if call.future.status == "error":
                        raise
            workers = self.workers()
            if call.resource and call.worker not in workers and not call.future.done():
                if (moves := moves + 1) > MOST_MOVES:
                    raise ClusterError(f"the cluster could not finish a task: {moves} workers died while they had it")
                self._holders.pop(call.resource, None)
                self._submit(call)

    def ask(self, questions: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        """The result of a short call on the holder of each resource. It may run twice, so it must change nothing."""
        calls = {}
        for resource, function in questions.items():
            if self._reachable.get(worker := self.holder(resource).address):
                with self._reporting():
                    calls[resource] = worker, direct.start(self.client, worker, function)
        tasks = {key: self.start(function, resource=key) for key, function in questions.items() if key not in calls}
        results = {}
        for resource, (worker, call) in calls.items():
            try:
                results[resource] = self._finish_directly(worker, call)
            except direct.LostCallError:
                self._reachable.pop(worker, None)
                tasks[resource] = self.start(questions[resource], resource=resource)
        return results | {resource: self.finish(task) for resource, task in tasks.items()}

    def holder(self, resource: str) -> Holder:
        """The worker that holds a resource, which from now on accepts direct calls."""
        if (worker := self._holders.get(resource, "")) not in self._reachable:
            machine = self.finish(call := self.start(_introduce, resource=resource))
            with self._reporting():
                trial = direct.start(self.client, worker := str(call.worker), bool)
            wait([trial], REACHING)
            self._machines[worker] = machine
            self._reachable[worker] = not trial.cancel() and trial.exception() is None
        return Holder(worker, self._machines[worker])

    def close(self) -> None:
        """Close the client, unless it is the caller's own."""
        if not self._own:
            return
        log = logging.getLogger("distributed.client")  # without a scheduler it logs a traceback as it gives up
        disabled, log.disabled = log.disabled, log.disabled or self.client.status != "running"
        try:
            with suppress(OSError):
                self.client.close(timeout=CLOSING)
        finally:
            log.disabled = disabled

    def _finish_directly(self, worker: str, call: Future[bytes]) -> Any:
        while wait([call], POLL).not_done and worker in self.workers():
            pass
        return direct.finish(call)

    def _submit(self, call: Call) -> None:
        function = call.function
        with self._reporting():
            call.worker = self._claimed(call.resource) if call.resource else None
            # A closure keeps Dask from searching the arguments for its own types.
            call.future = self.client.submit(lambda: function(), pure=False, workers=call.worker)

    def _claimed(self, resource: str) -> str:
        """The worker that holds a resource. The scheduler keeps the list, so that all clients agree."""

        def claim(dask_scheduler: Any) -> str | None:  # sent whole, so the scheduler need not import bitprint
            holders = vars(dask_scheduler).setdefault("bitprint_holders", {})
            if holders.get(resource) not in dask_scheduler.workers:
                holders[resource] = min(sorted(dask_scheduler.workers), key=list(holders.values()).count, default=None)
            return holders[resource]

        while not (holder := self._holders.get(resource) or self.client.run_on_scheduler(claim)):
            self.workers()
        self._holders[resource] = holder
        return holder

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            self._check_connected()
            yield
        except BitprintError:
            raise
        except Exception as error:  # a client without a scheduler raises many types
            self._check_connected()
            if isinstance(error, self._killed | CancelledError | OSError):
                raise ClusterError(f"the cluster could not finish a task: {error}") from None
            raise

    def _check_connected(self) -> None:
        if self.client.status != "running":
            raise ClusterError("the connection to the cluster's scheduler is lost or closed")


def _introduce() -> str:
    """As a task: have its worker answer direct calls, and name its machine."""
    from distributed import get_worker

    direct.accept_calls(worker := get_worker())
    return machine_of(worker)


def _on_tuned_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    _reuse_freed_memory()
    _stop_profiler()
    return function(*arguments)


def _stop_profiler() -> None:
    """It reads every thread's stack, which can deadlock Python 3.11: https://github.com/python/cpython/issues/106883."""
    from distributed import get_worker

    worker = get_worker()
    if sys.version_info < (3, 12) and (profiler := worker.periodic_callbacks.pop("profile", None)):
        worker.loop.add_callback(profiler.stop)


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc hand all freed memory back at once, and each picture would then wait for fresh pages."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
