"""From a rough pose to a homography: pair the points that the pose brings together, fit, and repeat more strictly.

The kernel works in a frame in which the rough pose is the identity: both sides are measured from the seed pair, in
half canvases. There the homography's distance from the identity can be penalised, so three pairs give nearly a
similarity and hundreds give a free fit.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from bitprint.features.keypoints import ANGLE, CANVAS, OCTAVE, Keypoints, X, Y
from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.jit.bits import hamming256, lowest_bit, row256
from bitprint.jit.lanes import WIDTH, load, magnitude, mask_above
from bitprint.model import settings
from bitprint.search import Candidate
from bitprint.verify.planes import inverse

UNIT = CANVAS / 2
NEGLIGIBLE = 0.001  # a pair trusted less than this is left out of a fit
SECTORS = 64  # of angle, to find the reference's points that face one way
# Columns of the table of pairs. PHOTO is the index of the photo's point, and (U, V) its place in the kernel's frame.
PHOTO, REFERENCE, DISTANCE, MISS, U, V, TO_X, TO_Y, PATCH, TRUST = range(10)


@dataclass(frozen=True)
class Pose:
    """Attributes:
    homography: (3, 3), from the reference's canvas to the photo.
    photo, reference: (n,) indices of paired points.
    distance: (n,) their Hamming distances.
    miss: (n,) how far the homography leaves each pair apart, in patch widths.
    tried: how many of the photo's points lie on the reference, at a size that it has.
    """

    homography: np.ndarray
    photo: np.ndarray
    reference: np.ndarray
    distance: np.ndarray
    miss: np.ndarray
    tried: int


def find_pose(
    photo: Keypoints, background: np.ndarray, reference: Keypoints, candidate: Candidate, tuned: settings.Pose
) -> Pose:
    """`background` is each photo point's distance to the bulk of the gallery; the reference is in order of angle."""
    inward = 1 / (candidate.ratio * UNIT)
    shift = -candidate.target * inward
    from_photo = np.array([[inward.real, -inward.imag, shift.real], [inward.imag, inward.real, shift.imag], [0, 0, 1]])
    to_canvas = np.array([[UNIT, 0, candidate.source.real], [0, UNIT, candidate.source.imag], [0, 0, 1]])
    seed = np.array(
        [candidate.source.real, candidate.source.imag, -math.log2(abs(candidate.ratio)), -cmath.phase(candidate.ratio)]
    )
    warp, pairs = np.array([1.0, 0, 0, 0, 1, 0, 0, 0, 1]), np.empty((len(photo), 10))
    columns = np.zeros((4, len(reference) + WIDTH), np.float32)
    columns[:, :-WIDTH] = reference.frames.T
    sectors = columns[ANGLE, :-WIDTH].searchsorted(_SECTOR_EDGES)
    sides = photo.words, photo.frames, frozen(background), reference.words, columns, sectors
    count, tried = _refine(*sides, from_photo, seed, tuned, np.empty((8, 9)), np.empty((2, 9)), warp, pairs)
    indices = pairs[:count, :MISS].T.astype(np.int64)
    homography = inverse(to_canvas @ warp.reshape(3, 3) @ from_photo)
    return Pose(homography, indices[PHOTO], indices[REFERENCE], indices[DISTANCE], pairs[:count, MISS].copy(), tried)


_SECTOR_EDGES = np.linspace(0, math.tau, SECTORS + 1, dtype=np.float32)


@inlined
def _apply(warp: np.ndarray, u: float, v: float) -> tuple[float, float, float]:
    depth = warp[6] * u + warp[7] * v + 1
    return (warp[0] * u + warp[1] * v + warp[2]) / depth, (warp[3] * u + warp[4] * v + warp[5]) / depth, depth


