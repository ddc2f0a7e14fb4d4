"""The native extractor: a pyramid that gives up its keypoints a batch at a time."""

import math
from dataclasses import dataclass

import numpy as np

from bitprint.features.description import Description
from bitprint.features.gradients import LENGTH, PATCH, pool_gradients
from bitprint.features.orientation import orient
from bitprint.features.peaks import find_peaks
from bitprint.features.projection import BIT_COUNT, to_bits
from bitprint.features.smoothing import smooth
from bitprint.images import Picture, fit_size, resize

STEP = math.sqrt(2)  # between levels; a patch still matches one that is half a step off
SMALLEST_SIDE = 20  # a level narrower than a patch describes nothing
SMALLEST_EXTENT = 26
COARSE_SHARE = STEP**-1.3  # a level's share of the points against the next finer one's: more than its area would get


@dataclass
class Level:
    """One smoothed level, its peaks in order of merit, and how many of them have been described."""

    pixels: np.ndarray
    peaks: np.ndarray
    taken: int = 0


class Pyramid:
    """Levels at `scale` times a picture's size and at steps of sqrt(2) from it, each made when first needed.

    Level 0 is at `scale`; negative levels are finer. A later call to `describe` returns only points that no earlier
    one did, so a second look at a photo repeats none of the first one's work.
    """

    def __init__(self, picture: Picture, scale: float) -> None:
        self.picture, self.scale = picture, scale
        self._levels: dict[int, Level] = {}

    def describe(self, count: int, finest: int = 0) -> Description:
        """The points that bring the total on levels `finest` and up to `count`."""
        points, scales, angles, energy, pooled = self.measure(count, finest)
        return Description(to_bits(pooled), BIT_COUNT, points, scales, angles, energy, self.picture.size, "native")

    def measure(self, count: int, finest: int = 0) -> list[np.ndarray]:
        """As `describe`, before the bits: points, scales, angles, gradient energy and pooled gradients."""
        levels, done = self._build(finest), 0
        room = min(count, sum(len(level.peaks) for level in levels))
        frames, pooled, energy = (np.empty(shape, np.float32) for shape in ((room, 3), (room, LENGTH), room))
        steps = np.empty((room, 2), np.float32)
        for depth in reversed(range(len(levels))):  # from the coarsest, so that what one cannot use passes to the next
            level = levels[depth]
            share = COARSE_SHARE**depth * (1 - COARSE_SHARE) / (1 - COARSE_SHARE ** (depth + 1))
            peaks = level.peaks[level.taken : max(0, round(count * share))]
            new = slice(done, done := done + len(peaks))
            orient(level.pixels, peaks, frames[new])
            pool_gradients(level.pixels, frames[new], pooled[new], energy[new])
            steps[new] = self.picture.size[0] / level.pixels.shape[1], self.picture.size[1] / level.pixels.shape[0]
            level.taken += len(peaks)
            count -= level.taken
        frames, steps = frames[:done], steps[:done]
        scales = PATCH * np.sqrt(steps[:, 0] * steps[:, 1])
        return [(frames[:, :2] + 0.5) * steps - 0.5, scales, frames[:, 2].copy(), energy[:done], pooled[:done]]

    def _build(self, finest: int) -> list[Level]:
        levels: list[Level] = []
        grey = None
        while True:
            number = finest + len(levels)
            size = fit_size(self.picture.size, self.scale * STEP**-number)
            if min(size) < SMALLEST_SIDE or size[0] * size[1] < SMALLEST_EXTENT**2:
                return levels
            if number not in self._levels:
                grey = self.picture.grey(size) if grey is None else resize(grey, size)
                pixels = smooth(grey)
                self._levels[number] = Level(pixels, find_peaks(pixels))
            levels.append(self._levels[number])


def describe_native(picture: Picture, count: int, scale: float) -> Description:
    """Up to `count` points of the picture seen at `scale` times its size, coarsest level first."""
    return Pyramid(picture, scale).describe(count)
