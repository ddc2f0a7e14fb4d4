"""Separable blurs. On arrays as small as a frame, OpenCV takes longer to set up a filter than these take to run."""

import math

import numpy as np

from bitprint.jit import f32, inlined, kernel, shared
from bitprint.jit.filters import RUN, weigh_runs


@shared
def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """(h, w) or (h, w, channels) float32 under a Gaussian that is cut off at a little over two sigmas."""
    return _filtered(values, math.ceil(2.2 * sigma), float(sigma))


@shared
def averaged(values: np.ndarray, side: int) -> np.ndarray:
    """The same for the mean of a square with an odd side. The edges are mirrored in both."""
    return _filtered(values, side // 2, math.inf)


@shared
def _filtered(values: np.ndarray, radius: int, sigma: float) -> np.ndarray:
    result = np.empty(values.shape, np.float32)
    _filter(values.ravel(), values.shape[0], values.shape[1], radius, sigma, result.ravel())
    return result


@inlined
def _gaussian(radius: int, sigma: float) -> np.ndarray:
    weights, mass = np.empty(2 * radius + 1, np.float32), 0.0
    for k in range(len(weights)):
        weights[k] = math.exp(-0.5 * ((k - radius) / sigma) ** 2)
        mass += weights[k]
    for k in range(len(weights)):
        weights[k] /= mass
    return weights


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
                result += weights[k] * source[starts[k] + i]
            target[at + i] = result


@kernel
def _filter(values: np.ndarray, height: int, width: int, radius: int, sigma: float, result: np.ndarray) -> None:
    """Each row is filtered downwards into the middle of `line`, and from there across."""
    weights, length = _gaussian(radius, sigma), len(values) // height
    channels, down, across = length // width, np.empty(len(weights), np.int64), np.empty(len(weights), np.int64)
    margin = radius * channels
    line = np.empty(length + 2 * margin, np.float32)
    for y in range(height):
        for k in range(len(weights)):
            down[k], across[k] = _mirrored(y + k - radius, height) * length, k * channels
        _weigh(values, down, weights, line, margin, length)
        for k in range(radius):
            left, right = _mirrored(k - radius, width) * channels, _mirrored(width + k, width) * channels
            for c in range(channels):
                line[k * channels + c] = line[margin + left + c]
                line[margin + length + k * channels + c] = line[margin + right + c]
        _weigh(line, across, weights, result, y * length, length)
