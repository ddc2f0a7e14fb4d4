"""What the index knows of a descriptor besides its bits, in one 64-bit word.

From the top: 8 bits of Hamming distance (zero in the index; a search fills them in, so that neighbours sort by it),
28 of the reference's id, the point's x (8), y (8) and octave (6) on the reference's canvas, its angle (5), and whether
the reference is plain artwork (1).
"""

import math

import numpy as np

from bitprint.features.keypoints import CANVAS, OCTAVES, PLAIN
from bitprint.jit import i64, inlined

DISTANCE_SHIFT, OWNER_SHIFT = 56, 28
LARGEST_ID = (1 << 28) - 1
NO_NEIGHBOUR = np.uint64(255 << DISTANCE_SHIFT)  # owner 0, which no reference has


def distances_of(tags: np.ndarray) -> np.ndarray:
    """The Hamming distances of neighbours."""
    return (tags >> np.uint64(DISTANCE_SHIFT)).view(np.int64)


def owners_of(tags: np.ndarray) -> np.ndarray:
    """The reference ids of neighbours."""
    return tags.view(np.int64) >> OWNER_SHIFT & LARGEST_ID


@inlined
def make_tag(owner: int, stored_frame: int) -> int:
    """The tag of a point, from the four 16-bit fields in which a gallery stores its frame."""
    frame = i64(stored_frame)
    x, y, octave, angle = frame >> 8 & 255, frame >> 24 & 255, frame >> 42 & 63, frame >> 59 & 31
    return i64(owner) << OWNER_SHIFT | x << 20 | y << 12 | octave << 6 | angle << 1 | (frame & PLAIN > 0)


@inlined
def owner_of(tag: int) -> int:
    """A tag's reference id."""
    return i64(tag) >> OWNER_SHIFT & LARGEST_ID


@inlined
def distance_of(tag: int) -> int:
    """A neighbour's Hamming distance."""
    return i64(tag) >> DISTANCE_SHIFT & 255


@inlined
def background_of(neighbours: np.ndarray, i: int, farthest: int) -> int:
    """How near the bulk of the gallery comes to descriptor i: the distance of its last neighbour, up to `farthest`."""
    return min(distance_of(neighbours[i, neighbours.shape[1] - 1]), farthest)


@inlined
def frame_of(tag: int) -> tuple[float, float, float, float]:
    """A tag's x, y, octave and angle."""
    bits = i64(tag)
    x, y, octave = (bits >> 20 & 255) + 0.5, (bits >> 12 & 255) + 0.5, (bits >> 6 & 63) + 0.5
    return x * (CANVAS / 256), y * (CANVAS / 256), octave * (OCTAVES / 64), ((bits >> 1 & 31) + 0.5) * (math.tau / 32)


@inlined
def is_plain(tag: int) -> bool:
    """Whether a tag's reference is plain artwork."""
    return i64(tag) & 1 > 0
