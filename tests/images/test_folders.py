from pathlib import Path

import pytest

from bitprint.images import encode_jpeg, expand_paths, find_pictures, label_for, scan_paths


def test_only_pictures_are_found(tmp_path, cover):
    wanted = ["A.JPG", "broken.png", "no-suffix", "sub/wrong.txt"]
    for name in [*wanted, ".hidden.jpg", "._A.JPG", ".git/x.jpg", "__MACOSX/x.jpg", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"words" if name in ("notes.txt", "broken.png") else encode_jpeg(cover(0)))
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    assert find_pictures(tmp_path) == [tmp_path / name for name in wanted]


def test_wildcards_are_expanded_unless_they_name_a_file(tmp_path):
    for name in ("a.jpg", "b.jpg", "[a].jpg"):
        (tmp_path / name).touch()
    found = expand_paths([tmp_path / "?.jpg", tmp_path / "[a].jpg", tmp_path / "none*.jpg"])
    assert [path.name for path in found] == ["a.jpg", "b.jpg", "[a].jpg", "none*.jpg"]


@pytest.mark.parametrize(
    ("path", "source", "label"),
    [
        ("a/b/c.JPG", "file", "a/b/c"),
        ("a/b/c.jpg", "folder", "a"),
        ("c.jpg", "folder", "c"),
        ("vol.2", "file", "vol.2"),
        ("cafe\u0301.png", "file", "caf\u00e9"),
    ],
)
def test_labels(path, source, label):
    assert label_for(Path(path), source) == label


def write(folder, *names, content=b""):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(content)


def test_formats_that_are_not_read_are_reported(tmp_path):
    write(tmp_path, "logo.png", "logo.SVG", "notes.txt", "a.pdf", "b.jp2")
    write(tmp_path, "raw/1.dng", "scan", content=b"II*\0")
    scan = scan_paths([tmp_path])
    assert [path.name for path in scan.pictures] == ["a.pdf", "b.jp2", "logo.png", "scan"]
    assert [Path(skipped.source).name for skipped in scan.unreadable] == ["logo.SVG", "1.dng"]
    assert scan.unreadable[0].reason == f"{tmp_path / 'logo.SVG'}: SVG files are not read; export it as PNG or JPEG"


def test_galleries_and_our_own_output_are_passed_over(tmp_path):
    write(tmp_path, "a.jpg", "a.found.jpg", "crops/a.crop.jpg", "drawn/a.found.jpg")
    write(tmp_path, "g/gallery.sqlite", "g/x.jpg", "big/shards.json", "big/shard-0/x.jpg")
    assert find_pictures(tmp_path) == [tmp_path / "a.jpg"]
    assert find_pictures(tmp_path / "crops") == [tmp_path / "crops/a.crop.jpg"]
    assert find_pictures(tmp_path / "drawn") == []


def test_no_database_is_opened(tmp_path, cover):
    write(tmp_path, "gallery.sqlite", "gallery.sqlite-shm", "theirs.db", "theirs.db-wal", content=encode_jpeg(cover(0)))
    assert find_pictures(tmp_path) == []


def test_a_file_reached_twice_can_be_had_once(tmp_path):
    write(tmp_path, "b.jpg", "c.jpg")
    (tmp_path / "a.jpg").symlink_to("c.jpg")
    assert scan_paths([tmp_path, tmp_path / "b.jpg"]).distinct() == [tmp_path / "b.jpg", tmp_path / "c.jpg"]
