"""Damage is reported or repaired. It is never answered as "unknown"."""

import errno
import os
import random
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from bitprint import Gallery
from bitprint.errors import DamagedGalleryError, GalleryError
from bitprint.storage import shelves

REPAIRABLE = [
    "UPDATE points SET data = zeroblob(length(data)) WHERE id = 2",
    "UPDATE points SET data = 'text' WHERE id = 2",
    "DELETE FROM points WHERE id = 2",
    "UPDATE copies SET thumbnail = substr(thumbnail, 1, 900) WHERE id = 2",
    "UPDATE copies SET order_known = 0 WHERE id = 2",
    "UPDATE refs SET search_text = '' WHERE id = 2",
]


def zero_half_of_the_index(stored):
    path = max((stored / "index").glob("*.words"), key=lambda file: file.stat().st_size)
    status = path.stat()
    with path.open("r+b") as file:
        file.write(bytes(status.st_size // 2))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def found(gallery, cover):
    return [result.best and result.best.label for result in map(gallery.recognize, map(cover, range(6)))]


ALL = [f"cover{seed}" for seed in range(6)]


def test_a_sound_gallery_has_no_damage_and_is_left_as_it_is(stored, contents):
    before = contents()
    with Gallery(stored) as gallery:
        assert gallery.verify() == []
    assert contents() == before
    assert Gallery().verify() == []


def test_an_emptied_database_is_refused_untouched(stored, contents):
    (stored / "gallery.sqlite").write_bytes(b"")
    before = contents()
    with pytest.raises(DamagedGalleryError, match="empty"):
        Gallery(stored)
    assert contents() == before


@pytest.mark.parametrize("while_open", [False, True])
def test_an_index_that_was_zeroed_with_its_time_kept_is_rebuilt(stored, cover, monkeypatch, while_open):
    monkeypatch.setattr(shelves, "ALWAYS_CHECKED", 0)
    with Gallery(stored) as gallery:
        if while_open:
            gallery.catalogue()
        zero_half_of_the_index(stored)
        assert found(gallery, cover) == ALL


def test_verify_finds_an_index_that_decayed_with_no_sign(stored, cover, monkeypatch):
    monkeypatch.setattr(shelves, "ALWAYS_CHECKED", 0)
    monkeypatch.setattr(shelves, "_stamp", lambda status: "the same")
    with Gallery(stored) as gallery:
        gallery.catalogue()
        zero_half_of_the_index(stored)
        assert list(map(str, gallery.verify())) == ["the index is damaged; repaired"]
        assert (found(gallery, cover), gallery.verify()) == (ALL, [])


def test_lack_of_memory_is_not_damage(stored, contents, cover, monkeypatch):
    def no_memory(*_):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    before = contents()
    monkeypatch.setattr(np, "memmap", no_memory)
    with Gallery(stored) as gallery, pytest.raises(GalleryError, match="allocate memory") as raised:
        gallery.recognize(cover(0))
    assert (raised.type, contents()) == (GalleryError, before)


@pytest.mark.parametrize("script", REPAIRABLE)
def test_what_the_copy_can_give_again_is_repaired(stored, execute, cover, script):
    execute(f"{script}; UPDATE settings SET manifest = NULL")
    with Gallery(stored, read_only=True) as gallery:
        assert gallery.recognize(cover(1)).best.label == "cover1"
        with pytest.raises(DamagedGalleryError, match="reference 2"):
            gallery.check()
    with Gallery(stored) as gallery:
        assert [(damage.reference_id, damage.repaired) for damage in gallery.verify()] == [(2, True)]
        assert (gallery.verify(), gallery.recognize(cover(1)).best.label) == ([], "cover1")


@pytest.mark.parametrize("script", ["INSERT INTO removals (id) VALUES (2)", "UPDATE sqlite_sequence SET seq = 1"])
def test_the_record_of_ids_is_repaired(stored, execute, cover, script):
    execute(script)
    with Gallery(stored) as gallery:
        with pytest.raises(DamagedGalleryError, match="which references exist"):
            gallery.recognize(cover(1))
        assert [damage.repaired for damage in gallery.verify()] == [True]
        assert (found(gallery, cover), gallery.verify()) == (ALL, [])


def test_a_damaged_copy_is_reported_and_adding_the_file_again_mends_it(stored, execute, covers_folder, command):
    execute("UPDATE copies SET jpeg = substr(jpeg, 1, 5000) WHERE id = 2")
    with Gallery(stored) as gallery, pytest.raises(DamagedGalleryError, match="reference 2"):
        gallery.picture(2)
    code, _, err = command("check", stored)
    assert (code, 'reference 2, "cover1": its stored picture is damaged' in err) == (1, True)
    assert "5 unchanged; 1 updated" in command("add", stored, covers_folder)[1]
    assert command("check", stored)[0] == 0


@pytest.mark.parametrize(
    "change", ["metadata = '{\"a'", "metadata = '{\"a\": 1}'", "label = CAST(x'ff' AS TEXT)", "reasons = 7"]
)
def test_a_damaged_label_or_metadata_is_reported_and_can_be_edited(stored, execute, covers_folder, command, change):
    execute(f"UPDATE refs SET {change} WHERE id = 2")
    for words in (["check"], ["list"], ["recognize", covers_folder / "cover1.jpg"]):
        code, _, err = command(words[0], stored, *words[1:])
        assert (code, "reference 2 is damaged" in err) == (1, True)
    assert command("edit", stored, "--id", 2, "--rename", "cover1", "--set", "a=2")[0] == 0
    assert command("check", stored)[0] == 0


def test_the_damaged_cache_of_a_folder_is_made_again(command, covers_folder, tmp_path):
    listed = command("list", covers_folder)
    (file,) = (tmp_path / "cache").rglob("gallery.sqlite")
    file.write_bytes(b"")
    assert command("list", covers_folder) == listed
    with closing(sqlite3.connect(file)) as sql, sql:
        sql.execute("UPDATE copies SET jpeg = x'00'")
    assert command("check", covers_folder)[0] == 0


def test_no_damage_to_the_file_gives_another_answer_or_another_kind_of_error(stored, cover):
    file = stored / "gallery.sqlite"
    original = file.read_bytes()
    with Gallery(stored) as gallery:
        expected = list(gallery)
    for seed in range(40):
        rng, data = random.Random(seed), bytearray(original)
        # The small tables are at the start of the file, and a page's rows at its end.
        page = rng.randrange(len(data) // 8192 if seed % 4 == 0 else 20)
        length = rng.choice([1, 8, 300, 8192])
        start = page * 8192 + rng.choice([0, max(0, 8192 - length - rng.randrange(200))])
        data[start : start + length] = rng.randbytes(length) if seed % 2 else bytes(length)
        file.write_bytes(data[: len(data) // 2] if seed == 0 else data)
        try:
            with Gallery(stored, read_only=True) as gallery:
                assert gallery.recognize(cover(seed % 6)).best.label == ALL[seed % 6], seed
                assert gallery.verify() or list(gallery) == expected, seed
        except GalleryError:
            pass
