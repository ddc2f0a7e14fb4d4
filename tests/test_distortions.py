from dataclasses import replace

import numpy as np
import pytest

from bitprint import distortions
from bitprint.distortions import DISTORTIONS
from bitprint.errors import ArgumentError

GREY = np.full((200, 300), 128, np.uint8)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("shape", [(40, 60), (40, 60, 3), (1, 1), (1, 1, 3), (2, 500, 3)])
@pytest.mark.parametrize("name", DISTORTIONS)
def test_each_is_seeded_keeps_the_shape_and_spares_its_input(name, shape):
    pixels = rng().integers(0, 256, shape, np.uint8)
    pixels.flags.writeable = False
    distortion = DISTORTIONS[name]
    for level in (*distortion.levels, *distortion.limits):
        first, second = (distortion.apply(pixels, level, rng(3)) for _ in range(2))
        assert (first.shape, first.dtype) == (shape, np.uint8)
        assert np.array_equal(first, second)


@pytest.mark.parametrize("name", sorted(set(DISTORTIONS) - {"jpeg"}))
def test_the_mildest_level_changes_nothing_and_the_harshest_does(name):
    pixels, distortion = rng().integers(0, 256, (40, 60, 3), np.uint8), DISTORTIONS[name]
    assert np.array_equal(distortion.apply(pixels, distortion.levels[0], rng()), pixels)
    assert not np.array_equal(distortion.apply(pixels, distortion.levels[-1], rng()), pixels)


def test_gaussian_noise_has_its_sigma_in_every_channel_alike_and_clips():
    noisy = distortions.gaussian_noise(np.dstack([GREY] * 3), 20, rng())
    assert (noisy.mean(), noisy.std()) == pytest.approx((128, 20), abs=0.3)
    assert np.array_equal(noisy[..., 0], noisy[..., 2])
    assert (distortions.gaussian_noise(GREY + 127, 20, rng()) == 255).mean() == pytest.approx(0.51, abs=0.01)


def test_impulse_noise_draws_every_grey_level():
    noisy = distortions.impulse_noise(GREY, 0.3, rng())
    assert (noisy != 128).mean() == pytest.approx(0.3, abs=0.01)
    assert len(np.unique(noisy)) == 256


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_occlusion_covers_its_share(share):
    assert (distortions.occlude(GREY, share, rng()) != 128).mean() == pytest.approx(share, abs=0.01)


def test_turn_goes_anticlockwise_and_fills_with_the_ground():
    pixels = rng().integers(0, 256, (31, 31), np.uint8)
    assert np.array_equal(distortions.turn(pixels, 90), np.rot90(pixels))
    assert (distortions.turn(GREY, 30, 0.5) == 128).all()


def test_jpeg_keeps_colours():
    red = np.full((16, 16, 3), (200, 30, 30), np.uint8)
    assert np.abs(distortions.jpeg(red, 90).astype(int) - red).max() <= 3


@pytest.mark.parametrize("levels", [(), (-1,), (1.5,), (float("nan"),), ("0.5",)])
def test_levels_are_checked(levels):
    with pytest.raises(ArgumentError, match="impulse"):
        replace(DISTORTIONS["impulse"], levels=levels)
