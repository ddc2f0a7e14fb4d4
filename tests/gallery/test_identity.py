"""The rules under "Identity" in docs/galleries.md."""

import json
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bitprint import Gallery, synthetic
from bitprint.gallery.job import Job
from bitprint.gallery.jobs import make_job, with_changes
from bitprint.gallery.listing import with_listing
from bitprint.images import encode_jpeg, load
from bitprint.recognition.preparing import prepare


@cache
def content(number):
    """A small picture, which its height identifies."""
    return encode_jpeg(synthetic.artwork(number, (120, 160 + number)))


@dataclass
class Item:
    file: str
    given: str | None = None
    metadata: dict = field(default_factory=dict)
    listed_as: str | None = None


class World:
    """A folder, a gallery, and a plain model of what the gallery should hold: an Item for each content."""

    def __init__(self, folder):
        self.folder, self.gallery, self.files, self.items = folder, Gallery(), {}, {}

    def write(self, name, number, _):
        (self.folder / f"{name}.jpg").write_bytes(content(number))
        self.files[name] = number

    def move(self, name, number, _):
        if name in self.files:
            other = "abc"[number % 3]
            (self.folder / f"{name}.jpg").replace(self.folder / f"{other}.jpg")
            self.files[other] = self.files.pop(name)

    def delete(self, name, *_):
        if self.files.pop(name, None) is not None:
            (self.folder / f"{name}.jpg").unlink()

    def add(self, name, _, word):
        if name in self.files:
            self.gallery.ingest([with_changes(make_job(self.folder / f"{name}.jpg", None, None), {word: name})])
            self._meet(name).metadata[word] = name

    def add_folder(self, *_):
        self.gallery.add_folder(self.folder)
        for name in sorted(self.files):
            self._meet(name)

    def sync(self, *_):
        if self.files:
            self.gallery.add_folder(self.folder, sync=True)
            self.items = {number: item for number, item in self.items.items() if number in self.files.values()}
            departed = {number for number, item in self.items.items() if self.files.get(item.file) != number}
            for name, number in sorted(self.files.items()):
                self._meet(name)
                if number in departed:
                    departed.remove(number)
                    self.items[number].file = name
            labels = {reference.label for reference in self.gallery}
            assert all(item.given or item.file in labels for item in self.items.values())

    def table(self, name, _, word):
        number = self.files.get(name)
        item = self.items.get(number)
        if number is not None and not (item and item.given and item.file != name and item.file in self.files):
            label, table = f"{word} {number}", self.folder / "table.csv"
            table.write_text(f"file,label,isbn\n{name}.jpg,{label},{word}\n")
            self.gallery.ingest(with_listing([], table, [])[0])
            item = self._meet(name)
            item.given, item.listed_as = item.given if item.listed_as == label else label, label
            item.metadata["isbn"] = word

    def rename(self, _, number, word):
        if number in self.items:
            self.items[number].given = f"my {word} {number}"
            self.gallery.edit(id=self._id(number), rename=self.items[number].given)

    def remove(self, _, number, __):
        if self.items.pop(number, None):
            self.gallery.remove(id=self._id(number))

    def check(self):
        held = list(self.gallery)
        assert sorted(reference.size[1] - 160 for reference in held) == sorted(self.items)
        assert len({reference.label for reference in held}) == len(held)
        for reference in held:
            item = self.items[reference.size[1] - 160]
            assert reference.metadata == item.metadata
            assert reference.label == item.given if item.given else reference.label.split()[0] in "abc"

    def _meet(self, name):
        item = self.items.setdefault(self.files[name], Item(name))
        if item.file not in self.files:
            item.file = name
        return item

    def _id(self, number):
        return next(reference.id for reference in self.gallery if reference.size[1] - 160 == number)


ACTIONS = ["write", "write", "move", "delete", "add", "add_folder", "sync", "sync", "table", "rename", "remove"]
STEP = st.tuples(st.sampled_from(ACTIONS), st.sampled_from("abc"), st.integers(0, 3), st.sampled_from("xy"))


@settings(max_examples=40)
@given(st.lists(STEP, min_size=12, max_size=30))
def test_any_sequence_of_changes_leaves_what_the_model_does(steps):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        for action, *arguments in [("write", "a", 0, ""), ("write", "b", 1, ""), ("add_folder",), *steps]:
            getattr(world, action)(*arguments)
            world.check()


@pytest.fixture
def folder(covers_folder, tmp_path):
    return shutil.copytree(covers_folder, tmp_path / "covers")


def test_a_given_label_outlasts_every_later_add(folder, tmp_path):
    gallery = Gallery()
    mine = gallery.add(folder / "cover0.jpg", "Dune", {"isbn": "1"})
    gallery.add_folder(folder)
    (folder / "shelf").mkdir()
    (folder / "cover0.jpg").rename(folder / "shelf/renamed.jpg")
    for options in ({"sync": True}, {"label_from": "folder"}, {"label_from": "folder", "sync": True}):
        assert gallery.add_folder(folder, **options).added == []
    assert gallery.add(shutil.copy(folder / "shelf/renamed.jpg", tmp_path)) == gallery.get(mine.id) == mine


