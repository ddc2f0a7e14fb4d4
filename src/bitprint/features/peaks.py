"""Keypoints of one level: maxima of the Hessian's determinant, best first and spread over the picture."""

from typing import Any

import numpy as np

from bitprint.jit import inlined, kernel
from bitprint.jit.bits import lowest_bit
from bitprint.jit.lanes import WIDTH, larger, load, mask_above, store

EDGE_PENALTY = 0.04  # times the trace squared: a ridge has a large trace and no fixed place along it
FAINTEST = 0.02  # the least response, on grey levels of 0..255: low enough for dim paintings, above JPEG noise
BORDER = 3  # pixels at the edge in which no point is sought
CELL = 40  # pixels; within a cell, the k-th strongest point's response is divided by k^1.5
CELL_ROOM = CELL * CELL // 4  # maxima are never neighbours, so a cell holds no more than this


def find_peaks(level: np.ndarray) -> np.ndarray:
    """(n, 2) float32 (x, y), to sub-pixel, best first, of a smoothed float32 level at least 16 wide and high."""
    height, width = level.shape
    columns = width // CELL + 1
    peaks = np.empty((3, (height // 2 + 1) * (width // 2 + 1)), np.float32)
    cells = np.empty((columns, 3, CELL_ROOM), np.float32)
    count = _find_peaks(level, np.zeros((4, width + WIDTH), np.float32), cells, np.zeros(columns, np.int64), peaks)
    # Positive floats order as their bits do. With the place in the low half, equal ones keep an order on every CPU.
    keys = peaks[2, :count].view(np.int32).astype(np.int64) << 32 | np.arange(count)
    keys.sort()
    return peaks[:2, keys[::-1] & 0xFFFFFFFF].T


@inlined
def _response(level: np.ndarray, at: int, width: int) -> Any:
    """det(H) - EDGE_PENALTY * trace(H)^2 for eight pixels of a row."""
    twice = 2 * load(level, at)
    xx = load(level, at - 1) + load(level, at + 1) - twice
    yy = load(level, at - width) + load(level, at + width) - twice
    falling = load(level, at - width - 1) + load(level, at + width + 1)
    xy = 0.25 * (falling - load(level, at - width + 1) - load(level, at + width - 1))
    return xx * yy - xy * xy - EDGE_PENALTY * (xx + yy) * (xx + yy)


@inlined
def _maxima(rows: np.ndarray, above: int, here: int, below: int) -> int:
    """Which of eight responses beat their eight neighbours, as bits. Of equal neighbours, the first wins."""
    before = larger(
        larger(load(rows, above - 1), load(rows, above)), larger(load(rows, above + 1), load(rows, here - 1))
    )
    after = larger(
        larger(load(rows, below - 1), load(rows, below)), larger(load(rows, below + 1), load(rows, here + 1))
    )
    centre = load(rows, here)
    return mask_above(centre, larger(before, FAINTEST)) & ~mask_above(after, centre)


@inlined
def vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values has its top, from -0.5 to 0.5."""
    return (after - before) / (np.float32(4) * peak - np.float32(2) * (before + after) + np.float32(1e-12))


@inlined
def _empty_cells(cells: np.ndarray, filled: np.ndarray, peaks: np.ndarray, count: int) -> int:
    """Move a row of cells into `peaks`, each response divided by its rank in the cell to the power 1.5."""
    for cell in range(len(filled)):
        for k in range(filled[cell]):
            rank = np.int32(1)
            for other in range(filled[cell]):
                rank = np.int32(rank + (cells[cell, 2, other] > cells[cell, 2, k]))
            peaks[0, count], peaks[1, count] = cells[cell, 0, k], cells[cell, 1, k]
            peaks[2, count] = cells[cell, 2, k] / (np.float32(rank) * np.sqrt(np.float32(rank)))
            count += 1
        filled[cell] = 0
    return count


@kernel
def _find_peaks(level: np.ndarray, rows: np.ndarray, cells: np.ndarray, filled: np.ndarray, peaks: np.ndarray) -> int:
    """`rows` holds the last four rows of responses, and `cells` the (x, y, response) of the current row of cells."""
    height, width = level.shape
    stride, count = rows.shape[1], 0
    for y in range(BORDER - 2, height - BORDER):
        above, here, below = (y - 1) & 3, y & 3, (y + 1) & 3
        for start in range(1, width - 1, WIDTH):
            x = min(start, width - 1 - WIDTH)
            store(rows, below * stride + x, _response(level, (y + 1) * width + x, width))
        for start in range(BORDER, width - BORDER if y >= BORDER else 0, WIDTH):
            found = _maxima(rows, above * stride + start, here * stride + start, below * stride + start)
            while found:
                x = start + lowest_bit(found)
                found &= found - 1
                if x < width - BORDER:
                    cell, peak = x // CELL, rows[here, x]
                    cells[cell, 0, filled[cell]] = x + vertex(rows[here, x - 1], peak, rows[here, x + 1])
                    cells[cell, 1, filled[cell]] = y + vertex(rows[above, x], peak, rows[below, x])
                    cells[cell, 2, filled[cell]] = peak
                    filled[cell] += 1
        if y % CELL == CELL - 1 or y == height - BORDER - 1:
            count = _empty_cells(cells, filled, peaks, count)
    return count
