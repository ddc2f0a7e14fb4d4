"""The exact nearest profile among a million, beside FAISS's flat Manhattan index. One thread each.

Each real picture gives its whole profile, and the profiles of random windows that hold at least a third of its points.
Half of the queries are noisy, turned copies of those pictures; the others are pictures that were left out.
"""

import argparse
import time
from pathlib import Path

import faiss
import numpy as np
from inputs import pick, show

from bitprint import Description, distortions, stats
from bitprint.classifiers import Describer
from bitprint.images import load
from bitprint.stats.manhattan import manhattan
from bitprint.stats.nearest import ProfileIndex


def window_profiles(description: Description, count: int, rng: np.random.Generator) -> np.ndarray:
    """The whole profile, then count - 1 of the points nearest to a random place."""
    places = rng.uniform(0, description.size, (count, 1, 2))
    ranks = np.abs(description.points - places).max(axis=2).argsort(axis=1).argsort(axis=1)
    inside = (ranks < rng.uniform(1 / 3, 1, (count, 1)) * len(description)).astype(np.float32)
    inside[0] = 1
    return inside @ description.bits / inside.sum(axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--detector", default="native")
    parser.add_argument("--pictures", type=int, default=10_000)
    parser.add_argument("--profiles", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=100)
    given = parser.parse_args()
    rng, describe, half = np.random.default_rng(0), Describer(given.detector), given.queries // 2
    paths = pick(given.folders, given.pictures + half)
    described = [description for description in describe.transform(paths[half:]) if len(description)]
    each = -(-given.profiles // len(described))
    profiles = rng.permutation(np.concatenate([window_profiles(one, each, rng) for one in described])[: given.profiles])
    copies = [
        distortions.gaussian_noise(distortions.turn(load(path).grey(), 15, 0.9), 20, rng)
        for path in paths[half:][:half]
    ]
    queries = np.float32([stats.column_profile(one) for one in describe.transform(copies + paths[:half])])

    started = time.perf_counter()
    index = ProfileIndex(profiles)
    print(f"{len(index):,} profiles of {len(described):,} pictures, indexed in {time.perf_counter() - started:.1f} s")
    faiss.omp_set_num_threads(1)
    flat = faiss.IndexFlat(profiles.shape[1], faiss.METRIC_L1)
    flat.add(profiles)
    searches = {
        "FAISS IndexFlat": lambda query: flat.search(query[None], 1)[0][0, 0],
        "our plain scan": lambda query: manhattan(profiles, query).min(),
        "ProfileIndex": lambda query: index.nearest(query)[1][0],
    }
    show("search", "ms, copies", "ms, absent", "ms, mean", "times faster", "same distance as FAISS")
    results = {}
    for name, search in searches.items():
        search(queries[0])
        times, found = np.empty(len(queries)), np.empty(len(queries))
        for at, query in enumerate(queries):
            started = time.perf_counter()
            found[at] = search(query)
            times[at] = 1000 * (time.perf_counter() - started)
        results[name] = times.mean(), found
        peer_time, peer_found = results["FAISS IndexFlat"]
        same = f"{np.isclose(found, peer_found, rtol=1e-5).sum()} of {len(found)}"
        show(name, times[:half].mean(), times[half:].mean(), times.mean(), peer_time / times.mean(), same)


if __name__ == "__main__":
    main()
