"""A batch of photos for a sharded gallery. The workers recognise them, and search each other's shards."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from pathlib import Path
from typing import Any

from bitprint.cluster import direct
from bitprint.cluster.catalogue import ShardedCatalogue
from bitprint.cluster.connection import Connection
from bitprint.cluster.shard_set import Lookup, Shards, ShardSet, look_up
from bitprint.cluster.workers import Done, Item, portable_photo, spread
from bitprint.gallery.recognizer import Question, Recognizer, answer_from
from bitprint.images import Picture, PictureLike
from bitprint.model import default_model
from bitprint.results import Result

TASK = 32  # photos; they share each call to a shard
PATIENCE = 5  # seconds that a worker waits for another, before it leaves its photos to the client


def answers(
    gallery: Recognizer, shards: ShardSet, connection: Connection, photos: Iterable[PictureLike], question: Question
) -> Iterator[list[Result]]:
    """Each photo's results, in order. The client does those that a worker gave up, which also moves lost shards."""

    def loaded(photo: PictureLike) -> tuple[Any, Picture | list[Result] | None]:
        picture = portable_photo(photo, question.channels)
        return picture, picture

    work = partial(_answer_all, shards.folder, question=question)
    for picture, results in spread(connection, work, map(loaded, photos), lambda _, one: (one, shards.holders()), TASK):
        yield gallery.answer(picture, question) if results is None else results


class Peers(Shards):
    """The shards as one worker reaches them, for several photos at once.

    Each photo has a thread, and the threads take turns. When all of them are waiting for the shards, their lookups
    go out together, in one call to each shard. `holders` has the address of each shard's worker.
    """

    def __init__(self, folder: Path, holders: Sequence[str], worker: Any) -> None:
        super().__init__(folder, len(holders))
        self._holders, self._worker, self._turn, self._unfinished = holders, worker, threading.Lock(), 0
        self._waiting: list[tuple[Mapping[int, Lookup], Future[dict[int, Any]]]] = []

    def map(self, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
        """Do work that asks the shards, for each of up to TASK items."""

        def in_turns(item: Item) -> Done:
            with self._turn:
                try:
                    return work(item)
                finally:
                    self._unfinished -= 1
                    self._send_if_all_wait()

        self._unfinished = len(items)
        futures = [_threads_of(threading.get_ident()).submit(in_turns, item) for item in items]
        wait(futures)
        return [future.result() for future in futures]

    def consult(self, lookups: Mapping[int, Lookup]) -> dict[int, Any]:
        reply: Future[dict[int, Any]] = Future()
        self._waiting.append((lookups, reply))
        self._send_if_all_wait()
        self._turn.release()
        try:
            return reply.result()
        finally:
            self._turn.acquire()

    def _send_if_all_wait(self) -> None:
        if len(self._waiting) < self._unfinished:
            return
        waiting, self._waiting = self._waiting, []
        joined: dict[int, list[Lookup]] = {}
        for lookups, _ in waiting:
            for shard, lookup in lookups.items():
                joined.setdefault(shard, []).append(lookup)
        try:
            results = self._call({shard: self.bound(shard, (look_up, lookups)) for shard, lookups in joined.items()})
        except Exception as error:
            for _, reply in waiting:
                reply.set_exception(error)
        else:
            for lookups, reply in waiting:
                reply.set_result({shard: results[shard].pop(0) for shard in lookups})

    def _call(self, functions: Mapping[int, Callable[[], Any]]) -> dict[int, Any]:
        calls = {
            shard: direct.start(self._worker, self._holders[shard], function)
            for shard, function in functions.items()
            if self._holders[shard] != self._worker.address
        }
        own = {shard: function() for shard, function in functions.items() if shard not in calls}
        wait(calls.values(), PATIENCE)
        return own | {shard: direct.finish(call) for shard, call in calls.items()}


@cache
def _threads_of(task_thread: int) -> ThreadPoolExecutor:
    """TASK threads, all started now, that one of Dask's threads keeps for all its tasks.

    On Python 3.11, a thread that starts or ends while Dask's profiler reads the stacks can deadlock the worker.
    """
    pool, all_started = ThreadPoolExecutor(TASK, "bitprint"), threading.Barrier(TASK)
    wait([pool.submit(all_started.wait) for _ in range(TASK)])
    return pool


def _answer_all(folder: Path, sent: list[tuple[Picture, list[str]]], question: Question) -> list[list[Result] | None]:
    from distributed import get_worker

    peers = Peers(folder, sent[-1][1], get_worker())

    def answer(picture: Picture) -> list[Result] | None:
        try:
            return answer_from(ShardedCatalogue(peers, default_model()), picture, question)
        except direct.LostCallError:
            return None

    return peers.map(answer, [picture for picture, _ in sent])
