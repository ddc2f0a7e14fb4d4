import multiprocessing
import shutil
import sqlite3
from contextlib import closing

import pytest

from bitprint import Gallery


@pytest.fixture(scope="session")
def stored_original(tmp_path_factory, covers_gallery):
    covers_gallery.backup(path := tmp_path_factory.mktemp("stored"))
    return path


@pytest.fixture
def stored(tmp_path, stored_original):
    """The folder of a closed gallery of cover0 to cover5."""
    path = shutil.copytree(stored_original, tmp_path / "a ?#% ü.bitprint")
    with Gallery(path) as gallery:
        gallery.catalogue()
    return path


@pytest.fixture
def execute(stored):
    """execute(script): change that gallery behind bitprint's back."""

    def run(script):
        with closing(sqlite3.connect(stored / "gallery.sqlite")) as sql:
            sql.executescript(script)

    return run


@pytest.fixture
def contents(stored):
    """contents(): the bytes of each of its files."""
    return lambda: {path: path.read_bytes() for path in stored.rglob("*") if path.is_file()}


class Child:
    """A forked process that runs a generator, one step for each call of `next`."""

    def __init__(self, steps):
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(target=self._serve, args=(steps, theirs))
        self._process.start()
        theirs.close()

    def __next__(self):
        self._pipe.send(None)
        assert self._pipe.poll(60), "the child hangs"
        return self._pipe.recv()

    def kill(self):
        self._process.kill()
        self._process.join()

    @staticmethod
    def _serve(steps, pipe):
        running = steps()
        while pipe.recv() is None:
            pipe.send(next(running, None))


@pytest.fixture
def fork():
    """fork(generator function): a Child, which is killed when the test ends."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system does not fork")
    children = []
    yield lambda steps: children.append(Child(steps)) or children[-1]
    for child in children:
        child.kill()
