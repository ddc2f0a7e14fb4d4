"""A stored gallery that grows one add at a time, whose writer is killed, and whose writers crowd each other.

Give `--keep` a folder for the galleries. Prints a line of JSON for each part. It needs Linux. Large galleries are
measured by million.py.
"""

import json
import multiprocessing
import random
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from million import answering, apart
from sets import Data, gallery_of, parse, timed

from bitprint import Gallery


def growth(data: Data, keep: Path, size: int) -> Iterator[dict[str, Any]]:
    """To be set beside million.py's line for a gallery of the same size, which is added at once."""
    with Gallery(keep / f"grown-{size}") as gallery:
        adds = [timed(gallery.add_many, [picture], [label])[1] for label, picture in data.references(size)]
    yield {"slowest add ms": round(max(adds))} | apart(answering, data, keep / f"grown-{size}")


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


PARTS = {part.__name__: part for part in (growth, kills, crowds)}


def main() -> None:
    data, options = parse(
        __doc__, lambda parser: parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    )
    for name in options.parts:
        for line in PARTS[name](data, options.keep, options.size):
            print(json.dumps({name: line}), flush=True)


if __name__ == "__main__":
    main()
