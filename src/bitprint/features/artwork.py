"""References that are artwork on an even ground, such as logos and pack shots."""

import cv2
import numpy as np

from bitprint.images import fit_size

THUMBNAIL = 96  # pixels along the longer side at which the ground is sought
TOLERANCE = 12  # grey levels within which a pixel is ground
EVEN_RIM = 0.6  # the share of the rim that must be ground; a tight crop touches the rest
FLAT_TONES = 0.8  # plain artwork has this share of its pixels in a few tones
TONES = 4  # of 32


def thumbnail_of(grey: np.ndarray) -> np.ndarray:
    """A small sample of the pixels, not blended, so that flat tones stay flat."""
    size = fit_size(grey.shape[1::-1], min(1, THUMBNAIL / max(grey.shape)))
    return cv2.resize(grey, size, interpolation=cv2.INTER_NEAREST)


def ground_of(thumbnail: np.ndarray) -> int | None:
    """The grey level of an even ground around the picture, if it has one."""
    rim = np.sort(np.concatenate([thumbnail[0], thumbnail[-1], thumbnail[:, 0], thumbnail[:, -1]])).astype(int)
    level = int(rim[len(rim) // 2])
    return level if np.count_nonzero(abs(rim - level) <= TOLERANCE) >= EVEN_RIM * len(rim) else None


def content_box(grey: np.ndarray, ground: int) -> tuple[int, int, int, int]:
    """(x, y, width, height) of all that is not ground."""
    return cv2.boundingRect(~cv2.inRange(grey, ground - TOLERANCE // 2, ground + TOLERANCE // 2))


def is_plain(thumbnail: np.ndarray) -> bool:
    """Whether it is a few flat tones on an even ground. Such marks are also printed light on dark."""
    ground = ground_of(thumbnail)
    if ground is None:
        return False
    x, y, width, height = content_box(thumbnail, ground)
    tones = np.bincount(thumbnail[y : y + height, x : x + width].ravel() >> 3, minlength=TONES)
    return bool(np.sort(tones)[-TONES:].sum() >= FLAT_TONES * width * height)
