"""The second question, on drawn pictures: look-alikes are refused, and parts and marked copies are not."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import bitprint
from bitprint import Gallery, synthetic
from bitprint.images import encode_jpeg
from bitprint.model import default_model
from bitprint.model.network import Layer
from bitprint.model.settings import Null
from bitprint.results import summarize
from bitprint.verify import contrast
from bitprint.verify.comparison import Layers


def gallery_of(**pictures):
    gallery = Gallery()
    gallery.add_many(pictures.values(), pictures.keys(), channels="rgb")
    return gallery


def written(pixels, text, origin=(40, 440), scale=1.6, band=True):
    pixels = pixels.copy()
    if band:
        pixels[origin[1] - round(30 * scale) : origin[1] + round(10 * scale), origin[0] - 10 : -20] = (240, 232, 210)
    return cv2.putText(
        pixels, text, origin, cv2.FONT_HERSHEY_DUPLEX, scale, (20, 20, 20), round(2 * scale), cv2.LINE_AA
    )


def holds(outlines, point):
    return any(cv2.pointPolygonTest(outline.astype(np.float32), point.tolist(), False) > 0 for outline in outlines)


def in_photo(match, x, y):
    return cv2.perspectiveTransform(np.array([[[x, y]]], float), match.homography)[0, 0]


@pytest.mark.parametrize("seed", range(3))
def test_another_title_resembles_the_reference_and_says_where(cover, shoot, seed):
    gallery = gallery_of(known=written(cover(seed), "APPLE JUICE"))
    assert gallery.recognize(shoot(written(cover(seed), "APPLE JUICE"), seed)[0]).best.differences.shape == (0, 4, 2)
    result = gallery.recognize(shoot(written(cover(seed), "LEMON SODA"), seed)[0])
    assert (result.status, result.best, result.resembles.label) == ("unknown", None, "known")
    assert holds(result.resembles.differences, in_photo(result.resembles, 150, 425))
    assert not holds(result.resembles.differences, in_photo(result.resembles, 180, 200))
    assert summarize([result])["unlisted"][0]["differences"] == result.resembles.differences.round(2).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_another_colour_is_another_item_and_a_grey_or_faded_copy_is_not(cover, shoot, seed):
    gallery, grey = (
        gallery_of(known=cover(seed)),
        cv2.cvtColor(cv2.cvtColor(cover(seed), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    )
    assert gallery.recognize(shoot(cover(seed)[..., [1, 2, 0]], seed)[0]).resembles.label == "known"
    for copy in (grey, (255 - (255 - cover(seed)) * np.array([0.8, 0.6, 0.5])).astype(np.uint8)):
        assert gallery.recognize(shoot(copy, seed)[0]).best.label == "known"


def test_a_sticker_is_reported_and_an_autograph_is_forgiven(covers_gallery, cover, shoot):
    best = covers_gallery.recognize(shoot(cv2.circle(cover(1).copy(), (120, 300), 45, (255, 230, 40), -1))[0]).best
    assert best.label == "cover1"
    assert holds(best.differences, in_photo(best, 120, 300))
    stroke = np.cumsum(np.random.default_rng(0).normal((9, 0), 16, (25, 2)), 0) + np.array([60, 240])
    signed = cv2.polylines(cover(1).copy(), [stroke.astype(np.int32)], False, (10, 10, 70), 3)
    assert covers_gallery.recognize(shoot(signed)[0]).best.label == "cover1"


def test_a_faint_form_is_found_under_dark_answers():
    blank = np.full((900, 600, 3), 255, np.uint8)
    cv2.putText(blank, "SURVEY 12 B", (120, 50), cv2.FONT_HERSHEY_DUPLEX, 1.4, (170, 200, 240), 2, cv2.LINE_AA)
    for top, name in ((80, "NAME"), (350, "DATE"), (620, "CLASS")):
        cv2.rectangle(blank, (15, top), (165, top + 240), (170, 200, 240), 1)
        cv2.putText(blank, name, (25, top + 30), cv2.FONT_HERSHEY_DUPLEX, 0.7, (170, 200, 240), 1, cv2.LINE_AA)
    filled, rng = blank.copy(), np.random.default_rng(0)
    for row, column in np.ndindex(38, 14):
        for sheet in (blank, filled):
            cv2.circle(sheet, (200 + 27 * column + column // 5 * 4, 90 + 21 * row), 7, (170, 200, 240), 1, cv2.LINE_AA)
        if rng.random() < 0.25:
            cv2.circle(filled, (200 + 27 * column + column // 5 * 4, 90 + 21 * row), 6, (30, 30, 30), -1, cv2.LINE_AA)
    assert gallery_of(form=blank).recognize(encode_jpeg(filled)).best.label == "form"


def test_one_code_is_not_another(shoot):
    codes = [cv2.QRCodeEncoder.create().encode(f"https://example.org/{number}") for number in (11111, 92837)]
    first, second = (
        cv2.cvtColor(cv2.resize(code, None, fx=12, fy=12, interpolation=0), cv2.COLOR_GRAY2RGB) for code in codes
    )
    gallery = gallery_of(first=first)
    assert [gallery.recognize(shoot(code)[0]).status for code in (first, second)] == ["match", "unknown"]


def test_small_print_counts_once_two_references_differ_in_it(cover, shoot):
    large = cv2.resize(cover(2), (720, 960), interpolation=cv2.INTER_CUBIC)
    printings = {code: written(large, code, (560, 920), 0.8) for code in ("KWA-107", "BOT-583", "RUZ-926")}
    photos = {code: shoot(pixels, height=680)[0] for code, pixels in printings.items()}
    gallery = gallery_of(first=printings["KWA-107"])
    assert gallery.recognize(photos["BOT-583"]).best.label == "first"
    gallery.add(printings["BOT-583"], "second", channels="rgb")
    assert [(result := gallery.recognize(photo)).best and result.best.label for photo in photos.values()] == [
        "first",
        "second",
        None,
    ]


@pytest.mark.parametrize("share", [2, 3, 4])
def test_a_part_is_found_with_its_coverage(covers_gallery, cover, share):
    part = cover(3)[130 : 130 + 480 // share, 90 : 90 + 360 // share]
    best = covers_gallery.recognize(encode_jpeg(part)).best
    assert (best.label, best.coverage) == ("cover3", pytest.approx(1 / share**2, rel=0.1))
    np.testing.assert_allclose(best.corners[0], (-90, -130), atol=8)


def test_a_part_that_two_references_share_names_neither(cover):
    other = np.vstack([cover(0)[:200], cover(1)[200:]])
    assert gallery_of(a=cover(0), b=other).recognize(encode_jpeg(cover(0)[10:190, 60:300])).best is None


def test_an_icon_wins_when_the_rest_of_its_panel_is_absent(cover):
    icon, panel, screen = (
        cv2.resize(cover(0)[:360], (140, 140), interpolation=cv2.INTER_AREA),
        synthetic.artwork(9, (600, 300)),
        synthetic.clutter(0),
    )
    panel[20:160, 400:540] = screen[300:440, 600:740] = icon
    gallery = gallery_of(icon=icon, panel=panel)
    assert [result.best.label for result in gallery.recognize_all(encode_jpeg(screen))] == ["icon"]
    screen[280:580, 200:800] = panel
    assert [result.best.label for result in gallery.recognize_all(encode_jpeg(screen))] == ["panel"]


def test_a_binder_page_with_an_uncatalogued_card_has_nine_outlines():
    gallery = gallery_of(**{f"card{seed}": synthetic.card(seed) for seed in range(12)})
    places = [
        np.array([(0, 0), (340, 0), (340, 480), (0, 480)]) + np.array([40 + 380 * (k % 3), 30 + 510 * (k // 3)])
        for k in range(9)
    ]
    cards = map(synthetic.card, [0, 1, 2, 3, 100, 5, 6, 7, 8])
    photo = encode_jpeg(
        synthetic.photograph(
            0, synthetic.scene(np.full((1560, 1180, 3), 40, np.uint8), zip(cards, places, strict=True))
        )
    )
    *named, unlisted = gallery.recognize_all(photo, unlisted=True)
    assert ([result.status for result in named], unlisted.status) == (["match"] * 8, "unknown")
    np.testing.assert_allclose(unlisted.resembles.corners, places[4], atol=12)
    assert gallery.recognize_all(photo) == named


def test_a_sixth_of_a_large_picture_is_found_with_detail(cover):
    large = np.vstack([np.hstack([synthetic.artwork(10 * row + k, (512, 384)) for k in range(4)]) for row in range(4)])
    gallery = Gallery()
    gallery.add(large, "large", channels="rgb", detail=True)
    assert gallery.recognize(encode_jpeg(large[700:956, 900:1241])).best.label == "large"


def test_the_outline_can_be_had_without_blank_margins(cover):
    padded = np.pad(cover(0), ((100, 60), (150, 90), (0, 0)), constant_values=255)
    best = gallery_of(padded=padded).recognize(encode_jpeg(cover(0))).best
    np.testing.assert_allclose(best.corners[0], (-150, -100), atol=4)
    np.testing.assert_allclose(best.content_corners, [(0, 0), (360, 0), (360, 480), (0, 480)], atol=7)


def test_compare_uses_the_same_judgement(cover):
    first, second = (encode_jpeg(written(cover(0), title)) for title in ("APPLE JUICE", "LEMON SODA"))
    assert [bitprint.compare(first, other, permutations=99).same_object for other in (first, second)] == [True, False]


def test_top_lists_further_candidates(shoot):
    gallery = gallery_of(**{f"card{seed}": synthetic.card(seed) for seed in range(6)})
    result = gallery.recognize(shoot(synthetic.card(2))[0], top=4)
    assert result.best.label == "card2"
    assert len({match.label for match in result.candidates}) >= 4


def test_a_small_part_at_the_edge_of_a_photo_is_not_named_but_a_crop_of_it_is(cover):
    gallery, part = Gallery(), cover(0)[-95:]
    gallery.add(cover(0), "whole", channels="rgb")
    photo = synthetic.clutter(1).copy()
    photo[:95, 300:660] = part
    assert gallery.recognize(encode_jpeg(photo)).resembles.label == "whole"
    assert gallery.recognize(encode_jpeg(part)).best.label == "whole"


def test_opposite_hues_are_refused_even_by_a_network_that_accepts_anything(cover, shoot):
    gallery = Gallery(model=with_opinions(9))
    gallery.add(cover(0), "blue", channels="rgb")
    hue, saturation, value = cv2.split(cv2.cvtColor(cover(0), cv2.COLOR_RGB2HSV_FULL))
    other = cv2.cvtColor(cv2.merge([hue + np.uint8(128), saturation, value]), cv2.COLOR_HSV2RGB_FULL)
    assert gallery.recognize(shoot(cover(0))[0]).best.label == "blue"
    assert gallery.recognize(shoot(other)[0]).resembles.label == "blue"


def with_opinions(*log_odds, **changes):
    """The default model, with one network for each of the log odds that always gives them."""
    model = default_model()
    *layers, last = model.sameness[: len(Layers._fields)]
    networks = [(*layers, Layer(0 * last.weights, 0 * last.bias + value)) for value in log_odds]
    return replace(model, sameness=sum(networks, ()), **changes)


@pytest.mark.parametrize(
    ("opinions", "status"), [((9, -20, -20), "match"), ((1, -9, -9), "unknown"), ((-5, 1, 1), "match")]
)
def test_the_other_networks_are_asked_unless_the_first_is_sure(cover, shoot, opinions, status):
    gallery = Gallery(model=with_opinions(*opinions))
    gallery.add(cover(0), "known", channels="rgb")
    assert gallery.recognize(shoot(cover(0))[0]).status == status


@pytest.mark.parametrize(("opinion", "status"), [(0.9, "match"), (-1.0, "unknown")])
def test_the_comparison_moves_a_doubtful_p_value(cover, shoot, opinion, status):
    none = (Layer(0 * default_model().evidence[0].weights[:, :1], np.zeros(1)),)
    gallery = Gallery(model=with_opinions(opinion, evidence=none, null=Null((-5.0,), (0.002 * np.exp(5),))))
    gallery.add(cover(0), "known", channels="rgb")
    result = gallery.recognize(shoot(cover(0))[0])
    assert result.status == status
    assert result.candidates[0].p_value == pytest.approx(0.002 * np.exp(-opinion))


def test_small_print_does_not_refute_a_reference_that_its_colour_tells_from_its_twin(cover, shoot, monkeypatch):
    """Other inks change a few of the grey's edges, which a photo may not confirm."""
    monkeypatch.setattr(contrast, "_is_refuted", lambda *_: True)
    for twin, status in ((cover(0)[..., ::-1], "match"), (cover(0), "unknown")):
        own, other = written(cover(0), "A 12", scale=0.7), written(twin, "B 47", scale=0.7)
        gallery = Gallery(model=with_opinions(2))
        gallery.add_many([own, other], ["own", "other"], channels="rgb")
        assert gallery.recognize(shoot(own)[0]).status == status
