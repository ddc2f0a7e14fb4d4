from itertools import combinations

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint import synthetic
from bitprint.drawing.tags import place_tags


def test_on_a_shelf_of_eighty_each_tag_is_inside_its_object_and_has_its_number():
    outlines = [synthetic.pose(k, (3, 4), (80 + 125 * (k % 16), 100 + 170 * (k // 16)), 120) for k in range(80)]
    texts = [(str(k), "a product with a long name " * (k % 3)) for k in range(80)]
    for corners, (number, _), tag in zip(outlines, texts, place_tags(outlines, texts, (2048, 900), 30), strict=True):
        assert tag.text.split()[0] == number
        for corner in [(x, y) for x in (tag.left, tag.right) for y in (tag.top, tag.bottom)]:
            assert cv2.pointPolygonTest(corners.astype(np.float32), corner, True) > -0.01


def test_the_tags_of_piled_objects_keep_apart():
    outlines = [np.array([(0, 0), (200, 0), (200, 300), (0, 300)]) + 5.0 * k for k in range(4)]
    for a, b in combinations(place_tags(outlines, [("1", "a long label")] * 4, (400, 400), 20), 2):
        assert a.right <= b.left or b.right <= a.left or a.bottom <= b.top or b.bottom <= a.top


@given(st.integers(0, 99), st.integers(-900, 900), st.integers(1, 3000), st.text(st.characters(max_codepoint=0x24F)))
def test_a_tag_stays_in_the_picture_wherever_its_object_is(seed, x, height, caption):
    (tag,) = place_tags([synthetic.pose(seed, (3, 4), (x, x / 2), height)], [("7", caption)], (400, 300), 12)
    assert tag.text.startswith("7")
    assert 0 <= tag.left < tag.right <= 400.01
    assert 0 <= tag.top < tag.bottom <= 300.01
