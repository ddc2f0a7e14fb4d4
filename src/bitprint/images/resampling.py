"""Resizing pixels. Steps of under two have a kernel, which is two or three times as quick as OpenCV's."""

import cv2
import numpy as np

from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.jit.lanes import WIDE, WIDTH, load, load_wide, store, taken

LINES = 4  # blended downwards before any is blended across, since a CPU is slow to read what it has just written


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resample to (width, height) without aliasing.

    Halving, then one bilinear step, is several times faster than OpenCV's area filter at an odd ratio.
    """
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = _bilinear(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return pixels if pixels.shape[1::-1] == size else _bilinear(pixels, size)


def _bilinear(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    (height, width), steps = pixels.shape[:2], (pixels.shape[1] / size[0], pixels.shape[0] / size[1])
    if pixels.ndim == 2 and pixels.dtype == np.uint8 and can_stretch(width, size[0], steps[0]):
        return stretched(frozen(pixels).reshape(1, height, width), size, (0.0, 0.0), steps)[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def can_stretch(old_width: int, width: int, step: float) -> bool:
    """Whether rows are long enough for `stretched`, and any eight new pixels lie within 16 old ones."""
    return old_width >= WIDE and width >= WIDTH and 0 < step < 2


def stretched(
    planes: np.ndarray, size: tuple[int, int], corner: tuple[float, float], steps: tuple[float, float]
) -> np.ndarray:
    """(n, h, w) uint8 or float32 planes, read bilinearly on an upright grid. Past their edges, the edges are continued.

    The grid has `size` new pixels, each of `steps` old ones, from a top-left `corner`. All three are (across, down).
    """
    result = np.empty((len(planes), size[1], size[0]), planes.dtype)
    (_stretch_bytes if planes.dtype == np.uint8 else _stretch_floats)(planes, corner + steps, result)
    return result


@inlined
def _source(k: int, start: float, step: float, length: int) -> tuple[int, float]:
    """The old pixel, of `length`, that is at or before the centre of new pixel k; and the share of the next."""
    place = min(max(0.0, start + (k + 0.5) * step - 0.5), length - 1.0)
    return int(place), f32(place - int(place))


@inlined
def _blend_down(planes: np.ndarray, above: int, below: int, share: float, lines: np.ndarray, line: int) -> None:
    """Fill a line from the rows that start at two flat indices."""
    for start in range(0, planes.shape[2], WIDE):
        x = min(start, planes.shape[2] - WIDE)
        upper = load_wide(planes, above + x)
        store(lines, line * lines.shape[1] + x, upper + (load_wide(planes, below + x) - upper) * share)
    lines[line, planes.shape[2]] = 0  # the last pixel takes no share of it


@kernel
def _stretch_bytes(planes: np.ndarray, grid: tuple[float, float, float, float], result: np.ndarray) -> None:
    _stretch(planes, grid, f32(0.5), result)


@kernel
def _stretch_floats(planes: np.ndarray, grid: tuple[float, float, float, float], result: np.ndarray) -> None:
    _stretch(planes, grid, f32(0), result)


@inlined
def _stretch(planes: np.ndarray, grid: tuple[float, float, float, float], rounding: float, result: np.ndarray) -> None:
    left, top, across, down = grid
    (old_height, old_width), (height, width) = planes.shape[1:], result.shape[1:]
    columns, lines = np.empty((3, width + WIDTH), np.float32), np.empty((LINES, old_width + WIDE), np.float32)
    firsts, places, shares = columns[0], columns[1], columns[2]  # each group's first old pixel, and places from there
    for start in range(0, width, WIDTH):
        x = min(start, width - WIDTH)
        firsts[start] = _source(x, left, across, old_width)[0]
        for k in range(WIDTH):
            column, shares[start + k] = _source(x + k, left, across, old_width)
            places[start + k] = column - firsts[start]
    for plane in range(len(planes)):
        for y in range(0, height, LINES):
            for line in range(LINES):
                row, share = _source(min(y + line, height - 1), top, down, old_height)
                above = (plane * old_height + row) * old_width
                _blend_down(planes, above, above + old_width * (row + 1 < old_height), share, lines, line)
            for start in range(0, width, WIDTH):
                first, place, weight = int(firsts[np.uint64(start)]), load(places, start), load(shares, start)
                for line in range(LINES):
                    old = load_wide(lines, line * lines.shape[1] + first)
                    before, after = taken(old, place), taken(old, place + 1)
                    at = (plane * height + min(y + line, height - 1)) * width + min(start, width - WIDTH)
                    store(result, at, before + rounding + (after - before) * weight)
