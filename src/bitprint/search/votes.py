"""Neighbours vote for references. A reference's score is the weight of the most votes that agree on one pose."""

import math
from typing import Any, NamedTuple

import numpy as np

from bitprint.features.keypoints import ANGLE, OCTAVE, X, Y
from bitprint.jit import f32, frozen, inlined, kernel
from bitprint.jit.lanes import WIDTH, load_at, splat, total, where_above
from bitprint.model.settings import Likeness, Votes
from bitprint.search.scan import LENGTH
from bitprint.search.tags import background_of, distance_of, frame_of, is_plain, owner_of

# Rows of the table of one reference's votes. (REAL, IMAGINARY) is the turn and zoom from reference to photo.
PHOTO_X, PHOTO_Y, CANVAS_X, CANVAS_Y, REAL, IMAGINARY, REACH, WEIGHT = range(8)
OWNER, SCORE, SOURCE, TARGET, RATIO = 0, 1, 2, 4, 6  # columns of the candidates; the last three take two each
VOTE_BITS = 24  # a ballot is a reference's id, then 8 bits that sort strong votes first, then the neighbour's place
STEPS = 127  # of those 8 bits, to a weight of 1
MOST_VOTES = 4096  # for one reference; the weakest beyond this change nothing


class Candidate(NamedTuple):
    """A reference that may be in the photo: canvas point `source` is at `target`, turned and zoomed by `ratio`."""

    reference_id: int
    score: float
    source: complex
    target: complex
    ratio: complex


def best_candidates(
    frames: np.ndarray, neighbours: np.ndarray, count: int, votes: Votes, likeness: Likeness
) -> list[Candidate]:
    """The `count` best, one at most for each reference, from (n, 4) frames and their (n, 16) neighbours."""
    neighbours, ballots = frozen(neighbours), np.empty(neighbours.size, np.int64)
    ballots = ballots[: _cast(neighbours, votes, likeness, ballots)]
    ballots.sort()
    table, best = np.empty((8, MOST_VOTES + WIDTH), np.float32), np.zeros((min(count, len(ballots)) + 1, 8))
    _tally(frozen(frames), neighbours, votes, likeness, ballots, table, best)
    return [
        Candidate(int(row[OWNER]), row[SCORE], *(complex(row[k], row[k + 1]) for k in (SOURCE, TARGET, RATIO)))
        for row in best[:-1].tolist()
        if row[SCORE]
    ]


@inlined
def _weight(neighbours: np.ndarray, votes: Votes, likeness: Likeness, i: int, k: int) -> float:
    """From 0 to at most 2."""
    distance = distance_of(neighbours[i, k])
    gap = min(background_of(neighbours, i, votes.farthest_background_bits) - distance, votes.full_gap_bits)
    share = gap / votes.full_gap_bits if gap >= votes.least_gap_bits else 0.0
    return share * math.sqrt(share) + max(likeness.within_bits - distance, 0) * likeness.weight / likeness.within_bits


@kernel
def _cast(neighbours: np.ndarray, votes: Votes, likeness: Likeness, ballots: np.ndarray) -> int:
    count = 0
    for i in range(len(neighbours)):
        first = count
        for k in range(LENGTH):  # those that vote come first, and the next point's ballots replace the others'
            weight = _weight(neighbours, votes, likeness, i, k)
            rank = 255 - int(STEPS * weight)
            ballots[np.uint64(first + k)] = (owner_of(neighbours[i, k]) << 8 | rank) << VOTE_BITS | i << 4 | k
            count += weight > 0
    return count


@inlined
def _voter(ballot: int) -> tuple[int, int]:
    """The point that cast a ballot, and which of its neighbours it is for."""
    return (ballot & (1 << VOTE_BITS) - 1) >> 4, ballot & 15


@inlined
def _most_weight(ballot: int) -> float:
    """A little more than a ballot weighs."""
    return (256 - (ballot >> VOTE_BITS & 255)) / STEPS


@inlined
def _tabulate(
    frames: np.ndarray,
    neighbours: np.ndarray,
    votes: Votes,
    likeness: Likeness,
    ballot: int,
    table: np.ndarray,
    column: int,
) -> None:
    i, k = _voter(ballot)
    x, y, octave, angle = frame_of(neighbours[i, k])
    zoom, turn = np.exp2(f32(frames[i, OCTAVE] - octave)), f32(frames[i, ANGLE] - angle)
    table[PHOTO_X, column], table[PHOTO_Y, column] = frames[i, X], frames[i, Y]
    table[CANVAS_X, column], table[CANVAS_Y, column] = x, y
    table[REAL, column], table[IMAGINARY, column] = zoom * math.cos(turn), zoom * math.sin(turn)
    table[REACH, column], table[WEIGHT, column] = (
        np.exp2(frames[i, OCTAVE]) * votes.same_spot_patches,
        _weight(neighbours, votes, likeness, i, k),
    )


