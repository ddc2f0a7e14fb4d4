"""Every classifier at its defaults, naming the nearest: accuracy on distorted copies, and time once described."""

import argparse
from pathlib import Path

import numpy as np
from inputs import pick, seconds, show

from bitprint import distortions
from bitprint.classifiers import METHODS, Describer
from bitprint.images import load

SPOILS = {
    "sigma 70": lambda pixels, rng: distortions.gaussian_noise(pixels, 70, rng),
    "impulse 0.3": lambda pixels, rng: distortions.impulse_noise(pixels, 0.3, rng),
    "turned, 0.8 scale": lambda pixels, _: distortions.turn(pixels, 30, 0.8),
    "quarter covered": lambda pixels, rng: distortions.occlude(pixels, 0.25, rng),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--references", type=int, default=1000)
    parser.add_argument("--queries", type=int, default=100)
    given = parser.parse_args()
    paths, rng = pick(given.folders, given.references), np.random.default_rng(0)
    references, pictures = Describer().transform(paths), [load(path).grey() for path in paths[: given.queries]]
    queries = [Describer().transform([spoil(pixels, rng) for pixels in pictures]) for spoil in SPOILS.values()]
    show("method", *SPOILS, "fit, ms", "query, ms")
    for name, kind in METHODS.items():
        classifier = kind().fit(references, on_error=print)
        scores = [f"{classifier.score(spoilt, range(len(spoilt))):.2f}" for spoilt in queries]
        fit = seconds(lambda kind=kind: kind().fit(references, on_error=print), 1)
        query = seconds(lambda classifier=classifier: classifier.rank(queries[0][0], top=1), 9)
        show(name, *scores, f"{1000 * fit:.0f}", f"{1000 * query:.2g}")


if __name__ == "__main__":
    main()
