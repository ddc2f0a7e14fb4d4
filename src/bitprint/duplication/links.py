"""From an alignment of two pictures to whether one is a duplicate of the other, and which is better.

Recognition forgives a covered part, as it must for a thumb on a card. Two layouts on one ground are not duplicates,
so here nearly all of the common area has to agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bitprint.errors import PictureError
from bitprint.images import Picture, fit_size
from bitprint.verify.planes import area_of, box_of, inverse, project, scaling, shift, visible_part

WITHIN = 0.75  # a picture is contained in another when this share of it lies there
WHOLE = 0.9  # and the two are copies when this share of each lies in the other
COMPARED_EXTENT = 128  # pixels; coarse enough that resampling and JPEG make no difference
SOFTENING = 1.5  # a smaller picture is reduced by this for the same reason
WINDOW = 9  # pixels of that, in which the two pictures are correlated
FLAT = 5  # grey levels; a window that varies less is blank, and agrees with any other blank
ALIKE = 0.6  # the least correlation of a window that agrees
LEAST_AGREEMENT = 0.85  # share of the common area; the rest may be a caption or a watermark
FINER = 1.2  # a part with this many times the container's resolution is the better picture
ENLARGED = 1.4  # from this ratio of resolutions, the finer picture must prove that it is not just enlarged
SHARPER = 1.12  # by this many times the gradient energy; enlargements of posters and cards reach 1.09
DETAIL_EXTENT = 512  # pixels; the most of the common area that is examined for that


@dataclass(frozen=True, eq=False)
class Side:
    """One picture of a pair: its position in the input, its size, a reduced copy, and a way to the original."""

    index: int
    size: tuple[int, int]
    copy: Picture
    original: Callable[[], Picture]


@dataclass(frozen=True, eq=False)
class Link:
    """A `Pair` between positions in the input.

    Attributes:
        homography: from the contained picture to the container.
        agreement: the share of the common area that looks alike.
        better: the one with plainly more detail or more content; None if they are equals.
    """

    container: int
    contained: int
    whole: bool
    share: float
    mirrored: bool
    homography: np.ndarray
    corners: np.ndarray
    agreement: float
    better: int | None

    @property
    def worse(self) -> int:
        """The other one."""
        return self.contained if self.better == self.container else self.container


def link_of(first: Side, second: Side, homography: np.ndarray) -> Link | None:
    """The link between two pictures, given the homography from the second to the first; None if there is none."""
    first_share = _share_within(first.size, inverse(homography), second.size)
    second_share = _share_within(second.size, homography, first.size)
    if max(first_share, second_share) < WITHIN:
        return None
    whole = min(first_share, second_share) >= WHOLE
    first_is_finer = _area(homography, second.size) >= np.prod(second.size)
    if first_is_finer if whole else second_share > first_share:
        return _link(first, second, homography, whole)
    return _link(second, first, inverse(homography), whole)


def _link(outer: Side, inner: Side, homography: np.ndarray, whole: bool) -> Link | None:
    area = _area(homography, inner.size)
    extents = np.sqrt([area, math.prod(inner.size)])  # of the inner picture: in the outer one's pixels, and in its own
    stored = extents * [side.copy.size[0] / side.size[0] for side in (outer, inner)]
    agreement = _agreement(*_aligned(outer, inner, homography, min(COMPARED_EXTENT, stored.min() / SOFTENING)))
    if agreement < LEAST_AGREEMENT:
        return None
    corners = project(homography, box_of(*inner.size))
    coarser, finer = (inner, outer) if extents[0] > extents[1] else (outer, inner)
    better = None if whole else inner.index if _is_blank_around(outer, corners) else outer.index
    if extents.max() >= FINER * extents.min():
        better = coarser.index if _is_enlarged(outer, inner, homography, extents) else finer.index
    mirrored = cv2.contourArea(corners.astype(np.float32), oriented=True) < 0
    share = min(1.0, area * _share_within(inner.size, homography, outer.size) / float(np.prod(outer.size)))
    return Link(outer.index, inner.index, whole, share, mirrored, homography, corners, agreement, better)


def _is_blank_around(outer: Side, corners: np.ndarray) -> bool:
    """Whether a container adds only a plain border, as padding or a small turn does."""
    size = outer.copy.size_within(COMPARED_EXTENT)
    inside = cv2.fillConvexPoly(
        np.zeros(size[::-1], np.uint8), np.rint(corners * size / outer.size).astype(np.int32), 1
    )
    around = _grey(outer.copy, size)[cv2.dilate(inside, np.ones((5, 5))) == 0]
    return bool(len(around)) and around.std() < FLAT


def _is_enlarged(outer: Side, inner: Side, homography: np.ndarray, extents: np.ndarray) -> bool:
    """Whether the one that has more pixels for the common area shows no more detail there."""
    extent, finer = min(extents.max(), DETAIL_EXTENT), extents.argmax()
    if extent < ENLARGED * extents.min():
        return False
    try:
        outer, inner = (replace(side, copy=side.original()) for side in (outer, inner))
        *greys, common = _aligned(outer, inner, homography, extent)
    except PictureError:  # the file has gone since it was added
        return False
    return _sharpness(greys[finer], common) < SHARPER * _sharpness(greys[1 - finer], common)


def _area(homography: np.ndarray, size: tuple[int, int]) -> float:
    return area_of(project(homography, box_of(*size)))


def _share_within(size: tuple[int, int], homography: np.ndarray, other: tuple[int, int]) -> float:
    ahead = homography * np.sign(homography[2] @ (size[0] / 2, size[1] / 2, 1))  # so that the depth is positive
    return area_of(visible_part(box_of(*size), ahead, other)) / (size[0] * size[1])


def _aligned(outer: Side, inner: Side, homography: np.ndarray, extent: float) -> tuple[np.ndarray, ...]:
    """Both as float32 grey in the inner picture's frame at `extent`, and a mask of where both have pixels."""
    size = fit_size(inner.size, extent / np.sqrt(np.prod(inner.size)))
    source = fit_size(
        outer.size, min(extent / np.sqrt(_area(homography, inner.size)), outer.copy.size[0] / outer.size[0])
    )
    warp = shift(-0.5, -0.5) @ scaling(*np.divide(source, outer.size)) @ homography
    warp = warp @ scaling(*np.divide(inner.size, size)) @ shift(0.5, 0.5)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(_grey(outer.copy, source), warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    common = cv2.warpPerspective(np.ones(source[::-1], np.uint8), warp, size, flags=cv2.WARP_INVERSE_MAP)
    return laid, _grey(inner.copy, size), common > 0


def _grey(picture: Picture, size: tuple[int, int]) -> np.ndarray:
    """By the luma weights that editors use to make a grey copy."""
    grey = cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2GRAY)
    smooth = cv2.INTER_AREA if size[0] < picture.size[0] else cv2.INTER_CUBIC
    return cv2.resize(grey, size, interpolation=smooth).astype(np.float32)


def _agreement(first: np.ndarray, second: np.ndarray, common: np.ndarray) -> float:
    """The share of windows that correlate, among those where either picture has anything."""

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (WINDOW, WINDOW))[common]

    first, second = cv2.GaussianBlur(first, (0, 0), 1), cv2.GaussianBlur(second, (0, 0), 1)
    variances = np.array([mean(grey * grey) - mean(grey) ** 2 for grey in (first, second)]).clip(0)
    covariance = mean(first * second) - mean(first) * mean(second)
    alike = covariance + FLAT**2 / 4 >= ALIKE * np.sqrt((variances + FLAT**2 / 4).prod(0))
    marked = variances.max(0, initial=0) > FLAT**2
    return float(alike[marked].mean()) if marked.any() else 0.0


def _sharpness(grey: np.ndarray, common: np.ndarray) -> float:
    """Gradient energy against variance, so that contrast makes no difference."""
    energy = cv2.Sobel(grey, -1, 1, 0, ksize=1) ** 2 + cv2.Sobel(grey, -1, 0, 1, ksize=1) ** 2
    return float(energy[common].mean() / (grey[common].var() + 1))
