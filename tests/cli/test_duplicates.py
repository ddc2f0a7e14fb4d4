import json

from PIL import Image


def test_groups_are_printed_and_reviewed_and_nothing_is_touched(command, cover, tmp_path):
    folder, page = tmp_path / "scans", tmp_path / "review.html"
    folder.mkdir()
    first, second = (Image.fromarray(cover(seed)) for seed in (0, 1))
    first.save(folder / "album.tif", save_all=True, append_images=[second])
    second.resize((180, 240)).save(folder / "<b>small.jpg")
    Image.fromarray(cover(2)).save(folder / "single.jpg")
    (folder / "link.jpg").symlink_to(folder / "single.jpg")
    (folder / "empty.jpg").touch()
    before = {path: path.read_bytes() for path in folder.iterdir()}
    code, out, err = command("duplicates", folder, folder / "single.jpg", "--json", "--html", page)
    (group,) = map(json.loads, out.splitlines())
    assert group["files"] == [f"{folder / 'album.tif'}#page=2", str(folder / "<b>small.jpg")]
    assert (group["best"], group["pairs"][0]["relation"]) == (group["files"][0], "copy")
    assert (code, "empty.jpg: the file is empty" in err, "2 of 5 pictures in 1 group" in err) == (1, True, True)
    text = page.read_text("utf-8")
    assert (text.count("data:image/jpeg"), "<b>" in text, "&lt;b&gt;small" in text) == (2, False, True)
    assert command("duplicates", folder, "--html", page)[1] == "\t".join(group["files"]) + "\n"
    assert command("duplicates", folder, "--html", folder / "single.jpg")[:2] == (2, "")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
