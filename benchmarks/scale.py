"""A stored gallery at scale: time, accuracy, memory and disk; growth one add at a time; two cores; kills; crowds.

Give `--keep` a folder for the galleries. Past the pools' own pictures, they are filled with mosaics of four pool
pictures' mirrored quarters, each different. Prints a line of JSON for each part. It needs Linux.
"""

import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sets import Data, gallery_of, parse, recognised, timed, use_cores

from bitprint import Gallery
from bitprint.images import load, resize

TILE = (160, 240)


def mosaics(pool: list[Path], first: int, end: int) -> Iterator[np.ndarray]:
    """Crops of pool pictures, mirrored and stretched at random, so that they match neither those nor each other."""

    @lru_cache(8)
    def pixels(number: int) -> np.ndarray:
        return load(pool[number % len(pool)]).rgb((320, 480))

    for number in range(first, end):
        rng, tiles = np.random.default_rng(number), []
        for source in range(4):
            width, height = rng.integers((90, 130), (300, 400))
            x, y = rng.integers((320 - width, 480 - height))
            tile = cv2.flip(resize(pixels(number // 8 * 4 + source)[y : y + height, x : x + width], TILE), 1)
            tiles.append(~tile if number % 2 else tile)
        yield np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])


def stored(data: Data, keep: Path, size: int) -> Path:
    """The gallery of that size, made or completed."""
    path, real = keep / str(size), data.references(size)
    with Gallery(path) as gallery:
        if len(gallery) < size - 50:
            gallery.add_many([picture for _, picture in real], [label for label, _ in real])
            done = len(real) + gallery.find("mosaic")[0]
            gallery.add_many(mosaics(data.pool, done, size), [f"mosaic{k}" for k in range(done, size)], channels="rgb")
    return path


def answering(data: Data, path: Path) -> dict[str, Any]:
    """Run in a fresh process, so that its memory is that of answering alone."""
    use_cores(1)
    queries = data.queries()
    gallery, opening = timed(lambda: (opened := Gallery(path), opened.catalogue())[0])
    gallery.recognize(queries[0].photo)
    results, ms = zip(*(timed(gallery.recognize, query.read()) for query in queries), strict=True)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    index = sum(file.stat().st_size for file in (path / "index").iterdir())
    return {
        "references": len(gallery),
        "recognised": recognised(queries, [result.best and result.best.label for result in results])["mean"],
        "unrelated accepted": sum(r.tied > 0 for q, r in zip(queries, results, strict=True) if q.kind == "unrelated"),
        "median ms": round(np.median(ms), 1),
        "open ms": round(opening),
        "RssAnon MB": int(status["RssAnon"].split()[0]) // 1000,
        "index kB": round(index / len(gallery) / 1000, 1),
        "disk kB": round(gallery.info()["bytes"] / len(gallery) / 1000, 1),
    }


def apart(calls: list[tuple]) -> list[Any]:
    """Each call in a process of its own, all at once."""
    with ProcessPoolExecutor(len(calls), multiprocessing.get_context("spawn")) as pool:
        return [future.result() for future in [pool.submit(*call) for call in calls]]


def sizes(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    for count in (size, 10 * size):
        yield apart([(answering, data, stored(data, keep, count))])[0]


def changes(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    """One add or remove and then a query, in the larger gallery; and the whole command."""
    path, photo = stored(data, keep, 10 * size), next(q.photo for q in data.queries() if q.kind == "dvd-covers")
    command = [sys.executable, "-m", "bitprint", "recognize", path, photo]
    runs = [timed(lambda: subprocess.run(command, check=True, capture_output=True))[1] for _ in range(7)]
    with Gallery(path) as gallery:
        gallery.recognize(photo)
        fresh = data.unrelated[:60]
        adds = [timed(lambda p=p: (gallery.add(p, p.name), gallery.recognize(photo)))[1] for p in fresh]
        removes = [timed(lambda p=p: (gallery.remove(p.name), gallery.recognize(photo)))[1] for p in fresh]
    medians = {"add ms": adds, "remove ms": removes, "command ms": runs}
    yield {name: round(np.median(times)) for name, times in medians.items()}


def growth(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    """To be set beside the first line of `sizes`."""
    with Gallery(keep / f"grown-{size}") as gallery:
        for label, picture in data.references(size):
            gallery.add_many([picture], [label])
    yield apart([(answering, data, keep / f"grown-{size}")])[0]


def bulk(data: Data, path: Path, cores: set[int]) -> tuple[float, float]:
    """Pictures added, and photos recognised, in a second."""
    os.sched_setaffinity(0, cores)
    references, photos = data.references(2000), [query.photo for query in data.queries()]
    with Gallery(path, read_only=True) as gallery:
        list(gallery.recognize_many(photos[:20]))
        gallery_of(references[:20])
        adding = timed(gallery_of, references)[1]
        return len(references) / adding * 1000, len(photos) / timed(list, gallery.recognize_many(photos))[1] * 1000


def cores(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    path = stored(data, keep, size)
    for name, sets in {"one core": [{1}], "two cores": [{0, 1}], "two processes": [{0}, {1}]}.items():
        added, answered = np.sum(apart([(bulk, data, path, chosen) for chosen in sets]), axis=0)
        yield {name: {"adds a second": round(added), "photos a second": round(answered)}}


def churn(path: Path, pictures: list[Path], seed: int, pipe: Any) -> None:
    """Add, remove and rebuild until killed, saying what is about to be done and what has been."""
    rng, gallery = random.Random(seed), Gallery(path)
    for step in range(10**6):
        held, choice = [reference.label for reference in gallery], rng.random()
        if choice < 0.1:
            shutil.rmtree(path / "index", ignore_errors=True)
            gallery = Gallery(path)
            gallery.catalogue()
        elif choice < len(held) / 120:
            pipe.send(("doubt", [label := rng.choice(held)]))
            gallery.remove(label)
            pipe.send(("removed", [label]))
        else:
            chosen = rng.sample(range(len(pictures)), rng.choice([1, 1, 1, 12]))
            pipe.send(("doubt", labels := [f"{k} {seed} {step}" for k in chosen]))
            gallery.add_many([pictures[k] for k in chosen], labels)
            pipe.send(("added", labels))


def kills(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    """After each kill the gallery must open, hold just what was acknowledged or under way, and find what it holds."""
    path, pictures, state, faults, changed = keep / "killed", data.unrelated[:40], {}, 0, 0
    shutil.rmtree(path, ignore_errors=True)
    with gallery_of([("first", pictures[0])]) as warm:  # forked writers then start with their kernels loaded
        warm.recognize(pictures[0])
    for seed in range(200):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        writer = multiprocessing.get_context("fork").Process(target=churn, args=(path, pictures, seed, theirs))
        writer.start()
        time.sleep(random.Random(seed).uniform(0, 0.3))
        writer.kill()
        writer.join()
        faults += writer.exitcode != -9
        while ours.poll():
            what, labels = ours.recv()
            state |= dict.fromkeys(labels, what)
            changed += what != "doubt"
        with Gallery(path) as gallery:
            held = {reference.label for reference in gallery}
            faults += any((label in held) != (what == "added") for label, what in state.items() if what != "doubt")
            for label in sorted(held)[:1]:
                result = gallery.recognize(pictures[int(label.split()[0])])
                faults += label not in [match.label for match in result.candidates]
    yield {"kills": 200, "acknowledged changes": changed, "faults": faults}


def jostle(path: Path, picture: Path, name: str, pipe: Any) -> None:
    """Add, close and open until killed, while a thread drops the process's POSIX locks as a copying tool would."""

    def drop_locks() -> None:
        while True:
            for file in path.glob("gallery.sqlite*"):
                with suppress(FileNotFoundError):
                    file.open("rb").close()
            time.sleep(0.001)

    threading.Thread(target=drop_locks, daemon=True).start()
    for step in range(10**6):
        with Gallery(path) as gallery:
            pipe.send(gallery.add(picture, f"{name} {step}").label)


def crowds(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    """Three such writers at a time, each killed at a random moment."""
    path, rng, acknowledged, faults = keep / "crowded", random.Random(0), set(), 0
    shutil.rmtree(path, ignore_errors=True)
    with Gallery(path) as gallery:
        gallery.add(picture := data.unrelated[0])
    for turn in range(100):
        pipes = [multiprocessing.Pipe(duplex=False) for _ in range(3)]
        calls = [(path, picture, f"{turn} {k}", theirs) for k, (_, theirs) in enumerate(pipes)]
        writers = [multiprocessing.get_context("fork").Process(target=jostle, args=call) for call in calls]
        for writer in writers:
            writer.start()
        for writer, (ours, _) in zip(writers, pipes, strict=True):
            time.sleep(rng.uniform(0, 0.2))
            writer.kill()
            writer.join()
            faults += writer.exitcode != -9
            while ours.poll():
                acknowledged.add(ours.recv())
    with Gallery(path) as gallery:
        faults += len(acknowledged - {reference.label for reference in gallery}) + len(gallery.verify())
    yield {"kills": 300, "acknowledged adds": len(acknowledged), "faults": faults}


PARTS = {part.__name__: part for part in (sizes, changes, growth, cores, kills, crowds)}


def main() -> None:
    data, options = parse(
        __doc__, lambda parser: parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    )
    for name in options.parts:
        for line in PARTS[name](data, options.keep, options.size):
            print(json.dumps({name: line}), flush=True)


if __name__ == "__main__":
    main()
