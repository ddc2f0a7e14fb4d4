"""Some references' postings, stored leaf by leaf. A segment never changes; two or more merge into a new one.

A posting is three words: the first 128 bits of a descriptor, and a tag. A leaf holds all its bits and then all its
tags, so that a search reads only the tags of the few postings that it picks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitprint.features.descriptor import HIGH_WEIGHTS, LOW_WEIGHTS
from bitprint.features.keypoints import indexed_rows
from bitprint.jit import frozen, i64, inlined, kernel
from bitprint.jit.bits import popcount, prefetch
from bitprint.jit.hamming import ROWS, VACANT
from bitprint.parallel import ordered_map
from bitprint.search.scan import LENGTH, PADDING, Buffers, block_of, buffers, choose, chosen, measure, plan, span_of
from bitprint.search.tags import DISTANCE_SHIFT, NO_NEIGHBOUR, make_tag, owner_of
from bitprint.search.tree import Tree

BITS, POSTING = 2, 3  # words
TAG_DELAY = 2  # descriptors that are searched while the tags of an earlier one come from memory
JOB_ROWS = 1 << 15  # descriptors that one thread files at a time
SLAB_ROWS = 1 << 20  # about how many postings a merge holds in memory
# A share s of a query's weight lies on differing bits when the embeddings correlate by 1 - 2s. Their 256 bits then
# differ by the angle between them. AS_HAMMING[255 * s] is that distance, which is the unit of all later stages.
AS_HAMMING = np.rint(np.arccos(np.linspace(1, -1, 256)) * 256 / math.pi).clip(0, 254).astype(np.uint8)


@dataclass(frozen=True)
class Segment:
    """Attributes:
    words: uint64, the postings and then PADDING.
    starts: (leaves + 1,) uint32; leaf k has postings starts[k] up to starts[k + 1].
    """

    words: np.ndarray
    starts: np.ndarray

    @classmethod
    def build(cls, tree: Tree, references: Sequence[tuple[int, bytes]], beam: int) -> Self:
        """File the indexed points of each (id, stored points) under the tree's leaves, following `beam` nodes."""
        points, counts = indexed_rows([data for _, data in references])
        owners = np.repeat(np.array([owner for owner, _ in references], np.int32), counts)
        jobs = np.array_split(points, len(points) // JOB_ROWS + 1)
        filed = ordered_map(lambda job: tree.descend(job, beam, 1), jobs, 1 if len(jobs) == 1 else None)
        words, starts = np.zeros(POSTING * len(points) + PADDING, np.uint64), np.zeros(tree.leaf_count + 1, np.uint32)
        _file(points, owners, np.concatenate(list(filed)).ravel(), starts, words)
        return cls(frozen(words), frozen(starts))

    @classmethod
    def from_words(cls, words: np.ndarray, tree: Tree) -> Self:
        """View what `merge` made."""
        split = len(words) - (tree.leaf_count + 2) // 2
        return cls(frozen(words[:split]), frozen(words[split:].view(np.uint32)[: tree.leaf_count + 1]))

    def search(self, queries: np.ndarray, leaves: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """(n, 16) tags of each weighted descriptor's nearest postings in its leaves, among `allowed` ids."""
        found = np.empty((len(queries), LENGTH), np.uint64)
        _search(self.words, self.starts, frozen(queries), leaves, frozen(allowed), buffers(), found)
        return found

    def __len__(self) -> int:
        return (len(self.words) - PADDING) // POSTING


def merge(segments: Sequence[Segment], alive: np.ndarray) -> Iterator[np.ndarray]:
    """The words of one segment that holds all their living postings, a slab at a time."""
    leaf_count = len(segments[0].starts) - 1
    starts = np.zeros((leaf_count + 2) // 2 * 2, np.uint32)  # to a whole number of words
    step = max(1, leaf_count * SLAB_ROWS // (sum(map(len, segments)) + 1))
    for first in range(0, leaf_count, step):
        end = min(first + step, leaf_count)
        spans = [(segment.words, segment.starts[first : end + 1]) for segment in segments]
        bounds, slab = np.zeros(end - first + 1, np.uint32), np.empty(0, np.uint64)
        for span in spans:
            _gather(*span, frozen(alive), bounds, bounds[1:], slab)
        np.cumsum(bounds, out=bounds)
        starts[first : end + 1] = starts[first] + bounds
        slab, filled = np.empty(POSTING * int(bounds[-1]), np.uint64), np.zeros(end - first, np.uint32)
        for span in spans:
            _gather(*span, frozen(alive), bounds, filled, slab)
        yield slab
    yield np.zeros(PADDING, np.uint64)
    yield starts.view(np.uint64)


@inlined
def _is_in(tag: int, ids: np.ndarray) -> bool:
    return owner_of(tag) < len(ids) and ids[owner_of(tag)]


@inlined
def _leaf(words: np.ndarray, starts: np.ndarray, leaf: int) -> tuple[int, int, int]:
    """Where a leaf's bits and its tags start, and how many postings it has."""
    first, length = span_of(starts, leaf, (len(words) - PADDING) // POSTING)
    return POSTING * first, POSTING * first + BITS * length, length


@inlined
def _put(words: np.ndarray, starts: np.ndarray, leaf: int, place: int, low: int, high: int, tag: int) -> None:
    first, length = POSTING * i64(starts[leaf]), i64(starts[leaf + 1]) - starts[leaf]
    words[first + BITS * place], words[first + BITS * place + 1], words[first + BITS * length + place] = low, high, tag


@kernel
def _file(points: np.ndarray, owners: np.ndarray, leaves: np.ndarray, starts: np.ndarray, words: np.ndarray) -> None:
    """A counting sort by leaf."""
    places = np.empty(len(points), np.uint32)
    for i in range(len(points)):
        places[i] = starts[leaves[i] + 1]
        starts[leaves[i] + 1] += 1
    for leaf in range(1, len(starts)):
        starts[leaf] += starts[leaf - 1]
    for i in range(len(points)):
        _put(words, starts, leaves[i], places[i], points[i, 0], points[i, 1], make_tag(owners[i], points[i, 4]))


@kernel
def _gather(
    words: np.ndarray, starts: np.ndarray, alive: np.ndarray, bounds: np.ndarray, filled: np.ndarray, slab: np.ndarray
) -> None:
    """Copy each leaf's living postings after those that it has `filled` in the slab. With an empty slab, only count."""
    for leaf in range(len(starts) - 1):
        bits, tags, length = _leaf(words, starts, leaf)
        for k in range(length):
            if _is_in(words[tags + k], alive):
                if len(slab):
                    low, high = words[bits + BITS * k], words[bits + BITS * k + 1]
                    _put(slab, bounds, leaf, filled[leaf], low, high, words[tags + k])
                filled[leaf] += 1


@inlined
def _rule_out(words: np.ndarray, starts: np.ndarray, i: int, count: int, allowed: np.ndarray, scratch: Buffers) -> None:
    """Of descriptor i's `count` distances, make those of the postings that are not allowed vacant."""
    for at in range(0, count, ROWS):
        leaf, place = block_of(scratch, i, at // ROWS)
        _, tags, length = _leaf(words, starts, leaf)
        for k in range(min(length - place, ROWS)):
            scratch.distances[at + k] |= 0 if _is_in(words[tags + place + k], allowed) else VACANT


@inlined
def _pick(
    words: np.ndarray,
    starts: np.ndarray,
    leaves: np.ndarray,
    i: int,
    query: np.ndarray,
    allowed: np.ndarray,
    scratch: Buffers,
    found: np.ndarray,
) -> None:
    """Fill `found` with distances above the places of their tags. An empty `allowed` rules nothing out."""
    low, high = (query[LOW_WEIGHTS], query[LOW_WEIGHTS + 1]), (query[HIGH_WEIGHTS], query[HIGH_WEIGHTS + 1])
    count = measure(words, starts, POSTING, BITS, leaves, i, (query[0], query[1], *low, *high), scratch)
    if len(allowed):
        _rule_out(words, starts, i, count, allowed, scratch)
    unit = 255 / max(popcount(low[0]) + popcount(low[1]) + 2 * (popcount(high[0]) + popcount(high[1])), 1)
    picked = choose(count, LENGTH, scratch)
    for rank in range(picked):
        distance, leaf, place = chosen(scratch, i, rank)
        tag = _leaf(words, starts, leaf)[1] + place
        prefetch(words, tag)
        found[rank] = i64(AS_HAMMING[min(int(distance * unit + 0.5), 255)]) << DISTANCE_SHIFT | tag
    for rank in range(picked, LENGTH):
        found[rank] = NO_NEIGHBOUR


@inlined
def _read_tags(words: np.ndarray, found: np.ndarray, i: int) -> None:
    """Replace the places that `_pick` gave for descriptor i with their tags."""
    place = np.uint64((1 << DISTANCE_SHIFT) - 1)
    for rank in range(LENGTH):
        if found[i, rank] != NO_NEIGHBOUR:
            found[i, rank] = found[i, rank] & ~place | words[found[i, rank] & place]


@inlined
def _are_in(found: np.ndarray, i: int, ids: np.ndarray) -> bool:
    all_in = True
    for rank in range(LENGTH):
        all_in &= found[i, rank] == NO_NEIGHBOUR or _is_in(found[i, rank], ids)
    return all_in


@kernel
def _search(
    words: np.ndarray,
    starts: np.ndarray,
    queries: np.ndarray,
    leaves: np.ndarray,
    allowed: np.ndarray,
    scratch: Buffers,
    found: np.ndarray,
) -> None:
    """Most ids are allowed as a rule, so a descriptor is searched with care only if it has picked one that is not."""
    postings = (len(words) - PADDING) // POSTING
    plan(starts, postings, leaves, 0, scratch)
    for i in range(len(queries) + TAG_DELAY):
        if i < len(queries):
            _pick(words, starts, leaves, i, queries[i], allowed[:0], scratch, found[i])
        if i >= TAG_DELAY:
            _read_tags(words, found, i - TAG_DELAY)
    for i in range(len(queries)):
        if not _are_in(found, i, allowed):
            plan(starts, postings, leaves, i, scratch)
            _pick(words, starts, leaves, i, queries[i], allowed, scratch, found[i])
            _read_tags(words, found, i)
