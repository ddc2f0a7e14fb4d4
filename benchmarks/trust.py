"""Whether answers can be trusted: false alarms, look-alike cards, many objects, corners, the rating, and small things.

Prints a line of JSON for each part. The absent pictures are from the end of the pools, which the fit has not seen.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from scenes import Studio
from scipy.stats import spearmanr
from sets import CARDS, Data, gallery_of, is_fitted, parse, pool_label, timed

from bitprint import Gallery, distortions, synthetic
from bitprint.errors import FeaturelessError
from bitprint.images import encode_jpeg, find_pictures, fit_size, load, resize
from bitprint.parallel import ordered_map
from bitprint.verify.planes import box_of, project

ALPHAS = (0.01, 0.001)


def false_alarms(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """An alarm is any answer but "unknown". Those at the default alpha are listed, to be looked at."""
    posters = [path for path in data.pool if not path.name.startswith(CARDS)][-2500:]
    pages = [encode_jpeg(synthetic.text_page(20_000 + seed)) for seed in range(300)]
    photos = [*posters, *data.unrelated, *pages]
    held = [(pool_label(path), path) for path in data.pool[:95]] + [(str(k), synthetic.text_page(k)) for k in range(5)]
    singles = [gallery_of([reference]) for reference in held]
    for size, galleries in ((1, singles), (100, [gallery_of(held)]), (len(large), [large])):
        pairs = [(galleries[k % len(galleries)], photo) for k, photo in enumerate(photos)]
        results = ordered_map(lambda pair: pair[0].recognize(pair[1], max(ALPHAS)), pairs)
        found = [
            (photo, result) for photo, result in zip(photos, results, strict=True) if result.tied or result.resembles
        ]
        alarms = [(photo, result.candidates[0]) for photo, result in found if result.tied]
        significant = {alpha: sum(result.candidates[0].p_value <= alpha for _, result in found) for alpha in ALPHAS}
        counts = {alpha: sum(match.p_value <= alpha for _, match in alarms) for alpha in ALPHAS}
        listed = [
            (getattr(photo, "name", "page"), match.label) for photo, match in alarms if match.p_value <= min(ALPHAS)
        ]
        yield {
            "references": size,
            "absent": len(photos),
            "significant": significant,
            "alarms": counts,
            "listed": listed,
        }


def cards(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """Absent cards in scenes; and the real card photos, with and without their own artwork in the gallery."""
    pool, studio = [path for path in data.pool if path.name.startswith(CARDS)], Studio(data.unrelated)
    scenes = [studio.scene(50_000 + seed, load(path).rgb()) for seed, path in enumerate(pool[-500:])]
    own = [(label, path) for label, path in data.references() if label.startswith("cards:")]
    photos = [query for query in data.queries() if query.kind == "cards" and query.truth]
    for size in (150, 3000):
        gallery = gallery_of([(pool_label(path), path) for path in pool[:size]] + own)
        found = zip(pool[-500:], gallery.recognize_many(scenes), strict=True)
        accepted = [(path.name, result.best.label) for path, result in found if result.best]
        right = sum(query.is_right(best.label) for query in photos if (best := gallery.recognize(query.photo).best))
        mistaken = []
        for label, path in own:
            gallery.remove(label)
            others = (gallery.recognize(query.photo).best for query in photos if label in query.truth)
            mistaken += [(label, best.label) for best in others if best]
            gallery.add(path, label)
        yield {
            "others": size,
            "of 500 absent, accepted": accepted,
            "right": f"{right}/{len(photos)}",
            "left out": mistaken,
        }


def many_objects(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """The shelves; and a 12 megapixel table of 12 cards, three of which are copies of others."""
    shelves = [query for query in data.queries() if query.kind == "shelves"]
    found = [{result.best.label for result in large.recognize_all(query.photo) if result.best} for query in shelves]
    hits = sum(len(labels & query.truth) for labels, query in zip(found, shelves, strict=True))
    yield {
        "shelves": {"right": hits, "true": sum(len(query.truth) for query in shelves), "given": sum(map(len, found))}
    }
    held = [path for path in data.pool[: len(large) // 2] if path.name.startswith(CARDS)]
    for seed in range(5):
        laid = held[9 * seed : 9 * seed + 9] + held[9 * seed : 9 * seed + 3]
        places = [
            synthetic.pose(seed + k, (322, 433), (500 + 1000 * (k % 4), 500 + 1000 * (k // 4)), 620) for k in range(12)
        ]
        ground = resize(load(data.unrelated[seed]).rgb(), (4000, 3000))
        table = synthetic.scene(ground, zip((load(path).rgb() for path in laid), places, strict=True))
        results = large.recognize_all(encode_jpeg(synthetic.photograph(seed, table)))
        labels = sorted(result.best.label if result.best else "?" for result in results)
        yield {"table": seed, "results": len(results), "all 12 once each": labels == sorted(map(pool_label, laid))}


def hard_views(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """References with a third covered; and cards 600 pixels tall in 12 megapixel photos."""
    studio, held = Studio(data.unrelated), data.pool[1000:1300]
    covered = (studio.scene(seed, studio.covered(seed, load(path).rgb())) for seed, path in enumerate(held, 60_000))
    small = [path for path in held if path.name.startswith(CARDS)][:40]

    def far(seed: int) -> bytes:
        corners = synthetic.pose(seed, (322, 433), np.random.default_rng(seed).uniform(500, (3500, 2500)), 600)
        return encode_jpeg(
            synthetic.scene(resize(studio.ground(seed), (4000, 3000)), [(load(small[seed]).rgb(), corners)])
        )

    for name, paths, photos in (("a third covered", held, covered), ("small", small, map(far, range(len(small))))):
        answers = zip(paths, large.recognize_many(photos), strict=True)
        yield {name: f"{sum(bool(r.best) and r.best.label == pool_label(path) for path, r in answers)}/{len(paths)}"}


def corners(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """The mean corner error, against the reference's diagonal, of photos with true homographies."""
    errors = []
    for truth in sorted(data.folder.glob("*/homographies/*.txt")):
        folder, gallery = truth.parents[1], Gallery()
        size = gallery.add(next(folder.glob(f"references/{truth.stem.rstrip('0123456789')}.*"))).size
        best = gallery.recognize(next(folder.glob(f"queries/{truth.stem}.*"))).best
        true = project(np.loadtxt(truth), box_of(*size))
        errors.append(np.linalg.norm(best.corners - true, axis=1).mean() / np.hypot(*size) if best else np.inf)
    yield {
        "under 1%": f"{sum(error < 0.01 for error in errors)}/{len(errors)}",
        "median %": round(100 * np.median(errors), 2),
    }


