"""Fit the hyperplanes that turn pooled gradients into bits, on pictures drawn from seeds.

usage: python scripts/fit_projection.py

Changing the result changes every descriptor: raise FEATURE_VERSION with it.
"""

import cv2
import numpy as np
import scipy.linalg
from scipy.spatial import KDTree
from scipy.stats import ortho_group

from bitprint import synthetic
from bitprint.features.gradients import PATCH
from bitprint.features.native import STEP, Pyramid
from bitprint.features.projection import BIT_COUNT, PLANES_FILE
from bitprint.images import load

PICTURES = 600
DIMENSIONS = 64  # beyond these, directions hold more noise than signal
NEAR = 2.0  # level pixels within which two points are the same one
TURN = np.radians(25)  # how far their orientations may disagree
SIZE = (480, 480)


def drawn(seed: int) -> np.ndarray:
    """Artwork, some of it textured as photos are, and now and then a page of text."""
    if seed % 12 == 0:
        return synthetic.text_page(seed, SIZE)
    rng = np.random.default_rng(seed)
    texture = sum(cv2.resize(rng.normal(size=(n, n)), SIZE, interpolation=cv2.INTER_CUBIC) for n in (15, 30, 60, 120))
    return (synthetic.artwork(seed, SIZE) + rng.uniform(0, 9) * texture[..., None]).clip(0, 255).astype(np.uint8)


def true_pairs(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Pooled gradients of the same points in a picture and in a slanted, blurred, noisy photo of it."""
    rng = np.random.default_rng([seed, 1])
    picture = drawn(seed)
    corners = synthetic.pose(seed, SIZE, (280, 280), rng.uniform(280, 480), slant=0.17).astype(np.float32)
    photo = synthetic.scene(synthetic.clutter(seed, (560, 560)), [(picture, corners)])
    photo = (255 * (photo / 255) ** (2 ** rng.uniform(-0.8, 0.8))).astype(np.uint8)
    photo = synthetic.photograph(seed, photo, rng.uniform(0.4, 1.6), rng.uniform(1, 9))
    warp = cv2.getPerspectiveTransform(np.float32([(0, 0), (480, 0), (480, 480), (0, 480)]) - 0.5, corners)
    points, scales, angles, _, pooled = Pyramid(load(picture), 1).measure(500)
    seen_points, seen_scales, seen_angles, _, seen_pooled = Pyramid(load(photo), 1).measure(1000)

    def moved(dx: np.ndarray | float, dy: np.ndarray | float) -> np.ndarray:
        return cv2.perspectiveTransform((points + np.stack([dx, dy], -1))[None], warp)[0] @ [1, 1j]

    place, across, down = moved(0.0, 0.0), moved(1.0, 0.0), moved(0.0, 1.0)
    zoom = np.sqrt(((across - place).conj() * (down - place)).imag)
    heading = np.angle(moved(-np.sin(angles), np.cos(angles)) - place) - np.pi / 2  # a gradient is normal to its edge
    gap, nearest = KDTree(seen_points).query(np.c_[place.real, place.imag], 4)
    same = (
        (gap < NEAR * seen_scales[nearest] / PATCH)
        & (abs(np.log(seen_scales[nearest] / (scales * zoom)[:, None])) < 0.75 * np.log(STEP))
        & (np.cos(seen_angles[nearest] - heading[:, None]) > np.cos(TURN))
    )
    return pooled[same.nonzero()[0]], seen_pooled[nearest[same]]


def fit(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The directions in which patches differ most from each other and least from their own copies, mixed into bits."""
    everything = np.concatenate([first, second])
    _, directions = scipy.linalg.eigh(np.cov(everything.T), np.cov((first - second).T))
    rotations = ortho_group.rvs(DIMENSIONS, BIT_COUNT // DIMENSIONS, random_state=0)
    planes = directions[:, -DIMENSIONS:] @ np.concatenate(rotations, axis=1)
    return np.vstack([planes, np.median(everything @ planes, axis=0)]).astype(np.float32)


if __name__ == "__main__":
    first, second = map(np.concatenate, zip(*map(true_pairs, range(PICTURES)), strict=True))
    np.save(PLANES_FILE, fit(first, second))
    print(f"fitted on {len(first):,} pairs; saved to {PLANES_FILE}")
