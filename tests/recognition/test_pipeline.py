import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

import bitprint
from bitprint import Gallery, synthetic
from bitprint.images import encode_jpeg, load
from bitprint.model import default_model


def gallery_of(pictures):
    gallery = Gallery()
    gallery.add_many(pictures.values(), pictures.keys(), channels="rgb")
    return gallery


def logo():
    pixels = np.full((200, 330, 3), 255, np.uint8)
    cv2.putText(pixels, "Zq&k", (5, 120), cv2.FONT_HERSHEY_DUPLEX, 4, (0, 0, 0), 12, cv2.LINE_AA)
    cv2.fillPoly(pixels, [np.array([(10, 160), (320, 150), (120, 195)])], (0, 0, 0), cv2.LINE_AA)
    return pixels


@pytest.fixture(scope="module")
def cards():
    return gallery_of({f"card{seed}": synthetic.card(seed) for seed in range(12)})


def test_an_empty_gallery_knows_nothing(cover):
    assert Gallery().recognize(cover(0)) == bitprint.Result("unknown")
    assert Gallery().recognize_all(cover(0)) == []


@pytest.mark.parametrize("seed", range(6))
def test_a_cover_is_found_with_its_corners(covers_gallery, cover, shoot, seed):
    photo, corners = shoot(cover(seed), seed)
    result = covers_gallery.recognize(photo)
    best = result.best
    assert (result.status, best.label, best.mirrored, best.margin) == ("match", f"cover{seed}", False, 1)
    assert best.p_value < 1e-4
    np.testing.assert_allclose(best.corners, corners, atol=6)
    box = np.float32([[(0, 0), (360, 0), (360, 480), (0, 480)]])
    np.testing.assert_allclose(cv2.perspectiveTransform(box, best.homography)[0], best.corners, atol=0.01)
    assert covers_gallery.recognize(photo) == result == pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize(
    "photo",
    [
        np.zeros((1, 1), np.uint8),
        np.zeros((2, 5000), np.uint8),
        np.full((600, 800, 3), 128, np.uint8),
        np.random.default_rng(0).integers(0, 256, (600, 800), np.uint8),
        np.indices((600, 800)).__floordiv__(20).sum(0) % 2 > 0,
        synthetic.artwork(77),
        synthetic.text_page(1),
    ],
)
def test_other_pictures_are_unknown(covers_gallery, photo):
    assert covers_gallery.recognize(photo, mirror=True).status == "unknown"
    assert covers_gallery.recognize_all(photo) == []


@pytest.mark.parametrize("covered", [np.s_[:160], np.s_[:, 240:], np.s_[100:380, 75:285]])
def test_a_third_may_be_covered(covers_gallery, cover, shoot, covered):
    picture = cover(2).copy()
    picture[covered] = cover(50)[covered]
    assert covers_gallery.recognize(shoot(picture)[0]).best.label == "cover2"


@pytest.mark.parametrize("seed", range(100, 106))
def test_a_shared_frame_proves_nothing(cards, shoot, seed):
    absent = shoot(synthetic.card(seed), seed)[0]
    assert cards.recognize(absent).status == "unknown"
    assert gallery_of({"only": synthetic.card(0)}).recognize(absent).status == "unknown"
    assert cards.recognize(shoot(synthetic.card(seed - 100), seed)[0]).best.label == f"card{seed - 100}"


def test_running_text_proves_nothing(shoot):
    gallery = gallery_of({f"page{seed}": synthetic.text_page(seed) for seed in range(4)})
    assert [gallery.recognize(synthetic.text_page(seed)).status for seed in range(10, 16)] == ["unknown"] * 6
    alone = gallery_of({"page": synthetic.text_page(1)})
    assert [alone.recognize_all(synthetic.text_page(seed)) for seed in range(10, 16)] == [[]] * 6
    assert gallery.recognize(shoot(synthetic.text_page(2), height=620)[0]).best.label == "page2"


