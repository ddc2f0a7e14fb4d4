from dataclasses import astuple

import numpy as np
import pytest
import scipy.stats
from pytest import approx

from bitprint import stats
from bitprint.errors import ArgumentError, FeaturelessError

ACROSS = [stats.friedman_test, stats.anova_test, stats.kruskal_wallis_test]


@pytest.mark.parametrize("seed", range(5))
def test_every_test_is_scipys(seed):
    rng = np.random.default_rng(seed)
    matrices = [rng.random((count, 486)) < rng.choice([0, 0.4, 0.6, 1], 486) for count in (20, 20, 35, 8)]
    columns, rows = [bits.mean(axis=0) for bits in matrices], [bits.mean(axis=1) for bits in matrices]
    for ours, theirs in [
        (stats.paired_t_test(*matrices[1:3]), scipy.stats.ttest_rel(*columns[1:3])),
        (stats.two_sample_t_test(*matrices[1:3]), scipy.stats.ttest_ind(*rows[1:3], equal_var=False)),
        (stats.friedman_test(matrices), scipy.stats.friedmanchisquare(*columns)),
        (stats.anova_test(matrices), scipy.stats.f_oneway(*rows)),
        (stats.kruskal_wallis_test(matrices), scipy.stats.kruskal(*rows)),
    ]:
        assert astuple(ours) == approx((theirs.statistic, theirs.pvalue))


@pytest.mark.filterwarnings("error")
def test_constant_inputs_give_certainty_where_scipy_gives_nan():
    ones, zeros = np.ones((4, 7)), np.zeros((5, 7))
    for test in (stats.paired_t_test, stats.two_sample_t_test):
        assert (test(ones, ones).p_value, test(ones, zeros).p_value) == (1, 0)
    for test in ACROSS:
        assert test([ones, ones, ones]).p_value == test([np.tri(7)] * 3).p_value == 1
        assert test([ones, zeros]).p_value < 0.01


def test_too_little_is_refused():
    for test in ACROSS:
        with pytest.raises(ArgumentError, match="at least two"):
            test([np.eye(4)])
    with pytest.raises(FeaturelessError):
        stats.two_sample_t_test(np.eye(4), np.eye(4)[:1])
