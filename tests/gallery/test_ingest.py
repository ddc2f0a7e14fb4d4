import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bitprint import Gallery
from bitprint.errors import ArgumentError, FeaturelessError, PictureError, TableError, UnknownReferenceError
from bitprint.gallery import examining
from bitprint.gallery.jobs import folder_jobs
from bitprint.gallery.listing import with_listing


@pytest.fixture
def folder(covers_folder, tmp_path):
    return shutil.copytree(covers_folder, tmp_path / "covers")


def labels(references):
    return sorted(reference.label for reference in references)


def test_a_blank_reference_is_refused_with_the_reason():
    with pytest.raises(FeaturelessError, match="nothing to describe"):
        Gallery().add(np.zeros((200, 200), np.uint8), "blank")


def test_a_bad_file_is_reported_and_the_rest_are_added(folder):
    (folder / "cover1.jpg").write_bytes((folder / "cover1.jpg").read_bytes()[:3000])
    report = Gallery().add_folder(folder)
    assert str(report) == "added 5 pictures under 5 labels; 1 skipped"
    assert report.skipped[0].source == str(folder / "cover1.jpg")
    assert "truncated" in report.skipped[0].reason


def test_two_files_never_share_a_label_by_accident(folder, cover):
    Image.fromarray(cover(9)).save(folder / "cover0.png")
    (folder / "sub").mkdir()
    (folder / "cover2.jpg").rename(folder / "sub/cover1.jpg")
    assert labels(Gallery().add_folder(folder).added)[:3] == ["cover0.jpg", "cover0.png", "cover1"]
    gallery, files = Gallery(), [folder / "cover1.jpg", folder / "sub/cover1.jpg"]
    assert (
        labels(gallery.add_many(files).added) == labels(gallery.add_many(files).unchanged) == ["cover1", "cover1 (2)"]
    )
    assert gallery.add(cover(7)).label != gallery.add(cover(8)).label


def test_sub_folders_as_labels(folder):
    (folder / "pair").mkdir()
    for name in ("cover0.jpg", "cover1.jpg"):
        (folder / name).rename(folder / "pair" / name)
    gallery = Gallery()
    gallery.add_folder(folder)
    assert (
        str(gallery.add_folder(folder, label_from="folder"))
        == "added 0 pictures under 0 labels; 4 unchanged; 2 updated"
    )
    assert len(gallery.remove("pair")) == 2


def test_adding_again_changes_nothing(cover):
    gallery = Gallery()
    first = gallery.add(cover(0), "a", {"k": 1})
    assert gallery.add(cover(0), "a") == first
    assert gallery.add(cover(0), "b").id != first.id
    assert gallery.add(cover(1), "a", replace=True) in gallery
    assert first not in gallery


def test_sync_follows_the_folder_and_decodes_only_what_changed(folder, cover, monkeypatch):
    gallery = Gallery()
    before = {reference.label: reference for reference in gallery.add_folder(folder).added}
    gallery.add(cover(20), "from elsewhere")
    gallery.edit("cover0", metadata={"k": "moved"})
    gallery.edit("cover1", rename="my name", metadata={"k": "changed"})
    (folder / "cover0.jpg").rename(folder / "renamed.jpg")
    gallery.edit("cover5", rename="old title", metadata={"isbn": "1"})
    Image.fromarray(cover(1)[20:, 10:]).save(folder / "cover1.jpg")  # scanned again
    Image.fromarray(cover(9)).save(folder / "cover5.jpg")  # another item
    (folder / "cover2.jpg").unlink()
    os.utime(folder / "cover3.jpg", (1, 1))
    (folder / "cover4.jpg").write_bytes(b"half written")
    prepared, prepare = [], examining.prepare
    monkeypatch.setattr(
        examining, "prepare", lambda picture, *rest: prepared.append(picture.name) or prepare(picture, *rest)
    )
    gallery.add_folder(folder, sync=True)
    assert sorted(prepared) == [str(folder / "cover1.jpg"), str(folder / "cover5.jpg")]
    assert labels(gallery) == ["cover3", "cover4", "cover5", "from elsewhere", "my name", "renamed"]
    assert (gallery.get(before["cover0"].id).label, gallery.views("renamed")[0].metadata) == ("renamed", {"k": "moved"})
    assert [gallery.recognize(cover(k)).best.metadata for k in (1, 9)] == [{"k": "changed"}, {}]
    assert gallery.recognize(cover(5)).status == "unknown"


