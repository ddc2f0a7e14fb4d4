"""Writes last, and readers see them, whatever else the processes do."""

import os
import shutil
import signal
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from bitprint import Gallery
from bitprint.errors import GalleryError
from bitprint.forks import no_fork
from bitprint.storage import connections

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
NOBODY = 65534


def labels(path):
    with Gallery(path) as gallery:
        return [reference.label for reference in gallery][6:]


def drop_locks(path):
    """Closing a file drops the POSIX locks that the process has on it."""
    for file in path.glob("gallery.sqlite*"):
        file.read_bytes()


def test_adds_outlast_a_kill_after_the_writer_has_read_its_own_files(stored, covers_folder, fork):
    def writer():
        gallery = Gallery(stored)
        for label in "abc":
            gallery.add(covers_folder / "cover0.jpg", label)
            yield drop_locks(stored)

    child = fork(writer)
    for count in (1, 2):
        next(child)
        assert len(labels(stored)) == count
        with closing(sqlite3.connect(stored / "gallery.sqlite")) as other_program:
            other_program.execute("SELECT count(*) FROM refs").fetchall()
    next(child)
    child.kill()
    assert labels(stored) == ["a", "b", "c"]


def test_a_writer_keeps_its_turn_after_reading_its_own_files(stored, fork):
    def writer():
        gallery = Gallery(stored)
        with gallery._database.writing():
            yield drop_locks(stored)

    next(fork(writer))
    with (
        Gallery(stored) as gallery,
        pytest.raises(GalleryError, match="another writer"),
        gallery._database.writing(patience=0),
    ):
        pass


def test_nobody_opens_the_log_while_another_is_making_or_deleting_it(stored, monkeypatch):
    class Watched(sqlite3.Connection):
        def close(self):
            intrude()
            super().close()

    def connect(*arguments, **options):
        intrude()
        return real_connect(*arguments, factory=Watched, **options)

    def intrude():
        drop_locks(stored)
        with pytest.raises(GalleryError, match="locked") as refusal:
            Gallery(stored)
        refusals.append(refusal)

    real_connect, refusals = sqlite3.connect, []
    monkeypatch.setattr(connections, "READER_PATIENCE", 0)
    monkeypatch.setattr(sqlite3, "connect", connect)
    Gallery(stored).close()
    assert len(refusals) == 2


def test_a_snapshot_holds_still_after_its_process_has_read_the_files(stored, fork, monkeypatch):
    def reader():
        gallery = Gallery(stored)
        with gallery._database.snapshot() as sql:
            yield drop_locks(stored)
            yield sql.execute("SELECT count(*), sum(length(jpeg) > 0) FROM copies").fetchone()

    monkeypatch.setattr(connections, "LOG_LIMIT", 0)
    next(child := fork(reader))
    with Gallery(stored) as gallery:
        for seed in range(6):
            gallery.remove(f"cover{seed}")
    assert next(child) == (6, 6)


def test_the_log_stays_short_and_goes_when_the_gallery_is_closed(stored, covers_folder, monkeypatch):
    monkeypatch.setattr(connections, "LOG_LIMIT", 100_000)
    with Gallery(stored) as gallery, Gallery(stored) as reader:
        for number in range(30):
            gallery.add(covers_folder / "cover0.jpg", str(number))
            assert len(reader) == 7 + number
        assert (stored / "gallery.sqlite-wal").stat().st_size < (stored / "gallery.sqlite").stat().st_size / 4
    assert sorted(path.name for path in stored.iterdir()) == ["gallery.sqlite", "index"]


@pytest.mark.parametrize("announced", [True, False])
def test_a_forked_child_goes_on_after_its_parent_has_closed(stored, covers_folder, fork, monkeypatch, announced):
    def worker():
        for label in "bcd":
            yield gallery.add(covers_folder / "cover0.jpg", label).label

    with Gallery(stored) as gallery:
        gallery.add(covers_folder / "cover0.jpg", "a")
        if not announced:  # as when a server written in C forks
            monkeypatch.setattr(no_fork, "_suspendables", set())
        next(child := fork(worker))
        assert "b" in gallery
    assert (next(child), next(child)) == ("c", "d")
    child.kill()
    assert labels(stored) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("in_memory", [False, True])