@inlined
def _agreeing(table: np.ndarray, votes: Votes, seed: int, at: int) -> Any:
    """The weights of eight votes, or zero for those that disagree with the seed. One on top of it adds little."""
    a, b, c, d = table[REAL, seed], table[IMAGINARY, seed], load_at(table, REAL, at), load_at(table, IMAGINARY, at)
    real, imaginary = (a + c) * 0.5, (b + d) * 0.5
    u, v = load_at(table, CANVAS_X, at) - table[CANVAS_X, seed], load_at(table, CANVAS_Y, at) - table[CANVAS_Y, seed]
    x, y = load_at(table, PHOTO_X, at) - table[PHOTO_X, seed], load_at(table, PHOTO_Y, at) - table[PHOTO_Y, seed]
    miss_x, miss_y = real * u - imaginary * v - x, real * v + imaginary * u - y
    apart, reach = x * x + y * y, load_at(table, REACH, at) * load_at(table, REACH, at)
    weight = where_above(apart, reach, load_at(table, WEIGHT, at), votes.same_spot_weight * load_at(table, WEIGHT, at))
    weight = where_above(miss_x * miss_x + miss_y * miss_y, votes.place_slack_share**2 * apart + reach, 0, weight)
    slack = votes.pose_slack**2 * (real * real + imaginary * imaginary)
    return where_above(slack, (a - c) * (a - c) + (b - d) * (b - d), weight, 0)


@inlined
def _support(table: np.ndarray, votes: Votes, count: int, seed: int) -> tuple[float, float, float]:
    """The weight that agrees with a seed, and the mean of its ratios."""
    weight = real = imaginary = splat(0)
    for at in range(0, count, WIDTH):
        agreeing = _agreeing(table, votes, seed, at)
        weight += agreeing
        real += agreeing * load_at(table, REAL, at)
        imaginary += agreeing * load_at(table, IMAGINARY, at)
    return total(weight), total(real) / total(weight), total(imaginary) / total(weight)


@inlined
def _promote(best: np.ndarray) -> None:
    """Move the last row up to its place in order of score."""
    row = len(best) - 1
    while row and best[row, SCORE] > best[row - 1, SCORE]:
        for k in range(best.shape[1]):
            best[row, k], best[row - 1, k] = best[row - 1, k], best[row, k]
        row -= 1


@kernel
def _tally(
    frames: np.ndarray,
    neighbours: np.ndarray,
    votes: Votes,
    likeness: Likeness,
    ballots: np.ndarray,
    table: np.ndarray,
    best: np.ndarray,
) -> None:
    """Keep the best candidates, in order, in all but the last row of `best`. The last is for the one being scored."""
    end, upright, candidate = 0, math.cos(votes.upright_rad), best[-1]
    while end + votes.least_votes <= len(ballots) and len(best) > 1:
        first, owner, weight = end, ballots[end] >> VOTE_BITS + 8, 0.0
        if ballots[first + votes.least_votes - 1] >> VOTE_BITS + 8 != owner or owner == 0:
            end += 1
            continue
        while end < len(ballots) and ballots[end] >> VOTE_BITS + 8 == owner:
            end, weight = end + 1, weight + _most_weight(ballots[end])
        count = min(end - first, MOST_VOTES)
        prior = votes.artwork_weight if is_plain(neighbours[_voter(ballots[first])]) else 1.0
        as_seed = max(votes.same_spot_weight + votes.seed_weight - 1, 0) * _most_weight(ballots[first])
        if prior * max(votes.turned_weight, 1) * (weight + as_seed) < best[-2, SCORE]:  # even if all its votes agree
            continue
        for column in range(count):
            _tabulate(frames, neighbours, votes, likeness, ballots[first + column], table, column)
        for row in range(len(table)):
            for column in range(count, count + WIDTH):
                table[row, column] = 0
        candidate[OWNER], candidate[SCORE] = owner, 0
        for seed in range(min(count, votes.seeds + count // 16)):
            others, real, imaginary = _support(table, votes, count, seed)
            # A strong vote with no company is a chance resemblance, so the seed counts for no more than its support.
            score = others + min(others, votes.seed_weight * table[WEIGHT, seed])
            score *= prior if real > upright * math.sqrt(real**2 + imaginary**2) else prior * votes.turned_weight
            if score > candidate[SCORE]:
                candidate[SCORE], candidate[RATIO], candidate[RATIO + 1] = score, real, imaginary
                candidate[SOURCE], candidate[SOURCE + 1] = table[CANVAS_X, seed], table[CANVAS_Y, seed]
                candidate[TARGET], candidate[TARGET + 1] = table[PHOTO_X, seed], table[PHOTO_Y, seed]
        _promote(best)
