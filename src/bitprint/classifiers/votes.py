"""Classifiers in which each descriptor of the query votes. The distance is the share that does not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from bitprint import stats
from bitprint.classifiers.base import Classifier
from bitprint.features import Description
from bitprint.matrices import Item
from bitprint.stats.centres import Radius
from bitprint.stats.inputs import check_choice
from bitprint.stats.voting import DescriptorSets

BATCH_ENTRIES = 1 << 22  # descriptor-to-centre distances that are held at once


class VoteClassifier(Classifier):
    """A subclass counts the votes. A picture that casts none gets no answer."""

    def votes(self, item: Item) -> np.ndarray:
        """The picture's votes for each reference, in the order in which they were fitted."""
        query = self._query(item)
        return self._count(query) if len(query) else np.zeros(len(self.references_), np.int64)

    def _count(self, query: Description) -> np.ndarray:
        raise NotImplementedError

    def _measure(self, query: Description) -> np.ndarray:
        return 1 - self._count(query) / len(query)

    def _names(self, label: Any, distance: float) -> bool:
        return bool(distance < 1)


@dataclass(repr=False, eq=False, kw_only=True)
class CentreClassifier(VoteClassifier):
    """Votes for each reference's refined centre. It is the weakest method: it often misses the references themselves.

    Attributes:
        vote: "threshold" counts a descriptor for every centre within its radius; "competitive" for its nearest centre
            alone; "bounded" for its nearest, if within the radius; "weighted" is "threshold" with more weight on the
            bits in which the centres differ.
        radius: "refit" gives the paper's table of votes, "initial" follows its prose.
        share: the part of a reference's descriptors that its radius takes in.
    """

    PAPER: ClassVar[Mapping[str, Any]] = {"detector": "brisk", "count": 176}

    vote: Literal["threshold", "competitive", "bounded", "weighted"] = "threshold"
    radius: Radius = "refit"
    share: float = 0.5

    def _learn(self, references: Sequence[Description]) -> None:
        check_choice("vote", self.vote, ("threshold", "competitive", "bounded", "weighted"))
        centres = [stats.find_centre(reference, self.share) for reference in references]
        self.weights_ = stats.bit_weights(centres) if self.vote == "weighted" else None
        if self.weights_ is not None:
            centres = [stats.find_centre(reference, self.share, self.weights_) for reference in references]
        self.centres_ = np.array([centre.refined for centre in centres])
        self.radii_ = np.array([centre.radius(self.radius) for centre in centres])

    def _count(self, query: Description) -> np.ndarray:
        radii = np.full_like(self.radii_, np.inf) if self.vote == "competitive" else self.radii_
        alone, batch = self.vote in ("competitive", "bounded"), max(1, BATCH_ENTRIES // len(radii))
        parts = (query.take(slice(start, start + batch)) for start in range(0, len(query), batch))
        return np.sum([stats.centre_votes(self.centres_, radii, part, alone, self.weights_) for part in parts], axis=0)


@dataclass(repr=False, eq=False, kw_only=True)
class VotingClassifier(VoteClassifier):
    """The baseline: a descriptor votes for each reference that has one like it.

    Attributes:
        limit: the most bits in which the two may differ; by default a quarter.
        competitive: vote only for the reference with the nearest descriptor of all.
    """

    limit: int | None = None
    competitive: bool = False

    def _learn(self, references: Sequence[Description]) -> None:
        self.sets_ = DescriptorSets(references)
        self._count(references[0].take(slice(1)))  # a bad limit is refused now, not at the first query

    def _count(self, query: Description) -> np.ndarray:
        return self.sets_.votes(query, self.limit, self.competitive)
