"""What every classifier does alike."""

import io
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from bitprint import BitprintError, Description, distortions, synthetic
from bitprint.classifiers import METHODS, Describer, ProfileClassifier, make_classifier
from bitprint.errors import ArgumentError, FeaturelessError
from bitprint.images import encode_jpeg

COVERS = [synthetic.artwork(seed) for seed in (1, 2, 3)]
LABELS = ["dune", "emma", "beloved"]
BLANK = np.zeros((200, 200), np.uint8)


def sample(source, seed, count=150, width=486):
    """Rows from one of several sources, which differ in profile and in share of ones, and have constant bits."""
    profile = np.random.default_rng(source).uniform(0.1 * source - 0.1, 0.8 + 0.1 * source, width)
    return Description.from_bits(np.random.default_rng([source, seed]).random((count, width)) < profile)


@pytest.mark.parametrize("method", METHODS)
def test_bare_bits_of_unequal_counts(method):
    settings = {"voting": {"limit": 200, "competitive": True}, "centre": {"radius": "initial"}}.get(method, {})
    classifier = make_classifier(method, **settings).fit([sample(k, 0, 100 + 40 * k) for k in range(3)], LABELS)
    queries = [sample(k, 1, 90) for k in range(3)]
    assert classifier.predict(queries).tolist() == LABELS
    assert classifier.classes_[classifier.distances(queries).argmin(axis=1)].tolist() == LABELS
    ranking = classifier.rank(queries[1])
    assert sorted(ranking.labels) == sorted(LABELS)
    assert list(ranking.distances) == sorted(classifier.distances(queries)[1])
    assert pickle.loads(pickle.dumps(classifier)).rank(queries[1]) == ranking
    assert clone(classifier).get_params() == classifier.get_params()


@pytest.mark.parametrize("detector", ["native", "orb", "brisk", "akaze"])
@pytest.mark.parametrize("method", sorted(set(METHODS) - {"centre"}))
def test_pictures_with_every_detector(method, detector):
    classifier = make_classifier(method, detector=detector).fit(COVERS, LABELS)
    assert classifier.predict([*COVERS[::-1], BLANK]).tolist() == [*LABELS[::-1], None]


def test_pipeline_and_grid_search():
    rng = np.random.default_rng(0)
    pictures = [distortions.gaussian_noise(cover, 30, rng) for cover in COVERS * 2]
    grid = {"describer__count": [100, 200], "profileclassifier__block": [256, 1]}
    search = GridSearchCV(make_pipeline(Describer(), ProfileClassifier()), grid, cv=2, error_score="raise")
    assert search.fit(pictures, LABELS * 2).best_score_ == 1
    assert search.predict(COVERS).tolist() == LABELS


def test_a_label_is_as_near_as_its_nearest_view_and_ties_keep_their_order():
    classifier = ProfileClassifier().fit([sample(k, 0) for k in (0, 1, 2, 2)], ["a", "a", "z", "b"])
    assert classifier.rank(sample(1, 0)).labels[0] == "a"
    assert classifier.rank(sample(1, 0), top=2).labels == ("a", "z")
    tie = classifier.rank(sample(2, 1), top=1)
    assert (tie.label, tie.tied, classifier.rank(sample(1, 1), top=1).tied) == ("z", True, False)


def test_paper_settings_trim_to_equal_counts_repeatably():
    classifier = METHODS["rows"].paper().fit([*COVERS, COVERS[0][:200, :200]])
    assert {(len(one), one.detector) for one in classifier.references_} == {(classifier.trimmed_to_, "brisk")}
    assert classifier.trimmed_to_ < len(Describer("brisk")(COVERS[1]))
    assert classifier.rank(COVERS[1]).distances[0] == 0


def test_pictures_are_described_like_references_that_came_described():
    classifier = ProfileClassifier().fit(Describer("orb", 300).transform(COVERS))
    assert classifier.rank(io.BytesIO(encode_jpeg(COVERS[2]))).label == 2
    assert classifier.rank(COVERS[2]).distances[0] == 0


def test_an_unusable_reference_raises_or_is_passed_over():
    with pytest.raises(FeaturelessError, match="reference 2"):
        ProfileClassifier().fit([COVERS[0], BLANK])
    errors = []
    classifier = ProfileClassifier(reject=True).fit([BLANK, b"junk", COVERS[0]], LABELS, on_error=errors.append)
    assert (len(errors), classifier.predict(COVERS[:1]).tolist()) == (2, LABELS[2:])


@pytest.mark.parametrize(
    "call",
    [
        lambda: ProfileClassifier().fit([]),
        lambda: ProfileClassifier().fit("covers/"),
        lambda: ProfileClassifier().fit(COVERS, LABELS[:2]),
        lambda: ProfileClassifier().fit(COVERS, ["a", 1, None]),
        lambda: ProfileClassifier().fit(COVERS).predict(COVERS[0]),
        lambda: ProfileClassifier().fit([sample(0, 0), sample(0, 0, width=8)]),
        lambda: ProfileClassifier().fit([sample(0, 0, width=256)]).predict(COVERS),
        lambda: ProfileClassifier(block=0).fit(COVERS),
        lambda: ProfileClassifier(whiten="no").fit(COVERS),
        lambda: ProfileClassifier(detector="sift").fit(COVERS),
        lambda: make_classifier("blocks", block=17).fit(COVERS),
        lambda: make_classifier("centre", vote="all").fit(COVERS),
        lambda: make_classifier("voting", limit=-1).fit(COVERS),
        lambda: make_classifier("criterion", threshold={0: 1.1}).fit(COVERS),
        lambda: make_classifier("likelihood", block=2),
    ],
)
def test_wrong_calls_are_argument_errors(call):
    with pytest.raises(ArgumentError):
        call()


def test_asking_before_fitting_is_an_error_of_both_families():
    with pytest.raises(NotFittedError) as caught:
        ProfileClassifier().predict(COVERS)
    assert isinstance(caught.value, BitprintError)
