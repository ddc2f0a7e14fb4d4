"""The pairs of points that agree with a pose, and what they count for."""

from dataclasses import dataclass

import numpy as np

from bitprint.features.keypoints import OCTAVE, Keypoints, X, Y
from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.model import settings
from bitprint.search.tags import distance_of, owner_of
from bitprint.verify.moments import NO_MOMENTS, spanned_area, with_point
from bitprint.verify.pose import Pose


@dataclass(frozen=True)
class Inliers:
    """Attributes:
    photo, reference: (n,) indices of the paired points.
    weights: (n,) what each pair counts for, by its Hamming distance alone.
    tried: how many of the photo's points might have been one of them.
    likeness: the sum of the weights: the number of separate places that look alike.
    rarity: the same, with each weighed by how far it stands out from the bulk of the gallery.
    uniqueness: the same, against the nearest point of any other reference.
    places: how many separate places they are.
    spread: 0 to about 1, the area that they span against that of all the reference's points.
    """

    photo: np.ndarray
    reference: np.ndarray
    weights: np.ndarray
    tried: int
    likeness: float
    rarity: float
    uniqueness: float
    places: float
    spread: float


def inliers_of(
    pose: Pose,
    neighbours: np.ndarray,
    background: np.ndarray,
    reference: Keypoints,
    reference_id: int,
    tuned: settings.Inliers,
) -> Inliers:
    """Weigh a pose's pairs, given each photo point's neighbours and its distance to the bulk of the gallery."""
    close = pose.miss < tuned.widest_miss_patches
    photo, paired = pose.photo[close], pose.reference[close]
    weights, places = np.empty(len(photo)), np.ascontiguousarray(reference.frames[paired].T)
    pairs = photo, pose.distance[close], pose.miss[close], places
    sums = _weigh(*pairs, frozen(neighbours), frozen(background), reference_id, reference.frames, tuned, weights)
    return Inliers(photo, paired, weights, pose.tried, *sums)


@inlined
def _weight(background: int, distance: int, tuned: settings.Inliers) -> float:
    gap = (background - distance + tuned.leeway_bits) / tuned.full_gap_bits
    return min(max(gap, tuned.least_weight), tuned.most_weight)


@inlined
def _crowd(places: np.ndarray, i: int, reach: float) -> float:
    """How many pairs are within `reach` patches of pair i, itself included. places[OCTAVE] holds 1 / patch width."""
    crowd = f32(0)
    for j in range(places.shape[1]):
        apart = (places[X, j] - places[X, i]) ** 2 + (places[Y, j] - places[Y, i]) ** 2
        nearness = max(f32(1) - apart * places[OCTAVE, i] * places[OCTAVE, j] * f32(1 / reach**2), f32(0))
        crowd += (nearness * nearness) * (nearness * nearness)
    return crowd


@kernel
def _weigh(
    photo: np.ndarray,
    distances: np.ndarray,
    misses: np.ndarray,
    places: np.ndarray,
    neighbours: np.ndarray,
    background: np.ndarray,
    reference_id: int,
    frames: np.ndarray,
    tuned: settings.Inliers,
    weights: np.ndarray,
) -> tuple[float, float, float, float, float]:
    """Fill `weights`, and return the likeness, rarity, uniqueness, places and spread."""
    paired = whole = NO_MOMENTS
    likeness = rarity = uniqueness = separate = 0.0
    for i in range(len(photo)):
        places[OCTAVE, i] = np.exp2(-places[OCTAVE, i])
    for i in range(len(photo)):
        other = tuned.nearest_other_bits
        for k in range(neighbours.shape[1]):
            if owner_of(neighbours[photo[i], k]) != reference_id:
                other = min(other, distance_of(neighbours[photo[i], k]))
        crowd = _crowd(places, i, tuned.crowd_patches)
        share = 1 / (crowd * (1 + (misses[i] / tuned.half_miss_patches) ** 2))
        weights[i] = share * _weight(tuned.typical_background_bits, distances[i], tuned)
        rare = share * _weight(background[photo[i]], distances[i], tuned)
        likeness, rarity, separate = likeness + weights[i], rarity + rare, separate + 1 / crowd
        uniqueness += share * (_weight(other - tuned.leeway_bits // 2, distances[i], tuned) - tuned.least_weight)
        paired = with_point(paired, places[X, i], places[Y, i], rare * rare * crowd)
    for j in range(len(frames)):
        whole = with_point(whole, frames[j, X], frames[j, Y], 1.0)
    return likeness, rarity, uniqueness, separate, spanned_area(paired) / (spanned_area(whole) + 1e-9)
