import json

import numpy as np
import pytest
from pytest import approx

import bitprint
from bitprint import Description, distortions, synthetic
from bitprint.errors import ArgumentError, FeaturelessError

COVER = synthetic.artwork(1)


def test_bits_alone_get_every_figure_but_no_word_on_the_object():
    a = Description.from_bits([[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [0, 1, 0, 1]])
    b = Description.from_bits([[0, 0, 1, 1], [1, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 0]])
    result = bitprint.compare(a, b)
    assert result.relevance == approx({1: 0.5, 2: 0.5, 4: 0})
    assert (result.row_distance, result.paired_t.p_value, result.same_object) == (0.125, 1, None)
    assert "overall share of ones, paired t" in str(result)


def test_an_object_in_clutter_is_the_same_object_but_not_the_same_distribution():
    corners = synthetic.pose(0, COVER.shape[1::-1], (500, 380), 420)
    photo = synthetic.scene(synthetic.text_page(0, (1024, 768)), [(COVER, corners)])
    result = bitprint.compare(COVER, photo)
    assert (result.same_object, result.same_distribution) == (True, False)
    assert np.abs(result.match.corners - corners).max() < 10
    assert bitprint.compare(photo, COVER).same_object
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["match"]["inliers"] == result.match.inliers


@pytest.mark.parametrize("detector", ["native", "orb", "brisk", "akaze"])
def test_a_copy_is_nearer_than_a_stranger(detector):
    copy, stranger = (
        bitprint.compare(COVER, other, detector=detector)
        for other in (distortions.jpeg(COVER, 80), synthetic.artwork(2))
    )
    assert (copy.same_object, copy.same_distribution, stranger.same_object) == (True, True, False)
    assert copy.profile_distance < stranger.profile_distance
    assert copy.descriptor_votes > stranger.descriptor_votes


def test_a_picture_takes_the_detector_of_a_description_beside_it():
    assert bitprint.compare(bitprint.describe(COVER, "brisk"), COVER).profile_distance == 0


def test_infinite_figures_are_null_in_json():
    result = bitprint.compare(Description.from_bits(np.ones((3, 8))), Description.from_bits(np.zeros((3, 8))))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["paired_t"] == {"statistic": None, "p_value": 0}


def test_blank_pictures_and_bad_settings_are_refused():
    with pytest.raises(FeaturelessError, match="blank"):
        bitprint.compare(COVER, np.zeros((300, 300), np.uint8))
    for settings in ({"alpha": 2}, {"permutations": 0}, {"detector": "sift"}):
        with pytest.raises(ArgumentError):
            bitprint.compare(COVER, COVER, **settings)
