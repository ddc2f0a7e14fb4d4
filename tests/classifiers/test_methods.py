"""Each classifier's distance is the statistic that it is named for."""

from functools import partial

import numpy as np
import pytest
from pytest import approx

from bitprint import Description, distortions, stats
from bitprint.classifiers import CentreClassifier, CriterionClassifier, ProfileClassifier, make_classifier, profiles
from bitprint.images import find_pictures, load

RNG = np.random.default_rng(0)
QUERY, *REFERENCES = (Description.from_bits(RNG.random((40 + 7 * k, 100)) < RNG.random(100)) for k in range(5))


@pytest.mark.parametrize(
    ("method", "settings", "statistic"),
    [
        ("profile", {}, stats.profile_distance),
        ("profile", {"block": 8, "thin": 2}, partial(stats.relevance, block=8, thin=2)),
        ("rows", {}, stats.row_distance),
        ("rows", {"block": 16}, partial(stats.row_distance, block=16)),
        ("blocks", {}, stats.histogram_distance),
        ("criterion", {}, lambda a, b: stats.median_criterion(stats.bit_criterion(a, b))),
        ("criterion", {"form": "blocks"}, lambda a, b: stats.median_criterion(stats.block_criterion(a, b))),
        ("criterion", {"form": "single"}, stats.single_criterion),
        ("likelihood", {}, lambda a, b: -stats.log_likelihood(a, b) / 100),
        ("voting", {"limit": 40}, lambda a, b: np.mean((a.bits[:, None] != b.bits).sum(2).min(0) > 40)),
    ],
)
def test_distances(method, settings, statistic):
    distances = make_classifier(method, **settings).fit(REFERENCES).distances([QUERY])[0]
    assert distances == approx([statistic(reference, QUERY) for reference in REFERENCES], rel=1e-5)


def test_keep_uses_the_informative_bits():
    bits = stats.informative_bits(REFERENCES, 10)
    expected = [stats.profile_distance(reference.bits[:, bits], QUERY.bits[:, bits]) for reference in REFERENCES]
    assert ProfileClassifier(keep=10).fit(REFERENCES).distances([QUERY])[0] == approx(expected)


@pytest.mark.parametrize("radius", ["refit", "initial"])
@pytest.mark.parametrize("vote", ["threshold", "competitive", "bounded", "weighted"])
def test_centre_votes_are_a_plain_count(vote, radius):
    query = Description.from_bits(np.concatenate([reference.bits[:20] for reference in (*REFERENCES, QUERY)]))
    weights = stats.bit_weights(list(map(stats.find_centre, REFERENCES))) if vote == "weighted" else np.ones(100)
    centres = [stats.find_centre(reference, weights=weights) for reference in REFERENCES]
    rho = np.array([np.abs(centre.refined - query.bits) @ weights for centre in centres])
    inside, nearest = rho <= [[centre.radius(radius) + 1e-9] for centre in centres], rho == rho.min(axis=0)
    expected = {"competitive": nearest, "bounded": nearest & inside}.get(vote, inside).sum(axis=1)
    assert CentreClassifier(vote=vote, radius=radius).fit(REFERENCES).votes(query).tolist() == expected.tolist()


def test_no_votes_is_no_answer():
    assert CentreClassifier().fit(REFERENCES).predict([QUERY]).tolist() == [None]


def test_the_criterions_threshold_is_common_or_for_each_reference():
    nearest = CriterionClassifier().fit(REFERENCES).rank(QUERY)
    below, at = nearest.distances[0] - 1e-4, nearest.distances[0]
    for threshold, answer in [
        (at, nearest.label),
        (below, None),
        ({**dict.fromkeys(range(4), 1), nearest.label: at}, nearest.label),
        ({**dict.fromkeys(range(4), 99), nearest.label: below}, None),
    ]:
        assert CriterionClassifier(threshold=threshold).fit(REFERENCES).rank(QUERY).label == answer


@pytest.mark.parametrize("settings", [{}, {"whiten": True}, {"block": 4}])
def test_the_index_changes_no_ranking(monkeypatch, settings):
    rng = np.random.default_rng(1)
    references = [Description.from_bits(rng.random((97, 100)) < rng.random(100)) for _ in range(300)]
    scanned = ProfileClassifier(**settings).fit(references, np.arange(300) // 2)
    monkeypatch.setattr(profiles, "INDEX_FROM", 1)
    indexed = ProfileClassifier(**settings).fit(references, np.arange(300) // 2)
    assert (scanned.index_, len(indexed.index_)) == (None, 300)
    assert indexed.rank(QUERY, top=5).labels == scanned.rank(QUERY, top=5).labels


def test_the_default_profile_names_real_emblems_through_noise_and_a_turn(real_data):
    emblems = [load(path).grey() for path in find_pictures(real_data / "emblems")]
    classifier, rng = ProfileClassifier().fit(emblems), np.random.default_rng(0)
    for spoil in (
        partial(distortions.gaussian_noise, sigma=70, rng=rng),
        partial(distortions.turn, degrees=30, scale=0.8),
    ):
        assert classifier.score(map(spoil, emblems), range(len(emblems))) >= 0.97
