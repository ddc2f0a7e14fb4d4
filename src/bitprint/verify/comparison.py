"""The second question: is the object the reference's item, or another on the same design?

A small convolutional network reads the cells. It has learnt what a photo can show: blur, glare, shade and a thumb say
nothing either way; an autograph or a stamp leaves the item what it is; marks that are gone from the reference's own
ground, or a hue that no lamp explains, make it another item. The more exactly the rest agrees, the less it forgives.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.jit import dense, frozen, kernel
from bitprint.model import Model
from bitprint.model.network import SLAB, Layer
from bitprint.verify.cells import SEEN, VALUES, Cells, cells_of
from bitprint.verify.frames import BLOCK
from bitprint.verify.measurements import Appearance
from bitprint.verify.overlay import Overlay
from bitprint.verify.planes import box_of, project

CHANNELS = SLAB
DILATIONS = 1, 2, 4  # blocks between the taps of the three convolutions
CHANGED, DIFFERENT = range(2)  # a block's two outputs: it is another item's; it differs in any way but light and blur
PAD = max(DILATIONS)


class Layers(NamedTuple):
    """The layers of `Model.sameness`, in order."""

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
    """

    log_odds: float
    differences: np.ndarray


def compare(overlay: Overlay, appearance: Appearance, model: Model) -> Comparison:
    """Judge an overlay."""
    cells = cells_of(overlay, appearance, model)
    log_odds, places = read_cells(cells, Layers(*model.sameness))
    differing = places[..., DIFFERENT] > model.comparison.different_log_odds
    if log_odds < model.comparison.least_log_odds:  # a refusal always says where
        differing |= places[..., CHANGED] >= min(places[..., CHANGED].max() - 1, 0)
    return Comparison(log_odds, outlines_of(differing, cells.frame.to_canvas, BLOCK))


def outlines_of(marked: np.ndarray, to_canvas: np.ndarray, side: int) -> np.ndarray:
    """(n, 4, 2): a box on the canvas round each group of marked squares, which have `side` of a frame's pixels."""
    if not marked.any():
        return np.empty((0, 4, 2))
    groups = cv2.connectedComponents(cv2.dilate(marked.view(np.uint8), np.ones((2, 3), np.uint8)))[1] * marked
    boxes = [cv2.boundingRect((groups == group).view(np.uint8)) for group in np.unique(groups[marked])]
    return np.array(
        [project(to_canvas, side * (box_of(width, height) + np.array([x, y]))) for x, y, width, height in boxes]
    )


def read_cells(cells: Cells, layers: Layers) -> tuple[float, np.ndarray]:
    """The network: the log odds of the same item, and each block's two log odds as (rows, columns, 2)."""
    rows, columns = cells.values.shape[:2]
    seen = cells.values[:, :, 0, 0, SEEN] + cells.values[:, :, 1, 1, SEEN] > 0
    places = np.full((rows, columns, 2), -np.inf, np.float32)
    if not seen.any():
        return -np.inf, np.zeros_like(places)
    across, down = columns + PAD, rows + 2 * PAD + 1  # one margin of zeros lies between two rows, and serves both
    ys, xs = seen.nonzero()
    chosen = (ys + PAD) * across + xs + PAD

    described = dense.apply(layers.cell, cells.values.reshape(-1, VALUES), rectified=True)
    grid = np.zeros((down * across, CHANNELS), np.float32)
    grid[chosen] = dense.apply(layers.block, described.reshape(rows * columns, -1), rectified=True)[seen.ravel()]
    near, middle, far = _taps(across)
    grid += dense.apply(layers.near, grid, True, chosen, near)
    mean, _ = _pooled(grid, chosen)
    _add_to_rows(grid, chosen, dense.apply(layers.context, np.concatenate([mean, cells.summary])[None], True)[0])
    grid += dense.apply(layers.middle, grid, True, chosen, middle)
    grid += dense.apply(layers.far, grid, True, chosen, far)
    places[ys, xs] = outputs = dense.apply(layers.places, grid, False, chosen)[chosen, :2]
    changed = outputs[:, CHANGED]
    change = np.array([changed.max() / 4, np.sqrt(np.tanh(changed / 2).mean() / 2 + 0.501)], np.float32)
    pooled = np.concatenate([*_pooled(grid, chosen), cells.summary, change])
    return dense.run((layers.pooled, layers.decision), pooled[None]).item(), places


@lru_cache(256)
def _taps(across: int) -> list[np.ndarray]:
    steps = np.arange(-1, 2)
    return [frozen(dilation * (steps[:, None] * across + steps).ravel()) for dilation in DILATIONS]


def _pooled(grid: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, largest = np.zeros((2, CHANNELS), np.float32)
    _pool(grid, chosen, mean, largest)
    return mean, largest


@kernel
def _pool(grid: np.ndarray, chosen: np.ndarray, mean: np.ndarray, largest: np.ndarray) -> None:
    """The mean and the largest of the chosen rows, which are not negative."""
    share = np.float32(1 / len(chosen))
    for row in chosen:
        for k in range(grid.shape[1]):
            mean[k] += grid[row, k] * share
            largest[k] = grid[row, k] if grid[row, k] > largest[k] else largest[k]


@kernel
def _add_to_rows(grid: np.ndarray, chosen: np.ndarray, bias: np.ndarray) -> None:
    for row in chosen:
        for k in range(grid.shape[1]):
            grid[row, k] += bias[k]