def test_forking_while_other_threads_work_leaves_the_child_whole(stored, cover, fork, in_memory):
    def keep_busy(work):
        while not stop.is_set():
            work()

    def worker():
        yield gallery.recognize(cover(1)).best.label, gallery.edit("cover3", changes={"k": 1})[0].metadata

    gallery, stop = Gallery(None if in_memory else stored), threading.Event()
    gallery.replace_with(Gallery(stored))
    works = [lambda: gallery.recognize(cover(0)), lambda: gallery.edit("cover2", changes={"k": 2})]
    threads = [threading.Thread(target=keep_busy, args=[work]) for work in works]
    for thread in threads:
        thread.start()
    try:
        children = [fork(worker) for _ in range(8)]
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert [next(child) for child in children] == [("cover1", {"k": 1})] * 8


@pytest.fixture
def public(stored):
    """A copy of the gallery that another user can reach."""
    if not hasattr(os, "geteuid") or os.geteuid():
        pytest.skip("only root can act as another user")
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(stored, Path(folder, "g"))
        for each in (path.parent, path):
            each.chmod(0o755)
        yield path


def test_a_reader_who_may_not_write_follows_the_owner(public, covers_gallery, cover, fork):
    def reader():
        os.setuid(NOBODY)
        gallery = Gallery(public)
        while True:
            yield len(gallery), len(list(gallery)), gallery.recognize(cover(7)).status

    covers_gallery.recognize(cover(0))  # the child cannot load kernels
    covers_gallery.recognize(cover(7))
    with Gallery() as warm:
        for seed in range(9):
            warm.add(cover(seed)), warm.recognize(cover(seed))
    child = fork(reader)
    assert next(child) == (6, 6, "unknown")
    with Gallery(public) as owner:
        owner.add(cover(7))
        assert next(child) == (7, 7, "match")
        owner.add(cover(8))
    assert next(child) == (8, 8, "match")
    with Gallery(public) as owner:
        owner.remove(id=7)
    assert next(child) == (7, 7, "unknown")


@pytest.mark.parametrize("left_out", ["nothing", "*-shm"])
def test_a_copy_of_an_open_gallery_is_whole_where_it_cannot_be_written(public, covers_folder, fork, left_out):
    def reader():
        os.setuid(NOBODY)
        yield len(Gallery(copy))

    with Gallery(public) as owner:
        owner.add(covers_folder / "cover0.jpg", "a")
        copy = shutil.copytree(public, public.with_name("copy"), ignore=shutil.ignore_patterns(left_out))
    assert next(fork(reader)) == 7


def test_reading_works_on_a_full_disk_and_writing_does_when_there_is_room(stored, cover, fork):
    resource = pytest.importorskip("resource")

    def reader():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        gallery = Gallery(stored)
        yield gallery.recognize(cover(2)).best.label
        with pytest.raises(GalleryError, match="full") as refusal:
            gallery.remove("cover2")
        yield refusal.typename
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        yield len(gallery.remove("cover2")), gallery.recognize(cover(2)).status

    shutil.rmtree(stored / "index")
    child = fork(reader)
    assert [next(child) for _ in range(3)] == ["cover2", "GalleryError", (1, "unknown")]


@pytest.mark.parametrize("left_out", ["nothing", "index"])
def test_the_first_query_on_a_copy_does_not_wait_for_a_writer(stored, tmp_path, cover, fork, left_out):
    def reader():
        yield
        yield Gallery(copy).recognize(cover(1)).best.label

    copy = shutil.copytree(stored, tmp_path / "copy", ignore=shutil.ignore_patterns(left_out))
    next(child := fork(reader))
    with Gallery(copy) as gallery, gallery._database.writing():
        assert next(child) == "cover1"


def test_ctrl_c_ends_the_wait_for_another_writer(stored, fork):
    def writer():
        gallery = Gallery(stored)
        yield
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            gallery.remove("cover0")
        yield len(gallery)
        yield len(gallery.remove("cover0"))

    next(child := fork(writer))
    with closing(sqlite3.connect(stored / "gallery.sqlite")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert next(child) == 6
    assert next(child) == 1


def test_a_database_copied_by_sqlite_itself_is_put_back_in_wal_mode(stored, execute, tmp_path, cover):
    (tmp_path / "copy").mkdir()
    execute(f"VACUUM INTO '{tmp_path}/copy/gallery.sqlite'")
    with Gallery(tmp_path / "copy", read_only=True) as reader, Gallery(tmp_path / "copy") as writer:
        writer.add(cover(7), "new")
        assert reader.recognize(cover(7)).best.label == "new"
        assert (tmp_path / "copy/gallery.sqlite-wal").exists()
