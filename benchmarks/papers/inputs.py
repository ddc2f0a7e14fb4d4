"""What the benchmarks of the papers' methods share."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bitprint.images import find_pictures


def pick(folders: list[Path], count: int, seed: int = 0) -> list[Path]:
    """Up to `count` of the pictures below the folders, in a seeded order."""
    paths = [path for folder in folders for path in find_pictures(folder)]
    return [paths[at] for at in np.random.default_rng(seed).permutation(len(paths))[:count]]


def seconds(work: Callable[[], object], runs: int = 5) -> float:
    """The median time of a call, after one that warms it up."""
    work()
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def show(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
