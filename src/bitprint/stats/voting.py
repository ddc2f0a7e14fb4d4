"""Descriptor against descriptor: the baseline that the papers' statistics replace. It works in pieces of 256 bits."""

from collections.abc import Sequence

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.bits import row256
from bitprint.jit.hamming import ROWS, measure_rows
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
        pieces = [_pieces(description, ROWS) for description in descriptions]
        self._pieces = frozen(np.concatenate(pieces, axis=1))
        self._starts = np.cumsum([0, *(part.shape[1] for part in pieces)])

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
        count, longest = pieces.shape[1], int(np.diff(self._starts).max())
        out = np.empty((count, longest) if every else (len(self._starts) - 1, count), np.uint16)
        sides = frozen(pieces), self._pieces, frozen(self._starts, np.int64)
        _scan(*sides, every, np.empty((2, longest), np.uint16), out)
        return out


def hamming_distances(first: Bits, second: Bits) -> np.ndarray:
    """(s, s'): the Hamming distance between every descriptor of one and every descriptor of the other."""
    a, b = comparable(first, second)
    return DescriptorSets([b])._search(a, True)[:, : len(b)]


def _pieces(description: Description, multiple: int = 1) -> np.ndarray:
    """(pieces, s, 4) uint64, padded with zeros. Repeats, which change no minimum, bring s to a multiple."""
    count, width = description.packed.shape
    padded = np.zeros((count, -(-width // 32) * 32), np.uint8)
    padded[:, :width] = description.packed
    rows = np.resize(padded, (-(-count // multiple) * multiple, padded.shape[1]))
    return rows.view(np.uint64).reshape(len(rows), -1, 4).swapaxes(0, 1)


@inlined
def _measure(query: np.ndarray, row: int, pieces: np.ndarray, start: int, count: int, totals: np.ndarray) -> None:
    """totals[0, k] = hamming(query's descriptor `row`, descriptor start + k)."""
    for piece in range(len(pieces)):
        words, into = row256(query[piece], row), totals[min(piece, 1)]
        for k in range(0, count, ROWS):
            measure_rows(pieces[piece], 4 * (start + k), words, into, k)
        for k in range(count if piece else 0):
            totals[0, k] += totals[1, k]


@kernel
def _scan(
    query: np.ndarray, pieces: np.ndarray, starts: np.ndarray, every: bool, totals: np.ndarray, out: np.ndarray
) -> None:
    """out[j, v] = the least distance from query[v] to reference j; or, for `every`, out[v] = all its distances."""
    for reference in range(len(starts) - 1):
        count = starts[reference + 1] - starts[reference]
        for row in range(query.shape[1]):
            _measure(query, row, pieces, starts[reference], count, totals)
            if every:
                for k in range(count):
                    out[row, k] = totals[0, k]
            else:
                least = totals[0, 0]
                for k in range(count):
                    least = min(least, totals[0, k])
                out[reference, row] = least
