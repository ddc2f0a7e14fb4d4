import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bitprint.verify.sampling import IDENTITY, no_flow, sampled


@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 3))
def test_sampling_against_a_plain_version(seed, rows, columns):
    rng = np.random.default_rng(seed)
    planes, flow = rng.uniform(0, 255, (2, 30, 40)).astype("f4"), rng.normal(0, 2, (rows, columns, 2)).astype("f4")
    homography = np.eye(3) + rng.normal(0, 0.1, (3, 3)) * [[1], [1], [0.01]]
    (y, x), moves = np.mgrid[: 8 * rows, : 8 * columns] + 0.5, cv2.resize(flow, (8 * columns, 8 * rows))
    u, v, depth = np.einsum("ij,jyx->iyx", homography, [x + moves[..., 0], y + moves[..., 1], np.ones_like(x)])
    plain = [
        ndimage.map_coordinates(one, [v / depth - 0.5, u / depth - 0.5], order=1, mode="nearest") for one in planes
    ]
    np.testing.assert_allclose(sampled(planes, homography, flow), plain, atol=0.03)


def test_one_pixel_fills_the_frame():
    np.testing.assert_array_equal(
        sampled(np.full((1, 1, 1), 5, "f4"), IDENTITY, no_flow((16, 8))), np.full((1, 8, 16), 5)
    )
