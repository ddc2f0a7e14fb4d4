"""The nearest rows to a descriptor within a few runs of rows: the children of some nodes, or the postings of leaves.

`measure` writes the rows' distances to a buffer, one run after another, and `choose` picks the least from it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bitprint.jit import i64, inlined
from bitprint.jit.bits import lowest_bit, popcount, prefetch
from bitprint.jit.hamming import FARTHEST, LANES, ROWS, keep_least, mask_within, measure_rows, vacate
from bitprint.jit.lanes import WIDTH, larger, load, mask_above, shifted, smaller, splat, store

LENGTH = 2 * WIDTH  # the most runs that are read for a descriptor, and the most rows that are chosen
LONGEST_RUN = 1 << 12  # rows past this are not read
PADDING = 4 * ROWS  # words that must follow the last run, since rows are read 16 at a time
PLACE_BITS = 16  # a key is a distance above a place in the buffer; a float32 holds it exactly
LINE = 8  # words in a cache line


class Buffers(NamedTuple):
    """Attributes:
    distances: uint8, of all the runs' rows.
    least: uint8, the least distance in each lane.
    ends: float32, where each run ends in `distances`.
    keys: int32, of the chosen rows, nearest first.
    """

    distances: np.ndarray
    least: np.ndarray
    ends: np.ndarray
    keys: np.ndarray


def buffers() -> Buffers:
    """For one thread."""
    distances, least = np.empty(LENGTH * LONGEST_RUN + LANES, np.uint8), np.empty(LANES, np.uint8)
    return Buffers(distances, least, np.full(LENGTH, math.inf, np.float32), np.empty(LENGTH, np.int32))


@inlined
def span_of(starts: np.ndarray, run: int, rows: int) -> tuple[int, int]:
    """A run's first row and its length, within so many rows. Run -1 is empty."""
    first = min(i64(starts[max(run, 0)]), rows)
    return first, max(min(i64(starts[run + 1]), rows) - first, 0)


@inlined
def measure(
    words: np.ndarray, starts: np.ndarray, stride: int, width: int, runs: np.ndarray, i: int, query: Any, into: Buffers
) -> int:
    """Measure the rows of runs[i], and return how many there are.

    Run k starts at words[stride * starts[k]], with its rows of `width` words side by side. Memory sets the pace, so
    the next descriptor's runs are fetched while this one's are read.
    """
    count, rows, last = 0, (len(words) - PADDING) // stride, len(runs) - 1
    for k in range(runs.shape[1]):
        prefetch(starts, runs[min(i + 2, last), k])
        first, length = span_of(starts, runs[i, k], rows)
        ahead, ahead_length = span_of(starts, runs[min(i + 1, last), k], rows)
        length, fetched = min(length, LONGEST_RUN), stride * ahead
        end = fetched + (width * min(ahead_length, LONGEST_RUN) + LINE if ahead != first else 0)
        for row in range(0, length, ROWS):
            if fetched < end:
                for line in range(width * ROWS // LINE):
                    prefetch(words, fetched + LINE * line)
                fetched += width * ROWS
            measure_rows(words, stride * first + width * row, query, into.distances, count + row)
        for word in range(fetched, end, LINE):
            prefetch(words, word)
        count += length
        into.ends[k] = count
    vacate(into.distances, count)
    return count


@inlined
def choose(count: int, wanted: int, into: Buffers) -> int:
    """Put the keys of the `wanted` least of `count` distances in order. Returns how many there are."""
    vacate(into.least, 0)
    for at in range(0, count, LANES):
        keep_least(into.least, into.distances, at)
    limit = -1  # rises to the largest that too few lanes are within; few more rows than lanes are within the next
    for bit in range(7, -1, -1):
        limit += (popcount(mask_within(into.least, 0, limit + (1 << bit))) < wanted) << bit
    low = high = splat(math.inf)
    found = 0
    for at in range(0, count, LANES):
        near = mask_within(into.distances, at, min(limit + 1, FARTHEST))
        found += popcount(near)
        while near:
            place = at + lowest_bit(near)
            near &= near - 1
            key = splat(i64(into.distances[place]) << PLACE_BITS | place)  # inserted in order, with no branch
            high = smaller(high, larger(shifted(low, high), key))
            low = smaller(low, larger(shifted(splat(-1), low), key))
    store(into.keys, 0, smaller(low, 1 << 24))
    store(into.keys, WIDTH, smaller(high, 1 << 24))
    return min(found, wanted)


@inlined
def chosen(into: Buffers, rank: int) -> tuple[int, int, int]:
    """A chosen row's distance, which of the runs it is in, and its place in that run."""
    key = i64(into.keys[rank])
    place = key & (1 << PLACE_BITS) - 1
    run = popcount(mask_above(place + 1, load(into.ends, 0)) | mask_above(place + 1, load(into.ends, WIDTH)) << WIDTH)
    return key >> PLACE_BITS, run, place - (run > 0) * i64(into.ends[max(run - 1, 0)])
