"""The edges and tones of two registered grey pictures, summed up in small cells."""

from typing import NamedTuple

import numpy as np

from bitprint.jit import inlined, kernel
from bitprint.jit.lanes import WIDTH, larger, load, smaller, splat, store
from bitprint.verify.borders import bordered

CELL = 4  # pixels


class Edges(NamedTuple):
    """(rows, columns) maps, in grey levels.

    Attributes:
        first, second: the mean square of each picture's gradient.
        both: the mean product of their gradients.
        first_low, first_high, second_low, second_high: each picture's darkest and lightest pixel.
    """

    first: np.ndarray
    second: np.ndarray
    both: np.ndarray
    first_low: np.ndarray
    first_high: np.ndarray
    second_low: np.ndarray
    second_high: np.ndarray


def edges_of(first: np.ndarray, second: np.ndarray) -> Edges:
    """Of two (h, w) float32 pictures whose sides are whole blocks."""
    height, width = first.shape
    maps = np.empty((7, height // CELL, width // CELL), np.float32)
    _sum_cells(first, second, maps)
    return Edges(*maps)


@inlined
def _sum_columns(first: np.ndarray, second: np.ndarray, row: int, columns: np.ndarray) -> None:
    """Sum one row of cells downwards. The rows of `columns` are the fields of `Edges`."""
    width, stride = columns.shape[1], first.shape[1]
    for x in range(0, width, WIDTH):
        own = other = both = own_high = other_high = splat(0)
        own_low = other_low = splat(255)
        for y in range(CELL * row, CELL * row + CELL):
            at = (y + 1) * stride + x + 1
            ax, ay = load(first, at + 1) - load(first, at - 1), load(first, at + stride) - load(first, at - stride)
            bx, by = load(second, at + 1) - load(second, at - 1), load(second, at + stride) - load(second, at - stride)
            own, other, both = own + ax * ax + ay * ay, other + bx * bx + by * by, both + ax * bx + ay * by
            own_low, own_high = smaller(own_low, load(first, at)), larger(own_high, load(first, at))
            other_low, other_high = smaller(other_low, load(second, at)), larger(other_high, load(second, at))
        for k, values in enumerate((own, other, both, own_low, own_high, other_low, other_high)):
            store(columns, k * width + x, values)


@kernel
def _sum_cells(first: np.ndarray, second: np.ndarray, maps: np.ndarray) -> None:
    columns = np.empty((len(maps), first.shape[1]), np.float32)
    first, second = bordered(first, 1, True), bordered(second, 1, True)
    for row in range(maps.shape[1]):
        _sum_columns(first, second, row, columns)
        for k in range(len(maps)):
            values, cells = columns[k], maps[k, row]
            for cell in range(len(cells)):
                a, b, c, d = values[4 * cell], values[4 * cell + 1], values[4 * cell + 2], values[4 * cell + 3]
                if k < 3:
                    cells[cell] = (a + b + c + d) * np.float32(0.25 / CELL**2)  # a difference spans two pixels
                else:
                    cells[cell] = min(a, b, c, d) if k % 2 else max(a, b, c, d)
