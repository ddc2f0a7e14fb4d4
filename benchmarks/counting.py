"""Count composed binder pages of nine trading cards, under sleeve glare, of which a tenth are not in the gallery."""

import argparse
import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from sets import CARDS, gallery_of, parse, timed

import bitprint
from bitprint import synthetic
from bitprint.images import encode_jpeg, load
from bitprint.reading_order import in_reading_order

PAGE, POCKET, CARD = (1500, 2000), (440, 610), (400, 580)  # sizes in pixels
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def binder_page(cards: list[Path], rng: np.random.Generator) -> tuple[bytes, np.ndarray]:
    """A photo of the page, and the centres of its pockets."""
    box = ((CORNERS + 0.5) * PAGE).astype(np.float32)
    view = cv2.getPerspectiveTransform(box, box + rng.uniform(-55, 55, (4, 2)).astype(np.float32))
    centres = np.array([(k % 3 - 1, k // 3 - 1) for k in range(9)]) * POCKET + np.divide(PAGE, 2)
    outlines = cv2.perspectiveTransform(centres[:, None] + rng.uniform(-9, 9, (9, 1, 2)) + CORNERS * CARD, view)
    ground = np.full((*PAGE[::-1], 3), rng.integers(15, 70), np.uint8)
    page = synthetic.scene(ground, zip((load(card).rgb() for card in cards), outlines, strict=True))
    glare = np.zeros((PAGE[1] // 10, PAGE[0] // 10), np.float32)
    for _ in range(6):  # streaks, the brightest of which white out what is under them
        centre, axes = rng.integers(glare.shape[::-1]).tolist(), rng.integers((12, 2), (40, 6)).tolist()
        cv2.ellipse(glare, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.4, 1), -1)
    veil = 0.06 + 0.94 * cv2.resize(cv2.GaussianBlur(glare, (0, 0), 1.5), PAGE)[..., None]
    lit = synthetic.photograph(int(rng.integers(1 << 30)), page, blur=1.1)
    return encode_jpeg((lit + (255 - lit) * veil).astype(np.uint8), 85), outlines.mean(1)


def outcome(result: bitprint.Result | None, label: str | None) -> str:
    """What became of one card. `label` is None for one that is not in the gallery."""
    said = "missed" if result is None else "unlisted" if result.resembles else result.status
    if said == "match":
        said = "right" if result.best.label == label else "named as another"
    return f"{'catalogued' if label else 'uncatalogued'}: {said}"


def more(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pages", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draw", type=Path, help="a folder for drawings of the pages that have an error")
    parser.set_defaults(size=5000)


def main() -> None:
    data, options = parse(__doc__, more)
    cards, rng = [path for path in data.pool if path.name.startswith(CARDS)], np.random.default_rng(options.seed)
    listed, absent = cards[: options.size], cards[options.size :]
    gallery = gallery_of(((path.stem, path) for path in listed), options.keep)
    outcomes, exact, spent = Counter(), 0, 0.0
    for number in range(options.pages):
        known = [(9 * number + k) % 10 > 0 for k in range(9)]
        shown = [pile[rng.integers(len(pile))] for pile in (listed if one else absent for one in known)]
        labels = [card.stem if one else None for card, one in zip(shown, known, strict=True)]
        photo, centres = binder_page(shown, rng)
        results, milliseconds = timed(lambda photo: gallery.recognize_all(photo, unlisted=True), photo)
        objects = in_reading_order(results)
        pockets = {np.linalg.norm(centres - one.match.corners.mean(0), axis=1).argmin(): one.result for one in objects}
        outcomes.update(outcome(pockets.get(k), label) for k, label in enumerate(labels))
        outcomes["extra objects"] += len(objects) - len(pockets)
        counts = Counter()
        for row in bitprint.count(results).rows:
            counts[None if row.status == "unlisted" else row.label] += row.count
        exact, spent = exact + (counts == Counter(labels)), spent + milliseconds
        if options.draw and counts != Counter(labels):
            bitprint.draw(photo, results, gallery).save(options.draw / f"page{number}.jpg")
    figures = {"pages without an error": f"{exact}/{options.pages}", "ms a page": round(spent / options.pages)}
    print(json.dumps({"references": len(gallery), **figures, **dict(sorted(outcomes.items()))}))


if __name__ == "__main__":
    main()
