import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from bitprint.jit import bits, blocks, lanes

seeds = st.integers(0, 2**32)


@numba.njit
def arithmetic(a, b, out):
    x, y = lanes.load(a, 0), lanes.load(b, 0)
    lanes.store(out, 0, (2 * x + y - 1) / (lanes.magnitude(y) + 1))
    lanes.store(out, 8, lanes.larger(x, y) - lanes.smaller(x, 0))
    lanes.store(out, 16, lanes.where_above(x, y, lanes.root(lanes.magnitude(x)), 7))
    lanes.store(out, 24, lanes.shifted(x, y))
    return lanes.total(x), lanes.last(y), lanes.mask_above(x, y)


@given(seeds)
def test_lanes_match_numpy(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 8)).astype(np.float32)
    out = np.empty((4, 8), np.float32)
    total, last, mask = arithmetic(a, b, out)
    expected = [(2 * a + b - 1) / (abs(b) + 1), np.maximum(a, b) - np.minimum(a, 0), np.where(a > b, abs(a) ** 0.5, 7)]
    np.testing.assert_allclose(out, [*expected, [a[7], *b[:7]]], atol=1e-5)
    assert abs(total - a.sum()) < 1e-5
    assert (last, mask) == (b[7], np.packbits(a > b, bitorder="little")[0])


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


@numba.njit
def distances(rows, block, query, valid, out):
    blocks.fill_row(out, 0, 255)
    blocks.block_distances(block, 0, query, valid, out, 1)
    return bits.hamming256(bits.row256(rows, 0), bits.row256(rows, 1)), blocks.mask_within(out, 1, 128)


@given(seeds, st.integers(1, 32))
def test_hamming_distances(seed, valid):
    rows = np.random.default_rng(seed).integers(0, 256, (32, 32), np.uint8)
    rows[2] = ~rows[0]
    out = np.empty((2, 32), np.uint8)
    one, mask = distances(rows.view(np.uint64), rows.T.copy(), rows[0].repeat(32), valid, out)
    plain = np.unpackbits(rows ^ rows[0], axis=1).sum(1)
    expected = np.where(np.arange(32) < valid, plain.clip(0, 255), 255)
    assert one == plain[1]
    assert out[0].tolist() == out[1].tolist() == expected.tolist()
    assert mask == sum(1 << k for k in range(32) if expected[k] <= 128)
