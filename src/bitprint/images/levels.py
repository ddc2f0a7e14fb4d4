"""Counting the grey levels of a picture."""

import numpy as np

from bitprint.jit import frozen, kernel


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
