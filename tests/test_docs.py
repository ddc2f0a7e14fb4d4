"""The manual's examples and the docstrings' run as written.

A page's `sh` and `python` blocks run in order, in the folder that the demo makes. A `console` block is not run: it is
for installing and for benchmarks. Servers listen on free ports of the loopback address, whatever a page says.
"""

import doctest
import glob
import importlib
import os
import re
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import pytest
import trustme
from PIL import Image

from bitprint.demo import write_pictures
from bitprint.images import load
from bitprint.jit.compiler import cache_folder
from bitprint.video.recording import Recording

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITHOUT_EXAMPLES = ("architecture", "benchmarks", "certainty", "papers")  # these explain and measure
LANGUAGES = ("sh", "python", "console", "csv", "json", "text", "")
KERNELS = cache_folder().absolute() / "kernels"
SERVER_PORT, SCHEDULER_PORT = "4212", "8786"


def copy_of(original):
    return lambda path: shutil.copy(original, path)


def write_video(path):
    with Recording(path, 10) as recording:
        for _ in range(3):
            recording.write(load("photo.jpg").rgb())


def write_album(path):
    Image.open("covers/aurora.jpg").save(path, save_all=True, append_images=[Image.open("photo.jpg")])


def write_certificate(path):
    certificate = trustme.CA().issue_cert("localhost")
    certificate.cert_chain_pems[0].write_to_path(path)
    certificate.private_key_pem.write_to_path("key.pem")


# What the pages call the reader's own files, and how each is made for a page that mentions its name or its folder.
STAND_INS = {
    **dict.fromkeys(["dune.jpg", "scan.png", "a.png", "more/1.jpg", "images/23.jpg"], copy_of("covers/aurora.jpg")),
    **dict.fromkeys(["IMG_0012.jpg", "IMG_0013.jpg"], copy_of("covers/aurora.jpg")),
    **dict.fromkeys(["emma.jpg", "b.png"], copy_of("covers/ember.jpg")),
    **dict.fromkeys(["cat.jpg", "IMG_0014.jpg"], copy_of("photo.jpg")),
    **dict.fromkeys(["clip.mp4", "monday.mp4", "tuesday.mp4"], write_video),
    "album.pdf": write_album,
    "cert.pem": write_certificate,
    "indexTags.dat": lambda path: path.write_bytes(struct.pack("=II", 23, 5) + b"Dune\0"),
}
# The same, for one page alone.
PAGE_STAND_INS = {
    "evaluate": {"covers/dune.jpg": copy_of("covers/aurora.jpg"), "covers/emma.jpg": copy_of("covers/ember.jpg")},
}
# The name of a page's table, by its header. Any other is books.csv.
TABLES = {"query,labels": "truth.csv", "file,label,price": "prices.csv", "label,count": "plan.csv"}


class Camera:
    """Shows the demo's photo three times. Then its user presses Ctrl-C, if a command is waiting for that."""

    isOpened = set = release = get = lambda *_: 1

    def __init__(self, _):
        self.frames = [load("photo.jpg").rgb()[..., ::-1]] * 3

    def read(self):
        if len(self.frames) == 1 and signal.getsignal(signal.SIGINT) not in (
            signal.default_int_handler,
            signal.SIG_IGN,
        ):
            signal.raise_signal(signal.SIGINT)
        return (True, self.frames.pop()) if self.frames else (False, None)


class Shell:
    """Runs a page's lines. Plain `bitprint` commands run in this process, which saves a start for each."""

    def __init__(self, command, monkeypatch):
        self.command, self.monkeypatch, self.server, self.background = command, monkeypatch, None, []
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.ports = {SERVER_PORT: str(one.getsockname()[1]), SCHEDULER_PORT: str(other.getsockname()[1])}
        monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("no_proxy", "*")

    def localised(self, text):
        return re.sub("|".join(self.ports), lambda port: self.ports[port[0]], text).replace("0.0.0.0", "127.0.0.1")

    def run(self, line):
        words = shlex.split(line, comments=True)
        if not words or words[0] == "make" or words[:2] == ["pip", "install"]:  # these have made the test's own setup
            return
        if words[:2] == ["bitprint", "serve"]:
            self.stop(self.server)
            self.server = self.start([*words, "--port", self.ports[SERVER_PORT]], self.ports[SERVER_PORT])
        elif words[:2] == ["dask", "scheduler"]:
            self.start([*words[:-1], "--port", self.ports[SCHEDULER_PORT]], self.ports[SCHEDULER_PORT])
        elif words[-1] == "&":
            self.start(words[:-1])
        elif words[0] == "export":
            name = words[1].partition("=")[0]
            self.monkeypatch.setenv(name, self.in_bash(f'{line}\nprintf %s "${name}"'))
        elif words[0] == "curl":
            assert f"localhost:{self.ports[SERVER_PORT]}" in line, "an example may call only its own server"
            reply = self.in_bash(line.replace("curl", "curl --silent --show-error --fail-with-body", 1))
            assert not re.search(r'"type": ?"\w*(NOT_|ERROR|TOO_)', reply), f"{line}\n{reply}"  # Pastec's failures
        elif words[0] == "bitprint" and not re.search(r"[|<>$]", line):
            code, _, messages = self.command(*(name for word in words[1:] for name in glob.glob(word) or [word]))  # noqa: PTH207
            assert code == 0, f"{line}\n{messages}"
        else:
            self.in_bash(line)

    def in_bash(self, line):
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", line], capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def start(self, words, port=None):
        self.background.append(process := subprocess.Popen(words, start_new_session=True))
        while port:
            assert process.poll() is None, words
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", int(port))):
                break
            time.sleep(0.05)
        return process

    def stop(self, process):
        if process and process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def shell(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    KERNELS.mkdir(parents=True, exist_ok=True)
    cache_folder().mkdir(exist_ok=True)
    (cache_folder() / "kernels").symlink_to(KERNELS)  # or each server and worker would compile them again
    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    yield (shell := Shell(command, monkeypatch))
    for process in shell.background:
        shell.stop(process)


def blocks(page):
    """Each fenced block's language and text."""
    fenced = re.findall(r"^( *)```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, re.sub(rf"(?m)^{indent}", "", text)) for indent, language, text in fenced]


def write_files(page):
    shutil.copytree(write_pictures(Path())[0], "emblems")
    examples = "".join(text for _, text in blocks(page))
    mentioned = {name: make for name, make in STAND_INS.items() if name.partition("/")[0] in examples}
    for name, make in (mentioned | PAGE_STAND_INS.get(page.stem, {})).items():
        Path(name).parent.mkdir(exist_ok=True)
        make(Path(name))
    for language, table in blocks(page):
        if language == "csv":
            Path(TABLES.get(table.partition("\n")[0], "books.csv")).write_text(table, "utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, shell):
    languages = {language for language, _ in blocks(page)}
    assert languages <= set(LANGUAGES), "a block in an unknown language would not be run"
    assert languages & {"sh", "python"} or page.stem in WITHOUT_EXAMPLES, "the page has no examples"
    write_files(page)
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(shell.localised(text), page.name, "exec"), names)
        elif language == "sh":
            for line in shell.localised(text).replace("\\\n", "").splitlines():
                shell.run(line)


@pytest.mark.parametrize(
    "path",
    [path for path in sorted((ROOT / "src").rglob("*.py")) if b">>> " in path.read_bytes()],
    ids=lambda p: p.name,
)
def test_the_docstrings_examples_run(path):
    name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert (failed, attempted) == (0, path.read_bytes().count(b">>> "))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, _, heading in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], heading
