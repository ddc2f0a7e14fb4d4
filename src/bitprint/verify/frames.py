"""A frame is a grid of pixels over part of a reference. The photo and the reference are both resampled into it."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture, fit_size, resize
from bitprint.model import Model, settings
from bitprint.verify.entry import Entry
from bitprint.verify.planes import box_of, local_zoom, project, scaling, shift, visible_part

BLOCK = 8  # pixels; a frame's sides are whole blocks, and it is judged block by block


@dataclass(frozen=True)
class Frame:
    """`size` is (width, height). `to_canvas` takes its pixels, measured from the edge, to the reference's canvas."""

    size: tuple[int, int]
    to_canvas: np.ndarray

    @classmethod
    def over(cls, entry: Entry, homography: np.ndarray, photo: Picture, model: Model) -> Self:
        """The frame over that part of a reference's content which is within the photo."""
        tuned, content = model.overlay, entry.content(model.artwork)
        margin = tuned.margin_share * math.sqrt(math.prod(content[2] - content[0]))
        low, high = np.maximum(content[0] - margin, 0), np.minimum(content[2] + margin, entry.canvas)
        xs, ys = zip(*visible_part(low + box_of(*high - low), homography, photo.size) or content.tolist(), strict=True)
        left, top, width, height = min(xs), min(ys), max(max(xs) - min(xs), 1), max(max(ys) - min(ys), 1)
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
        return max(local_zoom(from_canvas @ self.to_canvas, self.size[0] / 2, self.size[1] / 2), 1e-3)

    def stored(self, entry: Entry, from_canvas: np.ndarray, share: float) -> tuple[Picture, np.ndarray]:
        """A reference's stored picture that has `share` of the frame's resolution, and the homography to it.

        `from_canvas` leads from the canvas that the frame is on to that reference's own.
        """
        picture = entry.picture_at(share / self.zoom(from_canvas))
        return picture, scaling(*np.divide(picture.size, entry.canvas)) @ from_canvas

    def crop(
        self, picture: Picture, from_canvas: np.ndarray, share: float, tuned: settings.Overlay, grey: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The part of a picture under the frame, and the homography from the frame's pixel centres to the part's.

        The picture is decoded at `share` of the frame's resolution or more, and reduced if it would alias.
        """
        pixels = picture.decoded(share / self.zoom(from_canvas))
        shape = pixels.shape[1::-1]
        to_pixels = scaling(shape[0] / picture.size[0], shape[1] / picture.size[1]) @ from_canvas @ self.to_canvas
        zoom = local_zoom(to_pixels, self.size[0] / 2, self.size[1] / 2)
        box, reach = project(to_pixels, box_of(*self.size)), 2 + zoom * BLOCK * grey  # a flow may lead past the frame
        left, top = (
            min(max(int(low - reach), 0), side - 1) for low, side in zip(box.min(0).tolist(), shape, strict=True)
        )
        right, bottom = (
            max(math.ceil(high + reach), low + 1) for high, low in zip(box.max(0).tolist(), (left, top), strict=True)
        )
        part = (picture.grey(shape) if grey else pixels)[top:bottom, left:right]
        height, width = part.shape[:2]
        if zoom > tuned.oversampling**2:
            part = resize(part, fit_size((width, height), tuned.oversampling / zoom))
        across, down = part.shape[1] / width, part.shape[0] / height
        to_part = np.array([[across, 0, -left * across - 0.5], [0, down, -top * down - 0.5], [0, 0, 1]])
        return part, to_part @ to_pixels @ shift(0.5, 0.5)

    def pixels(self, picture: Picture, from_canvas: np.ndarray, tuned: settings.Overlay) -> np.ndarray:
        """(height, width, 3) uint8: a picture in this frame."""
        part, to_part = self.crop(picture, from_canvas, 1 / tuned.sharp_share, tuned)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(part, to_part, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def within(self, size: tuple[float, float], from_canvas: np.ndarray, step: int = BLOCK) -> np.ndarray:
        """(rows, columns) bool: which squares of `step` pixels have their centres on a picture of a size."""
        to_picture = from_canvas @ self.to_canvas
        if visible_part(corners := box_of(*self.size), to_picture, size) == list(map(tuple, corners.tolist())):
            return np.ones((self.size[1] // step, self.size[0] // step), bool)
        xs, ys = (np.arange(step / 2, side, step) for side in self.size)
        x, y, depth = (row[0] * xs + (row[1] * ys + row[2])[:, None] for row in to_picture)
        return (x > 0) & (y > 0) & (x < size[0] * depth) & (y < size[1] * depth)
