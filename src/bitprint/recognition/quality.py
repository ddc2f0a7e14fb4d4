"""How well a reference can be expected to be recognised, judged from its own points and pixels."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.features.keypoints import CANVAS, OCTAVE, Keypoints, X, Y
from bitprint.features.references import working_scale
from bitprint.images import Picture, fit_size
from bitprint.images.levels import histogram_of, histogram_of_ranges
from bitprint.jit import kernel
from bitprint.jit.bits import hamming256, row256
from bitprint.model import Model
from bitprint.model.settings import Rating


class Edges(NamedTuple):
    """Attributes:
    contrast: the height, in grey levels, of a picture's strong edges.
    sharpness: the share of that height which they climb within two pixels.
    """

    contrast: float
    sharpness: float


def rate(picture: Picture, points: Keypoints, size: tuple[int, int], model: Model) -> tuple[int, tuple[str, ...]]:
    """0 to 100, the product of a factor for each weakness, and the weaknesses in words. `size` is the original's."""
    tuned, cells = model.rating, model.rating.grid_cells
    scale = min(working_scale(picture.size, tuned.extent_px, model.references), 1)
    grey = picture.grey(fit_size(picture.size, scale))
    places = (points.frames[:, :2] * (cells * max(size) / CANVAS) / size).astype(int).clip(0, cells - 1)
    cover = np.count_nonzero(np.bincount(places[:, 0] * cells + places[:, 1]) >= 2) / cells**2
    edges, text = edges_of(grey), is_text_or_code(grey, tuned)
    explained = edges.sharpness < tuned.enough_sharpness  # blur makes all patches alike, and is then the cause
    repeats = 0 if explained else _repeating_share(points.words, points.frames, tuned.repeat_bits, tuned.sampled_points)
    harmful = (repeats - tuned.harmless_repeat_share) / (1 - tuned.harmless_repeat_share)
    factors = {
        "blurred": (edges.sharpness / tuned.enough_sharpness) ** 2,
        "faint": (edges.contrast / tuned.enough_contrast_levels) ** 1.2,
        "mostly text or a code, which others of its kind resemble": tuned.text_factor if text else 1,
        f"few points: {len(points)}": math.sqrt(len(points) / tuned.enough_points),
        f"detail all in one corner or area: {cover:.0%} of the picture": math.sqrt(cover / tuned.enough_cover_share),
        f"a repeating pattern: {repeats:.0%} of its points recur": 1 - 0.85 * harmful,
        f"too small: {size[0]} x {size[1]} pixels": (math.sqrt(size[0] * size[1]) / tuned.enough_extent_px) ** 0.3,
    }
    reasons = tuple(
        reason for reason in sorted(factors, key=factors.__getitem__) if factors[reason] < tuned.reported_factor
    )
    return round(100 * math.prod(min(factor, 1) for factor in factors.values())), reasons


def edges_of(grey: np.ndarray) -> Edges:
    """From the range of grey within 3 and within 9 pixels, at the fiftieth of the picture where each is widest."""
    heights = []
    for side in (3, 9):
        counts = histogram_of_ranges(grey, side)[2:].cumsum()  # blank margins do not count
        heights.append(2 + int(counts.searchsorted(0.98 * counts[-1])) if counts[-1] else 1)
    return Edges(heights[1], heights[0] / heights[1])


def is_text_or_code(grey: np.ndarray, tuned: Rating) -> bool:
    """Whether it is many separate marks on one ground, or as many modules of two tones."""
    counts = histogram_of(grey[::2, ::2]).reshape(16, -1).sum(1)
    tones = np.convolve(counts, (1, 1, 1), "same")
    ground = int(tones.argmax())
    ink = int(np.where(abs(np.arange(16) - ground) > 3, tones, 0).argmax())
    if tones[ground] + tones[ink] < tuned.two_tone_share * counts.sum():
        return False
    marks = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU | (cv2.THRESH_BINARY_INV if ground > ink else cv2.THRESH_BINARY))[
        1
    ]
    areas = cv2.connectedComponentsWithStats(marks, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
    many = np.count_nonzero(areas > 2) >= tuned.many_marks
    return bool(many and areas.max() < tuned.largest_mark_share * areas.sum())


@kernel
def _repeating_share(words: np.ndarray, frames: np.ndarray, repeat_bits: int, sample: int) -> float:
    """The share of a sample of the points that have a near copy more than a patch's width away."""
    tried = repeated = 0
    for i in range(0, len(words), max(1, len(words) // sample)):
        query, width = row256(words, i), np.exp2(frames[i, OCTAVE])
        tried += 1
        for j in range(len(words)):
            alike = hamming256(query, row256(words, j)) <= repeat_bits
            if alike and (frames[i, X] - frames[j, X]) ** 2 + (frames[i, Y] - frames[j, Y]) ** 2 > width * width:
                repeated += 1
                break
    return repeated / tried
