"""A catalogue of a fixed set of prepared pictures, with no database behind it."""

import math
from collections.abc import Iterable

import numpy as np

from bitprint.features.keypoints import Keypoints, indexed_rows
from bitprint.model import Model
from bitprint.recognition.catalogue import Selection
from bitprint.recognition.preparing import Prepared
from bitprint.results import Reference
from bitprint.search import Index, Segment, Tree
from bitprint.verify.entry import Entry


class MemoryCatalogue:
    """Of (label, prepared picture) pairs. Their ids count from 1."""

    def __init__(self, references: Iterable[tuple[str, Prepared]], model: Model) -> None:
        self.model, self._references = model, dict(enumerate(references, 1))
        points = [(number, prepared.points) for number, (_, prepared) in self._references.items()]
        words = indexed_rows([data for _, data in points])[0][:, :4]
        tree = Tree.fit(words[:: model.index.leaf_size // model.index.sample_a_leaf].copy(), len(words), model.index)
        self._index = Index(
            tree, (Segment.build(tree, points, model.index.filing_beam),), np.arange(len(points) + 1) > 0
        )
        extents = (math.sqrt(math.prod(prepared.size)) for _, prepared in self._references.values())
        self.smallest_extent = min(extents, default=math.inf)

    def __len__(self) -> int:
        return len(self._references)

    def neighbours(
        self, words: np.ndarray, probes: int, among: Selection | None = None, without: frozenset[int] = frozenset()
    ) -> np.ndarray:
        allowed = self._index.alive.copy()
        if among:
            allowed[1:] = [among.admits(label, {}) for label, _ in self._references.values()]
        allowed[list(without)] = False
        return self._index.neighbours(words, probes, self.model.index, allowed)

    def entries(self, ids: list[int]) -> list[Entry]:
        return [self._entry(number, *self._references[number]) for number in ids]

    @staticmethod
    def _entry(number: int, label: str, prepared: Prepared) -> Entry:
        reference = Reference(number, label, {}, prepared.quality, prepared.reasons, prepared.size)
        points = Keypoints.from_bytes(prepared.points)
        return Entry(reference, points, prepared.order_known, prepared.thumbnail, lambda: prepared.jpeg)
