"""The time to compare one query with one reference: by OpenCV's matcher, by our votes, and by profile. One thread."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from inputs import pick, seconds, show
from threadpoolctl import threadpool_limits

from bitprint import Description
from bitprint.classifiers import Describer, ProfileClassifier, VotingClassifier
from bitprint.stats.manhattan import manhattan


def opencv_votes(query: Description, references: list[Description]) -> list[int]:
    matcher, limit = cv2.BFMatcher(cv2.NORM_HAMMING), query.bit_count // 4
    return [sum(match.distance <= limit for match in matcher.match(query.packed, one.packed)) for one in references]


def measure(detector: str, paths: list[Path], queries: int) -> None:
    described = [one for one in Describer(detector, 500).transform(paths) if len(one)]
    asked, references = described[:queries], described[queries:]
    voting, profile = VotingClassifier().fit(references), ProfileClassifier().fit(references)
    if any(voting.votes(query).tolist() != opencv_votes(query, references) for query in asked):
        raise SystemExit("the votes differ from OpenCV's")
    signatures = {query: np.float32(profile.signature(query)) for query in asked}
    works = (
        lambda query: opencv_votes(query, references),
        voting.votes,
        lambda query: manhattan(profile.signatures_, signatures[query]),
        lambda query: profile.distances([query]),
    )
    peer, *ours = (
        1e6 * seconds(lambda work=work: list(map(work, asked)), 3) / queries / len(references) for work in works
    )
    show(detector, len(references), f"{peer:.0f}", *(f"{spent:.3g} ({peer / spent:,.1f}x)" for spent in ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--references", type=int, default=100)
    parser.add_argument("--queries", type=int, default=5)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    show("detector", "references", "BFMatcher, us", "VotingClassifier", "relevance", "with the query's profile")
    with threadpool_limits(1):
        for detector in ("native", "orb", "brisk", "akaze"):
            measure(detector, pick(given.folders, given.references + given.queries), given.queries)


if __name__ == "__main__":
    main()