@inlined
def _carry(warp: np.ndarray, x: float, y: float, depth: float, angle: float) -> tuple[float, float]:
    """The change of octave at a point, and the new angle of a gradient there, which turns as its edge's normal."""
    a, b, c, d = warp[0] - x * warp[6], warp[1] - x * warp[7], warp[3] - y * warp[6], warp[4] - y * warp[7]
    cos, sin = math.cos(f32(angle)), math.sin(f32(angle))
    zoom = f32(abs(a * d - b * c) / (depth * depth))
    return 0.5 * np.log2(zoom), math.atan2(f32(a * sin - b * cos), f32(d * cos - c * sin))


@inlined
def _best_partner(
    query: tuple,
    words: np.ndarray,
    columns: np.ndarray,
    sectors: np.ndarray,
    expected: tuple,
    reach: float,
    turn: float,
    tuned: settings.Pose,
) -> tuple[int, int]:
    """The nearest descriptor among the reference's points that are about where, and how, one is expected."""
    x, y, octave, angle = expected
    first = int((angle - turn) * (SECTORS / math.tau) + 2 * SECTORS + 0.5) & SECTORS - 1
    end = int((angle + turn) * (SECTORS / math.tau) + 2 * SECTORS + 0.5) & SECTORS - 1
    best, least = -1, tuned.farthest_bits + 1
    for part in range(2):  # the angles may wrap round
        low = sectors[first] if part == 0 else 0
        high = (sectors[end] if first < end else len(words)) if part == 0 else (0 if first < end else sectors[end])
        for start in range(low, high, WIDTH):
            dx, dy = load(columns, start) - x, load(columns, columns.shape[1] + start) - y
            in_step = mask_above(
                tuned.octave_slack, magnitude(load(columns, OCTAVE * columns.shape[1] + start) - octave)
            )
            near = mask_above(reach * reach, dx * dx + dy * dy) & in_step & (1 << min(high - start, WIDTH)) - 1
            while near:
                j = start + lowest_bit(near)
                near &= near - 1
                distance = hamming256(query, row256(words, j))
                best, least = (j, distance) if distance < least else (best, least)
    return best, least


@inlined
def _accumulate(system: np.ndarray, rows: np.ndarray, pair: np.ndarray, weight: float) -> None:
    """Add a pair's two equations to the upper triangle of the normal equations."""
    for axis in range(2):
        for k in range(6):
            rows[axis, k] = 0
        to = pair[TO_X + axis]
        rows[axis, 3 * axis], rows[axis, 3 * axis + 1], rows[axis, 3 * axis + 2] = pair[U], pair[V], 1
        rows[axis, 6], rows[axis, 7], rows[axis, 8] = -pair[U] * to, -pair[V] * to, to
    for j in range(8):
        first, second = weight * rows[0, j], weight * rows[1, j]
        for k in range(j, 9):
            system[j, k] += first * rows[0, k] + second * rows[1, k]


@inlined
def _solve(system: np.ndarray, warp: np.ndarray) -> None:
    """Gaussian elimination on the upper triangle of a positive definite system."""
    for j in range(8):
        for below in range(j + 1, 8):
            factor = system[j, below] / system[j, j]
            for k in range(below, 9):
                system[below, k] -= factor * system[j, k]
    for j in range(7, -1, -1):
        value = system[j, 8]
        for k in range(j + 1, 8):
            value -= system[j, k] * warp[k]
        warp[j] = value / system[j, j]


@inlined
def _fit(
    pairs: np.ndarray,
    count: int,
    slope: float,
    tuned: settings.Pose,
    system: np.ndarray,
    rows: np.ndarray,
    warp: np.ndarray,
) -> float:
    """One step of least squares, in which pairs that the warp leaves far apart hardly count. Returns what does."""
    trusted = 0.0
    for j in range(8):
        for k in range(9):
            system[j, k] = 0
        system[j, j] = 1 + (tuned.perspective_stiffness if j >= 6 else 0 if j % 3 == 2 else tuned.affine_stiffness)
    system[0, 8], system[4, 8] = system[0, 0], system[4, 4]
    for i in range(count):
        pair = pairs[i]
        x, y, depth = _apply(warp, pair[U], pair[V])
        variance = (tuned.noise_patches * pair[PATCH]) ** 2 + slope * slope * (pair[U] ** 2 + pair[V] ** 2)
        surprise = ((x - pair[TO_X]) ** 2 + (y - pair[TO_Y]) ** 2) / variance
        trust = pair[TRUST] / (1 + surprise / 4) ** 2
        trusted += trust
        if trust > NEGLIGIBLE:
            _accumulate(system, rows, pair, trust / (variance * max(depth, 0.3) ** 2))
    _solve(system, warp)
    return trusted


