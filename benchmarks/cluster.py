"""Shards on a local Dask cluster, bound to loopback, beside one gallery of the same references on the same cores.

The client, the scheduler and a worker for each shard all share those cores. With `--size 3000` it takes about a minute.
Workers of one machine read each other's shards directly, so the batch is timed again as if each had its own machine.
"""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
from distributed import Client, LocalCluster
from sets import Data, parse, recognised, timed

from bitprint import Gallery, Result
from bitprint.cluster import ShardedGallery
from bitprint.cluster.connection import Connection


def batch(gallery: Gallery | ShardedGallery, photos: list[Any]) -> tuple[list[Result], float]:
    """The results, and the photos a second."""
    list(gallery.recognize_many(photos[:: max(1, len(photos) // 64)]))  # every process loads its kernels
    results, milliseconds = timed(lambda: list(gallery.recognize_many(photos)))
    return results, round(len(photos) / milliseconds * 1000, 1)


def measured(gallery: Gallery | ShardedGallery, data: Data, size: int) -> dict[str, Any]:
    references, queries = data.references(size), data.queries()
    photos = [query.photo for query in queries]
    _, adding = timed(gallery.add_many, [path for _, path in references], [label for label, _ in references])
    results, rate = batch(gallery, photos)
    return {
        "adds a second": round(len(references) / adding * 1000),
        "recognised": recognised(queries, [result.best and result.best.label for result in results])["mean"],
        "photos a second": rate,
        "median ms": round(np.median([timed(gallery.recognize, photo)[1] for photo in photos[::10]]), 1),
    }


def one_gallery(data: Data, size: int, folder: Path) -> dict[str, Any]:
    cv2.setNumThreads(1)
    with Gallery(folder) as gallery:
        return measured(gallery, data, size)


def main() -> None:
    data, options = parse(__doc__, lambda parser: parser.add_argument("--shards", type=int, default=2))
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # away from Dask's threads, as a user would run it
            one = pool.submit(one_gallery, data, options.size, Path(folder, "one")).result()
        with (
            LocalCluster(n_workers=options.shards, threads_per_worker=1, memory_limit=0, **loopback) as cluster,
            Client(cluster) as client,
            ShardedGallery(Path(folder, "shards"), client) as gallery,
        ):
            shards = measured(gallery, data, options.size)
            holder = Connection.holder
            with patch.object(Connection, "holder", lambda *given: holder(*given)._replace(machine="another")):
                _, apart = batch(gallery, [query.photo for query in data.queries()])
    rates = {"times slower": shards["photos a second"], "times slower, apart": apart}
    ratios = {name: round(one["photos a second"] / rate, 2) for name, rate in rates.items()}
    print(json.dumps({"one gallery": one, "shards": {**shards, "photos a second, apart": apart}, **ratios}))


if __name__ == "__main__":
    main()
