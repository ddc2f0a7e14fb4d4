"""The likelihood-ratio criterion lambda, bit by bit, and the thresholds that go with it."""

from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from bitprint.errors import ArgumentError
from bitprint.stats.inputs import TIE, Bits, comparable
from bitprint.stats.profiles import block_popcounts, block_starts, column_counts, column_profile, smoothed_profile


@dataclass(frozen=True)
class ZThreshold:
    """A threshold on lambda, from a pair that is known to differ, and the number of bits that the Z-test found."""

    threshold: float
    bits: int

    def differ(self, first: Bits, second: Bits) -> bool:
        """Whether at least as many bits of this pair reach the threshold."""
        return bool(np.count_nonzero(bit_criterion(first, second) >= self.threshold - TIE) >= self.bits)


def criterion(mean1: ArrayLike, variance1: ArrayLike, mean2: ArrayLike, variance2: ArrayLike) -> np.ndarray:
    """lambda = [(v1 + v2) / 2 + ((a1 - a2) / 2)^2]^2 / (v1 v2), which is 1 for equal laws and larger otherwise.

    Where a variance is zero it is 1 if both are the same constant, and otherwise infinite.
    """
    pooled = np.add(variance1, variance2) / 2 + (np.subtract(mean1, mean2) / 2) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(pooled == 0, 1.0, np.maximum(1.0, pooled**2 / np.multiply(variance1, variance2)))


def profile_criterion(p: ArrayLike, q: ArrayLike) -> np.ndarray:
    """lambda for bits that are set with probabilities p and q.

    >>> float(profile_criterion(0.2, 0.8).round(8))
    2.44140625
    """
    p, q = np.asarray(p), np.asarray(q)
    return criterion(p, p * (1 - p), q, q * (1 - q))


def bit_criterion(first: Bits, second: Bits, smooth: bool = True) -> np.ndarray:
    """(n,) lambda for each bit. Without `smooth` it is the paper's exact value, infinite for a bit constant in one."""
    profile = smoothed_profile if smooth else column_profile
    return profile_criterion(*map(profile, comparable(first, second)))


def equivalent_bits(values: ArrayLike, threshold: ArrayLike) -> np.ndarray:
    """n0: how many values of lambda are at most the threshold, or each of several thresholds."""
    return np.searchsorted(np.sort(values), np.add(threshold, TIE), side="right")


def median_criterion(values: ArrayLike) -> np.ndarray:
    """The lower median along the last axis: the least threshold at which half of the bits are equivalent."""
    values = np.asarray(values)
    return np.sort(values, axis=-1).take((values.shape[-1] - 1) // 2, axis=-1)


def single_moments(bits: Bits) -> tuple[np.ndarray, np.ndarray]:
    """(1,) each: a popcount's mean n g and variance n g (1 - g), if all n bits share one probability g."""
    profile = column_profile(bits)
    mean = profile.sum(keepdims=True)
    return mean, mean * (1 - mean / len(profile))


def single_criterion(first: Bits, second: Bits) -> float:
    """lambda on `single_moments`: one number for the pair."""
    a, b = comparable(first, second)
    return float(criterion(*single_moments(a), *single_moments(b))[0])


def block_moments(bits: Bits, block: int, smooth: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each block's popcount.

    `smooth` adds half a descriptor of zeros and half one of ones, as `smoothed_profile` does for single bits.
    """
    (description,) = comparable(bits)
    counts = block_popcounts(description, block).astype(np.float64)
    lengths = np.diff(block_starts(description.bit_count, block), append=description.bit_count)
    total = len(counts) + smooth
    mean = (counts.sum(axis=0) + smooth * lengths / 2) / total
    extremes = smooth * (mean**2 + (lengths - mean) ** 2) / 2
    return mean, (((counts - mean) ** 2).sum(axis=0) + extremes) / total


def block_criterion(first: Bits, second: Bits, block: int = 8, smooth: bool = True) -> np.ndarray:
    """(blocks,) lambda on the mean and variance of each block's popcount. With `block` 1 it is `bit_criterion`."""
    a, b = comparable(first, second)
    return criterion(*block_moments(a, block, smooth), *block_moments(b, block, smooth))


def z_scores(first: Bits, second: Bits) -> np.ndarray:
    """(n,) the two-proportion Z statistic of each bit, pooled by counts; 0 where both have the same constant."""
    a, b = comparable(first, second)
    pooled = (column_counts(a) + column_counts(b)) / (len(a) + len(b))
    spread = np.sqrt(pooled * (1 - pooled) * (1 / len(a) + 1 / len(b)))
    return np.divide(column_profile(a) - column_profile(b), spread, out=np.zeros_like(spread), where=spread > 0)


def significant_bits(first: Bits, second: Bits, alpha: float = 0.05) -> int:
    """How many bits differ by a two-sided Z-test at level `alpha`, each taken alone."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise ArgumentError(f"alpha must lie between 0 and 1, not {alpha!r}")
    return int(np.count_nonzero(np.abs(z_scores(first, second)) > -NormalDist().inv_cdf(alpha / 2)))


def z_threshold(first: Bits, second: Bits, alpha: float = 0.05) -> ZThreshold:
    """The threshold that as many values of lambda reach as the Z-test finds differing bits in this pair."""
    count = significant_bits(first, second, alpha)
    if not count:
        raise ArgumentError("the Z-test finds no differing bit in this pair; calibrate on two pictures that differ")
    return ZThreshold(float(np.sort(bit_criterion(first, second))[-count]), count)
