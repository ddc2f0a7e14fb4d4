import json


def test_the_life_of_a_gallery(command, covers_folder, tmp_path):
    gallery, table = tmp_path / "g.bitprint", tmp_path / "t.csv"
    table.write_text("file,label,isbn\ncover0.jpg,dune,0441\n")
    added = command("add", gallery, covers_folder, "--csv", table)
    assert added == (0, "added 6 pictures under 6 labels; now 6 pictures under 6 labels\n", "")
    assert "6 unchanged" in command("add", gallery, covers_folder, "--csv", table, "--sync")[1]
    assert command("add", gallery, covers_folder / "cover1.jpg", "--label", "again", "--set", "a=b=c")[0] == 0
    assert command("edit", gallery, "dune", "--rename", "Dune", "--set", "year=1965")[0] == 0
    assert command("remove", gallery, "cover2", "typo", "--id", 4)[:2] == (1, "removed 2 pictures\n")
    listed = {
        row["label"]: row["metadata"] for row in map(json.loads, command("list", gallery, "--json")[1].splitlines())
    }
    assert listed == {
        "Dune": {"isbn": "0441", "year": "1965"},
        "cover1": {},
        "cover4": {},
        "cover5": {},
        "again": {"a": "b=c"},
    }
    assert json.loads(command("info", gallery, "--json")[1])["references"] == 5
    assert "a duplicate of again (id 7)" in command("check", gallery)[1].splitlines()[0]


def test_a_folder_of_pictures_is_not_taken_for_a_stored_gallery(command, covers_folder):
    for arguments in (("add", covers_folder, covers_folder), ("remove", covers_folder, "cover0")):
        code, _, err = command(*arguments)
        assert (code, "not a bitprint gallery" in err) == (1, True)
    assert len(list(covers_folder.iterdir())) == 6


def test_shards(command, covers_folder, tmp_path):
    assert command("add", tmp_path / "s", covers_folder, "--shards", 2)[0] == 0
    assert "\tcover3\t" in command("recognize", tmp_path / "s", covers_folder / "cover3.jpg")[1]


def test_the_demo(command, tmp_path):
    for _ in range(2):
        code, out, _ = command("demo", tmp_path / "demo")
        assert (code, [line.split("\t")[2] for line in out.splitlines()]) == (0, ["basalt", "fjord"])
    assert (tmp_path / "demo/result.jpg").stat().st_size > 10_000
    assert command("demo", tmp_path)[0] == 2
