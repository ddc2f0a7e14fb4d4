import numpy as np
import pytest

from bitprint.images import encode_jpeg


def rows(page):
    return [row.split("\t") for row in page.texts("#table tbody tr")]


def test_a_folder_is_counted_reviewed_and_downloaded(page, gallery, cover, jpeg, album):
    gallery.add(jpeg(0), "=one", {"price": 2.5})
    gallery.add_many([jpeg(1), jpeg(1)], ["first", "second"])
    page.open()
    pair = encode_jpeg(np.hstack([cover(0), cover(1)]))
    files = {"a.jpg": pair, "more/b.tif": album(0, 2), "broken.jpg": b"junk", "notes.txt": b"", ".hidden.jpg": b""}
    page.drop({f"binder/{name}": data for name, data in files.items()})
    page.shows("#count-summary", "3 objects in 3 photos · 1 failed · 1 to review")
    page.shows("#message", "Passed over 1 other file: binder/notes.txt")
    page.shows("#photos", "binder/more/b.tif, page 2")
    page.until(lambda: rows(page) == [["=one", "2", "2.5"], ["ambiguous: first | second", "1", ""]])
    page.click(".candidate", "second")
    page.shows("#decided", "Added to the gallery as second")
    assert len(gallery.views("second")) == 2
    page.click("#undo")
    page.click("#learn")
    assert len(gallery.views("second")) == 1
    page.click(".candidate", "first")
    page.until(lambda: rows(page) == [["=one", "2", "2.5"], ["first", "1", ""]])
    page.click("#download")
    assert page.downloaded("count.csv").read_text("utf-8-sig") == "label,count,price\n'=one,2,2.5\nfirst,1,\n"
    assert len(gallery) == 3
    page.drop({"binder/again.txt": b""})
    page.shows("#message", "Already counted")


def test_an_unlisted_object_shows_its_differences_and_is_added_as_new(page, gallery, cover, sibling, shoot):
    gallery.add(cover(0), "original")
    page.open("#count", width=360)
    page.drop({"page.jpg": shoot(sibling)[0]})
    page.shows("#table", "unlisted, resembles original")
    frame, marks = page.find("#crop .framed").rect, [mark.rect for mark in page.all("#crop .difference")]
    middle = np.mean([(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2) for mark in marks], 0)
    assert (middle - (frame["x"], frame["y"])) / (frame["width"], frame["height"]) == pytest.approx(0.5, abs=0.25)
    assert page.fits()
    page.type("#new-label", "original")
    page.shows("#use-label", "Use this label")
    page.type("#new-label", "sibling")
    page.click("#use-label", "Add as new")
    page.until(lambda: rows(page) == [["sibling", "1"]])
    assert gallery.recognize(shoot(sibling, 1)[0]).best.label == "sibling"
    assert len(gallery) == 2


def test_a_count_waits_for_a_server_that_is_away_and_a_match_can_be_corrected(page, gallery, jpeg):
    gallery.add_many([jpeg(0), jpeg(1)], ["dune", "emma"])
    page.open("#count")
    page.site.stop()
    page.drop({"a.jpg": jpeg(0), "b.jpg": jpeg(1)})
    page.find("#offline")
    page.shows("#count-summary", "2 to go")
    page.site.start()
    page.check_server()
    page.click("button.photo", "a.jpg")
    page.click("#objects button", "Correct")
    page.click("#ignore")
    page.click("#back-to-count")
    page.until(lambda: rows(page) == [["emma", "1"]])
    gallery.edit("emma", rename="Emma", metadata={"year": 1815})
    page.check_server()
    page.until(lambda: rows(page) == [["Emma", "1", "1815"]])
