"""The papers' tests. Each sees only a shift in the overall share of ones, and none sees which bits carry it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.stats.inputs import TIE, Bits, comparable
from bitprint.stats.profiles import column_profile, profile_pair, row_profile


@dataclass(frozen=True)
class Significance:
    """A test's statistic, and the chance of one as extreme if the test's hypothesis of no difference holds."""

    statistic: float
    p_value: float


NO_DIFFERENCE = Significance(0.0, 1.0)


def paired_t_test(first: Bits, second: Bits) -> Significance:
    """Student's two-sided test on p - p', bit by bit. Bits are correlated, so it raises many false alarms."""
    gaps = np.subtract(*profile_pair(first, second))
    if len(gaps) < 2:
        raise ArgumentError("the paired t-test needs descriptors of at least 2 bits")
    return _student(gaps.mean(), gaps.var(ddof=1) / len(gaps), len(gaps) - 1)


def two_sample_t_test(first: Bits, second: Bits) -> Significance:
    """Welch's two-sided test on the row profiles. Each input needs two descriptors."""
    w, x = map(row_profile, comparable(first, second, least=2))
    u, v = w.var(ddof=1) / len(w), x.var(ddof=1) / len(x)
    freedom = (u + v) ** 2 / (u**2 / (len(w) - 1) + v**2 / (len(x) - 1)) if u + v else 1
    return _student(w.mean() - x.mean(), u + v, freedom)


def friedman_test(references: Sequence[Bits]) -> Significance:
    """Friedman's test across the column profiles, with bits as blocks and corrected for ties.

    Unlike SciPy's it takes two references, for which it is the sign test.
    """
    from scipy import stats

    ranks = stats.rankdata([column_profile(description) for description in _several(references)], axis=0)
    centred = ranks - (len(ranks) + 1) / 2
    if not centred.any():
        return NO_DIFFERENCE
    statistic = float((len(ranks) - 1) * (centred.sum(axis=1) ** 2).sum() / (centred**2).sum())
    return Significance(statistic, float(stats.chi2.sf(statistic, len(ranks) - 1)))


def anova_test(references: Sequence[Bits]) -> Significance:
    """One-way analysis of variance across the row profiles."""
    from scipy import stats

    rows = [row_profile(description) for description in _several(references)]
    if not any(map(np.ptp, rows)):  # no variance within: any gap between is certain
        return Significance(math.inf, 0.0) if np.ptp(np.concatenate(rows)) else NO_DIFFERENCE
    statistic, p_value = map(float, stats.f_oneway(*rows))
    return Significance(statistic, p_value) if statistic > 0 else NO_DIFFERENCE  # rounding can go below zero


def kruskal_wallis_test(references: Sequence[Bits]) -> Significance:
    """The Kruskal-Wallis test across the row profiles, corrected for ties."""
    from scipy import stats

    rows = [row_profile(description) for description in _several(references)]
    return Significance(*map(float, stats.kruskal(*rows))) if np.ptp(np.concatenate(rows)) else NO_DIFFERENCE


def _several(references: Sequence[Bits]) -> list[Description]:
    if len(references) < 2:
        raise ArgumentError(f"a test across references needs at least two, not {len(references)}")
    return comparable(*references)


def _student(gap: float, variance: float, freedom: float) -> Significance:
    from scipy.special import stdtr  # loads in a fraction of the time of scipy.stats

    if variance <= TIE**2:
        return NO_DIFFERENCE if abs(gap) <= TIE else Significance(math.copysign(math.inf, gap), 0.0)
    t = float(gap / math.sqrt(variance))
    return Significance(t, float(2 * stdtr(freedom, -abs(t))))
