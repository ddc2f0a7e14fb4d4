"""classify, compare and evaluate, as a user calls them."""

import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from bitprint import describe, distortions, synthetic
from bitprint.classifiers import METHODS
from bitprint.cli.classify import Method
from bitprint.tables import read_table


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("papers")
    for name in ("covers", "bits"):
        (root / name).mkdir()
    for seed, label in enumerate(("dune", "emma", "=sum"), 1):
        Image.fromarray(synthetic.artwork(seed)).save(root / "covers" / f"{label}.png")
        np.save(root / "bits" / f"{label}.npy", describe(synthetic.artwork(seed), "orb").packed)
    Image.fromarray(distortions.turn(synthetic.artwork(2), 10)).save(root / "emma.jpg")
    Image.fromarray(synthetic.artwork(9)).save(root / "stranger.jpg")
    Image.new("L", (100, 100)).save(root / "blank.png")
    (root / "truth.csv").write_text("My test\nImage;Label\nemma.jpg;emma\nstranger.jpg;\nlost.jpg;dune\n")
    return root


@pytest.fixture
def call(folder, monkeypatch, command):
    def run(line):
        monkeypatch.chdir(folder)
        code, *streams = command(*line.split())
        return code, *(text.splitlines() for text in streams)

    return run


def test_classify_labels_rejects_and_goes_on_after_a_bad_file(call):
    code, out, err = call("classify covers emma.jpg lost.jpg stranger.jpg blank.png")
    assert [line.split("\t")[:2] for line in out] == [
        ["emma.jpg", "emma"],
        ["stranger.jpg", "unknown"],
        ["blank.png", "unknown"],
    ]
    assert (code, sum(line.startswith("error: lost.jpg") for line in err)) == (1, 1)


def test_the_command_offers_every_method():
    assert get_args(Method) == tuple(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_a_closed_set_names_the_nearest_with_a_papers_settings(call, method):
    code, out, _ = call(f"classify covers stranger.jpg --method {method} --paper --closed-set --json --top 2")
    answer = json.loads(out[0])
    assert (code, answer["status"], len(answer["ranking"])) == (0, "match", 2)
    assert answer["label"] == answer["ranking"][0]["label"]


def test_classify_takes_matrices_and_settings_and_saves_a_table(call):
    code, _, err = call("classify bits bits/=sum.npy emma.jpg --block 2 --set thin=2 --set whiten=True --csv out.csv")
    assert [row["label"] for row in read_table("out.csv", ["label"])] == ["=sum", ""]
    assert (code, "emma.jpg: the references are matrices" in err[-1]) == (1, True)


def test_compare(call):
    code, out, _ = call("compare covers/emma.png emma.jpg")
    assert (code, out[0].split()[:3]) == (0, ["same", "object", "yes:"])
    answer = json.loads(call("compare bits/emma.npy bits/dune.npy --json")[1][0])
    assert (answer["same_object"], answer["same_distribution"], len(answer["relevance"])) == (None, False, 9)
    assert call("compare blank.png emma.jpg")[0] == 1


def test_evaluate_prints_a_table_and_saves_a_report(call):
    code, out, _ = call("evaluate covers --distortion rotation=15 --distortion jpeg=50 --html r.html --csv r.csv")
    assert (code, out[1].split()[:4]) == (0, ["rotation", "15", "3", "1.000"])
    assert "Equivalent bits" in Path("r.html").read_text(encoding="utf-8")
    assert "accuracy" in {row["table"] for row in read_table("r.csv", ["table"])}


def test_evaluate_against_a_truth_table(call):
    code, out, _ = call("evaluate covers --truth truth.csv --json")
    saved = json.loads(out[0])
    assert (code, len(saved["skipped"])) == (1, 1)
    assert (saved["accuracy"][0]["accuracy"], saved["accuracy"][0]["false_alarms"]) == (1, 0)


@pytest.mark.parametrize(
    "line",
    [
        "classify nowhere emma.jpg",
        "classify covers emma.jpg --method magic",
        "classify covers emma.jpg --method voting --block 2",
        "classify covers emma.jpg --set thin",
        "classify covers emma.jpg --set thin=x",
        "compare emma.jpg emma.jpg --alpha 5",
        "evaluate covers --distortion gaussian=loud",
        "evaluate covers --distortion fog",
        "evaluate covers --html nowhere/r.html",
        "evaluate covers --truth truth.csv --csv truth.csv",
    ],
)
def test_a_wrong_call_exits_2(call, line):
    assert call(line)[:2] == (2, [])


def test_every_page_is_a_reference_and_a_picture(command, cover, tmp_path):
    first, second = (Image.fromarray(cover(seed)) for seed in (0, 1))
    first.save(tmp_path / "album.tif", save_all=True, append_images=[second])
    lines = [line.split("\t")[:2] for line in command("classify", tmp_path, tmp_path)[1].splitlines()]
    assert lines == [[f"{tmp_path / 'album.tif'}#page={k}", f"album page {k}"] for k in (1, 2)]
