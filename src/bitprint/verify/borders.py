"""Borders round a frame's pixels, so that kernels can read past its edge."""

import numpy as np

from bitprint.jit import inlined
from bitprint.jit.lanes import WIDTH, load, store


@inlined
def bordered(plane: np.ndarray, reach: int, continued: bool) -> np.ndarray:
    """(h, w) float32, in whole blocks, with `reach` more pixels on each side: its edges continued, or else zeros."""
    height, width = plane.shape
    result = np.empty((height + 2 * reach, width + 2 * reach), np.float32)
    for y in range(len(result)):
        row, start = min(max(y - reach, 0), height - 1), y * result.shape[1] + reach
        kept = continued or row == y - reach
        for x in range(0, width, WIDTH):
            store(result, start + x, load(plane, row * width + x) * np.float32(kept))
        for x in range(reach):
            result[y, x], result[y, reach + width + x] = plane[row, 0] * continued, plane[row, width - 1] * continued
    return result
