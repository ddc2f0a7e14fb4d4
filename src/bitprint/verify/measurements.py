"""What is measured of an alignment: its pixels, its pose and its inliers. Shares run from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np

from bitprint.features.keypoints import OCTAVE
from bitprint.jit import inlined, kernel
from bitprint.model import Model
from bitprint.verify.agreement import Agreement
from bitprint.verify.alignment import Alignment
from bitprint.verify.colour import tones_of
from bitprint.verify.overlay import Overlay
from bitprint.verify.planes import jacobian
from bitprint.verify.views import block_mean


class Appearance(NamedTuple):
    """Of an overlay alone, so it does not depend on the gallery. Only what lies within the photo is counted."""

    agreement: float  # the share of the reference's corners and curves that the photo has too
    log_agreeing_blocks: float
    log_agreeing_corners: float
    contradiction: float  # the share of its detail where the photo has other detail
    exactness: float  # how well the agreeing part agrees
    ink: float  # the contrast of the agreeing part: bold marks and lettering recur from one product to the next
    light_elsewhere: float  # whether light and dark areas correspond where the detail does not, -1 to 1
    hue: float  # whether hues correspond, -1 to 1
    correlation: float  # of the two sides' detail over the whole frame
    flow: float  # how far the photo was bent, in blocks
    log_coverage: float  # the share of the reference's content that the frame covers
    log_size: float  # the frame's extent in the photo, against the photo's
    log_blocks: float  # in the frame
    slant: float  # the stretch of one direction against the other
    depth: float  # how much nearer one side is than the other; a scan or a screenshot has none
    on_ground: float  # 1 for artwork on an even ground
    plain: float
    negative: float


class Support(NamedTuple):
    """Of the inliers; see `Inliers`."""

    log_likeness: float
    log_rarity: float
    log_uniqueness: float
    log_places: float
    spread: float
    log_spread: float
    coarseness: float  # their mean octave: coarse points cover more of the reference
    log_reference_points: float
    log_references: float  # in the gallery
    log_tried: float  # the more of the photo's points lie on the reference, the more are inliers by chance
    turn: float  # from upright, in radians up to 1; most objects are turned little, and most chance poses much


def appearance_of(overlay: Overlay, model: Model) -> Appearance:
    """Measure an overlay."""
    tones = tones_of(overlay.photo, model.colour), tones_of(overlay.reference, model.colour)
    agreement, blocks, corners, contradiction, exactness, ink, light, hue = _summarise(
        overlay.agreement, overlay.seen, *tones, overlay.reference.contrast, np.empty(overlay.seen.size, np.float32)
    )
    (width, height), to_canvas = overlay.frame.size, overlay.frame.to_canvas
    (unit_x, _, x), (_, unit_y, y), _ = to_canvas.tolist()
    a, b, c, d = jacobian(overlay.homography, x + unit_x * width / 2, y + unit_y * height / 2)
    zoom, area = abs(a * d - b * c) + 1e-12, width * height * unit_x * unit_y
    across, down, start = (overlay.homography @ to_canvas)[2].tolist()
    depths = start, start + across * width, start + down * height, start + across * width + down * height
    left, top, right, bottom = overlay.entry.content(model.artwork)
    photo, reference, flow = overlay.photo.detail.ravel(), overlay.reference.detail.ravel(), overlay.flow.ravel()
    return Appearance(
        agreement=agreement,
        log_agreeing_blocks=math.log(blocks + 1),
        log_agreeing_corners=math.log(corners + 1),
        contradiction=contradiction,
        exactness=exactness,
        ink=ink,
        light_elsewhere=-light if overlay.negative else light,
        hue=hue if overlay.picture.order_known and overlay.entry.order_known else max(hue, 0),
        correlation=float(photo @ reference) / math.sqrt((photo @ photo) * (reference @ reference) + 1),
        flow=math.sqrt(flow @ flow / (width * height)),
        log_coverage=math.log(min(max(area / ((right - left) * (bottom - top)), 0.01), 1)),
        log_size=min(max(0.5 * math.log(zoom * area) - math.log(overlay.picture.extent), -2.5), 0),
        log_blocks=math.log(np.count_nonzero(overlay.seen) + 1),
        slant=min(math.acosh(max((a * a + b * b + c * c + d * d) / (2 * zoom), 1)), 1),
        depth=min(1 - min(depths) / max(*depths, 1e-12), 0.6),
        on_ground=overlay.layout.ground is not None,
        plain=overlay.layout.plain,
        negative=overlay.negative,
    )


def support_of(alignment: Alignment, references: int, model: Model) -> Support:
    """Measure an alignment's inliers, in a gallery of so many references."""
    inliers, points = alignment.inliers, alignment.entry.points
    a, b, c, d = jacobian(
        alignment.homography, *points.frames[inliers.reference[inliers.weights.argmax()], :2].tolist()
    )
    return Support(
        log_likeness=math.log(inliers.likeness + 0.5),
        log_rarity=math.log(inliers.rarity + 0.5),
        log_uniqueness=math.log(inliers.uniqueness + 0.3),
        log_places=math.log(inliers.places + 1),
        spread=min(inliers.spread, 1),
        log_spread=math.log(inliers.spread + 0.05),
        coarseness=float(inliers.weights @ points.frames[inliers.reference, OCTAVE]) / inliers.likeness,
        log_reference_points=math.log(min(len(points), model.references.points)),
        log_references=math.log(references),
        log_tried=math.log(inliers.tried + 10),
        turn=min(abs(math.atan2(c - b, a + d)), 1),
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
    return across / math.sqrt(max(own * other, 0) + 1e-5)


@kernel
def _summarise(
    maps: Agreement,
    seen: np.ndarray,
    photo: np.ndarray,
    reference: np.ndarray,
    contrast: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, float, float, float, float, float, float, float]:
    """Agreement, agreeing blocks, agreeing corners, contradiction, exactness, ink, light and hue.

    `photo` and `reference` are tones. `contrast` is the reference's, and `weights` is scratch space.
    """
    detail = corners = 1e-6
    agreeing = agreeing_corners = contradicted = exact = ink = 0.0
    rows, columns = seen.shape
    for row in range(rows):
        for column in range(columns):
            shown, alike = seen[row, column], maps.alike[row, column]
            own, cornered = maps.reference[row, column] * shown, maps.cornered[row, column] * shown
            detail, corners = detail + own, corners + cornered
            agreeing, agreeing_corners = (
                agreeing + own * alike,
                agreeing_corners + cornered * maps.corners_alike[row, column],
            )
            contradicted += min(maps.photo[row, column], own) * (1 - alike) ** 2
            exact, ink = exact + own * alike**4, ink + own * alike * block_mean(contrast, row, column)
            weights[row * columns + column] = (own + 0.2) * shown
    hue = _correlation(photo, reference, weights, 0, 2)
    for i in range(len(weights)):
        weights[i] *= 1.02 - maps.alike[i // columns, i % columns]
    light = _correlation(photo, reference, weights, 2, 3)
    exactness, boldness = exact / (agreeing + 1), min(ink / (agreeing + 0.1) / 20, 1.5)
    return (
        agreeing_corners / corners,
        agreeing,
        agreeing_corners,
        contradicted / detail,
        exactness,
        boldness,
        light,
        hue,
    )
