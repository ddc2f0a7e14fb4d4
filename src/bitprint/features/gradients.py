"""What a patch looks like: its gradients, pooled into 4 x 4 cells of 8 directions."""

import math
from typing import Any

import numpy as np

from bitprint.features.affine import AXES, X, Y, prefetch_around
from bitprint.jit import inlined, kernel
from bitprint.jit.lanes import WIDTH, bilinear, larger, load, root, splat, store, total

SIDE = 16  # gradients along a patch; the samples reach one further on each side
SAMPLES = SIDE + 2
SPACING = 1.45  # level pixels between samples
PATCH = 20.7  # a point's size in level pixels: the width of the middle of its patch, which has most of the weight
REACH = 15  # level pixels from a point, within which a turned patch lies
CELLS = 4
LENGTH = CELLS * CELLS * WIDTH
# A gradient g adds max(0, g . d - OVERLAP |g|) to direction d: it reaches 60 degrees each way, with no arctangent.
OVERLAP = 0.5

_place = np.arange(-(-SAMPLES * SAMPLES // WIDTH) * WIDTH)
ALONG, ACROSS = (((k - (SAMPLES - 1) / 2) * SPACING).astype(np.float32) for k in (_place % SAMPLES, _place // SAMPLES))
COSINES, SINES = (f(np.arange(WIDTH) * math.tau / WIDTH).astype(np.float32) for f in (np.cos, np.sin))
# SHARES[cell, k]: how much of gradient k of a row or column goes to that cell. Linear, and fading towards the rim.
_offset = np.arange(SIDE) - (SIDE - 1) / 2
_centre = (np.arange(CELLS)[:, None] - (CELLS - 1) / 2) * SIDE / CELLS
SHARES = ((1 - abs(_offset - _centre) * CELLS / SIDE).clip(0) * np.exp(-2 * (_offset / SIDE) ** 2)).astype(np.float32)


@inlined
def _sample(level: np.ndarray, frame: np.ndarray, patch: np.ndarray) -> None:
    x, y, a, b, c, d = frame[X], frame[Y], frame[AXES], frame[AXES + 1], frame[AXES + 2], frame[AXES + 3]
    for k in range(0, len(patch), WIDTH):
        u, v = load(ALONG, k), load(ACROSS, k)
        store(patch, k, bilinear(level, x + u * a + v * c, y + u * b + v * d))


@inlined
def _differentiate(patch: np.ndarray, gradients: np.ndarray) -> None:
    """The rows of `gradients` become dx, dy and OVERLAP |g|."""
    for row in range(SIDE):
        for column in range(0, SIDE, WIDTH):
            at, to = (row + 1) * SAMPLES + column + 1, row * SIDE + column
            dx, dy = load(patch, at + 1) - load(patch, at - 1), load(patch, at + SAMPLES) - load(patch, at - SAMPLES)
            store(gradients, to, dx)
            store(gradients, SIDE * SIDE + to, dy)
            store(gradients, 2 * SIDE * SIDE + to, OVERLAP * root(dx * dx + dy * dy))


@inlined
def _directions(gradients: np.ndarray, k: int) -> Any:
    return larger(load(COSINES, 0) * gradients[0, k] + (load(SINES, 0) * gradients[1, k] - gradients[2, k]), 0)


@inlined
def _pool_rows(gradients: np.ndarray, rows: np.ndarray) -> None:
    """Pool each row into its four cells. A gradient lies between two cells' centres, and feeds those two."""
    for row in range(SIDE):
        a = b = c = d = splat(0)
        for k in range(2):
            a += _directions(gradients, row * SIDE + k) * SHARES[0, k]
            d += _directions(gradients, row * SIDE + 14 + k) * SHARES[3, 14 + k]
        for k in range(2, 6):
            first, second = _directions(gradients, row * SIDE + k), _directions(gradients, row * SIDE + k + 4)
            third = _directions(gradients, row * SIDE + k + 8)
            a += first * SHARES[0, k]
            b += first * SHARES[1, k] + second * SHARES[1, k + 4]
            c += second * SHARES[2, k + 4] + third * SHARES[2, k + 8]
            d += third * SHARES[3, k + 8]
        for cell, pooled in enumerate((a, b, c, d)):
            store(rows, (row * CELLS + cell) * WIDTH, pooled)


@inlined
def _pool_columns(rows: np.ndarray, pooled: np.ndarray, start: int) -> float:
    """Pool the rows into the four rows of cells, at pooled[start:]. Returns the sum of it all."""
    everything = splat(0)
    for cell in range(CELLS):
        for column in range(CELLS):
            directions = splat(0)
            for row in range(max(0, 4 * cell - 2), min(SIDE, 4 * cell + 6)):
                directions += load(rows, (row * CELLS + column) * WIDTH) * SHARES[cell, row]
            store(pooled, start + (cell * CELLS + column) * WIDTH, directions)
            everything += directions
    return total(everything)


@kernel
def pool_gradients(level: np.ndarray, frames: np.ndarray, pooled: np.ndarray, energy: np.ndarray) -> None:
    """For n affine frames, fill (n, 128) `pooled` with the roots of histograms that sum to 1, and (n,) `energy`."""
    patch, gradients = np.empty(len(ALONG), np.float32), np.empty((3, SIDE * SIDE), np.float32)
    rows = np.empty((SIDE, CELLS * WIDTH), np.float32)
    for i in range(len(frames)):
        following = frames[min(i + 1, len(frames) - 1)]
        prefetch_around(level, int(following[Y]) * level.shape[1] + int(following[X]), REACH)
        _sample(level, frames[i], patch)
        _differentiate(patch, gradients)
        _pool_rows(gradients, rows)
        energy[i] = _pool_columns(rows, pooled, i * LENGTH)
        for k in range(i * LENGTH, (i + 1) * LENGTH, WIDTH):
            store(pooled, k, root(load(pooled, k) * (1 / (energy[i] + 1e-9))))