@kernel
def _refine(
    words: np.ndarray,
    frames: np.ndarray,
    background: np.ndarray,
    reference_words: np.ndarray,
    columns: np.ndarray,
    sectors: np.ndarray,
    from_photo: np.ndarray,
    seed: np.ndarray,
    tuned: settings.Pose,
    system: np.ndarray,
    rows: np.ndarray,
    warp: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """Returns the number of pairs, and of points tried. `columns` is the reference's frames, transposed.

    `seed` is the seed's place on the canvas, and what the rough pose adds to a photo point's octave and angle.
    """
    count, tried, trusted, finest = 0, 0, 0.0, columns[OCTAVE, : len(reference_words)].min() - tuned.octave_slack
    for stage in range(len(tuned.reach_shares)):
        slope, last_slope, turn = (
            tuned.reach_shares[stage],
            tuned.final_reach_shares[stage],
            tuned.turn_slack_rad[stage],
        )
        count = tried = 0
        for i in range(len(words)):
            u = from_photo[0, 0] * frames[i, X] + from_photo[0, 1] * frames[i, Y] + from_photo[0, 2]
            v = from_photo[1, 0] * frames[i, X] + from_photo[1, 1] * frames[i, Y] + from_photo[1, 2]
            x, y, depth = _apply(warp, u, v)
            on_x, on_y, apart = seed[X] + UNIT * x, seed[Y] + UNIT * y, UNIT * math.sqrt(x * x + y * y)
            if not (depth > 0.2 and max(abs(on_x - UNIT), abs(on_y - UNIT)) < UNIT + 0.6 * slope * apart):
                continue
            octave, angle = frames[i, OCTAVE] + seed[OCTAVE], frames[i, ANGLE] + seed[ANGLE]
            if stage:
                change, angle = _carry(warp, x, y, depth, angle)
                octave += change
            if octave <= finest:
                continue
            tried += 1
            patch = np.exp2(f32(octave))
            expected, reach = (on_x, on_y, octave, angle), tuned.place_slack_patches * patch + slope * apart
            j, distance = _best_partner(
                row256(words, i), reference_words, columns, sectors, expected, reach, turn, tuned
            )
            if j >= 0:
                pair = pairs[count]
                pair[PHOTO], pair[REFERENCE], pair[DISTANCE], pair[U], pair[V] = i, j, distance, u, v
                pair[TO_X], pair[TO_Y] = (
                    (columns[X, j] - seed[X]) / UNIT,
                    (columns[Y, j] - seed[Y]) / UNIT,
                )
                pair[PATCH] = patch / UNIT
                pair[TRUST] = (
                    min(max(0.5 + (background[i] - distance) / tuned.trust_span_bits, tuned.least_trust), 1) ** 2
                )
                count += 1
        for step in range(tuned.fits):
            tolerance = last_slope * (0.4 * slope / last_slope) ** (1 - step / (tuned.fits - 1))
            trusted = _fit(pairs, count, tolerance, tuned, system, rows, warp)
        if trusted < tuned.hopeless_trust:
            return 0, tried
    for i in range(count):
        x, y, _ = _apply(warp, pairs[i, U], pairs[i, V])
        pairs[i, MISS] = math.sqrt((x - pairs[i, TO_X]) ** 2 + (y - pairs[i, TO_Y]) ** 2) / pairs[i, PATCH]
    return count, tried
