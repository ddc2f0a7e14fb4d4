"""What recognition asks of a gallery, answered by all of its shards."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bitprint.cluster.shard_set import Shards
from bitprint.errors import UnknownReferenceError
from bitprint.gallery import Gallery
from bitprint.model import Model
from bitprint.recognition.catalogue import Selection
from bitprint.search import nearest_of
from bitprint.search.tags import OWNER_SHIFT, owners_of
from bitprint.verify.entry import Entry


class ShardedCatalogue:
    """The `Catalogue` of a sharded gallery."""

    def __init__(self, shards: Shards, model: Model) -> None:
        self._shards, self._size, self.model = shards, 0, model
        self._smallest_extent: float | None = None

    def __len__(self) -> int:
        return self._size  # as of the last search, which always comes first

    @property
    def smallest_extent(self) -> float:
        if self._smallest_extent is None:
            self._smallest_extent = min(self._shards.ask_all(_smallest_extent).values())
        return self._smallest_extent

    def neighbours(
        self, words: np.ndarray, probes: int, among: Selection | None = None, without: frozenset[int] = frozenset()
    ) -> np.ndarray:
        count = self._shards.count
        tasks = {
            k: (_neighbours, words, probes, among, frozenset(self._shards.own_ids(without, k))) for k in range(count)
        }
        answers, lists = self._shards.ask(tasks), []
        self._size = sum(size for size, _, _ in answers.values())
        self._smallest_extent = min(extent for _, extent, _ in answers.values())
        for shard, (_, _, tags) in answers.items():
            owners = owners_of(tags)
            lists.append(tags + (np.where(owners > 0, owners * (count - 1) + shard, 0) << OWNER_SHIFT).view(np.uint64))
        return nearest_of(lists)

    def entries(self, ids: list[int]) -> list[Entry]:
        shards = self._shards
        tasks = {shard: (_entries, shards.own_ids(ids, shard)) for shard in {k % shards.count for k in ids}}
        return [
            Entry(
                shards.public(shard, own), replace(points), order_known, thumbnail, partial(self._copy, shard, own.id)
            )
            for shard, entries in shards.ask(tasks).items()
            for own, points, order_known, thumbnail in entries
        ]

    def _copy(self, shard: int, own_id: int) -> bytes | None:
        return self._shards.ask({shard: (_copy, own_id)})[shard]


def _neighbours(gallery: Gallery, *arguments: Any) -> tuple[int, float, np.ndarray]:
    catalogue = gallery.catalogue()
    return len(catalogue), catalogue.smallest_extent, catalogue.neighbours(*arguments)


def _entries(gallery: Gallery, ids: list[int]) -> list[tuple[Any, ...]]:
    """Entries without the means to fetch their copies, which cannot travel."""
    return [(e.reference, e.points, e.order_known, e.small_jpeg) for e in gallery.catalogue().entries(ids)]


def _copy(gallery: Gallery, own_id: int) -> bytes | None:
    try:
        return gallery.picture(own_id)
    except UnknownReferenceError:
        return None


def _smallest_extent(gallery: Gallery) -> float:
    return gallery.catalogue().smallest_extent
