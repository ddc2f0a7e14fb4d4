import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from bitprint import Gallery
from bitprint.errors import ArgumentError, GalleryError
from bitprint.storage import backup


def rows(path):
    with closing(sqlite3.connect(path / "gallery.sqlite")) as sql:
        return [sql.execute(f"SELECT * FROM {table}").fetchall() for table in ("refs", "points", "copies")]


@pytest.mark.parametrize("way", ["backup", "replace_with"])
def test_a_copy_keeps_ids_sources_and_detail(tmp_path, covers_folder, cover, way):
    folder = shutil.copytree(covers_folder, tmp_path / "covers")
    with Gallery(tmp_path / "g") as gallery:
        gallery.add_folder(folder)
        gallery.add(folder / "cover2.jpg", detail=True)
        gallery.remove("cover0"), gallery.remove("cover5"), gallery.edit("cover3", rename="mine", metadata={"k": 1})
        if way == "backup":
            gallery.backup(tmp_path / "copy")
        else:
            with Gallery(tmp_path / "copy") as copy:
                copy.replace_with(gallery)
    assert rows(tmp_path / "copy") == rows(tmp_path / "g")
    with Gallery(tmp_path / "copy") as copy:
        assert (copy.verify(), len(copy.catalogue()), copy.recognize(cover(3)).best.reference_id) == ([], 4, 4)
        assert copy.add(cover(9), "new").id == 7
        (folder / "cover1.jpg").unlink()
        assert [removed.label for removed in copy.add_folder(folder, sync=True).removed] == ["cover1"]


def test_a_backup_is_of_one_moment_and_holds_no_writer_up(stored, tmp_path, cover, monkeypatch):
    def write_meanwhile(*arguments):
        gallery.remove("cover0")
        return create_database(*arguments)

    create_database = backup.create_database
    monkeypatch.setattr(backup, "create_database", write_meanwhile)
    with Gallery(stored) as gallery:
        gallery.add(cover(7), "only in the log")
        gallery.backup(tmp_path / "copy")
        assert (len(gallery), len(Gallery(tmp_path / "copy"))) == (6, 7)


def test_a_backup_has_the_index_and_the_snapshots(stored, tmp_path, command, cover):
    with Gallery(stored / "snapshots/one.bitprint") as snapshot:
        snapshot.add(cover(7), "7")
        (stored / "snapshots/one.finished").write_text("mark")
        assert command("backup", stored, tmp_path / "copy")[0] == 0
    assert "7" in Gallery(tmp_path / "copy/snapshots/one.bitprint")
    assert (tmp_path / "copy/snapshots/one.finished").read_text() == "mark"
    assert Gallery(tmp_path / "copy").recognize(cover(1)).best.label == "cover1"
    assert {file.name for file in (tmp_path / "copy/index").iterdir()} == {f.name for f in (stored / "index").iterdir()}


def test_a_backup_overwrites_nothing_and_leaves_nothing_if_it_fails(stored, covers_folder, tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(28, "No space left on device")

    with Gallery(stored) as gallery:
        for place in (stored, stored / "inner", covers_folder, covers_folder / "cover0.jpg"):
            with pytest.raises(ArgumentError):
                gallery.backup(place)
        monkeypatch.setattr(backup, "create_database", no_room)
        with pytest.raises(GalleryError, match="No space"):
            gallery.backup(tmp_path / "copy")
    assert (list((tmp_path / "copy").iterdir()), len(list(covers_folder.iterdir()))) == ([], 6)


def test_a_sharded_gallery_is_backed_up(command, covers_folder, tmp_path):
    command("add", tmp_path / "s", covers_folder, "--shards", 2)
    assert command("backup", tmp_path / "s", tmp_path / "copy")[0] == 0
    assert command("list", tmp_path / "copy") == command("list", tmp_path / "s")
    assert command("check", tmp_path / "copy")[0] == 0


def test_what_a_restore_drops_can_be_kept_first(stored, cover):
    def keep(dropped):
        bin.copy_from(gallery, [replace(view, label=f"was {view.label}") for view in dropped])

    with Gallery(stored) as gallery, Gallery() as snapshot, Gallery() as bin:
        snapshot.replace_with(gallery)
        gallery.edit("cover1", metadata={"k": 1}), gallery.add(cover(7), "cover2"), gallery.remove("cover3")
        gallery.replace_with(snapshot, before_dropping=keep)
        assert [(view.label, view.metadata) for view in bin] == [("was cover1", {"k": 1}), *[("was cover2", {})] * 2]
        assert sorted((view.label, view.metadata) for view in gallery) == [(f"cover{k}", {}) for k in range(6)]
        assert bin.copy_from(bin, bin) == list(bin)
