import numpy as np
import pytest

from bitprint import Description, distortions, synthetic
from bitprint.classifiers import METHODS, Describer, ProfileClassifier, make_classifier
from bitprint.classifiers.rejection import agreement

COVERS = [synthetic.artwork(seed) for seed in range(1, 5)]
STRANGERS = Describer().transform([*map(synthetic.artwork, range(10, 30)), *map(synthetic.text_page, range(3))])


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("method", METHODS)
def test_no_method_labels_a_stranger(method, count):
    assert set(make_classifier(method, reject=True).fit(COVERS[:count]).predict(STRANGERS)) == {None}


def test_distorted_copies_are_still_named():
    rng, classifier = np.random.default_rng(0), ProfileClassifier(reject=True).fit(COVERS)
    for spoil in (
        lambda c: distortions.gaussian_noise(c, 50, rng),
        lambda c: distortions.turn(c, 30, 0.8),
        lambda c: c[::3, ::3],
    ):
        assert classifier.predict(map(spoil, COVERS)).tolist() == [0, 1, 2, 3]
    assert classifier.score([COVERS[2], STRANGERS[0], STRANGERS[1]], [2, None, 0]) == pytest.approx(2 / 3)


@pytest.mark.parametrize("detector", ["native", "orb"])
@pytest.mark.parametrize("draw", [synthetic.card, synthetic.text_page])
def test_a_shared_frame_or_typeface_proves_nothing_even_with_one_reference(draw, detector):
    classifier = ProfileClassifier(detector=detector, reject=True).fit([draw(1)])
    assert classifier.predict([draw(seed) for seed in range(1, 9)]).tolist() == [0] + [None] * 7


def test_an_exact_copy_is_named_beside_its_twin():
    ranking = ProfileClassifier(reject=True).fit([COVERS[0], COVERS[0]], ["a", "b"]).rank(COVERS[0])
    assert (ranking.label, ranking.tied) == ("a", True)


def test_the_same_descriptors_in_other_places_do_not_agree():
    reference = Describer()(COVERS[0])
    bits = distortions.flip_bits(reference.bits, 0.02, np.random.default_rng(0))
    assert agreement(reference, Description.from_bits(bits, reference.points[:, ::-1] * [-2, 2])) > 0.9
    assert (
        agreement(reference, Description.from_bits(bits, np.random.default_rng(0).permutation(reference.points))) < 0.05
    )


def test_bare_bits_are_named_as_a_noisy_copy_or_as_a_fresh_sample():
    rng = np.random.default_rng(0)
    sources = rng.uniform(0.2, 0.8, (23, 256))
    first, second = ([Description.from_bits(rng.random((200, 256)) < p) for p in sources] for _ in range(2))
    classifier = ProfileClassifier(reject=True).fit(first[:3])
    assert classifier.predict(second).tolist() == [0, 1, 2] + [None] * 20
    assert classifier.rank(Description.from_bits(distortions.flip_bits(first[1].bits, 0.15, rng))).label == 1
