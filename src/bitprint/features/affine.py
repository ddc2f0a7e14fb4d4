"""A keypoint's affine frame: where its patch lies, which way it faces, and how it is stretched.

A network reads the pixels on rings around a peak. For each of 16 directions it says how well the patch faces that way,
and how the patch should then be moved, turned and stretched so that it covers the same marks in every view.
"""

import math

import numpy as np

from bitprint.features.peaks import place_of
from bitprint.jit import f32, inlined, kernel, quantised
from bitprint.jit.bits import prefetch
from bitprint.jit.lanes import WIDTH, bilinear, larger, load, splat, store, total
from bitprint.model.network import Network
from bitprint.model.settings import Detector

DIRECTIONS = 16
RADII = np.array([1.3, 2.6, 3.8, 5, 6.2, 7.4, 8.7, 10])  # level pixels
SAMPLES = DIRECTIONS * len(RADII)
# Direction by direction. Every other ring is turned by half a step, which spreads the samples more evenly.
RINGS = (RADII * np.exp(1j * math.tau / DIRECTIONS * (np.arange(DIRECTIONS)[:, None] + np.arange(8) % 2 / 2))).ravel()
RING_X, RING_Y = RINGS.real.astype(np.float32), RINGS.imag.astype(np.float32)
REACH = 11  # level pixels from a peak, within which the rings lie
SPREAD = 0.18  # the standard deviation that the samples are given, about a mean of 0.5
NOISE_LEVELS = 2  # is added to their own, so that the network can tell a faint patch
# A direction's outputs, measured along and across it. The shift is in level pixels, and the zoom is a logarithm.
FIT, SHIFT_ALONG, SHIFT_ACROSS, ZOOM, TURN, STRETCH, SHEAR = range(7)
OUTPUTS = 8  # the last only fills the network's vectors
# The columns of a frame. AXES and the three after it are the patch's two axes, each as (x, y) in level pixels.
X, Y, ANGLE, AXES, COLUMNS = 0, 1, 2, 3, 7


@inlined
def prefetch_around(level: np.ndarray, at: int, reach: int) -> None:
    """Start fetching the pixels round a flat index. Points come in order of merit, so each is far from the last."""
    for row in range(-reach, reach + 1):
        for column in range(-reach, reach + 1, reach):
            prefetch(level, at + row * level.shape[1] + column)


@kernel
def sample_rings(
    level: np.ndarray, peaks: np.ndarray, detector: Detector, frames: np.ndarray, rings: np.ndarray
) -> None:
    """For n of a smoothed level's peaks, fill the X and Y of `frames`, and (n, 128) `rings` with evened samples."""
    for i in range(len(peaks)):
        prefetch_around(level, peaks[min(i + 1, len(peaks) - 1)] & 0xFFFFFFFF, REACH)
        frames[i, X], frames[i, Y] = x, y = place_of(level, peaks[i], detector.edge_penalty, rings[i])
        start, sums, squares = i * SAMPLES, splat(0), splat(0)
        for k in range(0, SAMPLES, WIDTH):
            samples = bilinear(level, load(RING_X, k) + x, load(RING_Y, k) + y)
            store(rings, start + k, samples)
            sums, squares = sums + samples, squares + samples * samples
        mean = total(sums) / SAMPLES
        gain = SPREAD / math.sqrt(total(squares) / SAMPLES - mean * mean + NOISE_LEVELS**2)
        for k in range(start, start + SAMPLES, WIDTH):
            store(rings, k, larger((load(rings, k) - mean) * gain + 0.5, 0))


def fit_frames(rings: np.ndarray, network: Network, steps: np.ndarray, frames: np.ndarray) -> None:
    """Complete the (n, COLUMNS) float32 frames that `sample_rings` began.

    Angles are as they lie in the picture, of which a level's pixel spans the (n, 2) `steps`.
    """
    _choose(quantised.run(network, rings, 1).reshape(-1, DIRECTIONS, OUTPUTS), steps, frames)


@kernel
def _choose(outputs: np.ndarray, steps: np.ndarray, frames: np.ndarray) -> None:
    for i in range(len(frames)):
        best = 0
        for direction in range(1, DIRECTIONS):
            best = direction if outputs[i, direction, FIT] > outputs[i, best, FIT] else best
        chosen, facing = outputs[i, best], f32(best * math.tau / DIRECTIONS)
        shift = complex(chosen[SHIFT_ALONG], chosen[SHIFT_ACROSS]) * complex(math.cos(facing), math.sin(facing))
        zoom, turn = math.exp(chosen[ZOOM]), facing + chosen[TURN]
        axis, stretch = zoom * complex(math.cos(turn), math.sin(turn)), complex(chosen[STRETCH], chosen[SHEAR])
        along, across = axis * (1 + stretch), axis * (1 - stretch) * 1j
        frames[i, X] += shift.real
        frames[i, Y] += shift.imag
        # The normal of the second axis, since a gradient stays normal to its edge in any view.
        frames[i, ANGLE] = math.pi + math.atan2(across.real * steps[i, X], -across.imag * steps[i, Y])
        for k, value in enumerate((along.real, along.imag, across.real, across.imag)):
            frames[i, AXES + k] = value
