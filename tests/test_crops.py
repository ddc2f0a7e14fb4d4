import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bitprint
from bitprint.crops import straighten
from bitprint.errors import ArgumentError
from bitprint.images import load

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
BOX = np.array([(10, 5), (50, 5), (50, 35), (10, 35)])


@pytest.mark.parametrize("turns", range(4))
def test_a_box_gives_its_own_pixels_with_the_first_corner_at_the_top_left(turns):
    np.testing.assert_array_equal(straighten(PIXELS, np.roll(BOX, -turns, 0)), np.rot90(PIXELS[5:35, 10:50], turns))


def test_of_an_object_that_runs_off_the_photo_only_the_visible_part_is_kept():
    assert straighten(PIXELS, [(-176, 0), (80, 0), (80, 256), (-176, 256)]).shape == PIXELS.shape


@pytest.mark.parametrize("flipped", [False, True])
def test_a_crop_is_the_reference_at_the_photos_resolution(covers_gallery, cover, shoot, flipped):
    photo = load(shoot(cover(1), seed=3, height=600)[0]).rgb()[:, :: -1 if flipped else 1]
    cropped = bitprint.crop(photo, covers_gallery.recognize(photo, mirror=True).best)
    assert cropped.width / cropped.height == pytest.approx(360 / 480, abs=0.01)
    assert cropped.height == pytest.approx(600, rel=0.1)
    assert np.corrcoef(cv2.resize(np.asarray(cropped), (360, 480)).ravel(), cover(1).ravel())[0, 1] > 0.9


@pytest.mark.parametrize("corners", [None, "1,2", BOX[:3], BOX[[0, 2, 1, 3]], BOX * 0, BOX + 500, BOX * np.nan])
def test_corners_that_outline_nothing_are_refused(corners):
    with pytest.raises(ArgumentError, match="corners"):
        straighten(PIXELS, corners)


def test_no_match_is_a_clear_error():
    with pytest.raises(ArgumentError, match="takes a Match"):
        bitprint.crop(PIXELS, None)


@given(st.lists(st.floats(-30, 3000), min_size=8, max_size=8))
def test_any_outline_gives_a_bounded_picture_or_an_error(stretches):
    corners = BOX + np.reshape(stretches, (4, 2)) * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    try:
        assert 0 < straighten(PIXELS, corners).size < 3 * PIXELS.size
    except ArgumentError as error:
        assert "corners" in str(error)
