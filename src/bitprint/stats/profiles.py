"""Column and row profiles: a description summed down its descriptors, or along its bits."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.stats.inputs import Bits, as_description, check_whole, check_widths, comparable

TYPICAL_VARIANCE = 0.23  # p (1 - p) of a bit of a real picture's descriptors


def column_counts(bits: Bits) -> np.ndarray:
    """(n,) h: how many descriptors have each bit set."""
    return as_description(bits).bits.sum(axis=0, dtype=np.uint32).astype(np.int64)


def column_profile(bits: Bits, weights: ArrayLike | None = None) -> np.ndarray:
    """(n,) p = h / s, or the mean of the descriptors under `weights`, one for each.

    >>> column_profile([[1, 1, 0], [1, 0, 0]])
    array([1. , 0.5, 0. ])
    """
    description = as_description(bits)
    if weights is None:
        return column_counts(description) / len(description)
    shares = np.asarray(weights, np.float64)
    if shares.shape != (len(description),) or not (0 < shares.sum() < np.inf and shares.min() >= 0):
        raise ArgumentError(f"weights must be {len(description)} numbers, none negative and not all zero")
    return np.minimum(1, shares / shares.sum() @ description.bits.astype(np.float64))


def smoothed_profile(bits: Bits) -> np.ndarray:
    """(n,) (h + 1/2) / (s + 1): a profile that never reaches 0 or 1, so a constant bit keeps some variance."""
    description = as_description(bits)
    return (column_counts(description) + 0.5) / (len(description) + 1)


def as_profile(value: Bits) -> np.ndarray:
    """A vector as it is; the column profile of a Description or of a matrix of bits."""
    if isinstance(value, Description) or np.ndim(value) != 1:
        return column_profile(value)
    return np.asarray(value, np.float64)


def profile_pair(first: Bits, second: Bits) -> tuple[np.ndarray, np.ndarray]:
    """`as_profile` of two inputs that can be compared."""
    comparable(*(value for value in (first, second) if isinstance(value, Description)))
    p, q = as_profile(first), as_profile(second)
    check_widths(len(p), len(q))
    return p, q


def profile_distance(first: Bits, second: Bits) -> float:
    """D1 = mean |p - p'|, from 0 to 1. Each input is a description or a profile."""
    p, q = profile_pair(first, second)
    return float(np.abs(p - q).mean())


def sampling_noise(first_count: int, second_count: int) -> float:
    """The D1 to expect between two samples of these sizes from one source."""
    return math.sqrt(2 / math.pi * TYPICAL_VARIANCE * (1 / first_count + 1 / second_count))


def block_starts(bit_count: int, block: int) -> np.ndarray:
    """The first bit of each block. The last block is shorter when `block` does not divide n; nothing is padded."""
    check_whole("block", block)
    return np.arange(0, bit_count, min(block, bit_count))


def block_popcounts(bits: Bits, block: int | None = None) -> np.ndarray:
    """(s, blocks): the ones in each block of each descriptor. By default the whole descriptor is one block."""
    description = as_description(bits)
    starts = block_starts(description.bit_count, description.bit_count if block is None else block)
    return np.add.reduceat(description.bits, starts, axis=1, dtype=np.int32)


def row_profile(bits: Bits) -> np.ndarray:
    """(s,) w: the share of ones in each descriptor."""
    description = as_description(bits)
    return block_popcounts(description)[:, 0] / description.bit_count


def value_shares(values: np.ndarray, bins: int) -> np.ndarray:
    """(blocks, bins): the share of the rows of (s, blocks) `values` that has each value in each block."""
    rows, blocks = values.shape
    counts = np.bincount((values + np.arange(blocks) * bins).ravel(), minlength=blocks * bins)
    return counts.reshape(blocks, bins) / rows


def row_signature(bits: Bits, block: int | None = None) -> np.ndarray:
    """(n,) the distribution function of each block's popcount, scaled so that Manhattan distance is `row_distance`."""
    description = as_description(bits)
    n = description.bit_count
    lengths = np.diff(block_starts(n, n if block is None else block), append=n)
    below = value_shares(block_popcounts(description, block), lengths[0] + 1).cumsum(axis=1)[:, :-1]
    return (below / (lengths[:, None] * len(lengths))).ravel()[:n]


def row_distance(first: Bits, second: Bits, block: int | None = None) -> float:
    """D2, from 0 to 1: the mean gap between the sorted row profiles, which is their Wasserstein-1 distance.

    With `block`, the mean of that distance over the blocks.
    """
    a, b = comparable(first, second)
    return float(np.abs(row_signature(a, block) - row_signature(b, block)).sum())
