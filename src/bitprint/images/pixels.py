"""Operations on uint8 pixels, and the way from any array to them."""

import cv2
import numpy as np

from bitprint.errors import PictureError

# Red and blue weigh the same, so an array gives the same grey whether it is RGB or BGR.
GREY_WEIGHTS = np.array([[0.25, 0.5, 0.25]], np.float32)
SENSOR_DEPTHS = (8, 10, 12, 14, 16)  # bits that cameras and scanners fill in a wider integer
OVERSHOOT = 1.5  # filters push floats a little past white; beyond this factor the scale is another one
LIGHT = 200  # a grey level above this is lost on a white ground
LIGHT_ARTWORK = 0.7  # artwork with more than this share of light pixels, and a light rim, is meant for a dark ground


def to_grey(rgb: np.ndarray) -> np.ndarray:
    """(h, w, 3) to (h, w)."""
    return cv2.transform(rgb, GREY_WEIGHTS).reshape(rgb.shape[:2])


def fit_size(size: tuple[int, int], scale: float) -> tuple[int, int]:
    """A (width, height) scaled, and never less than a pixel."""
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resample to (width, height) without aliasing.

    Halving, then one bilinear step, is several times faster than OpenCV's area filter at an odd ratio.
    """
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if pixels.shape[1::-1] == size:
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def encode_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    """A baseline JPEG of RGB pixels, with no metadata."""
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def to_rgb(array: np.ndarray) -> np.ndarray:
    """Contiguous (h, w, 3) uint8 from grey, grey and alpha, colour or colour and alpha, in any numeric type."""
    planes = array.reshape(*array.shape[:2], -1)
    has_alpha = planes.shape[2] in (2, 4)
    colour = _to_bytes(planes[..., :-1] if has_alpha else planes)
    if colour.shape[2] == 1:
        colour = cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)
    return _on_ground(colour, _to_bytes(planes[..., -1])) if has_alpha else colour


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
    scaled = (values.astype(np.float32) - np.float32(black)) * np.float32(255 / (white - black))
    return np.ascontiguousarray(np.rint(scaled.clip(0, 255, out=scaled), out=scaled), np.uint8)


def _on_ground(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Lay transparent artwork on white or, where it would vanish there, on black."""
    if alpha.min() == 255:
        return rgb
    solid = alpha > alpha.max() // 2
    rim = solid & ~cv2.erode(solid.view(np.uint8), None).view(bool)
    light = to_grey(rgb) > LIGHT
    cover = cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB)
    if all(np.count_nonzero(light & part) > LIGHT_ARTWORK * np.count_nonzero(part) for part in (solid, rim)):
        return cv2.multiply(rgb, cover, scale=1 / 255)
    return ~cv2.multiply(~rgb, cover, scale=1 / 255)
