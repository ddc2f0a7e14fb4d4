"""`bitprint serve` on loopback: its cost over the library, its throughput, and a soak with writes.

The server works on a copy of the gallery.
"""

import argparse
import http.client
import io
import json
import multiprocessing
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image

import bitprint
from bitprint import synthetic
from bitprint.images import encode_jpeg, find_pictures, load
from bitprint.parallel import core_count

SECONDS = 4  # of each throughput figure
TURNS = 3
BUSY_CLIENTS = 4  # enough that no worker waits
CLIENTS = 32  # of the soak


class Client:
    """One connection, kept alive."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        self.connection.request(method, path, body)
        response = self.connection.getresponse()
        return response.status, response.read()

    def recognize(self, photo: bytes, path: str = "/api/recognize") -> None:
        status, body = self.call("POST", path, photo)
        if status != 200:
            raise SystemExit(f"{status}: {body!r}")


def print_faults(log: Iterator[str]) -> None:
    """The server logs as it does by default; only what is not a request's line is shown."""
    with suppress(ValueError):  # the pipe is closed
        sys.stderr.writelines(line for line in log if not line.endswith(" ms\n"))


@contextmanager
def serving(gallery: Path, workers: int = 2) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "bitprint", "serve", str(gallery), "--port", "0", "--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next(line for line in server.stderr if line.startswith("serving"))
            threading.Thread(target=print_faults, args=[server.stderr], daemon=True).start()
            yield int(ready.rpartition(":")[2]), psutil.Process(server.pid)
        finally:
            server.terminate()
            server.wait()


def milliseconds(works: list, photos: list[bytes], rounds: int) -> list[float]:
    """The median of each work, taking turns on each photo and at going first."""
    spent: list[list[float]] = [[] for _ in works]
    for turn, photo in enumerate(photos * rounds):
        for k in np.roll(range(len(works)), turn // len(photos)):
            started = time.perf_counter()
            works[k](photo)
            spent[k].append(1e3 * (time.perf_counter() - started))
    return [median(times) for times in spent]


def latency(gallery: Path, photos: list[bytes]) -> None:
    first, noise = load(photos[0]), np.random.default_rng(0).integers(0, 256, (1500, 2000, 3), np.uint8)
    png = io.BytesIO()
    Image.fromarray(first.rgb()).save(png, "PNG")
    inputs = {
        "the photos": photos,
        "100 px thumbnail": [encode_jpeg(first.rgb(first.size_within(100)))] * 5,
        "PNG": [png.getvalue()] * 2,
        "12 megapixels": [encode_jpeg(synthetic.photograph(0, first.rgb((4000, 3000))))],
        "100 megapixels": [encode_jpeg(first.rgb((11548, 8660)))],
        "panorama, 12000 x 1000": [encode_jpeg(np.hstack([first.rgb((1200, 1000))] * 10))],
        "noise, 3 megapixels": [encode_jpeg(noise)],
    }
    with serving(gallery) as (port, _), bitprint.Gallery(gallery) as library:
        client = Client(port)
        works = [library.recognize, client.recognize]
        milliseconds(works, photos, 1)
        print("input | MB | library ms | HTTP ms")
        for name, files in inputs.items():
            ours, served = milliseconds(works, files, 4)
            print(f"{name} | {median(map(len, files)) / 1e6:.2f} | {ours:.1f} | {served:.1f}")
        [pastec] = milliseconds([lambda photo: client.recognize(photo, "/index/searcher")], photos, 1)
        print(f"the photos, by Pastec's protocol: {pastec:.1f} ms")


def rate_of(work, photos: list[bytes]) -> float:
    started, done = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS:  # whole rounds, so that every figure is of the same photos
        done += len([work(photo) for photo in photos])
    return done / (time.perf_counter() - started)


def library_rate(gallery: Path, photos: list[bytes], barrier) -> float:
    with bitprint.Gallery(gallery) as library:
        list(library.recognize_many(photos, workers=1))
        barrier.wait()
        return rate_of(library.recognize, photos)


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in [server, *server.children()])


