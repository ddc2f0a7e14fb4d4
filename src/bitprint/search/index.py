"""One unchanging view of a gallery's descriptors, for any number of threads to search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitprint.search.scan import LENGTH
from bitprint.search.segment import Segment
from bitprint.search.tags import NO_NEIGHBOUR
from bitprint.search.tree import Tree


@dataclass(frozen=True)
class Index:
    """Segments that share a tree, and `alive`, a bool for each reference id."""

    tree: Tree
    segments: tuple[Segment, ...]
    alive: np.ndarray

    def neighbours(self, words: np.ndarray, probes: int, beam: int, allowed: np.ndarray | None = None) -> np.ndarray:
        """(n, 16) tags of each weighted descriptor's nearest postings in its `probes` nearest leaves, in order.

        On each level above them as many nodes are followed, up to `beam`. `allowed`, a bool for each id, takes the
        place of `alive`.
        """
        if not self.segments:
            return np.full((len(words), LENGTH), NO_NEIGHBOUR)
        leaves = self.tree.descend(words, min(beam, probes), probes)
        ids = self.alive if allowed is None else allowed
        return nearest_of([segment.search(words, leaves, ids) for segment in self.segments])


def nearest_of(lists: Sequence[np.ndarray]) -> np.ndarray:
    """Join the neighbours that several segments, or shards, found for the same descriptors."""
    return lists[0] if len(lists) == 1 else np.sort(np.concatenate(lists, axis=1))[:, :LENGTH].copy()
