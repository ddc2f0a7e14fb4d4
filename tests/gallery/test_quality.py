import cv2
import numpy as np
import pytest

from bitprint import Gallery, synthetic
from bitprint.features.references import describe_reference
from bitprint.images import encode_jpeg, load
from bitprint.recognition import quality


@pytest.mark.parametrize(
    ("weaken", "reason"),
    [
        (lambda pixels: cv2.resize(pixels, (45, 60), interpolation=cv2.INTER_AREA), "too small"),
        (lambda pixels: np.pad(pixels, ((0, 1000), (0, 1000), (0, 0))), "one corner"),
        (lambda pixels: np.tile(pixels[200:260, 100:160], (8, 6, 1)), "repeating"),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 30), "few points"),
        (lambda pixels: pixels // 16, "faint"),
    ],
)
def test_each_weakness_is_named(cover, weaken, reason):
    good, weak = Gallery().add(cover(0)), Gallery().add(weaken(cover(0)))
    assert (good.quality >= 90, good.reasons) == (True, ())
    assert weak.quality < 70
    assert reason in " ".join(weak.reasons)


def test_repeats_against_a_plain_version():
    points, _ = describe_reference(load(synthetic.card(0)))
    sample = slice(None, None, len(points) // quality.SAMPLE)
    alike = (
        np.unpackbits((points.words[sample, None] ^ points.words).view(np.uint8), 2).sum(2) <= quality.REPEAT_DISTANCE
    )
    apart = (
        np.linalg.norm(points.frames[sample, None, :2] - points.frames[:, :2], axis=2) > 2 ** points.frames[sample, 2:3]
    )
    assert quality._repeating_share(points.words, points.frames) == (alike & apart).any(1).mean() > 0


def test_check_names_duplicates_and_twins_but_not_views_or_a_shared_frame(cover):
    gallery = Gallery()
    pictures = [cover(0), encode_jpeg(cover(0)), cover(1), cover(1)[..., ::-1], cover(2), encode_jpeg(cover(2))]
    gallery.add_many([*pictures, synthetic.card(1), synthetic.card(2)], list("abcdeefg"), channels="rgb")
    checked = list(gallery.check())
    assert [reference.twins for reference in checked] == [
        ((2, "b"),),
        ((1, "a"),),
        ((4, "d"),),
        ((3, "c"),),
        (),
        (),
        (),
        (),
    ]
    assert (checked[0].reasons, checked[2].reasons) == (("a duplicate of b (id 2)",), ("a twin of d (id 4)",))
    assert checked[0].quality < checked[2].quality < checked[4].quality
