"""The one type that every method shares: a picture as a set of binary descriptors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bitprint.errors import ArgumentError


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """s descriptors of n bits each and, when they come from a picture, where each was found.

    Attributes:
        packed: (s, ceil(n / 8)) uint8; bit i of a descriptor is bit i % 8 of byte i // 8, and spare bits are zero.
        bit_count: n.
        points: (s, 2) float32, (x, y) in the upright picture at its original size; None when unknown.
        scales: (s,) float32, the width in those pixels of the patch that each descriptor covers.
        angles: (s,) float32, radians, clockwise from the x axis.
        strengths: (s,) float32, larger where the picture has more contrast; comparable within one detector.
        size: the picture's (width, height).
        detector: "native", "orb", "brisk" or "akaze"; None for bits from elsewhere.

    >>> Description.from_bits([[1, 0, 1], [0, 0, 1]]).bits.mean(axis=0)
    array([0.5, 0. , 1. ])
    """

    packed: np.ndarray
    bit_count: int
    points: np.ndarray | None = None
    scales: np.ndarray | None = None
    angles: np.ndarray | None = None
    strengths: np.ndarray | None = None
    size: tuple[int, int] | None = None
    detector: str | None = None

    @classmethod
    def from_bits(cls, matrix: ArrayLike, points: ArrayLike | None = None) -> Self:
        """Wrap an s x n matrix of zeros and ones and, if known, each row's (x, y)."""
        try:
            bits = np.asarray(matrix)
            places = None if points is None else np.array(points, np.float32)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"bits and points must be rectangular tables of numbers: {error}") from None
        if bits.ndim != 2 or not bits.shape[1]:
            raise ArgumentError(f"bits must be a matrix with a row for each descriptor, not of shape {bits.shape}")
        if not ((bits == 0) | (bits == 1)).all():
            raise ArgumentError(
                "bits must be zeros and ones; unpack bytes with numpy.unpackbits(rows, axis=1, bitorder='little')"
            )
        if places is not None and (places.shape != (len(bits), 2) or not np.isfinite(places).all()):
            raise ArgumentError(f"points must be {len(bits)} finite (x, y) pairs, one for each row of bits")
        return cls(np.packbits(bits.astype(bool), axis=1, bitorder="little"), bits.shape[1], places)

    @property
    def bits(self) -> np.ndarray:
        """The (s, n) uint8 matrix of zeros and ones."""
        return np.unpackbits(self.packed, axis=1, count=self.bit_count, bitorder="little")

    def take(self, rows: np.ndarray | slice) -> Self:
        """The description of some of the rows, given as indices, a mask or a slice."""
        columns = {name: getattr(self, name) for name in ("packed", "points", "scales", "angles", "strengths")}
        return replace(self, **{name: values[rows] for name, values in columns.items() if values is not None})

    def __len__(self) -> int:
        return len(self.packed)

    def __repr__(self) -> str:
        return f"Description({len(self)} descriptors of {self.bit_count} bits, detector={self.detector!r})"
