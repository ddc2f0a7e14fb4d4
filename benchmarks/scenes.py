"""Photos made from flat pictures, as JPEG files. Each is fixed by its seed."""

from pathlib import Path

import cv2
import numpy as np

from bitprint import synthetic
from bitprint.images import encode_jpeg, load, resize, to_grey


class Studio:
    """Lays pictures on real, cluttered grounds that show no reference."""

    def __init__(self, grounds: list[Path]) -> None:
        self.grounds = grounds

    def ground(self, seed: int) -> np.ndarray:
        return load(self.grounds[seed % len(self.grounds)]).rgb((1024, 768))

    def scene(self, seed: int, pixels: np.ndarray, heights: tuple[int, int] = (280, 640), blur: float = 1.5) -> bytes:
        """Turned, slanted, unevenly lit and a little blurred."""
        rng = np.random.default_rng(seed)
        corners = synthetic.pose(seed, pixels.shape[1::-1], rng.uniform((400, 340), (620, 420)), rng.uniform(*heights))
        laid = synthetic.scene(self.ground(seed), [(pixels, corners)])
        return encode_jpeg(synthetic.photograph(seed, laid, rng.uniform(0.6, blur)), 80)

    def covered(self, seed: int, pixels: np.ndarray) -> np.ndarray:
        """With a third hidden under a strip or a patch, of one colour or of another photo."""
        rng, (height, width) = np.random.default_rng([seed, 1]), pixels.shape[:2]
        share = rng.choice([1 / 3, 1, *rng.uniform(1 / 3, 1, 2)])
        across, down = max(1, int(share * width)), max(1, int(height / 3 / share))
        x, y = rng.integers((width - across + 1, height - down + 1))
        hidden = pixels.copy()
        patch = resize(self.ground(7 * seed)[:384, :512], (across, down)) if seed % 2 else rng.integers(0, 256, 3)
        hidden[y : y + down, x : x + across] = patch
        return hidden

    def varied(self, seed: int, pixels: np.ndarray) -> bytes:
        """In turn: covered in a scene, covered flat, cropped, small and blurred, and flat but noisy or grey."""
        rng, (height, width), kind = np.random.default_rng([seed, 2]), pixels.shape[:2], seed % 7
        if kind < 2:
            return self.scene(seed, self.covered(seed, pixels))
        if kind < 4:
            return encode_jpeg(self.covered(seed, pixels), 85)
        if kind == 4:
            kept = rng.uniform(0.55, 0.9)
            x, y = (rng.uniform(0, 1 - kept, 2) * (width, height)).astype(int)
            return encode_jpeg(
                synthetic.photograph(seed, pixels[y : y + int(kept * height), x : x + int(kept * width)])
            )
        if kind == 5:
            return self.scene(seed, pixels, (150, 330), 2.2)
        flat = cv2.cvtColor(to_grey(pixels), cv2.COLOR_GRAY2RGB) if seed % 2 else pixels
        return encode_jpeg(synthetic.photograph(seed, flat, rng.uniform(0.5, 2.5), rng.uniform(5, 70)), 80)

    def flat_or_scene(self, seed: int, pixels: np.ndarray) -> bytes:
        return encode_jpeg(pixels) if seed % 2 else self.scene(seed, pixels)

    def wrapped(self, seed: int, pixels: np.ndarray) -> bytes:
        """Round a bottle, so that the sides are squeezed, bowed and then out of sight."""
        rng, (height, width) = np.random.default_rng([seed, 3]), pixels.shape[:2]
        radius = width / rng.uniform(1.8, 4.5)
        y, x = np.mgrid[:height, : int(2 * radius)].astype(np.float32)
        angle = np.arcsin((x / radius - 1).clip(-1, 1))
        across, down = (
            width * rng.uniform(0.4, 0.6) + radius * angle,
            y + rng.uniform(-0.3, 0.3) * radius * (1 - np.cos(angle)),
        )
        bent = cv2.remap(pixels, across.astype(np.float32), down.astype(np.float32), cv2.INTER_LINEAR)
        return self.scene(seed, (bent * (0.55 + 0.45 * np.cos(angle))[..., None]).astype(np.uint8), (170, 480))

    def stamped(self, seed: int, pixels: np.ndarray) -> bytes:
        """Artwork on white, printed again in other inks on a textured ground, a little out of shape."""
        rng, (height, width) = np.random.default_rng([seed, 4]), pixels.shape[:2]
        sway = cv2.resize(rng.normal(0, 0.012 * max(height, width), (3, 3, 2)).astype(np.float32), (width, height))
        places = sway + np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        blank = cv2.remap(to_grey(pixels), places, None, cv2.INTER_LINEAR, borderValue=255)[..., None] / 255
        ink, paper = rng.uniform(0, 110, 3), rng.uniform(150, 255, 3)
        printed = (paper - ink) * (blank if seed % 3 else 1 - blank) + ink
        worn = 0.85 * printed + 0.15 * resize(self.ground(3 * seed), (width, height))
        return self.scene(seed, worn.astype(np.uint8), (70, 330))
