import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from bitprint.model import default_model
from bitprint.verify.cells import SEEN, VALUES, Cells
from bitprint.verify.comparison import DILATIONS, Layers, read_cells

LAYERS = Layers(*default_model().sameness[: len(Layers._fields)])


def linear(layer, inputs):
    return inputs @ layer.weights + layer.bias


def convolved(layer, grid, seen, step):
    padded, (rows, columns) = np.pad(grid, ((step, step), (step, step), (0, 0))), seen.shape
    taps = [padded[y : y + rows, x : x + columns] for y in (0, step, 2 * step) for x in (0, step, 2 * step)]
    return grid + linear(layer, np.dstack(taps)).clip(0) * seen[..., None]


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 9))
def test_the_network_against_a_plain_version(seed, rows, columns):
    rng = np.random.default_rng(seed)
    seen, values = rng.random((rows, columns)) < 0.8, rng.random((rows, columns, 2, 2, VALUES), np.float32)
    seen[0, 0], values[..., SEEN] = True, 1
    values[~seen] = 0
    summary = rng.random(len(LAYERS.context.weights) - 32, np.float32)
    grid = (
        linear(LAYERS.block, linear(LAYERS.cell, values).clip(0).reshape(rows, columns, -1)).clip(0) * seen[..., None]
    )
    grid = convolved(LAYERS.near, grid, seen, DILATIONS[0])
    grid[seen] += linear(LAYERS.context, np.r_[grid[seen].mean(0), summary]).clip(0)
    blocks = convolved(LAYERS.far, convolved(LAYERS.middle, grid, seen, DILATIONS[1]), seen, DILATIONS[2])[seen]
    outputs = linear(LAYERS.places, blocks)
    pooled = np.r_[
        blocks.mean(0), blocks.max(0), summary, outputs[:, 0].max() / 4, np.sqrt(expit(outputs[:, 0]).mean() + 0.001)
    ]
    log_odds, places = read_cells(Cells(None, values, summary, None, 0), LAYERS)
    np.testing.assert_allclose(places[seen], outputs, rtol=1e-3, atol=0.01)
    np.testing.assert_allclose(
        log_odds, linear(LAYERS.decision, linear(LAYERS.pooled, pooled).clip(0)), rtol=1e-3, atol=0.01
    )
