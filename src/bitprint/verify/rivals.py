"""Between references that claim one place in a photo: look where they differ."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.verify.agreement import ALIKE, FIRST, SECOND, agreement
from bitprint.verify.colour import SWAPPED, preference, tones_of
from bitprint.verify.planes import inverse, project, scaling
from bitprint.verify.sighting import Overlay, Sighting
from bitprint.verify.views import BLOCK

CLOSE_LOOK = 200  # the extent, in pixels, of the frame in which rivals are compared: enough to read a pack's name
BLANK_MATCH = 0.5  # what it counts for that the photo is blank where one reference is, and the other has detail
BLANK_TONE = 0.15  # provided that the tones are this near; a thumb or a glare has others
LEAST_TRUST = 0.2  # in the colour of any block within the outline
# What each measure of a `Contrast` adds to the log odds that the first reference is the one shown.
DETAIL_WEIGHT, COLOUR_WEIGHT, POINTS_WEIGHT = 2.5, 4.2, 3.0


class Contrast(NamedTuple):
    """Attributes:
    detail, colour, points: how far each kind of evidence favours the first reference; negative for the second.
    own: the share of the first one's detail that the second lacks.
    confirmed: the share of that which the photo has.
    """

    detail: float
    colour: float
    points: float
    own: float
    confirmed: float

    @property
    def odds(self) -> float:
        """The log odds for the first."""
        return DETAIL_WEIGHT * self.detail + COLOUR_WEIGHT * self.colour + POINTS_WEIGHT * self.points


@dataclass(frozen=True)
class _Laid:
    """A sighting in the line-up's frame. `detail` and `alike` are flat maps, zero outside the photo or reference."""

    overlay: Overlay
    tones: np.ndarray
    within: np.ndarray
    detail: np.ndarray
    alike: np.ndarray


class LineUp:
    """Sightings of one place, all bent onto the photo in the first one's frame."""

    def __init__(self, first: Sighting) -> None:
        self._frame = first.frame(CLOSE_LOOK)
        self._photo = self._frame.view(first.photo, self._frame.to_photo)
        self._tones = tones_of(self._photo)
        self._laid: dict[Sighting, _Laid] = {}
        self._contrasts: dict[tuple[Sighting, Sighting], Contrast] = {}

    def contrast(self, first: Sighting, second: Sighting) -> Contrast:
        """What tells the two apart. Swapping them changes the sign of the odds."""
        if (first, second) not in self._contrasts:
            a, b = self._lay(first), self._lay(second)
            differing = 1 - agreement(a.overlay.reference, b.overlay.reference)[ALIKE].ravel()
            (for_a, own_a), (for_b, own_b) = self._credit(a, b, differing), self._credit(b, a, differing)
            # A few blocks' worth is added below, so that two copies of one picture give nearly nothing.
            detail = (for_a - for_b) / (for_a + for_b + 4 + 0.01 * float(a.detail.sum() + b.detail.sum()))
            telling = differing * np.maximum(a.detail, b.detail)
            ours, theirs = self._points_apart(first, second, telling), self._points_apart(second, first, telling)
            points = math.log((ours + 1.5) / (theirs + 1.5))
            # Plain areas have the most colour, and are trusted as far as the detail around them agrees.
            agreeing = np.maximum(a.alike * a.detail, b.alike * b.detail).reshape(a.overlay.seen.shape)
            trust = np.maximum(np.maximum(agreeing, cv2.blur(agreeing, (5, 5))).ravel(), LEAST_TRUST)
            colour = self._colour(first, second, trust * a.within * b.within)
            self._contrasts[first, second] = Contrast(detail, colour, points, *own_a)
            self._contrasts[second, first] = Contrast(-detail, -colour, -points, *own_b)
        return self._contrasts[first, second]

    def _lay(self, sighting: Sighting) -> _Laid:
        if sighting not in self._laid:
            overlay = sighting.laid_over(self._frame, self._photo)
            to_canvas = inverse(sighting.homography) @ self._frame.to_photo
            within = (overlay.seen & self._frame.covered(sighting.entry.canvas, to_canvas)).ravel()
            detail, alike = (overlay.agreement[k].ravel() * within for k in (SECOND, ALIKE))
            self._laid[sighting] = _Laid(overlay, tones_of(overlay.reference), within, detail, alike)
        return self._laid[sighting]

    def _credit(self, a: _Laid, b: _Laid, differing: np.ndarray) -> tuple[float, tuple[float, float]]:
        """The blocks in which the photo sides with a against b, and a's `own` and `confirmed`."""
        own = differing * a.detail
        sided = float(own @ np.maximum(a.alike - b.alike, 0))
        shown = a.alike * a.detail
        departure = self._tones - a.tones
        departure -= shown @ departure / (shown.sum() + 1e-6)
        blank = 1 - np.minimum(3 * np.maximum(a.overlay.agreement[FIRST], a.overlay.agreement[SECOND]).ravel(), 1)
        as_a = (departure * departure).sum(1) < BLANK_TONE**2
        sided += BLANK_MATCH * float((blank * as_a) @ (b.detail * (1 - b.alike)))
        return sided, (float(own.sum() / (a.detail.sum() + 1e-6)), float(own @ a.alike / (own.sum() + 1e-6)))

    def _colour(self, first: Sighting, second: Sighting, weights: np.ndarray) -> float:
        """Where a channel order is unknown, colour counts only as far as every reading agrees."""
        sides = [
            (self._tones, first.photo.order_known),
            *((self._lay(s).tones, s.entry.order_known) for s in (first, second)),
        ]
        orders = (False, True) if not all(known for _, known in sides) else (False,)
        readings = []
        for swap_photo, swap_references in product(orders, orders):  # a gallery's arrays all come in one order
            swaps = (swap_photo, swap_references, swap_references)
            tones = [t * SWAPPED if swap and not known else t for (t, known), swap in zip(sides, swaps, strict=True)]
            readings.append(preference(tones[0], tones[1], tones[2], weights))
        return max(min(readings), 0) + min(max(readings), 0)

    def _points_apart(self, first: Sighting, second: Sighting, telling: np.ndarray) -> float:
        """The weight of the photo's points that pair with the first alone, where the two differ or past the frame."""
        support, (columns, rows) = first.support, (side // BLOCK for side in self._frame.size)
        to_blocks = scaling(1 / BLOCK) @ inverse(self._frame.to_photo) @ first.homography
        x, y = np.floor(project(to_blocks, first.entry.points.frames[support.reference, :2])).astype(int).T
        beyond = (x < -1) | (x > columns) | (y < -1) | (y > rows)
        here = np.maximum(telling[y.clip(0, rows - 1) * columns + x.clip(0, columns - 1)], beyond)
        return float((support.weights * here) @ np.isin(support.photo, second.support.photo, invert=True, kind="table"))
