import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitprint.errors import TableError
from bitprint.tables import read_table, write_table

COLUMNS = [("file", "image"), "label"]


def read(tmp_path, content, columns=COLUMNS):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, columns)


@pytest.mark.parametrize(
    "content",
    [
        "file,label\na.jpg,007\nb.jpg,Café\n",
        "\ufefffile,label\r\na.jpg,007\r\nb.jpg,Café",
        "file,label\ra.jpg,007\rb.jpg,Café\r",
        "file;label\na.jpg;007\nb.jpg;Café\n",
        "file\tlabel\na.jpg\t007\nb.jpg\tCafé\n",
        "```csv\nfile,label\na.jpg,007\0\nb.jpg,Café\n```\n",
        "sep=;\nfile;label\na.jpg;007\nb.jpg;Café\n",
        "My covers, 2024,\n,,\n\nfile,label,\na.jpg,007,\n,,\n\nb.jpg,Café,\n,,\n",
        ' Image , LABEL \n a.jpg , "007"\nb.jpg,Café\n',
        ",label,file\n0,007,a.jpg\n1,Café,b.jpg\n",
        "file,label\na.jpg,007\nfile,label\nb.jpg,Café\n",
    ],
)
def test_every_way_of_saving_reads_the_same(tmp_path, content):
    cells = [row.cells for row in read(tmp_path, content)]
    assert cells == [{"file": "a.jpg", "label": "007"}, {"file": "b.jpg", "label": "Café"}]


def test_other_columns_keep_their_spelling_and_rows_know_their_line(tmp_path):
    rows = read(tmp_path, 'title\nfile;label;Shelf Mark\na.jpg;"two\nlines";1,5\nb.jpg\n')
    assert [row.line for row in rows] == [3, 5]
    assert (rows[0]["label"], rows[0]["Shelf Mark"], rows[1]["label"]) == ("two\nlines", "1,5", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row names"),
        ("a.jpg,dune\n", 'columns "file" and "label"'),
        ("file,label\na.jpg,Café\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("file,label\n".encode("utf-16"), "CSV UTF-8"),
        ("file,label,Label\n", "two columns"),
        ("file,label\na.jpg,Dune, part two\n", 'line 2: "part two"'),
        ('file,label\na.jpg,"Dune\nb.jpg,Emma\n', "line 2: a quotation mark"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(TableError, match=message):
        read(tmp_path, content)


def test_missing_files_and_folders_are_table_errors(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv", COLUMNS)
    with pytest.raises(TableError, match="cannot be written"), write_table(tmp_path / "no" / "out.csv", ["a"]):
        pass


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    path = tmp_path / "out.csv"
    with write_table(path, ["=a", "b"]) as write:
        write(["=1+1", "+1", "-1", "@x", "\t=1", -1.5, None, "a=b"])
        with path.open(encoding="utf-8-sig", newline="") as file:  # before closing: each row is flushed
            assert list(csv.reader(file)) == [["'=a", "b"], ["'=1+1", "'+1", "'-1", "'@x", "'\t=1", "-1.5", "", "a=b"]]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("aé '\"=-,;\t\n|").map(str.strip), max_size=4))
def test_what_is_written_reads_back(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with write_table(path, ["file", "label"]) as write:
        for label in labels:
            write(["a.jpg", label])
    assert [row["label"] for row in read_table(path, COLUMNS)] == labels
