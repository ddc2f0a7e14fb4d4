"""Separable blurs. On arrays as small as a frame, OpenCV takes longer to set up a filter than these take to run."""

import math
from functools import lru_cache

import numpy as np

from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.jit.filters import RUN, weigh_runs


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """As `filtered`, under a Gaussian that is cut off at a little over two sigmas."""
    return filtered(values, _gaussian(round(sigma, 2)))


def averaged(values: np.ndarray, side: int) -> np.ndarray:
    """As `filtered`: the mean of a square with an odd side."""
    return filtered(values, _even(side))


def filtered(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(h, w) or (h, w, channels), of any numbers, to float32 of that shape. The edges are mirrored."""
    rows, result = np.asarray(values, np.float32, "C").reshape(len(values), -1), np.empty(values.shape, np.float32)
    channels, taps = rows.shape[1] // values.shape[1], len(weights)
    line = np.empty(rows.shape[1] + (taps - 1) * channels, np.float32)
    _filter(rows, channels, weights, np.empty((2, taps), np.int64), line, result.ravel())
    return result


@lru_cache(1024)
def _gaussian(sigma: float) -> np.ndarray:
    radius = math.ceil(2.2 * sigma)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return frozen(weights / weights.sum(), np.float32)


@lru_cache(16)
def _even(side: int) -> np.ndarray:
    return frozen(np.full(side, 1 / side), np.float32)


@inlined
def _mirrored(index: int, length: int) -> int:
    last = length - 1
    return max(last - abs(last - abs(index)), 0)


@inlined
def _weigh(
    source: np.ndarray, starts: np.ndarray, weights: np.ndarray, target: np.ndarray, at: int, count: int
) -> None:
    """As `weigh_runs`, for any `count` of values."""
    if count >= RUN:
        for run in range(0, count, RUN):
            shift = min(run, count - RUN)
            weigh_runs(source, starts, shift, weights, target, at + shift)
    else:
        for i in range(count):
            result = f32(0)
            for k in range(len(weights)):
                result += weights[k] * source.flat[starts[k] + i]
            target[at + i] = result


@kernel
def _filter(
    rows: np.ndarray, channels: int, weights: np.ndarray, starts: np.ndarray, line: np.ndarray, result: np.ndarray
) -> None:
    """Each row is filtered downwards into the middle of `line`, and from there across."""
    (height, length), radius = rows.shape, len(weights) // 2
    width, margin, down, across = length // channels, radius * channels, starts[0], starts[1]
    for y in range(height):
        for k in range(len(weights)):
            down[k], across[k] = _mirrored(y + k - radius, height) * length, k * channels
        _weigh(rows, down, weights, line, margin, length)
        for k in range(radius):
            left, right = _mirrored(k - radius, width) * channels, _mirrored(width + k, width) * channels
            for c in range(channels):
                line[k * channels + c] = line[margin + left + c]
                line[margin + length + k * channels + c] = line[margin + right + c]
        _weigh(line, across, weights, result, y * length, length)
