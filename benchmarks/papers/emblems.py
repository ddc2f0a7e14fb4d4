"""The noise experiment of the paper on hierarchical features: top-1 by profile distance alone."""

import argparse
from pathlib import Path
from statistics import fmean

from inputs import show

from bitprint import distortions
from bitprint.evaluation import Distortion, evaluate

TURN = Distortion("turn at 0.8 scale", lambda pixels, degrees, _: distortions.turn(pixels, degrees, 0.8), (30,))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emblems", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--group", type=int, help="by default, all compete")
    parser.add_argument("--sigmas", type=int, nargs="+", default=range(0, 101, 10))
    parser.add_argument("--paper", type=int, metavar="COUNT", help="the paper's recipe: ORB with this many points")
    parser.add_argument("--plain", action="store_true", help="without whitening")
    given = parser.parse_args()
    settings = {"paper": True, "count": given.paper, "trim": False} if given.paper else {}
    settings |= {"whiten": False} if given.plain else {}
    spoil = [Distortion("sigma", distortions.gaussian_noise, tuple(given.sigmas)), TURN]
    runs = [
        evaluate(given.emblems, settings=settings, distortions=spoil, group=given.group, seed=seed, studies=False)
        for seed in range(given.seeds)
    ]
    show("distortion", "level", "mean", "worst seed")
    for rows in zip(*(run.tables["accuracy"] for run in runs), strict=True):
        scores = [row["accuracy"] for row in rows]
        show(rows[0]["distortion"], rows[0]["level"], fmean(scores), min(scores))


if __name__ == "__main__":
    main()
