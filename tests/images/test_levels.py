import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.images.levels import histogram_of, histogram_of_ranges


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 3))
def test_a_histogram_against_numpy(width, height, step):
    grey = np.random.default_rng(0).integers(0, 256, (height * step, width * step), np.uint8)
    expected = np.bincount(grey[::step, ::step].ravel(), minlength=256)
    np.testing.assert_array_equal(histogram_of(grey, (width, height)), expected)


@given(st.integers(0, 999), st.integers(1, 20), st.integers(1, 150), st.sampled_from([1, 3, 9]))
def test_ranges_against_opencv(seed, height, width, side):
    grey = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    ranges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))[::2, ::2]
    np.testing.assert_array_equal(histogram_of_ranges(grey, side), np.bincount(ranges.ravel(), minlength=256))
