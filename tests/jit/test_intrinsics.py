import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from bitprint.jit import bits, hamming, lanes

seeds = st.integers(0, 2**32)


@numba.njit
def arithmetic(a, b, out):
    x, y = lanes.load(a, 0), lanes.load(b, 0)
    lanes.store(out, 0, (2 * x + y - 1) / (lanes.magnitude(y) + 1))
    lanes.store(out, 8, lanes.larger(x, y) - lanes.smaller(x, 0))
    lanes.store(out, 16, lanes.where_above(x, y, lanes.root(lanes.magnitude(x)), 7))
    lanes.store(out, 24, lanes.shifted(x, y))
    return lanes.total(x), lanes.mask_above(x, y)


@given(seeds)
def test_lanes_match_numpy(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 8)).astype(np.float32)
    out = np.empty((4, 8), np.float32)
    total, mask = arithmetic(a, b, out)
    expected = [(2 * a + b - 1) / (abs(b) + 1), np.maximum(a, b) - np.minimum(a, 0), np.where(a > b, abs(a) ** 0.5, 7)]
    np.testing.assert_allclose(out, [*expected, [a[7], *b[:7]]], atol=1e-5)
    assert abs(total - a.sum()) < 1e-5
    assert mask == np.packbits(a > b, bitorder="little")[0]


@numba.njit
def wide_arithmetic(levels, places, out, halves):
    x = lanes.load_wide(levels, 1)
    lanes.store(halves, 0, lanes.larger(x, 100) * 0.5)
    lanes.store(out, 0, lanes.taken(x, lanes.load(places, 0)))
    return lanes.mask_above(x, 128)


@given(seeds)
def test_wide_lanes_match_numpy(seed):
    rng, out, halves = np.random.default_rng(seed), np.empty(8, np.float32), np.empty(16, np.uint8)
    levels, places = rng.integers(0, 256, 17, np.uint8), rng.uniform(0, 15.9, 8).astype(np.float32)
    assert wide_arithmetic(levels, places, out, halves) == (levels[1:] > 128) @ 2 ** np.arange(16)
    np.testing.assert_array_equal(halves, np.maximum(levels[1:], 100) // 2)
    np.testing.assert_array_equal(out, levels[1:][places.astype(int)])


@numba.njit
def sample(image, xs, ys, out):
    lanes.store(out, 0, lanes.bilinear(image, lanes.load(xs, 0), lanes.load(ys, 0)))


@given(seeds, st.integers(2, 30), st.integers(2, 30))
def test_bilinear_continues_the_edge(seed, height, width):
    rng = np.random.default_rng(seed)
    image, (xs, ys) = rng.random((height, width), np.float32), rng.uniform(-5, 35, (2, 8)).astype(np.float32)
    out = np.empty(8, np.float32)
    sample(image, xs, ys, out)
    np.testing.assert_allclose(out, map_coordinates(image, [ys, xs], order=1, mode="nearest"), atol=1e-4)


def ones(words):
    return np.unpackbits(words.view(np.uint8), axis=-1).sum(-1)


@numba.njit
def distances(rows, query, out):
    hamming.vacate(out, 0)
    hamming.measure_rows(rows, 0, query, out, 1)
    return bits.hamming256(bits.row256(rows, 0), bits.row256(rows, 1)), hamming.mask_within(out, 0, 128)


@given(seeds)
def test_plain_and_weighted_hamming_distances(seed):
    rng = np.random.default_rng(seed)
    rows, (query, low, high) = rng.integers(0, 2**64, (16, 4), np.uint64), rng.integers(0, 2**64, (3, 2), np.uint64)
    rows[2], out = ~rows[0], np.empty(64, np.uint8)
    one, mask = distances(rows, tuple(rows[0]), out)
    plain = ones(rows ^ rows[0])
    assert one == plain[1]
    assert out.tolist() == [255, *plain.clip(0, 254), *[255] * 47]
    assert mask == sum(2 << k for k in range(16) if plain[k] <= 128)
    distances(rows, (*query, *low, *high), out)
    differing = rows.reshape(-1, 2)[:16] ^ query
    assert out[1:17].tolist() == (ones(differing & low) + 2 * ones(differing & high)).tolist()
