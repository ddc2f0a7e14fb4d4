"""The nearest rows to a descriptor within a few runs of rows: the children of some nodes, or the postings of leaves.

Runs are read in blocks of 16 rows. `plan` lists a descriptor's blocks, `measure` writes their distances to a buffer,
and `choose` picks the least from it. Runs differ in length, so a loop over each would end in a mispredicted branch.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bitprint.jit import i64, inlined
from bitprint.jit.bits import lowest_bit, popcount, prefetch
from bitprint.jit.hamming import FARTHEST, LANES, ROWS, keep_least, mask_within, measure_rows, vacate
from bitprint.jit.lanes import WIDTH, larger, shifted, smaller, splat, store

LENGTH = 2 * WIDTH  # the most runs that are read for a descriptor, and the most rows that are chosen
LONGEST_RUN = 1 << 12  # rows past this are not read
PADDING = 4 * ROWS  # words that must follow the last run, since rows are read 16 at a time
PLACE_BITS = 16  # a key is a distance above a place in the buffer; a float32 holds it exactly
USUAL_BLOCKS = 12  # that are listed for a run whatever its length; few have more
MOST_BLOCKS = LENGTH * LONGEST_RUN // ROWS
LEAD = 4  # descriptors by which the first word of a run is fetched ahead
LINE = 8  # words in a cache line


class Buffers(NamedTuple):
    """Attributes:
    blocks: (2, n) int64, for even and for odd descriptors: how many blocks, then each one's run above its first row.
    distances: uint8, of the blocks' rows.
    least: uint8, the least distance in each lane.
    near: (n, 2) int64, a place in `distances`, and as bits which of the 64 from there on may be chosen.
    keys: int32, of the chosen rows, nearest first.
    """

    blocks: np.ndarray
    distances: np.ndarray
    least: np.ndarray
    near: np.ndarray
    keys: np.ndarray


def buffers() -> Buffers:
    """For one thread."""
    blocks, near = np.empty((2, 1 + MOST_BLOCKS + USUAL_BLOCKS), np.int64), np.empty((MOST_BLOCKS, 2), np.int64)
    distances, least = np.empty(MOST_BLOCKS * ROWS + LANES, np.uint8), np.empty(LANES, np.uint8)
    return Buffers(blocks, distances, least, near, np.empty(LENGTH, np.int32))


@inlined
def span_of(starts: np.ndarray, run: int, rows: int) -> tuple[int, int]:
    """A run's first row and its length, within so many rows. Run -1 is empty."""
    first = min(i64(starts[max(run, 0)]), rows)
    return first, max(min(i64(starts[run + 1]), rows) - first, 0)


@inlined
def plan(starts: np.ndarray, rows: int, runs: np.ndarray, i: int, into: Buffers) -> None:
    """List the blocks of runs[i]. Past the last descriptor there are none."""
    count = 0
    for k in range(runs.shape[1] if i < len(runs) else 0):
        run = i64(runs[i, k])
        blocks = (min(span_of(starts, run, rows)[1], LONGEST_RUN) + ROWS - 1) // ROWS
        for first in range(0, blocks, USUAL_BLOCKS):
            for step in range(USUAL_BLOCKS):
                into.blocks[i & 1, np.uint64(1 + count + first + step)] = (run << PLACE_BITS) + (first + step) * ROWS
        count += blocks
    into.blocks[i & 1, 0] = count


@inlined
def block_of(into: Buffers, i: int, number: int) -> tuple[int, int]:
    """The run that one of a descriptor's blocks is in, and the block's place in that run."""
    block = into.blocks[i & 1, np.uint64(1 + number)]
    return block >> PLACE_BITS, block & (1 << PLACE_BITS) - 1


@inlined
def measure(
    words: np.ndarray, starts: np.ndarray, stride: int, width: int, runs: np.ndarray, i: int, query: Any, into: Buffers
) -> int:
    """Measure the planned blocks of descriptor i, and plan the next. Returns how many distances there are.

    Run k starts at words[stride * starts[k]], with its rows of `width` words side by side. Memory sets the pace, so
    the next descriptor's blocks are fetched while this one's are read.
    """
    rows = (len(words) - PADDING) // stride
    for k in range(runs.shape[1]):  # the first read from a page is the slowest, since its address must be looked up
        prefetch(starts, runs[min(i + 2 * LEAD, len(runs) - 1), k])
        prefetch(words, stride * span_of(starts, runs[min(i + LEAD, len(runs) - 1), k], rows)[0])
    plan(starts, rows, runs, i + 1, into)
    count, coming = into.blocks[i & 1, 0], into.blocks[~i & 1, 0]
    for number in range(max(count, coming)):
        if number < coming and runs[i + 1, 0] != runs[i, 0]:  # at the root of a tree, all have the same
            run, place = block_of(into, i + 1, number)
            for word in range(0, width * ROWS + 1, LINE):
                prefetch(words, stride * i64(starts[np.uint64(run)]) + width * place + word)
        if number < count:
            run, place = block_of(into, i, number)
            first, length = span_of(starts, run, rows)
            measure_rows(words, stride * first + width * place, query, into.distances, number * ROWS)
            vacate(into.distances, number * ROWS + min(length - place, ROWS))
    return count * ROWS


@inlined
def _limit(count: int, wanted: int, into: Buffers) -> int:
    """The least distance that `wanted` lanes have a row within. Few more rows than that are within it."""
    vacate(into.least, 0)
    for at in range(0, count, LANES):
        keep_least(into.least, into.distances, at)
    limit = 0
    for bit in range(6, -1, -2):
        passed = 0
        for quarter in range(1, 4):
            passed += popcount(mask_within(into.least, 0, limit + (quarter << bit) - 1)) < wanted
        limit += passed << bit
    return min(limit, FARTHEST)


@inlined
def choose(count: int, wanted: int, into: Buffers) -> int:
    """Put the keys of the `wanted` least of `count` distances in order. Returns how many there are."""
    limit, found, listed = _limit(count, wanted, into), 0, 0
    for at in range(0, count, LANES):
        near = mask_within(into.distances, at, limit)
        into.near[np.uint64(listed), 0], into.near[np.uint64(listed), 1] = at, near
        found, listed = found + popcount(near), listed + (near != 0)
    low = high = splat(math.inf)
    listed = taken = 0
    for _ in range(found):
        near = into.near[np.uint64(listed), 1] & ~taken
        place, more = into.near[np.uint64(listed), 0] + lowest_bit(near), i64(near & near - 1 != 0)
        listed, taken = listed + 1 - more, (near ^ near - 1) & -more
        key = splat(i64(into.distances[np.uint64(place)]) << PLACE_BITS | place)  # inserted in order, with no branch
        high = smaller(high, larger(shifted(low, high), key))
        low = smaller(low, larger(shifted(splat(-1), low), key))
    store(into.keys, 0, smaller(low, 1 << 24))
    store(into.keys, WIDTH, smaller(high, 1 << 24))
    return min(found, wanted)


@inlined
def chosen(into: Buffers, i: int, rank: int) -> tuple[int, int, int]:
    """The distance of one of the rows that were chosen for descriptor i, its run, and its place in that run."""
    key = i64(into.keys[rank])
    number, row = divmod(key & (1 << PLACE_BITS) - 1, ROWS)
    run, place = block_of(into, i, number)
    return key >> PLACE_BITS, run, place + row
