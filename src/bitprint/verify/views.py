"""A picture in a frame, with the light taken out of it."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bitprint.images import to_grey
from bitprint.model import settings
from bitprint.verify.frames import BLOCK


@dataclass(frozen=True)
class View:
    """Attributes:
    detail: (h, w) float32, band-passed, with a local power of nearly 1 where there is any and 0 where it is blank.
    colour: (h, w, 3) uint8.
    contrast: (h, w) float32, the strength in grey levels that the detail had.
    """

    detail: np.ndarray
    colour: np.ndarray
    contrast: np.ndarray

    @classmethod
    def of(cls, colour: np.ndarray, tuned: settings.Overlay) -> Self:
        """Of (h, w, 3) uint8 pixels that are already in the frame."""
        grey = to_grey(colour).astype(np.float32)
        band = blurred(grey, tuned.fine_sigma_px) - blurred(grey, tuned.coarse_sigma_px)
        power = cv2.blur(band * band, (tuned.surround_px, tuned.surround_px))
        floor = tuned.faint_share * math.sqrt(max(cv2.mean(power)[0], 0)) + tuned.grain_levels
        contrast = np.sqrt(power + np.float32(floor * floor))
        return cls(band / contrast, colour, contrast)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Under a Gaussian, cut off at a little over two sigmas."""
    side = 2 * math.ceil(2.2 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)


def block_means(values: np.ndarray, side: int = BLOCK) -> np.ndarray:
    """The mean of each square of `side` pixels."""
    return cv2.resize(values, (values.shape[1] // side, values.shape[0] // side), interpolation=cv2.INTER_AREA)
