"""Each kernel of the native extractor against a plain version."""

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage

from bitprint import synthetic
from bitprint.features import affine, descriptor, gradients, peaks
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
    ties = (cell == cell[:, None]) & (abs(value - value[:, None]) < 1e-5 * value)
    assume(ties.sum() == len(value))  # the kernel ranks in float32
    rank = ((cell == cell[:, None]) & (value >= value[:, None])).sum(1)
    merit = dict(zip(y * width + x, value / rank**1.5, strict=True))
    found = peaks.find_peaks(level, DETECTOR) & 0xFFFFFFFF
    assert set(found) == set(merit)
    np.testing.assert_allclose([merit[place] for place in found], sorted(merit.values(), reverse=True), rtol=2e-3)


def test_a_blank_level_has_no_peaks():
    assert len(peaks.find_peaks(smooth(np.full((40, 40), 90, np.uint8)), DETECTOR)) == 0


def framed(level, count):
    found = peaks.find_peaks(level, DETECTOR)[:count]
    frames, rings = np.empty((len(found), affine.COLUMNS), np.float32), np.empty((len(found), 128), np.float32)
    affine.sample_rings(level, found, DETECTOR, frames, rings)
    places = frames[:, :2] @ [1, 1j]
    affine.fit_frames(rings, default_model().affine, np.ones((len(rings), 2), np.float32), frames)
    return places, rings, frames


def test_a_peak_is_placed_between_pixels():
    y, x = np.mgrid[:60, :60] - np.array([29.7, 30.3])[:, None, None]
    assert abs(framed((80 * np.exp(-(x * x + y * y) / 10)).astype(np.float32), 1)[0][0] - (30.3 + 29.7j)) < 0.1


@given(st.integers(0, 999), sides, sides)
def test_rings_and_frames(seed, height, width):
    level = smooth(noise(seed, height, width))
    places, rings, frames = framed(level, 20)
    around = places[:, None] + affine.RINGS
    plain = ndimage.map_coordinates(level, [around.imag, around.real], order=1, mode="nearest")
    evened = (plain - plain.mean(1, keepdims=True)) / np.hypot(plain.std(1, keepdims=True), affine.NOISE_LEVELS)
    np.testing.assert_allclose(rings, (0.5 + affine.SPREAD * evened).clip(0), atol=2e-3)

    outputs = quantised.run(default_model().affine, rings, 1).reshape(len(rings), affine.DIRECTIONS, affine.OUTPUTS)
    best = outputs[..., affine.FIT].argmax(1)
    _, along, across, zoom, turn, stretch, shear, _ = outputs[np.arange(len(best)), best].T
    facing = np.exp(2j * np.pi * best / affine.DIRECTIONS)
    axes = np.array([1 + stretch + 1j * shear, shear + 1j * (1 - stretch)]) * facing * np.exp(zoom + 1j * turn)
    np.testing.assert_allclose(frames[:, :2] @ [1, 1j], places + (along + 1j * across) * facing, atol=1e-3)
    np.testing.assert_allclose(frames[:, affine.AXES :].reshape(-1, 2, 2) @ [1, 1j], axes.T, atol=1e-4)
    np.testing.assert_allclose(1j * np.exp(1j * frames[:, affine.ANGLE]), axes[1] / abs(axes[1]), atol=1e-4)


@pytest.mark.parametrize(("degrees", "squash"), [(90, 1), (33, 1), (200, 1), (0, 0.75)])
def test_frames_follow_the_picture(degrees, squash):
    grey = to_grey(synthetic.artwork(3))[:360, :360]
    moving = cv2.getRotationMatrix2D((180, 180), degrees, 1) * [[squash], [1]]
    own, seen = (framed(smooth(one), 150)[2] for one in (grey, cv2.warpAffine(grey, moving, (360, 360))))
    gaps = np.linalg.norm(cv2.transform(own[None, :, :2], moving)[0][:, None] - seen[:, :2], axis=2)
    first, second = (gaps < 2).nonzero()
    turns = (own[first, 5:] @ moving[:, :2].T @ [1, 1j]) / (seen[second, 5:] @ [1, 1j])
    assert len(first) > 50
    assert np.mean(abs(np.angle(turns)) < 0.3) > 0.75


@given(st.integers(0, 999), st.floats(0, 49), st.floats(0, 49), st.lists(st.floats(-1.3, 1.3), min_size=4, max_size=4))
def test_pooling(seed, x, y, skew):
    axes = np.add(skew, [1.5, 0, 0, 1.5])
    level = smooth(noise(seed, 50, 50))
    down, along = (np.mgrid[:18, :18] - 8.5) * gradients.SPACING
    place = x + 1j * y + along * complex(*axes[:2]) + down * complex(*axes[2:])
    dy, dx = (
        d[1:-1, 1:-1] * 2
        for d in np.gradient(ndimage.map_coordinates(level, [place.imag, place.real], order=1, mode="nearest"))
    )
    directions = dx[..., None] * gradients.COSINES + dy[..., None] * gradients.SINES
    directions = (directions - gradients.OVERLAP * np.hypot(dx, dy)[..., None]).clip(0)
    plain = np.einsum("ay,bx,yxd->abd", gradients.SHARES, gradients.SHARES, directions).ravel()
    pooled, energy = np.empty((1, 128), np.float32), np.empty(1, np.float32)
    gradients.pool_gradients(level, np.float32([[x, y, 0, *axes]]), pooled, energy)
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
