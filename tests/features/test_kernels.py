"""Each kernel of the native extractor against a plain version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bitprint.features import descriptor, gradients, orientation, peaks
from bitprint.features.smoothing import smooth
from bitprint.images import to_grey
from bitprint.jit import quantised
from bitprint.model import default_model

DETECTOR = default_model().detector
sides = st.integers(20, 130)


def noise(seed, height, width):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


@given(st.integers(0, 999), sides, sides)
def test_smoothing(seed, height, width):
    grey, taps = noise(seed, height, width), np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256
    plain = ndimage.convolve(grey.astype(float), np.outer(taps, taps), mode="nearest")
    np.testing.assert_allclose(smooth(grey), plain, atol=1e-3)


@given(st.integers(0, 999), sides, sides)
def test_peaks_are_the_ranked_maxima(seed, height, width):
    level = smooth(noise(seed, height, width))
    xx, yy = (ndimage.convolve1d(level.astype(float), [1, -2, 1], axis) for axis in (1, 0))
    xy = np.gradient(np.gradient(level.astype(float), axis=0), axis=1)
    response = xx * yy - xy**2 - DETECTOR.edge_penalty * (xx + yy) ** 2
    is_peak = (response == ndimage.maximum_filter(response, 3)) & (response > DETECTOR.least_response)
    y, x = np.nonzero(is_peak[3:-3, 3:-3]) + np.array([[3], [3]])
    cell, value = y // DETECTOR.cell_px * 99 + x // DETECTOR.cell_px, response[y, x]
    rank = ((cell == cell[:, None]) & (value >= value[:, None])).sum(1)
    merit = dict(zip(y * width + x, value / rank**1.5, strict=True))
    found = peaks.find_peaks(level, DETECTOR) & 0xFFFFFFFF
    assert set(found) == set(merit)
    np.testing.assert_allclose([merit[place] for place in found], sorted(merit.values(), reverse=True), rtol=2e-3)


def test_a_blank_level_has_no_peaks():
    assert len(peaks.find_peaks(smooth(np.full((40, 40), 90, np.uint8)), DETECTOR)) == 0


@pytest.mark.parametrize("angle", np.linspace(0.1, 6.2, 9))
def test_a_blob_on_a_slope_is_placed_and_faces_uphill(angle):
    y, x = np.mgrid[:60, :60] - np.array([29.7, 30.3])[:, None, None]
    level = (8 * np.exp(-(x * x + y * y) / 10) + 4 * (x * np.cos(angle) + y * np.sin(angle))).astype(np.float32)
    frames = np.empty((1, 3), np.float32)
    orientation.orient(level, peaks.find_peaks(level, DETECTOR)[:1], DETECTOR, frames)
    np.testing.assert_allclose(frames[0, :2], (30.3, 29.7), atol=0.1)
    assert np.cos(frames[0, 2] - angle) > np.cos(0.06)


@given(st.integers(0, 999), st.floats(0, 49), st.floats(0, 49), st.floats(0, 6.3))
def test_pooling(seed, x, y, angle):
    level = smooth(noise(seed, 50, 50))
    down, along = (np.mgrid[:18, :18] - 8.5) * gradients.SPACING
    place = x + 1j * y + (along + 1j * down) * np.exp(1j * angle)
    dy, dx = (
        d[1:-1, 1:-1] * 2
        for d in np.gradient(ndimage.map_coordinates(level, [place.imag, place.real], order=1, mode="nearest"))
    )
    directions = dx[..., None] * gradients.COSINES + dy[..., None] * gradients.SINES
    directions = (directions - gradients.OVERLAP * np.hypot(dx, dy)[..., None]).clip(0)
    plain = np.einsum("ay,bx,yxd->abd", gradients.SHARES, gradients.SHARES, directions).ravel()
    pooled, energy = np.empty((1, 128), np.float32), np.empty(1, np.float32)
    gradients.pool_gradients(level, np.float32([[x, y, angle]]), pooled, energy)
    np.testing.assert_allclose(pooled[0] ** 2, plain / plain.sum(), atol=1e-4)
    assert energy[0] == pytest.approx(plain.sum(), rel=1e-3)


@pytest.mark.parametrize("count", [0, 1, 2, 57])
def test_bits_are_the_signs_of_the_network_and_weights_follow_their_sizes(count):
    pooled, network = np.random.default_rng(count).random((count, 128), "f4") / 6, default_model().descriptor
    sides = quantised.run(network, pooled, descriptor.LARGEST_GRADIENT)
    unpacked = np.unpackbits(descriptor.to_words(pooled, network).view(np.uint8), axis=1, bitorder="little")
    bits, low, high = np.split(unpacked, [256, 384], axis=1)
    steps = abs(sides[:, :128]) / (descriptor.WEIGHT_STEP * abs(sides).mean(1, keepdims=True))
    np.testing.assert_array_equal(bits, sides > 0)
    np.testing.assert_allclose(low + 2 * high, steps.clip(0, 3), atol=0.501)


def test_grey_is_the_same_in_either_order():
    rgb = np.random.default_rng(0).integers(0, 256, (9, 37, 3), np.uint8)
    np.testing.assert_array_equal(to_grey(rgb), (rgb @ np.array([1, 2, 1]) + 2) // 4)
    np.testing.assert_array_equal(to_grey(rgb), to_grey(rgb[..., ::-1]))
