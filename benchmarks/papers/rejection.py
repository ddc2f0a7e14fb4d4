"""How many pictures that show no reference are given a label, and how many distorted copies keep theirs.

Strangers are other pictures of the references' own folder, which is the hard case, and those of --unrelated.
"""

import argparse
from pathlib import Path

import numpy as np
from inputs import pick, show

from bitprint import distortions
from bitprint.classifiers import METHODS, make_classifier
from bitprint.images import load

STRANGERS, PAIRS, COPIES = 300, 5, 50


def measure(folder: Path, method: str, paper: bool, unrelated: list[Path]) -> None:
    paths, rng = pick([folder], 200 + STRANGERS), np.random.default_rng(0)
    many = min(200, len(paths) * 2 // 3)
    large = make_classifier(method, paper, reject=True).fit(paths[:many], on_error=print)
    small = [make_classifier(method, paper, reject=True).fit(paths[2 * k : 2 * k + 2]) for k in range(PAIRS)]
    strangers, others = paths[many:], unrelated
    cells = []
    for classifiers, queries in ((small, strangers), ([large], strangers), ([small[0], large], others)):
        answers = [label for classifier in classifiers for label in classifier.predict(queries)]
        cells.append(f"{sum(label is not None for label in answers)} of {len(answers):,}")
    pixels = [load(path).grey() for path in paths[: min(many, COPIES)]]
    for spoil in (lambda one: distortions.gaussian_noise(one, 30, rng), lambda one: distortions.turn(one, 30, 0.8)):
        cells.append(f"{large.score(map(spoil, pixels), range(len(pixels))):.2f}")
    show(folder.name if folder.name != "references" else folder.parent.name, method, many, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--unrelated", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["profile"])
    parser.add_argument("--paper", action="store_true")
    given = parser.parse_args()
    show("folder", "method", "many", "labelled: 2 references", "many", "unrelated", "right: sigma 30", "turned")
    for folder in given.folders:
        for method in given.methods:
            measure(folder, method, given.paper, pick([given.unrelated], 200))


if __name__ == "__main__":
    main()
