"""Simulated photos: a picture on a surface, seen at a slant, under a lamp, through a lens, saved as a JPEG."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bitprint.images import encode_jpeg, fit_size, resize
from training.pictures import Size, grid_of, smooth_noise

STRIDE = 4  # photo pixels between the places at which the geometry is worked out
SURFACES = {"flat": 0.58, "bottle": 0.16, "carton": 0.1, "crumpled": 0.08, "relief": 0.08}


@dataclass(frozen=True)
class Shot:
    """Attributes:
    jpeg: the photo.
    source: (h, w, 2) float32, for each of its pixels the picture's (x, y) there; outside the picture where it is not.
    """

    jpeg: bytes
    source: np.ndarray


def photograph(
    rng: np.random.Generator,
    picture: np.ndarray,
    ground: np.ndarray,
    extent: float,
    harshness: float,
    surface: str | None = None,
    stencil: np.ndarray | None = None,
) -> Shot:
    """The picture on a ground, about `extent` pixels across.

    `harshness` runs from 0, a careful photo, to 1: slant up to 65 degrees, glare, streaks and heavy noise.
    `stencil`, of the picture's size, is 255 where the object is and 0 where the ground shows through.
    """
    height, width = picture.shape[:2]
    size, zoom = ground.shape[1::-1], extent / math.sqrt(width * height)
    surface = surface or rng.choice(list(SURFACES), p=list(SURFACES.values()))
    coarse = (size[0] // STRIDE, size[1] // STRIDE)
    places = (grid_of(coarse) + 0.5) * np.float32(np.divide(size, coarse)) - 0.5
    plane = cv2.perspectiveTransform(places, np.linalg.inv(_pose(rng, (width, height), size, zoom, harshness)))
    on_picture, shade = _bend(
        rng, plane.clip(-5 * max(width, height), 5 * max(width, height)), (width, height), surface
    )
    source = cv2.resize(on_picture + np.float32([width - 1, height - 1]) / 2, size)

    reduced = fit_size((width, height), min(1, 1.3 * zoom))
    sampling = (source + 0.5) * np.float32(np.divide(reduced, (width, height))) - 0.5
    cover = np.full((height, width), 255, np.uint8) if stencil is None else stencil
    laid, alpha = (
        cv2.remap(resize(layer, reduced), sampling, None, cv2.INTER_LINEAR, borderMode=border)
        for layer, border in ((picture, cv2.BORDER_REPLICATE), (cover, cv2.BORDER_CONSTANT))
    )
    weight = alpha.astype(np.float32) / 255
    scene = cv2.blendLinear(laid, ground, weight, 1 - weight)
    return Shot(_expose(rng, scene, shade, extent, harshness), source)


def _pose(rng: np.random.Generator, picture: Size, photo: Size, zoom: float, harshness: float) -> np.ndarray:
    """The homography from the picture, measured from its middle, to the photo."""
    slant, axis = math.radians(rng.uniform(0, 20 + 45 * harshness)), rng.choice([0, 0, 0.5, rng.random()]) * math.pi
    roll = rng.normal(0, 0.15) if rng.random() < 0.8 else rng.uniform(0, math.tau)
    distance = max(picture) * rng.uniform(1.3, 4) * rng.choice([-1, 1])
    tilt = np.array([[math.cos(slant), 0, 0], [0, 1, 0], [math.sin(slant) / distance, 0, 1]])
    room = np.maximum(abs(np.array(photo) - zoom * np.array(picture)) / 2, 0.03 * np.array(photo))
    x, y = np.array(photo) / 2 + rng.uniform(-0.8, 0.8, 2) * room
    return np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]]) @ _turn(roll + axis) @ tilt @ _turn(-axis)


def _turn(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0], [0, 0, 1]])


def _bend(rng: np.random.Generator, plane: np.ndarray, picture: Size, surface: str) -> tuple[np.ndarray, np.ndarray]:
    """Where on the picture each place of the plane falls once it lies on a surface, and how much light it gets."""
    x, y, size = plane[..., 0], plane[..., 1], plane.shape[1::-1]
    shade = np.ones_like(x)
    if surface == "bottle":
        radius = picture[0] / rng.uniform(1.2, 6 if rng.random() < 0.4 else 3.6)  # a label may go all the way round
        angle = np.arcsin((x / radius).clip(-1, 1))
        y = y + rng.uniform(-0.3, 0.3) * radius * (1 - np.cos(angle))
        x = np.where(abs(x) < radius, radius * angle + rng.uniform(-0.1, 0.1) * picture[0], np.sign(x) * picture[0])
        shade = np.where(abs(angle) < 1.5, 0.5 + 0.5 * np.cos(angle), 1)
    elif surface == "carton":  # a second face, beside or above the first, is seen from another angle
        along, across, length = (x, y, picture[0]) if (beside := rng.random() < 0.6) else (y, x, picture[1])
        side = rng.choice([-1, 1])
        past = np.maximum(side * along - rng.uniform(0.15, 0.38) * length, 0)
        along, across = along + side * past * (2 ** rng.uniform(-0.6, 2) - 1), across + past * rng.normal(0, 0.5)
        x, y = (along, across) if beside else (across, along)
        shade = np.where(past > 0, rng.uniform(0.55, 1.15), 1)
    elif surface == "crumpled":
        sway = smooth_noise(rng, size, rng.uniform(4, 12), 3)
        x, y = (v + sway[..., k] * rng.uniform(0.003, 0.014) * max(picture) for k, v in enumerate((x, y)))
        shade = 1 + 0.1 * sway[..., 2]
    elif surface == "relief":  # parts at several depths shift against each other, as a building's do
        depth = np.round(smooth_noise(rng, size, rng.uniform(3, 8))[..., 0])
        x, y = (v + depth * rng.normal(0, spread) * max(picture) for v, spread in ((x, 0.03), (y, 0.008)))
        shade = 1 + rng.normal(0, 0.15) * depth
    return np.dstack([x, y]).astype(np.float32), shade.astype(np.float32).clip(0.3, 1.5)


def _expose(rng: np.random.Generator, scene: np.ndarray, shade: np.ndarray, extent: float, harshness: float) -> bytes:
    """Light, glare, the lens, the sensor and the file."""
    size, coarse = scene.shape[1::-1], shade.shape[::-1]
    light = shade * np.exp(
        smooth_noise(rng, coarse, rng.uniform(2, 5))[..., 0] * rng.uniform(0.03, 0.1 + 0.2 * harshness)
    )
    if rng.random() < 0.25 * harshness:  # a shadow
        light *= 1 - rng.uniform(0.2, 0.6) * (smooth_noise(rng, coarse, 3)[..., 0] * rng.uniform(2, 20)).clip(0, 1)
    warmth, tint = rng.normal(0.03, 0.08 + 0.14 * harshness), rng.normal(0, 0.03 + 0.04 * harshness)
    if rng.random() < 0.08:  # the white balance is far off
        warmth, tint = rng.normal(0, 0.3), rng.normal(0, 0.12)
    lamp = np.exp([warmth, tint, -warmth]) * math.exp(rng.normal(-0.1, 0.12) - rng.exponential(0.35 * harshness))
    veil = np.full_like(light, rng.exponential(4 + 14 * harshness))
    for _ in range(rng.poisson(1.2 * harshness)):
        veil += _glare(rng, coarse, extent / STRIDE)
    mixing = (saturation := rng.uniform(0.9 - 0.45 * harshness, 1.2)) * np.eye(3) + (1 - saturation) / 3
    mixing += rng.normal(0, 0.02 + 0.03 * harshness, (3, 3))
    curve = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(2 ** rng.normal(0, 0.15 + 0.25 * harshness))
    pixels = cv2.transform(cv2.LUT(scene, curve), lamp[:, None] * mixing / mixing.sum(1, keepdims=True))
    gain = light * (1 - (veil / 300).clip(0, 0.9))
    pixels = pixels * cv2.resize(cv2.merge([gain] * 3), size) + cv2.resize(cv2.merge([veil] * 3), size)
    pixels = cv2.convertScaleAbs(cv2.max(pixels, 0))
    pixels = cv2.GaussianBlur(pixels, (0, 0), 0.35 + rng.exponential((0.25 + 0.5 * harshness) * (extent / 300) ** 0.7))
    if rng.random() < 0.3 * harshness:
        pixels = cv2.filter2D(pixels, -1, _streak(rng, rng.uniform(1.5, 2 + 0.012 * extent)))
    grain = rng.standard_normal(size[::-1], np.float32) * np.float32(1 + rng.exponential(1 + 4 * harshness))
    pixels = cv2.add(pixels, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.3:  # the camera sharpens
        pixels = cv2.addWeighted(pixels, 1.7, cv2.GaussianBlur(pixels, (5, 5), 1.2), -0.7, 0)
    return encode_jpeg(pixels, int(rng.uniform(85 - 50 * harshness, 93)))


def _glare(rng: np.random.Generator, size: Size, extent: float) -> np.ndarray:
    """A spot or a streak of reflected light, in grey levels."""
    turn = _turn(rng.uniform(0, math.pi))[:2, :2] / (extent * np.exp(rng.uniform((-3.6, -2.5), (-1.6, 0))))
    offsets = (grid_of(size) - np.array(size) / 2 - rng.normal(0, 0.3 * extent, 2)) @ turn
    return (rng.uniform(40, 330) * np.exp(-((offsets**2).sum(2) ** rng.uniform(0.7, 2.5)))).astype(np.float32)


def _streak(rng: np.random.Generator, reach: float) -> np.ndarray:
    """The blur of a moving camera."""
    side, angle = 2 * math.ceil(reach) + 1, rng.uniform(0, math.pi)
    along, across = ((grid_of((side, side)) - side // 2) @ _turn(angle)[:2, :2]).transpose(2, 0, 1)
    kernel = (1 - abs(across)).clip(0) * (reach - abs(along)).clip(0, 1)
    return (kernel / kernel.sum()).astype(np.float32)
