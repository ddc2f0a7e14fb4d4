"""Drawn inputs for the benchmarks that measure only time."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from bitprint import synthetic
from bitprint.images import encode_jpeg

COVERS = 60

cover, ground = cache(synthetic.artwork), cache(synthetic.clutter)


def collage(seed: int) -> bytes:
    """A 360 x 480 JPEG of pieces of the covers, which is quicker to make than another cover."""
    rng = np.random.default_rng(seed)

    def tile() -> np.ndarray:
        top, left = rng.integers(360), rng.integers(240)
        return np.rot90(cover(int(rng.integers(COVERS)))[top : top + 120, left : left + 120], rng.integers(4))

    return encode_jpeg(np.vstack([np.hstack([tile() for _ in range(3)]) for _ in range(4)]))


def with_copies(number: int) -> bytes:
    """A collection that starts with 20 pairs of copies."""
    return encode_jpeg(cover(number // 2), 70 + number % 2 * 20) if number < 40 else collage(number)


def photo(seed: int, centres: list[int], height: int) -> np.ndarray:
    """1024 x 768, with cover `seed` and those after it in a row."""
    poses = [synthetic.pose(seed + x, (360, 480), (x, 384), height) for x in centres]
    placed = [(cover((seed + k) % COVERS), corners) for k, corners in enumerate(poses)]
    return synthetic.photograph(seed, synthetic.scene(ground(0), placed))


def write_folder(folder: Path, make: Callable[[int], bytes], count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:05}.jpg").write_bytes(make(number))
    return folder
