"""Where a reference's content lies, and whether it is artwork on an even ground, such as a logo or a pack shot."""

from typing import NamedTuple

import cv2
import numpy as np

from bitprint.images import fit_size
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
    rim = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    ground, tolerance = int(rim[len(rim) // 2]), artwork.ground_tolerance_levels
    low, high = rim.astype(int).searchsorted([ground - tolerance, ground + tolerance + 1]).tolist()
    if high - low < artwork.even_rim_share * len(rim):
        return Layout()
    darkest, lightest = cv2.minMaxLoc(grey)[:2]
    ringing = 1 + round(artwork.ringing_share * max(ground - darkest, lightest - ground))
    x, y, width, height = cv2.boundingRect(not_ground(grey, ground, ringing))
    if not width:
        return Layout()
    # The sample is not blended, so that flat tones stay flat.
    size = fit_size((width, height), min(1, artwork.sample_side_px / max(width, height)))
    sample = cv2.resize(grey[y : y + height, x : x + width], size, interpolation=cv2.INTER_NEAREST)
    tones = np.sort(np.bincount(sample.ravel() >> 3))[-artwork.flat_tones :]
    rows, columns = grey.shape
    content = x / columns, y / rows, (x + width) / columns, (y + height) / rows
    blank = 1 - cv2.countNonZero(not_ground(sample, ground, tolerance)) / sample.size
    cut_out = ground >= artwork.white_levels and blank >= artwork.blank_share
    return Layout(ground, content, bool(cut_out or tones.sum() >= artwork.flat_share * sample.size))


def not_ground(grey: np.ndarray, ground: int, tolerance: int) -> np.ndarray:
    """(h, w) uint8: 255 where the picture differs from its ground, and 0 elsewhere."""
    return ~cv2.inRange(grey, ground - tolerance, ground + tolerance)
