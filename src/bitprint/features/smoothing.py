"""The blur that every level of the pyramid gets."""

import numpy as np

from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.lanes import WIDTH, load, store

RADIUS = 4  # of the binomial filter 1 8 28 56 70 56 28 8 1, a Gaussian of sigma sqrt(2) whose sums fit 16 bits


def smooth(grey: np.ndarray) -> np.ndarray:
    """(h, w) uint8, at least 8 wide, to blurred float32 on the same 0..255 scale. Edges are continued."""
    blurred = np.empty(grey.shape, np.float32)
    _smooth(frozen(grey), np.empty(grey.shape[1] + 2 * RADIUS, np.float32), blurred)
    return blurred


@inlined
def _blur_columns(grey: np.ndarray, y: int, row: np.ndarray) -> None:
    last = grey.shape[0] - 1
    a, b, c, d = grey[max(y - 4, 0)], grey[max(y - 3, 0)], grey[max(y - 2, 0)], grey[max(y - 1, 0)]
    f, g, h, i = grey[min(y + 1, last)], grey[min(y + 2, last)], grey[min(y + 3, last)], grey[min(y + 4, last)]
    e = grey[y]
    for x in range(grey.shape[1]):
        weighted = a[x] + i[x] + 8 * np.int32(b[x] + h[x]) + 28 * np.int32(c[x] + g[x]) + 56 * np.int32(d[x] + f[x])
        row[x + RADIUS] = np.uint16(np.int32(weighted) + 70 * np.int32(e[x]))


@kernel
def _smooth(grey: np.ndarray, row: np.ndarray, blurred: np.ndarray) -> None:
    height, width = grey.shape
    for y in range(height):
        _blur_columns(grey, y, row)
        for k in range(RADIUS):
            row[k], row[RADIUS + width + k] = row[RADIUS], row[RADIUS + width - 1]
        for start in range(0, width, WIDTH):
            x = min(start, width - WIDTH)
            outer = load(row, x) + load(row, x + 8) + 8 * (load(row, x + 1) + load(row, x + 7))
            inner = 28 * (load(row, x + 2) + load(row, x + 6)) + 56 * (load(row, x + 3) + load(row, x + 5))
            store(blurred, y * width + x, (outer + inner + 70 * load(row, x + 4)) * (1 / 65536))
