"""Pictures that bitprint draws itself, from a seed: for the demo, for fitting and calibration, and for tests."""

import math
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Size = tuple[int, int]
SYLLABLES = [lead + vowel for lead in "b c d f g h k l m n p r s t v w z st th qu".split() for vowel in "aeiouy"]  # noqa: SIM905
SUPERSAMPLE = 2  # Pillow draws shapes with hard edges; drawing large and shrinking softens them


def artwork(seed: int, size: Size = (360, 480)) -> np.ndarray:
    """An (h, w, 3) uint8 cover: overlapping shapes on a wash of colour, under a few words."""
    rng = np.random.default_rng([seed, 1])
    large = (size[0] * SUPERSAMPLE, size[1] * SUPERSAMPLE)
    image = Image.fromarray(cv2.resize(rng.integers(0, 256, (4, 3, 3), np.uint8), large, interpolation=cv2.INTER_CUBIC))
    pen, extent = ImageDraw.Draw(image, "RGBA"), math.sqrt(large[0] * large[1])
    for radius in np.geomspace(0.3, 0.015, rng.integers(60, 160)) * extent:
        _draw_shape(pen, rng, rng.uniform(0, large), radius)
    for _ in range(rng.integers(2, 5)):
        font = _font(round(extent * rng.uniform(0.04, 0.13)))
        ink = "white" if rng.random() < 0.5 else "black"
        x, y = rng.uniform((0.3, 0.05), (0.7, 0.95)) * large
        pen.text((x, y), _words(rng, 2).title(), ink, font, "mm", stroke_width=rng.integers(3).item())
    return np.array(image.reduce(SUPERSAMPLE))


def text_page(seed: int, size: Size = (600, 800)) -> np.ndarray:
    """An (h, w, 3) uint8 page of made-up words, black on white."""
    rng = np.random.default_rng([seed, 2])
    image = Image.new("RGB", size, "white")
    margin, height = size[0] // 14, max(6, round(size[0] * rng.uniform(0.02, 0.04)))
    _write_lines(ImageDraw.Draw(image), rng, (margin, margin, size[0] - margin, size[1] - margin), height)
    return np.array(image)


def card(seed: int, text_seed: int | None = None) -> np.ndarray:
    """A (480, 340, 3) trading card. All share one ornate frame; `text_seed` alone changes a reprint's small print."""
    image = Image.fromarray(artwork(10**9 - 1, (340, 480)) // 3 + np.array([150, 110, 40], np.uint8))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 339, 479), outline="#222", width=10)
    for box in ((22, 20, 318, 58), (36, 92, 304, 336), (22, 352, 318, 458)):
        pen.rectangle(box, "#f0e6cc", "#222", 3)
    for k in range(6):
        pen.regular_polygon((290 - 26 * k, 75, 11), 5, fill="#ffd52e", outline="#902000")
    rng = np.random.default_rng([seed, 3])
    pen.text((32, 39), _words(rng, 2).title(), "#111", _font(24), "lm")
    image.paste(Image.fromarray(artwork(seed + 10**9, (262, 238))), (39, 95))
    pen.text((310, 445), "ATTACK / DEFENCE", "#111", _font(14), "rm")
    _write_lines(pen, rng, (30, 358, 310, 432), 11)
    pen.text((304, 344), f"SET-{seed if text_seed is None else text_seed:03}", "#111", _font(9), "rm")
    return np.array(image)


def clutter(seed: int, size: Size = (1024, 768)) -> np.ndarray:
    """An (h, w, 3) uint8 ground of muted shapes and grain, which shows no `artwork`."""
    rng = np.random.default_rng([seed, 4])
    image = Image.new("RGB", size, (150, 125, 100))
    pen = ImageDraw.Draw(image, "RGBA")
    for radius in np.geomspace(0.3, 0.01, 120) * math.sqrt(size[0] * size[1]):
        _draw_shape(pen, rng, rng.uniform(0, size), radius)
    grain = cv2.resize(rng.integers(60, 180, (160, 24, 1), np.uint8).repeat(3, 2), size, interpolation=cv2.INTER_CUBIC)
    return cv2.addWeighted(np.asarray(image), 0.55, grain, 0.45, 0)


def pose(seed: int, size: Size, centre: tuple[float, float], height: float, slant: float = 0.06) -> np.ndarray:
    """(4, 2) corners for a picture of `size` laid at `centre`, `height` tall, turned up to 25 degrees and slanted."""
    rng = np.random.default_rng([seed, 5])
    box = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.array(size) * height / size[1] / 2
    turn = math.radians(rng.uniform(-25, 25))
    rotation = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    return (box + rng.uniform(-slant, slant, (4, 2)) * 2 * box[2].min()) @ rotation + centre


def scene(ground: np.ndarray, placed: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A copy of `ground` with each (picture, corners) laid on it."""
    photo = ground.copy()
    for picture, corners in placed:
        scale = min(1, 1.3 * math.sqrt(abs(cv2.contourArea(corners.astype(np.float32))) / picture[..., 0].size))
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = small.shape[:2]
        box = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32) - 0.5
        warp = cv2.getPerspectiveTransform(box, corners.astype(np.float32))
        cv2.warpPerspective(small, warp, photo.shape[1::-1], photo, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    return photo


def photograph(seed: int, pixels: np.ndarray, blur: float = 0.8, noise: float = 4) -> np.ndarray:
    """The pixels as a camera might give them: unevenly lit, a little soft and noisy."""
    rng = np.random.default_rng([seed, 6])
    light = cv2.resize(rng.uniform(0.65, 1.1, (3, 3)).astype(np.float32), pixels.shape[1::-1])[..., None]
    lit = cv2.GaussianBlur(pixels, (0, 0), blur) * light * rng.uniform(0.92, 1.05, 3).astype(np.float32)
    return (lit + noise * rng.standard_normal(light.shape, np.float32)).clip(0, 255).astype(np.uint8)


@cache
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(1, height))


def _words(rng: np.random.Generator, count: int) -> str:
    picks = rng.integers(len(SYLLABLES), size=(count, 3))
    return " ".join("".join(SYLLABLES[k] for k in word[: rng.integers(1, 4)]) for word in picks)


def _write_lines(pen: ImageDraw.ImageDraw, rng: np.random.Generator, box: tuple[int, ...], height: int) -> None:
    left, top, right, bottom = box
    letters = round((right - left) / (0.53 * height))
    for y in range(top, bottom - height, round(height * 1.35)):
        pen.text((left, y), _words(rng, letters // 3 + 1)[:letters], "#111", _font(height))


def _draw_shape(pen: ImageDraw.ImageDraw, rng: np.random.Generator, centre: np.ndarray, radius: float) -> None:
    ink = (*rng.integers(0, 256, 3).tolist(), int(rng.integers(130, 256)))
    kind, width = rng.integers(5), max(1, round(radius * rng.uniform(0.05, 0.25)))
    reach = radius * rng.uniform(0.4, 1, 2)
    box = [*(centre - reach), *(centre + reach)]
    corners = (centre + rng.uniform(-radius, radius, (rng.integers(3, 7), 2))).ravel().tolist()
    if kind == 0:
        pen.ellipse(box, ink)
    elif kind == 1:
        pen.arc(box, rng.uniform(0, 360), rng.uniform(0, 360), ink, width)
    elif kind == 2:
        pen.rectangle(box, ink)
    elif kind == 3:
        pen.polygon(corners, ink)
    else:
        pen.line(corners, ink, width, "curve")
