"""Pages, formats that are not read, and views from corrections."""

import io

import numpy as np
import pytest
from PIL import Image

from bitprint import Gallery
from bitprint.errors import ArgumentError, PictureError
from bitprint.gallery.jobs import upload_job


@pytest.fixture
def album(tmp_path, cover):
    """album(name, seeds): a file with a page for each seed, and a blank one for None."""

    def save(name, seeds):
        pages = [Image.new("RGB", (200, 200)) if seed is None else Image.fromarray(cover(seed)) for seed in seeds]
        pages[0].save(tmp_path / name, save_all=True, append_images=pages[1:])
        return tmp_path / name

    return save


def labels(references):
    return [reference.label for reference in references]


@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_every_page_is_a_reference(album, cover, suffix):
    gallery = Gallery()
    assert gallery.add(album(f"a.{suffix}", [None, 0, 1])).label == "a page 2"
    report = gallery.add_many([io.BytesIO(album(f"b.{suffix}", [2, None]).read_bytes())], ["Book"], [{"k": 1}])
    assert (labels(gallery), len(report.skipped)) == (["a page 2", "a page 3", "Book page 1"], 1)
    assert gallery.recognize(cover(1)).best.label == "a page 3"


def test_a_sync_follows_pages(album, tmp_path):
    gallery = Gallery()
    album("a.tif", [0, 1, 2])
    gallery.add_folder(tmp_path)
    gallery.edit("a page 2", rename="mine")
    assert len(gallery.add_folder(tmp_path, sync=True).unchanged) == 3
    path = album("a.tif", [2, 1])
    report = gallery.add_folder(tmp_path, sync=True)
    assert ([(view.id, view.label) for view in gallery], report.added) == ([(2, "mine"), (3, "a page 1")], [])
    path.write_bytes(b"half written")
    assert (len(gallery.add_folder(tmp_path, sync=True).skipped), len(gallery)) == (1, 2)


def test_a_table_names_a_file_or_one_of_its_pages(album, tmp_path, command):
    album("a.tif", [0, 1])
    (tmp_path / "t.csv").write_text("file,label\na.tif,Atlas\na.tif#page=2,Asia\na.tif#page=3,None\n")
    code, _, err = command("add", tmp_path / "g", "--csv", tmp_path / "t.csv")
    assert (code, "line 4" in err, labels(Gallery(tmp_path / "g"))) == (1, True, ["Atlas page 1", "Asia"])


def test_a_format_that_is_not_read_is_reported(album, tmp_path):
    (tmp_path / "logo.svg").write_text("<svg/>")
    with pytest.raises(PictureError, match="SVG"):
        Gallery().add_folder(tmp_path, sync=True)
    album("logo.tif", [0])
    report = Gallery().add_folder(tmp_path)
    assert (labels(report.added), report.skipped[0].source) == (["logo"], str(tmp_path / "logo.svg"))
    assert "SVG" in report.skipped[0].reason


def test_a_correction_teaches_the_object_and_not_its_background(cover, shoot):
    gallery = Gallery()
    gallery.add(cover(0), "Dune", {"isbn": "1"})
    photo, corners = shoot(cover(1), 0, 600)
    view = gallery.add_view(photo, "Dune", corners)
    assert (view.metadata, gallery.add_view(photo, "Dune", corners)) == ({"isbn": "1"}, view)
    other_photo, other_corners = shoot(cover(1), 1)
    match = gallery.recognize(other_photo).best
    assert (match.reference_id, np.abs(match.corners - other_corners).max() < 12) == (view.id, True)
    assert gallery.recognize(shoot(cover(2), 0, 600)[0]).status == "unknown"
    with pytest.raises(ArgumentError, match="corners"):
        gallery.add_view(photo, "Dune", corners[:3])


def test_an_upload_is_named_after_its_file_and_reports_whether_it_was_new(cover):
    gallery = Gallery()
    stored = gallery.store([gallery.prepare(upload_job(cover(seed), "C:\\scans\\a.jpg", None)) for seed in (0, 1, 0)])
    assert [(reference.label, added) for reference, added in stored] == [("a", True), ("a (2)", True), ("a", False)]
