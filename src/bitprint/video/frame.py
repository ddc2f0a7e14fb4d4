"""One frame, and the reduced views of it that tracking reads."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from bitprint.images import Picture, fit_size, resize, to_grey
from bitprint.verify.planes import box_of, local_zoom, scaling, shift

THUMBNAIL_EXTENT = 100  # pixels: the smallest object that can be recognised still covers a few dozen
CROP_MARGIN = 0.1  # of an outline's size, on each side: room for its outermost points' patches


class Frame:
    """A picture at a moment of a video.

    Attributes:
        number, time: from 0, and in seconds.
        box: (4, 2), its corners.
        thumbnail: (h, w) uint8 grey.
        sharpness: how much fine detail there is. It falls when the camera shakes, loses focus or is covered.
    """

    def __init__(self, picture: Picture, number: int, time: float) -> None:
        self.picture, self.number, self.time = picture, number, time
        self.box = box_of(*picture.size)
        self._halves = [picture.rgb()]
        reduction = picture.extent / THUMBNAIL_EXTENT
        self.thumbnail = to_grey(resize(self._reduced(reduction), fit_size(picture.size, 1 / reduction)))
        self.sharpness = detail_of(to_grey(self._reduced(reduction / 2)))

    def view(self, pose: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """RGB pixels of `size`, where `pose` takes their coordinates to the frame's."""
        pixels = self._reduced(local_zoom(pose, size[0] / 2, size[1] / 2))
        to_pixels = scaling(pixels.shape[1] / self.picture.size[0], pixels.shape[0] / self.picture.size[1])
        warp = shift(-0.5, -0.5) @ to_pixels @ pose @ shift(0.5, 0.5)
        return cv2.warpPerspective(
            pixels, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
        )

    def crop(self, outline: np.ndarray, without: Sequence[np.ndarray]) -> tuple[Picture, np.ndarray] | None:
        """The part around an outline, with others painted out, and the homography from it to the frame.

        None if it is out of view.
        """
        room = CROP_MARGIN * np.ptp(outline, axis=0)
        bounds = np.array([outline.min(0) - room, outline.max(0) + room]).clip(0, self.picture.size)
        (left, top), (right, bottom) = bounds.astype(int).tolist()
        if left == right or top == bottom:
            return None
        pixels = self._halves[0][top:bottom, left:right].copy()
        for other in without:
            paint(pixels, other - (left, top), 128)
        return Picture(self.picture.name, pixels, self.picture.order_known), shift(left, top)

    def _reduced(self, reduction: float) -> np.ndarray:
        """The smallest of the frame's halvings that is reduced by no more than this."""
        level = int(math.log2(min(max(reduction, 1), *self.picture.size)))
        while len(self._halves) <= level:
            height, width = self._halves[-1].shape[:2]
            self._halves.append(resize(self._halves[-1], (width // 2, height // 2)))
        return self._halves[level]


def paint(pixels: np.ndarray, outline: np.ndarray, level: int) -> None:
    """Fill a convex outline with one grey."""
    cv2.fillConvexPoly(pixels, outline.clip(-1e4, 1e4).astype(np.int32), (level,) * 3)


def detail_of(grey: np.ndarray) -> float:
    """The mean size of the Laplacian."""
    return cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1) / grey.size
