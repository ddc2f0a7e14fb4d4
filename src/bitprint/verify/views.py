"""A picture in a frame, with the light taken out of it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.jit.lanes import load, splat, total
from bitprint.model import settings
from bitprint.verify.blurring import averaged, blurred
from bitprint.verify.sampling import BLOCK


@dataclass(frozen=True)
class View:
    """Attributes:
    detail: (h, w) float32, band-passed, with a local power of nearly 1 where there is any and 0 where it is blank.
    colour: (3, h, w) float32, red, green and blue from 0 to 255.
    contrast: (h, w) float32, the strength in grey levels that the detail had.
    """

    detail: np.ndarray
    colour: np.ndarray
    contrast: np.ndarray

    @classmethod
    def of(cls, colour: np.ndarray, tuned: settings.Overlay) -> Self:
        """Of planes that are already in the frame."""
        detail, contrast = _detail_of(colour, tuned)
        return cls(detail, colour, contrast)


def planes_of(rgb: np.ndarray) -> np.ndarray:
    """(h, w, 3) uint8 to (3, h, w) float32."""
    planes = np.empty((3, *rgb.shape[:2]), np.float32)
    _split(frozen(rgb).ravel(), planes.reshape(3, -1))
    return planes


@inlined
def block_mean(plane: np.ndarray, row: int, column: int) -> float:
    """The mean of one block of a float32 plane."""
    sums = splat(0)
    for y in range(BLOCK * row, BLOCK * row + BLOCK):
        sums += load(plane, y * plane.shape[1] + BLOCK * column)
    return total(sums) * f32(1 / BLOCK**2)


@kernel
def _split(rgb: np.ndarray, planes: np.ndarray) -> None:
    red, green, blue = planes[0], planes[1], planes[2]
    for k in range(len(red)):
        red[k], green[k], blue[k] = rgb[3 * k], rgb[3 * k + 1], rgb[3 * k + 2]


@kernel
def _detail_of(colour: np.ndarray, tuned: settings.Overlay) -> tuple[np.ndarray, np.ndarray]:
    """A band of the grey, divided by its local contrast; and that contrast."""
    plane = np.empty(colour.shape[1:], np.float32)
    values, red, green, blue = plane.ravel(), colour[0].ravel(), colour[1].ravel(), colour[2].ravel()
    for k in range(len(values)):
        values[k] = (red[k] + blue[k]) * f32(0.25) + green[k] * f32(0.5)
    detail = blurred(plane, tuned.fine_sigma_px)
    band, shading = detail.ravel(), blurred(plane, tuned.coarse_sigma_px).ravel()
    for k in range(len(values)):
        band[k] -= shading[k]
        values[k] = band[k] * band[k]
    contrast = averaged(plane, tuned.surround_px)
    _even_out(band, contrast.ravel(), tuned.faint_share, tuned.grain_levels)
    return detail, contrast


@inlined
def _even_out(band: np.ndarray, power: np.ndarray, faint_share: float, grain: float) -> None:
    """Turn the band's local power into its contrast, and divide the band by that."""
    overall = f32(0)
    for k in range(len(power)):
        overall += power[k]
    floor = f32(faint_share * math.sqrt(overall / len(power)) + grain)
    for k in range(len(power)):
        power[k] = math.sqrt(power[k] + floor * floor)
        band[k] /= power[k]
