"""What the comparison reads: for each small cell of the frame, how the photo's marks and colours differ."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitprint.jit import f32, inlined, kernel
from bitprint.model import Model
from bitprint.verify.edges import CELL, Edges, edges_of
from bitprint.verify.frames import Frame
from bitprint.verify.lighting import GREEN, GREY, WARM, Lighting, lighting_of, opponents
from bitprint.verify.measurements import Appearance
from bitprint.verify.overlay import Overlay
from bitprint.verify.regions import joined_to_rim
from bitprint.verify.registration import Source, common_blur, register
from bitprint.verify.sampling import BLOCK, IDENTITY

ZOOM = 2  # of the comparison's frame against the overlay's
# The values of a cell. All are about 0 to 1, or -1 to 1, and none depends on a direction or on a particular hue.
(
    REFERENCE_EDGES,  # the strength of each side's edges, the photo's at the reference's contrast
    PHOTO_EDGES,
    RAW_PHOTO_EDGES,  # and as it is, which shows where it is too dark or hazy to say
    CORRELATION,  # of the two sides' gradients
    KEPT_EDGES,  # how much of the reference's gradient is in the photo: 1 under an added mark too
    REFERENCE_SHAPES,  # the same three at the overlay's coarser scale
    PHOTO_SHAPES,
    COMMON_SHAPES,
    MEAN_CHANGE,  # of the grey, once the lighting is allowed for. Under new marks on the old ground,
    LOW_CHANGE,  # the darkest pixel
    HIGH_CHANGE,  # or the lightest stays as it was
    REFERENCE_GREY,
    PHOTO_GREY,  # near 1 in glare
    REFERENCE_CHROMA,
    PHOTO_CHROMA,  # less the lamp's cast
    CHROMA_ALONG,  # the photo's chroma along the reference's, and across it
    CHROMA_ACROSS,
    CHROMA_CHANGE,  # that the lighting does not explain
    GROUND,  # 1 on the blank ground around artwork, where a photo may show anything
    STRAIN,  # how much the photo was stretched here to fit
    SEEN,  # 1 within the photo; elsewhere all values are 0
) = range(VALUES := 21)


class Sharpness(NamedTuple):
    """Of the whole frame."""

    log_photo_zoom: float  # each side's own pixels for one of the frame's, at most 1
    log_reference_zoom: float
    log_edge_gain: float  # the contrast of the photo's edges against the reference's; blur lowers it
    edge_correlation: float


@dataclass(frozen=True)
class Cells:
    """Attributes:
    frame: the comparison's.
    values: (rows, columns, 2, 2, VALUES) float32, for the four cells of each block.
    summary: (n,) float32, the `Appearance`, `Lighting` and `Sharpness` of the whole.
    """

    frame: Frame
    values: np.ndarray
    summary: np.ndarray


def cells_of(overlay: Overlay, appearance: Appearance, model: Model) -> Cells:
    """Register the photo with the reference more finely, and measure each cell."""
    frame, tuned = overlay.frame.finer(ZOOM), model.comparison
    reference = Source.of(frame, *frame.stored(overlay.entry, IDENTITY, tuned.sampling_share), model)
    photo = Source.of(frame, overlay.picture, overlay.homography, model)
    blur = common_blur([reference, photo], model)
    fixed = reference.sample(reference.smoothed(blur))
    moved, flow = register(fixed, photo, blur, overlay.flow, model)
    edges = edges_of(fixed, 255 - moved if overlay.negative else moved)

    seen, trust = frame.within(overlay.picture.size, overlay.homography, CELL), np.empty(edges.both.size, np.float32)
    own, other = np.empty((2, 3, len(trust)), np.float32)
    opponents(overlay.reference.colour, tuned.flare_levels, own)
    opponents(255 - overlay.photo.colour if overlay.negative else overlay.photo.colour, tuned.flare_levels, other)
    ground = _ground_of(own[GREY].reshape(seen.shape), overlay, model)
    gain, correlation = _weigh_cells(edges, seen, ground, overlay.agreement.alike, tuned.least_trust, trust)
    other, lighting = _lit(own, other, trust, overlay, model)

    values = np.zeros((*flow.shape[:2], 2, 2, VALUES), np.float32)
    details = overlay.reference.detail, overlay.photo.detail
    _fill(edges, gain, *details, own, other, lighting, ground, flow, seen, values)
    sharpness = Sharpness(math.log(min(photo.zoom, 1)), math.log(min(reference.zoom, 1)), math.log(gain), correlation)
    return Cells(frame, values, np.array(appearance + lighting + sharpness, np.float32))


def _ground_of(grey: np.ndarray, overlay: Overlay, model: Model) -> np.ndarray:
    """(rows, columns) bool: the cells of the reference's blank ground that are joined to the rim."""
    if overlay.layout.ground is None:
        return np.zeros(grey.shape, bool)
    return joined_to_rim(abs(grey - overlay.layout.ground / 255) < (model.artwork.ground_tolerance_levels + 0.5) / 255)


def _lit(
    own: np.ndarray, other: np.ndarray, trust: np.ndarray, overlay: Overlay, model: Model
) -> tuple[np.ndarray, Lighting]:
    """The photo's opponents, and the lighting. If red and blue may be swapped, it is the order that fits better."""
    tuned, readings = model.comparison, [other]
    if not (overlay.picture.order_known and overlay.entry.order_known):
        readings.append(other * np.array([[1], [-1], [1]], np.float32))
    fits = [(seen, lighting_of(own, seen, trust, tuned.largest_cast, tuned.lighting_prior)) for seen in readings]
    return min(
        fits, key=lambda fit: fit[1].residual + 0.2 * (abs(fit[1].warm_cast) - fit[1].kept * fit[1].reference_chroma)
    )


