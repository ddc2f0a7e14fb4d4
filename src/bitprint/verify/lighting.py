"""What a lamp, fading or a grey copy does to a reference's colours, estimated from the whole object."""

import math
from typing import NamedTuple

import numpy as np

from bitprint.jit import f32, inlined, kernel

GREY, WARM, GREEN = range(3)  # the planes of `opponents`


class Lighting(NamedTuple):
    """How the photo's tones follow from the reference's. Chroma has two axes: red against blue, and green against both.

    The first eight fields are a change that light can make. The others measure how far that is from the whole truth.
    """

    gain: float  # photo's grey = gain * reference's grey + offset, on a scale of 0 to 1
    offset: float
    saturation: float  # photo's chroma = saturation * reference's chroma + cast + tint * (reference's grey - 0.5)
    warm_cast: float
    green_cast: float
    warm_tint: float
    green_tint: float
    kept: float  # the saturation before it is bounded; negative when the hues are turned round
    turned: float  # the part of the photo's chroma that is at right angles to the reference's
    reference_chroma: float  # root mean squares, about each side's own mean
    photo_chroma: float
    residual: float  # the root mean square of the chroma that the change does not explain
    reference_mean: float  # the length of the reference's mean chroma
    mean_along: float  # the photo's mean chroma along that, and across it
    mean_across: float


@inlined
def _mean_of_four(plane: np.ndarray, row: int, column: int) -> float:
    y, x = 2 * row, 2 * column
    return (plane[y, x] + plane[y, x + 1] + plane[y + 1, x] + plane[y + 1, x + 1]) * f32(0.25)


@kernel
def opponents(colour: np.ndarray, flare: float, planes: np.ndarray) -> None:
    """Fill (3, n) `planes` from each 2 x 2 pixels of a view's colour.

    They are grey from 0 to 1, and two chromas that do not change with shade.
    """
    rows, columns, reds, greens, blues = colour.shape[1] // 2, colour.shape[2] // 2, colour[0], colour[1], colour[2]
    for row in range(rows):
        for column in range(columns):
            red, green = _mean_of_four(reds, row, column), _mean_of_four(greens, row, column)
            blue, i = _mean_of_four(blues, row, column), row * columns + column
            dimming = f32(1) / ((red + green + blue) * f32(1 / 3) + f32(flare))
            planes[GREY, i] = (red + green + green + blue) * f32(1 / 1020)
            planes[WARM, i] = f32(0.71) * (red - blue) * dimming
            planes[GREEN, i] = f32(0.41) * (green + green - red - blue) * dimming


@inlined
def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    result = f32(0)
    for i in range(len(weights)):
        result += weights[i] * values[i]
    return result


@inlined
def _covariance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    result = f32(0)
    for i in range(len(weights)):
        result += weights[i] * first[i] * second[i]
    return result - _mean(first, weights) * _mean(second, weights)


@inlined
def _bounded(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def _fit(reference: np.ndarray, photo: np.ndarray, weights: np.ndarray, largest_cast: float, prior: float) -> tuple:
    grey, warm, green = reference[GREY], reference[WARM], reference[GREEN]
    grey_spread, grey_mean = _covariance(grey, grey, weights) + prior, _mean(grey, weights)
    gain = _covariance(grey, photo[GREY], weights) / grey_spread
    offset = _mean(photo[GREY], weights) - gain * grey_mean

    # What follows the grey is taken out of both sides first, since fading and tone curves tint light and dark apart.
    own_warm, own_green = _covariance(grey, warm, weights), _covariance(grey, green, weights)
    seen_warm, seen_green = _covariance(grey, photo[WARM], weights), _covariance(grey, photo[GREEN], weights)
    spread = _covariance(warm, warm, weights) + _covariance(green, green, weights)
    seen_spread = _covariance(photo[WARM], photo[WARM], weights) + _covariance(photo[GREEN], photo[GREEN], weights)
    along = _covariance(warm, photo[WARM], weights) + _covariance(green, photo[GREEN], weights)
    across = _covariance(warm, photo[GREEN], weights) - _covariance(green, photo[WARM], weights)
    kept, turned = (along + 0.7 * prior) / (spread + prior), abs(across) / (spread + prior)
    saturation = min(max(kept, 0.0), 1.5)
    left_warm, left_green = seen_warm - saturation * own_warm, seen_green - saturation * own_green
    warm_tint, green_tint = (
        _bounded(left_warm / grey_spread, largest_cast),
        _bounded(left_green / grey_spread, largest_cast),
    )

    u, v, seen_u, seen_v = (
        _mean(warm, weights),
        _mean(green, weights),
        _mean(photo[WARM], weights),
        _mean(photo[GREEN], weights),
    )
    miss_u, miss_v = (
        seen_u - saturation * u - warm_tint * (grey_mean - 0.5),
        seen_v - saturation * v - green_tint * (grey_mean - 0.5),
    )
    warm_cast, green_cast = _bounded(miss_u, largest_cast), _bounded(miss_v, largest_cast / 2)
    left = (
        seen_spread
        - 2 * saturation * along
        + saturation**2 * spread
        + (miss_u - warm_cast) ** 2
        + (miss_v - green_cast) ** 2
    )
    left += (warm_tint**2 + green_tint**2) * (grey_spread - prior) - 2 * (
        warm_tint * left_warm + green_tint * left_green
    )
    length = math.sqrt(u * u + v * v)
    change = gain, offset, saturation, warm_cast, green_cast, warm_tint, green_tint, _bounded(kept, 2.0)
    spreads = min(turned, 2.0), math.sqrt(max(spread, 0.0)), math.sqrt(max(seen_spread, 0.0)), math.sqrt(max(left, 0.0))
    return (
        change,
        spreads,
        (length, (u * seen_u + v * seen_v) / (length + 0.05), abs(u * seen_v - v * seen_u) / (length + 0.05)),
    )


def lighting_of(
    reference: np.ndarray, photo: np.ndarray, weights: np.ndarray, largest_cast: float, prior: float
) -> Lighting:
    """Least squares over (3, n) `opponents`, with (n,) weights that sum to 1.

    `prior` is a variance added to each fit, so that a reference with one tone or one hue leaves it near no change.
    """
    change, spreads, means = _fit(reference, photo, weights, largest_cast, prior)
    return Lighting(*change, *spreads, *means)
