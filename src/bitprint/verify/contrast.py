"""Between two references that claim one place in a photo: look where they differ, as finely as all sides allow."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from bitprint.jit import kernel
from bitprint.model import Model
from bitprint.model.settings import Rivals
from bitprint.verify.alignment import Alignment
from bitprint.verify.blurring import averaged, blurred
from bitprint.verify.cells import ZOOM
from bitprint.verify.chance import Hypothesis
from bitprint.verify.colour import SWAPPED, preference
from bitprint.verify.common_frame import CommonFrame, Registered, finest_zoom
from bitprint.verify.edges import CELL, edges_of
from bitprint.verify.planes import inverse, project
from bitprint.verify.regions import outlines_of


class Contrast(NamedTuple):
    """Attributes:
    log_odds: that the photo shows the first of two references, and not the second.
    refuting: (n, 4, 2), outlines in the photo of small print that is all the two differ in, if the photo has legible
        marks there that are not the first one's. Otherwise empty.
    """

    log_odds: float
    refuting: np.ndarray


class Marks(NamedTuple):
    """Two references' marks, as weights from 0 to 1 for each cell.

    Attributes:
        differing, shared: where they have marks that differ, and marks that are the same.
        energies: of each one's edges, at the first one's contrast.
        share: of all their marks that differs.
    """

    differing: np.ndarray
    shared: np.ndarray
    energies: tuple[np.ndarray, np.ndarray]
    share: float


class Contrasts:
    """Compares pairs among the references at the place of a hypothesis, and remembers the outcomes."""

    def __init__(self, first: Hypothesis, model: Model) -> None:
        self._first, self._model = first, model
        self._frames: dict[float, CommonFrame] = {}
        self._contrasts: dict[tuple[Alignment, Alignment], Contrast] = {}

    def between(self, first: Alignment, second: Alignment) -> Contrast:
        """Swapping the two changes the sign of the log odds. Only small print is read at the finest resolution."""
        if (first, second) not in self._contrasts:
            tuned = self._model.rivals
            for zoom in dict.fromkeys((ZOOM, finest_zoom(self._first, self._model))):
                if zoom not in self._frames:
                    self._frames[zoom] = CommonFrame(self._first, zoom, self._model)
                frame = self._frames[zoom]
                a, b = frame.registered(first), frame.registered(second)
                marks = _marks_of(a, b, tuned)
                if marks.share > tuned.small_print_share:
                    break
            self._contrasts[first, second], self._contrasts[second, first] = _contrasts(frame, a, b, marks)
        return self._contrasts[first, second]


def _marks_of(a: Registered, b: Registered, tuned: Rivals) -> Marks:
    own, other, both = (blurred(values, tuned.sigma_cells) for values in edges_of(a.grey, b.grey)[:3])
    within, noise = a.cells & b.cells, 2 * tuned.faint_edge_levels**2
    gain = math.sqrt((own[within].sum() + noise) / (other[within].sum() + noise))
    energy = own + (other := other * gain**2)
    marked = within * energy / (energy + noise)
    apart = (energy - 2 * gain * both) / (energy + noise) / tuned.differing_share
    differing, shared = marked * np.clip(apart - 1, 0, 1), marked * np.clip(1 - apart, 0, 1)
    return Marks(differing, shared, (own, other), float(differing.sum() / (marked.sum() + 1e-6)))


def _contrasts(frame: CommonFrame, a: Registered, b: Registered, marks: Marks) -> tuple[Contrast, Contrast]:
    """For each of the two against the other."""
    tuned, differing = frame.model.rivals, marks.differing
    usual = _mean(np.maximum(a.correlation, b.correlation), marks.shared)
    leaning = np.vdot(differing, a.correlation - b.correlation) / (differing.sum() + tuned.marks_prior_cells)
    ours, theirs = (_inliers_apart(frame, *pair, differing) + tuned.points_prior for pair in ((a, b), (b, a)))
    colour = tuned.colour_weight * _colour(frame, a, b)
    log_odds = float(
        tuned.marks_weight * leaning / max(usual, tuned.least_correlation)
        + colour
        + tuned.points_weight * math.log(ours / theirs)
    )
    # Other inks change a few of the grey's edges too, and those are no print.
    only_print = marks.share <= tuned.small_print_share and abs(colour) < tuned.decisive_log_odds
    small_print = only_print and usual >= tuned.exact_correlation
    refuted = (
        small_print and _is_refuted(side, own, marks, tuned) for side, own in zip((a, b), marks.energies, strict=True)
    )
    first, second = (outlines_of((differing > 0.5) & wrong, frame.to_photo, CELL) for wrong in refuted)
    return Contrast(log_odds, first), Contrast(-log_odds, second)


def _is_refuted(side: Registered, energy: np.ndarray, marks: Marks, tuned: Rivals) -> bool:
    """Whether the photo has legible marks where a reference has its own, and they agree far less than the rest."""
    own = marks.differing * energy / (sum(marks.energies) + 1e-6)
    if own.sum() < tuned.marks_prior_cells:
        return False
    shown = _mean(side.photo_energy, own) / _mean(energy, own)
    usually_shown = _mean(side.photo_energy, marks.shared) / (_mean(energy, marks.shared) + 1e-6)
    like_marks = marks.shared * np.minimum(
        energy / _mean(energy, own), 1
    )  # faint marks correlate less, whatever they are
    confirmed = _mean(side.correlation, own) >= tuned.confirmed_share * _mean(side.correlation, like_marks)
    return shown > tuned.legible_share**2 * usually_shown and not confirmed


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights) / (weights.sum() + 1e-6))


def _colour(frame: CommonFrame, a: Registered, b: Registered) -> float:
    """Where a channel order is unknown, colour counts only as far as every reading agrees."""
    tuned, maps = frame.model.colour, frame.overlay.agreement
    # Plain areas have the most colour, and are trusted as far as the detail around them agrees.
    agreeing = maps.alike * maps.reference
    trust = np.maximum(np.maximum(agreeing, averaged(agreeing, 3)).ravel(), tuned.least_trust) * a.blocks * b.blocks
    sides = [(frame.tones, frame.overlay.picture.order_known)]
    sides += [(side.tones, side.alignment.entry.order_known) for side in (a, b)]
    orders = (False,) if all(known for _, known in sides) else (False, True)
    readings = []
    for swap_photo, swap_references in product(orders, orders):  # a gallery's arrays all come in one order
        swaps = (swap_photo, swap_references, swap_references)
        tones = [t * SWAPPED if swap and not known else t for (t, known), swap in zip(sides, swaps, strict=True)]
        readings.append(preference(tones[0], tones[1], tones[2], trust, tuned))
    return max(min(readings), 0) + min(max(readings), 0)


def _inliers_apart(frame: CommonFrame, a: Registered, b: Registered, differing: np.ndarray) -> float:
    """The weight of the inliers that the first has alone: where the two differ, or off the second altogether."""
    first, second = a.alignment, b.alignment
    shared = set(second.inliers.photo.tolist())
    alone = first.inliers.weights * [point not in shared for point in first.inliers.photo.tolist()]
    places = project(first.homography, first.entry.points.frames[first.inliers.reference, :2])
    in_cells = project(inverse(frame.to_photo), places) / CELL
    return _telling_weight(
        alone, in_cells, project(inverse(second.homography), places) / second.entry.canvas, differing
    )


@kernel
def _telling_weight(weights: np.ndarray, in_cells: np.ndarray, on_second: np.ndarray, differing: np.ndarray) -> float:
    """`in_cells` are the points' places in `differing`, and `on_second` the same in shares of the second's sides."""
    result = 0.0
    for k in range(len(weights)):
        x, y = in_cells[k, 0], in_cells[k, 1]
        if max(abs(on_second[k, 0] - 0.5), abs(on_second[k, 1] - 0.5)) > 0.55:
            result += weights[k]
        elif 0 <= x < differing.shape[1] and 0 <= y < differing.shape[0]:
            result += weights[k] * differing[int(y), int(x)]
    return result