@kernel
def _weigh_cells(
    edges: Edges, seen: np.ndarray, ground: np.ndarray, alike: np.ndarray, least: float, trust: np.ndarray
) -> tuple[float, float]:
    """Fill `trust` with weights that sum to 1, larger where blocks agree. Returns the edges' gain and correlation."""
    rows, columns = seen.shape
    own = other = both = weights = f32(1e-6)
    for row in range(rows):
        for column in range(columns):
            agreeing = alike[row * CELL // (ZOOM * BLOCK), column * CELL // (ZOOM * BLOCK)]
            weight = f32(seen[row, column] * (least + agreeing) * (least if ground[row, column] else 1.0))
            trust[row * columns + column] = weight
            own, other = own + weight * edges.first[row, column], other + weight * edges.second[row, column]
            both, weights = both + weight * edges.both[row, column], weights + weight
    for i in range(len(trust)):
        trust[i] /= weights
    return min(max(math.sqrt(other / own), 0.03), 5.0), both / math.sqrt(own * other)


@inlined
def _squashed(value: float, middle: float) -> float:
    """Any number to between -1 and 1; `middle` goes to a half."""
    return f32(value) / (abs(f32(value)) + f32(middle))


@inlined
def _fill_edges(edges: Edges, gain: float, row: int, column: int, cell: np.ndarray) -> None:
    own, raw = edges.first[row, column], edges.second[row, column]
    other, both = raw / f32(gain * gain), edges.both[row, column] / f32(gain)
    cell[REFERENCE_EDGES], cell[PHOTO_EDGES] = _squashed(math.sqrt(own), 8), _squashed(math.sqrt(other), 8)
    cell[RAW_PHOTO_EDGES] = _squashed(math.sqrt(raw), 3)
    cell[CORRELATION] = both / math.sqrt((own + f32(1)) * (other + f32(1)))
    cell[KEPT_EDGES] = _squashed(both / (own + f32(2)), 1)


@inlined
def _fill_shapes(reference: np.ndarray, photo: np.ndarray, row: int, column: int, cell: np.ndarray) -> None:
    own = other = both = f32(0)
    for y in range(2 * row, 2 * row + 2):
        for x in range(2 * column, 2 * column + 2):
            a, b = reference[y, x], photo[y, x]
            own, other, both = own + a * a, other + b * b, both + a * b
    cell[REFERENCE_SHAPES], cell[PHOTO_SHAPES], cell[COMMON_SHAPES] = (
        _squashed(own, 3),
        _squashed(other, 3),
        _squashed(both, 3),
    )


@inlined
def _grey_change(own: float, other: float, light: Lighting) -> float:
    return _squashed(other - f32(light.gain) * own - f32(light.offset), f32(0.2) * (f32(abs(light.gain)) + f32(0.1)))


@inlined
def _fill_colour(own: np.ndarray, other: np.ndarray, light: Lighting, i: int, cell: np.ndarray) -> None:
    grey, u, v = own[GREY, i], own[WARM, i], own[GREEN, i]
    seen_u = other[WARM, i] - f32(light.warm_cast) - f32(light.warm_tint) * (grey - f32(0.5))
    seen_v = other[GREEN, i] - f32(light.green_cast) - f32(light.green_tint) * (grey - f32(0.5))
    length, saturation = math.sqrt(u * u + v * v), f32(light.saturation)
    cell[REFERENCE_GREY], cell[PHOTO_GREY], cell[MEAN_CHANGE] = (
        grey,
        other[GREY, i],
        _grey_change(grey, other[GREY, i], light),
    )
    cell[REFERENCE_CHROMA], cell[PHOTO_CHROMA] = (
        _squashed(length, 0.4),
        _squashed(math.sqrt(seen_u**2 + seen_v**2), 0.4),
    )
    cell[CHROMA_ALONG] = _squashed((u * seen_u + v * seen_v) / (length + f32(0.05)), 0.3)
    cell[CHROMA_ACROSS] = _squashed(abs(u * seen_v - v * seen_u) / (length + f32(0.05)), 0.3)
    cell[CHROMA_CHANGE] = _squashed(math.sqrt((seen_u - saturation * u) ** 2 + (seen_v - saturation * v) ** 2), 0.3)


@inlined
def _strain(flow: np.ndarray, row: int, column: int) -> float:
    up, left = max(row - 1, 0), max(column - 1, 0)
    down, right = min(row + 1, len(flow) - 1), min(column + 1, flow.shape[1] - 1)
    change = f32(0)
    for axis in range(2):
        change += abs(flow[down, column, axis] - flow[up, column, axis]) + abs(
            flow[row, right, axis] - flow[row, left, axis]
        )
    return _squashed(change, 3)


@kernel
def _fill(
    edges: Edges,
    gain: float,
    reference_detail: np.ndarray,
    photo_detail: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    light: Lighting,
    ground: np.ndarray,
    flow: np.ndarray,
    seen: np.ndarray,
    values: np.ndarray,
) -> None:
    rows, columns = seen.shape
    level = f32(1 / 255)
    for row in range(rows):
        for column in range(columns):
            if seen[row, column]:
                cell = values[row >> 1, column >> 1, row & 1, column & 1]
                _fill_edges(edges, gain, row, column, cell)
                _fill_shapes(reference_detail, photo_detail, row, column, cell)
                _fill_colour(own, other, light, row * columns + column, cell)
                cell[LOW_CHANGE] = _grey_change(
                    level * edges.first_low[row, column], level * edges.second_low[row, column], light
                )
                cell[HIGH_CHANGE] = _grey_change(
                    level * edges.first_high[row, column], level * edges.second_high[row, column], light
                )
                cell[GROUND], cell[STRAIN], cell[SEEN] = ground[row, column], _strain(flow, row >> 1, column >> 1), 1
