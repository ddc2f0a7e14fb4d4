import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.images.levels import histogram_of


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 3))
def test_a_histogram_against_numpy(width, height, step):
    grey = np.random.default_rng(0).integers(0, 256, (height * step, width * step), np.uint8)
    expected = np.bincount(grey[::step, ::step].ravel(), minlength=256)
    np.testing.assert_array_equal(histogram_of(grey, (width, height)), expected)
