import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.verify.blurring import averaged, blurred

SHAPES = st.tuples(st.integers(8, 20), st.integers(8, 80), st.sampled_from([(), (3,)]))


@given(SHAPES, st.sampled_from([0.1, 0.7, 1.25, 3]), st.sampled_from([np.uint8, np.float32]))
def test_blurs_against_opencv(shape, sigma, kind):
    values = np.random.default_rng(0).integers(0, 256, (*shape[:2], *shape[2])).astype(kind)[:, ::-1]
    side, floats = 2 * int(np.ceil(2.2 * sigma)) + 1, values.astype(np.float32)
    np.testing.assert_allclose(blurred(values, sigma), cv2.GaussianBlur(floats, (side, side), sigma), atol=1e-3)
    np.testing.assert_allclose(averaged(values, side), cv2.blur(floats, (side, side)), atol=1e-3)


@given(st.integers(1, 4), st.integers(1, 4))
def test_an_even_picture_that_is_smaller_than_the_blur_stays_even(height, width):
    np.testing.assert_allclose(blurred(np.full((height, width), 77, np.uint8), 9), 77, atol=1e-3)
