"""The folders that the benchmarks read.

DATA holds labelled sets, each with `references/` (a file, or a folder of views, for each label), `queries/` and
`truth.csv` (`query,labels`; labels parted by spaces, and none when no reference is shown), and `unrelated/` photos.
POOLS holds folders of further pictures, which fill a gallery or stand for absent items.

Items are split once, by a hash of their names, into those that `training` may fit on and those that are only scored.
"""

import argparse
import hashlib
import os
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from bitprint import Gallery
from bitprint.images import find_pictures
from bitprint.tables import read_table

CARDS = "ygo"  # how the names of trading cards start
FITTED_POOL = slice(10_000, 29_000)  # the pool pictures that may be fitted on; benchmarks take theirs from either end
POOL_ORDER = ("film", "yugioh", "game", "tv")  # the order before the seeded shuffle, so that galleries are reproducible


class Query(NamedTuple):
    """A photo, as a path or a file's bytes, and the labels that are right for it."""

    kind: str
    truth: frozenset[str]
    photo: Path | bytes

    def read(self) -> bytes:
        return self.photo if isinstance(self.photo, bytes) else self.photo.read_bytes()

    def is_right(self, label: str | None) -> bool:
        """An item that is in two sets is right under either's label."""
        return label is not None and item_of(label) in map(item_of, self.truth)

    @property
    def is_fitted(self) -> bool:
        """Whether it may be fitted on: all its items may be, or it shows none and its own name falls that way."""
        return all(map(is_fitted, self.truth or [f"{self.kind}:{Path(self.photo).stem}"]))


@dataclass
class Data:
    folder: Path
    pools: Path | None = None
    overlaps: Path | None = None

    @cached_property
    def pool(self) -> list[Path]:
        """The pools' pictures in a fixed random order, less those that show a labelled item."""
        shown = {row["file"] for row in read_table(self.overlaps, ["file"])} if self.overlaps else set()
        folders = sorted(self.pools.iterdir()) if self.pools else []
        folders.sort(key=lambda folder: [word in folder.name for word in POOL_ORDER], reverse=True)
        files = [path for folder in folders for path in sorted(folder.iterdir()) if path.name not in shown]
        random.Random(0).shuffle(files)
        return files

    @cached_property
    def unrelated(self) -> list[Path]:
        return find_pictures(self.folder / "unrelated")

    def references(self, size: int = 0) -> list[tuple[str, Path]]:
        """(label, file) for every set's references, and then pool pictures until there are `size`."""
        found = []
        for folder in sorted(self.folder.glob("*/references")):
            for path in find_pictures(folder):
                found.append((f"{folder.parent.name}:{path.stem if path.parent == folder else path.parent.name}", path))
        return found + [(pool_label(path), path) for path in self.pool[: max(0, size - len(found))]]

    def queries(self) -> list[Query]:
        """Every set's photos, and then the unrelated ones."""
        found = []
        for truth in sorted(self.folder.glob("*/truth.csv")):
            name = truth.parent.name
            for row in read_table(truth, ["query", "labels"]):
                labels = frozenset(f"{name}:{label}" for label in row["labels"].split())
                found.append(Query(name, labels, truth.parent / "queries" / row["query"]))
        return found + [Query("unrelated", frozenset(), path) for path in self.unrelated]


@cache
def _same_items() -> dict[str, str]:
    rows = read_table(Path(__file__).with_name("same_items.csv"), ["label", "same_as"])
    return {row["label"]: row["same_as"] for row in rows}


def item_of(label: str) -> str:
    """One name for an item that several sets have."""
    return _same_items().get(label, label)


def is_fitted(label: str) -> bool:
    """Whether an item is in the half that may be fitted on."""
    return hashlib.sha256(item_of(label).encode()).digest()[0] % 2 == 0


def pool_label(path: Path) -> str:
    return f"{path.parent.name}:{path.stem}"


def parse(description: str | None, more: Callable[[argparse.ArgumentParser], Any] = bool) -> tuple[Data, Any]:
    """The command line that the benchmarks share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pools", type=Path)
    parser.add_argument("--overlaps", type=Path, help="a CSV whose `file` column names pool pictures to leave out")
    parser.add_argument("--size", type=int, default=10_000, help="references in the gallery, if the pools allow")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep that gallery between runs")
    more(parser)
    options = parser.parse_args()
    return Data(options.data, options.pools, options.overlaps), options


def gallery_of(references: Iterable[tuple[str, Any]], path: Path | None = None) -> Gallery:
    """A gallery of (label, picture). One that is kept at `path` is only brought up to date."""
    gallery, listed = Gallery(path), list(references)
    gallery.add_many([picture for _, picture in listed], [label for label, _ in listed], channels="rgb")
    return gallery


def recognised(queries: list[Query], labels: list[str | None]) -> dict[str, float]:
    """The percentage of each set's labelled photos that got a right label, and the mean of the sets."""
    hits: dict[str, list[bool]] = {}
    for query, label in zip(queries, labels, strict=True):
        if query.truth:
            hits.setdefault(query.kind, []).append(query.is_right(label))
    shares = {kind: 100 * float(np.mean(right)) for kind, right in hits.items()}
    return {kind: round(share, 1) for kind, share in {**shares, "mean": np.mean(list(shares.values())).item()}.items()}


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """What a call returns, and its milliseconds."""
    start = time.perf_counter()
    return call(*arguments), 1000 * (time.perf_counter() - start)


def use_cores(count: int) -> None:
    """Keep this process, and those that it starts, to some cores. It needs Linux."""
    os.sched_setaffinity(0, range(max(0, (os.cpu_count() or 1) - count), os.cpu_count() or 1))
    cv2.setNumThreads(1)
