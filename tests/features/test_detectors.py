import numpy as np
import pytest

import bitprint
from bitprint.features.keypoints import Keypoints
from bitprint.features.native import Pyramid
from bitprint.images import load
from bitprint.model import default_model

BITS = {"native": 256, "orb": 256, "brisk": 512, "akaze": 486}


@pytest.mark.parametrize("detector", BITS)
@pytest.mark.parametrize("shape", [(1, 1), (300, 300), (3, 900)])
def test_nothing_to_describe(detector, shape):
    description = bitprint.describe(np.zeros(shape, np.uint8), detector)
    assert description.bits.shape == (0, BITS[detector])


@pytest.mark.parametrize("detector", BITS)
def test_a_turned_picture_has_the_same_descriptors_at_turned_places(detector, cover):
    a, b = bitprint.describe(cover(0), detector, 200), bitprint.describe(np.rot90(cover(0)), detector, 200)
    assert a.bits.shape == (200, BITS[detector])
    nearest = (a.bits[:, None] != b.bits).sum(2).argmin(1)
    expected = np.c_[a.points[:, 1], 359 - a.points[:, 0]]
    assert (np.hypot(*(b.points[nearest] - expected).T) < 3).mean() > 0.7


def test_a_second_pass_repeats_no_point(cover):
    pyramid = Pyramid(load(cover(1)), 0.7, default_model())
    first, second = pyramid.describe(100), pyramid.describe(400, finest=-1)
    assert (len(first), len(second)) == (100, 300)
    assert len({tuple(point) for point in np.vstack([first.frames, second.frames])}) == 400


def test_stored_points_come_back_in_order_of_angle(cover):
    points = Pyramid(load(cover(2)), 1, default_model()).describe(500).scaled(256 / 480)
    back = Keypoints.from_bytes(points.to_bytes())
    order = [points.words[:, :4].tolist().index(row) for row in back.words[:, :4].tolist()]
    np.testing.assert_allclose(back.frames[:, :3], points.frames[order, :3], atol=0.02)
    assert (np.diff(back.frames[:, 3]) >= 0).all()


@pytest.mark.parametrize("arguments", [{"detector": "sift"}, {"count": 0}, {"count": 2.5}, {"side": -1}])
def test_wrong_arguments(arguments, cover):
    with pytest.raises(bitprint.BitprintError, match=next(iter(arguments))):
        bitprint.describe(cover(0), **arguments)


@pytest.mark.parametrize("matrix", [[1, 0], [[2, 0]], [[1], [1, 0]], [["1"]], [[]]])
def test_bits_must_be_a_matrix_of_zeros_and_ones(matrix):
    with pytest.raises(bitprint.BitprintError, match="bits"):
        bitprint.Description.from_bits(matrix)


def test_a_squashed_pyramid_gives_its_points_as_they_lie_in_the_picture(cover):
    grey, model = load(cover(1)).grey(), default_model()
    found = Pyramid(load(grey), 1, model, squash=0.5).describe(100, most_levels=1)
    plain = Pyramid(load(load(grey).grey((360, 240))), 1, model).describe(100, most_levels=1)
    expected = plain.carried(np.diag([1.0, 2, 1]), (360, 480)).frames
    np.testing.assert_allclose(found.frames[:, :3], expected[:, :3], atol=1e-3)
    np.testing.assert_allclose(np.cos(found.frames[:, 3] - expected[:, 3]), 1, atol=1e-4)
