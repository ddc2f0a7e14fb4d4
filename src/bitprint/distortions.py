"""Seeded noise and warps.

Every distortion is `f(pixels, level, rng)`: (h, w) or (h, w, 3) uint8 in, a new array of the same shape out.
Noise is the same in every channel, so a colour picture suffers as much as its grey version.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import cv2
import numpy as np

from bitprint.errors import ArgumentError

Distort: TypeAlias = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def gaussian_noise(pixels: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Add N(0, sigma^2) grey levels to each pixel, round and clip."""
    noise = np.rint(rng.standard_normal(pixels.shape[:2], np.float32) * np.float32(sigma)).astype(np.int16)
    return cv2.add(pixels, _in_every_channel(noise, pixels), dtype=cv2.CV_8U)


def impulse_noise(pixels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Replace each pixel, with probability `share`, by a grey level drawn evenly from 0 to 255."""
    hit = rng.random(pixels.shape[:2], np.float32) < share
    levels = rng.integers(0, 256, pixels.shape[:2], np.uint8)
    return cv2.copyTo(_in_every_channel(levels, pixels), hit.view(np.uint8), pixels.copy())


def turn(pixels: np.ndarray, degrees: float, scale: float = 1.0) -> np.ndarray:
    """Turn anticlockwise and scale about the centre, on the same canvas, which is filled with `ground_colour`."""
    height, width = pixels.shape[:2]
    if scale < 1:  # what shrinking would alias
        pixels = blur(pixels, 0.5 * math.sqrt(1 / scale**2 - 1))
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, scale)
    return cv2.warpAffine(pixels, matrix, (width, height), borderValue=ground_colour(pixels))


def blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur; sigma is in pixels."""
    return cv2.GaussianBlur(pixels, (0, 0), sigma) if sigma else pixels.copy()


def jpeg(pixels: np.ndarray, quality: float) -> np.ndarray:
    """Save as a JPEG of this quality, 1 to 100, and read it back."""
    as_opencv = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    data = cv2.imencode(".jpg", as_opencv, [cv2.IMWRITE_JPEG_QUALITY, round(quality)])[1]
    decoded = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else decoded


def occlude(pixels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Cover `share` of the area with one rectangle of random shape, place and grey level."""
    height, width = pixels.shape[:2]
    across = share ** rng.uniform(0.25, 0.75)  # of the width; the height takes the rest, so both fit
    columns, rows = round(width * across), round(height * share / across) if share else 0
    left, top = rng.integers(width - columns + 1), rng.integers(height - rows + 1)
    covered = pixels.copy()
    covered[top : top + rows, left : left + columns] = rng.integers(256)
    return covered


def flip_bits(bits: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """For a matrix of descriptors rather than pixels: flip each bit with probability `share`."""
    return bits ^ (rng.random(bits.shape, np.float32) < share)


def ground_colour(pixels: np.ndarray) -> tuple[float, ...]:
    """The median of the picture's rim, for each channel."""
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(np.atleast_1d(np.median(rim, axis=0)).tolist())


def _in_every_channel(plane: np.ndarray, like: np.ndarray) -> np.ndarray:
    return plane if like.ndim == 2 else cv2.merge([plane] * like.shape[2])


@dataclass(frozen=True)
class Distortion:
    """A way to spoil a picture, and the levels at which to try it.

    Attributes:
        name: what results call it.
        apply: `f(pixels, level, rng)`.
        levels: mildest first.
        unit: what a level measures.
        limits: the lowest and highest level that `apply` takes.
    """

    name: str
    apply: Distort
    levels: tuple[float, ...]
    unit: str = "level"
    limits: tuple[float, float] = (-math.inf, math.inf)

    def __post_init__(self) -> None:
        low, high = self.limits
        if not len(self.levels):
            raise ArgumentError(f"{self.name} needs at least one level")
        for level in self.levels:
            if not isinstance(level, Real) or not low <= level <= high:
                raise ArgumentError(f"a level of {self.name} ({self.unit}) runs from {low} to {high}, not {level!r}")


DISTORTIONS = {
    distortion.name: distortion
    for distortion in (
        Distortion("gaussian", gaussian_noise, tuple(range(0, 101, 10)), "sigma, grey levels", (0, 1000)),
        Distortion("impulse", impulse_noise, (0, 0.1, 0.3, 0.5, 0.7), "share of pixels", (0, 1)),
        Distortion(
            "rotation", lambda pixels, level, _: turn(pixels, level), (0, 15, 30, 45, 90), "degrees", (-360, 360)
        ),
        Distortion("scale", lambda pixels, level, _: turn(pixels, 0, level), (1, 0.8, 0.6, 0.4), "factor", (0.01, 100)),
        Distortion("blur", lambda pixels, level, _: blur(pixels, level), (0, 2, 4, 8), "sigma, pixels", (0, 100)),
        Distortion("jpeg", lambda pixels, level, _: jpeg(pixels, level), (90, 50, 20, 5), "quality", (1, 100)),
        Distortion("occlusion", occlude, (0, 0.1, 0.25, 0.5), "share of area", (0, 1)),
    )
}
BIT_FLIPS = Distortion("flip", flip_bits, (0, 0.1, 0.2, 0.3, 0.4), "share of bits", (0, 1))
