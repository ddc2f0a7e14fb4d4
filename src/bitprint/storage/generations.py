"""A generation of the index: a tree and segments on a shelf, and the manifest that names them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np

from bitprint.features.keypoints import stored_rows
from bitprint.search import Segment, Tree
from bitprint.search.segment import merge
from bitprint.search.tree import LEAF_SIZE, SAMPLE_A_LEAF
from bitprint.storage.database import Database
from bitprint.storage.shelves import Receipt, Shelf
from bitprint.storage.store import paged

LAYOUT = 1  # of the files; an index with another is rebuilt
BATCH = 4096  # references filed at a time, which bounds the memory that indexing takes
TIER = 8  # a segment is merged into the one before it until that is this many times larger


class Census(NamedTuple):
    """The state of a gallery's references. Ids are given out in order, so these say which exist."""

    last_id: int
    removals: int
    alive: np.ndarray


@dataclass(frozen=True)
class Generation:
    """Attributes:
    number: rises with each generation.
    covered: the last reference id that the segments hold.
    fitted: the last id and the number of removals when the tree was made.
    receipts: the tree's, then each segment's.
    """

    number: int
    covered: int
    fitted: tuple[int, int]
    receipts: tuple[Receipt, ...]
    tree: Tree
    segments: tuple[Segment, ...]

    @classmethod
    def open(cls, manifest: str | None, shelf: Shelf) -> Self | None:
        """The generation that a manifest names; None if there is none, or any of it is missing or damaged."""
        try:
            layout, number, covered, (last_id, removals), listed = json.loads(manifest or "")
            arrays, receipts = zip(*(shelf.get(Receipt(*receipt)) for receipt in listed), strict=True)
        except (OSError, LookupError, ValueError, TypeError):
            return None
        if layout != LAYOUT:
            return None
        tree = Tree.from_words(arrays[0])
        segments = tuple(Segment.from_words(words, tree) for words in arrays[1:])
        return cls(number, covered, (last_id, removals), receipts, tree, segments)

    @classmethod
    def fit(cls, number: int, database: Database, census: Census, shelf: Shelf) -> Self:
        """A new tree for the gallery as it is, with nothing filed under it yet."""
        stride, sample, population = LEAF_SIZE // SAMPLE_A_LEAF, [np.empty((0, 4), np.uint64)], 0
        for page in paged(database, f"SELECT id, data FROM points WHERE id <= {census.last_id}"):
            rows = stored_rows(b"".join(data for _, data in page))
            sample.append(rows[::stride, :4].copy())
            population += len(rows)
        words, receipt = shelf.get(shelf.put(number, [Tree.fit(np.concatenate(sample), population).to_words()]))
        return cls(number, 0, (census.last_id, census.removals), (receipt,), Tree.from_words(words), ())

    @property
    def manifest(self) -> str:
        """What the database keeps of it."""
        return json.dumps([LAYOUT, self.number, self.covered, self.fitted, self.receipts])

    def drift(self, census: Census) -> float:
        """The references added or removed since the tree was made, against those that it was made for."""
        last_id, removals = self.fitted
        return max(census.last_id - last_id, 2 * (census.removals - removals)) / max(last_id - removals, 0.1)

    def extended(self, database: Database, census: Census, shelf: Shelf) -> Self:
        """The next generation, which also holds the references added since this one."""
        number, fresh, receipts = self.number + 1, [], []

        def shelve(segments: Sequence[Segment]) -> Segment:
            words, receipt = shelf.get(shelf.put(number, merge(segments, census.alive)))
            receipts.append(receipt)
            return Segment.from_words(words, self.tree)

        fresh = [shelve([segment]) for segment in segments_after(database, self.tree, self.covered, census.last_id)]
        kept = list(self.segments)
        while kept and fresh and len(kept[-1]) < TIER * sum(map(len, fresh)):
            fresh.insert(0, kept.pop())
        if len(fresh) > 1:
            fresh = [shelve(fresh)]
        named = (*self.receipts[: 1 + len(kept)], *receipts[-1:])
        return replace(self, number=number, covered=census.last_id, receipts=named, segments=(*kept, *fresh))


def segments_after(database: Database, tree: Tree, covered: int, last_id: int) -> Iterator[Segment]:
    """Segments of the references with ids above `covered`, up to `last_id`."""
    references = chain.from_iterable(paged(database, f"SELECT id, data FROM points WHERE id <= {last_id}", covered))
    while batch := list(islice(references, BATCH)):
        yield Segment.build(tree, batch)
