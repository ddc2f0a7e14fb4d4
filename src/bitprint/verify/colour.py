"""Colour as it survives a change of light."""

import numpy as np

from bitprint.verify.views import View, block_means

FLARE = 24  # grey levels added to every channel, so that the noise of dark blocks has no hue
# From the logarithms of red, green and blue to red against blue, green against both, and a little of lightness.
OPPONENTS = np.array([[0.71, -0.41, 0.2], [0, 0.82, 0.2], [-0.71, -0.41, 0.2]], np.float32)
SWAPPED = np.array([-1, 1, 1], np.float32)  # what reading RGB as BGR does to them
SAME, DIFFERENT = 0.08, 0.25  # distances between two references' tones: scanning varies by the first
CAST = 0.35  # the most that a lamp is taken to add to a chroma


def tones_of(view: View) -> np.ndarray:
    """(blocks, 3) opponent tones. A lamp's colour or strength adds a constant to them."""
    return np.log(block_means(view.colour).reshape(-1, 3) + np.float32(FLARE)) @ OPPONENTS


def preference(photo: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    """From -1 to 1, whether the photo has the first reference's tones or the second's, where the two differ.

    The light is measured where they do not differ. Glare and shade scale the photo's colours, so only the direction
    of its departure from the middle of the two counts. It is 0 if they differ nowhere.
    """
    apart = first - second
    distance = np.sqrt((apart * apart).sum(1))
    differing = weights * np.clip((distance - SAME) / (DIFFERENT - SAME), 0, 1)
    departure, shared = photo - (first + second) / 2, weights - differing
    light = shared @ departure / (shared.sum() + 0.05 * weights.sum() + 1e-6)
    light[:2], light[2] = light[:2].clip(-CAST, CAST), weights @ departure[:, 2] / (weights.sum() + 1e-6)
    departure -= light
    along = (departure * apart).sum(1) / (distance + 1e-6)
    aside = (departure * departure).sum(1) - along * along  # large where the photo has neither, as under a thumb
    leaning = np.clip(2 * along / (distance + 1e-6), -1, 1) / (1 + aside / (0.5 * distance + SAME) ** 2)
    return float(differing @ leaning / (differing.sum() + 0.02 * weights.sum() + 2))
