"""From a rough pose to a homography: pair the points that the pose brings together, fit, and repeat more strictly.

The kernel works in a frame in which the rough pose is the identity: both sides are measured from the seed pair, in
half canvases.
"""

import math
from dataclasses import dataclass

import numpy as np

from bitprint.features.keypoints import ANGLE, CANVAS, COSINE, OCTAVE, SINE, SIZE, Keypoints, X, Y
from bitprint.jit import f32, frozen, i64, inlined, kernel
from bitprint.jit.bits import hamming256, lowest_bit, popcount, row256
from bitprint.jit.lanes import WIDE, WIDTH, larger, load_at, load_wide, magnitude, mask_above, root, store, turns_of
from bitprint.model import settings
from bitprint.search import Candidate
from bitprint.verify.fitting import (
    DISTANCE,
    MISS,
    PAIR_ROWS,
    PATCH,
    PHOTO,
    REFERENCE,
    TO_X,
    TO_Y,
    TRUST,
    U,
    V,
    refit,
    squared_miss,
)
from bitprint.verify.planes import inverse
from bitprint.verify.sampling import IDENTITY

UNIT = CANVAS / 2
SECTORS = 64  # of angle, to find the reference's points that face one way
STRETCH = 4 * WIDE  # points whose tests are gathered as the bits of one integer, which saves mispredicted branches
LEAST_DEPTH = 0.2  # of a point that is paired; the seed's is 1
# Rows of the table of where eight of the photo's points are expected on the canvas. X, Y and SIZE come first.
TURNS, REACH, FROM_U, FROM_V = range(3, EXPECTED_ROWS := 7)


@dataclass(frozen=True)
class Pose:
    """Attributes:
    seed, warp: as `_refine` takes the one and leaves the other.
    photo, reference: (n,) indices of paired points.
    distance: (n,) their Hamming distances.
    miss: (n,) how far the homography leaves each pair apart, in patch widths.
    tried: how many of the photo's points lie on the reference, at a size that it has.
    """

    seed: tuple[complex, complex, complex]
    warp: np.ndarray
    photo: np.ndarray
    reference: np.ndarray
    distance: np.ndarray
    miss: np.ndarray
    tried: int

    @property
    def homography(self) -> np.ndarray:
        """(3, 3), from the reference's canvas to the photo. Most poses are dropped before it is needed."""
        source, inward, shift = self.seed
        from_photo = [[inward.real, -inward.imag, shift.real], [inward.imag, inward.real, shift.imag], [0, 0, 1]]
        to_canvas = [[UNIT, 0, source.real], [0, UNIT, source.imag], [0, 0, 1]]
        return inverse(np.array(to_canvas) @ self.warp.reshape(3, 3) @ np.array(from_photo))


def find_pose(
    photo: Keypoints, background: np.ndarray, reference: Keypoints, candidate: Candidate, tuned: settings.Pose
) -> Pose | None:
    """None if it is hopeless.

    `background` is each photo point's distance to the bulk of the gallery. The reference is in order of angle.
    """
    source, inward = complex(candidate.source), 1 / (complex(candidate.ratio) * UNIT)
    seed = source, inward, -candidate.target * inward
    warp, pairs = IDENTITY.flatten(), np.empty((PAIR_ROWS, len(photo)))
    ring, sectors = np.zeros((3, 2 * len(reference) + STRETCH), np.float32), np.empty(SECTORS, np.int64)
    _lay_out(reference.frames, ring, sectors)
    sides = photo.words, photo.columns, frozen(background), reference.words, ring, sectors
    count, tried = _refine(
        *sides, seed, tuned, np.empty((EXPECTED_ROWS, WIDTH), np.float32), np.empty((9, 9)), warp, pairs
    )
    if not count:
        return None
    indices = pairs[:MISS, :count].astype(np.int64)
    return Pose(seed, warp, indices[PHOTO], indices[REFERENCE], indices[DISTANCE], pairs[MISS, :count], tried)


@kernel
def _lay_out(frames: np.ndarray, ring: np.ndarray, sectors: np.ndarray) -> None:
    """The reference's x, y and size twice over, so that any range of angles is one run; and each sector's start."""
    count, sector = len(frames), 0
    for j in range(count):
        for row, value in enumerate((frames[j, X], frames[j, Y], np.exp2(frames[j, OCTAVE]))):
            ring[row, j] = ring[row, count + j] = value
        while sector < SECTORS and sector <= frames[j, ANGLE] * (SECTORS / math.tau):
            sectors[sector] = j
            sector += 1
    for rest in range(sector, SECTORS):
        sectors[rest] = count