def test_duplicates_are_ambiguous_and_views_are_not(cover, shoot):
    gallery, photo = gallery_of({"a": cover(0), "other": cover(1)}), shoot(cover(0))[0]
    gallery.add(encode_jpeg(cover(0), 60), "a")
    assert gallery.recognize(photo).best.label == "a"
    gallery.add(cv2.resize(cover(0), (240, 320), interpolation=cv2.INTER_AREA), "b")
    result = gallery.recognize(photo)
    assert (result.status, result.best, {rival.label for rival in result.rivals}) == ("ambiguous", None, {"a", "b"})
    assert gallery.recognize(photo, labels=["b"]).best.label == "b"


def test_a_family_of_reprints_is_listed(shoot):
    family = {f"reprint{k}": synthetic.card(1, text_seed=k) for k in range(30)}
    gallery = gallery_of(family | {f"card{seed}": synthetic.card(seed) for seed in range(2, 8)})
    result = gallery.recognize(shoot(synthetic.card(1, text_seed=4), height=400)[0])
    assert (result.status, {rival.label for rival in result.rivals}) == ("ambiguous", set(family))


def test_twins_are_told_apart_by_a_word(cover, shoot):
    twins = {}
    for word in ("APPLE", "LEMON", ""):
        twins[word] = cover(3).copy()
        twins[word][400:450, 80:280] = 240
        cv2.putText(twins[word], word, (90, 440), cv2.FONT_HERSHEY_DUPLEX, 1.6, (0, 0, 0), 3, cv2.LINE_AA)
    gallery = gallery_of(twins)
    assert [gallery.recognize(shoot(twins[word], height=600)[0]).best.label for word in twins] == list(twins)
    hidden = twins["APPLE"].copy()
    hidden[385:465, 60:300] = (200, 140, 110)
    assert gallery.recognize(shoot(hidden, height=600)[0]).status == "ambiguous"


def test_colour_decides_only_when_the_order_is_known(cover, shoot):
    gallery = gallery_of({"red": cover(4), "blue": cover(4)[..., ::-1]})
    photo = shoot(cover(4))[0]
    rgb = load(photo).rgb()
    assert gallery.recognize(photo).best.label == gallery.recognize(rgb[..., ::-1], channels="bgr").best.label == "red"
    assert gallery.recognize(rgb).status == gallery.recognize(rgb[..., ::-1]).status == "ambiguous"
    unsaid = Gallery()
    unsaid.add_many([cover(4)[..., ::-1], cover(4)], ["red", "blue"])
    assert unsaid.recognize(photo).status == "ambiguous"


