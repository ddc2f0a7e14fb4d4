"""The second question: is the object the reference's item, or another on the same design?

A small convolutional network reads the cells. It has learnt what a photo can show: blur, glare, shade and a thumb say
nothing either way; an autograph or a stamp leaves the item what it is; marks that are gone from the reference's own
ground, or a hue that no lamp explains, make it another item. The more exactly the rest agrees, the less it forgives.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitprint.jit import f32, inlined, kernel
from bitprint.jit.dense import apply, convolve
from bitprint.jit.lanes import WIDTH, larger, load, splat, store
from bitprint.model import Model
from bitprint.model.network import SLAB, Layer
from bitprint.verify.cells import SEEN, VALUES, Cells, cells_of
from bitprint.verify.correction import correction_of
from bitprint.verify.measurements import Appearance
from bitprint.verify.overlay import Overlay
from bitprint.verify.planes import box_of, limit_perspective
from bitprint.verify.regions import outlines_of
from bitprint.verify.sampling import BLOCK

CHANNELS = SLAB
DILATIONS = 1, 2, 4  # blocks between the taps of the three convolutions
CHANGED, DIFFERENT = range(2)  # a block's two outputs: it is another item's; it differs in any way but light and blur
PAD = max(DILATIONS)


class Layers(NamedTuple):
    """The layers of each network in `Model.sameness`, in order."""

    cell: Layer  # a cell's values to channels
    block: Layer  # four cells to a block
    near: Layer  # the first convolution
    context: Layer  # the mean block and the summary, to a bias for every block
    middle: Layer
    far: Layer
    places: Layer  # a block's two outputs
    pooled: Layer  # the mean and the largest of each channel, the summary, and the largest and mean chance of a change
    decision: Layer


@dataclass(frozen=True, eq=False)
class Comparison:
    """Attributes:
    log_odds: that the object is the reference's item.
    differences: (n, 4, 2), outlines on the reference's canvas of the places where the photo differs.
    homography: the overlay's, corrected by how the photo was bent to fit.
    """

    log_odds: float
    differences: np.ndarray
    homography: np.ndarray


def compare(overlay: Overlay, appearance: Appearance, model: Model) -> Comparison:
    """Judge an overlay."""
    cells = cells_of(overlay, appearance, model)
    log_odds, places = _opinion(cells, model)
    if appearance.hue < 0 and cells.chroma > model.comparison.strong_chroma and not appearance.plain:
        log_odds = min(log_odds, model.comparison.refused_log_odds)  # the network usually sees this, but not always
    differing = places[..., DIFFERENT] > model.comparison.different_log_odds
    if log_odds < model.comparison.least_log_odds:  # a refusal always says where
        differing |= places[..., CHANGED] >= min(places[..., CHANGED].max() - 1, 0)
    corrected = overlay.homography @ correction_of(cells, model.pose)
    centre = (cells.frame.to_canvas @ (cells.frame.size[0] / 2, cells.frame.size[1] / 2, 1))[:2]
    homography = limit_perspective(corrected, box_of(*overlay.entry.canvas), centre, model.pose)
    outlines = outlines_of(differing, cells.frame.to_canvas, BLOCK)
    return Comparison(log_odds, outlines, overlay.homography if homography is None else homography)


def _opinion(cells: Cells, model: Model) -> tuple[float, np.ndarray]:
    """`read_cells` by the first network and, unless that is sure, the mean of all. They differ on unusual pairs."""
    depth, layers = len(Layers._fields), model.sameness
    log_odds, places = read_cells(cells, Layers(*layers[:depth]))
    if log_odds > model.comparison.sure_log_odds:
        return log_odds, places
    for start in range(depth, len(layers), depth):
        more_odds, more_places = read_cells(cells, Layers(*layers[start : start + depth]))
        log_odds, places = log_odds + more_odds, places + more_places
    return log_odds * depth / len(layers), places * (depth / len(layers))


def read_cells(cells: Cells, layers: Layers) -> tuple[float, np.ndarray]:
    """One network: the log odds of the same item, and each block's two log odds as (rows, columns, 2)."""
    places = np.empty((*cells.values.shape[:2], 2), np.float32)
    return _read(cells.values, cells.summary, tuple(layer.slabs for layer in layers), places.reshape(-1, 2)), places


