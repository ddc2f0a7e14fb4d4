"""The 16 smallest of a stream of keys, kept sorted in two vector registers.

A key is a float32 that holds three whole numbers exactly: a Hamming distance, then which of several runs of rows the
row is in, then its place in that run.
"""

from typing import Any

import numpy as np

from bitprint.jit import i64, inlined
from bitprint.jit.lanes import WIDTH, larger, last, load, shifted, smaller, splat, store, where_above

LENGTH = 2 * WIDTH
LONGEST_RUN = 1 << 12
VACANT = (1 << 24) - 1
PLACES = np.arange(LENGTH, dtype=np.float32)


@inlined
def start(length: int) -> tuple[Any, Any]:
    """An empty list. One that is shorter than LENGTH has its first places held by keys that nothing can beat."""
    held = LENGTH - length
    return where_above(held, load(PLACES, 0), -1, VACANT), where_above(held, load(PLACES, WIDTH), -1, VACANT)


@inlined
def admit(low: Any, high: Any, distance: int, run: int, place: int) -> tuple[Any, Any, int]:
    """Insert a key, with no branch. Returns the list, and the distance that a row must now be under to enter."""
    key = splat(distance << 16 | run << 12 | place)
    high = smaller(high, larger(shifted(low, high), key))
    low = smaller(low, larger(shifted(splat(-1), low), key))
    return low, high, i64(last(high)) >> 16


@inlined
def finish(low: Any, high: Any, keys: np.ndarray) -> None:
    """Write the list to an int32 array of LENGTH."""
    store(keys, 0, low)
    store(keys, WIDTH, high)


@inlined
def parts(key: int) -> tuple[int, int, int]:
    """A key's distance, run and place."""
    return key >> 16, key >> 12 & 15, key & LONGEST_RUN - 1
