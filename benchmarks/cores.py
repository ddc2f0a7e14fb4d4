"""Time the bulk calls on one core and on all, and measure how much of their work stays in the calling process.

Each is run in a new process on drawn pictures. The clock starts after the imports and one small batch, so that it
leaves out the fixed cost of starting, which interfaces.py measures.

Both shares are of the CPU time of the process and all its workers. "Serial" is what only one thread can do: all the
calling thread's work, which includes every write to SQLite, and any step on threads that has a single job. "Messages"
is the rest of the calling process, less its threads that describe, recognise or index. That is sending to workers and
unpickling their answers, on a thread for each worker; part of it holds the GIL.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout, suppress
from functools import partial
from operator import length_hint
from pathlib import Path

import numpy as np
from drawn import COVERS, collage, cover, photo, with_copies, write_folder

import bitprint
from bitprint import cli, parallel, processes
from bitprint.images import encode_jpeg

# How many inputs each is given, for about twelve seconds on one core.
SIZES = {"add": 3600, "recognize": 3000, "recognize_many": 3000, "count": 300, "duplicates": 750}


def draw_inputs(folder: Path, scale: float) -> None:
    """References, a gallery of the drawn ones, and photos of those."""
    singles = [encode_jpeg(photo(seed, [512], 480)) for seed in range(20)]
    shelves = [encode_jpeg(photo(seed, [190, 512, 834], 340)) for seed in range(5)]
    makers = {"add": collage, "recognize": lambda k: singles[k % 20], "count": lambda k: shelves[k % 5]}
    makers["duplicates"] = with_copies
    for name, make in makers.items():
        write_folder(folder / name, make, round(SIZES[name] * scale))
        write_folder(folder / f"{name}-small", make, 4)
    with bitprint.Gallery(folder / "gallery") as gallery:
        gallery.add_many(map(cover, range(COVERS)), map(str, range(COVERS)), channels="rgb")


def run(name: str, folder: Path, suffix: str = "") -> None:
    inputs = folder / (name.removesuffix("_many") + suffix)
    if name == "recognize_many":
        with bitprint.Gallery(folder / "gallery") as gallery:
            list(gallery.recognize_many(sorted(inputs.iterdir())))
        return
    galleries = {"add": [folder / "new" / inputs.name], "duplicates": []}.get(name, [folder / "gallery"])
    with (folder / "output").open("w") as output, redirect_stdout(output), suppress(SystemExit):
        cli.app([name, *map(str, galleries), str(inputs)])


def measure(name: str, folder: Path) -> dict[str, float]:
    """Seconds on the clock, and the shares of CPU time."""
    shared: list[float] = []
    alone: list[float] = []
    threaded = parallel._threaded

    def counted(seconds, work, item):
        started = time.thread_time()
        try:
            return work(item)
        finally:
            seconds.append(time.thread_time() - started)

    def counting(work, items, *arguments):
        if not isinstance(getattr(work, "__self__", None), processes._Pool):
            work = partial(counted, alone if length_hint(items) == 1 else shared, work)
        return threaded(work, items, *arguments)

    def clocks() -> np.ndarray:
        workers = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array(
            [time.perf_counter(), time.thread_time(), time.process_time(), workers.ru_utime + workers.ru_stime]
        )

    run(name, folder, "-small")
    parallel._threaded, before = counting, clocks()
    run(name, folder)
    seconds, caller, own, workers = clocks() - before
    serial, cpu = caller + sum(alone), own + workers
    return {"seconds": seconds, "cpu": cpu, "serial": serial / cpu, "messages": (own - serial - sum(shared)) / cpu}


def measured_on(cores: list[int], name: str, folder: Path) -> dict[str, float]:
    shutil.rmtree(folder / "new", ignore_errors=True)
    (folder / "new").mkdir()
    command = [sys.executable, __file__, name, "--within", str(folder)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=partial(os.sched_setaffinity, 0, cores))
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(SIZES)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of inputs")
    parser.add_argument("--within", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.within:
        print(json.dumps(measure(options.names[0], options.within)))
        return
    cores = sorted(os.sched_getaffinity(0))
    print(f"| | inputs | 1 core, s | {len(cores)} cores, s | gain | added CPU time | serial | messages |")
    print(f"{'| --- ' * 8}|")
    with tempfile.TemporaryDirectory() as scratch:
        draw_inputs(Path(scratch), options.scale)
        for name in options.names or SIZES:
            one, every = (measured_on(some, name, Path(scratch)) for some in (cores[:1], cores))
            cells = [f"{one['seconds']:.2f}", f"{every['seconds']:.2f}", f"{one['seconds'] / every['seconds']:.2f}x"]
            cells += [f"{every['cpu'] / one['cpu'] - 1:+.0%}", f"{every['serial']:.1%}", f"{every['messages']:.1%}"]
            print(f"| `{name}` | {round(SIZES[name] * options.scale):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
