"""Classifiers that treat a reference's bits as random variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from bitprint import stats
from bitprint.classifiers.base import Classifier
from bitprint.errors import ArgumentError
from bitprint.features import Description
from bitprint.stats.inputs import TIE, check_choice

BATCH = 128  # references whose values of lambda stay in the cache together


@dataclass(repr=False, eq=False, kw_only=True)
class CriterionClassifier(Classifier):
    """Least median of the criterion lambda, which is 1 for equal descriptions.

    Attributes:
        threshold: name the nearest only if half of its values are at most this: one number, or one for each label.
            Values depend on the descriptor count, and the paper's 1.05 and 1.1 accept nearly any picture.
        form: lambda for each of the "bits", for the popcounts of "blocks", or for a "single" share of ones.
        block: bits in a block, for that form.
    """

    threshold: float | Mapping[Any, float] | None = None
    form: Literal["bits", "blocks", "single"] = "bits"
    block: int = 8

    def _learn(self, references: Sequence[Description]) -> None:
        check_choice("form", self.form, ("bits", "blocks", "single"))
        for label in self.classes_.tolist() if self.threshold is not None else ():
            if not isinstance(limit := self._limit(label), Real) or not float(limit) >= 1:
                raise ArgumentError(f"the threshold for {label!r} must be a number, 1 or more, not {limit!r}")
        self.means_, self.variances_ = map(np.array, zip(*map(self._moments, references), strict=True))

    def _measure(self, query: Description) -> np.ndarray:
        moments = self._moments(query)
        parts = (slice(start, start + BATCH) for start in range(0, len(self.means_), BATCH))
        values = (stats.criterion(self.means_[part], self.variances_[part], *moments) for part in parts)
        return np.concatenate([stats.median_criterion(batch) for batch in values])

    def _names(self, label: Any, distance: float) -> bool:
        return self.threshold is None or bool(distance <= self._limit(label) + TIE)

    def _limit(self, label: Any) -> Any:
        return self.threshold.get(label) if isinstance(self.threshold, Mapping) else self.threshold

    def _moments(self, description: Description) -> tuple[np.ndarray, np.ndarray]:
        if self.form == "single":
            return stats.single_moments(description)
        if self.form == "blocks":
            return stats.block_moments(description, self.block)
        p = stats.smoothed_profile(description)
        return p, p * (1 - p)


@dataclass(repr=False, eq=False, kw_only=True)
class LikelihoodClassifier(Classifier):
    """Greatest likelihood under independent bits. The distance is minus `stats.log_likelihood`, divided by n."""

    def _learn(self, references: Sequence[Description]) -> None:
        self.slopes_, self.offsets_ = map(np.array, zip(*map(stats.log_odds, references), strict=True))

    def _measure(self, query: Description) -> np.ndarray:
        return -(self.slopes_ @ stats.column_profile(query) + self.offsets_) / query.bit_count
