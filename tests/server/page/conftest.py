"""One real browser for all the tests of the page, and a server that they can stop, slow down and break."""

import asyncio
import os
import shutil
from contextlib import ExitStack

import pytest
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait
from starlette.responses import JSONResponse

DESKTOP = 1280
PATIENCE = 90  # seconds: the first request may have to compile kernels
VISIBLE = "return [...document.querySelectorAll(arguments[0])].filter((element) => element.checkVisibility())"


class Site:
    """`faults` maps "METHOD /path" to a status to answer with, or to "hold": wait until the fault is taken away."""

    def __init__(self, running, gallery):
        self.running, self.gallery, self.faults, self.held = running, gallery, {}, 0
        self.port, self.stack = 0, ExitStack()

    def start(self, **access):
        self.stop()
        client = self.stack.enter_context(self.running(self.gallery, self.port, wrap=self.with_faults, **access))
        self.port, self.url = client.base_url.port, str(client.base_url)

    def stop(self):
        self.faults.clear()
        self.stack.close()

    def with_faults(self, app):
        async def faulty(scope, receive, send):
            request = f"{scope.get('method')} {scope.get('path')}"
            self.held += self.faults.get(request) == "hold"
            while self.faults.get(request) == "hold":
                await asyncio.sleep(0.02)
            status = self.faults.get(request)
            await (JSONResponse({"error": "injected"}, status) if status else app)(scope, receive, send)

        return faulty


class Page:
    def __init__(self, driver, site, folder):
        self.driver, self.site, self.folder = driver, site, folder
        self.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))

    def devtools(self, command, **arguments):
        return self.driver.execute_cdp_cmd(command, arguments)

    def open(self, view="", width=DESKTOP):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        self.driver.get(f"{self.site.url}/{view}")
        self.until(lambda: self.all("section, #login"))

    def all(self, selector):
        return self.driver.execute_script(VISIBLE, selector)

    def texts(self, selector):
        return self.driver.execute_script(f"{VISIBLE}.map((element) => element.innerText)", selector)

    def until(self, condition):
        try:
            return WebDriverWait(self.driver, PATIENCE, 0.05).until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"the page stayed at: {self.texts('body')}") from None

    def shows(self, selector, text):
        self.until(lambda: any(text in shown for shown in self.texts(selector)))

    def lacks(self, selector):
        self.until(lambda: not self.all(selector))

    def find(self, selector, text=""):
        script = f"{VISIBLE}.find((one) => one.innerText.includes(arguments[1]) && !one.matches(':disabled'))"
        return self.until(lambda: self.driver.execute_script(script, selector, text))

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def type(self, selector, *keys):
        element = self.find(selector)
        self.driver.execute_script("arguments[0].focus(); arguments[0].select()", element)
        self.press(*keys)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def write(self, files):
        """The paths of the files, or of the folders that they are in."""
        for name, data in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)
        return list(dict.fromkeys(str(self.folder / name.partition("/")[0]) for name in files))

    def drop(self, files=None, link=None):
        """As the desktop does it, with real files."""
        items = [{"mimeType": "text/uri-list", "data": link}] if link else []
        data = {"items": items, "files": self.write(files or {}), "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self.devtools("Input.dispatchDragEvent", type=kind, x=180, y=400, data=data)

    def check_server(self):
        """As on a return to the tab, which saves the wait for the page's next look."""
        self.driver.execute_script("document.dispatchEvent(new Event('visibilitychange'))")

    def downloaded(self, name):
        self.until(lambda: (self.folder / name).exists() and (self.folder / name).stat().st_size)
        return self.folder / name

    def fits(self):
        return self.driver.execute_script("const e = document.documentElement; return e.scrollWidth <= e.clientWidth")


@pytest.fixture(scope="session")
def browser(tmp_path_factory, cover, shoot):
    """Its camera shows cover 0."""
    program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs Chromium and its driver on PATH")
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(shoot(cover(0))[0] * 2)
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update", "no-proxy-server"]
    flags += ["use-fake-ui-for-media-stream", "use-fake-device-for-media-stream"]
    flags += [f"use-file-for-fake-video-capture={film}", "disable-dev-shm-usage"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def site(running, gallery):
    made = Site(running, gallery)
    made.start()
    yield made
    made.stop()


@pytest.fixture
def page(browser, site, tmp_path):
    """A test fails if the page's code raises an error or breaks its security policy."""
    (tmp_path / "desktop").mkdir()
    yield Page(browser, site, tmp_path / "desktop")
    browser.get("about:blank")
    assert [entry["message"] for entry in browser.get_log("browser") if entry["source"] != "network"] == []
