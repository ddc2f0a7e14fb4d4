import pytest

from bitprint.errors import ArgumentError
from bitprint.outputs import Output

COUNTS, SIGNED = Output("a table of counts"), Output("a report", b"<title>report")


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("BITPRINT_CACHE", str(tmp_path / "cache"))


def test_an_output_replaces_its_own_kind_until_it_is_edited(tmp_path):
    path = tmp_path / "counts.csv"
    for text in ("label,count\na,1\n", "label,count\na,2\n"):
        COUNTS.write_text(path, text)
        assert path.read_text() == text
    with pytest.raises(ArgumentError, match="is not a report"):
        SIGNED.check(path)
    path.write_text("label,count\na,20\n")
    with pytest.raises(ArgumentError, match="is not a table of counts"):
        COUNTS.write_text(path, "")
    assert path.read_text() == "label,count\na,20\n"


def test_a_signed_or_empty_file_needs_no_receipt(tmp_path):
    for before in ("<html><title>report</title>", ""):
        (tmp_path / "r.html").write_text(before)
        SIGNED.write_text(tmp_path / "r.html", "new")
        assert (tmp_path / "r.html").read_text() == "new"


def test_an_input_is_kept_under_any_name_even_if_bitprint_wrote_it(tmp_path):
    COUNTS.write_text(tmp_path / "a.csv", "label,count\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    with pytest.raises(ArgumentError, match="one of the inputs"):
        COUNTS.check(tmp_path / "link.csv", [tmp_path / "missing.jpg", tmp_path / "a.csv"])


@pytest.mark.parametrize("name", ["gallery.sqlite", "gallery.sqlite-wal", "shards.json", ".", "no/such.csv", "a.JPG"])
def test_a_name_that_would_do_harm_is_refused_before_the_file_exists(tmp_path, name):
    with pytest.raises(ArgumentError), COUNTS.table(tmp_path / name, ["label"]):
        pass
    assert not list(tmp_path.iterdir())