def test_a_scanner_that_uses_one_name_adds_a_new_item_each_time(tmp_path, cover):
    gallery, scan = Gallery(), tmp_path / "scan.jpg"
    for number in range(2):
        scan.write_bytes(encode_jpeg(cover(number)))
        added = gallery.add(scan)
        assert (added.label, added.metadata) == ("scan", {})
        gallery.edit("scan", rename=f"book {number}", metadata={"isbn": number})
    scan.write_bytes(encode_jpeg(cover(2)))
    assert gallery.add(scan, replace=True).label == "book 1"
    assert [(view.id, view.label) for view in gallery] == [(1, "book 0"), (3, "book 1")]


def test_a_new_view_has_its_labels_metadata_unless_it_brings_its_own(cover):
    gallery = Gallery()
    gallery.add(cover(0), "Dune", {"year": "1965"})
    assert gallery.add(cover(1), "Dune").metadata == {"year": "1965"}
    assert gallery.add(cover(2), "Dune", {"side": "back"}).metadata == {"side": "back"}
    assert gallery.recognize(cover(1), where={"year": 1965}).best.label == "Dune"


def test_a_table_changes_its_own_columns_and_set_adds_to_them(command, folder, tmp_path):
    def metadata():
        return [json.loads(line)["metadata"] for line in command("list", gallery, "--json")[1].splitlines()]

    gallery, table = tmp_path / "g", folder / "t.csv"
    table.write_text("file,label,isbn,note\ncover0.jpg,Dune,1,worn\ncover1.jpg,Dune,,\n")
    command("add", gallery, "--csv", table)
    command("add", gallery, folder / "cover0.jpg", folder / "cover1.jpg", "--set", "year=1965")
    assert "2 unchanged" in command("add", gallery, "--csv", table)[1]
    assert metadata() == [{"isbn": "1", "note": "worn", "year": "1965"}] * 2
    table.write_text("file,label,isbn,note\ncover0.jpg,Dune,2,\n")
    command("add", gallery, "--csv", table)
    assert metadata()[0] == {"isbn": "2", "year": "1965"}


def test_a_folder_used_as_a_gallery_keeps_both_of_two_equal_files(command, folder):
    shutil.copy(folder / "cover0.jpg", folder / "copy.jpg")
    assert "ambiguous" in command("recognize", folder, folder / "cover0.jpg")[1]
    assert len(Gallery().add_folder(folder).added) == 6


def test_detail_is_gained_in_place_and_kept_by_a_sync(folder, cover):
    def detailed():
        with gallery._database.reading() as sql:
            return [label for (label,) in sql.execute("SELECT label FROM refs WHERE detail")]

    gallery = Gallery()
    gallery.add_folder(folder)
    (before,) = gallery.edit("cover1", rename="map", metadata={"k": 1})
    (after,) = gallery.add_many([folder / "cover1.jpg"], detail=True).updated
    assert (after.id, after.label, after.metadata, detailed()) == (before.id, "map", {"k": 1}, ["map"])
    assert len(gallery.add_folder(folder).unchanged) == 6
    Image.fromarray(cover(1)).save(folder / "cover1.jpg", quality=60)
    gallery.add_folder(folder, sync=True)
    assert (detailed(), gallery.recognize(cover(1)).best.label) == (["map"], "map")


@pytest.mark.parametrize("crowd", ["one name", "one picture", "one label", "one path"])
def test_the_work_of_an_add_does_not_grow_with_the_gallery(crowd):
    """Work is counted in steps of SQLite's virtual machine."""

    def steps_to_add(numbers):
        counted = []
        gallery._database._sql.set_progress_handler(lambda: counted.append(1), 10)
        for number in numbers:
            picture = prepared if crowd == "one picture" else replace(prepared, digest=b"%d" % number)
            naming, label = {"one picture": ("given", str(number)), "one label": ("folder", "a")}.get(
                crowd, ("file", "a")
            )
            source = b"/a" if crowd in ("one path", "one picture") else b"/%d" % number
            job = Job("name", label, naming, source=source, stamp=str(number))
            gallery.ingest([job], examiner=lambda jobs, _, picture=picture: [(next(iter(jobs)), picture)])
        return len(counted)

    gallery = Gallery()
    gallery._indexer.upkeep.after = lambda *_: True
    prepared = prepare(load(content(0)), gallery.model)
    early, _, late = (steps_to_add(numbers) for numbers in (range(20), range(20, 500), range(500, 520)))
    assert (len(gallery), late < 2 * early) == (520, True)
