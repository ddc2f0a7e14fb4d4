"""The kernels that compare pixels, each against a plain version."""

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.model import default_model
from bitprint.verify import agreement, cells, flow, measurements, registration
from bitprint.verify.borders import bordered
from bitprint.verify.colour import OPPONENTS, preference, tones_of
from bitprint.verify.edges import edges_of
from bitprint.verify.lighting import lighting_of, opponents
from bitprint.verify.views import View, planes_of

MODEL = default_model()


@pytest.fixture(scope="module")
def small(cover):
    return lambda seed: cv2.resize(cover(seed), (96, 128), interpolation=cv2.INTER_AREA)


def block_means(values, side=8):
    return cv2.resize(values, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)


def view(pixels):
    return View.of(planes_of(pixels), MODEL.overlay)


def alike(first, second):
    maps = agreement.agreement_of(first, second, MODEL.overlay)
    return np.average(maps.alike, weights=maps.reference)


def opponents_of(pixels):
    planes = np.empty((3, pixels[..., 0].size), np.float32)
    opponents(planes_of(pixels.repeat(2, 0).repeat(2, 1)), 40.0, planes)
    return planes


def lighting(reference, photo):
    weights = np.full(reference[..., 0].size, 1 / reference[..., 0].size, np.float32)
    return lighting_of(opponents_of(reference), opponents_of(photo), weights, 0.3, 1e-6)


@pytest.mark.parametrize(("continued", "mode"), [(True, "edge"), (False, "constant")])
def test_borders(continued, mode):
    plane = np.random.default_rng(0).random((8, 16), np.float32)
    np.testing.assert_array_equal(numba.njit(bordered.py_func)(plane, 3, continued), np.pad(plane, 3, mode))


def test_correlation():
    fixed, moving = np.random.default_rng(0).normal(size=(2, 16, 24)).astype(np.float32)
    padded, scores = np.pad(moving, 3), np.empty((2, 3, 49), np.float32)
    numba.njit(flow._correlate.py_func)(fixed, padded, scores)
    plain = [block_means(fixed * padded[y : y + 16, x : x + 24]) for y in range(7) for x in range(7)]
    np.testing.assert_allclose(scores, np.dstack(plain), atol=1e-5)


def test_gradient_products():
    images, tensors = np.random.default_rng(0).normal(size=(2, 18, 26)).astype("f4"), np.empty((2, 3, 9), np.float32)
    numba.njit(agreement._sum_products.py_func)(*images, tensors)
    (py, px), (qy, qx) = ([d[1:-1, 1:-1] for d in np.gradient(image)] for image in images)
    plain = [px * px, px * py, py * py, qx * qx, qx * qy, qy * qy, px * qx, (px * qy + py * qx) / 2, py * qy]
    np.testing.assert_allclose(tensors, 2 * np.dstack([block_means(product) for product in plain]), atol=1e-5)


def test_the_summary():
    rng = np.random.default_rng(0)
    maps, (photo, reference), contrast = (
        rng.random((5, 5, 8), "f4"),
        rng.random((2, 40, 3), "f4"),
        rng.random((40, 64), "f4"),
    )
    first, second, same, cornered, both_ways = maps.reshape(5, -1)
    found = measurements._summarise(
        agreement.Agreement(*maps), np.ones((5, 8), bool), photo, reference, contrast, np.empty(40, "f4")
    )
    contradiction = np.minimum(first, second) @ (1 - same) ** 2 / second.sum()
    np.testing.assert_allclose(
        found[:4], [cornered @ both_ways / cornered.sum(), second @ same, cornered @ both_ways, contradiction], 1e-4
    )
    assert found[5] == pytest.approx(second * same @ block_means(contrast).ravel() / (second @ same + 0.1) / 20, 1e-4)
    light = np.cov(photo[:, 2], reference[:, 2], aweights=(second + 0.2) * (1.02 - same))
    assert found[6] == pytest.approx(light[0, 1] / np.sqrt(light[0, 0] * light[1, 1]), abs=1e-3)


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 4))
def test_edges(seed, rows, columns):
    images = np.random.default_rng(seed).uniform(0, 255, (2, 8 * rows, 8 * columns)).astype(np.float32)
    a, b = (np.array(np.gradient(np.pad(image, 1, "edge")))[:, 1:-1, 1:-1] for image in images)
    plain = [block_means((x * y).sum(0), 4) for x, y in ((a, a), (b, b), (a, b))]
    plain += [extreme(image.reshape(2 * rows, 4, -1, 4), (1, 3)) for image in images for extreme in (np.min, np.max)]
    np.testing.assert_allclose(edges_of(*images), plain, rtol=1e-3, atol=0.01)


def test_a_view_and_its_tones(small):
    tuned, grey, found = MODEL.overlay, small(0).astype("f4") @ np.float32([0.25, 0.5, 0.25]), view(small(0))
    band = cv2.GaussianBlur(grey, (5, 5), tuned.fine_sigma_px) - cv2.GaussianBlur(grey, (11, 11), tuned.coarse_sigma_px)
    power = cv2.blur(band**2, (tuned.surround_px,) * 2)
    contrast = np.sqrt(power + (tuned.faint_share * power.mean() ** 0.5 + tuned.grain_levels) ** 2)
    np.testing.assert_allclose([found.detail, found.contrast], [band / contrast, contrast], atol=1e-3)
    tones = np.log(block_means(small(0).astype("f4")).reshape(-1, 3) + MODEL.colour.flare_levels) @ OPPONENTS
    np.testing.assert_allclose(tones_of(found, MODEL.colour), tones, atol=1e-4)


