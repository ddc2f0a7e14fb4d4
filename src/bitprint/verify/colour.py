"""Colour as it survives a change of light."""

import math

import numpy as np

from bitprint.jit import f32, kernel
from bitprint.model.settings import Colour
from bitprint.verify.sampling import BLOCK
from bitprint.verify.views import View, block_mean

# From the logarithms of red, green and blue to red against blue, green against both, and a little of lightness.
OPPONENTS = np.array([[0.71, -0.41, 0.2], [0, 0.82, 0.2], [-0.71, -0.41, 0.2]], np.float32)
SWAPPED = np.array([-1, 1, 1], np.float32)  # what reading RGB as BGR does to them


def tones_of(view: View, tuned: Colour) -> np.ndarray:
    """(blocks, 3) opponent tones. A lamp's colour or strength adds a constant to them."""
    tones = np.zeros((view.detail.size // BLOCK**2, 3), np.float32)
    _add_tones(view.colour, float(tuned.flare_levels), tones)
    return tones


@kernel
def _add_tones(colour: np.ndarray, flare: float, tones: np.ndarray) -> None:
    rows, columns = colour.shape[1] // BLOCK, colour.shape[2] // BLOCK
    for channel in range(3):
        plane = colour[channel]
        for row in range(rows):
            for column in range(columns):
                level = math.log(block_mean(plane, row, column) + f32(flare))
                for k in range(3):
                    tones[row * columns + column, k] += level * OPPONENTS[channel, k]


def preference(photo: np.ndarray, first: np.ndarray, second: np.ndarray, trust: np.ndarray, tuned: Colour) -> float:
    """How far the photo has the first reference's tones and not the second's, where the two differ; or the negative.

    `trust` says, from 0 to 1, how surely each block shows the object. It is 0 if the references differ nowhere.
    """
    distance = np.linalg.norm(first - second, axis=1)
    differing = trust * np.clip((distance - tuned.same_tone) / (tuned.other_tone - tuned.same_tone), 0, 1)
    middle = (first + second) / 2
    gain, light = _lighting(photo, middle, (trust - differing) * trust, trust, tuned)
    apart, departure = (first - second) * gain, photo - middle * gain - light
    length = np.linalg.norm(apart, axis=1) + 1e-6
    along = (departure * apart).sum(1) / length
    aside = (departure * departure).sum(1) - along * along  # large where the photo has neither, as under a thumb
    leaning = np.clip(2 * along / length, -1, 1) / (1 + aside / (0.5 * length + tuned.same_tone) ** 2)
    boldness = 1 + tuned.boldness * differing @ np.minimum(distance, 1) / (trust.sum() + 1e-6)
    return float(boldness * differing @ leaning / (differing.sum() + 0.02 * trust.sum() + 2))


def _lighting(
    photo: np.ndarray, tones: np.ndarray, shared: np.ndarray, trust: np.ndarray, tuned: Colour
) -> tuple[float, np.ndarray]:
    """The gain and the offset that take the references' tones to the photo's, from the blocks that they share.

    With few such blocks, the light is taken to be white. Glare and haze lower the gain.
    """
    doubt = 0.05 * trust.sum() + 1e-6
    weights = shared / (shared.sum() + doubt)
    ours, theirs = photo - weights @ photo, tones - weights @ tones
    spread = weights @ (theirs * theirs)[:, :2].sum(1)
    gain = float(
        np.clip(
            (weights @ (ours * theirs)[:, :2].sum(1) + tuned.same_tone**2) / (spread + tuned.same_tone**2),
            tuned.least_saturation,
            tuned.most_saturation,
        )
    )
    light = (weights @ (photo - gain * tones)).clip(-tuned.largest_cast, tuned.largest_cast)
    light[2] = trust @ (photo - gain * tones)[:, 2] / (trust.sum() + 1e-6)
    return gain, light
