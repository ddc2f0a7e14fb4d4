"""What holds for any two matrices of bits: any width, unequal counts, constant bits."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from bitprint import Description, stats
from bitprint.errors import ArgumentError, FeaturelessError

quick = settings(derandomize=True, max_examples=40, deadline=None)
DISTANCES = [stats.profile_distance, stats.row_distance, stats.histogram_distance, stats.relevance]
PAIRWISE = [
    *DISTANCES,
    stats.bit_criterion,
    stats.block_criterion,
    stats.single_criterion,
    stats.z_scores,
    stats.log_likelihood,
    stats.binomial_log_likelihood,
    stats.paired_t_test,
    stats.two_sample_t_test,
    stats.permutation_test,
]


@st.composite
def pairs(draw):
    rng, width = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([2, 7, 16, 256, 486]))
    return [rng.random((draw(st.integers(2, 30)), width)) < rng.choice([0, 0.3, 0.6, 1], width) for _ in range(2)]


@quick
@given(pairs())
def test_distances_are_symmetric_bounded_and_blind_to_row_order(pair):
    a, b = pair
    for distance in DISTANCES:
        assert 0 <= distance(a, b) == approx(distance(b, a))
        assert distance(a, b) <= 1 + 1e-12
        assert distance(a, np.tile(a[::-1], (2, 1))) == approx(0)


@quick
@given(pairs())
def test_levels_fall_from_the_profile_distance_to_the_gap_in_the_share_of_ones(pair):
    a, b = pair
    levels = [stats.relevance(a, b, block) for block in stats.block_sizes(a.shape[1])]
    assert levels[0] == approx(stats.profile_distance(a, b)) == approx(stats.histogram_distance(a, b, 1))
    assert (np.diff(levels) <= 1e-12).all()
    assert levels[-1] == approx(abs(a.mean() - b.mean()))
    assert [sums.sum() for sums in stats.hierarchy(stats.column_counts(a)).values()] == [a.sum()] * len(levels)
    assert stats.relevance(a, b, thin=4) == approx(stats.profile_distance(a[:, ::4], b[:, ::4]))


@quick
@given(pairs(), st.sampled_from([None, 1, 5, 128]))
def test_row_distance_is_scipys_wasserstein_distance(pair, block):
    a, b = pair
    parts = [slice(start, start + (block or 512)) for start in range(0, a.shape[1], block or 512)]
    expected = np.mean([scipy.stats.wasserstein_distance(a[:, part].mean(1), b[:, part].mean(1)) for part in parts])
    assert stats.row_distance(a, b, block) == approx(expected)


@quick
@given(pairs(), st.sampled_from([3, 8, 11]))
def test_histograms_count_each_blocks_value(pair, block):
    a = pair[0]
    for histogram, start in zip(stats.block_histograms(a, block), range(0, a.shape[1], block), strict=True):
        part = a[:, start : start + block]
        assert np.allclose(
            histogram * len(a), np.bincount(part @ (1 << np.arange(part.shape[1])), minlength=1 << block)
        )


@quick
@given(pairs())
def test_criteria_are_finite_symmetric_and_agree_with_one_another(pair):
    a, b = pair
    values = stats.bit_criterion(a, b)
    assert ((values >= 1) & np.isfinite(values)).all()
    assert np.allclose(values, stats.bit_criterion(b, a))
    assert np.allclose(values, stats.block_criterion(a, b, 1))
    assert np.allclose(stats.bit_criterion(a, b, smooth=False), stats.block_criterion(a, b, 1, smooth=False))
    median = stats.median_criterion(values)
    assert stats.equivalent_bits(values, median - 1e-6) < len(values) / 2 <= stats.equivalent_bits(values, median)


@quick
@given(pairs())
def test_likelihoods_are_scipys(pair):
    a, b = pair
    p = stats.smoothed_profile(a)
    assert stats.log_likelihood(a, b) == approx(scipy.stats.bernoulli.logpmf(b, p).sum(axis=1).mean())
    assert stats.binomial_log_likelihood(a, b) == approx(scipy.stats.binom.logpmf(b.sum(axis=0), len(b), p).sum())


@quick
@given(pairs())
def test_distance_to_the_centre_is_the_mean_hamming_distance(pair):
    a, b = pair
    assert stats.centre_distances(stats.column_profile(a), b) == approx((a[:, None] != b).sum(axis=2).mean(axis=0))


@pytest.mark.parametrize("function", PAIRWISE)
def test_inputs_that_cannot_be_compared_are_refused(function):
    bits = np.eye(8)
    with pytest.raises(FeaturelessError):
        function(bits, bits[:0])
    with pytest.raises(ArgumentError, match="4 and 8 bits"):
        function(bits, bits[:, :4])
    with pytest.raises(ArgumentError, match="zeros and ones"):
        function(bits, bits * 2)
    native, orb = (Description(np.zeros((3, 32), np.uint8), 256, detector=name) for name in ("native", "orb"))
    with pytest.raises(ArgumentError, match="native and orb"):
        function(native, orb)
