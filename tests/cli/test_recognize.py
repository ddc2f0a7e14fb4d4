import csv
import json
import shutil

import numpy as np
import pytest

from bitprint import Gallery, synthetic
from bitprint.gallery import examining
from bitprint.images import encode_jpeg
from bitprint.tables import read_table


@pytest.fixture
def photos(tmp_path, cover, shoot):
    folder = tmp_path / "photos"
    (folder / "sub").mkdir(parents=True)
    for name, seed in (("a.jpg", 1), ("sub/a.jpg", 2), ("z.jpg", 99)):
        (folder / name).write_bytes(shoot(cover(seed))[0])
    return folder


def test_a_folder_of_covers_and_a_folder_of_photos(command, covers_folder, photos):
    code, out, err = command("recognize", covers_folder, photos)
    assert (code, err) == (0, "6 pictures under 6 labels\n")
    assert [line.split("\t")[1:3] for line in out.splitlines()] == [
        ["match", "cover1"],
        ["match", "cover2"],
        ["unknown"],
    ]


def test_a_bad_photo_gets_its_line_and_the_rest_go_on(command, covers_folder, photos):
    (photos / "b.jpg").touch()
    code, out, err = command("recognize", covers_folder, photos / "?.jpg", "--json")
    found, failed, unknown = map(json.loads, out.splitlines())
    assert (code, err.count("b.jpg: the file is empty")) == (1, 1)
    assert (found["status"], found["matches"][0]["label"], len(found["matches"][0]["corners"])) == (
        "match",
        "cover1",
        4,
    )
    assert set(failed) == {"image", "error"}
    nothing = {"matches": [], "ambiguous": [], "unlisted": [], "candidates": []}
    assert unknown == {"image": str(photos / "z.jpg"), "status": "unknown", **nothing}


def test_the_folder_is_described_once_and_then_followed(command, covers_folder, photos, tmp_path, monkeypatch):
    covers = shutil.copytree(covers_folder, tmp_path / "covers")
    command("recognize", covers, photos / "a.jpg")
    monkeypatch.setattr(examining, "prepare", None)
    (covers / "cover1.jpg").rename(covers / "dune.jpg")
    assert "\tdune\t" in command("recognize", covers, photos / "a.jpg")[1]
    (covers / "dune.jpg").write_bytes(b"junk")
    assert command("recognize", covers, photos / "a.jpg")[:2] == (1, f"{photos / 'a.jpg'}\tunknown\n")
    assert len(list(covers.iterdir())) == 6


