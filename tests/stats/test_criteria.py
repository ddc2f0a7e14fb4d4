import numpy as np
import pytest
import scipy.stats
from pytest import approx

from bitprint import stats
from bitprint.errors import ArgumentError

RNG = np.random.default_rng(0)
A, B = (RNG.random((count, 64)) < RNG.uniform(0.3, 0.7, 64) for count in (200, 150))


def test_exact_values_at_constant_bits():
    assert stats.bit_criterion([[1, 1, 1], [1, 1, 1]], [[1, 0, 1], [1, 0, 0]], smooth=False).tolist() == [
        1,
        np.inf,
        np.inf,
    ]


def test_z_squared_is_scipys_chi_square():
    tables = [[[a.sum(), (~a).sum()], [b.sum(), (~b).sum()]] for a, b in zip(A.T, B.T, strict=True)]
    results = [scipy.stats.chi2_contingency(table, correction=False) for table in tables]
    assert stats.z_scores(A, B) ** 2 == approx([result.statistic for result in results])
    assert stats.significant_bits(A, B) == sum(result.pvalue < 0.05 for result in results)


def test_the_z_threshold_parts_its_own_pair_and_needs_one_that_differs():
    rule = stats.z_threshold(A, B)
    assert (stats.bit_criterion(A, B) >= rule.threshold).sum() == rule.bits == stats.significant_bits(A, B)
    assert rule.differ(A, B)
    assert not rule.differ(A[:100], A[100:])
    with pytest.raises(ArgumentError, match="no differing bit"):
        stats.z_threshold(A, A)


def test_single_and_block_forms():
    # Means 1 and 2 of four bits: variances 3/4 and 1, pooled 7/8 + 1/4.
    assert stats.single_criterion([[1, 0, 0, 0]], [[1, 1, 0, 0]]) == approx((9 / 8) ** 2 / 0.75)
    a, b = A[:, :8].sum(axis=1), B[:, :8].sum(axis=1)
    assert stats.block_criterion(A, B, 8, smooth=False)[0] == approx(
        stats.criterion(a.mean(), a.var(), b.mean(), b.var())
    )
