"""Keypoints of one level: maxima of the Hessian's determinant, best first and spread over the picture."""

from typing import Any

import numpy as np

from bitprint.jit import f32, i64, inlined, kernel
from bitprint.jit.bits import lowest_bit
from bitprint.jit.lanes import WIDE, WIDTH, larger, load, load_wide, mask_above, root, splat, store, where_above
from bitprint.model.settings import Detector

BORDER = 3  # pixels at the edge in which no point is sought
STRETCH = 4 * WIDE  # pixels whose maxima are gathered as the bits of one integer, which saves mispredicted branches


def find_peaks(level: np.ndarray, detector: Detector) -> np.ndarray:
    """The peaks of a smoothed float32 level at least 18 wide and high, best first, as int64 keys for `place_of`.

    A key is the negated bits of a merit, which order as the floats do, above the pixel's flat index. So one integer
    sort ranks them, and equal merits have the same order on every CPU.
    """
    height, width = level.shape
    columns = width // detector.cell_px + 1
    room = detector.cell_px**2 // 4 + WIDTH  # maxima are never neighbours
    keys = np.empty((height // 2 + 1) * (width // 2 + 1), np.int64)
    cells = np.empty((columns, room + WIDTH), np.float32), np.empty((columns, room), np.int32)
    rows = np.zeros((4, width + STRETCH), np.float32)
    keys = keys[: _find_peaks(level, detector, rows, *cells, np.zeros(columns, np.int64), keys)]
    keys.sort()
    return keys


@inlined
def _response(level: np.ndarray, at: int, width: int, edge_penalty: float) -> Any:
    """det(H) - edge_penalty * trace(H)^2 for 16 pixels of a row."""
    twice = 2 * load_wide(level, at)
    xx = load_wide(level, at - 1) + load_wide(level, at + 1) - twice
    yy = load_wide(level, at - width) + load_wide(level, at + width) - twice
    falling = load_wide(level, at - width - 1) + load_wide(level, at + width + 1)
    xy = 0.25 * (falling - load_wide(level, at - width + 1) - load_wide(level, at + width - 1))
    return xx * yy - xy * xy - edge_penalty * (xx + yy) * (xx + yy)


@inlined
def _largest_of_three(rows: np.ndarray, at: int) -> Any:
    return larger(larger(load_wide(rows, at - 1), load_wide(rows, at)), load_wide(rows, at + 1))


@inlined
def _maxima(rows: np.ndarray, above: int, here: int, below: int, least: float) -> int:
    """Which of 16 responses beat their eight neighbours, as bits. Of equal neighbours, the first wins."""
    before = larger(_largest_of_three(rows, above), load_wide(rows, here - 1))
    after = larger(_largest_of_three(rows, below), load_wide(rows, here + 1))
    centre = load_wide(rows, here)
    return mask_above(centre, larger(before, least)) & ~mask_above(after, centre)


@inlined
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values has its top, from -0.5 to 0.5."""
    curve = f32(4) * peak - f32(2) * (before + after)
    return min(max((after - before) / max(curve, f32(1e-12)), f32(-0.5)), f32(0.5))


@inlined
def place_of(level: np.ndarray, key: int, edge_penalty: float, scratch: np.ndarray) -> tuple[float, float]:
    """A peak's (x, y), to sub-pixel. `scratch` holds 48 floats."""
    width = level.shape[1]
    y, x = divmod(key & 0xFFFFFFFF, width)
    left = min(x - 1, width - 1 - WIDE)
    for row in range(3):
        store(scratch, row * WIDE, _response(level, (y + row - 1) * width + left, width, edge_penalty))
    at = WIDE + x - left
    across = _vertex(scratch[at - 1], scratch[at], scratch[at + 1])
    return x + across, y + _vertex(scratch[at - WIDE], scratch[at], scratch[at + WIDE])


@inlined
def _empty_cells(responses: np.ndarray, places: np.ndarray, filled: np.ndarray, keys: np.ndarray, count: int) -> int:
    """Move a row of cells into `keys`. A peak's merit is its response over its rank in the cell to the power 1.5."""
    for cell in range(len(filled)):
        start, length = cell * responses.shape[1], filled[cell]
        store(responses, start + length, splat(0))
        for k in range(0, length, WIDTH):
            own, rank = load(responses, start + k), splat(1)
            for other in range(length):
                rank += where_above(responses[cell, other], own, 1, 0)
            store(responses, responses.shape[1] * (cell + 1) - WIDTH, own / (rank * root(rank)))
            for lane in range(min(WIDTH, length - k)):
                merit = np.float32(responses[cell, responses.shape[1] - WIDTH + lane]).view(np.int32)
                keys[count] = i64(0x7FFFFFFF - merit) << 32 | places[cell, k + lane]
                count += 1
        filled[cell] = 0
    return count


@kernel
def _find_peaks(
    level: np.ndarray,
    detector: Detector,
    rows: np.ndarray,
    responses: np.ndarray,
    places: np.ndarray,
    filled: np.ndarray,
    keys: np.ndarray,
) -> int:
    """`rows` holds the last four rows of responses; `responses` and `places` the peaks of the current row of cells."""
    height, width = level.shape
    stride, count, side = rows.shape[1], 0, detector.cell_px
    penalty, least, per_pixel = f32(detector.edge_penalty), f32(detector.least_response), f32(1 / side)
    for y in range(BORDER - 2, height - BORDER):
        above, here, below = ((y - 1) & 3) * stride, (y & 3) * stride, ((y + 1) & 3) * stride
        for start in range(1, width - 1, WIDE):
            x = min(start, width - 1 - WIDE)
            store(rows, below + x, _response(level, (y + 1) * width + x, width, penalty))
        for start in range(BORDER, width - BORDER if y >= BORDER else 0, STRETCH):
            found = 0
            for k in range(0, STRETCH, WIDE):
                found |= _maxima(rows, above + start + k, here + start + k, below + start + k, least) << k
            found &= ~(-2 << min(width - BORDER - start, STRETCH) - 1)
            while found:
                x = np.uint64(start + lowest_bit(found))
                found &= found - 1
                cell = np.uint64((f32(i64(x)) + f32(0.5)) * per_pixel)  # quicker than dividing
                slot = np.uint64(filled[cell])
                responses[cell, slot], places[cell, slot] = rows[y & 3, x], y * width + i64(x)
                filled[cell] += 1
        if y % side == side - 1 or y == height - BORDER - 1:
            count = _empty_cells(responses, places, filled, keys, count)
    return count