def test_the_spreadsheet_and_the_drawings(command, cover, photos, tmp_path):
    with Gallery(tmp_path / "g") as gallery:
        gallery.add_many([cover(1), cover(2), cover(2)], ["=cmd()\n", "x", "y"], [{"isbn": "044"}, None, None])
    (photos / "b.jpg").touch()
    _, out, _ = command("recognize", gallery.path, photos, "--all", "--csv", tmp_path / "o.csv", "--draw", photos)
    with (tmp_path / "o.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["match", "error", "ambiguous", "unknown"]
    assert (rows[0]["label"], rows[0]["metadata"]) == ("'=cmd()\n", '{"isbn": "044"}')
    assert sorted(json.loads(rows[2]["rivals"])) == ["x", "y"]
    assert len(out.splitlines()) == 3
    assert sorted(path.name for path in photos.glob("*.found.jpg")) == ["a-2.found.jpg", "a.found.jpg", "z.found.jpg"]


@pytest.mark.parametrize("options", [["--alpha", "2"], ["--label", "typo"], ["--where", "x"], ["--csv", "a.jpg"]])
def test_a_wrong_call_exits_with_two(command, covers_folder, photos, options):
    code, out, err = command("recognize", covers_folder, photos, *options)
    assert (code, out, "error:" in err) == (2, "", True)


def test_a_mistyped_gallery_is_not_made(command, photos, tmp_path):
    assert command("recognize", tmp_path / "typo", photos)[0] == 2
    assert not (tmp_path / "typo").exists()


def test_the_spreadsheet_and_the_crops_are_in_reading_order(command, shop, tmp_path):
    crops = tmp_path / "crops"
    crops.mkdir()
    (crops / "page-01-a.crop.jpg").write_bytes(b"the user's own")
    for _ in range(2):
        options = "--all", "--csv", tmp_path / "o.csv", "--crops", crops
        assert command("recognize", shop / "g", shop / "page.jpg", *options)[0] == 0
    rows = read_table(tmp_path / "o.csv", ["image"])
    assert [[row[name] for name in ("label", "row", "place", "price", "row (metadata)")] for row in rows] == [
        ["a", "1", "1", "2.5", "top"],
        ["../b", "1", "2", "=1+1", ""],
        ["a", "2", "1", "2.5", "top"],
        ["", "2", "2", "4", ""],
    ]
    assert (crops / "page-01-a.crop.jpg").read_bytes() == b"the user's own"
    names = sorted(path.name.removesuffix(".crop.jpg") for path in crops.iterdir())
    assert names == ["page-01-a", "page-01-a-2", "page-02-b", "page-03-a", "page-04-ambiguous"]
    assert "\tmatch\t../b\t" in command("recognize", shop / "g", crops / "page-02-b.crop.jpg")[1]


def test_drawings_and_crops_are_not_read_back(command, covers_folder, photos, tmp_path):
    covers = shutil.copytree(covers_folder, tmp_path / "covers")
    first, second = (command("recognize", covers, photos, "--draw", covers, "--crops", photos) for _ in range(2))
    assert first == second
    assert (len(list(covers.glob("*.found.jpg"))), len(list(photos.glob("*.crop.jpg")))) == (3, 2)


@pytest.mark.parametrize("target", ["books.csv", "g/gallery.sqlite"])
def test_answers_replace_no_other_file(command, shop, tmp_path, target):
    shutil.copytree(shop / "g", tmp_path / "g")
    (tmp_path / "books.csv").write_text("image,label\na.jpg,Aurora\n")
    before = (tmp_path / target).read_bytes()
    assert command("recognize", tmp_path / "g", shop / "page.jpg", "--csv", tmp_path / target)[:2] == (2, "")
    assert (tmp_path / target).read_bytes() == before


def test_top_lists_candidates_in_every_form(command, shop, tmp_path):
    arguments = "recognize", shop / "g", shop / "page.jpg", "--label", "x", "--label", "y", "--top", 2
    lines = [line.split("\t")[1:3] for line in command(*arguments, "--csv", tmp_path / "o.csv")[1].splitlines()]
    assert [kind for kind, _ in lines] == ["ambiguous", "candidate 1", "candidate 2"]
    labels = [label for _, label in lines[1:]]
    assert json.loads(read_table(tmp_path / "o.csv", ["image"])[0]["candidates"]) == labels
    assert [match["label"] for match in json.loads(command(*arguments, "--json")[1])["candidates"][0]] == labels


def test_an_unlisted_card_is_in_every_output(command, tmp_path):
    with Gallery(tmp_path / "g") as gallery:
        gallery.add(synthetic.card(1), "known", channels="rgb")
    page = tmp_path / "page.jpg"
    page.write_bytes(encode_jpeg(np.hstack([synthetic.card(1), synthetic.card(2)])))
    arguments = "recognize", gallery.path, page, "--all"
    out = command(*arguments, "--csv", tmp_path / "o.csv", "--crops", tmp_path)[1]
    assert [line.split("\t")[1:3] for line in out.splitlines()] == [["match", "known"], ["unknown", "resembles known"]]
    row = read_table(tmp_path / "o.csv", ["image"])[1]
    assert [row[name] for name in ("status", "label", "resembles", "place")] == ["unknown", "", "known", "2"]
    assert (tmp_path / "page-02-unlisted.crop.jpg").exists()
    assert json.loads(command(*arguments, "--json")[1])["unlisted"][0]["differences"]
    assert command("count", gallery.path, page)[1] == "known\t1\nunlisted, resembles known\t1\n"
