"""Classifiers that keep one vector of each picture, and compare by Manhattan distance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bitprint import stats
from bitprint.classifiers.base import Classifier
from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.stats.inputs import TIE
from bitprint.stats.manhattan import manhattan
from bitprint.stats.nearest import ProfileIndex

MAX_SIGNATURE_BYTES = 8_000_000_000
INDEX_FROM = 20_000  # references; a scan of fewer takes under a millisecond
INDEX_COUNT = 256  # the index keeps its best in a sorted list, which suits only a few
WHITENING_REFERENCES = 64  # their descriptors outnumber the bits many times over
# Noise makes small, faint keypoints on blank ground. These powers of a keypoint's strength and size mute them.
STRENGTH_POWER, SIZE_POWER = 2, 0.5


class SignatureClassifier(Classifier):
    """A subclass gives `signature`, scaled so that the sum of absolute differences is its distance."""

    def signature(self, description: Description) -> np.ndarray:
        """The vector that stands for a description."""
        raise NotImplementedError

    def _learn(self, references: Sequence[Description]) -> None:
        width = len(self.signature(references[0]))
        if 4 * width * len(references) > MAX_SIGNATURE_BYTES:
            raise ArgumentError(f"the signatures are over the limit of {MAX_SIGNATURE_BYTES // 10**9} GB; lower block")
        self.signatures_ = np.fromiter(map(self.signature, references), (np.float32, (width,)), len(references))

    def _measure(self, query: Description) -> np.ndarray:
        return manhattan(self.signatures_, self.signature(query))


@dataclass(repr=False, eq=False, kw_only=True)
class ProfileClassifier(SignatureClassifier):
    """Nearest column profile. Unweighted and unwhitened, the distance is `stats.relevance`.

    Attributes:
        block: bits summed into each entry; larger is faster and coarser.
        thin: keep every `thin`-th bit.
        keep: keep only this many bits, those that best tell the references apart.
        weighted: count each descriptor by its keypoint's strength and size, where those are known.
        whiten: undo the correlation between bits, and give each profile unit length.
            Both are on by default for the native detector, and off for the papers' detectors and for bare bits.
    """

    block: int = 1
    thin: int = 1
    keep: int | None = None
    weighted: bool | None = None
    whiten: bool | None = None

    def signature(self, description: Description) -> np.ndarray:
        """The profile's block sums, after weighting, choice of bits and whitening."""
        profile = stats.column_profile(description, _weights(description) if self.weighted_ else None)[self.bits_]
        if self.whitening_ is not None:
            profile = self.whitening_ @ (profile - 0.5)
            profile *= np.sqrt(len(profile)) / 2 / max(TIE, np.linalg.norm(profile))  # distances stay within 0..1
        return stats.block_sums(profile, self.block) / len(profile)

    def _learn(self, references: Sequence[Description]) -> None:
        native = references[0].detector == "native"
        bits = (
            np.arange(references[0].bit_count) if self.keep is None else stats.informative_bits(references, self.keep)
        )
        self.bits_ = stats.thinned(np.sort(bits), self.thin).astype(np.intp)
        self.weighted_ = native if self.weighted is None else self.weighted
        self.whitening_ = (
            _whitening(references, self.bits_) if (native if self.whiten is None else self.whiten) else None
        )
        super()._learn(references)
        self.index_ = ProfileIndex(self.signatures_) if len(references) >= INDEX_FROM else None

    def _nearest(self, query: Description, count: int) -> tuple[np.ndarray, np.ndarray]:
        if self.index_ is None or count > INDEX_COUNT:
            return super()._nearest(query, count)
        return self.index_.nearest(self.signature(query), count)


@dataclass(repr=False, eq=False, kw_only=True)
class RowProfileClassifier(SignatureClassifier):
    """Nearest sorted row profile: `stats.row_distance`.

    Attributes:
        block: count the ones in each block of this many bits, rather than in the whole descriptor.
    """

    PAPER: ClassVar[Mapping[str, Any]] = {"detector": "brisk", "count": 500}

    block: int | None = None

    def signature(self, description: Description) -> np.ndarray:
        """See `stats.row_signature`."""
        return stats.row_signature(description, self.block)


@dataclass(repr=False, eq=False, kw_only=True)
class BlockHistogramClassifier(SignatureClassifier):
    """Nearest block value histograms: `stats.histogram_distance`.

    Attributes:
        block: bits read as one number, up to 16.
    """

    block: int = 8

    def signature(self, description: Description) -> np.ndarray:
        """See `stats.histogram_signature`."""
        return stats.histogram_signature(description, self.block)


def _weights(description: Description) -> np.ndarray | None:
    if description.strengths is None or description.scales is None or not description.strengths.any():
        return None
    return np.abs(description.strengths, dtype=np.float64) ** STRENGTH_POWER * description.scales**SIZE_POWER


def _whitening(references: Sequence[Description], bits: np.ndarray) -> np.ndarray:
    """(C + its mean variance) ^ -1/2, for the covariance C of single descriptors, which even one reference shows."""
    sample = references[:: -(-len(references) // WHITENING_REFERENCES)]
    rows = np.concatenate([description.bits for description in sample])[:, bits].astype(np.float32)
    rows -= rows.mean(axis=0)
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64) / len(rows))
    return axes / np.sqrt(variances + variances.mean() + TIE) @ axes.T
