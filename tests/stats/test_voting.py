import cv2
import numpy as np
import pytest

from bitprint import Description
from bitprint.stats.voting import DescriptorSets, hamming_distances


@pytest.mark.parametrize("width", [1, 9, 256, 486, 512, 700])
def test_distances_and_votes_are_those_of_a_plain_search(width):
    rng = np.random.default_rng(width)
    references = [rng.random((count, width)) < 0.5 for count in (1, 17, 40)]
    query = np.concatenate(references)[::2] ^ (rng.random((29, width)) < 0.23)
    plain = np.array([(query[:, None] != bits).sum(axis=2).min(axis=1) for bits in references])
    sets, near = DescriptorSets(references), plain <= width // 4
    assert np.array_equal(sets.nearest(query), plain)
    assert np.array_equal(hamming_distances(query, references[2]), (query[:, None] != references[2]).sum(axis=2))
    assert np.array_equal(sets.votes(query), near.sum(axis=1))
    assert np.array_equal(sets.votes(query, competitive=True), (near & (plain == plain.min(axis=0))).sum(axis=1))


def test_distances_are_opencvs():
    query, reference = (Description.from_bits(np.random.default_rng(seed).random((50, 486)) < 0.5) for seed in (0, 1))
    matches = cv2.BFMatcher(cv2.NORM_HAMMING).match(query.packed, reference.packed)
    assert DescriptorSets([reference]).nearest(query)[0].tolist() == [match.distance for match in matches]
