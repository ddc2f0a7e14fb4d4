import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.features.artwork import Layout, layout_of
from bitprint.model import default_model

ARTWORK = default_model().artwork


def test_a_blank_or_a_full_picture_has_no_ground():
    assert layout_of(np.zeros((1, 1), np.uint8), ARTWORK) == Layout()
    assert layout_of(np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8), ARTWORK) == Layout()


@given(st.integers(0, 255), st.integers(1, 60), st.integers(1, 20), st.booleans())
def test_content_is_found_through_ringing(ground, left, top, flat):
    rng = np.random.default_rng(0)
    grey = (ground + rng.integers(-2, 3, (80, 200))).clip(0, 255).astype(np.uint8)
    grey[top : top + 50, left : left + 120] = (ground + 128) % 256 if flat else rng.integers(0, 256, (50, 120))
    found = layout_of(grey, ARTWORK)
    assert abs(found.ground - ground) <= 1
    assert found[1:] == ((left / 200, top / 80, (left + 120) / 200, (top + 50) / 80), flat)
