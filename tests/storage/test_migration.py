"""What bitprint 0.1.0 stored opens whole. See released/make.py for what the archive holds."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from bitprint import Gallery
from bitprint.cluster import ShardedGallery
from bitprint.server.pastec.snapshots import Snapshots
from bitprint.storage import migration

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
