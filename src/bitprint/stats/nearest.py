"""Exact nearest profiles, coarse to fine.

|sum of s_i d_i| <= sum |d_i| for any block of bits and any signs s, so block sums bound the distance from below.
The bound is tight when the gaps d in a block agree in sign. Blocks are therefore made of bits that move together
across the profiles, not of neighbours. Each level is kept as bytes, with an allowance for the rounding.
Rows are stored in order of the root, the one block of all bits, and searched outward from the query's own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bitprint.errors import ArgumentError
from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.bits import lowest_bit, prefetch
from bitprint.stats.inputs import check_whole, check_widths
from bitprint.stats.manhattan import LANES, byte_gap, row_gap

LEVELS = (3, 2, 1, 0)  # blocks of 2^level bits: 32, 64, 128 and 256 bytes for a profile of 256
SAMPLE = 8192  # profiles from which the blocks and the bytes' range are learnt
BYTE_RANGE = 0.999  # the share of sums that the bytes cover; clipping the rest only loosens the bound
BATCH = 2048  # profiles encoded at once, which stay in the cache
CHUNK = 4096  # rows sifted level by level before the best distance is brought up to date
LOOKAHEAD = 16  # candidates between asking for a row and reading it: about one trip to memory
CACHE_LINE = 64
PAGE = 4096  # the processor's own prefetching stops at the end of one
VERDICTS = 32  # rows whose verdicts are the bits of one number
ROUNDING = 1e-4  # relative allowance for single-precision sums


@dataclass(frozen=True, eq=False)
class _Level:
    """Signed block sums as bytes: `(profile @ blocks - low) / step`, clipped."""

    blocks: np.ndarray
    low: np.ndarray
    step: float

    def encode(self, profiles: np.ndarray) -> tuple[np.ndarray, float]:
        """The bytes, and the largest sum of rounding errors in any row, in steps."""
        exact = ((profiles @ self.blocks - self.low) / np.float32(self.step)).clip(0, 255)
        rounded = np.rint(exact)
        return rounded.astype(np.uint8), float(np.abs(exact - rounded).sum(axis=1).max())


class ProfileIndex:
    """Finds the profiles nearest to a query by Manhattan distance: a full scan's answer, at a fraction of its cost.

    >>> ProfileIndex([[0.1, 0.9], [0.5, 0.5], [0.9, 0.2]]).nearest([0.8, 0.2])[0]
    array([2])
    """

    def __init__(self, profiles: ArrayLike) -> None:
        self.profiles = _finite(profiles, 2)
        sample = self.profiles[:: -(-len(self.profiles) // SAMPLE)]
        covariance = np.atleast_2d(np.cov(sample, rowvar=False, bias=True))
        self._signs = np.copysign(1, np.linalg.eigh(covariance)[1][:, -1]).astype(np.float32)
        roots = self.profiles @ self._signs
        self._order = np.argsort(roots)
        self._fences = roots[self._order[np.r_[: len(roots) : CHUNK, -1]]]  # chunk k lies between fences k and k + 1
        self._levels = [_level(blocks, sample) for blocks in _learn_blocks(covariance)]
        self._codes = [_aligned(len(self.profiles), level.blocks.shape[1]) for level in self._levels]
        self._errors = np.zeros(len(LEVELS))
        for start in range(0, len(self.profiles), BATCH):
            batch = self.profiles[self._order[start : start + BATCH]]
            for at, level in enumerate(self._levels):
                self._codes[at][start : start + BATCH], error = level.encode(batch)
                self._errors[at] = max(self._errors[at], error)

    def __len__(self) -> int:
        return len(self.profiles)

    def nearest(self, profile: ArrayLike, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the `count` nearest profiles, and sum |p - p'| to each. Equals keep their order."""
        check_whole("count", count)
        query = _finite(profile, 1)
        check_widths(len(query), self.profiles.shape[1])
        codes, errors = zip(*(level.encode(query[None]) for level in self._levels), strict=True)
        scales = np.array([(1 + ROUNDING) / level.step for level in self._levels])
        rows, distances = np.zeros(min(count, len(self)), np.int64), np.full(min(count, len(self)), np.inf)
        root, slack = float(query @ self._signs), self._levels[-1].step + ROUNDING * float(np.abs(query).sum())
        bounds = np.maximum(self._fences[:-1] - root, root - self._fences[1:]).astype(np.float64) - slack
        levels = tuple(map(frozen, self._codes)), codes, scales, self._errors + errors + 1
        _search(
            np.argsort(bounds),
            bounds,
            *levels,
            frozen(self._order),
            frozen(self.profiles),
            frozen(query),
            rows,
            distances,
        )
        return rows, distances


def _finite(values: ArrayLike, dimensions: int) -> np.ndarray:
    try:
        array = np.ascontiguousarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"profiles must be a rectangular table of numbers: {error}") from None
    if array.ndim != dimensions or not array.size or not np.isfinite([array.min(), array.max()]).all():
        raise ArgumentError(f"expected finite numbers in {dimensions} dimensions, not these of shape {array.shape}")
    return array


def _learn_blocks(covariance: np.ndarray) -> list[np.ndarray]:
    """For each of LEVELS, an (n, blocks) matrix of 0 and +-1 with one entry in each row."""
    levels = [np.eye(len(covariance))]
    for _ in range(max(LEVELS)):
        levels.append(levels[-1] @ _pairing(levels[-1].T @ covariance @ levels[-1]))
    return [levels[level] for level in LEVELS]


