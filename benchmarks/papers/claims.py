"""The papers' smaller claims, each with its paper's detector and count, on a folder of pictures."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from inputs import pick, show

from bitprint import describe, distortions, stats
from bitprint.evaluation import evaluate
from bitprint.images import load


def spread(name: str, values: list[float]) -> None:
    show(name, "median {1:.3f}, 5% to 95%: {0:.3f} to {2:.3f}".format(*np.quantile(values, [0.05, 0.5, 0.95])))


def accuracy(
    name: str, pictures: list[np.ndarray], method: str, spoil: dict, group: int = 3, **settings: object
) -> None:
    run = evaluate(
        pictures, method=method, settings={"paper": True, **settings}, distortions=spoil, group=group, studies=False
    )
    show(name, ", ".join(f"{row['level']}: {row['accuracy']:.2f}" for row in run.tables["accuracy"]))


def aggregate(pictures: list[np.ndarray]) -> None:
    accuracy("column profile, 3 references, by degrees", pictures, "profile", {"rotation": [30]}, detector="brisk")
    accuracy("row profile, 3 references, by degrees", pictures, "rows", {"rotation": [30]})
    pairs = [(describe(one, "brisk"), describe(distortions.turn(one, 30), "brisk")) for one in pictures]
    for test in (stats.paired_t_test, stats.two_sample_t_test):
        show(
            f"{test.__name__} rejects a turned copy", f"{np.mean([test(*pair).p_value <= 0.05 for pair in pairs]):.0%}"
        )


def hierarchical(pictures: list[np.ndarray]) -> None:
    pairs = list(pairwise(stats.column_profile(describe(one, "orb", 100)) for one in pictures))
    spread("relevance, block 1", [stats.relevance(p, q) for p, q in pairs])
    spread("relevance, block 8", [stats.relevance(p, q, 8) for p, q in pairs])
    for step in (2, 4):
        spread(
            f"1 bit in {step}, over all bits",
            [stats.relevance(p, q, thin=step) / stats.relevance(p, q) for p, q in pairs],
        )


def central(pictures: list[np.ndarray]) -> None:
    full = [one for pixels in pictures if len(one := describe(pixels, "brisk", 176)) == 176]
    centres = list(map(stats.find_centre, full))
    for kind in ("refit", "initial"):
        votes = [
            stats.centre_votes(c.refined[None], [c.radius(kind)], one)[0] for c, one in zip(centres, full, strict=True)
        ]
        spread(f"own votes of 176, {kind} radius", votes)
    spread("plain centre distance", [stats.profile_distance(a.plain, b.plain) for a, b in pairwise(centres)])
    spread("refined centre distance", [stats.profile_distance(a.refined, b.refined) for a, b in pairwise(centres)])
    accuracy("centre votes, 3 references, by degrees", pictures, "centre", {"rotation": [0, 30]})
    accuracy("criterion, 3 references, by impulse share", pictures, "criterion", {"impulse": [0.1, 0.7]})
    orb = [describe(one, "orb") for one in pictures]
    medians = np.array([stats.median_criterion(stats.bit_criterion(a, b)) for a, b in pairwise(orb)])
    for threshold in (1.006, 1.05, 1.1):
        show(f"different pictures equivalent at {threshold}", f"{np.mean(medians <= threshold):.0%}")
    spread("share of bits that differ by the Z-test", [stats.significant_bits(a, b) / 256 for a, b in pairwise(orb)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pictures", type=int, default=200)
    given = parser.parse_args()
    pictures = [load(path).grey() for path in pick(given.folders, given.pictures)]
    for claims in (aggregate, hierarchical, central):
        claims(pictures)


if __name__ == "__main__":
    main()
