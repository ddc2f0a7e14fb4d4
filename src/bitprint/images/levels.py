"""Counting the grey levels of a picture."""

from typing import Any

import cv2
import numpy as np

from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.lanes import WIDE, larger, load_wide, smaller, store


def histogram_of(grey: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
    """(256,) counts of (h, w) uint8 pixels or, given a (width, height), of an even sample of so many of them."""
    (across, down), counts = size or grey.shape[::-1], np.zeros(256, np.int64)
    _count(frozen(grey), np.empty(across, np.uint64), down, counts)
    return counts


@kernel
def _count(grey: np.ndarray, columns: np.ndarray, down: int, counts: np.ndarray) -> None:
    height, width = grey.shape
    for k in range(len(columns)):
        columns[k] = k * width // len(columns)
    for k in range(down):
        row = grey[k * height // down]
        for column in columns:
            counts[row[column]] += 1


def histogram_of_ranges(grey: np.ndarray, side: int) -> np.ndarray:
    """(256,) counts of the range of grey in a square with an odd side, round every other pixel of every other row."""
    counts, reach = np.zeros(256, np.int64), side // 2
    padded = cv2.copyMakeBorder(grey, reach, reach, reach, reach + 2 * WIDE, cv2.BORDER_REPLICATE)
    _count_ranges(padded, grey.shape[1], side, np.empty((2, padded.shape[1]), np.float32), counts)
    return counts


@inlined
def _extremes(values: np.ndarray, low_at: int, high_at: int, step: int, count: int) -> tuple[Any, Any]:
    """Lanes: the least of `count` runs that are `step` apart from one flat index, and the largest from another."""
    low, high = load_wide(values, low_at), load_wide(values, high_at)
    for k in range(step, count * step, step):
        low, high = smaller(low, load_wide(values, low_at + k)), larger(high, load_wide(values, high_at + k))
    return low, high


@kernel
def _count_ranges(padded: np.ndarray, width: int, side: int, lines: np.ndarray, counts: np.ndarray) -> None:
    stride = padded.shape[1]
    for y in range(0, len(padded) - side + 1, 2):
        for x in range(0, stride - WIDE, WIDE):
            low, high = _extremes(padded, y * stride + x, y * stride + x, stride, side)
            store(lines, x, low)
            store(lines, stride + x, high)
        for x in range(0, width, WIDE):
            low, high = _extremes(lines, x, stride + x, 1, side)
            store(lines, x, high - low)
        for x in range(0, width, 2):
            counts[np.uint8(lines[0, x])] += 1
