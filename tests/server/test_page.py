"""The web page in a real browser."""

import base64
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from bitprint.images import encode_jpeg

MARKUP = '<img src=x onerror="document.title=1"><b>bold'
HAND_OVER = """
const [kind, name, text] = arguments, data = new DataTransfer();
data.items.add(new File([Uint8Array.from(atob(text), (char) => char.charCodeAt(0))], name));
dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, {dataTransfer: data, clipboardData: data}));
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, client, view="", width=1200):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.get(f"{client.base_url}/{view}")

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def until(self, condition):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

    def shows(self, selector, text):
        script = "const e = document.querySelector(arguments[0]); return e?.checkVisibility() && e.innerText"
        return self.until(lambda: text in (self.driver.execute_script(script, selector) or ""))

    def hand_over(self, kind, name, data):
        self.driver.execute_script(HAND_OVER, kind, name, base64.b64encode(data).decode())

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def fits(self):
        return self.driver.execute_script("const e = document.documentElement; return e.scrollWidth <= e.clientWidth")


@pytest.fixture(scope="module")
def page(tmp_path_factory, cover, shoot):
    browser, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs Chromium and its driver on PATH")
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(shoot(cover(0))[0] * 2)
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update", "no-proxy-server"]
    flags += ["use-fake-ui-for-media-stream", "use-fake-device-for-media-stream"]
    flags += [f"use-file-for-fake-video-capture={film}", "disable-dev-shm-usage"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield Page(started)


def test_references_are_dropped_in_and_a_photo_is_pasted(page, client, jpeg, cover, shoot):
    page.open(client, "#gallery", width=360)
    page.shows("#range", "No references yet")
    page.hand_over("drop", f"{MARKUP}.jpg", jpeg(0))
    page.shows("#added", "Good")
    page.shows("#references", MARKUP)
    assert page.fits()
    page.all("#to-recognize")[0].click()
    page.shows("#verdict", "No photo yet")
    photo, corners = shoot(cover(0))
    page.hand_over("paste", "photo.jpg", photo)
    page.shows("#matches h3", MARKUP)
    page.until(lambda: page.all("#matches img")[0].get_property("naturalWidth"))
    frame, outline = page.all("#photo")[0].rect, page.all("polygon")[0].rect
    left = (outline["x"] - frame["x"]) * 1024 / frame["width"]
    assert left == pytest.approx(corners[:, 0].min(), abs=15)
    assert (page.driver.title, page.all("b"), page.fits()) == ("bitprint", [], True)
    loaded = page.driver.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert all(name.startswith(str(client.base_url)) for name in loaded)


def test_twins_ties_and_failures_are_explained(page, client, gallery, jpeg, cover, shoot):
    gallery.add(jpeg(0), "first")
    page.open(client, "#gallery")
    page.shows("#references", "first")
    page.hand_over("drop", "second.jpg", encode_jpeg(cover(0), 80))
    page.hand_over("drop", "notes.txt", b"notes")
    page.shows("#added", "of first")
    page.shows("#added", "not a picture")
    page.shows("#references", "Twin")
    page.all("#to-recognize")[0].click()
    page.shows("#verdict", "No photo yet")
    page.hand_over("drop", "photo.jpg", shoot(cover(0))[0])
    page.shows("#verdict", "Ambiguous")
    assert sorted(name.text for name in page.all("#matches h3")) == ["first", "second"]
    page.hand_over("drop", "other.jpg", jpeg(1))
    page.shows("#verdict", "No match")


def test_paging_search_rename_and_remove_by_keyboard(page, client, gallery, jpeg):
    gallery.add_many([jpeg(0)] * 45, [f"item {number}" for number in range(45)])
    page.open(client, "#gallery")
    page.shows("#range", "42 of 45")
    page.all("#next")[0].send_keys(Keys.ENTER)
    page.shows("#range", "45 of 45")
    page.all("#search")[0].send_keys("ITEM 17")
    page.shows("#range", "1 of 1")
    page.press(Keys.TAB, Keys.ENTER)
    page.shows("#facts", "Id 18")
    page.press(Keys.END, " & more", Keys.ENTER)
    page.shows("#references", "item 17 & more")
    assert gallery.get(18).label == "item 17 & more"
    page.until(lambda: page.all(".tile:focus"))
    page.press(Keys.ENTER, Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)
    page.shows("#remove", "Really")
    assert len(gallery) == 45
    page.press(Keys.ENTER)
    page.shows("#range", "No label contains")
    assert len(gallery) == 44


def test_the_camera_works_with_a_key_that_only_recognises(page, serve, gallery, jpeg):
    gallery.add(jpeg(0), "dune")
    page.open(serve(key="full", recognize_key="app"))
    page.shows("#login", "needs a key")
    page.press("wrong", Keys.ENTER)
    page.shows("#login-error", "wrong")
    page.press("app", Keys.ENTER)
    page.shows("#camera", "Use the camera")
    page.all("#camera")[0].click()
    page.shows("#matches", "dune")
    assert not page.all("#to-gallery")[0].is_displayed()
    page.all("#camera")[0].click()
    page.shows("#invitation", "Drop")
