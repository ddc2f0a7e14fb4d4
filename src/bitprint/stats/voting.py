"""Descriptor against descriptor: the baseline that the papers' statistics replace."""

from collections.abc import Sequence

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.bits import hamming256, row256
from bitprint.stats.inputs import Bits, check_whole, comparable

PIECE_BYTES = 32  # descriptors are padded to whole pieces of 256 bits, which the kernel holds in registers


class DescriptorSets:
    """The descriptors of several references, laid out for exhaustive search."""

    def __init__(self, references: Sequence[Bits]) -> None:
        descriptions = comparable(*references)
        if not descriptions:
            raise ArgumentError("voting needs at least one reference")
        self._example = descriptions[0]
        self._rows = np.concatenate([_pieces(description) for description in descriptions])
        self._starts = np.cumsum([0, *map(len, descriptions)])

    def nearest(self, query: Bits, enough: int = 0) -> np.ndarray:
        """(references, s): the Hamming distance from each query descriptor to its nearest in each reference.

        The search of a reference stops at the first distance of `enough` or less.
        """
        _, description = comparable(self._example, query)
        return _search(description, self._rows, self._starts, enough)

    def votes(self, query: Bits, limit: int | None = None, competitive: bool = False) -> np.ndarray:
        """(references,) how many query descriptors have a neighbour within `limit` bits (default n / 4) in each.

        If `competitive`, a descriptor votes only for the reference that has its nearest neighbour.
        """
        limit = self._example.bit_count // 4 if limit is None else limit
        check_whole("limit", limit, low=0, high=self._example.bit_count)
        distances = self.nearest(query, 0 if competitive else int(limit))
        return np.count_nonzero(distances <= (distances.min(axis=0).clip(max=limit) if competitive else limit), axis=1)


def hamming_distances(first: Bits, second: Bits) -> np.ndarray:
    """(s, s'): the Hamming distance between every descriptor of one and every descriptor of the other."""
    a, b = comparable(first, second)
    return _search(b, _pieces(a), np.arange(len(a) + 1), 0)


def _search(query: Description, rows: np.ndarray, starts: np.ndarray, enough: int) -> np.ndarray:
    pieces, distances = _pieces(query), np.empty((len(starts) - 1, len(query)), np.int32)
    _nearest(frozen(pieces), frozen(rows), frozen(starts, np.int64), len(pieces) // len(query), enough, distances)
    return distances


def _pieces(description: Description) -> np.ndarray:
    """(s * pieces, 4) uint64."""
    count, width = description.packed.shape
    padded = np.zeros((count, -(-width // PIECE_BYTES) * PIECE_BYTES), np.uint8)
    padded[:, :width] = description.packed
    return padded.view(np.uint64).reshape(-1, 4)


@inlined
def _nearest_256(query: np.ndarray, row: int, rows: np.ndarray, start: int, stop: int, enough: int) -> int:
    descriptor, least = row256(query, row), 256
    for other in range(start, stop):
        least = min(least, hamming256(descriptor, row256(rows, other)))
        if least <= enough:
            break
    return least


@inlined
def _nearest_wide(
    query: np.ndarray, row: int, rows: np.ndarray, start: int, stop: int, enough: int, pieces: int
) -> int:
    head, least = row256(query, row * pieces), 256 * pieces
    for other in range(start, stop):
        distance = hamming256(head, row256(rows, other * pieces))
        for piece in range(1, pieces):
            distance += hamming256(row256(query, row * pieces + piece), row256(rows, other * pieces + piece))
        least = min(least, distance)
        if least <= enough:
            break
    return least


@kernel
def _nearest(
    query: np.ndarray, rows: np.ndarray, starts: np.ndarray, pieces: int, enough: int, out: np.ndarray
) -> None:
    """out[j, v] = min over the rows z of reference j of hamming(query[v], z)."""
    for reference in range(out.shape[0]):
        start, stop = starts[reference], starts[reference + 1]
        for row in range(out.shape[1]):
            if pieces == 1:
                out[reference, row] = _nearest_256(query, row, rows, start, stop, enough)
            elif pieces == 2:  # a constant lets the compiler keep BRISK's and AKAZE's second piece in registers too
                out[reference, row] = _nearest_wide(query, row, rows, start, stop, enough, 2)
            else:
                out[reference, row] = _nearest_wide(query, row, rows, start, stop, enough, pieces)
