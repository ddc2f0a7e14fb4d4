import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from bitprint import Gallery
from bitprint.errors import GalleryError, PictureError
from bitprint.storage import shelves


def finds(path, picture, **options):
    with Gallery(path, **options) as gallery:
        return gallery.recognize(picture).best.label


def test_it_answers_as_the_one_in_memory_wherever_it_is_copied(stored, covers_gallery, cover, shoot, tmp_path):
    copy = shutil.copytree(stored, tmp_path / "copy", copy_function=shutil.copyfile)
    shutil.rmtree(stored)
    files, photo = sorted((copy / "index").iterdir()), shoot(cover(2))[0]
    with Gallery(copy) as gallery:
        assert (gallery.recognize(photo), list(gallery)) == (covers_gallery.recognize(photo), list(covers_gallery))
    assert sorted((copy / "index").iterdir()) == files
    with pytest.raises(GalleryError, match="closed"):
        gallery.recognize(photo)


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("harm", ["delete", "truncate", "overwrite", "manifest"])
def test_a_harmed_index_is_rebuilt(stored, execute, contents, cover, harm, read_only):
    for path in (stored / "index").glob("*.words"):
        size = path.stat().st_size
        path.unlink()
        if harm != "delete":
            path.write_bytes(b"\xff" * (size // 2 if harm == "truncate" else size))
    if harm == "manifest":
        execute("UPDATE settings SET manifest = '[1'")
    before = contents()
    assert finds(stored, cover(3), read_only=read_only) == "cover3"
    assert (contents() == before) == read_only


def test_a_database_restored_from_a_backup_gets_its_own_index(stored, cover):
    backup = (stored / "gallery.sqlite").read_bytes()
    with Gallery(stored) as gallery:
        gallery.add_many(map(cover, range(10, 20)))
    (stored / "gallery.sqlite").write_bytes(backup)
    with Gallery(stored) as gallery:
        gallery.add(cover(21), "new")
        assert (gallery.recognize(cover(21)).best.label, gallery.recognize(cover(10)).status) == ("new", "unknown")


def test_a_folder_that_cannot_be_written_opens_read_only(stored, contents, cover, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)
    before = contents()
    with Gallery(stored) as gallery:
        assert gallery.recognize(cover(0)).best.label == "cover0"
        assert contents() == before
        with pytest.raises(GalleryError, match="read-only"):
            gallery.remove("cover0")


@pytest.mark.parametrize("read_only", [False, True])
def test_other_features_are_described_afresh_from_the_copies(stored, execute, cover, shoot, read_only):
    with Gallery(stored) as gallery:
        before = list(gallery)
    execute("UPDATE settings SET feature_version = 0; UPDATE points SET version = 0, data = zeroblob(52)")
    with Gallery(stored, read_only=read_only) as gallery:
        assert [(found.id, found.label) for found in gallery] == [(found.id, found.label) for found in before]
        assert [gallery.recognize(shoot(cover(k))[0]).best.label for k in range(6)] == [f"cover{k}" for k in range(6)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 99", "upgrade"),
        ("UPDATE settings SET feature_version = 99", "newer model"),
        ("PRAGMA application_id = 5", "not a bitprint"),
        (None, "not a database"),
    ],
)
def test_what_it_cannot_read_is_refused_untouched(stored, execute, contents, script, message):
    execute(script) if script else (stored / "gallery.sqlite").write_bytes(b"words " * 99)
    before = contents()
    with pytest.raises(GalleryError, match=message):
        Gallery(stored)
    assert contents() == before


def test_other_paths_are_not_made_galleries(covers_folder, tmp_path):
    for path, options in (
        (covers_folder, {}),
        (covers_folder / "cover0.jpg", {}),
        (tmp_path / "typo", {"create": False}),
    ):
        with pytest.raises(GalleryError):
            Gallery(path, **options)
    assert (len(list(covers_folder.iterdir())), list(tmp_path.iterdir())) == (6, [])


def test_a_full_disk_loses_nothing(stored, execute, cover, monkeypatch):
    def no_room(*_):
        raise OSError(28, "No space left on device")

    with Gallery(stored) as gallery:
        monkeypatch.setattr(shelves.os, "fsync", no_room)
        gallery.add_many(map(cover, range(10, 40)), map(str, range(10, 40)))
        assert gallery.recognize(cover(39)).best.label == "39"
        assert len(list((stored / "index").glob("*.words"))) == 2
        gallery._database._open[0].writer.execute("PRAGMA max_page_count = 1")
        with pytest.raises(GalleryError, match="full"):
            gallery.add(cover(41), "no room")
    monkeypatch.undo()
    assert (len(Gallery(stored)), finds(stored, cover(12))) == (36, "12")


def test_growing_one_at_a_time_keeps_few_segments(tmp_path, cover):
    with Gallery(tmp_path / "g") as gallery:
        for seed in range(140):
            gallery.add(cover(seed, (120, 160)), str(seed))
            if seed % 7 == 0:
                assert gallery.recognize(cover(seed // 2, (120, 160))).best.label == str(seed // 2)
        assert len(gallery.catalogue().indexes[0].segments) <= 3
        assert len(list((tmp_path / "g/index").glob("*.words"))) <= 3


def test_a_reader_answers_during_a_write_and_then_sees_it(stored, execute, cover):
    with Gallery(stored) as reader, Gallery(stored) as writer:
        with writer._database.writing() as sql:
            sql.execute("DELETE FROM refs WHERE label = 'cover1'")
            assert reader.recognize(cover(1)).best.label == "cover1"
        writer.add(cover(8), "new")
        assert (reader.recognize(cover(1)).status, reader.recognize(cover(8)).best.label) == ("unknown", "new")


def test_writers_queue_even_to_create_it(tmp_path, cover):
    def write(first):
        with Gallery(tmp_path / "g") as gallery:
            return [gallery.add(cover(seed), str(seed)).id for seed in range(first, 24, 4)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(new for ids in pool.map(write, range(4)) for new in ids) == list(range(1, 25))
    assert finds(tmp_path / "g", cover(23)) == "23"


def test_a_gallery_its_results_and_errors_cross_to_a_spawned_process(stored, cover):
    with Gallery(stored) as gallery, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(gallery.recognize, cover(4)).result() == gallery.recognize(cover(4))
        with pytest.raises(PictureError, match="empty"):
            pool.submit(gallery.recognize, b"").result()


def test_a_killed_writer_loses_no_acknowledged_add(stored, covers_folder, cover):
    program = """
import sys, bitprint
gallery = bitprint.Gallery(sys.argv[1])
for k in range(10**6):
    print(gallery.add(sys.argv[2], f"{sys.argv[3]}-{k}").label)
"""
    acknowledged = set()
    for delay in (0.03, 0.11, 0.23):
        call = [sys.executable, "-uc", program, stored, covers_folder / "cover0.jpg", str(delay)]
        with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as writer:
            acknowledged.add(writer.stdout.readline().strip())
            time.sleep(delay)
            writer.kill()
            acknowledged |= set(writer.stdout.read().split("\n")[:-1])
        with Gallery(stored) as gallery:
            assert acknowledged <= {reference.label for reference in gallery}
            assert gallery.recognize(cover(5)).best.label == "cover5"


def test_a_snapshot_brings_everything_back(stored, cover):
    with Gallery(stored) as gallery, Gallery() as snapshot:
        gallery.edit("cover1", metadata={"k": 1})
        snapshot.replace_with(gallery)
        gallery.replace_with(Gallery())
        assert (len(gallery), gallery.recognize(cover(1)).status) == (0, "unknown")
        gallery.replace_with(snapshot)
        assert (len(gallery), gallery.recognize(cover(1)).best.metadata) == (6, {"k": 1})
