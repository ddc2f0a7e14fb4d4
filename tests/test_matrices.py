import numpy as np
import pytest

from bitprint import describe, synthetic
from bitprint.errors import ArgumentError, TableError
from bitprint.matrices import find_references, read_matrix


@pytest.mark.parametrize(
    "text",
    ["1,0,1\n0,0,1\n", "\ufeff1;0;1\r\n\r\n0;0;1", "# bits\n101\n001\n", "1.0e+00 0.0e+00 1.0e+00\n0\t0\t1\n"],
)
def test_text_in_any_spelling(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_matrix(tmp_path / "a.csv").bits.tolist() == [[1, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize("detector", ["orb", "akaze"])
def test_an_array_of_bits_or_of_opencvs_bytes(tmp_path, detector):
    description = describe(synthetic.artwork(1), detector, 50)
    for matrix in (description.bits, description.bits.astype(float), description.packed):
        np.save(tmp_path / "a.npy", matrix)
        assert np.array_equal(read_matrix(tmp_path / "a.npy").bits, description.bits)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"a,b\n1,0\n", "line 1 is not all zeros and ones"),
        ("a.csv", b"1,0\n1,0,1\n", "line 2 has 3 bits"),
        ("a.txt", b"", "must be a matrix"),
        ("a.npy", b"", "not an array"),
        ("a.npy", b"\x80\x04N.", "not an array"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TableError, match=f"{name}: .*{message}"):
        read_matrix(tmp_path / name)


def test_matrices_are_references_only_where_there_are_no_pictures(tmp_path):
    with pytest.raises(ArgumentError, match="no pictures"):
        find_references(tmp_path)
    (tmp_path / "notes.txt").write_text("101")
    assert find_references(tmp_path)[1] == ["notes"]
    (tmp_path / "cover.png").touch()
    assert find_references(tmp_path)[1] == ["cover"]
