"""The hierarchy of block sums over a profile, and other ways to shorten one."""

from collections.abc import Sequence

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.stats.inputs import Bits, check_whole, comparable
from bitprint.stats.profiles import as_profile, block_starts, column_profile, profile_pair, smoothed_profile

THINNINGS = (2, 4)  # the steps that the paper tries


def block_sizes(bit_count: int) -> list[int]:
    """1, 2, 4 and so on, and last n itself: the levels of the hierarchy."""
    return [min(1 << level, bit_count) for level in range((bit_count - 1).bit_length() + 1)]


def block_sums(profile: Bits, block: int) -> np.ndarray:
    """u: the sum of each block of a profile. Give `column_counts` instead for the papers' whole numbers.

    >>> block_sums([3, 3, 1, 1, 2], block=2)
    array([6., 2., 2.])
    """
    values = as_profile(profile)
    return np.add.reduceat(values, block_starts(len(values), block))


def hierarchy(profile: Bits) -> dict[int, np.ndarray]:
    """The block sums at every level, by block size. Each level adds neighbouring pairs of the one before."""
    values = as_profile(profile)
    return {block: block_sums(values, block) for block in block_sizes(len(values))}


def thinned(profile: Bits, step: int) -> np.ndarray:
    """Every `step`-th entry of a profile, from the first."""
    check_whole("the thinning step", step)
    return as_profile(profile)[::step]


def relevance(first: Bits, second: Bits, block: int = 1, thin: int = 1) -> float:
    """r* = sum |u - u'| / n, from 0 to 1, over every `thin`-th bit. Each input is a description or a profile.

    With `block` 1 it is D1. It never grows when the block doubles, so a coarse level bounds a fine one from below.
    """
    p, q = profile_pair(first, second)
    gaps = thinned(p - q, thin)
    return float(np.abs(block_sums(gaps, block)).sum() / len(gaps))


def informative_bits(references: Sequence[Bits], keep: int) -> np.ndarray:
    """The `keep` bits that best tell the references apart, best first.

    A bit's merit is the variance of p across the references over the mean of its sampling variance p (1 - p) / s.
    """
    descriptions = comparable(*references)
    if not descriptions:
        raise ArgumentError("choosing bits needs at least one reference")
    check_whole("keep", keep, high=descriptions[0].bit_count)
    spread = np.var([column_profile(description) for description in descriptions], axis=0)
    smoothed = np.array([smoothed_profile(description) for description in descriptions])
    noise = (smoothed * (1 - smoothed) / [[len(description)] for description in descriptions]).mean(axis=0)
    return np.argsort(-spread / noise, kind="stable")[:keep]


def walsh_hadamard(profile: Bits) -> np.ndarray:
    """The orthonormal Walsh-Hadamard transform of a profile, padded with zeros to a power of two.

    Coefficients come in Paley's order, coarsest first: the first n / b of them carry exactly the block sums at size b.
    """
    values = as_profile(profile)
    length = 1 << (len(values) - 1).bit_length()
    table = np.pad(values, (0, length - len(values)))[:, None]
    while len(table) > 1:
        table = np.stack([table[::2] + table[1::2], table[::2] - table[1::2]], axis=2).reshape(len(table) // 2, -1)
    return table[0] / np.sqrt(length)
