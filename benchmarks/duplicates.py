"""Plant duplicates and decoys among real pictures, and see which system groups them, and how fast.

Each planted picture is made from its own original, so none is found through another. The decoys are different pictures
with one logo or one frame. A group that joins two different files of the pools is counted apart, since the pools hold
duplicates of their own: --review saves those groups as a page, to be judged by eye.

The peers need `pip install imagededup pdqhash`, and run at their documented thresholds.
"""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from scipy.cluster.hierarchy import DisjointSet
from sets import Data, parse, timed

import bitprint
from bitprint import synthetic
from bitprint.duplication import Duplicates

KINDS = ("copy", "resize", "grey", "turn", "mirror", "crop", "reuse")
MOST_OF_A_KIND = 100
PDQ_BITS = 31  # the distance that its authors advise


def variant(kind: str, image: Image.Image, ground: Path, rng: np.random.Generator) -> Image.Image:
    size = np.array(image.size)
    if kind == "resize":
        return image.resize((size * rng.choice([0.4, 0.5, 0.7, 1.6])).astype(int).tolist(), Image.Resampling.LANCZOS)
    if kind == "turn":
        angle = rng.choice([90, 180, 270, rng.uniform(3, 30)])
        return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    if kind == "crop":
        corner = (rng.uniform(0, 2 / 3, 2) * size).astype(int)
        return image.crop(np.r_[corner, corner + size // 3].tolist())
    if kind == "reuse":
        layout = Image.open(ground).convert("RGB").resize((1024, 768))
        small = ImageOps.contain(image, (int(rng.uniform(280, 520)),) * 2, Image.Resampling.LANCZOS)
        layout.paste(small, rng.integers(np.subtract(layout.size, small.size)).tolist())
        return layout
    return {"copy": image, "grey": ImageOps.grayscale(image), "mirror": ImageOps.mirror(image)}[kind]


def decoy(number: int, image: Image.Image) -> Image.Image:
    if number % 2:
        frame = Image.fromarray(synthetic.artwork(1, (480, 640)))
        frame.paste(image.resize((380, 500)), (50, 70))
        return frame
    image.paste(Image.fromarray(synthetic.artwork(2, (160, 160))).resize((image.width // 4,) * 2), (8, 8))
    return image


def plant(data: Data, size: int, folder: Path, seed: int) -> None:
    """Files named NUMBER-KIND.jpg; those with one number are a family."""
    rng, each = np.random.default_rng(seed), min(size // 30, MOST_OF_A_KIND)
    planted = each * len(KINDS)
    for number, index in enumerate(rng.permutation(len(data.pool))[: size - planted]):
        image = Image.open(data.pool[index])
        if planted <= number < planted + each:
            decoy(number, image.convert("RGB")).save(folder / f"{number}-decoy.jpg", quality=90)
            continue
        shutil.copy(data.pool[index], folder / f"{number}-original.jpg")
        if number < planted:
            kind, ground = KINDS[number % len(KINDS)], data.unrelated[number // len(KINDS) % len(data.unrelated)]
            made = variant(kind, image.convert("RGB"), ground, rng)
            made.save(folder / f"{number}-{kind}.jpg", quality=int(rng.integers(60, 93)))


def connected(pairs: Iterable[tuple[str, str]]) -> list[set[str]]:
    groups = DisjointSet()
    for first, second in pairs:
        groups.add(first), groups.add(second), groups.merge(first, second)
    return [group for group in groups.subsets() if len(group) > 1]


def imagededup(method: str) -> Callable[[Path], list[set[str]]]:
    from imagededup import methods

    def group(folder: Path) -> list[set[str]]:
        found = getattr(methods, method)(verbose=False).find_duplicates(folder, num_enc_workers=1, num_dist_workers=1)
        return connected((name, other) for name, others in found.items() for other in others)

    return group


def pdq(folder: Path) -> list[set[str]]:
    """With the hashes of all eight turns and flips, searched exactly by FAISS."""
    import faiss
    import pdqhash

    files = sorted(folder.iterdir())
    pictures = (cv2.cvtColor(cv2.imread(str(file)), cv2.COLOR_BGR2RGB) for file in files)
    hashes = np.array([np.packbits(np.array(pdqhash.compute_dihedral(rgb)[0], bool), 1) for rgb in pictures])
    index = faiss.IndexBinaryFlat(256)
    index.add(np.ascontiguousarray(hashes[:, 0]))
    starts, _, found = index.range_search(hashes.reshape(-1, 32), PDQ_BITS + 1)
    asked = np.arange(8 * len(files)).repeat(np.diff(starts).astype(int)) // 8
    return connected((files[a].name, files[b].name) for a, b in zip(asked, found, strict=True))


def families(group: Iterable[str]) -> set[str]:
    return {Path(name).name.split("-")[0] for name in group}


def score(groups: list[set[str]], folder: Path) -> dict[str, object]:
    group_of = {name: group for group in groups for name in group}
    hits = defaultdict(list)
    for file in sorted(folder.iterdir()):
        number, kind = file.stem.split("-")
        hits[kind].append(f"{number}-original.jpg" in group_of.get(file.name, ()))
    mixed = [group for group in groups if len(families(group)) > 1]
    return {
        **{kind: f"{sum(hits[kind])}/{len(hits[kind])}" for kind in KINDS},
        "groups with two decoys": sum(sum("decoy" in name for name in group) > 1 for group in mixed),
        "groups of different pool files": len(mixed),
    }


def own(folder: Path, review: Path | None) -> list[set[str]]:
    groups = bitprint.duplicates(folder)
    if review:
        Duplicates(group for group in groups if len(families(group.files)) > 1).write_html(review)
    return [{Path(name).name for name in group.files} for group in groups]


def more(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--systems", default="bitprint,PHash,DHash,WHash,pdq")
    parser.add_argument("--review", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(size=5000)


def main() -> None:
    data, options = parse(__doc__, more)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        plant(data, options.size, folder, options.seed)
        bitprint.duplicates([synthetic.artwork(0), synthetic.artwork(0)[::2, ::2]])  # loads the kernels
        for name in options.systems.split(","):
            system = {"bitprint": lambda folder: own(folder, options.review), "pdq": pdq}.get(name) or imagededup(name)
            groups, milliseconds = timed(system, folder)
            cost = {"pictures": options.size, "ms a picture": round(milliseconds / options.size, 1)}
            print(json.dumps({"system": name, **cost, **score(groups, folder)}), flush=True)


if __name__ == "__main__":
    main()
