"""What the descriptor learns from: the same points in a drawn picture and in simulated photos of it."""

import math

import cv2
import numpy as np
from scipy.spatial import KDTree

from bitprint.features.gradients import LENGTH, PATCH
from bitprint.features.native import STEP, Pyramid
from bitprint.images import encode_jpeg, fit_size, load, resize
from bitprint.model import Model
from training.camera import photograph
from training.look_alikes import in_other_inks
from training.pictures import any_picture, emblem, smooth_noise

PICTURE, PHOTO = (400, 400), (448, 448)
PHOTOS_A_PICTURE = 3
NEAR = 2.2  # level pixels within which a point of the picture and one of the photo are the same point
TURN = math.radians(28)  # how far their orientations may disagree


def true_pairs(seed: int, model: Model) -> np.ndarray:
    """(n, 2, 128) float16: the pooled gradients of the same points in a drawn picture and in photos of it."""
    rng = np.random.default_rng([seed, 1])
    plain, ground = rng.random() < 0.15, cv2.resize(any_picture(rng, (224, 224)), PHOTO)
    picture = _emblems(rng) if plain else any_picture(rng, PICTURE)
    reference = resize(load(_as_reference(rng, picture)).rgb(), PICTURE)
    points, scales, angles, _, pooled, _ = Pyramid(load(reference, "rgb"), 1, model).measure(700)
    if len(points) < 8:
        return np.empty((0, 2, LENGTH), np.float16)
    pairs, tree, unpaired = [], KDTree(points), np.ones(len(points), bool)
    for harshness in np.sort(rng.random(PHOTOS_A_PICTURE))[::-1]:
        inked = in_other_inks(rng, picture) if plain and rng.random() < 0.5 else _relit(rng, picture)
        shot = photograph(rng, inked, ground, rng.uniform(230, 480), harshness)
        seen = Pyramid(load(shot.jpeg), 1, model).measure(1000)
        place, zoom, heading = _carried_back(shot.source, seen.points, seen.angles)
        gap, nearest = tree.query(place, 4)
        same = (
            (gap < NEAR * scales[nearest] / PATCH)
            & (abs(np.log(scales[nearest] / (seen.scales * zoom)[:, None])) < 0.85 * math.log(STEP))
            & (np.cos(angles[nearest] - heading[:, None]) > math.cos(TURN))
            & unpaired[nearest]  # a point in two pairs would be its own negative
        )
        own, first = np.unique(nearest[same], return_index=True)
        unpaired[own] = False
        pairs.append(np.stack([pooled[own], seen.gradients[same.nonzero()[0][first]]], 1))
    return np.concatenate(pairs).astype(np.float16)


def _carried_back(source: np.ndarray, points: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where a photo's points are on the picture, how many of its pixels one of the photo's spans, and their angles."""

    def at(dx: np.ndarray | float, dy: np.ndarray | float) -> np.ndarray:
        places = (points + np.stack([dx, dy], -1)).astype(np.float32)
        return cv2.remap(source, places[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0] @ [1, 1j]

    cos, sin, place = 3 * np.cos(angles), 3 * np.sin(angles), at(0.0, 0.0)
    across, along = at(cos, sin) - place, at(-sin, cos) - place  # a gradient stays normal to its edge
    zoom = np.sqrt(abs((across.conj() * along).imag)) / 3 + 1e-9
    return np.c_[place.real, place.imag], zoom, np.angle(along) - math.pi / 2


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
