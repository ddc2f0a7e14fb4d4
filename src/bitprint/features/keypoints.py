"""Native descriptions in the form that search and verification read, and that a gallery stores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from bitprint.jit import frozen
from bitprint.jit.lanes import WIDTH

X, Y, OCTAVE, ANGLE = range(4)  # the columns of `Keypoints.frames`
SIZE, COSINE, SINE = 2, 3, 4  # the rows of `Keypoints.columns`, after X and Y
CANVAS = 256  # a reference's points are measured on a canvas whose longer side is this long
OCTAVES = 8  # a reference's patches are 1 to 2^8 canvas units wide
STORED_UNITS = np.array([CANVAS, CANVAS, OCTAVES, math.tau], np.float32) / 2**16  # of the four uint16 in storage
STORED_BYTES = 40  # for each point: 32 of bits, then its frame
# The two lowest bits of a stored x: whether the index takes the point, and whether the reference is plain artwork.
INDEXED, PLAIN = 1, 2


@dataclass(frozen=True)
class Keypoints:
    """Points with 256-bit descriptors.

    Attributes:
        words: (n, 4 or more) uint64: the bits and then, in a photo, their weights.
        frames: (n, 4) float32: x and y from the picture's top-left edge, log2 of the patch's width, and its angle.
    """

    words: np.ndarray
    frames: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "words", frozen(self.words))
        object.__setattr__(self, "frames", frozen(self.frames))

    @cached_property
    def columns(self) -> np.ndarray:
        """(5, n + 8) float32: x, y, the patch's width, and the angle's cosine and sine; then zeros, for kernels."""
        columns, (x, y, octave, angle) = np.zeros((5, len(self) + WIDTH), np.float32), self.frames.T.copy()
        columns[:, :-WIDTH] = x, y, np.exp2(octave), np.cos(angle), np.sin(angle)
        return frozen(columns)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        rows = _stored_rows(data)
        return cls(rows, rows.view(np.uint16)[:, 16:] * STORED_UNITS)

    def to_bytes(self, indexed: int | None = None, plain: bool = False) -> bytes:
        """A reference's points, which must be on its canvas, in order of angle. The index takes the first `indexed`."""
        units = np.rint(self.frames / STORED_UNITS).astype(np.int64)
        units[:, ANGLE] &= 2**16 - 1
        frames = units.clip(0, 2**16 - 1).astype(np.uint16)
        frames[:, X] = frames[:, X] & ~np.uint16(INDEXED | PLAIN) | PLAIN * plain
        frames[:indexed, X] |= INDEXED
        rows = np.hstack([self.words[:, :4], frames.view(np.uint64)])
        return rows[np.argsort(frames[:, ANGLE], kind="stable")].tobytes()

    def take(self, rows: np.ndarray | slice) -> Self:
        """Some of the points, given as indices, a mask or a slice."""
        return type(self)(self.words[rows], self.frames[rows])

    def scaled(self, factor: float) -> Self:
        """With all lengths multiplied."""
        frames = self.frames * np.array([factor, factor, 1, 1], np.float32)
        frames[:, OCTAVE] += math.log2(factor)
        return type(self)(self.words, frames)

    def joined(self, other: Self) -> Self:
        """These points and then the other's."""
        return type(self)(np.concatenate([self.words, other.words]), np.concatenate([self.frames, other.frames]))

    def carried(self, homography: np.ndarray, size: tuple[float, float]) -> Self:
        """The points as they lie once a homography is applied, less those that then fall off a picture of `size`."""
        if not len(self):
            return self

        def moved(dx: np.ndarray | float, dy: np.ndarray | float) -> np.ndarray:
            places = self.frames[:, :2].astype(float) + np.stack([dx, dy], -1)
            return cv2.perspectiveTransform(places[None], homography)[0] @ [1, 1j]

        cos, sin, place = np.cos(self.frames[:, ANGLE]), np.sin(self.frames[:, ANGLE]), moved(0.0, 0.0)
        across, along = moved(cos, sin) - place, moved(-sin, cos) - place  # a gradient stays normal to its edge
        octave = self.frames[:, OCTAVE] + np.log2(abs((across.conj() * along).imag) + 1e-12) / 2
        frames = np.stack([place.real, place.imag, octave, np.angle(along) - math.pi / 2], 1).astype(np.float32)
        kept = ((frames[:, :2] > 0) & (frames[:, :2] < size)).all(1)
        return type(self)(self.words[kept], frames[kept])

    def __len__(self) -> int:
        return len(self.words)


def indexed_rows(references: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Those of some references' stored points that the index takes, as (n, 5) uint64, and how many each one has."""
    rows = _stored_rows(b"".join(references))
    (indexed,) = (rows[:, 4] & np.uint64(INDEXED)).nonzero()
    ends = np.cumsum([0, *map(len, references)]) // STORED_BYTES
    return rows.take(indexed, axis=0), np.diff(indexed.searchsorted(ends))


def _stored_rows(data: bytes) -> np.ndarray:
    """(n, 5) uint64, without a copy: four words of bits, then the frame as four uint16."""
    return np.frombuffer(data, np.uint64).reshape(-1, STORED_BYTES // 8)