@kernel
def _read(values: np.ndarray, summary: np.ndarray, slabs: tuple[np.ndarray, ...], places: np.ndarray) -> float:
    cell, block, near, context, middle, far, place, pooling, decision = slabs
    rows, columns = values.shape[:2]
    across, down = columns + PAD, rows + 2 * PAD + 1  # one margin of zeros lies between two rows, and serves both
    blocks, chosen = _seen_blocks(values, across)
    if not len(blocks):
        places.fill(0)
        return -np.inf
    grid, pooled = np.zeros((down * across, CHANNELS), np.float32), np.empty(2 * CHANNELS, np.float32)

    described = apply(cell, values.reshape(-1, VALUES), True)
    _add(apply(block, described.reshape(rows * columns, -1), True), blocks, grid, chosen, pooled)
    for depth, layer in enumerate((near, middle, far)):
        _add(convolve(layer, grid, True, chosen, _taps(DILATIONS[depth], across)), chosen, grid, chosen, pooled)
        if not depth:
            bias = apply(context, _joined((pooled[:CHANNELS], summary, summary[:0])), True)
            _add(bias, np.zeros(len(chosen), np.int64), grid, chosen, pooled)
    change = _read_places(convolve(place, grid, False, chosen, np.zeros(1, np.int64)), chosen, blocks, places)
    return apply(decision, apply(pooling, _joined((pooled, summary, change)), True), False)[0, 0]


@inlined
def _taps(dilation: int, across: int) -> np.ndarray:
    taps = np.empty(9, np.int64)
    for k in range(9):
        taps[k] = dilation * ((k // 3 - 1) * across + k % 3 - 1)
    return taps


@inlined
def _joined(parts: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
    """As one row. NumPy's own function takes a second to compile."""
    row, at = np.empty((1, len(parts[0]) + len(parts[1]) + len(parts[2])), np.float32), 0
    for part in parts:
        for value in part:
            row[0, at], at = value, at + 1
    return row


@inlined
def _seen_blocks(values: np.ndarray, across: int) -> tuple[np.ndarray, np.ndarray]:
    """The blocks that are within the photo, by their numbers in the frame and in the grid."""
    count, (rows, columns) = 0, values.shape[:2]
    blocks, chosen = np.empty(rows * columns, np.int64), np.empty(rows * columns, np.int64)
    for row in range(rows):
        for column in range(columns):
            if values[row, column, 0, 0, SEEN] + values[row, column, 1, 1, SEEN] > 0:
                blocks[count], chosen[count] = row * columns + column, (row + PAD) * across + column + PAD
                count += 1
    return blocks[:count], chosen[:count]


@inlined
def _add(update: np.ndarray, rows: np.ndarray, grid: np.ndarray, chosen: np.ndarray, pooled: np.ndarray) -> None:
    """grid[chosen] += update[rows]. `pooled` gets the mean and the largest of the sums, which are not negative."""
    for channel in range(0, CHANNELS, WIDTH):
        sums = largest = splat(0)
        for i in range(len(chosen)):
            values = load(grid, chosen[i] * CHANNELS + channel) + load(update, rows[i] * CHANNELS + channel)
            store(grid, chosen[i] * CHANNELS + channel, values)
            sums, largest = sums + values, larger(values, largest)
        store(pooled, channel, sums / len(chosen))
        store(pooled, CHANNELS + channel, largest)


@inlined
def _read_places(outputs: np.ndarray, chosen: np.ndarray, blocks: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Fill `places` from the grid's outputs. Returns measures of the surest change and of its mean chance."""
    for block in range(len(places)):
        places[block, CHANGED] = places[block, DIFFERENT] = -np.inf
    largest, chances = f32(-np.inf), f32(0)
    for i in range(len(chosen)):
        changed = outputs[chosen[i], CHANGED]
        places[blocks[i], CHANGED], places[blocks[i], DIFFERENT] = changed, outputs[chosen[i], DIFFERENT]
        largest, chances = max(largest, changed), chances + f32(1) / (f32(1) + math.exp(-changed))
    change = np.empty(2, np.float32)
    change[0], change[1] = largest / 4, math.sqrt(chances / len(chosen) + 0.001)
    return change
