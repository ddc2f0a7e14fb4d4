"""A reference as verification reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bitprint.features.artwork import is_plain, thumbnail_of
from bitprint.features.keypoints import CANVAS, Keypoints
from bitprint.images import Picture, to_grey
from bitprint.results import Reference
from bitprint.verify.planes import box_of

CONTENT_MARGIN = 2  # canvas units around the outermost points


@dataclass(eq=False)
class Entry:
    """Attributes:
    points: on the reference's canvas, in order of angle.
    order_known: False when red and blue may be swapped.
    small_jpeg: the gallery's thumbnail.
    fetch_copy: reads the gallery's copy; None if the reference has been removed meanwhile.
    """

    reference: Reference
    points: Keypoints
    order_known: bool
    small_jpeg: bytes
    fetch_copy: Callable[[], bytes | None]

    @cached_property
    def copy(self) -> Picture:
        """The copy, fetched when first asked for, and decoded as far as it is needed."""
        return Picture(f"the stored copy of reference {self.reference.id}", self.fetch_copy() or self.small_jpeg)

    @cached_property
    def thumbnail(self) -> Picture:
        """The thumbnail."""
        return Picture(f"the stored thumbnail of reference {self.reference.id}", self.small_jpeg)

    def picture_at(self, zoom: float) -> Picture:
        """The cheaper of the two that has `zoom` pixels for each canvas unit."""
        return self.thumbnail if max(self.thumbnail.size) >= zoom * CANVAS else self.copy

    @cached_property
    def canvas(self) -> tuple[float, float]:
        """The reference's width and height on its canvas."""
        width, height = self.reference.size
        return CANVAS * width / max(width, height), CANVAS * height / max(width, height)

    @cached_property
    def content(self) -> np.ndarray:
        """(4, 2): the box on the canvas that holds the points, and so leaves out any blank surround."""
        places = self.points.frames.T[:2].copy()
        low = np.maximum(places.min(1) - CONTENT_MARGIN, 0)
        return low + box_of(*np.minimum(places.max(1) + CONTENT_MARGIN, self.canvas) - low)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is plain artwork, which may be seen as a negative."""
        return is_plain(thumbnail_of(to_grey(self.thumbnail.decoded())))
