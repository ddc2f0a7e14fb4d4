import json
import shutil

from PIL import Image

from bitprint.tables import read_table


def test_a_photo_named_twice_is_counted_once(command, shop, tmp_path):
    code, out, err = command("count", shop / "g", shop / "page.jpg", shop, "--csv", tmp_path / "c.csv")
    assert (code, err) == (0, "4 objects in 1 photo; 1 ambiguous\n")
    assert [line.split("\t")[:2] for line in out.splitlines()] == [["../b", "1"], ["a", "2"], ["ambiguous: x | y", "1"]]
    lines = (tmp_path / "c.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["label,count,price,row", "../b,1,'=1+1,", "a,2,2.5,top", "ambiguous: x | y,1,4,"]


def test_every_page_counts_and_a_bad_photo_is_reported(command, shop, tmp_path):
    page = Image.open(shop / "page.jpg")
    page.save(tmp_path / "binder.tif", save_all=True, append_images=[page, Image.new("RGB", (99, 99))])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "stock.csv").write_text("label,count\na,5\nz,1\n")
    code, out, err = command("count", shop / "g", tmp_path, "--json", "--expect", tmp_path / "stock.csv")
    rows = [(row["label"], row["count"], row["finding"]) for row in map(json.loads, out.splitlines())]
    assert rows[:3] == [("../b", 2, "unexpected"), ("a", 4, "short"), ("z", 0, "missing")]
    assert code == 1
    assert "binder.tif#page=3: nothing was recognised" in err
    assert "the counts may be short" in err


def test_a_typed_table_is_not_replaced_by_counts(command, shop, tmp_path):
    stock = tmp_path / "stock.csv"
    stock.write_bytes(typed := "label,count\r\na,5\r\n".encode("utf-8-sig"))
    for options in ([], ["--expect", stock]):
        assert command("count", shop / "g", shop / "page.jpg", "--csv", stock, *options)[:2] == (2, "")
    assert stock.read_bytes() == typed
    for _ in range(2):
        assert command("count", shop / "g", shop / "page.jpg", "--csv", tmp_path / "c.csv")[0] == 0
    assert len(read_table(tmp_path / "c.csv", ["label"])) == 3


def test_references_that_lie_among_the_photos_are_not_counted(command, covers_folder, shop, tmp_path):
    shutil.copytree(covers_folder, tmp_path / "covers")
    shutil.copy(shop / "page.jpg", tmp_path)
    assert command("count", tmp_path / "covers", tmp_path)[1] == "cover1\t2\ncover2\t1\ncover3\t1\n"
