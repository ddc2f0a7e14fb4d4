"""Simulated photos of items and their look-alikes, made from drawn pictures and from those that may be fitted on."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bitprint.features.artwork import layout_of
from bitprint.images import encode_jpeg, fit_size, load, resize, to_grey
from bitprint.model import Model
from bitprint.recognition.memory import MemoryCatalogue
from bitprint.recognition.pairs import as_reference
from training import look_alikes, pictures
from training.camera import Shot, photograph
from training.designs import Design, any_design, cover, label, logo, size_of
from training.look_alikes import difference
from training.observing import Compared, Tested, compared, hypotheses, is_in_place, tested
from training.pictures import Size, grid_of

PHOTOS_A_DESIGN = 4


@dataclass(frozen=True)
class Studio:
    """Attributes:
    grounds: real photos that show no reference.
    posters, cards, emblems: real pictures to build designs on. All cards have one layout.
    """

    grounds: list[Path]
    posters: list[Path]
    cards: list[Path]
    emblems: list[Path]

    def art(self, rng: np.random.Generator, size: Size) -> np.ndarray:
        """A real poster, a part of a real photo, or a drawn picture."""
        kind = rng.random()
        if kind < 0.6 and self.posters:
            return load(_pick(rng, self.posters)).rgb(size)
        if kind < 0.8 and self.grounds:
            sheet = load(_pick(rng, self.grounds)).rgb()
            height, width = sheet.shape[0] // 2, sheet.shape[1] // 2
            top, left = rng.integers(2, size=2) * (height, width)
            return resize(np.ascontiguousarray(sheet[top : top + height, left : left + width]), size)
        return pictures.painting(rng, size)

    def ground(self, rng: np.random.Generator, size: Size) -> np.ndarray:
        """Clutter, or a bare table."""
        if rng.random() < 0.25 or not self.grounds:
            return pictures.wash(rng, size) // 6 + np.array(pictures.ink_of(rng), np.uint8) // 5 * 4
        return load(_pick(rng, self.grounds)).rgb(size)

    def shoot(
        self, rng: np.random.Generator, item: np.ndarray, stencil: np.ndarray | None = None, hard: bool = False
    ) -> Shot:
        """A photo of the item or of a part of it, or a digital copy. Its `source` is in shares of the item."""
        (height, width), kind = item.shape[:2], rng.random()
        if kind < 0.2:
            return _digital_copy(rng, item, part=kind < 0.13)
        size = fit_size((640, 480) if rng.random() < 0.7 else (480, 640), rng.uniform(0.6, 1.05))
        fill = min(size[0] / width, size[1] / height) * math.sqrt(width * height)
        extent = fill * (
            rng.uniform(1.1, 2.6) if kind < 0.3 else rng.uniform(0.2, 0.5) if kind < 0.48 else rng.uniform(0.5, 1)
        )
        extent, harshness = (
            (extent * rng.uniform(0.4, 1), rng.uniform(0.5, 1)) if hard else (extent, rng.random() ** 1.6)
        )
        shot = photograph(rng, item, self.ground(rng, size), extent, harshness, stencil=stencil)
        return Shot(shot.jpeg, (shot.source + 0.5) / np.float32([width, height]))

    def family(self, seed: int, model: Model, rough: bool = False) -> tuple[list[Tested], list[Compared]]:
        """One design alone in a gallery, and a few photos: of the item, marked or not, and of its look-alikes.

        A `rough` family is a cover, a label, a card or a logo, and its photos have more of the faults of real ones.
        """
        rng = np.random.default_rng([seed, 2])
        design, real_card = self._common_design(rng) if rough else self._design(rng)
        design, copy = look_alikes.reprinted(rng, design) if rng.random() < 0.15 else (design, design)
        stencil, margin = _outline(rng, design.ground.shape[1::-1]) if rng.random() < 0.12 else (None, 0)
        original = design.pixels
        reference = _as_reference(rng, _cut(original, stencil, margin))
        if not (prepared := as_reference(load(reference), model)):
            return [], []
        catalogue = MemoryCatalogue([("", prepared)], model)
        layout = layout_of(to_grey(original), model.artwork)
        plain = layout.plain and stencil is None and int(np.ptp(original[0, 0])) < 30
        tests, comparisons = [], []
        for _ in range(PHOTOS_A_DESIGN):
            other = None
            if rng.random() < 0.6:
                other = look_alikes.sibling(rng, design, self.art, plain)
                if real_card and rng.random() < 0.7:
                    other = load(_pick(rng, self.cards)).rgb(original.shape[1::-1])
            item = bare = copy.pixels if other is None else other
            for _ in range(rng.choice(3, p=[0.42, 0.48, 0.1] if other is None else [0.85, 0.15, 0])):
                item = look_alikes.marked(rng, item, self.art)
            hidden = difference(bare, item, 12)
            changed = difference(original, bare) & ~hidden & (other is not None)
            masks = [_cut(mask, stencil, margin, 0) for mask in (changed, changed | difference(bare, item))]
            if plain and rng.random() < 0.4:
                item = look_alikes.in_other_inks(rng, item)
            elif rng.random() < (0.22 if other is None else 0.03):
                item = look_alikes.aged(rng, item)
            if rng.random() < 0.15 and _is_plain_to_see(changed):
                item = look_alikes.revised(rng, item)
            shape = None if stencil is None else _cut(stencil, stencil, margin, 0)
            if plain and item[0, 0].min() > 250 and rng.random() < 0.2:
                shape = cv2.dilate(
                    difference(item, np.full_like(item, 255)).view(np.uint8) * np.uint8(255), None, iterations=4
                )
            if rough:
                item = look_alikes.roughened(rng, item, fine=_is_plain_to_see(changed))
            shot = self.shoot(rng, _cut(item, stencil, margin), shape)
            same = _is_same(masks[0], _cut(hidden, stencil, margin, 0), shot.source)
            found = list(hypotheses(load(shot.jpeg), catalogue, int(rng.choice([1, 2, 3], p=[0.3, 0.45, 0.25]))))
            placed = [hypothesis for hypothesis in found if is_in_place(hypothesis.alignment, shot.source)]
            tests += [tested(hypothesis, True, 1 if other is None else 0.3) for hypothesis in placed[-1:]]
            chosen = max(placed if same else found, key=lambda one: one.alignment.inliers.rarity, default=None)
            if chosen and same is not None and chosen.alignment.inliers.rarity > 3:
                comparisons.append(compared(chosen, same, "drawn", model, masks if chosen in placed else None))
        return tests, comparisons

    def _common_design(self, rng: np.random.Generator) -> tuple[Design, bool]:
        if rng.random() < 0.2 and self.cards:
            return Design(load(_pick(rng, self.cards)).rgb()), True
        return (cover, cover, label, logo)[rng.integers(4)](rng, self.art), False

    def _design(self, rng: np.random.Generator) -> tuple[Design, bool]:
        """And whether it is a real card."""
        kind = rng.random()
        if kind < 0.07 and self.cards:
            return Design(load(_pick(rng, self.cards)).rgb()), True
        if kind < 0.1 and self.emblems:
            emblem = load(_pick(rng, self.emblems))
            return Design(emblem.rgb(emblem.size_within(420))), False
        if kind < 0.12:
            return Design(pictures.facade(rng, (480, 360))), False
        if kind < 0.2:
            return Design(_as_fine_art(rng, self.art(rng, size_of(rng, 480)))), False
        return any_design(rng, self.art), False


def _as_fine_art(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """A grey photograph with a fine grain, or a dim, soft painting in nearly one hue."""
    grey, size = cv2.cvtColor(to_grey(pixels), cv2.COLOR_GRAY2RGB), pixels.shape[1::-1]
    if rng.random() < 0.45:
        return (
            (grey + rng.uniform(0, 25) * pictures.smooth_noise(rng, size, rng.uniform(120, 400)))
            .clip(0, 255)
            .astype(np.uint8)
        )
    muted = cv2.GaussianBlur(cv2.addWeighted(pixels, 0.4, grey, 0.6, 0), (0, 0), rng.uniform(0.5, 3))
    return (rng.uniform(0.2, 0.7) * muted + rng.uniform(5, 60) * rng.uniform(0.5, 1.2, 3)).clip(0, 255).astype(np.uint8)


def _is_plain_to_see(changed: np.ndarray) -> bool:
    """Whether there is no change, or one so large that an inexact copy shows it too."""
    return not changed.any() or bool(changed.mean() > 0.04)


def _pick(rng: np.random.Generator, paths: list[Path]) -> Path:
    return paths[rng.integers(len(paths))]


def _digital_copy(rng: np.random.Generator, item: np.ndarray, part: bool) -> Shot:
    size = item.shape[1::-1]
    kept = (
        np.maximum(np.exp(rng.uniform(math.log(0.14), math.log(0.7)) + rng.normal(0, 0.1, 2)) * size, 24)
        if part
        else size
    )
    kept = np.minimum(kept, size).astype(int)
    left, top = rng.integers(size - kept + 1).tolist()
    shown = fit_size(tuple(kept), rng.choice([1, 1, rng.uniform(0.6, 2)]))
    pixels = resize(np.ascontiguousarray(item[top : top + kept[1], left : left + kept[0]]), shown)
    source = ((grid_of(shown) + 0.5) * kept / shown + (left, top)) / size
    if rng.random() < 0.1:
        pixels = cv2.add(pixels, rng.normal(0, rng.uniform(5, 50), pixels.shape), dtype=cv2.CV_8U)
    return Shot(encode_jpeg(pixels, int(rng.choice([98, rng.integers(40, 95)]))), source.astype(np.float32))


def _outline(rng: np.random.Generator, size: Size) -> tuple[np.ndarray, int]:
    """The stencil of a pack, and the white margin that a pack shot has around it."""
    corners = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + rng.uniform(-0.12, 0.12, (4, 2))).clip(0, 1) * size
    corners = np.insert(corners, 1, (size[0] * rng.uniform(0.2, 0.8), 0), axis=0)
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners.astype(np.int32)], 255), int(
        rng.uniform(0.03, 0.2) * max(size)
    )


def _cut(pixels: np.ndarray, stencil: np.ndarray | None, margin: int, ground: int = 255) -> np.ndarray:
    if stencil is None:
        return pixels
    cut = pixels.copy()
    cut[stencil == 0] = ground
    return np.pad(cut, [(margin, margin)] * 2 + [(0, 0)] * (pixels.ndim - 2), constant_values=ground)


def _as_reference(rng: np.random.Generator, pixels: np.ndarray) -> bytes:
    """As catalogues have them: often small, and with a scanner's own tones."""
    size = pixels.shape[1::-1]
    if rng.random() < 0.3 and min(size) > 200:
        pixels = resize(pixels, fit_size(size, rng.uniform(140, 300) / max(size)))
    if rng.random() < 0.4:
        curves = 255 * np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, 3))
        pixels = cv2.LUT(pixels, curves.astype(np.uint8)[None])
    return encode_jpeg(pixels, int(rng.integers(70, 98)))


def _is_same(changed: np.ndarray, hidden: np.ndarray, source: np.ndarray) -> bool | None:
    """True if no change is within the photo, False if one plainly is, and None if that is a close call."""
    places = source[::2, ::2] * np.float32(changed.shape[::-1]) - 0.5
    layers = np.dstack([changed, hidden, np.ones_like(changed)]).view(np.uint8)
    shown, covered, whole = cv2.sumElems(cv2.remap(layers, places, None, cv2.INTER_NEAREST))[:3]
    if covered > 0.45 * whole:
        return None
    if not shown:
        return True
    plainly = shown / whole > min(0.6 * changed.mean(), 0.04) and shown >= 12
    return False if plainly else None
