"""Neighbours vote for references. A reference's score is the weight of the most votes that agree on one pose."""

import math
from typing import Any, NamedTuple

import numpy as np

from bitprint.features.keypoints import ANGLE, OCTAVE, X, Y
from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.jit.lanes import WIDTH, load, splat, total, where_above
from bitprint.search.tags import background_of, distance_of, frame_of, owner_of

LEAST_GAP = 3  # bits by which a neighbour must beat the last one to vote: the rest is the background
FULL_GAP = 30  # a wider gap adds no more, so that no single point decides
# (distance, weight): a neighbour nearer than that also votes for its likeness alone, up to that weight. A little of
# this keeps a family of reprints from cancelling out; much of it finds a reference's kin, however many they are.
DISTINCT, KIN = (36, 0.15), (64, 1.0)
LEAST_VOTES = 3
SEEDS = 12  # a reference's strongest votes, each of which is tried as the pose
POSE_SLACK = 0.62  # how far two votes' turns and zooms may differ, as complex ratios: about 36 degrees, or 1.8 times
PLACE_SLACK = 0.3  # how far a vote may land from where the seed puts it, for each pixel between the two
# Rows of the table of one reference's votes. (REAL, IMAGINARY) is the turn and zoom from reference to photo.
PHOTO_X, PHOTO_Y, CANVAS_X, CANVAS_Y, REAL, IMAGINARY, REACH, WEIGHT = range(8)
VOTE_BITS = 24  # a ballot is a reference's id, then 8 bits that sort strong votes first, then the neighbour's place
MOST_VOTES = 4096  # for one reference; the weakest beyond this change nothing


class Lead(NamedTuple):
    """A reference that may be in the photo: canvas point `source` is at `target`, turned and zoomed by `ratio`."""

    reference_id: int
    score: float
    source: complex
    target: complex
    ratio: complex


