"""The measurements of a sighting from which its evidence is reckoned."""

import math
from typing import NamedTuple

import numpy as np

from bitprint.features.keypoints import OCTAVE
from bitprint.jit import inlined, kernel
from bitprint.verify.agreement import ALIKE, ALIKE_BOTH_WAYS, CORNERED, FIRST, SECOND
from bitprint.verify.colour import tones_of
from bitprint.verify.planes import jacobian
from bitprint.verify.sighting import Sighting
from bitprint.verify.views import block_means

GLANCE = 104  # the extent, in pixels, of the frame in which appearance is checked


class Clues(NamedTuple):
    """Counts are logarithms, and shares run from 0 to 1."""

    # The paired points; see `Support`.
    likeness: float
    rarity: float
    uniqueness: float
    spread: float
    log_spread: float
    coarseness: float  # their mean octave: coarse points cover more of the reference
    # The pose.
    slant: float  # the stretch of one direction against the other
    depth: float  # how much nearer one side is than the other; a scan or a screenshot has none
    size: float  # against the photo
    # The pixels, laid over each other.
    agreement: float  # the share of the reference's corners and curves that the photo has too
    agreeing_area: float
    contradiction: float  # the share of its detail where the photo has other detail
    visible: float  # the share of its detail that is within the photo
    exactness: float  # how well the agreeing part agrees: if perfectly, the rest has no excuse
    ink: float  # the contrast of the agreeing part: bold marks and lettering recur from one product to the next
    light_elsewhere: float  # whether light and dark areas correspond where the detail does not, -1 to 1
    hue: float  # whether hues correspond, -1 to 1
    # The gallery.
    gallery: float  # the number of references


def clues_of(sighting: Sighting, gallery_size: int) -> Clues:
    """Lay the reference over the photo, and measure."""
    frame, support = sighting.frame(GLANCE), sighting.support
    overlay = sighting.laid_over(frame, frame.view(sighting.photo, frame.to_photo))
    pixels = np.zeros(8)
    maps = overlay.agreement.reshape(len(overlay.agreement), -1)
    tones = tones_of(overlay.photo), tones_of(overlay.reference)
    _summarise(maps, overlay.seen.ravel(), *tones, block_means(overlay.reference.contrast).ravel(), pixels)
    agreement, area, contradiction, visible, exactness, ink, light, hue = pixels.tolist()

    (left, top), (right, bottom) = sighting.entry.content[::2].tolist()
    a, b, c, d = jacobian(sighting.homography, (left + right) / 2, (top + bottom) / 2)
    zoom = abs(a * d - b * c) + 1e-12
    depths = sighting.entry.content @ sighting.homography[2, :2] + sighting.homography[2, 2]
    return Clues(
        math.log(support.likeness + 0.5),
        math.log(support.rarity + 0.5),
        math.log(support.uniqueness + 0.3),
        min(support.spread, 1),
        math.log(support.spread + 0.05),
        float(support.weights @ sighting.entry.points.frames[support.reference, OCTAVE]) / support.likeness,
        min(math.acosh(max((a * a + b * b + c * c + d * d) / (2 * zoom), 1)), 1),
        min(1 - float(depths.min() / depths.max()), 0.6),
        min(0.5 * math.log(zoom * (right - left) * (bottom - top)) - math.log(sighting.photo.extent), 0),
        agreement,
        math.log(area + 1),
        contradiction,
        visible,
        exactness,
        ink,
        -light if overlay.negative else light,
        hue if sighting.photo.order_known and sighting.entry.order_known else max(hue, 0),
        math.log(gallery_size),
    )


@inlined
def _correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray, low: int, high: int) -> float:
    """The weighted correlation of columns `low` up to `high`, taken together."""
    across = own = other = 0.0
    for k in range(low, high):
        n, x, y, xx, xy, yy = 1e-6, 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(len(weights)):
            w, p, q = weights[i], first[i, k], second[i, k]
            n, x, y, xx, xy, yy = n + w, x + w * p, y + w * q, xx + w * p * p, xy + w * p * q, yy + w * q * q
        across, own, other = across + (xy - x * y / n) / n, own + (xx - x * x / n) / n, other + (yy - y * y / n) / n
    return across / math.sqrt(own * other + 1e-5)


@kernel
def _summarise(
    maps: np.ndarray, seen: np.ndarray, photo: np.ndarray, reference: np.ndarray, contrast: np.ndarray, out: np.ndarray
) -> None:
    """`contrast` is read, and then used to hold weights."""
    detail = corners = 1e-6
    for i in range(len(seen)):
        own, alike = maps[SECOND, i] * seen[i], maps[ALIKE, i]
        detail, corners = detail + maps[SECOND, i], corners + maps[CORNERED, i]
        out[0] += maps[CORNERED, i] * maps[ALIKE_BOTH_WAYS, i] * seen[i]
        out[1] += own * alike
        out[2] += min(maps[FIRST, i], own) * (1 - alike) ** 2
        out[3] += own
        out[4] += own * alike**4
        out[5] += own * alike * contrast[i]
        contrast[i] = (own + 0.2) * seen[i]
    out[0], out[2], out[3] = out[0] / corners, out[2] / detail, out[3] / detail
    out[4], out[5] = out[4] / (out[1] + 1), min(out[5] / (out[1] + 0.1) / 20, 1.5)
    out[7] = _correlation(photo, reference, contrast, 0, 2)
    for i in range(len(seen)):
        contrast[i] *= 1.02 - maps[ALIKE, i]
    out[6] = _correlation(photo, reference, contrast, 2, 3)
