"""Time awkward photos through the library and the command, against galleries of 1 and 100 and the kept one."""

import io
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sets import Data, gallery_of, parse, timed, use_cores

from bitprint import Gallery, synthetic
from bitprint.images import encode_jpeg, load, resize


def photos(data: Data, shown: Path) -> dict[str, bytes]:
    """Those that are enlarged get grain, so that their files are as large as a camera's."""
    pixels, rng = load(shown).rgb(), np.random.default_rng(0)

    def camera(source: np.ndarray, size: tuple[int, int]) -> bytes:
        grain = np.tile(rng.integers(0, 10, (size[1] // 10, size[0] // 10, 1), np.uint8), (10, 10, 1))
        return encode_jpeg(np.minimum(resize(source, size), 245) + grain, 92)

    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    board = (np.indices((768, 1024)) // 24).sum(0) % 2 > 0
    return {
        "ordinary": shown.read_bytes(),
        "PNG": png.getvalue(),
        "100 px": encode_jpeg(resize(pixels, (100, 75))),
        "12 MP": camera(pixels, (4000, 3000)),
        "12 MP, unrelated": camera(load(data.unrelated[0]).rgb(), (4000, 3000)),
        "100 MP": camera(pixels, (11600, 8700)),
        "panorama": encode_jpeg(np.hstack([load(path).rgb((1024, 768)) for path in [*data.unrelated[:9], shown]])),
        "text": encode_jpeg(synthetic.text_page(0, (1240, 1754))),
        "noise": encode_jpeg(rng.integers(0, 256, (768, 1024, 3), np.uint8)),
        "checkerboard": encode_jpeg(load(board).rgb()),
    }


def best_of(count: int, call: Any, *arguments: Any) -> float:
    return round(min(timed(call, *arguments)[1] for _ in range(count)), 1)


def run(*arguments: Any, **options: Any) -> None:
    subprocess.run([sys.executable, "-m", "bitprint", *arguments], check=True, capture_output=True, **options)


def main() -> None:
    data, options = parse(__doc__)
    use_cores(1)
    query = next(query for query in data.queries() if query.kind == "dvd-covers")
    covers = [(label, path) for label, path in data.references() if label.startswith(query.kind)]
    galleries = [gallery_of(item for item in covers if item[0] in query.truth), gallery_of(covers)]
    large = Gallery(options.keep, read_only=True)
    for name, photo in photos(data, query.photo).items():
        row = {f"{len(gallery)}": best_of(3, gallery.recognize, photo) for gallery in [*galleries, large]}
        row["mirror"] = best_of(2, partial(large.recognize, mirror=True), photo)
        row["all"] = best_of(2, large.recognize_all, photo)
        row["decode at 1/8"] = best_of(3, lambda file: load(file).decoded(1 / 8), photo)
        print(json.dumps({name: row, "status": large.recognize(photo).status}), flush=True)
    print(json.dumps({"check, ms a reference": round(timed(list, large.check(range(1, 301)))[1] / 300, 1)}))
    with tempfile.TemporaryDirectory() as scratch:
        fresh = {"env": {**os.environ, "BITPRINT_CACHE": scratch}}
        folder = covers[0][1].parent
        commands = {"first run": round(timed(partial(run, "demo", Path(scratch, "demo"), **fresh))[1])}
        commands["a folder, first"] = round(timed(partial(run, "recognize", folder, query.photo, **fresh))[1])
        commands["a folder, again"] = best_of(3, partial(run, "recognize", folder, query.photo, **fresh))
        commands["--help"] = best_of(5, run, "--help")
        commands["info"] = best_of(3, run, "info", options.keep)
        commands["list"] = best_of(1, run, "list", options.keep)
    print(json.dumps({"command ms": commands}))


if __name__ == "__main__":
    main()
