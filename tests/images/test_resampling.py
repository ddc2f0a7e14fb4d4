import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.images import resize

SIDES = st.tuples(st.integers(1, 90), st.integers(1, 30))


@given(st.integers(0, 999), SIDES, SIDES)
def test_grey_pixels_are_resized_as_floats_are_and_then_rounded(seed, old, new):
    grey = np.random.default_rng(seed).integers(0, 256, old[::-1], np.uint8)
    new = max(new[0], old[0] // 2 + 1), new[1]  # one step, so one rounding
    resized = resize(grey, new)
    assert resized.dtype == np.uint8
    np.testing.assert_allclose(resized, cv2.resize(grey.astype("f4"), new), atol=1)


def test_white_stays_white():
    assert (resize(np.full((70, 99), 255, np.uint8), (71, 50)) == 255).all()
