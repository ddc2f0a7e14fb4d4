"""A generation of the index: a tree and segments on a shelf, and the manifest that names them."""

import errno
import json
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from bitprint.features.keypoints import indexed_rows
from bitprint.parallel import ordered_map
from bitprint.search import Segment, Tree
from bitprint.search.segment import merge
from bitprint.storage.census import Census
from bitprint.storage.database import Database
from bitprint.storage.pictures import points_of
from bitprint.storage.references import check_removed
from bitprint.storage.shelves import Receipt, Shelf

LAYOUT = 3  # of the files and the manifest; an index with another is rebuilt
LARGEST_SAMPLE = 48_000_000  # descriptors that a tree is fitted on; fitting holds about three copies of them
BATCH_BYTES = 1 << 26  # of stored points that are filed at a time, which bounds the memory that filing takes
BATCH_BYTES_A_LEAF = 64  # or this many, if that is more: a segment costs time and room for every leaf, even if empty
PART_BYTES = 1 << 21  # of a batch, that one thread makes a segment of; or more, by the same rule

Store = Callable[[Iterable[np.ndarray]], tuple[np.ndarray, Receipt]]  # puts an array on a shelf


class Moment(NamedTuple):
    """A point in a gallery's history, by the counts of its census."""

    last_id: int = 0
    removals: int = 0
    renewals: int = 0

    @classmethod
    def of(cls, census: Census) -> Self:
        """The moment at which a census was taken."""
        return cls(census.last_id, census.removals, census.renewals)


class Filed(NamedTuple):
    """A segment, and the number of renewals when it was made: the points of any reference renewed later are stale."""

    segment: Segment
    renewals: int
    receipt: Receipt


@dataclass(frozen=True)
class Generation:
    """Attributes:
    fitted: the gallery that the tree was made for. During a long add, that may be still to come.
    covered: when the last segment was made.
    """

    fitted: Moment
    covered: Moment
    tree: Tree
    tree_receipt: Receipt
    filed: tuple[Filed, ...]

    @classmethod
    def open(cls, manifest: str | None, shelf: Shelf) -> Self | None:
        """The generation that a manifest names; None if there is none, or any of it is missing or damaged."""
        try:
            content, checksum = json.loads(manifest or "")
            layout, fitted, covered, renewals, listed = content
            if layout != LAYOUT or checksum != _checksum(content):
                return None
            arrays, receipts = zip(*(shelf.get(Receipt(*receipt)) for receipt in listed), strict=True)
        except (OSError, LookupError, ValueError, TypeError) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOMEM, errno.EMFILE, errno.ENFILE):
                raise  # the files may be sound
            return None
        tree = Tree.from_words(arrays[0])
        segments = [Segment.from_words(words, tree) for words in arrays[1:]]
        filed = tuple(map(Filed, segments, renewals, receipts[1:]))
        return cls(Moment(*fitted), Moment(*covered), tree, receipts[0], filed)

    @classmethod
    def fit(cls, database: Database, census: Census, store: Store, coming: int = 0) -> Self:
        """A new tree, with nothing filed under it yet.

        It has room for the references that are `coming`, as far as the present ones are a large enough sample for that.
        """
        model, size = database.model, max(len(census), 1)
        usual_stride = model.index.leaf_size // model.index.sample_a_leaf
        coming = min(coming, size * (usual_stride - 1))
        growth = (size + coming) / size
        postings = size * model.references.points * model.references.indexed_share
        sample, population = _sample(database, census, max(usual_stride / growth, postings / LARGEST_SAMPLE))
        words, receipt = store([Tree.fit(sample, round(population * growth), model.index).to_words()])
        fitted = Moment(census.last_id + coming, census.removals, census.renewals)
        return cls(fitted, Moment(), Tree.from_words(words), receipt, ())

    @property
    def receipts(self) -> list[Receipt]:
        """The tree's, then each segment's."""
        return [self.tree_receipt, *(filed.receipt for filed in self.filed)]

    @property
    def manifest(self) -> str:
        """What the database keeps of it."""
        renewals = [filed.renewals for filed in self.filed]
        content = [LAYOUT, self.fitted, self.covered, renewals, self.receipts]
        return json.dumps([content, _checksum(content)])

    def lag(self, census: Census) -> int:
        """The references added or renewed since its last segment was made."""
        return census.last_id - self.covered.last_id + census.renewals - self.covered.renewals

    def drift(self, census: Census) -> float:
        """How far the gallery is from the one that the tree was made for, as a share of that. A loss counts twice."""
        last_id, removals, renewals = self.fitted
        gained = census.last_id - last_id + census.renewals - renewals
        lost = census.removals - removals + max(last_id - census.last_id, 0)
        return max(gained, 2 * lost) / max(last_id - removals, 0.01)

    def settled(self, tier: float, most: float = math.inf) -> int:
        """How many segments stay as they are. The rest, of `most` postings at most, are due to be merged.

        A segment stays if it is `tier` times larger than all later ones together, and so are those before it.
        """
        sizes = [len(filed.segment) for filed in self.filed]
        due = (k for k, size in enumerate(sizes) if size < tier * sum(sizes[k + 1 :]) and sum(sizes[k:]) <= most)
        return next(due, len(sizes))

    def extended(self, database: Database, census: Census, store: Store, tier: float, most: float = math.inf) -> Self:
        """With the references added or renewed since. Older segments are merged in, up to `most` postings in all."""
        batches = segments_since(database, self.tree, self.covered, census)
        fresh = [self._shelved(parts, census, store) for parts in batches]
        longer = replace(self, covered=Moment.of(census), filed=(*self.filed, *fresh))
        return longer.merged(min(longer.settled(tier, most), len(self.filed)), census, store)

    def merged(self, first: int, census: Census, store: Store) -> Self:
        """With the segments from the `first` on made one, less the points that have been removed or renewed."""
        if len(self.filed) - first < 2:
            return self
        current = [
            filed
            if filed.renewals == census.renewals
            else self._shelved([filed.segment], census, store, filed.renewals)
            for filed in self.filed[first:]
        ]
        return replace(self, filed=(*self.filed[:first], self._shelved([f.segment for f in current], census, store)))

    def _shelved(self, segments: list[Segment], census: Census, store: Store, renewals: int | None = None) -> Filed:
        """Store as one the segments that were made after so many `renewals`; by default, after all."""
        words, receipt = store(merge(segments, census.alive if renewals is None else census.unchanged_since(renewals)))
        return Filed(Segment.from_words(words, self.tree), census.renewals, receipt)


