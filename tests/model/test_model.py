import pickle
from dataclasses import replace

import numpy as np

from bitprint import Gallery
from bitprint.model import Model, default_model
from bitprint.model.model import FITTED_FILE
from bitprint.model.network import Layer

MODEL = default_model()


def test_the_fitted_file_is_small_and_is_written_again_byte_for_byte(tmp_path):
    Model.load(FITTED_FILE).save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == FITTED_FILE.read_bytes()
    assert FITTED_FILE.stat().st_size < 1_000_000


def test_the_fingerprint_follows_only_what_describes_references():
    assert pickle.loads(pickle.dumps(MODEL)).fingerprint == MODEL.fingerprint
    assert replace(MODEL, votes=MODEL.votes._replace(seeds=1)).fingerprint == MODEL.fingerprint
    assert replace(MODEL, references=MODEL.references._replace(points=100)).fingerprint != MODEL.fingerprint


def test_another_descriptor_or_threshold_is_another_model(cover, shoot, tmp_path):
    *layers, planes = MODEL.descriptor
    shuffled = replace(MODEL, descriptor=(*layers, Layer(np.roll(planes.weights, 7, axis=1), planes.bias)))
    strict = replace(MODEL, comparison=MODEL.comparison._replace(least_log_odds=99.0))
    photo = shoot(cover(0))[0]
    with Gallery(tmp_path / "g") as gallery:
        gallery.add(cover(0), "a", channels="rgb")
    with Gallery(tmp_path / "g", model=shuffled) as gallery:
        assert gallery.recognize(photo).best.label == "a"
    with Gallery(tmp_path / "g", model=strict) as gallery:
        assert gallery.recognize(photo).resembles.label == "a"
