import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bitprint
from bitprint import Match, Result
from bitprint.counting import read_expected
from bitprint.errors import TableError


def match(label, **metadata):
    return Match(label, 1, metadata, 1e-9, 1, 50, False, *[np.zeros((4, 2))] * 5)


def found(*matches):
    return Result("match" if len(matches) == 1 else "ambiguous", matches, len(matches))


def test_nothing_found_is_an_empty_table():
    assert bitprint.count([Result("unknown", (match("a"),))]).table() == (["label", "count"], [])


def test_every_kind_of_object_has_its_row():
    twins = match("y", price=2, set="B"), match("x", price=2, set="A")
    results = [found(match("b", price=1.5, count=[1])), found(*twins), found(*twins[::-1]), found(match("b"))]
    assert bitprint.count([Result("unknown", resembles=twins[0]), *results]).table() == (
        ["label", "count", "price", "count (metadata)"],
        [["b", 2, 1.5, "[1]"], ["ambiguous: x | y", 2, 2, None], ["unlisted, resembles y", 1, None, None]],
    )


def test_findings():
    inventory = bitprint.count([found(match(label)) for label in "abccd"], {"a": 1, "b": 2, "c": 1, "e": 1, "f": 0})
    assert inventory.table()[1] == [
        ["a", 1, 1, "ok"],
        ["b", 1, 2, "short"],
        ["c", 2, 1, "surplus"],
        ["d", 1, 0, "unexpected"],
        ["e", 0, 1, "missing"],
    ]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "a | b", "ambiguous: a | b"]), min_size=1, unique=True)))
def test_no_object_vanishes_and_order_does_not_matter(objects):
    results = [found(*map(match, labels)) for labels in objects]
    assert sum(row.count for row in bitprint.count(results).rows) == len(objects)
    assert set(bitprint.count(results).rows) == set(bitprint.count(results[::-1]).rows)


def test_a_saved_inventory_can_be_expected_next_time(tmp_path, monkeypatch):
    monkeypatch.setenv("BITPRINT_CACHE", str(tmp_path))
    bitprint.count([found(match("=é")), found(match("=é")), found(match("007"))]).write_csv(tmp_path / "c.csv")
    assert read_expected(tmp_path / "c.csv") == {"=é": 2, "007": 1}


def test_an_expected_label_is_found_however_its_accents_are_encoded():
    assert bitprint.count([found(match("é"))], {"e\u0301": 1}).table()[1] == [["é", 1, 1, "ok"]]


def test_expected_rows_add_up_and_their_total_is_left_out(tmp_path):
    (tmp_path / "e.csv").write_text("Stock\nLabel;Qty\na;2,0\n\na;1\nTotal;3\n")
    assert read_expected(tmp_path / "e.csv") == {"a": 3}


@pytest.mark.parametrize("row", ["a,", "a,-1", "a,1.5", "a,2.000", "a,two", ",3"])
def test_a_doubtful_expected_row_is_named(tmp_path, row):
    (tmp_path / "e.csv").write_text(f"label,count\n{row}\n")
    with pytest.raises(TableError, match="line 2"):
        read_expected(tmp_path / "e.csv")
