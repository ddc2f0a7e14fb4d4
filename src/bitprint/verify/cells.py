"""What the comparison reads: for each small cell of the frame, how the photo's marks and colours differ."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bitprint.jit import f32, inlined, kernel
from bitprint.jit.lanes import WIDTH, load, magnitude, root, store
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
    flow: (rows, columns, 2), how far each block of the photo was moved, in the frame's pixels.
    chroma: the spread of the colours of the side that has less.
    """

    frame: Frame
    values: np.ndarray
    summary: np.ndarray
    flow: np.ndarray
    chroma: float


def cells_of(overlay: Overlay, appearance: Appearance, model: Model) -> Cells:
    """Register the photo with the reference more finely, and measure each cell."""
    frame, tuned = overlay.frame.finer(ZOOM), model.comparison
    reference = Source.of(frame, *frame.stored(overlay.entry, IDENTITY, tuned.sampling_share), model)
    photo = Source.of(frame, overlay.picture, overlay.homography, model)
    blur = common_blur([reference, photo], model)
    fixed = reference.in_frame(blur)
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
    line = np.empty((VALUES, seen.shape[1]), np.float32)
    _fill(edges, gain, *details, own, other, lighting, ground, flow, seen, line, values)
    sharpness = Sharpness(math.log(min(photo.zoom, 1)), math.log(min(reference.zoom, 1)), math.log(gain), correlation)
    summary = np.array(appearance + lighting + sharpness, np.float32)
    return Cells(frame, values, summary, flow, min(lighting.reference_chroma, lighting.photo_chroma))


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
def _squashed(values: Any, middle: float) -> Any:
    """Lanes of any numbers to between -1 and 1; `middle` goes to a half."""
    return values / (magnitude(values) + middle)


@inlined
def _put(line: np.ndarray, value: int, column: int, lanes: Any) -> None:
    store(line, value * line.shape[1] + column, lanes)


@inlined
def _put_edges(edges: Edges, gain: float, at: int, line: np.ndarray, column: int) -> None:
    own, raw = load(edges.first, at), load(edges.second, at)
    other, both = raw * (1 / gain**2), load(edges.both, at) * (1 / gain)
    _put(line, REFERENCE_EDGES, column, _squashed(root(own), 8))
    _put(line, PHOTO_EDGES, column, _squashed(root(other), 8))
    _put(line, RAW_PHOTO_EDGES, column, _squashed(root(raw), 3))
    _put(line, CORRELATION, column, both / root((own + 1) * (other + 1)))
    _put(line, KEPT_EDGES, column, _squashed(both / (own + 2), 1))


@inlined
def _grey_change(own: Any, other: Any, light: Lighting) -> Any:
    return _squashed(other - own * light.gain - light.offset, 0.2 * (abs(light.gain) + 0.1))


@inlined
def _put_greys(edges: Edges, own: Any, other: Any, light: Lighting, at: int, line: np.ndarray, column: int) -> None:
    level = 1 / 255
    _put(line, REFERENCE_GREY, column, own)
    _put(line, PHOTO_GREY, column, other)
    _put(line, MEAN_CHANGE, column, _grey_change(own, other, light))
    low = _grey_change(load(edges.first_low, at) * level, load(edges.second_low, at) * level, light)
    high = _grey_change(load(edges.first_high, at) * level, load(edges.second_high, at) * level, light)
    _put(line, LOW_CHANGE, column, low)
    _put(line, HIGH_CHANGE, column, high)


@inlined
def _put_chroma(own: Any, other: Any, light: Lighting, line: np.ndarray, column: int) -> None:
    grey, u, v = own[GREY], own[WARM], own[GREEN]
    seen_u = other[WARM] - light.warm_cast - (grey - 0.5) * light.warm_tint
    seen_v = other[GREEN] - light.green_cast - (grey - 0.5) * light.green_tint
    length, miss_u, miss_v = root(u * u + v * v), seen_u - u * light.saturation, seen_v - v * light.saturation
    _put(line, REFERENCE_CHROMA, column, _squashed(length, 0.4))
    _put(line, PHOTO_CHROMA, column, _squashed(root(seen_u * seen_u + seen_v * seen_v), 0.4))
    _put(line, CHROMA_ALONG, column, _squashed((u * seen_u + v * seen_v) / (length + 0.05), 0.3))
    _put(line, CHROMA_ACROSS, column, _squashed(magnitude(u * seen_v - v * seen_u) / (length + 0.05), 0.3))
    _put(line, CHROMA_CHANGE, column, _squashed(root(miss_u * miss_u + miss_v * miss_v), 0.3))


@inlined
def _opponents_at(planes: np.ndarray, at: int) -> tuple:
    return load(planes, at), load(planes, planes.shape[1] + at), load(planes, 2 * planes.shape[1] + at)


@inlined
def _put_shapes(first: np.ndarray, second: np.ndarray, row: int, shapes: np.ndarray) -> None:
    a, b, c, d = first[2 * row], second[2 * row], first[2 * row + 1], second[2 * row + 1]
    for k in range(len(shapes)):
        product = a[2 * k] * b[2 * k] + a[2 * k + 1] * b[2 * k + 1] + c[2 * k] * d[2 * k] + c[2 * k + 1] * d[2 * k + 1]
        shapes[k] = product / (abs(product) + f32(3))


@inlined
def _strain(flow: np.ndarray, row: int, column: int) -> float:
    up, left = max(row - 1, 0), max(column - 1, 0)
    down, right = min(row + 1, len(flow) - 1), min(column + 1, flow.shape[1] - 1)
    change = f32(0)
    for axis in range(2):
        change += abs(flow[down, column, axis] - flow[up, column, axis]) + abs(
            flow[row, right, axis] - flow[row, left, axis]
        )
    return change / (change + f32(3))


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
    line: np.ndarray,
    values: np.ndarray,
) -> None:
    """Each row of cells is worked out in `line`, which is (VALUES, columns). Those that are seen are then copied."""
    rows, columns = seen.shape
    for row in range(rows):
        for start in range(0, columns, WIDTH):
            column = min(start, columns - WIDTH)
            at = row * columns + column
            ours, theirs = _opponents_at(own, at), _opponents_at(other, at)
            _put_edges(edges, gain, at, line, column)
            _put_greys(edges, ours[GREY], theirs[GREY], light, at, line, column)
            _put_chroma(ours, theirs, light, line, column)
        _put_shapes(reference_detail, reference_detail, row, line[REFERENCE_SHAPES])
        _put_shapes(photo_detail, photo_detail, row, line[PHOTO_SHAPES])
        _put_shapes(reference_detail, photo_detail, row, line[COMMON_SHAPES])
        for column in range(columns):
            if row % 2 == column % 2 == 0:
                line[STRAIN, column] = line[STRAIN, column + 1] = _strain(flow, row >> 1, column >> 1)
            if seen[row, column]:
                cell = values[row >> 1, column >> 1, row & 1, column & 1]
                for value in range(VALUES):
                    cell[value] = line[value, column]
                cell[GROUND], cell[SEEN] = ground[row, column], 1
