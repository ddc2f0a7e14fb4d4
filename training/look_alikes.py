"""Other items on one design, and the marks that leave an item what it is."""

import math
from dataclasses import replace

import cv2
import numpy as np

from bitprint.images import to_grey
from training import pictures
from training.designs import Artist, Design, code, filled
from training.lettering import Caption, reworded, words
from training.pictures import grid_of, ink_of, ink_on, lettered, smooth_noise

# Type sizes as shares of a design's extent. One changed letter of the first size makes another item, and so does a
# whole line of the second. Under the third, a few letters are small print, such as a serial number.
LETTER, LINE, SMALL_PRINT = 0.075, 0.045, 0.034
SIBLINGS = {"text": 0.27, "window": 0.19, "colour": 0.27, "banner": 0.08, "patch": 0.05, "sequel": 0.05, "layout": 0.09}


def difference(first: np.ndarray, second: np.ndarray, levels: int = 28) -> np.ndarray:
    """(h, w) bool: where two pictures of one size plainly differ."""
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return cv2.max(cv2.max(red, green), blue) > levels


def sibling(rng: np.random.Generator, design: Design, art: Artist, plain: bool) -> np.ndarray | None:
    """Another item on the design, or None if this try found no way to make one. `plain` artwork comes in any ink."""
    kind = rng.choice(list(SIBLINGS), p=list(SIBLINGS.values()))
    if design.windows and not design.captions:
        kind = "window"
    if kind == "sequel" and design.captions and not plain:
        return lettered(
            art(rng, design.ground.shape[1::-1]), (_reworded(rng, design) or design).captions[:1] + design.captions[1:]
        )
    if kind == "window" and design.windows:
        design = replace(design, ground=filled(rng, design.ground, *design.windows[0]))
        return (_reworded(rng, design) or design).pixels if rng.random() < 0.4 else design.pixels
    if kind == "colour" and not plain:
        return recoloured(rng, ((_reworded(rng, design) if rng.random() < 0.3 else None) or design).pixels)
    if kind == "banner":
        return _sharing_a_part(rng, design.pixels, art)
    if kind == "layout" and not plain:
        return rearranged(rng, design.pixels)
    if kind == "patch" and not plain:
        return overprinted(rng, design.pixels)
    changed = _reworded(rng, design)
    return None if changed is None else changed.pixels


def _reworded(rng: np.random.Generator, design: Design) -> Design | None:
    captions = list(design.captions)
    large = [k for k, caption in enumerate(captions) if caption.height >= LINE * design.extent and caption.text]
    for k in rng.permutation(large)[: rng.choice([1, 1, 1, 2, 9])]:
        old, kind = captions[k], rng.random()
        if kind < 0.45 and old.height >= LETTER * design.extent:
            captions[k] = old._replace(text=reworded(rng, old.text, int(rng.integers(1, 4))))
        elif len(old.text) >= 4 or old.height >= LETTER * design.extent:
            other = reworded(rng, old.text, int(rng.integers(4, 30))) if kind < 0.75 else words(rng, len(old.text))
            captions[k] = old._replace(text="" if kind > 0.95 else other)
    return replace(design, captions=captions) if captions != design.captions else None


def recoloured(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray | None:
    """With all hues turned, or those near one, as flavours are; None if that changes too little to be seen."""
    hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV))
    strong = (saturation > 90) & (value > 70)
    if strong.mean() < 0.08:
        return None
    hues, turn = np.arange(256), rng.integers(24, 157)
    near = abs((hues - int(rng.choice(hue[strong])) + 90) % 180 - 90) < rng.choice([14, 25, 99])
    turned = cv2.LUT(hue, np.where(near, (hues + turn) % 180, hues).astype(np.uint8))
    other = cv2.cvtColor(cv2.merge([turned, saturation, value]), cv2.COLOR_HSV2RGB)
    if rng.random() < 0.5:  # at the old lightness, so that only the colour tells
        other = cv2.add(other, cv2.merge([to_grey(pixels).astype(np.int16) - to_grey(other)] * 3), dtype=cv2.CV_8U)
    return other if (strong & difference(pixels, other, 45)).mean() > 0.07 else None


