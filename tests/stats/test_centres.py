import numpy as np
from pytest import approx

from bitprint import stats


def sample(seed, count=176):
    rng = np.random.default_rng(seed)
    return rng.random((count, 512)) < rng.uniform(0.2, 0.8, 512)


def test_the_refit_radius_leaves_a_quarter_of_the_votes_as_in_the_papers_table():
    bits = sample(0)
    centre = stats.find_centre(bits)
    refit, initial = (
        stats.centre_votes(centre.refined[None], [centre.radius(kind)], bits)[0] for kind in ("refit", "initial")
    )
    assert refit == 44
    assert initial >= 80


def test_competitive_votes_go_to_the_nearest_centre_alone():
    centres = np.array([stats.column_profile(sample(seed)) for seed in range(3)])
    far = np.full(3, np.inf)
    assert stats.centre_votes(centres, far, sample(1)).tolist() == [176] * 3
    assert stats.centre_votes(centres, far, sample(1), competitive=True).tolist() == [0, 176, 0]


def test_weights_follow_the_bits_that_vary_and_are_even_for_one_reference():
    centres = [stats.find_centre(bits) for bits in ([[1, 1, 0]], [[1, 0, 0]])]
    assert stats.bit_weights(centres) == approx([0, 3, 0])
    assert stats.bit_weights(centres[:1]) == approx([1, 1, 1])
    assert stats.centre_distances(np.array([1, 0.75, 1]), [[0, 0, 0]], np.array([0, 3, 0])) == approx([2.25])
