"""Drawn pictures with the kinds of detail that printed things and buildings have. Each is fixed by its generator."""

import math

import cv2
import numpy as np
from PIL import Image

from training.lettering import Caption, Ink, words

Size = tuple[int, int]


def ink_of(rng: np.random.Generator) -> Ink:
    """A colour as print has them: often near black or white, and otherwise of any hue."""
    kind = rng.random()
    if kind < 0.35:
        level = rng.uniform(0, 45) if kind < 0.17 else rng.uniform(225, 255)
        colour = level + rng.uniform(-8, 8, 3)
    else:
        hsv = np.uint8([[(rng.integers(180), rng.integers(30, 256), rng.integers(70, 256))]])
        colour = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]
    red, green, blue = np.clip(colour, 0, 255).astype(int).tolist()
    return red, green, blue


def ink_on(rng: np.random.Generator, ground: np.ndarray | Ink) -> Ink:
    """A colour that can be read on a ground."""
    while abs(np.dot(np.subtract(ink := ink_of(rng), ground, dtype=float), (0.25, 0.5, 0.25))) < 70:
        pass
    return ink


def smooth_noise(rng: np.random.Generator, size: Size, cells: float, channels: int = 1) -> np.ndarray:
    """(h, w, channels) float32 of about unit variance, with `cells` hills along the longer side."""
    grid = [max(2, round(cells * side / max(size))) for side in size[::-1]]
    coarse = rng.standard_normal((*grid, channels), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC).reshape(size[1], size[0], channels)


def grid_of(size: Size) -> np.ndarray:
    """(h, w, 2) float32: each pixel's own (x, y)."""
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))


