"""A hierarchy of centres. Each centre is the bitwise majority of the descriptors below it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bitprint.jit import frozen, i64, inlined, kernel
from bitprint.jit.bits import lowest_bit, popcount
from bitprint.jit.blocks import BLOCK, block_distances, fill_row, mask_within
from bitprint.model import settings
from bitprint.parallel import ordered_map
from bitprint.search.shortlist import LENGTH, LONGEST_RUN, VACANT, admit, finish, parts, start

WIDEST = 1000  # children of a node; past this, one more level is cheaper


@dataclass(frozen=True)
class Tree:
    """Nodes level by level, the root first and the leaves last.

    Attributes:
        blocks: (n, 32, 32) uint8, the centres as `block_distances` reads them; each node's children start a block.
        children: (inner nodes + 1, 2) int64, the number of each node's first child and of the block it is in.
    """

    blocks: np.ndarray
    children: np.ndarray

    @classmethod
    def of(cls, families: Sequence[np.ndarray]) -> Self:
        """From the (n, 4) uint64 centres of each inner node's children, the root's first."""
        steps = np.array([(1, 0)] + [(len(family), -(-len(family) // BLOCK)) for family in families], np.int64)
        children = steps.cumsum(axis=0)
        rows = np.zeros((children[-1, 1] * BLOCK, 4), np.uint64)
        for family, block in zip(families, children[:-1, 1], strict=True):
            rows[block * BLOCK : block * BLOCK + len(family)] = family
        return cls(frozen(rows.view(np.uint8).reshape(-1, BLOCK, BLOCK).swapaxes(1, 2)), frozen(children))

    @classmethod
    def fit(cls, sample: np.ndarray, population: int, index: settings.Index) -> Self:
        """Cluster a (n, 4) uint64 sample of `population` descriptors. The same sample gives the same tree."""
        leaves = max(1.0, population / index.leaf_size)
        depth = 1 if leaves <= 4 * BLOCK else 2 if leaves <= WIDEST**2 else 3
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
        blocks, children = np.split(words[:-1], [int(words[-1]) * BLOCK * 4])
        return cls(
            frozen(blocks.view(np.uint8).reshape(-1, BLOCK, BLOCK)), frozen(children.view(np.int64).reshape(-1, 2))
        )

    def to_words(self) -> np.ndarray:
        """The tree as one uint64 array."""
        parts = self.blocks, self.children, np.array([len(self.blocks)], np.int64)
        return np.concatenate([part.ravel().view(np.uint64) for part in parts])

    @property
    def leaf_count(self) -> int:
        """How many leaves there are."""
        return int(self.children[-1, 0]) - len(self.children) + 1

    def descend(self, words: np.ndarray, beam: int = 1, probes: int = 1) -> np.ndarray:
        """(n, probes) int32: each row's nearest leaves, found by following its `beam` nearest nodes. -1 fills gaps."""
        leaves = np.empty((len(words), probes), np.int32)
        distances = np.empty((1 + beam * LONGEST_RUN // BLOCK, BLOCK), np.uint8)
        scratch = np.empty((BLOCK, BLOCK), np.uint8), distances, np.empty(LENGTH, np.int32), np.empty((2, LENGTH), int)
        _descend(self.blocks, self.children, frozen(words).view(np.uint8), beam, *scratch, leaves)
        return leaves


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
    return Tree.of([centres]).descend(rows).ravel()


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


@inlined
def _measure(blocks: np.ndarray, children: np.ndarray, nodes: np.ndarray, query: np.ndarray, out: np.ndarray) -> None:
    """The distances to the nodes' children, in rows 1 on of `out`; in row 0, the least of each lane."""
    fill_row(out, 0, 255)
    row = 1
    for node in nodes:
        left = children[node + 1, 0] - children[node, 0]
        for block in range(children[node, 1], children[node + 1, 1]):
            block_distances(blocks, block, query, min(left, BLOCK), out, row)
            row, left = row + 1, left - BLOCK


@inlined
def _choose(children: np.ndarray, nodes: np.ndarray, distances: np.ndarray, length: int, keys: np.ndarray) -> None:
    """The keys of the `length` nearest children. As many lanes hold a distance under `limit`, so few more do."""
    limit = -1  # the largest that too few lanes are within
    for bit in range(7, -1, -1):
        limit += (popcount(mask_within(distances, 0, limit + (1 << bit))) < length) << bit
    (low, high), row = start(length), 1
    for run, node in enumerate(nodes):
        for first in range(0, children[node + 1, 0] - children[node, 0], BLOCK):
            found = mask_within(distances, row, min(limit + 1, 255))
            found &= (1 << min(children[node + 1, 0] - children[node, 0] - first, BLOCK)) - 1
            while found:
                lane = lowest_bit(found)
                found &= found - 1
                low, high, _ = admit(low, high, min(i64(distances[row, lane]), 254), run, first + lane)
            row += 1
    finish(low, high, keys)


@kernel
def _descend(
    blocks: np.ndarray,
    children: np.ndarray,
    descriptors: np.ndarray,
    beam: int,
    query: np.ndarray,
    distances: np.ndarray,
    keys: np.ndarray,
    nodes: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """The two rows of `nodes` take turns to hold the nodes being followed."""
    inner = len(children) - 1
    for i in range(len(descriptors)):
        for k in range(BLOCK):
            fill_row(query, k, descriptors[i, k])
        nodes[0, 0], side, followed = 0, 0, 1
        while nodes[side, 0] < inner:
            length = beam if children[nodes[side, 0], 0] < inner else leaves.shape[1]
            _measure(blocks, children, nodes[side, :followed], query, distances)
            _choose(children, nodes[side, :followed], distances, length, keys)
            followed = 0
            for k in range(LENGTH - length, LENGTH):
                if keys[k] != VACANT:
                    _, run, place = parts(keys[k])
                    nodes[1 - side, followed] = children[nodes[side, run], 0] + place
                    followed += 1
            side = 1 - side
        for k in range(leaves.shape[1]):
            leaves[i, k] = nodes[side, k] - inner if k < followed else -1
