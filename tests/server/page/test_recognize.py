import base64
import io

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys

from bitprint.images import encode_jpeg

PHONE = 360
MARKUP = '<img src=x onerror="document.title=1"><i>italic'
PASTE = """
const data = new DataTransfer();
data.items.add(new File([Uint8Array.from(atob(arguments[0]), (char) => char.charCodeAt(0))], "image.png"));
dispatchEvent(new ClipboardEvent("paste", {clipboardData: data}));
"""


def is_within(inner, outer):
    return all(
        outer[start] - 1 <= inner[start] and inner[start] + inner[side] <= outer[start] + outer[side] + 1
        for start, side in (("x", "width"), ("y", "height"))
    )


def test_an_empty_gallery_says_so_and_the_photo_matches_once_its_reference_is_added(page, jpeg, cover, shoot):
    photo, corners = shoot(cover(0))
    page.open(width=PHONE)
    page.driver.execute_script(PASTE, base64.b64encode(photo).decode())
    page.find("#photo")
    page.shows("#verdict", "The gallery is empty")
    page.click(".if-empty a")
    page.shows("#listing-note", "No references yet")
    page.drop({f"{MARKUP}.jpg": jpeg(0)})
    page.shows("#added", "Good")
    page.shows("#references", MARKUP)
    assert page.fits()
    page.click("#to-recognize")
    page.shows("#objects h3", MARKUP)
    page.until(lambda: page.find("#objects img").get_property("naturalWidth"))
    frame, outline = page.find("#photo").rect, page.all(".outline")[0].rect
    assert (outline["x"] - frame["x"]) * 1024 / frame["width"] == pytest.approx(corners[:, 0].min(), abs=15)
    assert (page.driver.title, page.all("i"), page.fits()) == ("bitprint", [], True)
    loaded = page.driver.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert all(name.startswith(page.site.url) for name in loaded)


def test_a_shelf_gets_a_hint_and_then_a_numbered_tag_inside_each_object(page, gallery, cover):
    names = [f"Product {seed} with a name that is much wider than its box, 375 g" for seed in range(3)]
    gallery.add_many([cover(seed) for seed in range(3)], names)
    page.open()
    page.drop({"shelf.jpg": encode_jpeg(np.hstack([cover(2), cover(0), cover(1)]))})
    page.shows("#more", "2 more objects")
    page.click("#show-more")
    page.shows("#verdict", "3 objects")
    assert page.texts("#objects h3") == page.texts(".tag span") == [names[2], names[0], names[1]]
    assert page.texts(".number") == page.texts(".tag b") == ["1", "2", "3"]
    assert all(is_within(tag.rect, box.rect) for tag, box in zip(page.all(".tag"), page.all(".outline"), strict=True))
    for pointed, number in ((page.all("#objects li")[1], "2"), (page.all(".outline")[2], "3")):
        ActionChains(page.driver, 0).move_to_element(pointed).perform()
        assert [part.get_attribute("data-number") for part in page.all(".lit")] == [number] * 3
    gallery.edit(names[0], rename="renamed elsewhere")
    page.check_server()
    page.shows("#objects", "renamed elsewhere")


def test_any_format_is_shown_upright_and_nothing_is_stretched_meanwhile(page, gallery, cover):
    gallery.add(cover(0), "dune")
    exif = Image.Exif()
    exif[0x112] = 6
    pytest.importorskip("pillow_heif").register_heif_opener()
    page.open()
    for kind in ("WEBP", "TIFF", "HEIF"):
        Image.fromarray(np.rot90(cover(0))).save(file := io.BytesIO(), kind, exif=exif.tobytes())
        page.site.faults["POST /api/recognize/batch"] = "hold"
        page.drop({f"photo.{kind}": file.getvalue()})
        page.shows("#verdict", "Looking")
        assert page.all("#frame") == []
        page.site.faults.clear()
        page.shows("#objects", "dune")
        photo = page.find("#photo")
        assert page.until(lambda photo=photo: photo.get_property("naturalWidth")) == 360
        assert photo.rect["width"] / photo.rect["height"] == pytest.approx(360 / 480, abs=0.01)
    page.drop({"notes.txt": b"notes"})
    page.shows("#verdict", "notes.txt could not be used")
    page.drop(link=f"{page.site.url}/page/icon.svg")
    page.shows("#message", "That is a link")


def test_the_camera_outlives_failed_and_hung_requests_with_a_key_that_only_recognises(page, gallery, jpeg):
    gallery.add(jpeg(0), "dune")
    page.site.start(key="full", recognize_key="app")
    page.open(width=PHONE)
    page.press("app", Keys.ENTER)
    page.click("#camera")
    for fault in (500, "hold"):
        page.shows("#objects", "dune")
        page.until(lambda: page.driver.execute_script("return document.querySelector('#objects img').naturalWidth"))
        page.site.faults["POST /api/recognize"] = fault
        page.lacks("#objects li, .tag")
        page.shows("#advice", "server")
        page.site.faults.clear()
    page.shows("#objects", "dune")
    assert (page.all("#to-gallery"), page.fits()) == ([], True)
    page.click("#camera")
    page.shows("#verdict", "No photo yet")
    assert page.all("#objects li, .tag, #video") == []


def test_a_key_can_always_be_entered_changed_and_forgotten(page):
    page.site.start(key="old", recognize_key="app")
    page.open()
    page.press(Keys.ESCAPE, Keys.ESCAPE, "wrong", Keys.ENTER)
    page.shows("#login-error", "That key is wrong")
    page.press("app", Keys.ENTER)
    page.click("#sign-out", "Change key")
    page.type("#key", "old", Keys.ENTER)
    page.click("#to-gallery")
    page.site.start(key="new")
    page.check_server()
    page.shows("#login-error", "no longer right")
    page.type("#key", "new", Keys.ENTER)
    page.shows("#listing-note", "No references yet")
    page.click("#sign-out", "Sign out")
    page.find("#key")
    assert page.driver.execute_script("return sessionStorage.length") == 0
