"""Pooled gradients to 256 bits: each bit is the side of one fitted hyperplane that the patch lies on."""

from functools import cache
from pathlib import Path

import numpy as np

from bitprint.features.gradients import LENGTH
from bitprint.jit import frozen, kernel
from bitprint.jit.lanes import WIDTH, load, mask_above, splat

BIT_COUNT = 256
# (129, 256): a column for each bit, holding its 128 weights and then its threshold. See scripts/fit_projection.py.
PLANES_FILE = Path(__file__).with_name("projection.npy")
SLAB = 4 * WIDTH  # bits worked out together: their weights stay in the first-level cache for all patches


def to_bits(pooled: np.ndarray) -> np.ndarray:
    """(n, 128) float32 to (n, 32) uint8."""
    packed = np.empty((len(pooled), BIT_COUNT // SLAB), np.uint32)
    _project(frozen(pooled), _slabs(), packed)
    return packed.view(np.uint8)


@cache
def _slabs() -> np.ndarray:
    return frozen(np.load(PLANES_FILE).reshape(LENGTH + 1, -1, SLAB).swapaxes(0, 1), np.float32)


@kernel
def _project(pooled: np.ndarray, slabs: np.ndarray, packed: np.ndarray) -> None:
    """Two patches at a time share each load of weights, and keep eight sums in flight."""
    for slab in range(len(slabs)):
        for i in range(0, len(pooled), 2):
            j = min(i + 1, len(pooled) - 1)
            a = b = c = d = e = f = g = h = splat(0)
            at = slab * (LENGTH + 1) * SLAB
            for k in range(LENGTH):
                w, x, y, z = load(slabs, at), load(slabs, at + 8), load(slabs, at + 16), load(slabs, at + 24)
                first, second = pooled[np.uint64(i), k], pooled[np.uint64(j), k]
                a, b, c, d = a + w * first, b + x * first, c + y * first, d + z * first
                e, f, g, h = e + w * second, f + x * second, g + y * second, h + z * second
                at += SLAB
            w, x, y, z = load(slabs, at), load(slabs, at + 8), load(slabs, at + 16), load(slabs, at + 24)
            packed[i, slab] = mask_above(a, w) | mask_above(b, x) << 8 | mask_above(c, y) << 16 | mask_above(d, z) << 24
            packed[j, slab] = mask_above(e, w) | mask_above(f, x) << 8 | mask_above(g, y) << 16 | mask_above(h, z) << 24
