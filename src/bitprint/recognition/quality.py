"""How well a reference can be expected to be recognised, judged from its own points."""

import math

import numpy as np

from bitprint.features.keypoints import CANVAS, OCTAVE, Keypoints, X, Y
from bitprint.jit import kernel
from bitprint.jit.bits import hamming256, row256

ENOUGH_POINTS = 300  # more add little
ENOUGH_EXTENT = 200  # pixels; a smaller picture lacks the detail that a close photo shows
ENOUGH_COVER = 0.5  # the share of a 6 x 6 grid's cells that hold points
GRID = 6
ENOUGH_CONTRAST = 1000  # the median patch's gradient energy; under it, noise and glare drown the detail
REPEAT_DISTANCE = 34  # bits within which a point elsewhere in the picture is a repeat
SOME_REPEATS = 0.3  # lettering repeats this share of its points, and comes to no harm
SAMPLE = 48  # points whose repeats are sought
WORTH_SAYING = 0.8  # a factor under this gets its reason


def rate(points: Keypoints, contrast: float, size: tuple[int, int]) -> tuple[int, tuple[str, ...]]:
    """0 to 100, the product of one factor for each weakness, and those weaknesses in words."""
    cells = (points.frames[:, :2] * (GRID * max(size) / CANVAS) / size).astype(int).clip(0, GRID - 1)
    cover = np.count_nonzero(np.bincount(cells[:, 0] * GRID + cells[:, 1]) >= 2) / GRID**2
    repeats = _repeating_share(points.words, points.frames)
    factors = {
        f"few points: {len(points)}": math.sqrt(len(points) / ENOUGH_POINTS),
        f"detail all in one corner or area: {cover:.0%} of the picture": math.sqrt(cover / ENOUGH_COVER),
        f"a repeating pattern: {repeats:.0%} of its points recur": 1
        - 0.85 * (repeats - SOME_REPEATS) / (1 - SOME_REPEATS),
        f"too small: {size[0]} x {size[1]} pixels": (math.sqrt(size[0] * size[1]) / ENOUGH_EXTENT) ** 0.3,
        "faint or blurred": (contrast / ENOUGH_CONTRAST) ** 1.2,
    }
    reasons = tuple(reason for reason in sorted(factors, key=factors.__getitem__) if factors[reason] < WORTH_SAYING)
    return round(100 * math.prod(min(factor, 1) for factor in factors.values())), reasons


@kernel
def _repeating_share(words: np.ndarray, frames: np.ndarray) -> float:
    """The share of a sample of the points that have a near copy more than a patch's width away."""
    tried = repeated = 0
    for i in range(0, len(words), max(1, len(words) // SAMPLE)):
        query, width = row256(words, i), np.exp2(frames[i, OCTAVE])
        tried += 1
        for j in range(len(words)):
            alike = hamming256(query, row256(words, j)) <= REPEAT_DISTANCE
            if alike and (frames[i, X] - frames[j, X]) ** 2 + (frames[i, Y] - frames[j, Y]) ** 2 > width * width:
                repeated += 1
                break
    return repeated / tried
