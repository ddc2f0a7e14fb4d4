import zipfile

from selenium.webdriver import Keys

import bitprint
from bitprint.images import encode_jpeg


def labels(gallery):
    return sorted(reference.label for reference in gallery)


def test_pictures_come_with_a_table_and_known_ones_and_twins_are_told(page, gallery, jpeg, cover):
    gallery.add(jpeg(0), "first")
    page.open("#gallery")
    table = "file;label;price\r\na.jpg;Düne;007\r\nlost.jpg;Lost;1\r\n".encode("utf-8-sig")
    files = {"a.jpg": jpeg(1), "sub/twin.jpg": encode_jpeg(cover(0), 80), "copy.jpg": jpeg(0), "labels.csv": table}
    page.drop({f"covers/{name}": data for name, data in files.items()})
    page.until(lambda: page.texts("#progress") == ["Added 2 references · 1 already in the gallery · 1 failed"])
    page.shows("#added", '"lost.jpg" is not among the pictures')
    assert (labels(gallery), gallery.views("Düne")[0].metadata) == (["Düne", "first", "sub/twin"], {"price": "007"})
    colours = [page.find(".tile .pill", word).value_of_css_property("color") for word in ("Twin", "Good")]
    assert colours[0] != colours[1]
    page.drop({"prices.csv": "label,price\nDüne,8\n".encode()})
    page.shows("#progress", "1 label updated")
    assert gallery.views("Düne")[0].metadata == {"price": "8"}
    page.drop({"b.jpg": jpeg(2), "wrong.csv": b"name,price\nb,1\n"})
    page.shows("#message", "Nothing was added. wrong.csv")
    page.click("#backup")
    zipfile.ZipFile(page.downloaded("backup.zip")).extractall(page.folder)
    with bitprint.Gallery(page.folder / "backup.bitprint", create=False) as copy:
        assert list(copy) == list(gallery)


def test_every_failure_is_named_and_retried_and_leaving_warns(page, gallery, jpeg):
    page.open("#gallery", width=360)
    page.site.faults["POST /api/references/batch"] = "hold"
    page.drop({f"broken{number}.jpg": b"junk" for number in range(8)} | {"gone.jpg": jpeg(1), "sound.jpg": jpeg(0)})
    page.shows("#progress", "10 to go")
    (page.folder / "gone.jpg").unlink()
    assert page.driver.execute_script("return !dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    page.click("#dismiss", "Stop")
    page.click("#question button", "Cancel")
    page.site.faults["POST /api/references/batch"] = 500
    page.until(lambda: page.texts("#progress") == ["10 failed"])
    page.site.faults.clear()
    page.click("#add-retry")
    page.until(lambda: page.texts("#progress") == ["Added 1 reference · 9 failed"])
    assert page.texts(".failed h3") == [*(f"broken{number}.jpg" for number in range(8)), "gone.jpg"]
    assert ("deleted" in page.texts(".failed p")[-1], page.all("#offline"), page.fits()) == (True, [], True)
    page.site.faults["POST /api/references/batch"] = "hold"
    page.drop({"late.jpg": jpeg(2)})
    page.shows("#progress", "1 to go")
    page.driver.refresh()
    page.shows("#message", "may not have been added: late.jpg, broken0.jpg")


def test_paging_survives_a_reload_and_the_list_follows_the_server(page, gallery, jpeg):
    gallery.add_many([jpeg(0)] * 45, [f"item {number}" for number in range(45)])
    page.site.faults.update({f"GET /api/references/{id}": 500 for id in range(1, 46)})  # saves the search for twins
    page.open("#gallery")
    page.click("#top-pager button", "Next")
    page.shows("#range", "45 of 45")
    page.driver.refresh()
    page.shows("#range", "45 of 45")
    page.site.stop()
    page.type("#search", "ITEM 17")
    page.shows("#listing-note", "does not answer")
    assert (page.all(".tile"), page.find("#offline").rect["y"] < 100) == ([], True)
    page.site.start()
    page.shows("#range", "1 of 1")
    page.lacks("#offline")
    gallery.edit("item 17", rename="item 17b")
    gallery.remove("item 0")
    page.shows(".tile", "item 17b")
    page.shows("#reference-count", "44")


def test_a_label_opens_with_its_views_and_its_metadata_keeps_its_types(page, gallery, jpeg):
    gallery.add(jpeg(0), "dune", {"year": 1965, "isbn": "0441", "tags": ["a"], "old": "x"})
    page.open("#gallery", width=360)
    page.click(".tile")
    page.find("#metadata li")
    page.drop({"back.jpg": jpeg(1)})
    page.shows("#facts", "2 views")
    page.type("#metadata li:nth-child(1) textarea", "1966")
    page.type("#metadata li:nth-child(2) textarea", "0442")
    page.click("#metadata li:nth-child(4) button")
    page.click("#add-detail")
    page.press("price", Keys.TAB, "4.50")
    page.press(Keys.ESCAPE)
    page.click("#question button", "Cancel")
    page.type("#label", "  ", Keys.ENTER)
    page.shows("#details-error", "more than spaces")
    page.type("#label", "dune", Keys.ENTER)
    page.lacks("#details")
    expected = {"year": 1966, "isbn": "0442", "tags": ["a"], "price": "4.50"}
    assert [view.metadata for view in gallery.views("dune")] == [expected] * 2


def test_a_merge_a_split_and_a_removal_are_asked_about(page, gallery, jpeg):
    gallery.add_many([jpeg(seed) for seed in range(3)], ["dune", "dune", "emma"])
    page.open("#gallery")
    page.click(".tile", "emma")
    page.type("#label", "dune", Keys.ENTER)
    page.shows("#question", "is in use")
    assert labels(gallery) == ["dune", "dune", "emma"]
    page.click("#question button", "Merge")
    page.lacks("#details")
    page.click(".tile")
    page.type("#label", "apart", Keys.ENTER)
    page.click("#question button", "Rename this view")
    page.shows(".tile", "apart")
    page.click(".tile", "dune")
    page.find("#remove").send_keys(Keys.ENTER)
    page.shows("#question", "It has 2 views")
    for _ in range(5):
        page.devtools("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r", autoRepeat=True)
    assert (labels(gallery), len(page.all("#question"))) == (["apart", "dune", "dune"], 1)
    page.click("#question button", "Remove all 2")
    page.until(lambda: page.texts(".tile .name") == ["apart"])


def test_a_late_reply_leaves_another_references_dialog_open(page, gallery, jpeg):
    slow, _ = gallery.add_many([jpeg(0), jpeg(1)], ["slow", "other"]).added
    page.open("#gallery")
    page.site.faults[f"PATCH /api/references/{slow.id}"] = "hold"
    page.click(".tile", "slow")
    page.type("#label", "renamed", Keys.ENTER)
    page.until(lambda: page.site.held)
    page.click("#close")
    page.click(".tile", "other")
    page.shows("#details-title", "other")
    page.site.faults.clear()
    page.shows(".tile", "renamed")
    assert (page.texts("#details-title"), page.find("#label").get_property("value")) == (["other"], "other")
