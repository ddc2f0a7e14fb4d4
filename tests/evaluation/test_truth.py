import pytest

from bitprint.errors import TableError
from bitprint.evaluation.truth import read_truth

KNOWN = ["dune", "emma", "War and Peace", "Me, Myself", "café", "007"]


def read(tmp_path, text):
    (tmp_path / "truth.csv").write_text(text, encoding="utf-8")
    return read_truth(tmp_path / "truth.csv", KNOWN)


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("", ()),
        ("dune emma", ("dune", "emma")),
        ('"dune, War and Peace"', ("dune", "War and Peace")),
        ('"Me, Myself; dune"', ("Me, Myself", "dune")),
        ("cafe\u0301", ("café",)),
        ("dune\na.jpg,emma", ("dune", "emma")),
    ],
)
def test_labels(tmp_path, cell, labels):
    assert [case.labels for case in read(tmp_path, f"query,labels\na.jpg,{cell}\n")] == [labels]


def test_queries_are_found_beside_the_table_or_in_its_queries_folder(tmp_path):
    (tmp_path / "queries" / "sub").mkdir(parents=True)
    paths = [tmp_path / "a.jpg", tmp_path / "queries" / "sub" / "b.jpg"]
    for path in paths:
        path.touch()
    assert [case.item for case in read(tmp_path, "Image;Label\na.jpg;dune\nsub\\b.jpg;\n")] == paths


@pytest.mark.parametrize(
    ("rows", "message"), [("", "no rows"), ("a.jpg,7", 'line 2: no reference has the label "7"'), (",dune", "no query")]
)
def test_what_cannot_be_right_is_refused(tmp_path, rows, message):
    with pytest.raises(TableError, match=message):
        read(tmp_path, f"query,labels\n{rows}")
