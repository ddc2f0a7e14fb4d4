"""The model in which each bit is set independently, with the probability that a reference's profile gives it."""

import numpy as np

from bitprint.stats.inputs import Bits, comparable
from bitprint.stats.profiles import column_counts, column_profile, smoothed_profile


def log_odds(reference: Bits) -> tuple[np.ndarray, float]:
    """Slopes (n,) and an offset: a descriptor z has the log-probability z . slopes + offset under the reference."""
    p = smoothed_profile(reference)
    return np.log(p) - np.log1p(-p), float(np.log1p(-p).sum())


def log_likelihood(reference: Bits, query: Bits) -> float:
    """The mean log-probability of the query's descriptors. Real bits are correlated: it ranks, and is no chance."""
    model, sample = comparable(reference, query)
    slopes, offset = log_odds(model)
    return float(column_profile(sample) @ slopes + offset)


def binomial_log_likelihood(reference: Bits, query: Bits) -> float:
    """The log-probability of the query's column counts, each binomial. It ranks references as `log_likelihood` does."""
    from scipy.special import betaln

    model, sample = comparable(reference, query)
    s, h = len(sample), column_counts(sample)
    log_coefficients = -np.log(s + 1) - betaln(s - h + 1, h + 1)
    return float(s * log_likelihood(model, sample) + log_coefficients.sum())
