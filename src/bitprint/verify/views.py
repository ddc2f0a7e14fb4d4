"""A picture laid flat in a common frame, with the light taken out of it."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bitprint.images import fit_size, resize, to_grey
from bitprint.verify.planes import local_zoom, project, shift

BLOCK = 8  # pixels; the frame is judged in blocks of this size, each with its surroundings
FINE, COARSE = 0.7, 2.2  # sigmas, in frame pixels, of the band that is compared: above noise and below shading
SURROUND = 9  # pixels over which contrast is evened out
FAINT, GRAIN = 0.15, 0.4  # detail counts as blank below this share of the view's own, plus this many grey levels
OVERSAMPLING = 1.3  # source pixels to a frame pixel that bilinear warping takes without aliasing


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
    def of(cls, colour: np.ndarray) -> Self:
        """Of (h, w, 3) uint8 pixels that are already in the frame."""
        grey = to_grey(colour).astype(np.float32)
        band = cv2.GaussianBlur(grey, (5, 5), FINE) - cv2.GaussianBlur(grey, (11, 11), COARSE)
        power = cv2.blur(band * band, (SURROUND, SURROUND))
        floor = FAINT * math.sqrt(cv2.mean(power)[0]) + GRAIN
        contrast = np.sqrt(power + np.float32(floor * floor))
        return cls(band / contrast, colour, contrast)


def rectify(pixels: np.ndarray, to_pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A frame of `size`, filled from the pixels. The homography takes it to them, both measured from the edge."""
    box = project(to_pixels, np.array([(0, 0), (size[0], 0), size, (0, size[1])], float))
    shape = np.array(pixels.shape[1::-1])
    low = np.floor(box.min(0) - 2).clip(0, shape - 1).astype(int)
    high = np.ceil(box.max(0) + 2).clip(low + 1, shape).astype(int)
    crop = pixels[low[1] : high[1], low[0] : high[0]]
    zoom = local_zoom(to_pixels, size[0] / 2, size[1] / 2)
    if zoom > OVERSAMPLING**2:
        crop = resize(crop, fit_size(crop.shape[1::-1], OVERSAMPLING / zoom))
    across, down = crop.shape[1::-1] / (high - low)
    to_crop = np.array([[across, 0, -low[0] * across - 0.5], [0, down, -low[1] * down - 0.5], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        crop, to_crop @ to_pixels @ shift(0.5, 0.5), size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def block_means(values: np.ndarray) -> np.ndarray:
    """The mean of each block."""
    return cv2.resize(values, (values.shape[1] // BLOCK, values.shape[0] // BLOCK), interpolation=cv2.INTER_AREA)
