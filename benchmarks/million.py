"""A stored gallery of a million references beside one of 10,000: accuracy, time, memory and disk.

It is the scoreboard's gallery, grown with the pictures of fillers.py through `Gallery.add_many`. Give `--keep` a folder
with about 55 kB free for each reference; run it again to resume, or to score again. It prints a line of JSON for each
step of building and for each gallery that it scores, and adds them to figures.jsonl in that folder. It needs Linux.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
from fillers import fillers
from sets import Data, gallery_of, parse, recognised, timed

from bitprint import Gallery

SINGLE_ADDS = 300
SPARE = 10**9  # the number of the first filler that is added singly, and removed again


def grow(data: Data, path: Path, base: int, size: int) -> dict[str, Any]:
    """Bring the gallery to a size: the scoreboard's `base` references, and then fillers."""
    cv2.setNumThreads(1)
    with Gallery(path) as gallery:
        before = len(gallery)
        if not gallery.find("filler:", limit=1)[0]:
            gallery_of(data.references(base), path).close()
        while size > base and (missing := size - len(gallery)) > 0:
            first = max((int(last.label[7:]) + 1 for last in gallery.find("filler:", limit=1)[1]), default=0)
            labels = [f"filler:{number}" for number in range(first, first + missing)]
            gallery.add_many(fillers(data.pool[base:], first, first + missing), labels, channels="rgb")
        gallery.reindex()  # only a run that was cut short leaves it anything to do
        return {"built": len(gallery), "added": len(gallery) - before}


def answering(data: Data, path: Path) -> dict[str, Any]:
    """On one core. The photos are timed twice, since the first time much of a large gallery is still on the disk."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    queries = data.queries()
    gallery_of(data.references()[:2]).recognize(queries[0].photo)  # loads the kernels, which any gallery needs
    gallery, opening = timed(lambda: (opened := Gallery(path), opened.catalogue())[0])
    first_ms = [timed(gallery.recognize, query.read())[1] for query in queries]
    results, ms = zip(*(timed(gallery.recognize, query.read()) for query in queries), strict=True)
    labels, count = [result.best and result.best.label for result in results], len(gallery)
    answered = list(zip(queries, results, labels, strict=True))
    memory, catalogue = resident(os.getpid()), gallery.catalogue()
    postings = sum(len(segment) for index in catalogue.indexes for segment in index.segments)
    return {
        "references": count,
        "recognised": recognised(queries, labels),
        "wrong": sum(q.kind != "unrelated" and label is not None and not q.is_right(label) for q, _, label in answered),
        "unrelated accepted": sum(q.kind == "unrelated" and result.tied > 0 for q, result, _ in answered),
        "median ms": round(np.median(ms), 1),
        "median ms, first time": round(np.median(first_ms), 1),
        "open ms": round(opening),
        **{f"{kind} MB": size for kind, size in memory.items()},
        "index bytes": round(sum(file.stat().st_size for file in (path / "index").iterdir()) / count),
        "disk bytes": round(gallery.info()["bytes"] / count),
        "indexed points": round(postings / count),
    }


def changing(data: Data, path: Path, base: int) -> dict[str, Any]:
    """Single adds and removals, the query after an add, and a whole `bitprint recognize`."""
    photo, labels = data.queries()[0].photo, [f"single:{k}" for k in range(SINGLE_ADDS)]
    command = [sys.executable, "-m", "bitprint", "recognize", path, photo]
    runs = [timed(lambda: subprocess.run(command, check=True, capture_output=True))[1] for _ in range(3)]
    with Gallery(path) as gallery:
        gallery.recognize(photo)
        gallery_of(data.references()[:2])
        adds, queries = [], []
        for label, picture in zip(labels, fillers(data.pool[base:], SPARE, SPARE + SINGLE_ADDS), strict=True):
            adds.append(timed(gallery.add_many, [picture], [label])[1])
            queries.append(timed(gallery.recognize, photo)[1])
        removals = [timed(gallery.remove, label)[1] for label in labels if label in gallery]
    medians = {"add ms": adds, "query after an add ms": queries, "remove ms": removals, "command ms": runs}
    return {"slowest add ms": round(max(adds))} | {name: round(np.median(ms), 1) for name, ms in medians.items()}


def resident(process: int) -> Counter[str]:
    """Megabytes of a process's own memory, and of mapped files, which the system can take back."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    anon, shared, file = (int(status.get(f"Rss{kind}", "0").split()[0]) // 1000 for kind in ("Anon", "Shmem", "File"))
    return Counter({"RssAnon": anon + shared, "RssFile": file})


def apart(call: Callable[..., dict[str, Any]], *arguments: Any, watch: bool = False) -> dict[str, Any]:
    """A call in a fresh process. With `watch`, also its time and the peak memory of it and its children together."""
    started, before, peak = time.monotonic(), os.times(), Counter[str]()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        future = pool.submit(call, *arguments)
        while watch and wait([future], 0.2).not_done:
            with suppress(OSError, psutil.Error):
                peak |= sum((resident(child.pid) for child in psutil.Process().children(recursive=True)), Counter())
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    watched = {"seconds": round(time.monotonic() - started), "CPU seconds": round(cpu)}
    return future.result() | (watched | {f"peak {kind} MB": size for kind, size in peak.items()} if watch else {})


def more_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(size=1_000_000)
    parser.add_argument("--base", type=int, default=10_000, help="references before the fillers")


def main() -> None:
    data, options = parse(__doc__, more_options)
    if not (options.keep and options.pools):
        sys.exit("give --keep and --pools")
    base, small, large = options.base, options.keep / "base", options.keep / "grown"

    def report(figures: dict[str, Any]) -> None:
        print(line := json.dumps(figures), flush=True)
        with (options.keep / "figures.jsonl").open("a") as file:
            print(line, file=file)

    def score(path: Path) -> None:
        report(apart(answering, data, path) | apart(changing, data, path, base))

    with Gallery(large) as gallery:
        if not (small / "gallery.sqlite").exists():
            report(apart(grow, data, large, base, base, watch=True))
            gallery.backup(small)
        held = len(gallery)
    if held < 10 * base < options.size:
        report(apart(grow, data, large, base, 10 * base, watch=True))
        score(large)
    report(apart(grow, data, large, base, options.size, watch=True))
    score(large)
    score(small)


if __name__ == "__main__":
    main()
