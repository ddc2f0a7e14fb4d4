"""The photo and several references that claim one place in it, all bent onto the first of those references."""

import math
from dataclasses import dataclass

import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture
from bitprint.model import Model
from bitprint.verify.alignment import Alignment
from bitprint.verify.blurring import blurred
from bitprint.verify.cells import ZOOM
from bitprint.verify.chance import Hypothesis
from bitprint.verify.colour import tones_of
from bitprint.verify.edges import CELL, edges_of
from bitprint.verify.flow import bend
from bitprint.verify.frames import Frame
from bitprint.verify.planes import inverse
from bitprint.verify.registration import Source, common_blur, register
from bitprint.verify.sampling import IDENTITY


@dataclass(frozen=True)
class Registered:
    """A reference in the common frame.

    Attributes:
        grey: its fine pixels.
        tones: those of each block of the overlay.
        cells, blocks: bool, the fine cells and the overlay's blocks that are on both it and the photo.
        correlation: of its edges with the photo's, in each cell.
        photo_energy: of the photo's edges, in each cell.
    """

    alignment: Alignment
    grey: np.ndarray
    tones: np.ndarray
    cells: np.ndarray
    blocks: np.ndarray
    correlation: np.ndarray
    photo_energy: np.ndarray


def finest_zoom(first: Hypothesis, model: Model) -> float:
    """How many times finer than the overlay both the photo and the stored copy are."""
    overlay, frame = first.overlay, first.overlay.frame
    stored = min(max(overlay.entry.reference.size), model.references.copy_side_px) / CANVAS * frame.zoom(IDENTITY)
    most = model.rivals.finest_extent_px / math.sqrt(math.prod(frame.size))
    return max(min(frame.zoom(overlay.homography), stored, most), ZOOM)


class CommonFrame:
    """It is `zoom` times finer than the first one's overlay. Each reference is registered once.

    Attributes:
        to_photo: the homography from the frame to the photo.
        tones: the photo's, for each block of the overlay.
    """

    def __init__(self, first: Hypothesis, zoom: float, model: Model) -> None:
        self.model, self.overlay, self._first = model, first.overlay, first.alignment
        overlay, steps = first.overlay, math.ceil(math.log2(zoom) - 0.2)  # each step about doubles the frame
        self._frames = [overlay.frame.finer(zoom ** (step / steps)) for step in range(1, steps + 1)]
        self._fixed = [self._reference_in(frame) for frame in self._frames]
        photo = self._bent([(overlay.picture, overlay.homography)] * steps, overlay.flow)
        self._photo = 255 - photo if overlay.negative else photo
        self._seen = self._frames[-1].within(overlay.picture.size, overlay.homography, CELL)
        self._registered: dict[Alignment, Registered] = {}
        self.tones, self.to_photo = (
            tones_of(overlay.photo, model.colour),
            overlay.homography @ self._frames[-1].to_canvas,
        )

    def registered(self, alignment: Alignment) -> Registered:
        """A reference, bent onto the first."""
        if alignment not in self._registered:
            self._registered[alignment] = self._register(alignment)
        return self._registered[alignment]

    def _reference_in(self, frame: Frame) -> tuple[np.ndarray, float]:
        """The first reference's pixels, and the blur that it and the photo are both brought to."""
        stored = frame.stored(self.overlay.entry, IDENTITY, self.model.comparison.sampling_share)
        reference = Source.of(frame, *stored, self.model)
        photo = Source.of(frame, self.overlay.picture, self.overlay.homography, self.model)
        blur = common_blur([reference, photo], self.model)
        return reference.in_frame(blur), blur

    def _bent(self, pictures: list[tuple[Picture, np.ndarray]], flow: np.ndarray) -> np.ndarray:
        """A picture in the finest frame, given it and its homography for each frame, and its flow in the overlay's."""
        for frame, (fixed, blur), picture in zip(self._frames, self._fixed, pictures, strict=True):
            pixels, flow = register(fixed, Source.of(frame, *picture, self.model), blur, flow, self.model)
        return pixels

    def _register(self, alignment: Alignment) -> Registered:
        model, overlay, entry = self.model, self.overlay, alignment.entry
        to_own = inverse(alignment.homography) @ overlay.homography
        view, grey = overlay.reference, self._fixed[-1][0]
        if alignment is not self._first:
            flat = overlay.frame.view(*overlay.frame.stored(entry, to_own, 1), model.overlay)
            view, flow = bend(overlay.reference, flat, model.overlay)
            grey = self._bent(
                [frame.stored(entry, to_own, model.comparison.sampling_share) for frame in self._frames], flow
            )
        own, seen, both = (blurred(values, model.rivals.sigma_cells) for values in edges_of(grey, self._photo)[:3])
        correlation = both / np.sqrt((own + model.rivals.faint_edge_levels**2 / 4) * (seen + 1))
        cells = self._seen & self._frames[-1].within(entry.canvas, to_own, CELL)
        blocks = (overlay.seen & overlay.frame.within(entry.canvas, to_own)).ravel()
        return Registered(alignment, grey, tones_of(view, model.colour), cells, blocks, correlation, seen)
