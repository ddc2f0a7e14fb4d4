import cv2
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from bitprint import Description, describe, synthetic
from bitprint.classifiers import METHODS
from bitprint.errors import ArgumentError
from bitprint.evaluation import Distortion, evaluate

COVERS = [synthetic.artwork(seed) for seed in range(1, 6)]
LABELS = list("abcde")


def column(result, name, table="accuracy"):
    return [row[name] for row in result.tables[table]]


def test_noise_raises_the_own_distance_and_coarse_levels_fail_first():
    result = evaluate(COVERS, LABELS, distortions={"gaussian": [0, 40, 900]}, group=3, repeats=2)
    assert column(result, "trials") == [10] * 3
    assert column(result, "accuracy")[:2] == [1, 1]
    own, other = column(result, "own_distance"), column(result, "other_distance")
    assert 0 == own[0] < own[1] < min(own[2], other[1])
    clean, noisy, ruined, everywhere = column(result, "block", "coarsest")
    assert (clean, ruined, everywhere) == (256, None, None)
    assert 1 <= noisy < 256
    assert sum(column(result, "count", "confusion")) == 30
    assert [len(result.tables[name]) for name in ("votes", "distances", "tests", "costs")] == [25, 10, 3, 33]


def test_results_follow_the_seed_and_not_the_other_distortions():
    def run(seed, **others):
        return evaluate(COVERS, distortions={**others, "impulse": [0.3]}, seed=seed, studies=False).tables["accuracy"][
            -1
        ]

    assert run(1) == run(1, gaussian=[10]) != run(2)


@pytest.mark.parametrize("method", [*METHODS, "recognize"])
def test_a_truth_with_a_stranger_turns_rejection_on(method):
    truth = [(COVERS[0], "a"), (COVERS[1], ["c", "b"]), (COVERS[2], "a"), (synthetic.artwork(9), None), (b"junk", "a")]
    result = evaluate(COVERS[:3], LABELS[:3], method, truth=truth, studies=False)
    (row,) = result.tables["accuracy"]
    assert (row["trials"], row["absent"], row["false_alarms"], len(result.skipped)) == (3, 1, 0, 1)
    assert row["accuracy"] + row["wrong"] + row["unanswered"] == pytest.approx(1)
    assert method == "centre" or (row["accuracy"], row["wrong"]) == (2 / 3, 1 / 3)


def test_every_group_is_full_and_every_reference_is_asked_once():
    sizes = []

    class FirstLabel:
        def fit(self, pictures, labels):
            sizes.append(len(set(labels)))
            self.label = labels[0]

        def predict(self, pictures):
            return [self.label]

    result = evaluate(COVERS, LABELS, FirstLabel(), distortions={"blur": [0]}, group=2, studies=False)
    assert (sizes, column(result, "trials"), column(result, "accuracy")) == ([2, 2, 2], [5], [0.6])


def test_a_users_estimator_extractor_and_distortion():
    darken = Distortion("darken", lambda pixels, level, rng: (pixels * level).astype(np.uint8), (1, 0))
    estimator, thumbnail = KNeighborsClassifier(1), lambda pixels: cv2.resize(pixels, (8, 8)).ravel()
    assert column(evaluate(COVERS, LABELS, estimator, extractor=thumbnail, distortions=[darken]), "accuracy") == [
        1,
        0.2,
    ]
    result = evaluate(COVERS, extractor=lambda pixels: describe(pixels, "akaze").bits, distortions=[darken])
    assert (column(result, "accuracy"), column(result, "unanswered")) == ([1, 0], [0, 1])
    assert column(result, "block", "levels")[-1] == 486


def test_bare_bits_are_distorted_by_flipping():
    result = evaluate([Description.from_bits(describe(cover).bits) for cover in COVERS], sample=3)
    assert (set(column(result, "distortion")), column(result, "trials")[0], column(result, "accuracy")[0]) == (
        {"flip"},
        3,
        1,
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "magic"},
        {"method": 3},
        {"method": "recognize", "settings": {"block": 2}},
        {"settings": {"blocks": 2}},
        {"distortions": ["fog"]},
        {"distortions": {"jpeg": [0]}},
        {"distortions": {"jpeg": 50}},
        {"group": 1},
        {"target": 99},
        {"truth": []},
        {"truth": [(COVERS[0], "z")]},
        {"truth": [(b"junk", "a")]},
    ],
)
def test_wrong_calls(arguments):
    with pytest.raises(ArgumentError):
        evaluate(COVERS, LABELS, **arguments)
