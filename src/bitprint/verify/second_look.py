"""Describe an object again as if seen head on. A slant hides most of its points from the first look."""

import math

import numpy as np

from bitprint.features.gradients import PATCH
from bitprint.features.keypoints import ANGLE, OCTAVE, Keypoints
from bitprint.features.native import STEP, describe_native
from bitprint.images import fit_size, load
from bitprint.verify.planes import local_zoom, project, scaling, shift
from bitprint.verify.sighting import Frame, Sighting

POINTS = 320
LARGEST, SMALLEST = 320, 100  # the extent, in pixels, at which the object is described
MARGIN = 0.1  # of its extent, for the error of the pose and for the patches at its edge
MOST_ENLARGEMENT = 2


def straightened_points(sighting: Sighting) -> Keypoints:
    """Points found in the straightened object, with their frames as they lie in the photo."""
    low, high = sighting.entry.content[::2]
    margin = MARGIN * math.sqrt(np.prod(high - low))
    width, height = (high - low + 2 * margin).tolist()
    # Start from the reference's own finest level, so that the two pyramids fall in step.
    zoom = PATCH / 2 ** float(sighting.entry.points.frames[:, OCTAVE].min())
    sharpest = MOST_ENLARGEMENT * local_zoom(sighting.homography, *((low + high) / 2).tolist())
    while (extent := zoom * math.sqrt(width * height)) > LARGEST or (zoom > sharpest and extent > SMALLEST):
        zoom /= STEP
    size = fit_size((round(width), round(height)), zoom)
    frame = Frame(sighting.homography @ shift(*(low - margin)) @ scaling(1 / zoom), size)
    found = Keypoints.of(describe_native(load(frame.pixels(sighting.photo, frame.to_photo)), POINTS, 1))
    if not len(found):
        return found

    def moved(dx: np.ndarray | float, dy: np.ndarray | float) -> np.ndarray:
        return project(frame.to_photo, found.frames[:, :2] + np.stack([dx, dy], -1)) @ [1, 1j]

    cos, sin, place = np.cos(found.frames[:, ANGLE]), np.sin(found.frames[:, ANGLE]), moved(0.0, 0.0)
    across, along = moved(cos, sin) - place, moved(-sin, cos) - place  # a gradient stays normal to its edge
    octave = found.frames[:, OCTAVE] + np.log2(abs((across.conj() * along).imag) + 1e-12) / 2
    frames = np.stack([place.real, place.imag, octave, np.angle(along) - math.pi / 2], 1).astype(np.float32)
    seen = ((frames[:, :2] > 0) & (frames[:, :2] < sighting.photo.size)).all(1)
    return Keypoints(found.words[seen], frames[seen])
