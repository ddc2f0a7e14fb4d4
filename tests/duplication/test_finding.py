import io
import os

import numpy as np
import pytest
from PIL import Image, ImageOps

import bitprint
from bitprint import synthetic
from bitprint.errors import ArgumentError


def pasted(ground, picture, corner):
    layout = Image.fromarray(ground)
    layout.paste(picture, corner)
    return layout


def positions(groups):
    return [[int(name[1:]) for name in group.files] for group in groups]


@pytest.fixture(scope="module")
def original(cover):
    return Image.fromarray(cover(0))


def test_nothing_and_strangers_make_no_group(cover):
    assert (
        bitprint.duplicates([]) == bitprint.duplicates([cover(0), cover(1), synthetic.card(0), synthetic.card(1)]) == []
    )


def test_a_family_is_one_group_whose_best_copy_is_the_original(cover, original):
    family = [
        original.resize((180, 240)),
        ImageOps.grayscale(original),
        ImageOps.mirror(original).resize((270, 360)),
        original.resize((270, 360)).rotate(90, expand=True),
        original.crop((120, 160, 240, 320)),
        original.crop((0, 0, 180, 240)).resize((450, 600), Image.Resampling.BICUBIC),
        pasted(synthetic.clutter(1, (640, 480)), original.resize((240, 320)), (300, 100)),
        original,
    ]
    (group,) = positions(bitprint.duplicates([*family, cover(1), cover(2)]))
    assert (group[0], sorted(group)) == (7, list(range(8)))


def test_a_pair_says_which_contains_which_and_how_much(original):
    ((pair,),) = (g.pairs for g in bitprint.duplicates([ImageOps.mirror(original.crop((60, 0, 240, 240))), original]))
    assert (pair.container, pair.contained, pair.relation, pair.mirrored) == ("#1", "#0", "part", True)
    assert pair.share == pytest.approx(0.25, abs=0.02)
    np.testing.assert_allclose(pair.corners, [(240, 0), (60, 0), (60, 240), (240, 240)], atol=3)


def test_a_shared_logo_or_ground_groups_nothing_even_beside_the_logo_itself(cover):
    logo = Image.fromarray(synthetic.artwork(50, (160, 160)))
    stamped = [pasted(cover(seed), logo.resize((100, 100)), (10 + 40 * seed, 10)) for seed in range(3)]
    layouts = [pasted(synthetic.clutter(0, (640, 480)), Image.fromarray(cover(seed)), (50, 0)) for seed in (3, 4)]
    assert all(0 in group and len(group) == 2 for group in positions(bitprint.duplicates([logo, *stamped, *layouts])))


def test_a_large_family_stays_whole(original, cover):
    copies = [original.resize((240 + 3 * k, 320 + 4 * k)) for k in range(20)]
    assert [len(group.files) for group in bitprint.duplicates([cover(1), *copies], mirror=False)] == [20]


def test_identical_files_are_grouped_even_if_blank_and_bad_ones_are_reported():
    blank = io.BytesIO()
    Image.new("RGB", (50, 50)).save(blank, "PNG")
    groups = bitprint.duplicates([blank, b"junk", blank.getvalue()])
    assert (sorted(groups[0].files), groups[0].pairs[0].relation) == (["#0", "#2"], "identical")
    assert groups.skipped[0].source == "#1"


def test_one_picture_is_not_a_collection(cover):
    with pytest.raises(ArgumentError):
        bitprint.duplicates(cover(0))


def test_a_border_or_saving_again_makes_no_better_copy(original, tmp_path):
    original.save(tmp_path / "original.jpg", quality=85)
    os.utime(tmp_path / "original.jpg", (0, 0))
    saved = Image.open(tmp_path / "original.jpg")
    saved.save(tmp_path / "again.jpg", quality=90)
    saved.rotate(10, Image.Resampling.BICUBIC, expand=True).save(tmp_path / "turned.jpg")
    (group,) = bitprint.duplicates(tmp_path)
    assert (group.best, len(group.files)) == (str(tmp_path / "original.jpg"), 3)
