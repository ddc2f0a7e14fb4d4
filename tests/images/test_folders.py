from pathlib import Path

import pytest

from bitprint.images import encode_jpeg, expand_paths, find_pictures, label_for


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
