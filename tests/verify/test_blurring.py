import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.verify.blurring import averaged, blurred

SHAPES = st.tuples(st.integers(8, 20), st.integers(8, 80), st.sampled_from([(), (3,)]))


@given(SHAPES, st.sampled_from([0.1, 0.7, 1.25, 3]))
def test_blurs_against_opencv(shape, sigma):
    values = np.random.default_rng(0).integers(0, 256, (*shape[:2], *shape[2])).astype("f4")[:, ::-1]
    side = 2 * int(np.ceil(2.2 * sigma)) + 1
    np.testing.assert_allclose(blurred(values, sigma), cv2.GaussianBlur(values, (side, side), sigma), atol=1e-3)
    np.testing.assert_allclose(averaged(values, side), cv2.blur(values, (side, side)), atol=1e-3)


@given(st.integers(1, 4), st.integers(1, 4))
def test_an_even_picture_that_is_smaller_than_the_blur_stays_even(height, width):
    np.testing.assert_allclose(blurred(np.full((height, width), 77, "f4"), 9), 77, atol=1e-3)
