"""How often each test rejects at a nominal 5%: on two halves of one picture's descriptors, on copies, on strangers."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from inputs import pick, show

from bitprint import Description, describe, distortions, stats
from bitprint.images import load

CELL = 32  # pixels
TESTS = {
    "paired t": stats.paired_t_test,
    "two-sample t": stats.two_sample_t_test,
    "Friedman": lambda a, b: stats.friedman_test([a, b]),
    "permuting descriptors": lambda a, b: stats.permutation_test(a.bits, b.bits, 199),
    "permuting cells": lambda a, b: stats.permutation_test(a, b, 199),
}


def halves(description: Description, by_cell: bool, rng: np.random.Generator) -> tuple[Description, Description]:
    """Dealt at random one by one or, so that neighbours stay together as in two real pictures, by small cells."""
    units = np.arange(len(description))
    if by_cell:
        units = np.unique((description.points + rng.uniform(0, CELL, 2)) // CELL @ [1, 10_000], return_inverse=True)[1]
    first = rng.permutation(units.max() + 1)[units] % 2 == 0
    return description.take(first), description.take(~first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pictures", type=int, default=200)
    parser.add_argument("--splits", type=int, default=3)
    given = parser.parse_args()
    rng, pictures = np.random.default_rng(0), [load(path).grey() for path in pick(given.folders, given.pictures)]
    show("detector", "pairs", *TESTS)
    for detector in ("native", "orb", "brisk"):
        usable = [(pixels, one) for pixels in pictures if len(one := describe(pixels, detector)) >= 100]
        clean = [one for _, one in usable]
        kinds = {
            "halves, by descriptor": [halves(one, False, rng) for one in clean * given.splits],
            "halves, by cell": [halves(one, True, rng) for one in clean * given.splits],
            "sigma 30 copy": [(one, describe(distortions.gaussian_noise(p, 30, rng), detector)) for p, one in usable],
            "different pictures": list(pairwise(clean)),
        }
        for name, pairs in kinds.items():
            rates = (np.mean([test(*pair).p_value <= 0.05 for pair in pairs]) for test in TESTS.values())
            show(detector, f"{name} ({len(pairs)})", *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main()
