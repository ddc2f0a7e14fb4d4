"""The native extractor: a pyramid that gives up its keypoints a batch at a time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.features import affine
from bitprint.features.descriptor import to_words
from bitprint.features.gradients import LENGTH, PATCH, pool_gradients
from bitprint.features.keypoints import ANGLE, OCTAVE, Keypoints
from bitprint.features.peaks import find_peaks
from bitprint.features.smoothing import smooth
from bitprint.images import Picture, fit_size, resize
from bitprint.images.levels import histogram_of
from bitprint.model import Model

STEP = math.sqrt(2)  # between levels; a patch still matches one that is half a step off
SMALLEST_SIDE = 20  # a level narrower than a patch describes nothing
SMALLEST_EXTENT = 26
LEAST_GAMMA = 0.4  # a steeper curve would raise only noise


class Peaks(NamedTuple):
    """Keypoints before they have frames.

    Attributes:
        frames, rings: as `affine.sample_rings` leaves them.
        steps: (n, 2), the picture's pixels to one of each point's level.
        levels: the pixels of each level, from the coarsest on, and which of the points are its own.
    """

    frames: np.ndarray
    rings: np.ndarray
    steps: np.ndarray
    levels: list[tuple[np.ndarray, slice]]

    @property
    def points(self) -> np.ndarray:
        """(n, 2), in the picture's pixels."""
        return (self.frames[:, :2] + 0.5) * self.steps - 0.5


class Patches(NamedTuple):
    """Keypoints before they have bits, level by level. The first four are as in `Description`.

    Attributes:
        gradients: (n, 128) float32.
        counts: how many of the points each level gave, from the coarsest on. Each gave its best first.
    """

    points: np.ndarray
    scales: np.ndarray
    angles: np.ndarray
    strengths: np.ndarray
    gradients: np.ndarray
    counts: list[int]

    def keypoints(self, model: Model) -> Keypoints:
        """With their weighted descriptors."""
        frames = np.empty((len(self.points), 4), np.float32)
        frames[:, :2], frames[:, OCTAVE], frames[:, ANGLE] = self.points + 0.5, np.log2(self.scales), self.angles
        return Keypoints(to_words(self.gradients, model.descriptor), frames)


@dataclass
class Level:
    """One smoothed level, its peaks in order of merit, and how many of them have been described."""

    pixels: np.ndarray
    peaks: np.ndarray
    taken: int = 0


class Pyramid:
    """Levels at `scale` times a picture's size and at steps of sqrt(2) from it, each made when first needed.

    Level 0 is at `scale`; negative levels are finer. A later call to `describe` returns only points that no earlier
    one did, so a second pass over a photo repeats none of the first one's work. A level may be enlarged from a decode
    that has only `share` of its resolution. `squash` multiplies every level's height.
    """

    def __init__(self, picture: Picture, scale: float, model: Model, share: float = 1, squash: float = 1) -> None:
        self.picture, self.scale, self.model, self.share, self.squash = picture, scale, model, share, squash
        self._levels: dict[int, Level] = {}
        self._median: int | None = None

    def describe(self, count: int, finest: int = 0, most_levels: int | None = None) -> Keypoints:
        """The points that bring the total on levels `finest` and up to `count`."""
        return self.measure(count, finest, most_levels).keypoints(self.model)

    def measure(self, count: int, finest: int = 0, most_levels: int | None = None) -> Patches:
        """As `describe`, before the bits."""
        peaks = self.sample(count, finest, most_levels)
        frames, steps = peaks.frames, peaks.steps
        affine.fit_frames(peaks.rings, self.model.affine, steps, frames)
        pooled, energy = np.empty((len(frames), LENGTH), np.float32), np.empty(len(frames), np.float32)
        for level, rows in peaks.levels:
            pool_gradients(level, frames[rows], pooled[rows], energy[rows])
        scales = PATCH * np.sqrt(steps[:, 0] * steps[:, 1])
        counts = [rows.stop - rows.start for _, rows in peaks.levels]
        return Patches(peaks.points, scales, frames[:, affine.ANGLE].copy(), energy, pooled, counts)

    def sample(self, count: int, finest: int = 0, most_levels: int | None = None) -> Peaks:
        """As `describe`, before the frames."""
        levels = list(itertools.islice(self._levels_from(finest), most_levels))
        done, ratio, taken = 0, self.model.detector.coarser_level_share, []
        room = min(count, sum(len(level.peaks) for level in levels))
        frames, rings, steps = (np.empty((room, width), np.float32) for width in (affine.COLUMNS, affine.SAMPLES, 2))
        for depth in reversed(range(len(levels))):  # from the coarsest, so that what one cannot use passes to the next
            level = levels[depth]
            share = ratio**depth * (1 - ratio) / (1 - ratio ** (depth + 1))
            peaks = level.peaks[level.taken : max(0, round(count * share))]
            new = slice(done, done := done + len(peaks))
            affine.sample_rings(level.pixels, peaks, self.model.detector, frames[new], rings[new])
            steps[new] = self.picture.size[0] / level.pixels.shape[1], self.picture.size[1] / level.pixels.shape[0]
            level.taken += len(peaks)
            count -= level.taken
            taken.append((level.pixels, new))
        return Peaks(frames[:done], rings[:done], steps[:done], taken)

    def _brightened(self, grey: np.ndarray) -> np.ndarray:
        """A dark picture under a gamma curve. The first level that is made sets the curve for all."""
        if self._median is None:
            counts = histogram_of(grey[::8, ::8]).cumsum()
            self._median = int(counts.searchsorted(counts[-1] // 2, "right"))
        target = self.model.detector.darkest_median_levels
        return grey if self._median >= target else cv2.LUT(grey, _gamma_curve(max(self._median, 1), target))

    def _levels_from(self, finest: int) -> Iterator[Level]:
        grey = None
        for number in itertools.count(finest):
            size = fit_size((self.picture.size[0], self.picture.size[1] * self.squash), self.scale * STEP**-number)
            if min(size) < SMALLEST_SIDE or size[0] * size[1] < SMALLEST_EXTENT**2:
                return
            if number in self._levels:
                grey = None
            else:
                grey = self._brightened(self.picture.grey(size, self.share)) if grey is None else resize(grey, size)
                pixels = smooth(grey)
                self._levels[number] = Level(pixels, find_peaks(pixels, self.model.detector))
            yield self._levels[number]


@cache
def _gamma_curve(median: int, target: float) -> np.ndarray:
    """(256,) uint8: the table that takes one grey level to another."""
    gamma = max(math.log(target / 255) / math.log(median / 255), LEAST_GAMMA)
    return (255.5 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
