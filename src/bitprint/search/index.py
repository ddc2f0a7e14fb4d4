"""One unchanging view of a gallery's descriptors, for any number of threads to search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitprint.model import settings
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

    def neighbours(
        self, words: np.ndarray, probes: int, tuned: settings.Index, allowed: np.ndarray | None = None
    ) -> np.ndarray:
        """(n, 16) tags of each weighted descriptor's nearest postings in its `probes` nearest leaves, in order.

        A large tree has finer leaves, so more of them are read. `allowed`, a bool for each id, replaces `alive`.
        """
        if not self.segments:
            return np.full((len(words), LENGTH), NO_NEIGHBOUR)
        growth = max(self.tree.leaf_count / tuned.usual_leaves, 1) ** tuned.probe_growth
        beam, probes = (min(round(count * growth), LENGTH) for count in (min(probes, tuned.beam), probes))
        leaves = self.tree.descend(words, beam, probes)
        ids = self.alive if allowed is None else allowed
        return nearest_of([segment.search(words, leaves, ids) for segment in self.segments])


def nearest_of(lists: Sequence[np.ndarray]) -> np.ndarray:
    """Join the neighbours that several segments, or shards, found for the same descriptors."""
    return lists[0] if len(lists) == 1 else np.sort(np.concatenate(lists, axis=1))[:, :LENGTH].copy()
