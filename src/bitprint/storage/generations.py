"""A generation of the index: a tree and segments on a shelf, and the manifest that names them."""

import errno
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np

from bitprint.features.keypoints import stored_rows
from bitprint.search import Segment, Tree
from bitprint.search.segment import merge
from bitprint.storage.census import Census
from bitprint.storage.database import Database
from bitprint.storage.pictures import points_of
from bitprint.storage.references import check_removed
from bitprint.storage.shelves import Receipt, Shelf

LAYOUT = 2  # of the files and the manifest; an index with another is rebuilt
BATCH = 4096  # references filed at a time, which bounds the memory that indexing takes
TIER = 8  # a segment is merged into the one before it until that is this many times larger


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
    number: rises with each generation.
    fitted: when the tree was made.
    covered: when the last segment was made.
    """

    number: int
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
            layout, number, fitted, covered, renewals, listed = content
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
        return cls(number, Moment(*fitted), Moment(*covered), tree, receipts[0], filed)

    @classmethod
    def fit(cls, number: int, database: Database, census: Census, shelf: Shelf) -> Self:
        """A new tree for the gallery as it is, with nothing filed under it yet."""
        tuned = database.model.index
        stride, sample, population = tuned.leaf_size // tuned.sample_a_leaf, [np.empty((0, 4), np.uint64)], 0
        for page in points_of(database, f"id <= {census.last_id}"):
            rows = stored_rows(b"".join(data for _, data in page))
            sample.append(rows[::stride, :4].copy())
            population += len(rows)
        words, receipt = shelf.get(shelf.put(number, [Tree.fit(np.concatenate(sample), population, tuned).to_words()]))
        return cls(number, Moment.of(census), Moment(), Tree.from_words(words), receipt, ())

    @property
    def receipts(self) -> list[Receipt]:
        """The tree's, then each segment's."""
        return [self.tree_receipt, *(filed.receipt for filed in self.filed)]

    @property
    def manifest(self) -> str:
        """What the database keeps of it."""
        renewals = [filed.renewals for filed in self.filed]
        content = [LAYOUT, self.number, self.fitted, self.covered, renewals, self.receipts]
        return json.dumps([content, _checksum(content)])

    def lag(self, census: Census) -> int:
        """The references added or renewed since its last segment was made."""
        return census.last_id - self.covered.last_id + census.renewals - self.covered.renewals

    def drift(self, census: Census) -> float:
        """The references added, removed or renewed since the tree was made, against those that it was made for."""
        last_id, removals, renewals = self.fitted
        changes = max(census.last_id - last_id + census.renewals - renewals, 2 * (census.removals - removals))
        return changes / max(last_id - removals, 0.1)

    def extended(self, database: Database, census: Census, shelf: Shelf) -> Self:
        """The next generation, which also holds the references added or renewed since this one."""
        number = self.number + 1

        def shelve(segments: Sequence[Segment], renewals: int = census.renewals) -> Filed:
            words, receipt = shelf.get(shelf.put(number, merge(segments, census.unchanged_since(renewals))))
            return Filed(Segment.from_words(words, self.tree), census.renewals, receipt)

        fresh = [shelve([segment]) for segment in segments_since(database, self.tree, self.covered, census)]
        kept = list(self.filed)
        while kept and fresh and len(kept[-1].segment) < TIER * sum(len(filed.segment) for filed in fresh):
            older = kept.pop()
            fresh.insert(0, older if older.renewals == census.renewals else shelve([older.segment], older.renewals))
        if len(fresh) > 1:
            fresh = [shelve([filed.segment for filed in fresh])]
        return replace(self, number=number, covered=Moment.of(census), filed=(*kept, *fresh))


def segments_since(database: Database, tree: Tree, moment: Moment, census: Census) -> Iterator[Segment]:
    """Segments of the references that were added or renewed between a moment and a census."""
    pages = points_of(database, f"id <= {census.last_id}", after=moment.last_id)
    if census.renewals > moment.renewals:
        renewed = f"SELECT id FROM renewals WHERE number > {moment.renewals} AND number <= {census.renewals}"
        pages = chain(points_of(database, f"id <= {moment.last_id} AND id IN ({renewed})"), pages)
    references, unseen = chain.from_iterable(pages), census.alive.copy()
    unseen[: moment.last_id + 1] = False
    while batch := list(islice(references, BATCH)):
        unseen[[reference_id for reference_id, _ in batch]] = False
        yield Segment.build(tree, batch, database.model.index.filing_beam)
    check_removed(database, np.flatnonzero(unseen).tolist())


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())
