"""Some references' descriptors, stored leaf by leaf. A segment never changes; two or more merge into a new one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitprint.features.keypoints import STORED_BYTES, stored_rows
from bitprint.jit import frozen, i64, inlined, kernel
from bitprint.jit.bits import hamming256, prefetch, row256
from bitprint.parallel import ordered_map
from bitprint.search.shortlist import LENGTH, LONGEST_RUN, VACANT, admit, finish, parts, start
from bitprint.search.tags import DISTANCE_SHIFT, NO_NEIGHBOUR, make_tag, owner_of
from bitprint.search.tree import Tree

ROW = 5  # words: four of bits, and the tag
JOB_ROWS = 1 << 15  # descriptors that one thread files at a time
SLAB_ROWS = 1 << 20  # about how many rows a merge holds in memory


@dataclass(frozen=True)
class Segment:
    """Attributes:
    rows: (n, 5) uint64.
    starts: (leaves + 1,) uint32; leaf k has rows starts[k] up to starts[k + 1].
    """

    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def build(cls, tree: Tree, references: Sequence[tuple[int, bytes]], beam: int) -> Self:
        """File the stored points of each (id, points) under the tree's leaves, following `beam` nodes a level."""
        points = stored_rows(b"".join(data for _, data in references))
        counts = np.array([len(data) // STORED_BYTES for _, data in references], np.int64)
        owners = np.repeat(np.array([owner for owner, _ in references], np.int32), counts)
        jobs = np.array_split(points, len(points) // JOB_ROWS + 1)
        leaves = np.concatenate(
            list(ordered_map(lambda job: tree.descend(job, beam), jobs, 1 if len(jobs) == 1 else None))
        ).ravel()
        rows, starts = np.empty((len(points), ROW), np.uint64), np.zeros(tree.leaf_count + 2, np.uint32)
        _file(points, owners, leaves, starts, rows)
        return cls(frozen(rows), frozen(starts[:-1]))

    @classmethod
    def from_words(cls, words: np.ndarray, tree: Tree) -> Self:
        """View what `merge` made."""
        split = len(words) - (tree.leaf_count + 2) // 2
        return cls(frozen(words[:split].reshape(-1, ROW)), frozen(words[split:].view(np.uint32)[: tree.leaf_count + 1]))

    def search(self, words: np.ndarray, leaves: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """(n, 16) uint64: the tags of each row's nearest descriptors in its leaves, among the `allowed` ids."""
        found = np.full((len(words), LENGTH), NO_NEIGHBOUR)
        _search(self.rows, self.starts, frozen(words), leaves, frozen(allowed), np.empty(LENGTH, np.int32), found)
        return found

    def __len__(self) -> int:
        return len(self.rows)


def merge(segments: Sequence[Segment], alive: np.ndarray) -> Iterator[np.ndarray]:
    """The words of one segment that holds all their living rows, a slab at a time."""
    leaf_count = len(segments[0].starts) - 1
    starts = np.zeros((leaf_count + 2) // 2 * 2, np.uint32)  # to a whole number of words
    step = max(1, leaf_count * SLAB_ROWS // (sum(map(len, segments)) + 1))
    for first in range(0, leaf_count, step):
        end = min(first + step, leaf_count)
        spans = [(segment.rows, segment.starts[first : end + 1]) for segment in segments]
        cursors, slab = np.zeros(end - first + 1, np.uint32), np.empty((0, ROW), np.uint64)
        for rows, bounds in spans:
            _gather(rows, bounds, frozen(alive), cursors[1:], slab)
        np.cumsum(cursors, out=cursors)
        starts[first : end + 1] = starts[first] + cursors
        slab = np.empty((cursors[-1], ROW), np.uint64)
        for rows, bounds in spans:
            _gather(rows, bounds, frozen(alive), cursors, slab)
        yield slab.ravel()
    yield starts.view(np.uint64)


@inlined
def _is_in(tag: int, ids: np.ndarray) -> bool:
    return owner_of(tag) < len(ids) and ids[owner_of(tag)]


@kernel
def _file(points: np.ndarray, owners: np.ndarray, leaves: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> None:
    """A counting sort by leaf. `starts` has a spare place at its end."""
    for i in range(len(points)):
        starts[leaves[i] + 2] += 1
    for leaf in range(2, len(starts)):
        starts[leaf] += starts[leaf - 1]
    for i in range(len(points)):
        to = starts[leaves[i] + 1]
        starts[leaves[i] + 1] += 1
        for word in range(4):
            rows[to, word] = points[i, word]
        rows[to, 4] = make_tag(owners[i], points[i, 4])


@kernel
def _gather(rows: np.ndarray, bounds: np.ndarray, alive: np.ndarray, cursors: np.ndarray, slab: np.ndarray) -> None:
    """Copy each leaf's living rows to its cursor in the slab, and advance it. With an empty slab, only count."""
    for leaf in range(len(bounds) - 1):
        for row in range(bounds[leaf], min(bounds[leaf + 1], len(rows))):
            if _is_in(rows[row, 4], alive):
                for word in range(ROW if len(slab) else 0):
                    slab[cursors[leaf], word] = rows[row, word]
                cursors[leaf] += 1


@inlined
def _span(starts: np.ndarray, leaves: np.ndarray, i: int, run: int) -> tuple[int, int]:
    """The first row of a descriptor's leaf, and how many to read."""
    leaf = leaves[min(i, len(leaves) - 1), run]
    first = i64(starts[max(leaf, 0)])
    return first, min(starts[leaf + 1] - first, LONGEST_RUN)


@kernel
def _search(
    rows: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    leaves: np.ndarray,
    allowed: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
) -> None:
    for i in range(len(words)):
        query = row256(words, i)
        (low, high), limit = start(LENGTH), 255
        for run in range(leaves.shape[1]):
            # Memory sets the pace, so the next descriptor's leaf is fetched while this one's is read.
            prefetch(starts, leaves[min(i + 2, len(leaves) - 1), run])
            (first, count), (ahead, ahead_count) = _span(starts, leaves, i, run), _span(starts, leaves, i + 1, run)
            for place in range(min(count, len(rows) - first)):
                prefetch(rows, (ahead + min(place, ahead_count)) * ROW)
                distance = hamming256(query, row256(rows, first + place))
                if distance < limit and _is_in(rows[first + place, 4], allowed):
                    low, high, limit = admit(low, high, distance, run, place)
            for word in range((ahead + count) * ROW, (ahead + ahead_count) * ROW, 8):
                prefetch(rows, word)
        finish(low, high, keys)
        for k in range(LENGTH):
            if keys[k] != VACANT:
                distance, run, place = parts(keys[k])
                found[i, k] = np.uint64(distance << DISTANCE_SHIFT) | rows[starts[leaves[i, run]] + place, 4]
