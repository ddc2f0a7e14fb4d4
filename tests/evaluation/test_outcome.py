import csv
import json
from html.parser import HTMLParser

import numpy as np
import pytest

from bitprint import Description, synthetic
from bitprint.errors import ArgumentError
from bitprint.evaluation import evaluate

LABELS = ["=1+1", '"><script>alert(1)</script>', "$\\bad{$ 東京"]


@pytest.fixture(scope="module")
def result():
    return evaluate([synthetic.artwork(seed) for seed in (1, 2, 3)], LABELS, distortions={"gaussian": [0, 50]}, seed=4)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.words = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words += data


def test_json_holds_the_settings_and_every_table(result, tmp_path):
    result.write_json(tmp_path / "out.json")
    saved = json.loads((tmp_path / "out.json").read_text())
    assert (saved["settings"]["seed"], saved["settings"]["parameters"]["block"]) == (4, 1)
    assert {name: saved[name] for name in result.tables} == result.tables


def test_csv_holds_them_too_and_no_formula(result, tmp_path):
    result.write_csv(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["table"] for row in rows} == {"settings", *result.tables}
    assert [row["value"] for row in rows if row["setting"] == "seed"] == ["4"]
    assert "'=1+1" in {row["truth"] for row in rows}


def test_the_report_stands_alone_and_labels_stay_text(result, tmp_path):
    result.write_html(tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert "script" not in page.tags
    assert len(page.sources) == 14
    assert all(source.startswith("data:image/") for source in page.sources)
    for words in (*LABELS, "Keypoints", "Profiles", "The hierarchy", "Equivalent bits", "Votes", "Confusion"):
        assert words in page.words


@pytest.mark.parametrize("count", [1, 30])
def test_a_report_on_bare_bits_with_one_reference_or_many(tmp_path, count):
    references = [Description.from_bits(bits) for bits in np.random.default_rng(0).random((count, 5, 12)) < 0.5]
    evaluate(references, distortions={"flip": [0.4]}).write_html(tmp_path / "out.html")
    words = Page(tmp_path / "out.html").words
    assert ("Keypoints" in words, "commonest mistakes" in words) == (False, count == 30)


def test_a_file_that_cannot_be_written_is_named(result, tmp_path):
    with pytest.raises(ArgumentError, match="cannot be written"):
        result.write_json(tmp_path)