def test_every_object_is_found_once(cards):
    seeds = [0, 1, 2, 3, 0, 5, 0, 100]
    places = [synthetic.pose(k, (340, 480), (280 + 480 * (k % 4), 330 + 640 * (k // 4)), 440) for k in range(8)]
    photo = synthetic.scene(synthetic.clutter(0, (2000, 1300)), zip(map(synthetic.card, seeds), places, strict=True))
    found = [result.best for result in cards.recognize_all(photo)]
    at = {int(np.argmin([np.abs(match.corners - place).max() for place in places])): match.label for match in found}
    assert (len(found), at) == (7, {k: f"card{seed}" for k, seed in enumerate(seeds[:7])})


def test_a_small_card_in_a_large_photo(cards):
    corners = synthetic.pose(0, (340, 480), (3000, 900), 600)
    photo = synthetic.scene(cv2.resize(synthetic.clutter(1), (4000, 3000)), [(synthetic.card(4), corners)])
    best = cards.recognize(encode_jpeg(photo)).best
    assert best.label == "card4"
    np.testing.assert_allclose(best.corners, corners, atol=12)


def test_mirrored_copies(covers_gallery, cover, shoot):
    photo, corners = shoot(cover(1)[:, ::-1])
    assert covers_gallery.recognize(photo).status == "unknown"
    for result in (covers_gallery.recognize(photo, mirror=True), *covers_gallery.recognize_all(photo, mirror=True)):
        assert (result.best.label, result.best.mirrored) == ("cover1", True)
        np.testing.assert_allclose(result.best.corners, corners[[1, 0, 3, 2]], atol=6)
    assert not covers_gallery.recognize(shoot(cover(1))[0], mirror=True).best.mirrored


def test_narrowing(cover, shoot):
    gallery, photo = Gallery(), shoot(cover(0))[0]
    gallery.add_many([cover(0), cover(1)], ["a", "b"], [{"year": 1965}, {"year": 1984}])
    for options in ({"labels": ["a"]}, {"labels": "a"}, {"where": {"year": 1965}}, {"where": {"year": "1965"}}):
        assert gallery.recognize(photo, **options).best.label == "a"
    for options in ({"labels": ["b"]}, {"labels": []}, {"where": {"year": 1984}}, {"labels": ["a"], "where": {"x": 1}}):
        assert gallery.recognize(photo, **options).status == "unknown"


def test_an_icon_seen_large_and_a_logo_seen_light_on_dark(cover, shoot):
    gallery = gallery_of({"icon": cv2.resize(cover(5)[:360], (48, 48), interpolation=cv2.INTER_AREA), "logo": logo()})
    assert gallery.recognize(shoot(cover(5)[:360], height=400)[0]).best.label == "icon"
    assert gallery.recognize(shoot(~logo(), height=200)[0]).best.label == "logo"


def test_batches_keep_order_go_on_past_errors_and_read_lazily(covers_gallery, cover):
    read = []
    photos = (read.append(k) or (b"junk" if k == 2 else cover(k % 6)) for k in range(10**6))
    results = covers_gallery.recognize_many(photos, workers=2)
    first = [next(results) for _ in range(6)]
    assert [result.best and result.best.label for result in first] == [
        None if k == 2 else f"cover{k}" for k in range(6)
    ]
    assert "not a picture" in first[2].error
    assert len(read) < 20


def test_threads_share_a_gallery(cover):
    gallery = Gallery()

    def add_and_find(seed):
        gallery.add(cover(seed), str(seed))
        return gallery.recognize(cover(seed)).best.label

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_find, range(24))) == list(map(str, range(24)))


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": "x"}, {"labels": [1]}, {"where": 3}, {"channels": "hsv"}])
def test_wrong_options(covers_gallery, cover, options):
    with pytest.raises(bitprint.errors.ArgumentError):
        covers_gallery.recognize(cover(0), **options)


@pytest.mark.parametrize(("name", "floor"), [("dvd-covers", 0.98), ("paintings", 0.95), ("cards", 0.95)])
def test_real_photos(real_data, name, floor):
    gallery = Gallery()
    gallery.add_folder(real_data / name / "references")
    rows = [line.split(",") for line in (real_data / name / "truth.csv").read_text().split()[1:]]
    results = gallery.recognize_many(real_data / name / "queries" / query for query, _ in rows)
    assert (
        np.mean([(r.best.label if r.best else "") == label for r, (_, label) in zip(results, rows, strict=True)])
        >= floor
    )
    assert not any(result.tied for result in gallery.recognize_many(sorted((real_data / "unrelated").iterdir())[:50]))


def test_a_photo_that_shows_nothing_is_decoded_once_at_half_its_size(covers_gallery):
    photo = load(encode_jpeg(cv2.GaussianBlur(synthetic.clutter(40), (0, 0), 6)))
    assert covers_gallery.recognize(photo).status == "unknown"
    assert photo.decoded(0).shape[:2] == (384, 512)


def test_corners_are_placed_by_all_the_pixels_and_not_by_a_few_inliers(covers_gallery, cover, shoot):
    photos = [shoot(cover(seed), seed, 400) for seed in range(6)]
    assert max(abs(covers_gallery.recognize(photo).best.corners - corners).max() for photo, corners in photos) < 3


def test_a_picture_that_is_seen_from_far_to_one_side_is_found_by_the_squashed_level(cover):
    model, found = default_model(), []
    without = replace(model, passes=model.passes._replace(full=model.passes.full._replace(slanted_points=0)))
    corners = np.array([(440, 100), (555, 120), (555, 650), (440, 670)], float)
    photos = [encode_jpeg(synthetic.scene(synthetic.clutter(seed), [(cover(seed), corners)])) for seed in range(6)]
    for gallery in (Gallery(), Gallery(model=without)):
        gallery.add_many(map(cover, range(6)), list("012345"), channels="rgb")
        found.append([result.best and result.best.label for result in map(gallery.recognize, photos)])
    assert found[0] == list("012345")
    assert found[1] != found[0]