@pytest.mark.parametrize("gain", [1, 0.3, -1])
def test_registration_finds_a_shift_through_a_change_of_light(small, gain):
    grey, moves = small(0)[..., 1], np.zeros((8, 6, 2), np.float32)
    fixed = registration.Source(grey, np.eye(3), (96, 128), 1)
    moving = registration.Source(
        grey * np.float32(gain) + 60, np.array([[1, 0, 0.8], [0, 1, -0.6], [0, 0, 1]]), (96, 128), 1
    )
    _, found = registration.register(fixed.in_frame(1), moving, 1, moves, MODEL)
    np.testing.assert_allclose(np.median(found, (0, 1)), (-0.8, 0.6), atol=0.12)


def test_opponents(small):
    red, green, blue = small(0).reshape(-1, 3).T.astype(float)
    chroma = np.array([0.71 * (red - blue), 0.41 * (2 * green - red - blue)]) / ((red + green + blue) / 3 + 40)
    np.testing.assert_allclose(opponents_of(small(0)), [(red + 2 * green + blue) / 1020, *chroma], atol=1e-5)


def test_lighting_against_least_squares(small):
    photo = (small(0) * [0.9, 0.75, 0.6] + 20).astype(np.uint8)
    own, seen, found = opponents_of(small(0)), opponents_of(photo), lighting(small(0), photo)
    np.testing.assert_allclose((found.gain, found.offset), np.polyfit(own[0], seen[0], 1), atol=2e-3)
    cast, tint = np.array([[found.warm_cast], [found.green_cast]]), np.array([[found.warm_tint], [found.green_tint]])
    left = seen[1:] - found.saturation * own[1:] - cast - tint * (own[0] - 0.5)
    assert found.residual == pytest.approx(np.sqrt((left**2).sum(0).mean()), abs=2e-3)


def test_a_lamp_and_a_grey_copy_are_explained_and_turned_hues_are_not(small):
    grey = small(0).mean(2, keepdims=True).repeat(3, 2).astype(np.uint8)
    assert lighting(small(0), (small(0) * [1, 0.85, 0.7]).astype(np.uint8)).residual < 0.07
    assert lighting(small(0), grey).residual < 0.01
    assert lighting(small(0), small(0)[..., [1, 2, 0]]).residual > 0.2


def test_cell_values(small):
    rng, grey = np.random.default_rng(0), small(0)[:16, :40, 1].astype(np.float32)
    edges, details = edges_of(grey, grey[::-1] * 0.5), rng.normal(size=(2, 8, 20)).astype(np.float32)
    colours, seen = small(0)[:4, :10], rng.random((4, 10)) < 0.8
    planes, values = opponents_of(colours), np.zeros((2, 5, 2, 2, cells.VALUES), np.float32)
    light, still, line = lighting(colours, colours), np.zeros((2, 5, 2), "f4"), np.empty((cells.VALUES, 10), "f4")
    cells._fill(edges, 0.5, *details, planes, planes, light, ~seen, still, seen, line, values)
    grid = values.swapaxes(1, 2).reshape(4, 10, -1)
    correlation = 2 * edges.both / np.sqrt((edges.first + 1) * (4 * edges.second + 1))
    common = 4 * block_means(details[0] * details[1], 2)
    np.testing.assert_allclose(grid[..., cells.CORRELATION], correlation * seen, atol=1e-4)
    np.testing.assert_allclose(grid[..., cells.COMMON_SHAPES], common / (abs(common) + 3) * seen, atol=1e-4)
    np.testing.assert_allclose(
        grid[..., [cells.CHROMA_CHANGE, cells.CHROMA_ACROSS, cells.MEAN_CHANGE, cells.STRAIN]], 0, atol=0.03
    )
    np.testing.assert_array_equal(grid[..., cells.SEEN], seen)


def test_shade_leaves_agreement_and_another_picture_has_none(small):
    shaded = (small(0) * np.linspace(0.3, 1, 96)[:, None]).astype(np.uint8)
    assert alike(view(shaded), view(small(0))) > 0.95
    other = view(small(1))
    assert alike(other, flow.bend(other, view(small(0)), MODEL.overlay)[0]) < 0.1


def test_bending_follows_a_curve(small):
    y, x = np.mgrid[:128, :96].astype(np.float32)
    curved = view(cv2.remap(small(0), x + 3 * np.sin(x / 20), y + 3 * np.cos(x / 25), cv2.INTER_LINEAR))
    assert alike(curved, view(small(0))) < 0.3
    assert alike(curved, flow.bend(curved, view(small(0)), MODEL.overlay)[0]) > 0.8


def test_colour_is_judged_through_a_cast(small):
    first, second = small(0), small(0).copy()
    second[:60] = second[:60, :, ::-1]
    a, b, photo = (
        tones_of(view(pixels), MODEL.colour) for pixels in (first, second, (first * [0.9, 0.8, 0.6]).astype(np.uint8))
    )
    weights = np.ones(len(a), np.float32)
    assert preference(photo, a, b, weights, MODEL.colour) == -preference(photo, b, a, weights, MODEL.colour) > 0.6
    assert preference(photo, a, a, weights, MODEL.colour) == 0