def test_sync_follows_two_files_that_swap_names(folder, cover):
    gallery = Gallery()
    gallery.add_folder(folder)
    for old, new in (("cover0", "spare"), ("cover1", "cover0"), ("spare", "cover1")):
        (folder / f"{old}.jpg").rename(folder / f"{new}.jpg")
    gallery.add_folder(folder, sync=True)
    assert (len(gallery), [gallery.recognize(cover(k)).best.label for k in (0, 1)]) == (6, ["cover1", "cover0"])


def test_sync_with_an_empty_folder_removes_nothing(folder):
    gallery = Gallery()
    gallery.add_folder(folder)
    for path in folder.iterdir():
        path.unlink()
    with pytest.raises(PictureError, match="no pictures"):
        gallery.add_folder(folder, sync=True)
    assert len(gallery) == 6


@given(st.text())
def test_any_text_is_a_label(covers_folder, label):
    gallery = Gallery()
    added = gallery.add(covers_folder / "cover0.jpg", label, {label: [label]})
    assert list(gallery) == gallery.views(label) == gallery.find(label)[1] == [added]
    assert (added.label, added.metadata) == (label, {label: [label]})
    assert gallery.remove(label) == [added]


@pytest.mark.parametrize(
    "call",
    [
        lambda gallery, path: gallery.add(path, 7),
        lambda gallery, path: gallery.add(path, "\ud800"),
        lambda gallery, path: gallery.add(path, "a", {"k": object()}),
        lambda gallery, path: gallery.add(path, "a", {1: 2}),
        lambda gallery, path: gallery.add_many(str(path)),
        lambda gallery, path: gallery.add_many([path], ["a", "b"]),
        lambda gallery, path: gallery.add_many([path, path], metadata=[{}, {"k": float("nan")}]),
        lambda gallery, path: gallery.remove(),
    ],
)
def test_a_wrong_call_changes_nothing(covers_folder, call):
    gallery = Gallery()
    with pytest.raises(ArgumentError):
        call(gallery, covers_folder / "cover0.jpg")
    assert len(gallery) == 0


def test_removing(cover):
    gallery = Gallery()
    first, second = gallery.add(cover(0), "a"), gallery.add(cover(1), "a")
    gallery.remove(id=second.id)
    assert (gallery.recognize(cover(1)).status, gallery.recognize(cover(0)).best.reference_id) == ("unknown", first.id)
    assert gallery.add(cover(2), "b").id > second.id
    for call in ({"label": "c"}, {"id": second.id}, {"id": 2**70}):
        with pytest.raises(UnknownReferenceError):
            gallery.remove(**call)


def test_a_table_gives_labels_and_metadata_and_can_be_edited(folder, tmp_path):
    table, gallery = tmp_path / "list.csv", Gallery()
    for label in ("Dune", "Düne"):
        table.write_text(f"My books\r\nFile;Label;isbn\r\ncover0.jpg;{label};0441\r\ngone.jpg;x;\r\n", "utf-8-sig")
        jobs, strays = with_listing(folder_jobs(folder), table, [folder])
        gallery.ingest(jobs)
        assert (len(gallery), gallery.views(label)[0].metadata) == (6, {"isbn": "0441"})
        assert 'line 4: "gone.jpg"' in strays[0].reason
    table.write_text("file,label\ncovers\\cover0.jpg,a\ncovers/cover0.jpg,b\n")
    with pytest.raises(TableError, match="lines 2 and 3"):
        with_listing([], table, [])
