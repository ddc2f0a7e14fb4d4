"""A reference as verification reads it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bitprint.features.artwork import Layout, layout_of
from bitprint.features.keypoints import CANVAS, Keypoints, X, Y
from bitprint.images import Picture
from bitprint.images.jpeg import decode_quickly
from bitprint.jit import kernel
from bitprint.model.settings import Artwork
from bitprint.results import Reference
from bitprint.verify.planes import box_between
from bitprint.verify.views import View


@dataclass
class Derived:
    """What has been worked out from a reference alone, for any photo.

    Attributes:
        view: the last one that was made of it, with what it was made from.
    """

    thumbnail: Picture | None = None
    layout: Layout | None = None
    view: tuple[tuple, View] | None = None


class Entry:
    """Its pictures are read and decoded only when they are asked for.

    Args:
        points: on the reference's canvas, in order of angle.
        order_known: False when red and blue may be swapped.
        small_jpeg: the gallery's thumbnail.
        fetch_copy: reads the gallery's copy; None if the reference has been removed meanwhile.

    Attributes:
        canvas: the reference's width and height on its canvas.
    """

    def __init__(
        self,
        reference: Reference,
        points: Keypoints,
        order_known: bool,
        small_jpeg: bytes,
        fetch_copy: Callable[[], bytes | None],
        derived: Derived | None = None,
    ) -> None:
        self.reference, self.points, self.order_known = reference, points, order_known
        self.small_jpeg, self.fetch_copy = small_jpeg, fetch_copy
        self.derived = derived or Derived()
        self._copy: Picture | None = None
        width, height = reference.size
        self.canvas = CANVAS * width / max(width, height), CANVAS * height / max(width, height)

    def for_one_query(self) -> "Entry":
        """Another that shares all but the decoded copy, which is too large to keep."""
        return Entry(self.reference, self.points, self.order_known, self.small_jpeg, self.fetch_copy, self.derived)

    @property
    def thumbnail(self) -> Picture:
        """The small picture that most comparisons use."""
        if self.derived.thumbnail is None:
            pixels = decode_quickly(self.small_jpeg)  # it is bitprint's own file, so no header needs reading
            name = f"the stored thumbnail of reference {self.reference.id}"
            self.derived.thumbnail = Picture(name, Picture(name, self.small_jpeg).rgb() if pixels is None else pixels)
        return self.derived.thumbnail

    @property
    def copy(self) -> Picture:
        """The large one."""
        if self._copy is None:
            name = f"the stored copy of reference {self.reference.id}"
            self._copy = Picture(name, self.fetch_copy() or self.small_jpeg)
        return self._copy

    def picture_at(self, zoom: float) -> Picture:
        """The cheaper of the two that has `zoom` pixels for each canvas unit."""
        enough = max(self.thumbnail.size) >= min(zoom * CANVAS, max(self.reference.size))
        return self.thumbnail if enough else self.copy

    def layout(self, artwork: Artwork) -> Layout:
        """Where the content lies, and whether it is plain."""
        if self.derived.layout is None:
            self.derived.layout = layout_of(self.thumbnail.grey(), artwork)
        return self.derived.layout

    def content(self, artwork: Artwork) -> tuple[float, float, float, float]:
        """The (left, top, right, bottom) on the canvas of the reference without its blank margins."""
        (left, top, right, bottom), (width, height) = self.layout(artwork).content, self.canvas
        return left * width, top * height, right * width, bottom * height

    def points_box(self) -> np.ndarray:
        """(4, 2): the box on the canvas that holds the points. It is near the content's, and needs no pixels."""
        left, top, right, bottom = _bounds_of(self.points.frames)
        return box_between(left, top, max(right, left + 1), max(bottom, top + 1))


@kernel
def _bounds_of(frames: np.ndarray) -> tuple[float, float, float, float]:
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for k in range(len(frames)):
        x, y = frames[k, X], frames[k, Y]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return left, top, right, bottom
