"""How alike two aligned views are, block by block."""

import math

import cv2
import numpy as np

from bitprint.jit import inlined, kernel
from bitprint.jit.lanes import load, splat, total
from bitprint.verify.views import BLOCK, View

QUIET = 0.08  # gradient power under which a correlation means nothing; a block full of detail has about 1
CHANCE, SURE = 0.3, 0.75  # correlations that unrelated blocks reach, and that true ones do

# The maps, each from 0 to 1: how much detail each view has; how surely they show the same; how much detail the second
# has in its weaker direction, where an edge or a line of small print has none; and their sameness in that direction.
FIRST, SECOND, ALIKE, CORNERED, ALIKE_BOTH_WAYS = range(5)


def agreement(first: View, second: View) -> np.ndarray:
    """(5, rows, columns) maps, from the correlation of the views' gradients over each block and its surroundings."""
    rows, columns = (side // BLOCK for side in first.detail.shape)
    tensors, maps = np.empty((rows, columns, 9), np.float32), np.empty((5, rows, columns), np.float32)
    padded = (cv2.copyMakeBorder(view.detail, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for view in (first, second))
    _sum_products(*padded, tensors)
    _judge(cv2.GaussianBlur(tensors, (3, 3), 0.6), maps)
    return maps


@kernel
def _sum_products(first: np.ndarray, second: np.ndarray, tensors: np.ndarray) -> None:
    """For each block, the means of (xx, xy, yy) of the first's gradients, of the second's, and of one by the other."""
    width = first.shape[1]
    for row in range(tensors.shape[0]):
        for column in range(tensors.shape[1]):
            a = b = c = d = e = f = g = h = i = splat(0)
            for y in range(BLOCK):
                at = (BLOCK * row + y + 1) * width + BLOCK * column + 1
                px, py = load(first, at + 1) - load(first, at - 1), load(first, at + width) - load(first, at - width)
                qx, qy = (
                    load(second, at + 1) - load(second, at - 1),
                    load(second, at + width) - load(second, at - width),
                )
                a, b, c, d, e, f = a + px * px, b + px * py, c + py * py, d + qx * qx, e + qx * qy, f + qy * qy
                g, h, i = g + px * qx, h + (px * qy + py * qx) * 0.5, i + py * qy
            for k, sums in enumerate((a, b, c, d, e, f, g, h, i)):
                tensors[row, column, k] = total(sums) / (2 * BLOCK * BLOCK)


@inlined
def _sureness(first: float, second: float, product: float, quiet: float) -> float:
    correlation = product / math.sqrt(max(first * second, 0.0) + quiet * quiet)
    return min(max((correlation - CHANCE) / (SURE - CHANCE), 0.0), 1.0)


@inlined
def _along(tensor: np.ndarray, k: int, cos: float, sin: float) -> float:
    """A tensor's value in the direction whose doubled angle has this cosine and sine."""
    return (tensor[k] + tensor[k + 2]) / 2 + cos * (tensor[k] - tensor[k + 2]) / 2 + sin * tensor[k + 1]


@kernel
def _judge(tensors: np.ndarray, maps: np.ndarray) -> None:
    for row in range(tensors.shape[0]):
        for column in range(tensors.shape[1]):
            t = tensors[row, column]
            first, second = t[0] + t[2], t[3] + t[5]
            length = math.sqrt((t[5] - t[3]) ** 2 + 4 * t[4] ** 2) + 1e-9
            cos, sin = (t[5] - t[3]) / length, -2 * t[4] / length
            weak = _along(t, 3, cos, sin)
            maps[FIRST, row, column], maps[SECOND, row, column] = min(2 * first, 1.0), min(2 * second, 1.0)
            maps[ALIKE, row, column] = _sureness(first, second, t[6] + t[8], QUIET)
            maps[CORNERED, row, column] = min(6 * weak, 1.0)
            maps[ALIKE_BOTH_WAYS, row, column] = _sureness(
                _along(t, 0, cos, sin), weak, _along(t, 6, cos, sin), QUIET / 3
            )
