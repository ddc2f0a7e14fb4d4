import numpy as np
import pytest

from benchmarks.sets import Data, Query, is_fitted
from bitprint import synthetic
from bitprint.images import encode_jpeg
from bitprint.model import Model, default_model
from training.studio import Studio


def test_an_item_in_two_sets_falls_on_one_side_and_a_photo_is_fitted_only_if_all_its_items_are():
    assert is_fitted("beer-labels:heineken") == is_fitted("logos:heineken")
    assert Query("logos", frozenset(["logos:heineken"]), b"").is_right("beer-labels:heineken")
    labels = [f"set:{number}" for number in range(200)]
    assert 70 < sum(map(is_fitted, labels)) < 130
    assert not Query("set", frozenset(labels), b"").is_fitted


def test_a_family_is_fixed_by_its_seed_and_its_look_alikes_are_labelled_where_they_differ():
    studio, model = Studio([], [], [], []), default_model()
    examples = [example for seed in range(8) for example in studio.family(seed, model)[1]]
    np.testing.assert_array_equal(studio.family(0, model)[1][0].values, examples[0].values)
    assert {example.same for example in examples} == {True, False}
    assert not any((example.places[..., 0] == 1).any() for example in examples if example.same)
    assert any((example.places[..., 0] == 1).any() for example in examples if not example.same)


def test_the_same_data_gives_the_same_bytes(tmp_path, shoot):
    pytest.importorskip("torch", reason='it needs the "training" extra')
    from training.recipe import Effort, make_model

    for folder in ("covers/references", "covers/queries", "unrelated"):
        (tmp_path / folder).mkdir(parents=True)
    for seed in range(6):
        (tmp_path / f"covers/references/{seed}.jpg").write_bytes(encode_jpeg(synthetic.artwork(seed)))
        (tmp_path / f"covers/queries/{seed}.jpg").write_bytes(shoot(synthetic.artwork(seed), seed)[0])
        (tmp_path / f"unrelated/{seed}.jpg").write_bytes(encode_jpeg(synthetic.clutter(seed + 10)))
    (tmp_path / "covers/truth.csv").write_text("query,labels\n" + "".join(f"{seed}.jpg,{seed}\n" for seed in range(6)))
    for name in ("first.npz", "second.npz"):
        make_model(Data(tmp_path), Effort(2, 5, 3, 5, 100, 2, 1, 2, 1, 4, 4, 1, 1, 4, 5, 1, 2)).save(tmp_path / name)
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()
    assert Model.load(tmp_path / "first.npz").fingerprint != default_model().fingerprint
