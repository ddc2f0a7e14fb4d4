import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bitprint
from bitprint.drawing.marks import DIFFERENT, MATCHED, UNLISTED
from bitprint.images import load


def test_nothing_found_draws_nothing(cover):
    np.testing.assert_array_equal(bitprint.draw(cover(0), bitprint.Result("unknown")), cover(0))


@pytest.mark.parametrize("label", ["dune", "", "ü\n\0日本語" * 90])
def test_the_outline_is_where_the_object_is_and_the_reference_beside_it(cover, shoot, label):
    gallery, (photo, _) = bitprint.Gallery(), shoot(cover(0))
    gallery.add(cover(0), label)
    result = gallery.recognize(photo)
    alone, beside = bitprint.draw(photo, result), bitprint.draw(photo, [result], gallery, numbers=False)
    assert alone.size == (1024, 768)
    np.testing.assert_allclose(alone.getpixel(tuple(result.best.content_corners[2:].mean(0))), MATCHED, atol=25)
    assert beside.crop((0, 0, 1024, 768)).tobytes() == alone.tobytes()
    assert np.asarray(beside)[:, 1024:].std() > 40


def test_a_notebook_shows_a_result(covers_gallery, cover, shoot):
    photo = shoot(cover(0))[0]
    for source in (photo, load(photo).rgb()):
        shown = Image.open(io.BytesIO(covers_gallery.recognize(source)._repr_png_()))
        assert shown.width > 1.5 * shown.height
    assert covers_gallery.recognize(cover(99))._repr_png_() is None


def test_an_unlisted_object_and_its_differences_are_shown(covers_gallery, cover, shoot):
    photo = shoot(cover(0))[0]
    box = np.array([(450, 350), (550, 350), (550, 420), (450, 420)], float)
    match = replace(covers_gallery.recognize(photo).best, differences=box[None])
    drawn = bitprint.draw(photo, bitprint.Result("unknown", resembles=match))
    np.testing.assert_allclose(drawn.getpixel(tuple(match.content_corners[2:].mean(0))), UNLISTED, atol=25)
    np.testing.assert_allclose(drawn.getpixel((500, 350)), DIFFERENT, atol=40)


def test_points_are_drawn_only_on_request(covers_gallery, cover, shoot):
    photo = load(shoot(cover(0))[0]).rgb()
    result = covers_gallery.recognize(photo)
    x, y = result.best.points.astype(int).T
    plain, dotted = (np.asarray(bitprint.draw(photo, result, points=points))[y, x] for points in (False, True))
    assert (plain == photo[y, x]).all(1).mean() > 0.8 > 0.2 > (dotted == photo[y, x]).all(1).mean()
