"""A hierarchy of centres. Each centre is the bitwise majority of the descriptors below it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitprint.jit import frozen, i64, kernel
from bitprint.jit.bits import row256
from bitprint.model import settings
from bitprint.parallel import ordered_map
from bitprint.search.scan import LONGEST_RUN, PADDING, Buffers, buffers, choose, chosen, measure, plan

WORDS = 4  # of a centre
FLAT, WIDEST = 256, 1000  # the most leaves that need one level, and children of a node that need no third


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered level by level: the root is 0, and the leaves come last.

    Attributes:
        centres: uint64, four words for each node but the root, and then PADDING.
        starts: uint32; the children of inner node k have centres starts[k] up to starts[k + 1].
    """

    centres: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, families: Sequence[np.ndarray]) -> Self:
        """From the (n, 4) uint64 centres of each inner node's children, the root's first."""
        centres = np.concatenate([*(family.ravel() for family in families), np.zeros(PADDING, np.uint64)])
        return cls(frozen(centres), frozen(np.cumsum([0, *map(len, families)]), np.uint32))

    @classmethod
    def fit(cls, sample: np.ndarray, population: int, index: settings.Index) -> Self:
        """Cluster a (n, 4) uint64 sample of `population` descriptors. The same sample gives the same tree."""
        leaves = max(1.0, population / index.leaf_size)
        depth = 1 if leaves <= FLAT else 2 if leaves <= WIDEST**2 else 3
        sample = sample if len(sample) else np.zeros((1, 4), np.uint64)
        leaves_a_row = leaves / len(sample)
        groups, families = [sample], []
        for below in reversed(range(depth)):
            jobs = [
                (rows, (len(rows) * leaves_a_row * index.fan**below) ** (1 / (below + 1)), below) for rows in groups
            ]
            groups = []
            for found, members in ordered_map(lambda job: _split(*job, index), jobs):
                families.append(found)
                groups += members
        return cls.of(families)

    @classmethod
    def from_words(cls, words: np.ndarray) -> Self:
        """View what `to_words` made."""
        centres, starts = np.split(words[:-1], [int(words[-1])])
        return cls(frozen(centres), frozen(starts, np.uint32))

    def to_words(self) -> np.ndarray:
        """The tree as one uint64 array."""
        return np.concatenate([self.centres, self.starts, np.array([len(self.centres)], np.uint64)])

    @property
    def leaf_count(self) -> int:
        """How many leaves there are."""
        return int(self.starts[-1]) - len(self.starts) + 2

    def descend(self, words: np.ndarray, beam: int, probes: int) -> np.ndarray:
        """(n, probes) int32: each row's nearest leaves, found by following its `beam` nearest nodes. -1 fills gaps."""
        nodes, inner, first = np.zeros((len(words), 1), np.int32), len(self.starts) - 1, 0
        while first < inner:
            first = int(self.starts[first]) + 1
            parents, nodes = nodes, np.empty((len(words), beam if first < inner else probes), np.int32)
            offset = 1 if first < inner else 1 - inner
            _nearest_children(self.centres, self.starts, frozen(words), parents, offset, buffers(), nodes)
        return nodes


def _split(rows: np.ndarray, share: float, below: int, index: settings.Index) -> tuple[np.ndarray, list[np.ndarray]]:
    """k-majority clustering: about `share` centres and, if there are levels `below`, each one's rows."""
    count, rng = min(max(1, round(share)), LONGEST_RUN), np.random.default_rng(len(rows))
    seen = frozen(rows[rng.choice(len(rows), min(len(rows), count * index.sample_a_centre), replace=False)])
    centres = seen[:count].copy()
    for _ in range(index.rounds):
        _move_centres(seen, _nearest(centres, seen), np.zeros((len(centres), 256), np.int32), centres)
    if not below:
        return centres, []
    owner = _nearest(centres, rows)
    used, sizes = np.unique(owner, return_counts=True)
    return centres[used], np.split(rows[np.argsort(owner, kind="stable")], np.cumsum(sizes)[:-1])


def _nearest(centres: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return Tree.of([centres]).descend(rows, 1, 1).ravel()


@kernel
def _move_centres(rows: np.ndarray, owner: np.ndarray, balance: np.ndarray, centres: np.ndarray) -> None:
    """Set each bit of each centre to its rows' majority; on a tie it stays."""
    for i in range(len(rows)):
        for word in range(4):
            bits, tally = i64(rows[i, word]), balance[owner[i], 64 * word : 64 * word + 64]
            for k in range(64):
                tally[k] += 2 * (bits >> k & 1) - 1
    for centre in range(len(centres)):
        for word in range(4):
            old, new = i64(centres[centre, word]), 0
            for k in range(64):
                new |= i64(balance[centre, 64 * word + k] + (old >> k & 1) > 0) << k
            centres[centre, word] = new


@kernel
def _nearest_children(
    centres: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    parents: np.ndarray,
    offset: int,
    scratch: Buffers,
    children: np.ndarray,
) -> None:
    """Fill each row of `children` with the places of the nearest centres under its parents, plus `offset`."""
    plan(starts, (len(centres) - PADDING) // WORDS, parents, 0, scratch)
    for i in range(len(words)):
        count = measure(centres, starts, WORDS, WORDS, parents, i, row256(words, i), scratch)
        found = choose(count, children.shape[1], scratch)
        for rank in range(found):
            _, parent, place = chosen(scratch, i, rank)
            children[i, rank] = starts[parent] + place + offset
        for rank in range(found, children.shape[1]):
            children[i, rank] = -1
