import cv2
import numpy as np
import pytest

from bitprint import Gallery, synthetic
from bitprint.features.references import describe_reference
from bitprint.images import encode_jpeg, load
from bitprint.model import default_model
from bitprint.recognition import quality


@pytest.mark.parametrize(
    ("weaken", "reason"),
    [
        (lambda pixels: cv2.resize(pixels, (45, 60), interpolation=cv2.INTER_AREA), "too small"),
        (lambda pixels: np.pad(pixels, ((0, 1000), (0, 1000), (0, 0))), "one corner"),
        (lambda pixels: np.tile(pixels[200:260, 100:160], (8, 6, 1)), "repeating"),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 30), "few points"),
        (lambda pixels: pixels // 16, "faint"),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 4), "blurred"),
    ],
)
def test_each_weakness_is_named(cover, weaken, reason):
    good, weak = Gallery().add(cover(0)), Gallery().add(weaken(cover(0)))
    assert (good.quality >= 90, good.reasons) == (True, ())
    assert weak.quality < 70
    assert reason in " ".join(weak.reasons)


@pytest.mark.parametrize("seed", range(4))
def test_blur_is_not_called_a_repeating_pattern(cover, seed):
    reasons = Gallery().add(cv2.GaussianBlur(cover(seed), (0, 0), 3 + seed)).reasons
    assert reasons[0] == "blurred"
    assert "repeating" not in " ".join(reasons)


def test_text_and_codes_are_warned_of():
    code = cv2.resize(cv2.QRCodeEncoder.create().encode("a code of some length"), None, fx=12, fy=12, interpolation=0)
    for pixels in (synthetic.text_page(0), code):
        assert any("text or a code" in reason for reason in Gallery().add(pixels).reasons)


def test_repeats_against_a_plain_version():
    points = describe_reference(load(synthetic.card(0)), default_model()).points
    sample = slice(None, None, len(points) // 48)
    alike = np.unpackbits((points.words[sample, None, :4] ^ points.words[:, :4]).view(np.uint8), 2).sum(2) <= 44
    apart = (
        np.linalg.norm(points.frames[sample, None, :2] - points.frames[:, :2], axis=2) > 2 ** points.frames[sample, 2:3]
    )
    assert quality._repeating_share(points.words, points.frames, 44, 48) == (alike & apart).any(1).mean() > 0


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
