import numpy as np
import scipy.stats
from pytest import approx

from bitprint import Description, stats


def clustered(rng):
    """30 corners, each found 6 times with nearly the same bits."""
    bits = np.repeat(rng.random((30, 64)) < 0.5, 6, axis=0) ^ (rng.random((180, 64)) < 0.05)
    return Description.from_bits(bits, np.repeat(rng.uniform(0, 600, (30, 2)), 6, axis=0))


def test_it_agrees_with_scipys_exact_enumeration():
    bits = np.random.default_rng(1).random((11, 16)) < 0.5
    exact = scipy.stats.permutation_test(
        (np.arange(5), np.arange(5, 11)), lambda x, y: stats.profile_distance(bits[x], bits[y]), alternative="greater"
    )
    ours = stats.permutation_test(bits[:5], bits[5:], permutations=50_000)
    assert (ours.statistic, ours.p_value) == (approx(exact.statistic), approx(exact.pvalue, abs=0.01))


def test_dealing_cells_holds_the_level_where_dealing_descriptors_does_not():
    rng = np.random.default_rng(0)
    pairs = [(clustered(rng), clustered(rng)) for _ in range(200)]
    assert np.mean([stats.permutation_test(a, b, 99).p_value <= 0.05 for a, b in pairs]) <= 0.08
    assert np.mean([stats.permutation_test(a.bits, b.bits, 99).p_value <= 0.05 for a, b in pairs[:20]]) > 0.9


def test_it_sees_the_shuffled_bits_that_the_t_test_cannot():
    bits = np.random.default_rng(0).random((200, 64)) < np.linspace(0.3, 0.7, 64)
    assert stats.paired_t_test(bits, bits[:, ::-1]).p_value == approx(1)
    assert stats.permutation_test(bits, bits[:, ::-1]).p_value == 0.001
    assert stats.permutation_test(bits, bits).p_value == 1
