"""Descriptor against descriptor: the baseline that the papers' statistics replace.

Descriptors are cut into pieces of 256 bits, whose distances are held in a byte: two pieces that differ in every one
of their bits count 255.
"""

from collections.abc import Sequence

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.blocks import BLOCK, block_distances, fill_row
from bitprint.stats.inputs import Bits, check_whole, comparable

MAX_BITS = 65_535  # sums over the pieces are held in two bytes


class DescriptorSets:
    """The descriptors of several references, laid out for exhaustive search."""

    def __init__(self, references: Sequence[Bits]) -> None:
        descriptions = comparable(*references)
        if not descriptions:
            raise ArgumentError("voting needs at least one reference")
        self._example = descriptions[0]
        check_whole("the number of bits", self._example.bit_count, high=MAX_BITS)
        blocks = [_blocks(description) for description in descriptions]
        self._blocks, self._starts = np.concatenate(blocks), np.cumsum([0, *map(len, blocks)])

    def nearest(self, query: Bits) -> np.ndarray:
        """(references, s): the Hamming distance from each query descriptor to its nearest in each reference."""
        return self._search(query, False)

    def votes(self, query: Bits, limit: int | None = None, competitive: bool = False) -> np.ndarray:
        """(references,) how many query descriptors have a neighbour within `limit` bits (default n / 4) in each.

        If `competitive`, a descriptor votes only for the reference that has its nearest neighbour.
        """
        limit = self._example.bit_count // 4 if limit is None else limit
        check_whole("limit", limit, low=0, high=self._example.bit_count)
        distances = self.nearest(query)
        return np.count_nonzero(distances <= (distances.min(axis=0).clip(max=limit) if competitive else limit), axis=1)

    def _search(self, query: Bits, every: bool) -> np.ndarray:
        pieces = _pieces(comparable(self._example, query)[1])
        longest = int(np.diff(self._starts).max())
        out = np.empty((len(pieces), longest * BLOCK) if every else (len(self._starts) - 1, len(pieces)), np.uint16)
        spread, found = np.empty((BLOCK, BLOCK), np.uint8), np.empty((1 + longest) * BLOCK, np.uint8)
        totals = np.empty(longest * BLOCK, np.uint16)
        _scan(frozen(pieces), frozen(self._blocks), frozen(self._starts, np.int64), every, spread, found, totals, out)
        return out


def hamming_distances(first: Bits, second: Bits) -> np.ndarray:
    """(s, s'): the Hamming distance between every descriptor of one and every descriptor of the other."""
    a, b = comparable(first, second)
    return DescriptorSets([b])._search(a, True)[:, : len(b)]


def _pieces(description: Description) -> np.ndarray:
    """(s, pieces, 32) bytes, padded with zeros."""
    count, width = description.packed.shape
    padded = np.zeros((count, -(-width // BLOCK) * BLOCK), np.uint8)
    padded[:, :width] = description.packed
    return padded.reshape(count, -1, BLOCK)


def _blocks(description: Description) -> np.ndarray:
    """(blocks, pieces, 32, 32) transposed blocks. The last is filled with repeats, which change no minimum."""
    pieces = _pieces(description)
    whole = np.resize(pieces, (-(-len(pieces) // BLOCK), BLOCK, *pieces.shape[1:]))
    return whole.transpose(0, 2, 3, 1).copy()


@inlined
def _measure(
    query: np.ndarray,
    row: int,
    blocks: np.ndarray,
    start: int,
    stop: int,
    spread: np.ndarray,
    found: np.ndarray,
    totals: np.ndarray,
) -> None:
    """totals[k] = hamming(query[row], descriptor k of the blocks from start to stop)."""
    pieces = query.shape[1]
    for piece in range(pieces):
        for byte in range(BLOCK):
            fill_row(spread, byte, np.int64(query[row, piece, byte]))
        for block in range(start, stop):
            block_distances(blocks, block * pieces + piece, spread, BLOCK, found, 1 + block - start)
        for k in range((stop - start) * BLOCK):
            totals[k] = found[BLOCK + k] + (totals[k] if piece else np.uint16(0))


@kernel
def _scan(
    query: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    every: bool,
    spread: np.ndarray,
    found: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[j, v] = the least distance from query[v] to reference j; or, for `every`, out[v] = all its distances."""
    for reference in range(len(starts) - 1):
        start, stop = starts[reference], starts[reference + 1]
        for row in range(len(query)):
            _measure(query, row, blocks, start, stop, spread, found, totals)
            if every:
                for k in range(len(totals)):
                    out[row, k] = totals[k]
            else:
                least = totals[0]
                for k in range((stop - start) * BLOCK):
                    least = min(least, totals[k])
                out[reference, row] = least
