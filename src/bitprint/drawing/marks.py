"""The colours of a drawing, and its outlines and dots."""

import cv2
import numpy as np

from bitprint.drawing.lettering import Colour
from bitprint.results import Result

MATCHED, UNDECIDED, UNLISTED, DIFFERENT = (22, 190, 110), (255, 176, 32), (110, 170, 255), (255, 48, 64)
DARK, WHITE = (28, 31, 38), (255, 255, 255)
MOST_DOTS = 120  # supporting points shown for one object; more would hide it
SUBPIXEL = 4  # bits of fraction in OpenCV's drawing coordinates


def colour_of(result: Result) -> Colour:
    """Green for a match, amber for an ambiguous object and blue for an unlisted one."""
    return MATCHED if result.best else UNDECIDED if result.tied else UNLISTED


def outline(canvas: np.ndarray, corners: np.ndarray, colour: Colour, edge: Colour, unit: float) -> None:
    """A closed line, edged so that it shows on any ground. `unit` scales its thickness."""
    for ink, width in ((edge, 2.6), (colour, 1.4)):
        cv2.polylines(canvas, [_fixed(corners)], True, ink, max(1, round(width * unit)), cv2.LINE_AA, SUBPIXEL)


def dots(canvas: np.ndarray, points: np.ndarray, colour: Colour, unit: float) -> None:
    """A dot on each of (n, 2) points, or on an even sample of them."""
    for point in _fixed(points[:: len(points) // MOST_DOTS + 1]).tolist():
        for ink, radius in ((WHITE, 1.7), (colour, 1.1)):
            cv2.circle(canvas, point, round(radius * unit * (1 << SUBPIXEL)), ink, -1, cv2.LINE_AA, SUBPIXEL)


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.rint((points - 0.5).clip(-1e6, 1e6) * (1 << SUBPIXEL)).astype(np.int32)
