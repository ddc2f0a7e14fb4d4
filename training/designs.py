"""Designs that come in families: covers, labels, signs, buttons, cards, codes and forms."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from bitprint.images import resize
from training import pictures
from training.lettering import Caption, words
from training.pictures import Size, captions_for, ink_of, ink_on, lettered

Box = tuple[int, int, int, int]  # left, top, right, bottom
Artist = Callable[[np.random.Generator, Size], np.ndarray]


@dataclass(frozen=True)
class Design:
    """A ground, captions on it, and windows whose contents an `Artist` can draw again."""

    ground: np.ndarray
    captions: list[Caption] = field(default_factory=list)
    windows: list[tuple[Box, Artist]] = field(default_factory=list)

    @property
    def pixels(self) -> np.ndarray:
        return lettered(self.ground, self.captions)

    @property
    def extent(self) -> float:
        return math.sqrt(self.ground.shape[0] * self.ground.shape[1])


def size_of(rng: np.random.Generator, extent: float = 430, stretch: float = 0.25) -> Size:
    """Upright more often than not."""
    shape = math.exp(rng.normal(-0.08, stretch) * 0.8)
    return round(extent * shape), round(extent / shape)


def filled(rng: np.random.Generator, ground: np.ndarray, box: Box, artist: Artist) -> np.ndarray:
    """A copy with a window drawn anew."""
    left, top, right, bottom = box
    ground = ground.copy()
    ground[top:bottom, left:right] = artist(rng, (right - left, bottom - top))
    return ground


def cover(rng: np.random.Generator, art: Artist) -> Design:
    """A picture with a few titles, each perhaps on a band or in a badge."""
    ground = art(rng, size_of(rng, rng.uniform(330, 560), 0.18)).copy()
    captions = []
    for caption in captions_for(rng, ground, int(rng.integers(0, 4))):
        if rng.random() < 0.6:
            (x, y), paper = caption.centre, ink_of(rng)
            reach = (
                ground.shape[1] if rng.random() < 0.6 else caption.width * 0.6,
                caption.height * rng.uniform(0.6, 1.1),
            )
            cv2.rectangle(
                ground, (int(x - reach[0]), int(y - reach[1])), (int(x + reach[0]), int(y + reach[1])), paper, -1
            )
            caption = caption._replace(ink=ink_on(rng, paper))
        captions.append(caption)
    return Design(ground, captions)


def label(rng: np.random.Generator, art: Artist) -> Design:
    """Flat colour, with stripes, a border, a picture or an emblem, and text: a pack, a sign or a business card."""
    width, height = size = size_of(rng, stretch=0.35)
    paper = (255, 255, 255) if rng.random() < 0.35 else ink_of(rng)
    ground, windows = np.full((height, width, 3), paper, np.uint8), []
    for _ in range(rng.choice([0, 0, 1, 2, 6])):
        pictures.draw_shape(ground, rng, rng.uniform(0, size), rng.uniform(0.15, 0.6) * width, ink_of(rng))
    if rng.random() < 0.3:
        inset = int(rng.integers(0, 20))
        cv2.rectangle(ground, (inset, inset), (width - inset, height - inset), ink_of(rng), int(rng.integers(2, 14)))
    if rng.random() < 0.6:
        side = int(rng.uniform(0.25, 0.6) * min(size))
        left, top = rng.integers(0, (width - side, height - side)).tolist()
        behind = ground[top : top + side, left : left + side].copy()
        artist = (art, _printed_on(behind, pictures.emblem), _cut_out(behind, art), code)[rng.integers(4)]
        windows.append(((left, top, left + side, top + side), artist))
        ground = filled(rng, ground, *windows[0])
    return Design(ground, captions_for(rng, ground, int(rng.integers(2, 9))), windows)


def button(rng: np.random.Generator, art: Artist) -> Design:
    """A small control of a screen, or a tag, with one short caption."""
    height, paper = int(rng.integers(28, 110)), ink_of(rng)
    width = int(height * rng.uniform(1, 4.5))
    ground = np.full((height, width, 3), paper, np.uint8)
    if rng.random() < 0.5:
        cv2.rectangle(ground, (0, 0), (width - 1, height - 1), ink_of(rng), int(rng.integers(1, 4)))
    if width > 3 * height and rng.random() < 0.5:
        ground = filled(
            rng, ground, (4, 4, height - 4, height - 4), _printed_on(ground[4:-4, 4 : height - 4], pictures.emblem)
        )
    size = round(height * rng.uniform(0.3, 0.65))
    text = words(rng, int(rng.integers(2, max(3, width / size / 0.75))))
    return Design(ground, [Caption(text, (width * 0.53, height / 2), size, int(rng.integers(99)), ink_on(rng, paper))])


def card(rng: np.random.Generator, art: Artist) -> Design:
    """A frame with a window for artwork, a name and a box of rules: a trading card, a stamp or one of a series."""
    width, height = size = size_of(rng, 480, 0.15)
    ground = cv2.addWeighted(
        pictures.painting(rng, size),
        share := rng.choice([0, 0.15, 0.6]),
        np.full((height, width, 3), ink_of(rng), np.uint8),
        1 - share,
        0,
    )
    cv2.rectangle(ground, (0, 0), (width, height), ink_of(rng), int(rng.integers(1, 50)))
    left, top, bottom = (
        int(rng.uniform(*span) * side)
        for span, side in (((0.06, 0.25), width), ((0.07, 0.25), height), ((0.5, 0.75), height))
    )
    window = (left, top, width - left, bottom), (art, art, pictures.wash, pictures.painting)[rng.integers(4)]
    ground = filled(rng, ground, *window)
    if rng.random() < 0.5:
        cv2.rectangle(ground, (left, top), (width - left, bottom), ink_of(rng), int(rng.integers(1, 6)))
    paper, rules = ink_of(rng), ((int(0.08 * width), bottom + height // 40), (int(0.92 * width), int(0.93 * height)))
    cv2.rectangle(ground, *rules, paper, -1)
    cv2.rectangle(ground, *rules, ink_of(rng), int(rng.integers(1, 5)))
    ink, typeface, line = ink_on(rng, paper), int(rng.integers(99)), int(rng.integers(12, 36))
    ys = range(rules[0][1] + line, rules[1][1] - line // 2, int(line * 1.3))[: rng.integers(2, 8)]
    captions = [Caption(words(rng, int(1.2 * width / line)), (width / 2, y), line, typeface, ink) for y in ys]
    if top > 60:
        captions.append(
            Caption(words(rng, 10), (width / 2, top * 0.6), 30, typeface, ink_on(rng, ground[top // 2, width // 2]))
        )
    return Design(ground, captions, [window])


def code(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Bars, or a matrix of modules with or without finder patterns."""
    kind, count = rng.integers(3), int(rng.integers(14, 36))
    modules = rng.random((1, 2 * count) if kind == 0 else (count, count)) < 0.5
    if kind == 1:
        rings = np.maximum(*abs(np.mgrid[-3:5, -3:5]))
        modules[:8, :8] = finder = (rings == 2) | (rings == 4)
        modules[:8, -8:], modules[-8:, :8] = finder[:, ::-1], finder[::-1]
    modules = np.pad(modules, ((2 * (kind > 0),) * 2, (2, 2)), constant_values=True)
    large = cv2.resize(
        modules.view(np.uint8) * np.uint8(255), (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST
    )
    return cv2.cvtColor(resize(large, size), cv2.COLOR_GRAY2RGB)


def bare_code(rng: np.random.Generator, art: Artist) -> Design:
    """A code alone. Its look-alikes keep a part of it, as codes of similar text do."""
    side, seed = int(rng.integers(200, 480)), int(rng.integers(2**31))
    ground = code(np.random.default_rng(seed), (side, side))

    def partly_other(rng: np.random.Generator, size: Size) -> np.ndarray:
        same_kind = np.random.default_rng(seed)
        same_kind.integers(3), (count := int(same_kind.integers(14, 36)) + 4)
        flips = rng.random((count, count)) < rng.uniform(0.12, 0.4) * (
            pictures.smooth_noise(rng, (count, count), 3)[..., 0] > -0.7
        )
        flips[:10, :10] = flips[:10, -10:] = flips[-10:, :10] = flips[:2] = flips[-2:] = flips[:, :2] = flips[
            :, -2:
        ] = False
        return np.where(
            cv2.resize(flips.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)[..., None], ~ground, ground
        )

    return Design(ground, [], [((0, 0, side, side), partly_other)])


def form(rng: np.random.Generator, art: Artist) -> Design:
    """A heading, and ruled boxes or rows of bubbles, in one ink on white."""
    width, height = size_of(rng, 560, 0.1)
    ground, ink = np.full((height, width, 3), 255, np.uint8), ink_on(rng, (255, 255, 255))
    ink = tuple(np.clip(np.add(ink, rng.choice([0, 0, 70])), 0, 225).tolist())
    typeface, step = int(rng.integers(99)), int(rng.integers(12, 50))
    captions = [Caption(words(rng, 12), (width / 2, 30), int(rng.integers(18, 40)), typeface, ink)]
    edges = np.linspace(20, width - 20, rng.integers(2, 6)).astype(int).tolist()
    for left, right in pairwise(edges):
        bubbles = rng.random() < 0.5
        for y in range(65, height - step - 10, step if bubbles else 2 * step):
            captions.append(Caption(words(rng, 4), (left + 22, y + 7), min(step - 3, 14), typeface, ink))
            for x in range(left + 55, right - step // 2, step) if bubbles else ():
                cv2.circle(ground, (x, y + 7), step // 3, ink, 1, cv2.LINE_AA)
            if not bubbles:
                cv2.rectangle(ground, (left, y), (right - 6, y + 2 * step - 6), ink, 1)
    return Design(ground, captions)


def logo(rng: np.random.Generator, art: Artist) -> Design:
    """An emblem on white, perhaps with a name under it."""
    width, height = size = size_of(rng, rng.uniform(150, 420), 0.4)
    ground = pictures.emblem(rng, size)
    if rng.random() < 0.5:
        return Design(ground)
    text = words(rng, int(rng.integers(4, 10)))
    line = round(min(1.3 * width / len(text), height / 3))
    ground = cv2.copyMakeBorder(ground, 0, line + 10, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return Design(
        ground, [Caption(text, (width / 2, height + line / 3), line, int(rng.integers(99)), ink_on(rng, (255,) * 3))]
    )


def any_design(rng: np.random.Generator, art: Artist) -> Design:
    """`art` draws the pictures within it."""
    shares = {cover: 0.36, label: 0.23, card: 0.14, button: 0.1, logo: 0.08, bare_code: 0.055, form: 0.035}
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))](rng, art)


def _printed_on(behind: np.ndarray, artist: Artist) -> Artist:
    def draw(rng: np.random.Generator, size: Size) -> np.ndarray:
        marks = artist(rng, size)
        return np.where(marks.min(2, keepdims=True) > 240, behind, marks)

    return draw


def _cut_out(behind: np.ndarray, artist: Artist) -> Artist:
    def draw(rng: np.random.Generator, size: Size) -> np.ndarray:
        radius = np.linalg.norm(pictures.grid_of(size) / size - 0.5, axis=2, keepdims=True)
        return np.where(radius + 0.06 * pictures.smooth_noise(rng, size, 4) < 0.42, artist(rng, size), behind)

    return draw
