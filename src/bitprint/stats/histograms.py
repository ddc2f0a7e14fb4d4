"""Block value histograms: each block of a descriptor read as a whole number."""

import numpy as np

from bitprint.stats.inputs import Bits, as_description, check_whole, comparable
from bitprint.stats.profiles import block_starts, value_shares

LONGEST_BLOCK = 16  # 65,536 bins a block, nearly all empty


def block_histograms(bits: Bits, block: int = 8) -> np.ndarray:
    """(blocks, 2^block) Q / s: the share of descriptors whose block k has the value x, its first bit lowest.

    >>> block_histograms([[1, 0, 1], [1, 1, 1]], block=2)
    array([[0. , 0.5, 0. , 0.5],
           [0. , 1. , 0. , 0. ]])
    """
    check_whole("block", block, high=LONGEST_BLOCK)
    description = as_description(bits)
    if block == 8:
        return value_shares(description.packed, 256)
    places = 1 << np.arange(description.bit_count, dtype=np.int32) % block
    values = np.add.reduceat(description.bits * places, block_starts(description.bit_count, block), axis=1)
    return value_shares(values, 1 << block)


def histogram_signature(bits: Bits, block: int = 8) -> np.ndarray:
    """The histograms as one vector, scaled so that Manhattan distance is `histogram_distance`."""
    histograms = block_histograms(bits, block)
    return histograms.ravel() / (2 * len(histograms))


def histogram_distance(first: Bits, second: Bits, block: int = 8) -> float:
    """The mean total variation between the blocks' histograms, from 0 to 1. With `block` 1 it is D1.

    Sparse bins raise its floor, so values do not carry from one block size or descriptor count to another.
    """
    a, b = comparable(first, second)
    return float(np.abs(histogram_signature(a, block) - histogram_signature(b, block)).sum())
