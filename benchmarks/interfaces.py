"""Time every feature through the library, the command and HTTP, on small and large drawn inputs, in milliseconds.

Each figure is the best of up to five tries. A command's time includes starting Python. The library and the server
have their gallery open, except in `add`, where the library makes a new one. The server has its usual workers.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import av
import httpx
import numpy as np
from drawn import COVERS, collage, cover, ground, photo, with_copies, write_folder
from PIL import Image
from server import serving

import bitprint
from bitprint import synthetic
from bitprint.classifiers import ProfileClassifier
from bitprint.images import encode_jpeg, resize
from bitprint.server.workers import default_count

Call = Callable[[], object] | None
Row = tuple[str, str, Call, Call, Call]  # feature, input, and its call through the library, the command and HTTP

TRIES, SECONDS = 5, 1.0  # no further try starts after this long
# References in the gallery, pictures in a batch, and the sizes of a photo and of a video's frames.
SIZES = {"small": (8, 8, (1024, 768), (640, 480)), "large": (2000, 200, (4000, 3000), (1920, 1440))}
FRAMES = 60


@dataclass(frozen=True)
class Repeatable:
    """A call whose last try must be undone before the next. That is not timed."""

    undo: Callable[[], object]
    call: Callable[[], object]

    def __call__(self) -> object:
        return self.call()


def camera_file(pixels: np.ndarray, size: tuple[int, int]) -> bytes:
    """With grain, so that an enlarged picture's file is as large as a camera's."""
    grain = np.tile(np.random.default_rng(0).integers(0, 10, (size[1] // 8, size[0] // 8, 1), np.uint8), (8, 8, 1))
    return encode_jpeg(np.minimum(resize(pixels, size), 245) + grain, 92)


def write_clip(path: Path, pixels: np.ndarray) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
        for number in range(FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pixels, 2 * number, 1), "rgb24")))
        container.mux(stream.encode())


def command(*arguments: object, cache: Path | None = None) -> Callable[[], object]:
    """A callable argument is called at each try."""

    def run() -> None:
        words = [str(word() if callable(word) else word) for word in arguments]
        environment = os.environ | ({"BITPRINT_CACHE": str(cache)} if cache else {})
        subprocess.run([sys.executable, "-m", "bitprint", *words], check=True, capture_output=True, env=environment)

    return run


def features(folder: Path, references: int, batch: int, size: tuple[int, int], frame: tuple[int, int]) -> Iterator[Row]:
    """Each row is to be timed before the next is asked for."""
    names, stored = count(), folder / "gallery"
    one, three, reference, clip = (folder / name for name in ("one.jpg", "three.jpg", "reference.jpg", "clip.mp4"))
    one.write_bytes(camera_file(photo(0, [512], 480), size))
    three.write_bytes(camera_file(photo(0, [190, 512, 834], 340), size))
    reference.write_bytes(encode_jpeg(cover(0)))
    write_clip(clip, resize(photo(0, [512], 480), frame))
    pictures = write_folder(folder / "pictures", with_copies, batch)
    files = sorted(pictures.iterdir())
    gallery = bitprint.Gallery(stored)
    kept = (encode_jpeg(cover(k)) if k < COVERS else collage(k) for k in range(references))
    gallery.add_many(kept, map(str, range(references)))
    in_gallery, in_batch = f"{references:,} references", f"{batch} pictures"
    in_photo = f"{size[0]} x {size[1]}, {in_gallery}"

    def fresh() -> Path:
        return folder / f"new{next(names)}"

    def track() -> None:
        tracker = bitprint.Tracker(gallery)
        with av.open(str(clip)) as container:
            for decoded in container.decode(video=0):
                tracker.update(decoded.to_ndarray(format="rgb24"), "rgb", decoded.time)

    with gallery, serving(stored, default_count()) as (port, _), httpx.Client(timeout=None, trust_env=False) as client:

        def http(path: str, file: Path | None = None, **options: object) -> Callable[[], object]:
            method, url = "POST" if file or options else "GET", f"http://127.0.0.1:{port}{path}"
            return lambda: client.request(method, url, content=file and file.read_bytes(), **options).raise_for_status()

        ask = "/api/recognize"
        yield "recognize", in_photo, lambda: gallery.recognize(one), command("recognize", stored, one), http(ask, one)
        yield "Pastec's search", in_photo, None, None, http("/index/searcher", one)
        everything = command("recognize", stored, three, "--all"), http(f"{ask}?all=true", three)
        yield "recognize_all", in_photo, lambda: gallery.recognize_all(three), *everything
        counting = command("count", stored, three), None
        yield "count", in_photo, lambda: bitprint.count(gallery.recognize_all(three, unlisted=True)), *counting
        cropping = command("recognize", stored, one, "--crops", fresh), http(f"{ask}?crops=true", one)
        yield "recognize and crop", in_photo, lambda: bitprint.crop(one, gallery.recognize(one).best), *cropping
        comparing = command("compare", reference, one), None
        yield "compare", f"{size[0]} x {size[1]}", lambda: bitprint.compare(reference, one), *comparing
        classifying = command("classify", pictures, reference), None
        yield "classify", in_batch, lambda: ProfileClassifier(reject=True).fit(files).predict([reference]), *classifying
        yield "duplicates", in_batch, lambda: bitprint.duplicates(pictures), command("duplicates", pictures), None
        yield "list", in_gallery, lambda: list(gallery), command("list", stored), http("/api/references")
        yield "find", in_gallery, lambda: gallery.find("7"), None, http("/api/references?search=7")
        backing_up = command("backup", stored, fresh), http("/api/backup")
        yield "backup", in_gallery, lambda: gallery.backup(fresh()), *backing_up
        yield "video", f"{FRAMES} frames of {frame[0]} x {frame[1]}", track, command("video", stored, clip), None

        def unknown_files() -> list[tuple[str, bytes]]:  # new bytes each time, or the gallery would know them
            tail = b"%d" % next(names)
            return [(file.name, file.read_bytes() + tail) for file in files]

        def upload(twins: str) -> None:
            http(f"/api/references/batch?twins={twins}", files=[("image", pair) for pair in unknown_files()])()

        def add_and_check() -> None:
            list(gallery.check([added.id for added in gallery.add_many(data for _, data in unknown_files()).added]))

        def remove_added() -> None:  # or the pictures of one try would be the twins of the next
            for added in gallery.after(references, len(gallery)):
                gallery.remove(id=added.id)

        checking = Repeatable(remove_added, add_and_check), None, Repeatable(remove_added, lambda: upload("true"))
        yield "add, and find twins", in_batch, *checking
        adding = command("add", fresh, pictures), lambda: upload("false")
        yield "add", in_batch, lambda: bitprint.Gallery(fresh()).add_folder(pictures), *adding


def odd_cases(_: Path) -> Iterator[Row]:
    """Awkward photos, and the least that a command takes."""
    pixels, png, gallery = photo(0, [512], 480), io.BytesIO(), bitprint.Gallery()
    gallery.add_many(map(cover, range(COVERS)), channels="rgb")
    Image.fromarray(pixels).save(png, "PNG")
    photos = {
        "PNG": png.getvalue(),
        "100 x 75": encode_jpeg(resize(pixels, (100, 75))),
        "unrelated, 4000 x 3000": camera_file(ground(1), (4000, 3000)),
        "100 megapixels": camera_file(pixels, (11600, 8704)),
        "panorama": encode_jpeg(np.hstack([*[ground(1)] * 9, pixels])),
        "text": encode_jpeg(synthetic.text_page(0, (1240, 1754))),
        "noise": encode_jpeg(np.random.default_rng(0).integers(0, 256, (768, 1024, 3), np.uint8)),
        "checkerboard": encode_jpeg(((np.indices((768, 1024, 3))[:2] // 24).sum(0) % 2 * 255).astype(np.uint8)),
    }
    for name, file in photos.items():
        yield "recognize", name, lambda file=file: gallery.recognize(file), None, None
    yield "--help", "", None, command("--help"), None


def first_run(folder: Path) -> Iterator[Row]:
    yield "demo", "no compiled kernels", None, command("demo", folder / "demo", cache=folder / "cache"), None


def milliseconds(call: Call) -> str:
    times: list[float] = []
    while call and len(times) < TRIES and sum(times) < SECONDS:
        if isinstance(call, Repeatable):
            call.undo()
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return f"{1e3 * min(times):,.{int(min(times) < 0.1)}f}" if times else ""


def main() -> None:
    parts = {name: lambda folder, sizes=sizes: features(folder, *sizes) for name, sizes in SIZES.items()}
    parts |= {"odd": odd_cases, "first": first_run}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(parts)}")
    print("| feature | input | library | command | HTTP |\n| --- | --- | --- | --- | --- |")
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            for feature, given, *calls in parts[name](Path(folder)):
                print(f"| {' | '.join([feature, given, *map(milliseconds, calls)])} |", flush=True)


if __name__ == "__main__":
    main()