def find_leads(
    frames: np.ndarray, neighbours: np.ndarray, count: int, alike: tuple[int, float] = DISTINCT
) -> list[Lead]:
    """The `count` best leads, one at most for each reference, from (n, 4) frames and their (n, 16) neighbours."""
    ballots = np.empty(neighbours.size, np.int64)
    ballots = ballots[: _cast(frozen(neighbours), alike, ballots)]
    ballots.sort()
    table, found = np.empty((8, MOST_VOTES + WIDTH), np.float32), np.empty((len(ballots) // LEAST_VOTES + 1, 8))
    found = found[: _tally(frozen(frames), frozen(neighbours), alike, ballots, table, found)]
    best = found[np.argsort(-found[:, 1], kind="stable")[:count]].tolist()
    return [Lead(int(r[0]), r[1], complex(r[2], r[3]), complex(r[4], r[5]), complex(r[6], r[7])) for r in best]


@inlined
def _weight(neighbours: np.ndarray, alike: tuple[int, float], i: int, k: int) -> float:
    """From 0 to at most 2."""
    distance = distance_of(neighbours[i, k])
    gap = min(background_of(neighbours, i) - distance, FULL_GAP)
    standing = gap / FULL_GAP if gap >= LEAST_GAP else 0.0
    return standing * math.sqrt(standing) + max(alike[0] - distance, 0) * alike[1] / alike[0]


@kernel
def _cast(neighbours: np.ndarray, alike: tuple[int, float], ballots: np.ndarray) -> int:
    count = 0
    for i in range(len(neighbours)):
        for k in range(neighbours.shape[1]):
            weight = _weight(neighbours, alike, i, k)
            if weight == 0:
                break
            rank = 255 - int(127 * weight)
            ballots[count] = (owner_of(neighbours[i, k]) << 8 | rank) << VOTE_BITS | i << 4 | k
            count += 1
    return count


@inlined
def _tabulate(
    frames: np.ndarray, neighbours: np.ndarray, alike: tuple[int, float], ballot: int, table: np.ndarray, column: int
) -> None:
    i, k = (ballot & (1 << VOTE_BITS) - 1) >> 4, ballot & 15
    x, y, octave, angle = frame_of(neighbours[i, k])
    zoom, turn = np.exp2(f32(frames[i, OCTAVE] - octave)), f32(frames[i, ANGLE] - angle)
    table[PHOTO_X, column], table[PHOTO_Y, column] = frames[i, X], frames[i, Y]
    table[CANVAS_X, column], table[CANVAS_Y, column] = x, y
    table[REAL, column], table[IMAGINARY, column] = zoom * math.cos(turn), zoom * math.sin(turn)
    table[REACH, column], table[WEIGHT, column] = np.exp2(frames[i, OCTAVE]) / 5, _weight(neighbours, alike, i, k)


@inlined
def _row(table: np.ndarray, row: int, column: int) -> Any:
    return load(table, row * table.shape[1] + column)


@inlined
def _agreeing(table: np.ndarray, seed: int, at: int) -> Any:
    """The weights of eight votes, or zero for those that disagree with the seed. One on top of it adds little."""
    a, b, c, d = table[REAL, seed], table[IMAGINARY, seed], _row(table, REAL, at), _row(table, IMAGINARY, at)
    real, imaginary = (a + c) * 0.5, (b + d) * 0.5
    u, v = _row(table, CANVAS_X, at) - table[CANVAS_X, seed], _row(table, CANVAS_Y, at) - table[CANVAS_Y, seed]
    x, y = _row(table, PHOTO_X, at) - table[PHOTO_X, seed], _row(table, PHOTO_Y, at) - table[PHOTO_Y, seed]
    miss_x, miss_y = real * u - imaginary * v - x, real * v + imaginary * u - y
    apart, reach = x * x + y * y, _row(table, REACH, at) * _row(table, REACH, at)
    weight = where_above(apart, reach, _row(table, WEIGHT, at), 0.2 * _row(table, WEIGHT, at))
    weight = where_above(miss_x * miss_x + miss_y * miss_y, PLACE_SLACK * PLACE_SLACK * apart + reach, 0, weight)
    slack = POSE_SLACK * POSE_SLACK * (real * real + imaginary * imaginary)
    return where_above(slack, (a - c) * (a - c) + (b - d) * (b - d), weight, 0)


@inlined
def _support(table: np.ndarray, count: int, seed: int) -> tuple[float, float, float]:
    """The weight that agrees with a seed, and the mean of its ratios."""
    weight = real = imaginary = splat(0)
    for at in range(0, count, WIDTH):
        agreeing = _agreeing(table, seed, at)
        weight += agreeing
        real += agreeing * _row(table, REAL, at)
        imaginary += agreeing * _row(table, IMAGINARY, at)
    return total(weight), total(real) / total(weight), total(imaginary) / total(weight)


@kernel
def _tally(
    frames: np.ndarray,
    neighbours: np.ndarray,
    alike: tuple[int, float],
    ballots: np.ndarray,
    table: np.ndarray,
    found: np.ndarray,
) -> int:
    leads = end = 0
    while end < len(ballots):
        first, owner = end, ballots[end] >> VOTE_BITS + 8
        while end < len(ballots) and ballots[end] >> VOTE_BITS + 8 == owner:
            end += 1
        count = min(end - first, MOST_VOTES)
        if count < LEAST_VOTES or owner == 0:
            continue
        for column in range(count):
            _tabulate(frames, neighbours, alike, ballots[first + column], table, column)
        for row in range(len(table)):
            for column in range(count, count + WIDTH):
                table[row, column] = 0
        found[leads, 0], found[leads, 1] = owner, 0
        for seed in range(min(count, SEEDS + count // 16)):
            others, real, imaginary = _support(table, count, seed)
            # A strong vote with no company is a chance resemblance, so the seed counts for no more than its support.
            score = others + min(others, 0.8 * table[WEIGHT, seed])
            if score > found[leads, 1]:
                found[leads, 1], found[leads, 6], found[leads, 7] = score, real, imaginary
                found[leads, 2], found[leads, 3] = table[CANVAS_X, seed], table[CANVAS_Y, seed]
                found[leads, 4], found[leads, 5] = table[PHOTO_X, seed], table[PHOTO_Y, seed]
        leads += found[leads, 1] > 0
    return leads
