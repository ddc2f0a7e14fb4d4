import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.images import load
from bitprint.model import default_model
from bitprint.verify.frames import Frame
from bitprint.verify.planes import project, scaling, shift

TUNED = default_model().overlay
RAMPS = load(np.dstack([*np.mgrid[:251, :233][::-1], np.zeros((251, 233))]).astype(np.uint8))  # red is x, and green y
FRAME = Frame((24, 16), np.eye(3))


def centres(step):
    return (np.dstack(np.mgrid[: 16 // step, : 24 // step][::-1]).reshape(-1, 2) + 0.5) * step


@given(st.floats(0.3, 5), st.floats(-3, 3))
def test_each_pixel_comes_from_its_place_at_any_zoom(zoom, turn):
    rotation = np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    homography = shift(115, 125) @ rotation @ scaling(zoom) @ shift(-12, -8)
    places = project(homography, centres(1)) - 0.5
    np.testing.assert_allclose(FRAME.view(RAMPS, homography, TUNED).colour[:2].reshape(2, -1).T, places, atol=1.01)
    np.testing.assert_allclose(FRAME.pixels(RAMPS, homography, TUNED)[..., :2].reshape(-1, 2), places, atol=1.6)


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.floats(0, 400), st.floats(-0.1, 0.1))
def test_a_frame_that_is_off_the_picture_or_past_the_horizon_is_filled(across, down, zoom, tilt):
    homography = np.array([[zoom, 0, across], [0, zoom, down], [tilt, 0, 1]])
    assert np.isfinite(FRAME.view(RAMPS, homography, TUNED).detail).all()


def test_one_pixel_fills_the_frame():
    view = FRAME.view(load(np.full((1, 1), 5, np.uint8)), np.eye(3), TUNED)
    np.testing.assert_array_equal(view.colour, np.full((3, 16, 24), 5))


def test_the_squares_within_a_picture():
    homography = np.array([[1, 0.3, -5.1], [-0.2, 1, 0.2], [0.01, 0, 1]])
    places = project(homography, centres(4))
    np.testing.assert_array_equal(
        FRAME.within((13, 9), homography, 4).ravel(), ((places > 0) & (places < (13, 9))).all(1)
    )
