"""The papers' mathematics: Descriptions, or matrices of bits, to profiles, centres, distances and tests.

Every function takes descriptors of any width, unequal numbers of them, and constant bits.
The searches that need compiled code are in `bitprint.stats.nearest` and `bitprint.stats.voting`.
"""

from bitprint.stats.centres import Centre, bit_weights, centre_distances, centre_votes, find_centre
from bitprint.stats.criteria import (
    ZThreshold,
    bit_criterion,
    block_criterion,
    block_moments,
    criterion,
    equivalent_bits,
    median_criterion,
    profile_criterion,
    significant_bits,
    single_criterion,
    single_moments,
    z_scores,
    z_threshold,
)
from bitprint.stats.histograms import block_histograms, histogram_distance, histogram_signature
from bitprint.stats.levels import (
    block_sizes,
    block_sums,
    hierarchy,
    informative_bits,
    relevance,
    thinned,
    walsh_hadamard,
)
from bitprint.stats.likelihood import binomial_log_likelihood, log_likelihood, log_odds
from bitprint.stats.permutation import permutation_test
from bitprint.stats.profiles import (
    column_counts,
    column_profile,
    profile_distance,
    row_distance,
    row_profile,
    row_signature,
    sampling_noise,
    smoothed_profile,
)
from bitprint.stats.significance import (
    Significance,
    anova_test,
    friedman_test,
    kruskal_wallis_test,
    paired_t_test,
    two_sample_t_test,
)

__all__ = [
    "Centre",
    "Significance",
    "ZThreshold",
    "anova_test",
    "binomial_log_likelihood",
    "bit_criterion",
    "bit_weights",
    "block_criterion",
    "block_histograms",
    "block_moments",
    "block_sizes",
    "block_sums",
    "centre_distances",
    "centre_votes",
    "column_counts",
    "column_profile",
    "criterion",
    "equivalent_bits",
    "find_centre",
    "friedman_test",
    "hierarchy",
    "histogram_distance",
    "histogram_signature",
    "informative_bits",
    "kruskal_wallis_test",
    "log_likelihood",
    "log_odds",
    "median_criterion",
    "paired_t_test",
    "permutation_test",
    "profile_criterion",
    "profile_distance",
    "relevance",
    "row_distance",
    "row_profile",
    "row_signature",
    "sampling_noise",
    "significant_bits",
    "single_criterion",
    "single_moments",
    "smoothed_profile",
    "thinned",
    "two_sample_t_test",
    "walsh_hadamard",
    "z_scores",
    "z_threshold",
]
