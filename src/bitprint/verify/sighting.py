"""One reference at one place in a photo, and the pixels of both laid over each other."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture
from bitprint.images.picture import Mirrored
from bitprint.verify.agreement import agreement
from bitprint.verify.entry import Entry
from bitprint.verify.flow import bend
from bitprint.verify.planes import inverse, local_zoom, overlap, project, scaling, shift
from bitprint.verify.support import Support
from bitprint.verify.views import BLOCK, View, rectify

SMALLEST_FRAME = 56  # pixels of extent; an object seen smaller is enlarged to this
SHARPNESS = 0.8  # frame pixels to a photo's or a copy's own: the last fifth of their resolution is mostly noise
MOST_BLOCKS = 96  # along one side of a frame
BENDS = 3
SAME_PLACE = 0.6  # the share of the smaller outline that two sightings of one object have in common


@dataclass(frozen=True)
class Frame:
    """A grid of pixels over part of a photo: `to_photo` takes its pixels there."""

    to_photo: np.ndarray
    size: tuple[int, int]

    def pixels(self, picture: Picture, to_picture: np.ndarray) -> np.ndarray:
        """A picture in this frame, given the homography from the frame to the picture at its original size."""
        zoom = local_zoom(to_picture, self.size[0] / 2, self.size[1] / 2)
        pixels = picture.decoded(1 / max(zoom * SHARPNESS, 1e-3))
        to_pixels = scaling(pixels.shape[1] / picture.size[0], pixels.shape[0] / picture.size[1]) @ to_picture
        return rectify(pixels, to_pixels, self.size)

    def view(self, picture: Picture, to_picture: np.ndarray) -> View:
        """The same, ready to be compared."""
        return View.of(self.pixels(picture, to_picture))

    def covered(self, size: tuple[float, float], to_picture: np.ndarray) -> np.ndarray:
        """(rows, columns) bool: the blocks whose centres fall on a picture of a size."""
        xs, ys = (np.arange(BLOCK / 2, side, BLOCK) for side in self.size)
        x, y, depth = (row[0] * xs + (row[1] * ys + row[2])[:, None] for row in to_picture)
        return (x > 0) & (y > 0) & (x < size[0] * depth) & (y < size[1] * depth)


@dataclass(frozen=True)
class Overlay:
    """The photo and a reference in one frame, how they agree, and which blocks are within the photo."""

    photo: View
    reference: View
    agreement: np.ndarray
    seen: np.ndarray
    negative: bool


@dataclass(eq=False)
class Sighting:
    """Attributes:
    homography: from the canvas to the photo, with a positive denominator over the supporting points.
    """

    photo: Picture
    entry: Entry
    homography: np.ndarray
    support: Support

    @property
    def id(self) -> int:
        """The reference's."""
        return self.entry.reference.id

    @property
    def label(self) -> str:
        """The reference's."""
        return self.entry.reference.label

    @property
    def mirrored(self) -> bool:
        """Whether `photo` is the mirror image of the caller's."""
        return isinstance(self.photo, Mirrored)

    @property
    def to_upright(self) -> np.ndarray:
        """The homography from the canvas to the caller's photo."""
        return shift(self.photo.size[0], 0) @ scaling(-1, 1) @ self.homography if self.mirrored else self.homography

    @cached_property
    def outline(self) -> np.ndarray:
        """(4, 2): the content's corners in the photo."""
        return project(self.homography, self.entry.content)

    def shares_place(self, other: "Sighting") -> bool:
        """Whether the two claim one object."""
        if self.mirrored == other.mirrored:
            return overlap(self.outline, other.outline) > SAME_PLACE
        return overlap(self.outline, other.outline * (-1, 1) + (self.photo.size[0], 0)) > SAME_PLACE

    def frame(self, extent: float) -> Frame:
        """A frame over the content, as fine as `extent` allows and the photo and the copy are sharp."""
        (left, top), (width, height) = (
            self.entry.content[0].tolist(),
            (self.entry.content[2] - self.entry.content[0]).tolist(),
        )
        own, seen = math.sqrt(width * height), local_zoom(self.homography, left + width / 2, top + height / 2)
        sharp = SHARPNESS * own * min(seen, max(self.entry.reference.size) / CANVAS)
        zoom = min(max(sharp, SMALLEST_FRAME), extent) / own
        across, down = (BLOCK * min(max(round(side * zoom / BLOCK), 2), MOST_BLOCKS) for side in (width, height))
        to_canvas = np.array([[width / across, 0, left], [0, height / down, top], [0, 0, 1]])
        return Frame(self.homography @ to_canvas, (across, down))

    def laid_over(self, frame: Frame, photo: View) -> Overlay:
        """The reference bent onto the photo's view in a frame; plain artwork as a negative, if that fits better."""
        to_canvas = inverse(self.homography) @ frame.to_photo
        stored = self.entry.picture_at(1 / max(local_zoom(to_canvas, frame.size[0] / 2, frame.size[1] / 2), 1e-3))
        flat = frame.view(stored, scaling(*np.divide(stored.size, self.entry.canvas)) @ to_canvas)
        seen = frame.covered(self.photo.size, frame.to_photo)
        negative = np.vdot(flat.detail, photo.detail) < 0 and self.entry.is_plain
        bent = bend(photo, replace(flat, detail=-flat.detail) if negative else flat, BENDS)
        return Overlay(photo, bent, agreement(photo, bent), seen, bool(negative))
