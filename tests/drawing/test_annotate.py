import io

import numpy as np
import pytest
from PIL import Image

import bitprint
from bitprint.drawing.annotate import MATCHED
from bitprint.images import load


def test_nothing_found_draws_nothing(cover):
    np.testing.assert_array_equal(bitprint.draw(cover(0), bitprint.Result("unknown")), cover(0))


@pytest.mark.parametrize("label", ["dune", "", "ü\n\0日本語" * 90])
def test_the_outline_is_where_the_object_is_and_the_reference_beside_it(cover, shoot, label):
    gallery, (photo, _) = bitprint.Gallery(), shoot(cover(0))
    gallery.add(cover(0), label)
    result = gallery.recognize(photo)
    alone, beside = bitprint.draw(photo, result), bitprint.draw(photo, [result], gallery)
    assert alone.size == (1024, 768)
    np.testing.assert_allclose(alone.getpixel(tuple(result.best.corners[2:].mean(0))), MATCHED, atol=25)
    assert beside.crop((0, 0, 1024, 768)).tobytes() == alone.tobytes()
    assert np.asarray(beside)[:, 1024:].std() > 40


def test_a_notebook_shows_a_result(covers_gallery, cover, shoot):
    photo = shoot(cover(0))[0]
    for source in (photo, load(photo).rgb()):
        shown = Image.open(io.BytesIO(covers_gallery.recognize(source)._repr_png_()))
        assert shown.width > 1.5 * shown.height
    assert covers_gallery.recognize(cover(99))._repr_png_() is None
