"""Between references that claim one place in a photo: look where they differ, as finely as all sides allow."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture
from bitprint.model import Model
from bitprint.verify.alignment import Alignment
from bitprint.verify.chance import Hypothesis
from bitprint.verify.colour import SWAPPED, preference, tones_of
from bitprint.verify.comparison import outlines_of
from bitprint.verify.edges import CELL, edges_of
from bitprint.verify.flow import bend
from bitprint.verify.planes import inverse, project
from bitprint.verify.registration import Source, common_blur, register
from bitprint.verify.views import View, blurred


class Contrast(NamedTuple):
    """Attributes:
    log_odds: that the photo shows the first of two references, and not the second.
    refuted: whether they differ only in small print, and the photo has legible marks there that are not the first's.
    places: (n, 4, 2), outlines of that print in the photo.
    """

    log_odds: float
    refuted: bool
    places: np.ndarray


@dataclass(frozen=True)
class _Registered:
    """A reference in the common frame.

    Attributes:
        grey: its fine pixels.
        tones: each coarse block's.
        within, blocks_within: the fine cells and the coarse blocks that are on both it and the photo.
        correlation: of its edges with the photo's, in each cell.
        seen: the energy of the photo's edges in each cell.
    """

    grey: np.ndarray
    tones: np.ndarray
    within: np.ndarray
    blocks_within: np.ndarray
    correlation: np.ndarray
    seen: np.ndarray


class CommonFrame:
    """The photo and any number of references, all bent onto the first of those. Each is registered once."""

    def __init__(self, first: Hypothesis, model: Model) -> None:
        self._first, self._model, overlay = first.alignment, model, first.overlay
        self._overlay, frame = overlay, overlay.frame
        stored = min(max(overlay.entry.reference.size), model.references.copy_side_px) / CANVAS * frame.zoom(np.eye(3))
        finest = model.rivals.finest_extent_px / math.sqrt(math.prod(frame.size))
        factor = max(min(frame.zoom(overlay.homography), stored, finest), 2)
        steps = math.ceil(math.log2(factor) - 0.2)  # each about doubles the frame
        self._frames = [frame.finer(factor ** (step / steps)) for step in range(1, steps + 1)]
        self._fixed: list[tuple[np.ndarray, float]] = []
        for fine in self._frames:
            sides = (
                fine.stored(overlay.entry, np.eye(3), model.comparison.sampling_share),
                (overlay.picture, overlay.homography),
            )
            sources = [Source.of(fine, *side, model) for side in sides]
            blur = common_blur(sources, model)
            self._fixed.append((sources[0].sample(sources[0].smoothed(blur)), blur))
        photo = self._bent([(overlay.picture, overlay.homography)] * steps, overlay.flow)
        self._photo, self._tones = 255 - photo if overlay.negative else photo, tones_of(overlay.photo, model.colour)
        self._seen = self._frames[-1].within(overlay.picture.size, overlay.homography, CELL)
        self._registered: dict[Alignment, _Registered] = {}
        self._contrasts: dict[tuple[Alignment, Alignment], Contrast] = {}

    def contrast(self, first: Alignment, second: Alignment) -> Contrast:
        """What tells two references apart. Swapping them changes the sign of the log odds."""
        if (first, second) not in self._contrasts:
            tuned, a, b = self._model.rivals, self._register(first), self._register(second)
            own, other, both = (blurred(values, 1) for values in edges_of(a.grey, b.grey)[:3])
            within, noise = a.within & b.within, tuned.faint_edge_levels**2
            gain = math.sqrt((own[within].sum() + noise) / (other[within].sum() + noise))
            energy = own + other * gain**2
            marked = within * energy / (energy + 2 * noise)
            apart = (energy - 2 * gain * both) / (energy + 2 * noise)
            differing = marked * np.clip(apart / tuned.differing_share - 1, 0, 1)
            shared = marked * np.clip(1 - apart / tuned.differing_share, 0, 1)
            usual = max(
                np.vdot(shared, np.maximum(a.correlation, b.correlation)) / (shared.sum() + 1e-6),
                tuned.least_correlation,
            )
            marks = (
                np.vdot(differing, a.correlation - b.correlation) / (differing.sum() + tuned.marks_prior_cells) / usual
            )
            ours, theirs = (
                self._inliers_apart(*pair, differing, tuned.points_prior) for pair in ((first, second), (second, first))
            )
            log_odds = float(
                tuned.marks_weight * marks
                + tuned.colour_weight * self._colour(first, second)
                + tuned.points_weight * math.log(ours / theirs)
            )
            small = bool(tuned.marks_prior_cells < differing.sum() < tuned.small_print_share * marked.sum())
            places = outlines_of(small & (differing > 0.5), self._first.homography @ self._frames[-1].to_canvas, CELL)
            for pair, side, share, sign in (((first, second), a, own, 1), ((second, first), b, other * gain**2, -1)):
                weights = differing * share / (energy + noise)
                confirmed = (np.vdot(weights, side.correlation) / usual + 1) / (weights.sum() + 1)
                shown = np.vdot(weights, side.seen) * np.vdot(shared, share)
                legible = shown > tuned.legible_share**2 * np.vdot(weights, share) * np.vdot(shared, side.seen)
                refuted = bool(
                    small and legible and usual >= tuned.exact_correlation and confirmed < tuned.confirmed_share
                )
                self._contrasts[pair] = Contrast(sign * log_odds, refuted, places)
        return self._contrasts[first, second]

    def _bent(self, pictures: list[tuple[Picture, np.ndarray]], flow: np.ndarray) -> np.ndarray:
        """A picture in the finest frame, given it and its homography for each frame, and its flow in the overlay's."""
        for frame, (fixed, blur), picture in zip(self._frames, self._fixed, pictures, strict=True):
            pixels, flow = register(fixed, Source.of(frame, *picture, self._model), blur, flow, self._model)
        return pixels

    def _register(self, alignment: Alignment) -> _Registered:
        if alignment not in self._registered:
            model, overlay, entry = self._model, self._overlay, alignment.entry
            to_own = inverse(alignment.homography) @ self._first.homography
            if alignment is self._first:
                view, grey = overlay.reference, self._fixed[-1][0]
            else:
                flat = overlay.frame.pixels(*overlay.frame.stored(entry, to_own, 1), model.overlay)
                view, flow = bend(overlay.reference, View.of(flat, model.overlay), model.overlay)
                grey = self._bent(
                    [frame.stored(entry, to_own, model.comparison.sampling_share) for frame in self._frames], flow
                )
            own, seen, both = (blurred(values, 0.6) for values in edges_of(grey, self._photo)[:3])
            correlation = both / np.sqrt((own + model.rivals.faint_edge_levels**2 / 4) * (seen + 1))
            within = self._seen & self._frames[-1].within(entry.canvas, to_own, CELL)
            blocks = (overlay.seen & overlay.frame.within(entry.canvas, to_own)).ravel()
            self._registered[alignment] = _Registered(
                grey, tones_of(view, model.colour), within, blocks, correlation, seen
            )
        return self._registered[alignment]

    def _colour(self, first: Alignment, second: Alignment) -> float:
        """Where a channel order is unknown, colour counts only as far as every reading agrees."""
        a, b, maps = self._register(first), self._register(second), self._overlay.agreement
        # Plain areas have the most colour, and are trusted as far as the detail around them agrees.
        agreeing = maps.alike * maps.reference
        trust = np.maximum(np.maximum(agreeing, cv2.blur(agreeing, (3, 3))).ravel(), self._model.colour.least_trust)
        sides = (
            (self._tones, first.photo.order_known),
            (a.tones, first.entry.order_known),
            (b.tones, second.entry.order_known),
        )
        orders = (False,) if all(known for _, known in sides) else (False, True)
        readings = []
        for swap_photo, swap_references in product(orders, orders):  # a gallery's arrays all come in one order
            swaps = (swap_photo, swap_references, swap_references)
            tones = [t * SWAPPED if swap and not known else t for (t, known), swap in zip(sides, swaps, strict=True)]
            readings.append(
                preference(tones[0], tones[1], tones[2], trust * a.blocks_within * b.blocks_within, self._model.colour)
            )
        return max(min(readings), 0) + min(max(readings), 0)

    def _inliers_apart(self, first: Alignment, second: Alignment, differing: np.ndarray, prior: float) -> float:
        """The weight of the inliers that the first has alone: where the two differ, or off the second altogether."""
        inliers, (rows, columns) = first.inliers, differing.shape
        places = project(first.homography, first.entry.points.frames[inliers.reference, :2])
        x, y = (
            (project(inverse(self._first.homography @ self._frames[-1].to_canvas), places) // CELL)
            .clip(-1, 1e6)
            .astype(int)
            .T
        )
        on_second = project(inverse(second.homography), places) / second.entry.canvas
        framed = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        telling = np.maximum(
            framed * differing[y.clip(0, rows - 1), x.clip(0, columns - 1)], (abs(on_second - 0.5) > 0.55).any(1)
        )
        return prior + float((inliers.weights * telling) @ np.isin(inliers.photo, second.inliers.photo, invert=True))
