"""A test of "same distribution" that keeps each descriptor whole, and neighbouring descriptors together."""

import numpy as np

from bitprint.features import Description
from bitprint.stats.inputs import TIE, Bits, check_whole, comparable
from bitprint.stats.significance import Significance

GRID = 8  # cells along the longer side: wider than most patches, which overlap and so share their bits
MAX_PERMUTATIONS = 10_000_000
BATCH_ENTRIES = 1 << 22  # entries of the shuffled membership matrix that are held at once


def permutation_test(first: Bits, second: Bits, permutations: int = 999, seed: int = 0) -> Significance:
    """How often D1 is as large when the descriptors are dealt out afresh between the two descriptions.

    When both know their points, whole cells of the picture are dealt, since one corner is found again at several
    scales. The least p-value is 1 / (permutations + 1). A small one does not mean another object: noise is enough.
    """
    check_whole("permutations", permutations, high=MAX_PERMUTATIONS)
    check_whole("seed", seed, low=0)
    a, b = comparable(first, second)
    by_cell = a.points is not None and b.points is not None
    own, other = _units(a, by_cell), _units(b, by_cell)
    units = np.concatenate([own, other])
    membership = np.arange(len(units)) < len(own)
    observed = float(_distances(membership[None], units)[0])
    rng, batch, as_large = np.random.default_rng(seed), max(1, BATCH_ENTRIES // max(units.shape)), 0
    for done in range(0, permutations, batch):
        dealt = rng.permuted(np.tile(membership, (min(batch, permutations - done), 1)), axis=1)
        as_large += int(np.count_nonzero(_distances(dealt, units) >= observed - TIE))
    return Significance(observed, (as_large + 1) / (permutations + 1))


def _units(description: Description, by_cell: bool) -> np.ndarray:
    """A row for each thing that is dealt: its n column counts, then its number of descriptors."""
    rows = np.column_stack([description.bits, np.ones(len(description), np.float32)])
    if not by_cell or description.points is None:
        return rows
    places = description.points - description.points.min(axis=0)
    cells = np.minimum(places / (places.max() or 1) * GRID, GRID - 1).astype(np.intp) @ [1, GRID]
    return (np.unique(cells)[:, None] == cells).astype(np.float32) @ rows


def _distances(membership: np.ndarray, units: np.ndarray) -> np.ndarray:
    """D1 between the units that each row of `membership` picks and the rest. Whole numbers are exact in float32."""
    picked = (membership.astype(np.float32) @ units).astype(np.float64)
    rest = units.sum(axis=0, dtype=np.float64) - picked
    return np.abs(picked[:, :-1] / picked[:, -1:] - rest[:, :-1] / rest[:, -1:]).mean(axis=1)
