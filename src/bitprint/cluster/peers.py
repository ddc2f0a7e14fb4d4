"""A batch of photos for a sharded gallery. The workers recognise them, and search each other's shards."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from bitprint.cluster import direct
from bitprint.cluster.catalogue import ShardedCatalogue
from bitprint.cluster.connection import Connection, Holder
from bitprint.cluster.exchange import Exchange, Shard
from bitprint.cluster.nearby import within_reach
from bitprint.cluster.shard_set import Lookup, Shards, ShardSet, look_up, shard_paths
from bitprint.cluster.workers import portable_photo, spread
from bitprint.gallery.recognizer import Question, Recognizer, answer_from
from bitprint.images import Picture, PictureLike
from bitprint.model import default_model
from bitprint.recognition.catalogue import Catalogue
from bitprint.results import Result

TASKS_AHEAD = 3  # for each of the workers' threads, which start on a task before the last one has ended


def answers(
    gallery: Recognizer, shards: ShardSet, connection: Connection, photos: Iterable[PictureLike], question: Question
) -> Iterator[list[Result]]:
    """Each photo's results, in order. The client does those that a worker gave up, which also moves lost shards."""

    def loaded(photo: PictureLike) -> tuple[Any, Picture | list[Result] | None]:
        picture = portable_photo(photo, question.channels)
        return picture, picture

    work = partial(_answer_all, shards.folder, question=question)
    done = spread(connection, work, map(loaded, photos), lambda _, one: (one, shards.holders()), TASKS_AHEAD)
    for picture, results in done:
        yield gallery.answer(picture, question) if results is None else results


class Peers(Shards):
    """The shards as one worker reaches them for one task: the `near` ones by itself, and the rest by its exchange."""

    def __init__(self, folder: Path, holders: Sequence[Holder], near: dict[int, Catalogue], exchange: Exchange) -> None:
        super().__init__(folder, len(holders))
        self._shards = [Shard(path, holder.address) for path, holder in zip(self.paths, holders, strict=True)]
        self._near, self._exchange = near, exchange

    def consult(self, lookups: Mapping[int, Lookup]) -> dict[int, Any]:
        near = {shard: look_up(self._near[shard], lookup) for shard, lookup in lookups.items() if shard in self._near}
        distant = [shard for shard in lookups if shard not in near]
        results = self._exchange.consult({self._shards[shard]: lookups[shard] for shard in distant})
        return near | dict(zip(distant, results, strict=True))


def _answer_all(
    folder: Path, sent: list[tuple[Picture, list[Holder]]], question: Question
) -> list[list[Result] | None]:
    from distributed import get_worker, secede

    exchange, holders = Exchange.of(worker := get_worker()), sent[-1][1]
    with within_reach(worker, shard_paths(folder, len(holders)), holders) as near:
        answer = partial(_answer, Peers(folder, holders, near, exchange), question)
        futures = exchange.start(answer, [picture for picture, _ in sent])
        secede()  # the worker starts its next task, so that these photos' last waits do not idle it
        wait(futures)
    return [future.result() for future in futures]


def _answer(peers: Peers, question: Question, picture: Picture) -> list[Result] | None:
    try:  # with a copy, whose pixels are freed as soon as it is answered
        return answer_from(ShardedCatalogue(peers, default_model()), copy(picture), question)
    except direct.LostCallError:
        return None