def segments_since(database: Database, tree: Tree, moment: Moment, census: Census) -> Iterator[list[Segment]]:
    """Segments of the references that were added or renewed between a moment and a census, a batch at a time."""
    pages = points_of(database, f"id <= {census.last_id}", after=moment.last_id)
    if census.renewals > moment.renewals:
        renewed = f"SELECT id FROM renewals WHERE number > {moment.renewals} AND number <= {census.renewals}"
        pages = chain(points_of(database, f"id <= {moment.last_id} AND id IN ({renewed})"), pages)
    unseen = census.alive.copy()
    unseen[: moment.last_id + 1] = False
    least_bytes = BATCH_BYTES_A_LEAF * tree.leaf_count
    for batch in _batches(chain.from_iterable(pages), max(BATCH_BYTES, least_bytes)):
        unseen[[reference_id for reference_id, _ in batch]] = False
        yield _segments_of(list(_batches(batch, max(PART_BYTES, least_bytes))), tree, database.model.index.filing_beam)
    check_removed(database, np.flatnonzero(unseen).tolist())


def _segments_of(parts: list[list[tuple[int, bytes]]], tree: Tree, beam: int) -> list[Segment]:
    """A thread makes each. One that is large shares out its work again."""
    return list(ordered_map(lambda part: Segment.build(tree, part, beam), parts, None if parts[1:] else 1))


def _batches(references: Iterable[tuple[int, bytes]], batch_bytes: int) -> Iterator[list[tuple[int, bytes]]]:
    batch, held = [], 0
    for reference_id, points in references:
        batch.append((reference_id, points))
        held += len(points)
        if held >= batch_bytes:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _sample(database: Database, census: Census, stride: float) -> tuple[np.ndarray, int]:
    """One in every `stride` of the gallery's descriptors, and how many there are in all."""

    def sampled(page: list[tuple[int, bytes]]) -> tuple[np.ndarray, int]:
        rows, _ = indexed_rows([data for _, data in page])
        return rows[(np.arange(int(len(rows) / stride)) * stride).astype(int), :4], len(rows)

    parts = list(ordered_map(sampled, points_of(database, f"id <= {census.last_id}"), ahead=1))
    return np.concatenate([np.empty((0, 4), np.uint64), *(rows for rows, _ in parts)]), sum(size for _, size in parts)


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())
