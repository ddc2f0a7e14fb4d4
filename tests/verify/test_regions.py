import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bitprint.verify.regions import joined_to_rim, outlines_of


def test_nothing_marked_has_no_outline():
    assert outlines_of(np.zeros((3, 4), bool), np.eye(3), 10).shape == (0, 4, 2)


def test_marked_blocks_that_nearly_touch_share_an_outline():
    marked = np.zeros((9, 9), bool)
    marked[1, 1] = marked[1, 3] = marked[7, 7] = True
    first, second = outlines_of(marked, np.eye(3), 10).tolist()
    assert (first, second[::2]) == ([[10, 10], [40, 10], [40, 20], [10, 20]], [[70, 70], [80, 80]])


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 12))
def test_what_is_joined_to_the_rim_is_what_is_no_hole(seed, rows, columns):
    marked = np.random.default_rng(seed).random((rows, columns)) < 0.55
    np.testing.assert_array_equal(joined_to_rim(marked), ~ndimage.binary_fill_holes(~marked))