def wash(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Soft colour with no edges."""
    knots = rng.integers(20, 240, (*rng.integers(2, 7, 2), 3), np.uint8)
    return cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)


def painting(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Overlapping shapes of every size, bent and shaded, as figures and landscapes are."""
    large = (size[0] * 3 // 2, size[1] * 3 // 2)
    canvas, extent = wash(rng, large), math.sqrt(large[0] * large[1])
    count = int(rng.integers(40, 400))
    palette = np.array([ink_of(rng) for _ in range(rng.integers(3, 12))])
    inks = (palette[rng.integers(len(palette), size=count)] * rng.uniform(0.4, 1.2, (count, 1))).clip(0, 255).tolist()
    radii = extent * 0.7 * np.arange(1, count + 1) ** -rng.uniform(0.5, 0.7)
    for ink, radius, centre in zip(inks, radii, rng.uniform(0, large, (count, 2)), strict=True):
        draw_shape(canvas, rng, centre, radius, ink)
    bend = smooth_noise(rng, large, rng.uniform(5, 30), 2) * np.float32(extent * rng.uniform(0, 0.012))
    bent = cv2.remap(canvas, grid_of(large) + bend, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    pixels = cv2.resize(bent, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(1.5, 4))
    pixels += (soft - pixels) * (smooth_noise(rng, size, 8) + rng.uniform(-1, 1)).clip(0, 1)
    shading = sum(
        smooth_noise(rng, size, cells) * np.float32(rng.uniform(0, 0.5) / cells**0.5) for cells in (6, 20, 60, 150)
    )
    return (pixels * (1 + shading)).clip(0, 255).astype(np.uint8)


def facade(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Walls with rows of windows, behind something that grows."""
    canvas = wash(rng, size) // 3 + 150
    for _ in range(rng.integers(3, 8)):
        low = rng.uniform(-0.2, 0.8, 2) * size
        span, step = rng.uniform(0.25, 0.8, 2) * size, rng.uniform(0.03, 0.14, 2) * max(size)
        wall = np.array(ink_of(rng)) * 0.4 + rng.uniform(30, 140)
        cv2.rectangle(canvas, low.astype(int), (low + span).astype(int), wall.tolist(), -1)
        pane, trim = rng.uniform(0.35, 0.8, 2) * step, (wall * rng.uniform(0.5, 1.6)).tolist()
        for cell in np.ndindex(*(span // step).astype(int)):
            corner = low + step * cell + (step - pane) / 2
            box = corner.astype(int), (corner + pane).astype(int)
            cv2.rectangle(canvas, *box, (wall * rng.uniform(0.1, 0.7)).tolist(), -1)
            cv2.rectangle(canvas, *box, trim, 2)
    growth = (smooth_noise(rng, size, 5) + 0.4 * smooth_noise(rng, size, 60) > 0.9)[..., 0]
    canvas[growth] = painting(rng, size)[growth]
    return (cv2.GaussianBlur(canvas, (3, 3), 0.7) + 5 * smooth_noise(rng, size, 100)).clip(0, 255).astype(np.uint8)


def emblem(rng: np.random.Generator, size: Size) -> np.ndarray:
    """A few flat shapes and perhaps a name, on white."""
    large = (2 * size[0], 2 * size[1])
    canvas, inks = np.full((large[1], large[0], 3), 255, np.uint8), [ink_on(rng, (255, 255, 255)) for _ in range(2)]
    for number in range(rng.integers(0, 9)):
        centre, radius = rng.uniform(0.35, 0.65, 2) * large, 0.33 * min(large) / (1 + number) ** 0.4
        draw_shape(canvas, rng, centre, radius, (*inks, (255, 255, 255))[number % 3])
    bend = smooth_noise(rng, large, 5, 2) * np.float32(0.02 * min(large))
    image = Image.fromarray(cv2.remap(canvas, grid_of(large) + bend, None, cv2.INTER_LINEAR, borderValue=(255,) * 3))
    if rng.random() < 0.7 or canvas.min() == 255:
        text = words(rng, int(rng.integers(3, 9)))
        height = round(min(large[0] * 1.1 / len(text), large[1] * 0.45))
        place = large[0] / 2, large[1] * rng.choice([0.5, 0.78])
        Caption(text, place, height, int(rng.integers(99)), inks[1], (255, 255, 255)).draw(image)
    return np.array(image.reduce(2))


def captions_for(rng: np.random.Generator, pixels: np.ndarray, count: int) -> list[Caption]:
    """Lines of several sizes, one below another, each in an ink that shows on what is under it."""
    height, width = pixels.shape[:2]
    extent, typeface, captions = math.sqrt(height * width), int(rng.integers(99)), []
    y = rng.uniform(0, 0.7 if count < 4 else 0.15) * height
    for _ in range(count):
        size = round(extent * math.exp(rng.uniform(math.log(0.03), math.log(0.2))))
        y += 0.6 * size
        if y > height - 0.5 * size:
            break
        letters = max(2, round(rng.uniform(0.3, 0.95) * width / (0.68 * size)))
        centre = (width * rng.uniform(0.45, 0.55), y)
        ground = pixels[max(0, int(y) - size // 2) : int(y) + size // 2 + 1, width // 4 : -width // 4].mean((0, 1))
        ink = ink_on(rng, ground)
        outline = ink_on(rng, ink) if rng.random() < 0.15 else None
        captions.append(Caption(words(rng, letters), centre, size, typeface + int(rng.integers(2)), ink, outline))
        y += 0.6 * size + rng.exponential(0.4 * height / count)
    return captions


def lettered(pixels: np.ndarray, captions: list[Caption]) -> np.ndarray:
    """A copy with the captions on it."""
    image = Image.fromarray(pixels)
    for caption in captions:
        caption.draw(image)
    return np.array(image)


def poster(rng: np.random.Generator, size: Size) -> np.ndarray:
    """A painting, or flat colour, under text."""
    ground = painting(rng, size)
    if rng.random() < 0.3:
        ground[int(rng.uniform(0, 0.6) * size[1]) :] = ink_of(rng)
    return lettered(ground, captions_for(rng, ground, int(rng.integers(1, 9))))


def any_picture(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Posters most of all."""
    return (poster, poster, poster, painting, facade, emblem)[rng.integers(6)](rng, size)


def draw_shape(canvas: np.ndarray, rng: np.random.Generator, centre: np.ndarray, radius: float, ink: Ink) -> None:
    """An ellipse, an arc, a polygon, a box or a stroke."""
    kind, turn, reach = rng.integers(6), rng.uniform(0, 360), radius * rng.uniform(0.25, 1, 2)
    width = max(1, round(radius * rng.uniform(0.03, 0.25)))
    corners = (centre + rng.uniform(-radius, radius, (rng.integers(3, 7), 2))).astype(np.int32)
    if kind < 3:
        sweep, thickness = (360, -1) if kind < 2 else (rng.uniform(60, 400), width)
        cv2.ellipse(canvas, centre.astype(int), reach.astype(int), turn, 0, sweep, ink, thickness)
    elif kind == 3:
        cv2.fillPoly(canvas, [corners], ink)
    elif kind == 4:
        cv2.rectangle(canvas, (centre - reach).astype(int), (centre + reach).astype(int), ink, -1)
    else:
        cv2.polylines(canvas, [corners[:4]], False, ink, width)