def overprinted(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray | None:
    """With the marks of one busy, two-toned strip wiped off its own ground, and a title in their place."""
    (height, width), grey = pixels.shape[:2], to_grey(pixels)
    for _ in range(12):
        line = max(4, int(math.sqrt(height * width) * rng.uniform(0.08, 0.2)))
        span = int(width * rng.uniform(0.35, 0.9))
        left, top = int(rng.integers(width - span)), int(rng.integers(max(1, height - line)))
        strip = grey[top : top + line, left : left + span]
        marks = abs(strip - np.median(strip)) > 25
        if 0.15 < marks.mean() < 0.45 and marks[[0, -1]].mean() < 0.12:
            wiped, part = pixels.copy(), pixels[top : top + line, left : left + span]
            paper, ink = np.median(part[~marks], axis=0), np.median(part[marks], axis=0).astype(int).tolist()
            wiped[top : top + line, left : left + span] = paper
            text = words(rng, max(2, round(span / line / 0.65)))
            return lettered(
                wiped, [Caption(text, (left + span / 2, top + line / 2), line, int(rng.integers(99)), tuple(ink))]
            )
    return None


def rearranged(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray | None:
    """In the same colours, with other things in a third to two thirds of it, as the packs of one brand have."""
    size = pixels.shape[1::-1]
    moving = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.normal(0, 10), rng.uniform(0.8, 1.3))
    moving[:, 2] += rng.choice([-1, 1], 2) * rng.uniform(0.06, 0.2, 2) * size
    moved = cv2.warpAffine(pixels, moving, size, borderMode=cv2.BORDER_REFLECT)[:, :: rng.choice([1, -1])]
    hills = smooth_noise(rng, size, rng.uniform(3, 5))[..., 0]
    other = _blended(pixels, moved, (12 * (hills - np.quantile(hills[::8, ::8], rng.uniform(0.33, 0.67)))).clip(0, 1))
    return other if difference(pixels, other).mean() > 0.15 else None


def _sharing_a_part(rng: np.random.Generator, pixels: np.ndarray, art: Artist) -> np.ndarray:
    """Another picture with this one's banner, logo or frame."""
    height, width = pixels.shape[:2]
    other, shared = art(rng, (width, height)), np.zeros((height, width, 1), bool)
    if rng.random() < 0.3:
        rim = max(1, int(min(width, height) * rng.uniform(0.04, 0.13)))
        shared[:], shared[rim:-rim, rim:-rim] = True, False
    else:
        across, down = int(width * rng.choice([1, rng.uniform(0.35, 1)])), int(height * rng.uniform(0.12, 0.36))
        left, top = rng.integers(width - across + 1), rng.choice([0, height - down, rng.integers(height - down)])
        shared[top : top + down, left : left + across] = True
    return np.where(shared, pixels, other)


def reprinted(rng: np.random.Generator, design: Design) -> tuple[Design, Design]:
    """Two copies of the item, with different serial numbers in small print."""
    height, width = design.ground.shape[:2]
    x, y = rng.uniform(0.15, 0.85) * width, rng.uniform(0.05, 0.95) * height
    size, ink = round(design.extent * rng.uniform(0.018, SMALL_PRINT)), ink_on(rng, design.ground[int(y), int(x)])
    serial = Caption(words(rng, int(rng.integers(3, 9))).upper(), (x, y), size, int(rng.integers(99)), ink)
    first, second = (
        replace(design, captions=[*design.captions, one])
        for one in (serial, serial._replace(text=reworded(rng, serial.text, 9)))
    )
    return first, second


def marked(rng: np.random.Generator, pixels: np.ndarray, art: Artist) -> np.ndarray:
    """With something on it or in front of it."""
    mark = (_sticker, _sticker, _handwriting, _handwriting, _stamp, _thumb, _thumb, _filled_in, _worn)[rng.integers(9)]
    return _behind_another(rng, pixels, art) if rng.random() < 0.2 else mark(rng, pixels.copy())


def _sticker(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    size, extent = pixels.shape[1::-1], math.sqrt(pixels[..., 0].size)
    reach = np.maximum(
        extent * rng.uniform(0.06, 0.17) * np.array([rng.choice([1, 1, 1.5, 2]), rng.uniform(0.6, 1)]), 4
    )
    width, height = (2 * reach).astype(int).tolist()
    paper = (250, 250, 246) if rng.random() < 0.35 else ink_of(rng)
    face = code(rng, (width, height)) if rng.random() < 0.15 else np.full((height, width, 3), paper, np.uint8)
    lines = int(rng.integers(1, 4))
    line = max(3, round(height * 0.55 / lines))
    places = [(width / 2, height * (k + 1) / (lines + 1)) for k in range(lines)]
    face = lettered(
        face,
        [
            Caption(words(rng, max(2, int(1.2 * width / line))), at, line, int(rng.integers(99)), ink_on(rng, paper))
            for at in places
        ],
    )
    shape = np.full((height, width), 255, np.uint8)
    if rng.random() < 0.5:
        shape = cv2.ellipse(0 * shape, (width // 2, height // 2), (width // 2, height // 2), 0, 0, 360, 255, -1)
    placing = cv2.getRotationMatrix2D(reach.tolist(), rng.choice([0, rng.normal(0, 12)]), 1)
    placing[:, 2] += rng.uniform(0.08, 0.92, 2) * size - reach
    alpha = cv2.warpAffine(shape, placing, size).astype(np.float32) / 255
    shadowed = pixels * (1 - 0.3 * cv2.dilate(alpha, np.ones((3, 3), np.uint8)))[..., None]
    return _blended(shadowed, cv2.warpAffine(face, placing, size, borderMode=cv2.BORDER_REPLICATE), alpha)


def _handwriting(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    size, extent, ink = pixels.shape[1::-1], math.sqrt(pixels[..., 0].size), ink_of(rng)
    for _ in range(rng.integers(1, 4)):
        count = int(rng.integers(8, 45))
        steps = rng.normal((rng.uniform(0, 0.025), 0), rng.uniform(0.015, 0.05), (count, 2))
        knots = steps.cumsum(0) * extent + rng.uniform((0.05, 0.1), (0.6, 0.9)) * size
        curve = cv2.resize(knots, (2, count * int(rng.choice([1, 6]))), interpolation=cv2.INTER_CUBIC)
        cv2.polylines(
            pixels, [curve.astype(np.int32)], False, ink, max(1, round(extent * rng.uniform(0.003, 0.014))), cv2.LINE_AA
        )
    return pixels


def _stamp(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """A rubber stamp, a postmark or a watermark."""
    size, extent = pixels.shape[1::-1], math.sqrt(pixels[..., 0].size)
    centre, radius = rng.uniform(0.2, 0.8, 2) * size, extent * rng.uniform(0.12, 0.35)
    caption = Caption(
        words(rng, 7).upper(), tuple(centre), max(3, round(radius / 2.6)), int(rng.integers(99)), (255, 255, 255)
    )
    print_ = lettered(0 * pixels, [caption])[..., 0].copy()
    for ring in range(rng.integers(3)):
        cv2.circle(
            print_, centre.astype(int), int(radius * (1 - 0.15 * ring)), 255, max(1, round(extent / 150)), cv2.LINE_AA
        )
    alpha = cv2.warpAffine(print_, cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 30), 1), size) / np.float32(
        255
    )
    return _blended(pixels, np.array(ink_of(rng)), alpha * rng.uniform(0.4, 0.95))


def _thumb(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    size, extent = pixels.shape[1::-1], math.sqrt(pixels[..., 0].size)
    alpha, start = np.zeros(size[::-1], np.float32), rng.uniform(0, 1, 2)
    start[rng.integers(2)] = rng.integers(2)
    heading, width = (0.5 - start) * size + rng.normal(0, 0.2 * extent, 2), extent * rng.uniform(0.1, 0.24)
    for finger in range(rng.choice([1, 1, 3])):
        root = start * size + finger * 0.9 * width * heading[::-1] * (1, -1) / np.linalg.norm(heading)
        cv2.line(alpha, root.astype(int), (root + heading * rng.uniform(0.2, 0.8)).astype(int), 1, max(1, int(width)))
    rounded = 0.45 + 0.55 * cv2.blur(alpha, (int(width / 2) + 1,) * 2)[..., None] + 0.04 * smooth_noise(rng, size, 14)
    return _blended(pixels, rounded * np.array([235, 175, 145]) * rng.uniform(0.45, 1.05), cv2.blur(alpha, (3, 3)))


def _filled_in(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """Dots, or typed words, on the blank places: a form that has been filled in."""
    size, extent = pixels.shape[1::-1], math.sqrt(pixels[..., 0].size)
    ink, line = ink_on(rng, np.median(pixels[::8, ::8], (0, 1))), max(4, round(extent * rng.uniform(0.02, 0.06)))
    if rng.random() < 0.5:
        for place in rng.uniform(0.05, 0.95, (rng.integers(5, 12 * extent / line), 2)) * size:
            cv2.circle(pixels, place.astype(int), max(1, line // 3), ink, -1, cv2.LINE_AA)
        return pixels
    busy = cv2.blur(cv2.morphologyEx(to_grey(pixels), cv2.MORPH_GRADIENT, None), (5 * line, line))
    places = [(x, y) for x, y in (rng.uniform(0.1, 0.9, (20, 2)) * size).astype(int).tolist() if busy[y, x] < 8]
    return lettered(pixels, [Caption(words(rng, 8), place, line, 7, ink) for place in places[: rng.integers(1, 9)]])


def _worn(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """Creases and a stain."""
    size = pixels.shape[1::-1]
    for _ in range(rng.integers(0, 5)):
        cv2.line(
            pixels,
            *(rng.uniform(-0.3, 1.3, (2, 2)) * size).astype(int),
            (235, 232, 225),
            int(rng.integers(1, 4)),
            cv2.LINE_AA,
        )
    radius = (
        np.linalg.norm(grid_of(size) / size - rng.uniform(0.1, 0.9, 2), axis=2)
        + 0.03 * smooth_noise(rng, size, 7)[..., 0]
    )
    return _blended(
        pixels,
        pixels * np.array([0.8, 0.62, 0.4]),
        ((rng.uniform(0.08, 0.25) - radius) * 40).clip(0, rng.uniform(0.3, 1)),
    )


def _behind_another(rng: np.random.Generator, pixels: np.ndarray, art: Artist) -> np.ndarray:
    """Up to two fifths hidden by another picture or a blank sheet, mostly from an edge."""
    height, width = pixels.shape[:2]
    hidden = rng.uniform(0.08, 0.4)
    share = rng.choice([hidden, 1, rng.uniform(hidden, 1), rng.uniform(hidden, 1)])
    span = np.array([share * width, hidden / share * height])
    low = rng.uniform(-0.5, 1.5, 2).clip(0, 1) * ((width, height) - span)
    box = cv2.boxPoints((tuple(low + span / 2), tuple(span + 2), rng.choice([0, rng.normal(0, 10)])))
    alpha = cv2.fillConvexPoly(np.zeros((height, width), np.float32), box.astype(np.int32), 1)
    return _blended(pixels, art(rng, (width, height)) if rng.random() < 0.6 else np.array(ink_of(rng)), alpha)


def revised(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """As real packs differ from their catalogue pictures: some parts a little moved, and the tones a little off."""
    size = pixels.shape[1::-1]
    parts = np.round(smooth_noise(rng, size, rng.uniform(3, 7), 2))
    shifts = cv2.blur(parts, (9, 9)) * np.float32(rng.uniform(0.004, 0.016) * max(size))
    moved = cv2.remap(pixels, grid_of(size) + shifts, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.multiply(moved, 1 + 0.05 * smooth_noise(rng, size, 5, 3), dtype=cv2.CV_8U)


def roughened(rng: np.random.Generator, pixels: np.ndarray, fine: bool) -> np.ndarray:
    """Behind a hazy sleeve, shaken, watermarked, glossy, or partly in foil. `fine` allows losing its fine detail."""
    size, kind = pixels.shape[1::-1], rng.choice(["haze", "haze", "shake", "watermark", "gloss", "foil", "revised"])
    if kind == "haze":
        veil = rng.uniform(120, 255) * np.exp(rng.normal(0, 0.1) * np.array([1, 0, -1]) + rng.normal(0, 0.03, 3))
        return _blended(pixels, veil, (rng.uniform(0.2, 0.55) + 0.08 * smooth_noise(rng, size, 3)[..., 0]).clip(0, 0.8))
    if kind == "watermark":
        line = max(4, round(size[0] * rng.uniform(0.07, 0.2)))
        text = Caption(
            words(rng, int(1.3 * size[0] / line)),
            (size[0] / 2, size[1] * rng.uniform(0.3, 0.7)),
            line,
            int(rng.integers(99)),
            (255,) * 3,
        )
        return _blended(
            pixels,
            np.full(3, rng.choice([255, 255, 128, 0])),
            lettered(0 * pixels, [text])[..., 0] / 255 * rng.uniform(0.3, 0.7),
        )
    if kind == "gloss":  # upright bands of light and shade, as on a bottle or a can
        bands = cv2.resize(
            rng.standard_normal((2, int(rng.integers(6, 24))), np.float32), size, interpolation=cv2.INTER_CUBIC
        )
        return _blended(
            pixels * (1 + 0.15 * bands.clip(-3, 0))[..., None],
            np.full(3, 250),
            ((bands - 0.5) * rng.uniform(0.2, 0.8)).clip(0, 0.85),
        )
    if not fine:
        return pixels
    if kind == "shake":
        return cv2.blur(pixels, (max(1, round(max(size) * rng.uniform(0.01, 0.04))), 1)[:: rng.choice([1, -1])])
    if kind == "foil":  # the dark or the light inks reflect, and lose their contrast here and there
        grey = to_grey(pixels)
        ink = grey < np.percentile(grey, 15) if rng.random() < 0.5 else grey > np.percentile(grey, 85)
        return _blended(pixels, np.full(3, rng.uniform(90, 200)), ink * smooth_noise(rng, size, 4)[..., 0].clip(0, 0.7))
    return revised(rng, pixels)


def aged(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """A grey or sepia copy, or one whose inks have faded or whose paper has yellowed."""
    kind, grey = rng.choice(["grey", "sepia", "faded", "faded", "yellowed"]), cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if kind == "faded":
        kept = rng.uniform(0.75, 1) * np.array([1, rng.uniform(0.5, 1), rng.uniform(0.4, 1)])
        return (255 - (255 - pixels) * (kept if rng.random() < 0.8 else rng.permutation(kept))).astype(np.uint8)
    tone = np.array([1, 1, 1] if kind == "grey" else [1, rng.uniform(0.82, 0.95), rng.uniform(0.6, 0.8)])
    return ((pixels if kind == "yellowed" else grey[..., None]) * tone).astype(np.uint8)


def in_other_inks(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """Plain artwork printed again: in other hues, or in one ink on any ground, perhaps in relief or in outline."""
    size = pixels.shape[1::-1]
    if rng.random() < 0.3:
        return pixels[..., rng.permutation(3)].copy()
    paper = ink_of(rng)
    alpha = (cv2.absdiff(pixels, np.full_like(pixels, pixels[0, 0])).max(2) / np.float32(rng.uniform(60, 220))).clip(
        0, 1
    )
    if rng.random() < 0.2:
        alpha = (alpha * rng.uniform(0.3, 0.8) + 0.6 * (alpha - np.roll(alpha, (2, 3), (0, 1)))).clip(0, 1)
    ground = np.array(paper) * 0.85 + 0.15 * pictures.wash(rng, size) + rng.uniform(0, 8) * smooth_noise(rng, size, 60)
    return _blended(
        ground, np.array(ink_on(rng, paper)) * (1 + rng.uniform(0, 0.2) * smooth_noise(rng, size, 5)), alpha
    )


def _blended(below: np.ndarray, above: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    below = below.astype(np.float32)
    return (
        (below + (above.astype(np.float32) - below) * alpha[..., None].astype(np.float32)).clip(0, 255).astype(np.uint8)
    )
