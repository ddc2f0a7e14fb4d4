"""A sharded gallery on a local Dask cluster of two workers, bound to loopback: what it answers, and how fast."""

import json
import tempfile

import numpy as np
from distributed import Client, LocalCluster
from sets import parse, recognised, timed

from bitprint.cluster import ShardedGallery


def main() -> None:
    data, options = parse(__doc__)
    references, queries = data.references(options.size), data.queries()
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as folder,
        ShardedGallery(folder, client) as gallery,
    ):
        _, adding = timed(gallery.add_many, [path for _, path in references], [label for label, _ in references])
        results, batch = timed(list, gallery.recognize_many((query.photo for query in queries), workers=8))
        singles = [timed(gallery.recognize, query.photo)[1] for query in queries[::10]]
    figures = {
        "adds a second": round(len(references) / adding * 1000),
        "recognised": recognised(queries, [result.best and result.best.label for result in results])["mean"],
        "photos a second": round(len(queries) / batch * 1000),
        "median ms": round(np.median(singles)),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
