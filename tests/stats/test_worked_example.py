"""Four descriptors of four bits, small enough to work by hand."""

import numpy as np
from pytest import approx

from bitprint import stats

A = [[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [0, 1, 0, 1]]
B = [[0, 0, 1, 1], [1, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 0]]


def test_profiles():
    assert stats.column_profile(A) == approx([0.75, 0.75, 0.25, 0.25])
    assert stats.column_profile(B) == approx([0.25, 0.25, 0.75, 0.75])
    assert stats.row_profile(A) == approx([0.5, 0.25, 0.75, 0.5])
    assert stats.row_profile(B) == approx([0.5, 0.75, 0.75, 0])


def test_distances():
    assert [stats.relevance(A, B, block) for block in (1, 2, 4)] == approx([0.5, 0.5, 0])
    assert stats.row_distance(A, B) == approx(0.125)


def test_the_t_tests_see_nothing_although_every_bit_differs():
    assert stats.paired_t_test(A, B) == stats.two_sample_t_test(A, B) == stats.Significance(0, 1)


def test_centre():
    centre = stats.find_centre(A)
    assert stats.centre_distances(centre.plain, A) == approx([1, 1.5, 1.5, 2])
    assert (centre.threshold, centre.kept.tolist()) == (1.5, [True, True, True, False])
    assert centre.refined == approx([1, 2 / 3, 1 / 3, 0])
    assert stats.centre_distances(centre.refined, A) == approx([2 / 3, 1, 1, 8 / 3])


def test_criterion():
    assert stats.bit_criterion(A, B, smooth=False) == approx(np.full(4, 16 / 9))
    assert stats.profile_criterion([0.5, 0.2], [0.6, 0.8]) == approx([1.0209375, 2.44140625])
