"""`list --csv`, `edit --csv` and `find`."""

import tempfile
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitprint import Gallery, Reference
from bitprint.errors import TableError
from bitprint.gallery.label_table import LabelTable

METADATA = {
    "Dune": {"price": 4.5, "isbn": "0441013597", "ean": "9780441013593", "signed": True, "tags": ["a"]},
    "=Émile": {"price": "3", "label": "Penguin"},
    "Plain": {},
}


def table_of(metadata):
    return LabelTable(Reference(1, label, values, 0, (), (1, 1)) for label, values in metadata.items())


@pytest.fixture
def shop(tmp_path, covers_gallery):
    with Gallery(tmp_path / "shop") as gallery:
        rows = [*METADATA.items(), ("Dune", {"price": 9, "side": "back"})]
        views = [replace(view, label=row[0], metadata=row[1]) for view, row in zip(covers_gallery, rows, strict=False)]
        gallery.copy_from(covers_gallery, views)
    return gallery.path


def test_prices_are_updated_through_a_spreadsheet(shop, command, tmp_path):
    table, before = tmp_path / "prices.csv", [view.metadata for view in Gallery(shop)]
    assert command("list", shop, "--csv", table)[:2] == (0, "")
    text = table.read_text("utf-8-sig")
    assert text.splitlines()[0] == "label,price,isbn,ean,signed,tags,side,label (metadata)"
    assert command("edit", shop, "--csv", table)[:2] == (0, "updated 0 labels\n")
    for old, new in (("0441013597", "441013597"), ("9780441013593", "9.78044E+12"), ("true", "TRUE")):  # as Excel saves
        text = text.replace(old, new)
    table.write_text(text.replace("4.5", "5.25").replace("Penguin", "") + "Typo,1\n", "utf-8")
    code, out, err = command("edit", shop, "--csv", table)
    assert (code, out, 'line 5: no reference has the label "Typo"' in err) == (1, "updated 2 labels\n", True)
    expected = [before[0] | {"price": 5.25}, {"price": "3"}, {}, {"price": 5.25, "side": "back"}]
    assert [view.metadata for view in Gallery(shop)] == expected
    assert command("list", shop, "--csv", table)[0] == 2  # the edited table is not overwritten


def test_a_table_of_ones_own_changes_only_its_columns(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text(unicodedata.normalize("NFD", "Label;Price;Shelf;File\n=Émile ;3,50;B;a.jpg\n"), "utf-8")
    assert table_of(METADATA).read_changes(table) == ({"=Émile": {"price": "3,50", "Shelf": "B"}}, [])


@pytest.mark.parametrize(("rows", "message"), [("a,1\nb,2\nb,3", "line 4 and line 3"), ("c,1", "may mean any")])
def test_an_ambiguous_table_is_refused(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(f"label,price\n{rows}\n")
    with pytest.raises(TableError, match=message):
        table_of({"a": {}, "b": {}, "c": {}, "c ": {}}).read_changes(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("cell", "value"),
    [("5", 5), ("5.50", 5.5), ("5,5", 5.5), ("\uff15", 5), ("1,234", None), ("$5", None), ("#N/A", None)],
)
def test_a_column_of_numbers_takes_only_numbers(tmp_path, cell, value):
    (path := tmp_path / "t.csv").write_text(f"label;price\na;{cell}\nb;{cell}\n", "utf-8")
    table = table_of({"a": {"price": 4.5}, "b": {}})
    if value is None:
        with pytest.raises(TableError, match='line 2: "price" holds numbers'):
            table.read_changes(path)
    else:
        assert table.read_changes(path) == ({"a": {"price": value}, "b": {"price": value}}, [])


TEXT = st.text(st.sampled_from("aA é,;\"'=\n\r\t-0.1") | st.characters(codec="utf-8", min_codepoint=32), max_size=6)
VALUE = TEXT | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans() | st.lists(TEXT)


@settings(max_examples=100)
@given(st.dictionaries(TEXT, st.dictionaries(TEXT, VALUE | st.none(), max_size=3), max_size=4))
def test_a_table_read_back_unedited_changes_nothing(metadata):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("BITPRINT_CACHE", folder)
        table_of(metadata).write(path := Path(folder, "t.csv"))
        assert table_of(metadata).read_changes(path) == ({}, [])


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("", [4, 3, 2, 1]),
        (" EMILE ", [2]),
        ("e\u0301mile", [2]),
        ("düne", [4, 1]),
        ("\uff30enguin", [2]),
        ("04410", [1]),
        ("4.5", [1]),
        ("price", []),
        ("%", []),
    ],
)
def test_find_looks_in_labels_and_metadata_values(shop, text, ids):
    total, page = Gallery(shop).find(text)
    assert (total, [view.id for view in page]) == (len(ids), ids)


def test_a_label_cannot_break_the_lines_of_a_listing(shop, command):
    command("edit", shop, "Plain", "--rename", "a\tb\nc\x1b[0m", "--set", "k=\u2028")
    for word in ("list", "check"):
        assert [line.count("\t") for line in command(word, shop)[1].splitlines()] == [3] * 4
