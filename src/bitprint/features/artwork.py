"""Where a reference's content lies, and whether it is artwork on an even ground, such as a logo or a pack shot."""

from typing import NamedTuple

import cv2
import numpy as np

from bitprint.images import fit_size
from bitprint.images.levels import histogram_of
from bitprint.jit import frozen, inlined, kernel
from bitprint.model.settings import Artwork


class Layout(NamedTuple):
    """Attributes:
    ground: the grey level of an even ground around the content; None if the picture fills its frame.
    content: (left, top, right, bottom) of all that is not ground, as shares of the width and the height.
    plain: whether the content is a few flat tones, or sparse marks on white.
        Such marks come in any ink, and are also printed light on dark.
    """

    ground: int | None = None
    content: tuple[float, float, float, float] = (0, 0, 1, 1)
    plain: bool = False


def layout_of(grey: np.ndarray, artwork: Artwork) -> Layout:
    """Of (h, w) uint8 pixels."""
    grey, tolerance, (rows, columns) = frozen(grey), artwork.ground_tolerance_levels, grey.shape
    ground, even_share = _rim_level(grey, tolerance, np.zeros(256, np.int64))
    if even_share < artwork.even_rim_share:
        return Layout()
    departures = np.zeros(columns, np.uint8), np.zeros(rows, np.uint8)
    left, top, right, bottom = _content_box(grey, ground, artwork.ringing_share, *departures)
    if right <= left:
        return Layout()
    # The sample is not blended, so that flat tones stay flat.
    width, height = right - left, bottom - top
    size = fit_size((width, height), min(1, artwork.sample_side_px / max(width, height)))
    counts, pixels = histogram_of(grey[top:bottom, left:right], size), size[0] * size[1]
    tones = sorted(counts.reshape(32, -1).sum(1).tolist())[-artwork.flat_tones :]
    blank = sum(counts[max(ground - tolerance, 0) : ground + tolerance + 1].tolist()) / pixels
    cut_out = ground >= artwork.white_levels and blank >= artwork.blank_share
    content = left / columns, top / rows, right / columns, bottom / rows
    return Layout(ground, content, cut_out or sum(tones) >= artwork.flat_share * pixels)


def not_ground(grey: np.ndarray, ground: int, tolerance: int) -> np.ndarray:
    """(h, w) uint8: 255 where the picture differs from its ground, and 0 elsewhere."""
    return ~cv2.inRange(grey, ground - tolerance, ground + tolerance)


@kernel
def _rim_level(grey: np.ndarray, tolerance: int, counts: np.ndarray) -> tuple[int, float]:
    """The median of the outermost pixels, and the share of them that are within `tolerance` of it."""
    rows, columns = grey.shape
    for x in range(columns):
        counts[grey[0, x]] += 1
        counts[grey[rows - 1, x]] += 1
    for y in range(rows):
        counts[grey[y, 0]] += 1
        counts[grey[y, columns - 1]] += 1
    median, below, near = -1, 0, 0
    while below <= rows + columns:
        median += 1
        below += counts[median]
    for level in range(max(median - tolerance, 0), min(median + tolerance + 1, 256)):
        near += counts[level]
    return median, near / (2 * (rows + columns))


@inlined
def _span_above(values: np.ndarray, least: int) -> tuple[int, int]:
    start, stop = len(values), 0
    for k in range(len(values)):
        if values[k] > least:
            start, stop = min(start, k), k + 1
    return start, stop


@kernel
def _content_box(
    grey: np.ndarray, ground: int, ringing_share: float, columns: np.ndarray, rows: np.ndarray
) -> tuple[int, int, int, int]:
    """(left, top, right, bottom) of all but faint marks. `columns` and `rows` get their furthest from the ground."""
    level, strongest = np.uint8(ground), np.uint8(0)
    for y in range(len(rows)):
        line, furthest = grey[y], np.uint8(0)
        for x in range(len(columns)):
            departure = np.uint8(max(line[x], level) - min(line[x], level))
            columns[x], furthest = max(columns[x], departure), max(furthest, departure)
        rows[y], strongest = furthest, max(strongest, furthest)
    ringing = 1 + round(ringing_share * strongest)
    (left, right), (top, bottom) = _span_above(columns, ringing), _span_above(rows, ringing)
    return left, top, right, bottom
