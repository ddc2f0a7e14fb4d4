"""From a sighting's clues to its evidence, and from evidence to a p-value.

The evidence is the log odds that a sighting is real, as a sum of small decision trees. They are the same for every
gallery, and are made by benchmarks/fit_evidence.py. More support, agreement or uniqueness never lowers it.

The null model: a photo unrelated to every reference still yields chance sightings, from any reference and any pass.
The best of them is a maximum over many weak trials, so its evidence has a Gumbel law, whose tail is exponential. The
clues rank a pair among the gallery's own descriptors and include the gallery's size, so one law serves all sizes.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from bitprint.jit import frozen, kernel
from bitprint.verify.clues import Clues

# (trees, 2 ** (depth + 1), 2) float32, each a complete binary tree with its root at 1. An inner node is (clue,
# threshold), and a greater value goes to the right child; a leaf is (0, its share of the evidence).
TREES_FILE = Path(__file__).with_name("evidence.npy")
HOLLOW_SPREAD, HOLLOW_EXACTNESS, HOLLOW_AGREEMENT = 0.8, 0.7, 0.38  # with a third covered, half still agrees
DECIMALS = 3  # of the clues, here and in fitting, so that no tree turns on rounding noise
# The Gumbel law, set by the tail of absent pictures that the trees had not seen, for galleries of every size.
NULL_MODE, NULL_SCALE = -4.07, 0.77


def evidence_of(clues: Clues) -> float:
    """The log odds that a sighting with these clues is real."""
    evidence = _sum_trees(_trees(), np.array(clues).round(DECIMALS).astype(np.float32))
    return min(evidence, NULL_MODE) if is_hollow(clues) else evidence


def is_hollow(clues: Clues) -> bool:
    """Whether the pairs lie all round the reference and part of it agrees exactly, but most of it does not.

    That is another item on the same template, such as a card's frame, even if the gallery has no second one to show it.
    """
    all_round, exact = clues.spread > HOLLOW_SPREAD, clues.exactness > HOLLOW_EXACTNESS
    return all_round & exact & (clues.agreement < HOLLOW_AGREEMENT * clues.visible)


def p_value(evidence: float) -> float:
    """The chance that an unrelated photo's best sighting has this much evidence."""
    return -math.expm1(-math.exp((NULL_MODE - evidence) / NULL_SCALE))


@cache
def _trees() -> np.ndarray:
    return frozen(np.load(TREES_FILE))


@kernel
def _sum_trees(trees: np.ndarray, clues: np.ndarray) -> float:
    total = 0.0
    for tree in range(len(trees)):
        node = 1
        while 2 * node < trees.shape[1]:
            node = 2 * node + (clues[int(trees[tree, node, 0])] > trees[tree, node, 1])
        total += trees[tree, node, 1]
    return total
