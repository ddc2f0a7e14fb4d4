import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bitprint.verify.sampling import IDENTITY, sampled, sampled_flat


def plainly_sampled(planes, homography, flow):
    height, width = 8 * flow.shape[0], 8 * flow.shape[1]
    (y, x), moves = np.mgrid[:height, :width] + 0.5, cv2.resize(flow, (width, height))
    u, v, depth = np.einsum("ij,jyx->iyx", homography, [x + moves[..., 0], y + moves[..., 1], np.ones_like(x)])
    return [ndimage.map_coordinates(one, [v / depth - 0.5, u / depth - 0.5], order=1, mode="nearest") for one in planes]


@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 3))
def test_sampling_against_a_plain_version(seed, rows, columns):
    rng = np.random.default_rng(seed)
    planes, flow = rng.uniform(0, 255, (2, 30, 40)).astype("f4"), rng.normal(0, 2, (rows, columns, 2)).astype("f4")
    affine = np.eye(3) + rng.normal(0, 0.1, (3, 3)) * [[1], [1], [0]]
    np.testing.assert_allclose(sampled(planes, affine, flow), plainly_sampled(planes, affine, flow), atol=0.03)


@given(st.floats(0, 0.003), st.floats(0, 0.003))
def test_perspective_is_followed_to_a_tenth_of_a_pixel(across, down):
    ramps, flow = np.mgrid[:200, :200].astype("f4"), np.zeros((24, 24, 2), "f4")
    homography = np.array([[1, 0, 0], [0, 1, 0], [across, down, 1]])
    np.testing.assert_allclose(sampled(ramps, homography, flow), plainly_sampled(ramps, homography, flow), atol=0.1)


@given(st.integers(0, 999), st.integers(2, 60), st.floats(-0.5, 2.5), st.floats(-1, 4), st.sampled_from([0, 0, 0.1]))
def test_sampling_with_no_flow_against_a_plain_version(seed, width, across, down, shear):
    rng = np.random.default_rng(seed)
    planes, (left, top) = rng.uniform(0, 255, (2, 21, width)).astype("f4"), rng.normal(0, 10, 2)
    affine = np.array([[across, shear, left], [0, down, top], [0, 0, 1]])
    plain = plainly_sampled(planes, affine, np.zeros((2, 3, 2), "f4"))
    np.testing.assert_allclose(sampled_flat(planes, affine, (24, 16)), plain, atol=0.05)


def test_a_single_row_is_refused_and_not_read_past():
    with pytest.raises(ValueError, match="pixels to sample between"):
        sampled_flat(np.ones((1, 1, 5), "f4"), IDENTITY, (16, 8))
