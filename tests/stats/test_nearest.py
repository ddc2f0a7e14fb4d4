import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitprint.errors import ArgumentError
from bitprint.stats.manhattan import manhattan
from bitprint.stats.nearest import CHUNK, ProfileIndex


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.integers(0, 99),
    st.sampled_from([1, 5, 3 * CHUNK + 1]),
    st.sampled_from([1, 7, 256, 486]),
    st.sampled_from([0, 1e-4, 0.02]),
)
def test_the_index_finds_what_a_plain_scan_finds(seed, rows, width, spread):
    rng = np.random.default_rng(seed)
    profiles = (0.5 + spread * rng.standard_normal((rows, 6)) @ rng.standard_normal((6, width))).astype(np.float32)
    profiles[rows // 2] = 40 * spread  # far outside the bytes' range
    index = ProfileIndex(profiles)
    for query in (
        profiles[-1],
        profiles[rows // 2],
        profiles[0] + spread * rng.standard_normal(width),
        rng.random(width),
    ):
        plain = np.abs(profiles.astype(float) - np.float32(query)).sum(axis=1)
        assert np.allclose(manhattan(profiles, query), plain, rtol=1e-5)
        found, distances = index.nearest(query, 4)
        assert len(set(found)) == min(4, rows)
        assert np.allclose(distances, np.sort(plain)[:4], rtol=1e-5)
        assert np.allclose(distances, plain[found], rtol=1e-5)


def test_equals_come_in_their_order():
    assert ProfileIndex([[1, 1], [0, 0], [1, 1], [0, 0]]).nearest([0, 0], 3)[0].tolist() == [1, 3, 0]


@pytest.mark.parametrize("profiles", [[], [1, 2], [[np.nan, 1]], [[1, 2], [3]], [[1, 2, 3]]])
def test_bad_profiles_are_refused(profiles):
    with pytest.raises(ArgumentError):
        ProfileIndex(profiles).nearest([0, 0])