def served_rate(port: int, server: psutil.Process, photos: list[bytes]) -> tuple[float, float, float]:
    """Photos a second, and how many cores the server and the clients kept busy."""
    started, before = time.perf_counter(), (cpu_seconds(server), time.process_time())

    def share(client: int) -> int:
        connection = Client(port)
        return len([connection.recognize(photo) for photo in (photos * rounds)[client::BUSY_CLIENTS]])

    done, rounds = 0, max(1, 200 // len(photos))
    with ThreadPoolExecutor(BUSY_CLIENTS) as pool:
        while time.perf_counter() - started < SECONDS:
            done += sum(pool.map(share, range(BUSY_CLIENTS)))
    seconds = time.perf_counter() - started
    return done / seconds, (cpu_seconds(server) - before[0]) / seconds, (time.process_time() - before[1]) / seconds


def throughput(gallery: Path, photos: list[bytes]) -> None:
    """One worker against two, taking turns. The clients' share of the cores is allowed for only if cores are short."""
    with serving(gallery, 1) as one, serving(gallery, 2) as two:
        turns = [[served_rate(*server, photos) for server in (one, two)] for _ in range(TURNS + 1)][1:]
    allowed = []
    for workers, (rate, server, clients) in enumerate(np.median(turns, axis=0), 1):
        allowed.append(rate * (server + clients) / server if workers >= core_count() else rate)
        print(f"--workers {workers}: {rate:.0f} photos/s; {allowed[-1]:.0f} with the clients' cost allowed for")
        print(f"  busy cores: server {server:.2f}, clients {clients:.2f}; {1e3 * server / rate:.1f} ms of CPU a photo")
    print(f"two workers over one: {allowed[1] / allowed[0]:.2f}")
    spawning = multiprocessing.get_context("spawn")
    for processes in (1, 2):
        with spawning.Manager() as manager, spawning.Pool(processes) as workers:
            rate = sum(workers.starmap(library_rate, [(gallery, photos, manager.Barrier(processes))] * processes))
        print(f"{processes} library processes: {rate:.0f} photos/s")


def soak(gallery: Path, photos: list[bytes], requests: int) -> None:
    """Each client owns its labels, and so knows what the gallery must hold of them."""
    pictures = [encode_jpeg(synthetic.artwork(seed, (240, 320))) for seed in range(4 * CLIENTS)]
    statuses: list[int] = []

    def mingle(number: int) -> set[str]:
        client, rng, kept = Client(port), random.Random(number), set()
        for _ in range(requests // CLIENTS):
            slot, draw = 4 * number + rng.randrange(4), rng.random()
            label = str(10**9 + slot)
            if draw < 0.1:
                pastec = draw < 0.05
                path = f"/index/images/{label}" if pastec else f"/api/references?label={label}"
                method = "DELETE" if label in kept else "PUT" if pastec else "POST"
                status, body = client.call(method, path, None if label in kept else pictures[slot])
                if status != 503:
                    if not (
                        status < 300 and (not pastec or json.loads(body)["type"] in ("IMAGE_ADDED", "IMAGE_REMOVED"))
                    ):
                        raise SystemExit(f"{method} {path}: {status} {body!r}")
                    kept ^= {label}
            elif draw < 0.5:
                status, _ = client.call("POST", "/api/recognize", rng.choice(photos))
            elif draw < 0.6:
                status, _ = client.call("POST", "/api/recognize", rng.choice(photos)[: rng.randrange(500)])
            else:
                paths = [
                    "/api/references?search=1&limit=40",
                    f"/api/references/{rng.randrange(2000)}/picture",
                    "/health",
                ]
                status, _ = client.call("GET", rng.choice([*paths, "/metrics"]))
            statuses.append(status)
        return kept

    with serving(gallery) as (port, server), ThreadPoolExecutor(CLIENTS) as pool:
        started, clients = time.perf_counter(), [pool.submit(mingle, number) for number in range(CLIENTS)]
        for tenth in range(1, 11):
            while len(statuses) < tenth * (requests // CLIENTS * CLIENTS) // 10 and not all(c.done() for c in clients):
                time.sleep(0.1)
            memory = sum(process.memory_info().rss for process in [server, *server.children()])
            print(f"{len(statuses)} requests: {memory / 1e6:.0f} MB", flush=True)
        expected = set().union(*(client.result() for client in clients))
        print(f"statuses: {dict(Counter(statuses))} in {time.perf_counter() - started:.0f} s")
        server.kill()  # what was acknowledged must be on disk already
    with bitprint.Gallery(gallery) as library:
        held = {str(10**9 + slot) for slot in range(len(pictures)) if str(10**9 + slot) in library}
    print(f"{len(expected)} labels expected; {len(expected - held)} lost, {len(held - expected)} not removed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["latency", "throughput", "soak"])
    parser.add_argument("gallery", type=Path, help="a stored gallery")
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--count", type=int, default=100, help="how many of the photos")
    parser.add_argument("--requests", type=int, default=20_000, help="of the soak")
    options = parser.parse_args()
    photos = [path.read_bytes() for path in list(find_pictures(options.photos))[: options.count]]
    with TemporaryDirectory() as scratch:
        gallery = shutil.copytree(options.gallery, Path(scratch, "gallery"))
        if options.measure == "soak":
            soak(gallery, photos, options.requests)
        else:
            {"latency": latency, "throughput": throughput}[options.measure](gallery, photos)


if __name__ == "__main__":
    main()