@inlined
def _expect(
    columns: np.ndarray,
    at: int,
    seed: tuple,
    warp: np.ndarray,
    slope: float,
    tuned: settings.Pose,
    expected: np.ndarray,
) -> int:
    """Carry eight of the photo's points to the canvas. Returns which of them may lie on it, as bits."""
    source, inward, shift = seed
    u = load_at(columns, X, at) * inward.real - load_at(columns, Y, at) * inward.imag + shift.real
    v = load_at(columns, X, at) * inward.imag + load_at(columns, Y, at) * inward.real + shift.imag
    depth = u * warp[6] + v * warp[7] + 1
    x, y = (u * warp[0] + v * warp[1] + warp[2]) / depth, (u * warp[3] + v * warp[4] + warp[5]) / depth
    on_x, on_y, slack = x * UNIT + source.real, y * UNIT + source.imag, root(x * x + y * y) * (slope * UNIT)
    # The warp's Jacobian, times the depth. A gradient turns as the normal of its edge does.
    a, b, c, d = warp[0] - x * warp[6], warp[1] - x * warp[7], warp[3] - y * warp[6], warp[4] - y * warp[7]
    cos = load_at(columns, COSINE, at) * inward.real - load_at(columns, SINE, at) * inward.imag
    sin = load_at(columns, COSINE, at) * inward.imag + load_at(columns, SINE, at) * inward.real
    size = load_at(columns, SIZE, at) * (abs(inward) * UNIT) * root(magnitude(a * d - b * c)) / depth
    turns, reach = turns_of(d * cos - c * sin, a * sin - b * cos), size * tuned.place_slack_patches + slack
    for row, values in enumerate((on_x, on_y, size, turns, reach, u, v)):
        store(expected, row * WIDTH, values)
    off_centre = larger(magnitude(on_x - UNIT), magnitude(on_y - UNIT))
    return mask_above(depth, LEAST_DEPTH) & mask_above(slack * tuned.off_canvas_share + UNIT, off_centre)


@inlined
def _best_partner(
    query: tuple,
    words: np.ndarray,
    ring: np.ndarray,
    sectors: np.ndarray,
    expected: np.ndarray,
    lane: int,
    turn_slack: float,
    tuned: settings.Pose,
) -> tuple[int, int]:
    """The nearest descriptor among the reference's points that are about where, and how, one is expected."""
    x, y, reach, ratio = expected[X, lane], expected[Y, lane], expected[REACH, lane], f32(2**tuned.octave_slack)
    smallest, largest, middle = expected[SIZE, lane] / ratio, expected[SIZE, lane] * ratio, expected[TURNS, lane] + 1
    first = int((middle - turn_slack / math.tau) * SECTORS + 0.5) & SECTORS - 1
    last = int((middle + turn_slack / math.tau) * SECTORS + 0.5) & SECTORS - 1
    count, best = len(words), (tuned.farthest_bits + 1) << 32
    end, stride = sectors[last] + count * (last < first), ring.shape[1]
    for start in range(sectors[first], end, STRETCH):
        near = 0
        for k in range(0, STRETCH, WIDE):
            dx, dy = load_wide(ring, X * stride + start + k) - x, load_wide(ring, Y * stride + start + k) - y
            sizes = load_wide(ring, SIZE * stride + start + k)
            in_step = mask_above(sizes, smallest) & mask_above(largest, sizes)
            near |= (mask_above(reach * reach, dx * dx + dy * dy) & in_step) << k
        near &= ~(-2 << min(end - start, STRETCH) - 1)
        while near:
            j = start + lowest_bit(near)
            j, near = j - count * (j >= count), near & near - 1
            best = min(best, hamming256(query, row256(words, j)) << 32 | j)
    return best & 0xFFFFFFFF, best >> 32


@kernel
def _refine(
    words: np.ndarray,
    columns: np.ndarray,
    background: np.ndarray,
    reference_words: np.ndarray,
    ring: np.ndarray,
    sectors: np.ndarray,
    seed: tuple[complex, complex, complex],
    tuned: settings.Pose,
    expected: np.ndarray,
    system: np.ndarray,
    warp: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """Returns the number of pairs, and of points tried.

    `seed` is the seed's place on the canvas, and the factor and the shift that take the photo to the kernel's frame.
    """
    count, tried, trusted, finest = 0, 0, 0.0, f32(math.inf)
    for j in range(len(reference_words)):
        finest = min(finest, ring[SIZE, j] / f32(2**tuned.octave_slack))
    for stage, slope in enumerate(tuned.reach_shares):
        count = tried = 0
        for at in range(0, len(words), WIDTH):
            on_canvas = _expect(columns, at, seed, warp, slope, tuned, expected)
            on_canvas &= mask_above(load_at(expected, SIZE, 0), finest)
            tried += popcount(on_canvas)
            while on_canvas:
                lane, on_canvas = i64(lowest_bit(on_canvas)), on_canvas & on_canvas - 1
                query, turn_slack = row256(words, at + lane), tuned.turn_slack_rad[stage]
                j, distance = _best_partner(query, reference_words, ring, sectors, expected, lane, turn_slack, tuned)
                trust = 0.5 + (background[at + lane] - distance) / tuned.trust_span_bits
                pairs[PHOTO, count], pairs[REFERENCE, count], pairs[DISTANCE, count] = at + lane, j, distance
                pairs[U, count], pairs[V, count] = expected[FROM_U, lane], expected[FROM_V, lane]
                pairs[TO_X, count], pairs[TO_Y, count] = (
                    (ring[X, j] - seed[0].real) / UNIT,
                    (ring[Y, j] - seed[0].imag) / UNIT,
                )
                pairs[PATCH, count] = expected[SIZE, lane] / UNIT
                pairs[TRUST, count] = min(max(trust, tuned.least_trust), 1) ** 2
                count += distance <= tuned.farthest_bits
        last_slope = tuned.final_reach_shares[stage]
        for step in range(tuned.fits):
            tolerance = last_slope * (tuned.first_fit_share * slope / last_slope) ** (1 - step / (tuned.fits - 1))
            trusted = refit(pairs, count, tolerance, tuned, system, warp)
        if not trusted >= tuned.hopeless_trust:
            return 0, tried
    for i in range(count):
        pairs[MISS, i] = math.sqrt(squared_miss(warp, pairs, i)[0]) / pairs[PATCH, i]
    return count, tried
