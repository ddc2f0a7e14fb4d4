"""An object cut out of a photo and straightened."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from bitprint.errors import ArgumentError
from bitprint.images import Channels, PictureLike, fit_size, load
from bitprint.results import Match
from bitprint.verify.planes import area_of, box_of, scaling, shift, visible_part

UNIT_SQUARE = box_of(1, 1).astype(np.float32)
LEAST_VISIBLE = 1e-6  # share of an object that must be in the photo
MOST_GROWTH = 2  # a crop has at most this many times the photo's pixels, however steep the view
RIM = 3  # pixels beyond an outline that interpolation reads
BEYOND_PHOTO = (255, 255, 255)


def crop(photo: PictureLike, match: Match, channels: Channels = None) -> Image.Image:
    """The matched object, straightened: upright, in the reference's proportions and at the photo's resolution.

    A mirrored object is flipped back. Of an object that runs off the photo, the crop is the box around what is seen.

    Args:
        photo: as given to `recognize`.
        match: a result's `best`, one of its `rivals`, or its `resembles`.
        channels: "bgr" for an array in OpenCV's order.
    """
    if not isinstance(match, Match):
        raise ArgumentError(f"crop takes a Match, such as the `best` of a result that has one, not {match!r:.60}")
    width, height = reference_size(match)
    return Image.fromarray(straighten(photo, match.corners, channels, aspect=width / height))


def straighten(
    photo: PictureLike, corners: ArrayLike, channels: Channels = None, aspect: float | None = None
) -> np.ndarray:
    """(h, w, 3) uint8 RGB of what lies within four corners, as seen from straight ahead.

    Args:
        corners: (4, 2), the object's top-left, top-right, bottom-right and bottom-left, as (x, y) in the upright photo.
        aspect: the object's width over its height; by default, as the outline suggests.
    """
    picture, outline = load(photo, channels), _checked(corners)
    top, right, bottom, left = np.linalg.norm(np.roll(outline, -1, 0) - outline, axis=1)
    aspect = aspect or (top + bottom) / (left + right)
    height = max((top + bottom) / aspect, left + right) / 2
    to_photo = cv2.getPerspectiveTransform(UNIT_SQUARE, outline)
    start, end = _visible_box(to_photo, picture.size)
    extent = (end - start) * (aspect * height, height)
    size = fit_size(extent.tolist(), min(1, picture.extent * np.sqrt(MOST_GROWTH / extent.prod())))
    step = (end - start) / size
    (x, y), (far_x, far_y) = outline.min(0).clip(RIM).astype(int) - RIM, outline.max(0).astype(int) + RIM + 1
    window = picture.rgb()[y:far_y, x:far_x]
    # OpenCV counts from the centre of the first pixel, and outlines from its edge.
    warp = shift(-x - 0.5, -y - 0.5) @ to_photo @ shift(*(start + step / 2)) @ scaling(*step)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpPerspective(window, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    whole = np.ones(window.shape[:2], np.uint8)
    seen = cv2.warpPerspective(whole, warp, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    pixels[seen == 0] = BEYOND_PHOTO
    return pixels


def reference_size(match: Match) -> np.ndarray:
    """(width, height) of the matched reference at its original size."""
    far_corner = np.linalg.solve(match.homography, [*match.corners[2], 1])
    return far_corner[:2] / far_corner[2]


def _checked(corners: ArrayLike) -> np.ndarray:
    try:
        outline = np.array(corners, np.float32)
    except (TypeError, ValueError, OverflowError):
        outline = np.empty(0, np.float32)
    if outline.shape != (4, 2) or not (np.abs(outline) < 1e9).all():
        raise ArgumentError("corners must be four (x, y) pairs of numbers")
    if not cv2.isContourConvex(outline) or cv2.contourArea(outline) < 1:
        raise ArgumentError("corners must go round the object: top-left, top-right, bottom-right, bottom-left")
    return outline


def _visible_box(to_photo: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest (x, y) of the part of the unit square that lands in the photo."""
    visible = visible_part(UNIT_SQUARE, to_photo, size)
    if area_of(visible) < LEAST_VISIBLE:
        raise ArgumentError(f"the corners lie outside the photo, which is {size[0]} x {size[1]} pixels")
    return np.min(visible, 0), np.max(visible, 0)
