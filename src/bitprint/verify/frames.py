"""A frame is a grid of pixels over part of a reference. The photo and the reference are both resampled into it."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture, resize
from bitprint.jit import f32, kernel
from bitprint.model import Model, settings
from bitprint.verify.entry import Entry
from bitprint.verify.planes import bounds_of, box_between, corners_of, local_zoom, scaling, shift, visible_part
from bitprint.verify.sampling import BLOCK, row_of, sampled_flat
from bitprint.verify.views import View, planes_of

NYQUIST = 2  # a picture with this many pixels to each of a frame's can be halved, and lose nothing that it shows


@dataclass(frozen=True)
class Frame:
    """`size` is (width, height). `to_canvas` takes its pixels, measured from the edge, to the reference's canvas."""

    size: tuple[int, int]
    to_canvas: np.ndarray

    @classmethod
    def over(cls, entry: Entry, homography: np.ndarray, photo: Picture, model: Model) -> Self:
        """The frame over that part of a reference's content which is within the photo."""
        tuned, (left, top, right, bottom), canvas = model.overlay, entry.content(model.artwork), entry.canvas
        margin = tuned.margin_share * math.sqrt((right - left) * (bottom - top))
        low = max(left - margin, 0), max(top - margin, 0)
        high = min(right + margin, canvas[0]), min(bottom + margin, canvas[1])
        if visible := visible_part(box_between(*low, *high), homography, photo.size):
            left, top, right, bottom = bounds_of(visible)
        width, height = max(right - left, 1), max(bottom - top, 1)
        own, seen = math.sqrt(width * height), local_zoom(homography, left + width / 2, top + height / 2)
        sharp = tuned.sharp_share * own * min(seen, max(entry.reference.size) / CANVAS)
        blocks = min(max(sharp, tuned.smallest_extent_px), tuned.extent_px) / own / BLOCK
        across, down = (
            BLOCK * min(max(round(side * blocks), 2), tuned.longest_side_blocks) for side in (width, height)
        )
        return cls((across, down), np.array([[width / across, 0, left], [0, height / down, top], [0, 0, 1]]))

    def finer(self, factor: float) -> "Frame":
        """The same area with about `factor` times the pixels each way."""
        across, down = (BLOCK * round(side * factor / BLOCK) for side in self.size)
        return Frame((across, down), self.to_canvas @ scaling(self.size[0] / across, self.size[1] / down))

    def zoom(self, from_canvas: np.ndarray) -> float:
        """How many pixels of another picture one of the frame's spans, in the middle."""
        return middle_zoom(from_canvas @ self.to_canvas, self.size)

    def stored(self, entry: Entry, from_canvas: np.ndarray, share: float) -> tuple[Picture, np.ndarray]:
        """A reference's stored picture that has `share` of the frame's resolution, and the homography to it.

        `from_canvas` leads from the canvas that the frame is on to that reference's own.
        """
        picture = entry.picture_at(share / self.zoom(from_canvas))
        return picture, scaling(picture.size[0] / entry.canvas[0], picture.size[1] / entry.canvas[1]) @ from_canvas

    def crop(
        self, picture: Picture, from_canvas: np.ndarray, share: float, most: float, grey: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The part of a picture under the frame, at least 2 x 2, and the homography from the frame to it.

        The picture is decoded at `share` of the frame's resolution or more, and halved until it has at most `most`.
        """
        zoom = middle_zoom(to_picture := from_canvas @ self.to_canvas, self.size)
        pixels = picture.decoded(share / zoom)
        height, width = pixels.shape[:2]
        across, down = width / picture.size[0], height / picture.size[1]
        step = 2 ** max(math.ceil(math.log2(zoom * across / most)), 0)
        reach = 2 * step + zoom * across * BLOCK * grey  # a flow may lead past the frame
        left, top, right, bottom = bounds_of(corners_of(to_picture, *self.size))
        xs = _span(left * across - reach, right * across + reach, width, step)
        ys = _span(top * down - reach, bottom * down + reach, height, step)
        part = (picture.grey((width, height)) if grey else pixels)[ys, xs]
        reduced = resize(part, (max(part.shape[1] // step, 1), max(part.shape[0] // step, 1)))
        x, y = reduced.shape[1] / part.shape[1], reduced.shape[0] / part.shape[0]
        if min(reduced.shape[:2]) < 2:
            reduced = cv2.copyMakeBorder(reduced, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
        return reduced, np.array([[x * across, 0, -x * xs.start], [0, y * down, -y * ys.start], [0, 0, 1]]) @ to_picture

    def view(self, picture: Picture, from_canvas: np.ndarray, tuned: settings.Overlay) -> View:
        """A picture in this frame."""
        part, to_part = self.crop(picture, from_canvas, 1 / tuned.sharp_share, tuned.oversampling**2)
        return View.of(sampled_flat(planes_of(part), to_part, self.size), tuned)

    def pixels(self, picture: Picture, from_canvas: np.ndarray, tuned: settings.Overlay) -> np.ndarray:
        """(height, width, 3) uint8: a picture in this frame, whose sides need not be whole blocks."""
        part, to_part = self.crop(picture, from_canvas, 1 / tuned.sharp_share, NYQUIST)
        centred, flags = shift(-0.5, -0.5) @ to_part @ shift(0.5, 0.5), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(part, centred, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def within(self, size: tuple[float, float], from_canvas: np.ndarray, step: int = BLOCK) -> np.ndarray:
        """(rows, columns) bool: which squares of `step` pixels have their centres on a picture of a size."""
        seen = np.empty((self.size[1] // step, self.size[0] // step), bool)
        _mark_within(from_canvas @ self.to_canvas, step, float(size[0]), float(size[1]), seen)
        return seen


def middle_zoom(from_frame: np.ndarray, size: tuple[int, int]) -> float:
    """By how much a homography multiplies lengths in the middle of a frame of a size; never quite 0."""
    return max(local_zoom(from_frame, size[0] / 2, size[1] / 2), 1e-3)


def _span(low: float, high: float, length: int, step: int) -> slice:
    """The pixels from `low` to `high` of a side, in whole steps unless it is shorter than one."""
    start = max(min(int(low), length - step), 0)
    steps = min(max(math.ceil((high - start) / step), 1), max((length - start) // step, 1))
    return slice(start, start + steps * step)


@kernel
def _mark_within(homography: np.ndarray, step: int, width: float, height: float, seen: np.ndarray) -> None:
    (a, b, c), (d, e, f), (g, h, i) = row_of(homography, 0), row_of(homography, 1), row_of(homography, 2)
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            x, y = f32((column + 0.5) * step), f32((row + 0.5) * step)
            u, v, depth = a * x + b * y + c, d * x + e * y + f, g * x + h * y + i
            seen[row, column] = (u > 0) & (v > 0) & (u < f32(width) * depth) & (v < f32(height) * depth)
