"""How one worker recognises many photos while it waits for the shards of others.

Each photo has a thread, and the threads take turns at the worker's cores. A photo that needs a distant shard puts its
lookup in a parcel and gives up its turn. Parcels go out while about half of the photos can still work, so a call
serves several photos and the cores stay busy until it is answered.
"""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bitprint.cluster import direct
from bitprint.cluster.shard_set import Lookup, look_up
from bitprint.cluster.workers import Done, Item, opened

WINDOW = 16  # photos under way for each of a worker's threads; more would share a call, but crowd the CPU's cache
PATIENCE = 5  # seconds that a worker waits for another, and for which it then does not call that one


class Shard(NamedTuple):
    """A shard's folder, and the address of the worker that holds it."""

    path: Path
    holder: str


class Exchange:
    """One for each Dask worker, shared by all its tasks, so that one task's photos fill the gaps in another's."""

    def __init__(self, worker: Any) -> None:
        self._worker, self._window = worker, WINDOW * worker.state.nthreads
        self._threads = ThreadPoolExecutor(self._window, "bitprint")
        self._turns = threading.Semaphore(worker.state.nthreads)
        self._lock = threading.Lock()  # for the three below
        self._unsent: dict[Shard, _Parcel] = {}
        self._unfinished = self._waiting = 0  # photos, and those of them that wait for a parcel
        self._lost: dict[str, float] = {}  # when each worker last left a call unanswered

    @classmethod
    def of(cls, worker: Any) -> "Exchange":
        """The worker's own."""
        return worker.extensions.get(__name__) or worker.extensions.setdefault(__name__, cls(worker))

    def start(self, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Future[Done]]:
        """Do work that calls `consult`, for each item. It returns when the last item has had its first turn."""
        begun = threading.Semaphore(0)

        def in_turns(item: Item) -> Done:
            with self._turns:
                begun.release()
                try:
                    return work(item)
                finally:
                    self._count(unfinished=-1)

        self._count(unfinished=len(items))
        futures = [self._threads.submit(in_turns, item) for item in items]
        for _ in items:
            begun.acquire()
        return futures

    def consult(self, lookups: Mapping[Shard, Lookup]) -> list[Any]:
        """Each lookup's result. Raises `direct.LostCallError` if a shard's worker does not answer."""
        if any(time.monotonic() < self._lost.get(shard.holder, -math.inf) + PATIENCE for shard in lookups):
            raise direct.LostCallError
        tickets = []
        with self._lock:
            for shard, lookup in lookups.items():
                parcel = self._unsent.get(shard) or self._unsent.setdefault(shard, _Parcel(shard))
                tickets.append((parcel, len(parcel.lookups)))
                parcel.lookups.append(lookup)
        if tickets:
            self._wait_for([parcel for parcel, _ in tickets])
        return [parcel.result(place) for parcel, place in tickets]

    def _wait_for(self, parcels: list["_Parcel"]) -> None:
        self._count(waiting=1)
        self._turns.release()
        try:
            for parcel in parcels:
                if not parcel.wait():
                    self._lost[parcel.shard.holder] = time.monotonic()
        finally:
            self._count(waiting=-1)
            self._turns.acquire()

    def _count(self, unfinished: int = 0, waiting: int = 0) -> None:
        """Keep count of the photos, and send each parcel that holds up as many of them as can still work."""
        with self._lock:
            self._unfinished += unfinished
            self._waiting += waiting
            working = min(self._unfinished, self._window) - self._waiting
            due = [shard for shard, parcel in self._unsent.items() if len(parcel.lookups) >= working]
            parcels = list(map(self._unsent.pop, due))
        for parcel in parcels:
            parcel.send(self._worker)


class _Parcel:
    """Lookups that go to one shard in one call."""

    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.lookups: list[Lookup] = []
        self._call: Future[bytes] = Future()
        self._ended, self._deadline = threading.Event(), math.inf
        self._replies: list[direct.Reply] = []

    def send(self, worker: Any) -> None:
        self._deadline = time.monotonic() + PATIENCE
        with suppress(RuntimeError):  # the worker has closed, so no answer will come
            self._call = direct.start(worker, self.shard.holder, partial(_replies, self.shard.path, self.lookups))
            self._call.add_done_callback(lambda _: self._ended.set())

    def wait(self) -> bool:
        """Whether the call ended within PATIENCE of being sent."""
        while not self._ended.wait(min(self._deadline - time.monotonic(), PATIENCE)):
            if time.monotonic() >= self._deadline:
                return False
        return True

    def result(self, place: int) -> Any:
        self._replies = self._replies or direct.finish(self._call)
        return self._replies[place].result()


def _replies(path: Path, lookups: list[Lookup]) -> list[direct.Reply]:
    """The lookups may be of several clients, so the error of one is not the others'."""
    catalogue = opened(path).catalogue()
    return [direct.Reply.of(partial(look_up, catalogue, lookup)) for lookup in lookups]