def quality(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """Recognition by rating in small, blurred, half the time covered scenes: of emblems, and of weakened posters."""
    weaken = [
        lambda pixels: pixels,
        lambda pixels: resize(pixels, fit_size(pixels.shape[1::-1], 50 / max(pixels.shape))),
        lambda pixels: pixels // 14 + 110,
        lambda pixels: cv2.GaussianBlur(pixels, (0, 0), max(pixels.shape) / 45),
        lambda pixels: np.pad(pixels, ((0, 2 * len(pixels)), (0, 2 * len(pixels)), (0, 0)), constant_values=255),
        lambda pixels: np.tile(resize(pixels, (40, 40)), (10, 8, 1)),
    ]
    posters = [path for path in data.pool[-1000:] if not path.name.startswith(CARDS)][:240]
    pictures = [weaken[k % 8 if k % 8 < 6 else 0](load(path).rgb()) for k, path in enumerate(posters)]
    pictures += [load(path).rgb() for path in find_pictures(data.folder / "emblems")[:40]]
    gallery, studio, rated = Gallery(), Studio(data.unrelated), []
    for pixels in pictures:
        try:
            rated.append((gallery.add(pixels, channels="rgb"), pixels))
        except FeaturelessError:
            continue

    def share_found(item: Any) -> float:
        reference, pixels = item
        seeds = range(70_000 + 4 * reference.id, 70_004 + 4 * reference.id)
        photos = (
            studio.scene(seed, studio.covered(seed, pixels) if seed % 2 else pixels, (170, 420), 2.2) for seed in seeds
        )
        return np.mean([bool(best := gallery.recognize(p).best) and best.reference_id == reference.id for p in photos])

    ratings, found = (
        np.array([reference.quality for reference, _ in rated]),
        np.array(list(ordered_map(share_found, rated))),
    )
    bands = {
        f"{low}-{high}": (ratings >= low) & (ratings <= high) for low, high in ((0, 39), (40, 59), (60, 79), (80, 100))
    }
    table = {band: f"{found[rows].mean():.0%} of {rows.sum()}" for band, rows in bands.items() if rows.any()}
    yield {"recognised": table, "rank correlation": round(spearmanr(ratings, found).statistic, 2)}


def reasons(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """What the rating says of posters as they are, and blurred by a hundredth and by a fiftieth of their height."""
    posters = [load(path).rgb() for path in data.pool[-2000:] if path.name.startswith("tmdb")][:80]
    for share in (0, 0.01, 0.02):
        blurred = (cv2.GaussianBlur(pixels, (0, 0), share * len(pixels) + 0.1) for pixels in posters)
        added = Gallery().add_many(blurred, channels="rgb").added
        said = Counter(reason.split(":")[0] for reference in added for reason in reference.reasons)
        yield {"blur": share, "references": len(added), "reasons": said}


def logos(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """The logos' photos, with only the logos in the gallery."""
    gallery = gallery_of(item for item in data.references() if item[0].startswith("logos:"))
    photos = [query for query in data.queries() if query.kind == "logos" and query.truth]
    labels = [result.best and result.best.label for result in gallery.recognize_many(query.photo for query in photos)]
    for name, fitted in (("never fitted", {False}), ("all", {False, True})):
        pairs = [(query, label) for query, label in zip(photos, labels, strict=True) if query.is_fitted in fitted]
        right, given = sum(query.is_right(label) for query, label in pairs), sum(bool(label) for _, label in pairs)
        yield {name: f"{right}/{len(pairs)}", "wrong": given - right}


def icons(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """Twenty emblems as icons, each pasted into a 1080p screen of windows and text, or into a scanned page."""
    emblems = [path for path in find_pictures(data.folder / "emblems") if not is_fitted(f"emblems:{path.stem}")][:20]
    for side, ground in product((24, 32, 48), ("screen", "scan")):
        small = [resize(load(path).rgb(), load(path).size_within(side)) for path in emblems]
        gallery, found = gallery_of(zip(map(str, range(len(small))), small, strict=True)), Counter()
        for number, icon in enumerate(small):
            photo = _pasted(number, icon, ground == "scan", Studio(data.unrelated))
            for call, results in (("recognize", [gallery.recognize(photo)]), ("all", gallery.recognize_all(photo))):
                labels = [result.best.label for result in results if result.best]
                found.update({call: str(number) in labels, "wrong": len(set(labels) - {str(number)})})
        yield {"side": side, "on": ground, "of": len(small), **found}


def _pasted(seed: int, icon: np.ndarray, scanned: bool, studio: Studio) -> bytes:
    rng = np.random.default_rng(seed)
    page = np.full((1754, 1240, 3) if scanned else (1080, 1920, 3), 255 if scanned else 238, np.uint8)
    page[100:900, 80:680] = synthetic.text_page(seed)
    if not scanned:
        page[:60], page[620:1004, 1300:1812] = 50, resize(studio.ground(seed), (512, 384))
    x, y = rng.integers((720, 100), (1150, 560))
    page[y : y + len(icon), x : x + icon.shape[1]] = icon
    return encode_jpeg(distortions.gaussian_noise(distortions.turn(page, 0.7, 1), 2, rng) if scanned else page, 92)


def detail(data: Data, large: Gallery) -> Iterator[dict[str, Any]]:
    """Pictures 3,072 pixels wide, each a mosaic of photos, sought by a sixth of each side; and what `detail` costs."""
    tiles = [load(path).rgb((1024, 768)) for path in data.unrelated[:180]]
    mosaics = [np.vstack([np.hstack(tiles[k + row : k + row + 3]) for row in (0, 3, 6)]) for k in range(0, 180, 9)]
    files, corners = (
        [encode_jpeg(pixels) for pixels in mosaics],
        np.random.default_rng(0).integers((2560, 1920), size=(20, 2)),
    )
    parts = [encode_jpeg(pixels[y : y + 384, x : x + 512]) for pixels, (x, y) in zip(mosaics, corners, strict=True)]
    for fine in (False, True):
        with TemporaryDirectory() as folder, Gallery(folder) as gallery:
            took = [timed(partial(gallery.add, detail=fine), file, str(k))[1] for k, file in enumerate(files)]
            right = sum(bool(r.best) and r.best.label == str(k) for k, r in enumerate(gallery.recognize_many(parts)))
            gallery.close()
            size = sum(path.stat().st_size for path in Path(folder).rglob("*")) // len(files) // 1000
        yield {"detail": fine, "found": f"{right}/{len(parts)}", "add_ms": round(np.median(took)), "kB": size}


PARTS = {
    part.__name__: part
    for part in (false_alarms, cards, many_objects, hard_views, corners, quality, reasons, logos, icons, detail)
}


def main() -> None:
    data, options = parse(
        __doc__, lambda parser: parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    )
    large = gallery_of(data.references(options.size), options.keep)
    for name in options.parts:
        for line in PARTS[name](data, large):
            print(json.dumps({name: line}), flush=True)


if __name__ == "__main__":
    main()
