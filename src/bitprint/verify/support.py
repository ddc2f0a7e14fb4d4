"""What the paired points say for a pose."""

import math
from dataclasses import dataclass

import numpy as np

from bitprint.features.keypoints import OCTAVE, Keypoints, X, Y
from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.search.tags import background_of, distance_of, owner_of
from bitprint.verify.pose import Pose

WIDEST_MISS = 0.5  # patch widths; a pair left further apart supports nothing
HALF_MISS = 0.15  # and at this, half as much as an exact one
LEEWAY = 12  # bits by which a pair may be further apart than the background, and still count for something
FULL_GAP = 24  # a pair this far past the leeway counts as one
LEAST, MOST = 0.1, 1.5  # what one pair can count as
CROWDING = 0.1  # pairs whose squared distance is under this many patch areas see the same pixels, and share their count
NEAREST_OTHER = 70  # bits; another reference's nearest point is taken to be no further, since there may be none
TYPICAL = 58  # a background for when the gallery's own is not trusted, as in a family of reprints


@dataclass(frozen=True)
class Support:
    """Attributes:
    photo, reference: (n,) indices of the pairs that agree with the pose.
    weights: (n,) what each counts as, by likeness alone.
    likeness: their sum: the number of separate places that look alike.
    rarity: the same, with each weighed by how far it stands out from the bulk of the gallery.
    uniqueness: the same, against the nearest point of any other reference.
    spread: 0 to about 1, the area that they span against that of all the reference's points.
    places: how many separate places they are.
    """

    photo: np.ndarray
    reference: np.ndarray
    weights: np.ndarray
    likeness: float
    rarity: float
    uniqueness: float
    spread: float
    places: int


def weigh(pose: Pose, neighbours: np.ndarray, reference: Keypoints, reference_id: int) -> Support:
    """Weigh a pose's pairs, given the photo points' neighbours in the gallery."""
    close = pose.miss < WIDEST_MISS
    photo, paired = pose.photo[close], pose.reference[close]
    weights, sums = np.empty(len(photo)), np.zeros(5)
    places = np.ascontiguousarray(reference.frames[paired].T)
    pairs = photo, pose.distance[close], pose.miss[close], places
    _weigh(*pairs, frozen(neighbours), reference_id, reference.frames, weights, sums)
    likeness, rarity, uniqueness, count, spread = sums.tolist()
    return Support(photo, paired, weights, likeness, rarity, uniqueness, spread, round(count))


@inlined
def _standing(background: int, distance: int) -> float:
    return min(max((background - distance + LEEWAY) / FULL_GAP, LEAST), MOST)


@inlined
def _crowd(places: np.ndarray, i: int) -> float:
    """How many pairs are at the place of pair i, itself included. places[OCTAVE] holds 1 / patch width."""
    crowd = f32(0)
    for j in range(places.shape[1]):
        apart = (places[X, j] - places[X, i]) ** 2 + (places[Y, j] - places[Y, i]) ** 2
        nearness = max(f32(1) - apart * places[OCTAVE, i] * places[OCTAVE, j] * f32(0.25 / CROWDING), f32(0))
        crowd += (nearness * nearness) * (nearness * nearness)
    return crowd


@inlined
def _area(moments: tuple) -> float:
    """The root of the determinant of a covariance, from sums of 1, x, y, xx, xy and yy."""
    n, x, y, xx, xy, yy = moments
    return math.sqrt(max((xx * n - x * x) * (yy * n - y * y) - (xy * n - x * y) ** 2, 0.0)) / (n * n + 1e-9)


@inlined
def _added(moments: tuple, x: float, y: float, w: float) -> tuple:
    n, sx, sy, xx, xy, yy = moments
    return n + w, sx + w * x, sy + w * y, xx + w * x * x, xy + w * x * y, yy + w * y * y


@kernel
def _weigh(
    photo: np.ndarray,
    distances: np.ndarray,
    misses: np.ndarray,
    places: np.ndarray,
    neighbours: np.ndarray,
    reference_id: int,
    frames: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    paired = whole = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for i in range(len(photo)):
        places[OCTAVE, i] = np.exp2(-places[OCTAVE, i])
    for i in range(len(photo)):
        other = NEAREST_OTHER
        for k in range(neighbours.shape[1]):
            if owner_of(neighbours[photo[i], k]) != reference_id:
                other = min(other, distance_of(neighbours[photo[i], k]))
        background = background_of(neighbours, photo[i])
        crowd = _crowd(places, i)
        share = 1 / (crowd * (1 + (misses[i] / HALF_MISS) ** 2))
        weights[i] = share * _standing(TYPICAL, distances[i])
        rarity = share * _standing(background, distances[i])
        sums[0] += weights[i]
        sums[1] += rarity
        sums[2] += share * (_standing(other - LEEWAY // 2, distances[i]) - LEAST)
        sums[3] += 1 / crowd
        paired = _added(paired, places[X, i], places[Y, i], rarity * rarity * crowd)
    for j in range(len(frames)):
        whole = _added(whole, frames[j, X], frames[j, Y], 1.0)
    sums[4] = _area(paired) / (_area(whole) + 1e-9)
