"""Operations on uint8 pixels, and the way from any array to them."""

import math

import cv2
import numpy as np

from bitprint.errors import PictureError
from bitprint.jit import frozen, kernel

BAND_PIXELS = 4_000_000
SENSOR_DEPTHS = (8, 10, 12, 14, 16)  # bits that cameras and scanners fill in a wider integer
OVERSHOOT = 1.5  # filters push floats a little past white; beyond this factor the scale is another one
LIGHT = 200  # a grey level above this is lost on a white ground
LIGHT_ARTWORK = 0.7  # artwork with more than this share of light pixels, and a light rim, is meant for a dark ground


def to_grey(rgb: np.ndarray) -> np.ndarray:
    """(h, w, 3) to (h, w), as (R + 2G + B) / 4: an array gives the same grey whether it is RGB or BGR."""
    grey = np.empty(rgb.shape[:2], np.uint8)
    _to_grey(frozen(rgb).ravel(), grey.ravel())
    return grey


@kernel
def _to_grey(rgb: np.ndarray, grey: np.ndarray) -> None:
    for k in range(len(grey)):
        grey[k] = (np.int32(rgb[3 * k]) + 2 * np.int32(rgb[3 * k + 1]) + np.int32(rgb[3 * k + 2]) + 2) >> 2


def fit_size(size: tuple[float, float], scale: float) -> tuple[int, int]:
    """A (width, height) scaled, and never less than a pixel."""
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def bands(height: int, width: int, multiple: int = 1) -> list[slice]:
    """Runs of rows that cover a picture. Working a band at a time keeps the temporary arrays small."""
    rows = max(1, BAND_PIXELS // (width * multiple)) * multiple
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def to_rgb(array: np.ndarray) -> np.ndarray:
    """Contiguous (h, w, 3) uint8 from grey, grey and alpha, colour or colour and alpha, in any numeric type."""
    planes = array.reshape(*array.shape[:2], -1)
    has_alpha = planes.shape[2] in (2, 4)
    colour = _to_bytes(planes[..., :-1] if has_alpha else planes)
    if colour.shape[2] == 1:
        colour = cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)
    if has_alpha:
        colour = colour.copy() if np.may_share_memory(colour, array) else colour
        _lay_on_ground(colour, _to_bytes(planes[..., -1]))
    return colour


def _to_bytes(values: np.ndarray) -> np.ndarray:
    """Scale to 0..255 from the range that the values imply: 0..1, a sensor's depth, or else their own extremes."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise PictureError("it holds NaN or infinite values")
    slack = OVERSHOOT if values.dtype.kind == "f" else 1
    white = next((top for top in (1, *(2**depth - 1 for depth in SENSOR_DEPTHS)) if high <= top * slack), high)
    black = low if low < white * (1 - slack) else 0
    result = np.empty(values.shape, np.uint8)
    for rows in bands(*values.shape[:2]):
        scaled = (values[rows].astype(np.float32) - np.float32(black)) * np.float32(255 / (white - black))
        result[rows] = np.rint(scaled.clip(0, 255, out=scaled), out=scaled)
    return result


def _lay_on_ground(rgb: np.ndarray, alpha: np.ndarray) -> None:
    """Lay transparent artwork on white or, where it would vanish there, on black. Changes `rgb` in place."""
    if alpha.min() == 255:
        return
    step = math.ceil(math.sqrt(alpha.size / BAND_PIXELS))
    dark_ground = _is_light(rgb[::step, ::step], alpha[::step, ::step])
    for rows in bands(*alpha.shape):
        cover = cv2.cvtColor(alpha[rows], cv2.COLOR_GRAY2RGB)
        if dark_ground:
            rgb[rows] = cv2.multiply(rgb[rows], cover, scale=1 / 255)
        else:
            rgb[rows] = ~cv2.multiply(~rgb[rows], cover, scale=1 / 255)


def _is_light(rgb: np.ndarray, alpha: np.ndarray) -> bool:
    """Whether transparent artwork is mostly light, both as a whole and along its rim."""
    solid = np.ascontiguousarray(alpha > alpha.max() // 2)
    rim = solid & ~cv2.erode(solid.view(np.uint8), None).view(bool)
    light = to_grey(rgb) > LIGHT
    return all(np.count_nonzero(light & part) > LIGHT_ARTWORK * np.count_nonzero(part) for part in (solid, rim))
