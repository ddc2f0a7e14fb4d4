"""A robust fit of a homography to pairs of points, drawn towards the identity.

Three pairs therefore give nearly a similarity, and hundreds give a free fit. A `warp` is the nine entries, row by row.
"""

import numpy as np

from bitprint.jit import inlined
from bitprint.model import settings
from bitprint.verify.moments import NO_MOMENTS, Moments, with_point

# Rows of a table of pairs. PHOTO and REFERENCE are the points' indices. The warp is to take (U, V) to (TO_X, TO_Y).
PHOTO, REFERENCE, DISTANCE, MISS, U, V, TO_X, TO_Y, PATCH, TRUST = range(PAIR_ROWS := 10)
LEAST_DEPTH = 0.3  # by which a pair's equations are divided


@inlined
def squared_miss(warp: np.ndarray, pairs: np.ndarray, i: int) -> tuple[float, float]:
    """How far apart the warp leaves a pair, squared, and the pair's depth."""
    u, v = pairs[U, i], pairs[V, i]
    depth = warp[6] * u + warp[7] * v + 1
    x, y = (warp[0] * u + warp[1] * v + warp[2]) / depth, (warp[3] * u + warp[4] * v + warp[5]) / depth
    return (x - pairs[TO_X, i]) ** 2 + (y - pairs[TO_Y, i]) ** 2, depth


@inlined
def refit(
    pairs: np.ndarray, count: int, slope: float, tuned: settings.Pose, system: np.ndarray, warp: np.ndarray
) -> float:
    """One step of least squares, in which pairs that the warp leaves far apart hardly count. Returns what does.

    A pair may miss by `slope` times its distance from the origin, besides its own noise. `system` is (9, 9) scratch.
    """
    trusted, plain, by_x, by_y, by_square = 0.0, NO_MOMENTS, NO_MOMENTS, NO_MOMENTS, NO_MOMENTS
    for i in range(count):
        u, v, x, y = pairs[U, i], pairs[V, i], pairs[TO_X, i], pairs[TO_Y, i]
        miss, depth = squared_miss(warp, pairs, i)
        variance = (tuned.noise_patches * pairs[PATCH, i]) ** 2 + slope * slope * (u * u + v * v)
        trust = pairs[TRUST, i] / (1 + miss / (4 * variance)) ** 2
        weight = trust / (variance * max(depth, LEAST_DEPTH) ** 2)
        trusted, plain = trusted + trust, with_point(plain, u, v, weight)
        by_x, by_y = with_point(by_x, u, v, -weight * x), with_point(by_y, u, v, -weight * y)
        by_square = with_point(by_square, u, v, weight * (x * x + y * y))
    # The upper triangle of the direct linear transform's normal matrix, in blocks of 3 x 3.
    blocks = (0, 0, plain), (0, 3, NO_MOMENTS), (0, 6, by_x), (3, 3, plain), (3, 6, by_y), (6, 6, by_square)
    for row, column, moments in blocks:
        _place(system, row, column, moments)
    for k in range(8):
        stiffness = 1 + (tuned.perspective_stiffness if k >= 6 else 0 if k % 3 == 2 else tuned.affine_stiffness)
        system[k, k] += stiffness
        system[k, 8] -= stiffness * (k % 4 == 0)
    _solve(system, warp)
    return trusted


@inlined
def _place(system: np.ndarray, row: int, column: int, moments: Moments) -> None:
    n, x, y, xx, xy, yy = moments
    for k, value in enumerate((xx, xy, x, xy, yy, y, x, y, n)):
        system[row + k // 3, column + k % 3] = value


@inlined
def _solve(system: np.ndarray, warp: np.ndarray) -> None:
    """Gaussian elimination, for the warp that ends in 1 and that the first eight rows take to zero."""
    for j in range(8):
        for below in range(j + 1, 8):
            factor = system[j, below] / system[j, j]
            for k in range(below, 9):
                system[below, k] -= factor * system[j, k]
    for j in range(7, -1, -1):
        value = 0.0
        for k in range(j + 1, 9):
            value -= system[j, k] * warp[k]
        warp[j] = value / system[j, j]
