"""What bitprint 0.1.0 stored opens whole. See released/make.py for what the archive holds."""

import json
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from bitprint import Gallery
from bitprint.cluster import ShardedGallery
from bitprint.errors import GalleryError
from bitprint.model import default_model
from bitprint.server.pastec.snapshots import Snapshots
from bitprint.storage import migration
from bitprint.storage.connections import Connections

SHOWN = {"plain": "pictures/plain.jpg", "my own name": "pictures/renamed.jpg", "Düne": "pictures/listed.jpg"}


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parent / "released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def facts(references):
    return [[found[key] for key in ("id", "label", "metadata", "size")] for found in references]


def assert_whole(gallery, released, name):
    stored = json.loads((released / "references.json").read_text())[name]
    assert facts(found.to_dict() for found in gallery) == facts(stored)
    assert [gallery.recognize(released / file).best.label for file in SHOWN.values()] == list(SHOWN)
    assert gallery.recognize(released / "pictures/removed.jpg").status == "unknown"


@pytest.mark.parametrize("read_only", [False, True])
def test_a_stored_gallery_opens_whole(released, read_only):
    file = released / "stored/gallery.sqlite"
    before = file.read_bytes()
    with closing(sqlite3.connect(file)) as sql:
        copies = dict(sql.execute("SELECT id, jpeg FROM copies"))
    with Gallery(released / "stored", read_only=read_only) as gallery:
        assert_whole(gallery, released, "stored")
        assert {found.id: gallery.picture(found.id) for found in gallery} == copies
    assert (file.read_bytes() == before) == read_only


def test_a_sharded_gallery_opens_whole(released):
    with ShardedGallery(released / "sharded") as gallery:
        assert_whole(gallery, released, "sharded")


def test_a_pastec_snapshot_is_restored(released):
    with Gallery(released / "stored") as gallery:
        snapshots = Snapshots(gallery, str.isdigit)
        snapshots.restore("index.dat")
        assert snapshots.tags("tags.dat") == {"8": "eight"}
        best = gallery.recognize(released / "dropped.jpg").best
        assert (best.label, best.metadata, len(gallery)) == ("8", {"tag": "eight"}, 6)


def test_an_interrupted_migration_goes_on_where_it_stopped(released, monkeypatch):
    described, redescribe = [], migration.redescribe

    def interrupted(picture, model):
        described.append(picture.digest)
        if len(described) == 3:
            raise KeyboardInterrupt
        return redescribe(picture, model)

    monkeypatch.setattr(migration, "BATCH", 1)
    monkeypatch.setattr(migration, "redescribe", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Gallery(released / "stored")
    with Gallery(released / "stored") as gallery:
        assert_whole(gallery, released, "stored")
        assert len(described) == len(gallery) + 1


def test_a_file_that_is_added_again_gains_what_a_new_one_has(released):
    with Gallery(released / "stored") as gallery, Gallery() as fresh:
        (before,) = gallery.edit("large", metadata={"k": 1})
        after, new = (each.add(released / "large.jpg", "large") for each in (gallery, fresh))
        assert (after.id, after.metadata, gallery.picture(after.id)) == (before.id, {"k": 1}, fresh.picture(new.id))
        (kept,), (made,) = gallery.catalogue().entries([after.id]), fresh.catalogue().entries([new.id])
        assert kept.points.to_bytes() == made.points.to_bytes()
        assert gallery.recognize(released / "large.jpg").best.reference_id == before.id


def test_labels_that_a_person_gave_are_told_from_those_of_files(released):
    folder = released / "pictures"
    with closing(sqlite3.connect(released / "stored/gallery.sqlite")) as sql, sql:
        for found, source in sql.execute("SELECT id, source FROM refs WHERE id <= 4").fetchall():
            moved = folder / source.decode().rpartition("/")[2]
            sql.execute("UPDATE refs SET source = ? WHERE id = ?", (bytes(moved), found))
    (folder / "removed.jpg").unlink()
    for file in list(folder.iterdir()):
        file.rename(file.with_stem(f"{file.stem} 2"))
    with Gallery(released / "stored") as gallery:
        report = gallery.add_folder(folder, sync=True)
        assert ([found.label for found in report.updated], report.added) == (["Düne", "plain 2", "my own name"], [])
        assert len(gallery.add_folder(folder, sync=True).unchanged) == 3


def test_damage_in_format_1_is_reported_and_costs_no_other_reference(released):
    with closing(sqlite3.connect(released / "stored/gallery.sqlite")) as sql, sql:
        sql.execute("UPDATE copies SET jpeg = x'00' WHERE id = 1")
        sql.execute("UPDATE refs SET metadata = '{' WHERE id = 2")
    with Gallery(released / "stored") as gallery:
        assert [(damage.reference_id, damage.repaired) for damage in gallery.verify()] == [(1, False), (2, False)]
        gallery.add(released / "pictures/listed.jpg")
        gallery.edit(id=2, metadata={})
        assert gallery.verify() == []
        assert_whole(gallery, released, "stored")


def test_on_a_full_disk_it_is_converted_in_memory(released, monkeypatch, caplog):
    def no_room(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Connections, "begin", no_room)
    with Gallery(released / "stored") as gallery:
        assert_whole(gallery, released, "stored")
        assert (gallery.info()["read_only"], "No space left" in caplog.text) == (True, True)


def test_another_model_describes_the_references_afresh(stored, cover):
    usual = default_model()
    other = replace(usual, references=usual.references._replace(thumbnail_quality=20))
    with Gallery(stored) as before:
        thumbnail = before.catalogue().entries([1])[0].small_jpeg
        with Gallery(stored, model=other) as gallery:
            assert gallery.model is gallery.catalogue().model is other
            assert len(gallery.catalogue().entries([1])[0].small_jpeg) < len(thumbnail)
            assert gallery.recognize(cover(0)).best.label == "cover0"
        for call in (before.recognize, before.add):
            with pytest.raises(GalleryError, match="another model"):
                call(cover(7))