def _pairing(covariance: np.ndarray) -> np.ndarray:
    """Join columns in pairs, first those that lose least of their spread by being added or subtracted."""
    width, variance = len(covariance), covariance.diagonal().clip(0)
    loss = np.add.outer(variance**0.5, variance**0.5) - np.sqrt(np.add.outer(variance, variance) + 2 * abs(covariance))
    firsts, seconds = np.triu_indices(width, 1)
    order = np.argsort(loss[firsts, seconds], kind="stable")
    joined, free, made = np.zeros((width, -(-width // 2))), set(range(width)), 0
    for first, second in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True):
        if first in free and second in free:
            joined[[first, second], made] = 1, np.copysign(1, covariance[first, second])
            free -= {first, second}
            made += 1
    joined[list(free), -1] = 1
    return joined


def _level(blocks: np.ndarray, sample: np.ndarray) -> _Level:
    blocks = np.pad(blocks, ((0, 0), (0, -blocks.shape[1] % LANES))).astype(np.float32)
    sums = sample @ blocks
    middle = sums.mean(axis=0)
    # The floor keeps a step well above the error of the sums themselves, even if every profile is the same.
    step = max(float(np.quantile(np.abs(sums - middle), BYTE_RANGE)) / 127, float(np.abs(sums).max()) / 1024) or 1.0
    return _Level(blocks, middle - np.float32(127 * step), step)


def _aligned(rows: int, width: int) -> np.ndarray:
    """An empty table of bytes that starts on a cache line, so that a short row never spans two."""
    spare = np.empty(rows * width + CACHE_LINE, np.uint8)
    return spare[-spare.ctypes.data % CACHE_LINE :][: rows * width].reshape(rows, width)


@inlined
def _code_gap(codes: np.ndarray, row: int, query: np.ndarray) -> int:
    total = byte_gap(codes, row * codes.shape[1], query, 0)
    for at in range(LANES, codes.shape[1], LANES):
        total += byte_gap(codes, row * codes.shape[1] + at, query, at)
    return total


@inlined
def _limit(distance: float, scale: float, allowance: float) -> int:
    """The largest gap in bytes that a row within `distance` can show."""
    return int(min(distance * scale + allowance, 2.0**62))


@inlined
def _sweep(codes: np.ndarray, query: np.ndarray, limit: int, start: int, stop: int, alive: np.ndarray) -> int:
    """List the rows from start to stop that are within the limit.

    Verdicts gather in a register: a branch on each would be mispredicted, and a store would hold up the next load.
    """
    kept = 0
    for first in range(start, stop, VERDICTS):
        within = 0
        if codes.shape[1] == LANES:  # profiles of 256 bits: the query stays in a register too
            for k in range(min(VERDICTS, stop - first)):
                prefetch(codes, (first + k) * LANES + PAGE)
                within |= (byte_gap(codes, (first + k) * LANES, query, 0) <= limit) << k
        else:
            for k in range(min(VERDICTS, stop - first)):
                within |= (_code_gap(codes, first + k, query) <= limit) << k
        while within:
            alive[kept] = first + lowest_bit(within)
            kept, within = kept + 1, within & (within - 1)
    return kept


@inlined
def _sift(codes: np.ndarray, query: np.ndarray, limit: int, alive: np.ndarray, count: int) -> int:
    """Keep those of the listed rows that are within the limit."""
    kept = 0
    for first in range(0, count, VERDICTS):
        within = 0
        for at in range(first, min(first + VERDICTS, count)):
            for offset in range(0, codes.shape[1], CACHE_LINE):
                prefetch(codes, alive[min(at + LOOKAHEAD, count - 1)] * codes.shape[1] + offset)
            within |= (_code_gap(codes, alive[at], query) <= limit) << (at - first)
        while within:
            alive[kept] = alive[first + lowest_bit(within)]
            kept, within = kept + 1, within & (within - 1)
    return kept


@inlined
def _offer(row: int, distance: float, rows: np.ndarray, distances: np.ndarray) -> None:
    """Put a row in its place among the best, if it has one."""
    at = len(rows)
    while at and (distance < distances[at - 1] or (distance == distances[at - 1] and row < rows[at - 1])):
        at -= 1
        if at + 1 < len(rows):
            rows[at + 1], distances[at + 1] = rows[at], distances[at]
        rows[at], distances[at] = row, distance


@kernel
def _search(
    chunks: np.ndarray,
    bounds: np.ndarray,
    tables: tuple[np.ndarray, ...],
    codes: tuple[np.ndarray, ...],
    scales: np.ndarray,
    allowances: np.ndarray,
    order: np.ndarray,
    profiles: np.ndarray,
    query: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Fill `rows` and `distances` with the nearest profiles, measuring only those that no level rules out."""
    alive = np.empty(CHUNK, np.int64)
    for chunk in chunks:
        if bounds[chunk] > distances[-1]:
            break
        start, limit = chunk * CHUNK, _limit(distances[-1], scales[0], allowances[0])
        count = _sweep(tables[0], codes[0], limit, start, min(start + CHUNK, len(profiles)), alive)
        for level in range(1, len(tables)):
            count = _sift(
                tables[level], codes[level], _limit(distances[-1], scales[level], allowances[level]), alive, count
            )
        for at in range(count):
            _offer(order[alive[at]], row_gap(profiles, order[alive[at]], query), rows, distances)
