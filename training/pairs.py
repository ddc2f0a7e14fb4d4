"""What the frames and the descriptor learn from: the same points in a drawn picture and in simulated photos of it."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from bitprint.features.affine import SAMPLES
from bitprint.features.gradients import LENGTH, PATCH
from bitprint.features.native import STEP, Pyramid
from bitprint.images import encode_jpeg, fit_size, load, resize, to_grey
from bitprint.model import Model
from training.camera import STRIDE, Shot, photograph
from training.look_alikes import in_other_inks
from training.pictures import any_picture, emblem, smooth_noise

PICTURE, PHOTO = (400, 400), (448, 448)
PHOTOS_A_PICTURE = 3
PICTURE_POINTS, PHOTO_POINTS, FEWEST_POINTS = 700, 1000, 8
PATCH_RADIUS = 5.5  # level pixels by which a patch's marks move for each unit of turn, zoom or stretch
NEAR_PEAKS = 3.6  # level pixels by which two patches may miss each other, for the frames to mend
NEAR = 3.0  # level pixels within which a point of the picture and one of the photo are the same point
TURN = math.radians(35)  # how far their orientations may disagree


class Views(NamedTuple):
    """A drawn picture as a reference, and photos of it, the harshest first. Their `source` maps are reduced."""

    reference: np.ndarray
    shots: list[Shot]


class RingPairs(NamedTuple):
    """The same peaks in a picture and in a photo.

    Attributes:
        rings: (n, 2, 128) float16, the picture's and the photo's.
        maps: (n, 6) float32, the affine map from the photo's patch to the picture's: its shift in level pixels, the
            logarithm of its zoom, its turn, and its stretch and shear.
    """

    rings: np.ndarray
    maps: np.ndarray


def views_of(seed: int) -> Views:
    rng = np.random.default_rng([seed, 1])
    plain, ground = rng.random() < 0.15, cv2.resize(any_picture(rng, (224, 224)), PHOTO)
    picture = _emblems(rng) if plain else any_picture(rng, PICTURE)
    reference, shots = to_grey(resize(load(_as_reference(rng, picture)).rgb(), PICTURE)), []
    for harshness in np.sort(rng.random(PHOTOS_A_PICTURE))[::-1]:
        inked = in_other_inks(rng, picture) if plain and rng.random() < 0.5 else _relit(rng, picture)
        shot = photograph(rng, inked, ground, rng.uniform(230, 480), harshness)
        shots.append(
            Shot(shot.jpeg, cv2.resize(shot.source, fit_size(PHOTO, 1 / STRIDE), interpolation=cv2.INTER_AREA))
        )
    return Views(reference, shots)


def ring_pairs(views: Views, model: Model) -> RingPairs:
    """For the affine frames. Each of a photo's peaks is paired with the picture's nearest in place and size."""
    own, rings, maps = Pyramid(load(views.reference), 1, model).sample(PICTURE_POINTS), [], []
    points, steps = own.points, own.steps[:, 0]
    for shot in views.shots if len(points) >= FEWEST_POINTS else ():
        seen = Pyramid(load(shot.jpeg), 1, model).sample(PHOTO_POINTS)
        place, ratio, skew = _carried_back(shot.source, seen.points)
        nearest = KDTree(points).query(np.c_[place.real, place.imag], 6)[1]
        shifts = (place[:, None] - points[nearest] @ [1, 1j]) / steps[nearest]
        zooms = np.log((seen.steps[:, 0] * _zoom(ratio, skew))[:, None] / steps[nearest])
        misses = np.hypot(abs(shifts), PATCH_RADIUS * zooms)
        (rows,) = ((misses.min(1) < NEAR_PEAKS) & (abs(skew) < abs(ratio) / 2)).nonzero()
        best, stretch = (rows, misses[rows].argmin(1)), skew[rows] / ratio[rows].conj()
        rings.append(np.stack([own.rings[nearest[best]], seen.rings[rows]], 1))
        shift, turn = shifts[best], np.angle(ratio[rows])
        maps.append(np.c_[shift.real, shift.imag, zooms[best], turn, stretch.real, stretch.imag])
    return RingPairs(_joined(rings, (2, SAMPLES), np.float16), _joined(maps, (6,), np.float32))


def patch_pairs(views: Views, model: Model) -> np.ndarray:
    """For the descriptor: (n, 2, 128) float16, the pooled gradients of the same points in a picture and a photo."""
    points, scales, angles, _, pooled, _ = Pyramid(load(views.reference), 1, model).measure(PICTURE_POINTS)
    pairs, unpaired = [], np.ones(len(points), bool)
    for shot in views.shots if len(points) >= FEWEST_POINTS else ():
        seen = Pyramid(load(shot.jpeg), 1, model).measure(PHOTO_POINTS)
        place, ratio, skew = _carried_back(shot.source, seen.points)
        edge = 1j * np.exp(1j * seen.angles)
        heading = np.angle(ratio * edge + skew * edge.conj()) - math.pi / 2  # a gradient stays normal to its edge
        gap, nearest = KDTree(points).query(np.c_[place.real, place.imag], 4)
        same = (
            (gap < NEAR * scales[nearest] / PATCH)
            & (abs(np.log(scales[nearest] / (seen.scales * _zoom(ratio, skew))[:, None])) < 0.85 * math.log(STEP))
            & (np.cos(angles[nearest] - heading[:, None]) > math.cos(TURN))
            & unpaired[nearest]  # a point in two pairs would be its own negative
        )
        own, first = np.unique(nearest[same], return_index=True)
        unpaired[own] = False
        pairs.append(np.stack([pooled[own], seen.gradients[same.nonzero()[0][first]]], 1))
    return _joined(pairs, (2, LENGTH), np.float16)


def _joined(tables: list[np.ndarray], row: tuple[int, ...], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty((0, *row)), *tables], dtype=dtype)


def _carried_back(source: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where a photo's points are on the picture. A small step z from one leads by ratio * z + skew * conj(z)."""

    def at(dx: float, dy: float) -> np.ndarray:
        places = ((np.vstack([points, (0, 0)]) + (dx, dy) + 0.5) / STRIDE - 0.5).astype(np.float32)  # never empty
        return cv2.remap(source, places[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0, :-1] @ [
            1,
            1j,
        ]

    across, down = (at(2, 0) - at(-2, 0)) / 4, (at(0, 2) - at(0, -2)) / 4
    return at(0, 0), (across - 1j * down) / 2, (across + 1j * down) / 2


def _zoom(ratio: np.ndarray, skew: np.ndarray) -> np.ndarray:
    return np.sqrt(abs(abs(ratio) ** 2 - abs(skew) ** 2)) + 1e-9


def _emblems(rng: np.random.Generator) -> np.ndarray:
    """Four on one sheet, since each has few points."""
    half = PICTURE[0] // 2, PICTURE[1] // 2
    return np.vstack([np.hstack([emblem(rng, half) for _ in range(2)]) for _ in range(2)])


def _as_reference(rng: np.random.Generator, picture: np.ndarray) -> bytes:
    """As catalogues have it: sharp, or small and enlarged again."""
    small = resize(picture, fit_size(PICTURE, rng.uniform(0.55, 0.8))) if rng.random() < 0.3 else picture
    return encode_jpeg(small, int(rng.integers(60, 98)))


def _relit(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """In other inks, or with each region's colours weighed differently, as on another day."""
    kind = rng.random()
    if kind < 0.25:
        return np.ascontiguousarray(picture[..., rng.permutation(3)])
    if kind < 0.4:
        gains = np.exp(0.3 * np.tanh(4 * smooth_noise(rng, PICTURE, rng.uniform(6, 25), 3)))
        return (picture * gains).clip(0, 255).astype(np.uint8)
    return picture
