import cv2
import numpy as np
import pytest

from bitprint.verify import agreement, clues, flow
from bitprint.verify.colour import preference, tones_of
from bitprint.verify.views import View, block_means


@pytest.fixture(scope="module")
def small(cover):
    return lambda seed: cv2.resize(cover(seed), (96, 128), interpolation=cv2.INTER_AREA)


def alike(first, second):
    maps = agreement.agreement(first, second)
    return np.average(maps[agreement.ALIKE], weights=maps[agreement.SECOND])


def test_correlation_against_a_plain_version():
    fixed, moving = np.random.default_rng(0).normal(size=(2, 16, 24)).astype(np.float32)
    padded, scores = np.pad(moving, 3), np.empty((2, 3, 49), np.float32)
    flow._correlate(fixed, padded, scores)
    plain = [block_means(fixed * padded[y : y + 16, x : x + 24]) for y in range(7) for x in range(7)]
    np.testing.assert_allclose(scores, np.dstack(plain), atol=1e-5)


def test_gradient_products_against_a_plain_version():
    images, tensors = (
        np.random.default_rng(0).normal(size=(2, 18, 26)).astype(np.float32),
        np.empty((2, 3, 9), np.float32),
    )
    agreement._sum_products(*images, tensors)
    (py, px), (qy, qx) = ([d[1:-1, 1:-1] for d in np.gradient(image)] for image in images)
    plain = [px * px, px * py, py * py, qx * qx, qx * qy, qy * qy, px * qx, (px * qy + py * qx) / 2, py * qy]
    np.testing.assert_allclose(tensors, 2 * np.dstack([block_means(product) for product in plain]), atol=1e-5)


def test_the_summary_against_a_plain_version():
    rng = np.random.default_rng(0)
    maps, (photo, reference), contrast = rng.random((5, 40), "f4"), rng.random((2, 40, 3), "f4"), rng.random(40, "f4")
    first, second, same, cornered, both_ways = maps
    out = np.zeros(8)
    clues._summarise(maps, np.ones(40, bool), photo, reference, contrast, out)
    contradiction = np.minimum(first, second) @ (1 - same) ** 2 / second.sum()
    np.testing.assert_allclose(out[:4], [cornered @ both_ways / cornered.sum(), second @ same, contradiction, 1], 1e-4)
    light = np.cov(photo[:, 2], reference[:, 2], aweights=(second + 0.2) * (1.02 - same))
    assert out[6] == pytest.approx(light[0, 1] / np.sqrt(light[0, 0] * light[1, 1]), abs=1e-3)


def test_shade_leaves_agreement_and_another_picture_has_none(small):
    shaded = (small(0) * np.linspace(0.3, 1, 96)[:, None]).astype(np.uint8)
    assert alike(View.of(shaded), View.of(small(0))) > 0.95
    other = View.of(small(1))
    assert alike(other, flow.bend(other, View.of(small(0)), 3)) < 0.1


def test_bending_follows_a_curve(small):
    y, x = np.mgrid[:128, :96].astype(np.float32)
    curved = View.of(cv2.remap(small(0), x + 3 * np.sin(x / 20), y + 3 * np.cos(x / 25), cv2.INTER_LINEAR))
    assert alike(curved, View.of(small(0))) < 0.3
    assert alike(curved, flow.bend(curved, View.of(small(0)), 3)) > 0.8


def test_colour_is_judged_through_a_cast(small):
    first, second = small(0), small(0).copy()
    second[:60] = second[:60, :, ::-1]
    a, b, photo = (tones_of(View.of(pixels)) for pixels in (first, second, (first * [0.9, 0.8, 0.6]).astype(np.uint8)))
    weights = np.ones(len(a), np.float32)
    assert preference(photo, a, b, weights) == -preference(photo, b, a, weights) > 0.6
    assert preference(photo, a, a, weights) == 0
