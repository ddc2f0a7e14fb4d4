"""What recognition asks of a gallery, answered by all of its shards."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bitprint.cluster.shard_set import Shards
from bitprint.model import Model
from bitprint.recognition.catalogue import Catalogue, Selection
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
            lookups = dict.fromkeys(range(self._shards.count), (_smallest_extent,))
            self._smallest_extent = min(self._shards.consult(lookups).values())
        return self._smallest_extent

    def neighbours(
        self, words: np.ndarray, probes: int, among: Selection | None = None, without: frozenset[int] = frozenset()
    ) -> np.ndarray:
        count = self._shards.count
        lookups = {
            k: (_neighbours, words, probes, among, frozenset(self._shards.own_ids(without, k))) for k in range(count)
        }
        answers, lists = self._shards.consult(lookups), []
        self._size = sum(size for size, _, _ in answers.values())
        self._smallest_extent = min(extent for _, extent, _ in answers.values())
        for shard, (_, _, tags) in answers.items():
            owners = owners_of(tags)
            lists.append(tags + (np.where(owners > 0, owners * (count - 1) + shard, 0) << OWNER_SHIFT).view(np.uint64))
        return nearest_of(lists)

    def entries(self, ids: list[int]) -> list[Entry]:
        shards = self._shards
        lookups = {shard: (_entries, shards.own_ids(ids, shard)) for shard in {k % shards.count for k in ids}}
        return [
            Entry(
                shards.public(shard, own), replace(points), order_known, thumbnail, partial(self._copy, shard, own.id)
            )
            for shard, entries in shards.consult(lookups).items()
            for own, points, order_known, thumbnail in entries
        ]

    def _copy(self, shard: int, own_id: int) -> bytes | None:
        return self._shards.consult({shard: (_copy, own_id)})[shard]


def _neighbours(catalogue: Catalogue, *arguments: Any) -> tuple[int, float, np.ndarray]:
    return len(catalogue), catalogue.smallest_extent, catalogue.neighbours(*arguments)


def _entries(catalogue: Catalogue, ids: list[int]) -> list[tuple[Any, ...]]:
    """Entries without the means to fetch their copies, which cannot be sent."""
    return [(e.reference, e.points, e.order_known, e.small_jpeg) for e in catalogue.entries(ids)]


def _copy(catalogue: Catalogue, own_id: int) -> bytes | None:
    return next((entry.fetch_copy() for entry in catalogue.entries([own_id])), None)


def _smallest_extent(catalogue: Catalogue) -> float:
    return catalogue.smallest_extent
