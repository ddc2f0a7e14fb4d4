import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.reading_order import in_reading_order, rows_of


def box(x, y, width, height):
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], float)


def test_nothing_has_no_order():
    assert in_reading_order([]) == []


def test_short_and_tall_products_on_one_shelf_are_one_row():
    outlines = [box(0, 0, 50, 200), box(60, 150, 50, 50), box(120, 100, 50, 100), box(0, 220, 50, 100)]
    assert rows_of(np.array(outlines)) == [[0, 1, 2], [3]]


@given(st.integers(-35, 35), st.floats(-2e-4, 6e-4), st.permutations(range(24)), st.integers(0, 3))
def test_a_tilted_page_in_perspective_keeps_its_rows(degrees, perspective, order, turns):
    page = np.array([np.roll(box(110 * (k % 8), 150 * (k // 8), 100, 140), turns * k, 0) for k in order])
    view = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), (perspective, 0, 1)])
    rows = rows_of(cv2.perspectiveTransform(page, view))
    assert [[order[index] for index in row] for row in rows] == np.arange(24).reshape(3, 8).tolist()
