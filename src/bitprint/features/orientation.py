"""Which way a keypoint faces: the peak of a histogram of the gradients around it."""

import math
from typing import Any

import numpy as np

from bitprint.features.peaks import place_of, vertex
from bitprint.jit import inlined, kernel
from bitprint.jit.lanes import WIDTH, larger, load, magnitude, root, smaller, store, where_above
from bitprint.model.settings import Detector

BINS = 32
ROWS, COLUMNS = 13, 16  # of the gradients read; a level must be two pixels larger each way
RAMP = np.arange(WIDTH, dtype=np.float32)
SPREAD = np.array([1, 4, 9, 14, 16, 14, 9, 4, 1], np.float32)  # smooths the histogram, so that its peak is steady
PAD = len(SPREAD) // 2


@inlined
def turns_of(dx: Any, dy: Any) -> Any:
    """atan2(dy, dx) as a share of a whole turn, 0 to 1, to within a quarter of a degree."""
    ax, ay = magnitude(dx), magnitude(dy)
    slope = smaller(ax, ay) / (larger(ax, ay) + 1e-12)
    turns = slope * (0.125 + 0.0435 * (1 - slope))
    turns = where_above(ay, ax, 0.25 - turns, turns)
    turns = where_above(0, dx, 0.5 - turns, turns)
    return where_above(0, dy, 1 - turns, turns)


@inlined
def _cast_votes(level: np.ndarray, x: float, y: float, radius: float, bins: np.ndarray, weights: np.ndarray) -> None:
    """The bin and the weight of each gradient in the window (1 - r^2 / radius^2)^2."""
    height, width = level.shape
    left = min(max(int(x) - COLUMNS // 2 + 1, 1), width - COLUMNS - 1)
    top = min(max(int(y + 0.5) - ROWS // 2, 1), height - ROWS - 1)
    for row in range(ROWS):
        for column in range(0, COLUMNS, WIDTH):
            at = (top + row) * width + left + column
            dx, dy = load(level, at + 1) - load(level, at - 1), load(level, at + width) - load(level, at - width)
            across, down = load(RAMP, 0) + (left + column - x), top + row - y
            window = larger(1 - (across * across + down * down) * (1 / (radius * radius)), 0)
            store(bins, row * COLUMNS + column, turns_of(dx, dy) * BINS + 0.5)
            store(weights, row * COLUMNS + column, root(dx * dx + dy * dy) * window * window)


@inlined
def _histogram(bins: np.ndarray, weights: np.ndarray, tallies: np.ndarray) -> None:
    """Leave the smoothed histogram in tallies[2]. Neighbours vote alike, so they take turns at two tallies."""
    stride = tallies.shape[1]
    for k in range(0, 2 * stride, WIDTH):
        store(tallies, k, load(RAMP, 0) * 0)
    for k in range(0, len(bins) // 2):
        tallies[0, PAD + (bins[2 * k] & BINS - 1)] += weights[2 * k]
        tallies[1, PAD + (bins[2 * k + 1] & BINS - 1)] += weights[2 * k + 1]
    for k in range(PAD, PAD + BINS, WIDTH):
        store(tallies, k, load(tallies, k) + load(tallies, stride + k))
    for k in range(PAD):
        tallies[0, k], tallies[0, PAD + BINS + k] = tallies[0, BINS + k], tallies[0, PAD + k]
    for k in range(0, BINS, WIDTH):
        smoothed = load(tallies, k) * SPREAD[0]
        for tap in range(1, len(SPREAD)):
            smoothed += load(tallies, k + tap) * SPREAD[tap]
        store(tallies, 2 * stride + k, smoothed)


@kernel
def orient(level: np.ndarray, peaks: np.ndarray, detector: Detector, frames: np.ndarray) -> None:
    """Fill (n, 3) float32 `frames` with the x, y and angle, in radians, of n of a smoothed level's peaks."""
    bins, weights = np.empty(ROWS * COLUMNS, np.int32), np.empty(ROWS * COLUMNS, np.float32)
    tallies = np.empty((3, 2 * BINS), np.float32)
    for i in range(len(peaks)):
        frames[i, 0], frames[i, 1] = place_of(level, peaks[i], detector.edge_penalty, weights)
        _cast_votes(level, frames[i, 0], frames[i, 1], detector.orientation_radius_px, bins, weights)
        _histogram(bins, weights, tallies)
        best, peak = 0, tallies[2, 0]
        for k in range(1, BINS):
            if tallies[2, k] > peak:
                best, peak = k, tallies[2, k]
        shift = vertex(tallies[2, (best - 1) & BINS - 1], peak, tallies[2, (best + 1) & BINS - 1])
        frames[i, 2] = (best + shift) * (math.tau / BINS)
