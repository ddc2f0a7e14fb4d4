"""How alike two aligned views are, block by block."""

import math
from typing import NamedTuple

import numpy as np

from bitprint.jit import inlined, kernel
from bitprint.jit.lanes import load, splat, total
from bitprint.model import settings
from bitprint.verify.blurring import blurred
from bitprint.verify.borders import bordered
from bitprint.verify.sampling import BLOCK
from bitprint.verify.views import View

# A block's nine means: (xx, xy, yy) of the photo's gradients, of the reference's, and of one by the other.
PHOTO, REFERENCE, BOTH = 0, 3, 6
POOLING = 0.6  # blocks: the sigma over which those means are pooled


class Agreement(NamedTuple):
    """(rows, columns) maps, each from 0 to 1.

    Attributes:
        photo, reference: how much detail each has.
        alike: how surely they show the same.
        cornered: the reference's detail in its weaker direction, where an edge or a line of small print has none.
        corners_alike: how surely they show the same in that direction.
    """

    photo: np.ndarray
    reference: np.ndarray
    alike: np.ndarray
    cornered: np.ndarray
    corners_alike: np.ndarray


def agreement_of(photo: View, reference: View, tuned: settings.Overlay) -> Agreement:
    """From the correlation of the views' gradients over each block and its surroundings."""
    maps = np.empty((5, photo.detail.shape[0] // BLOCK, photo.detail.shape[1] // BLOCK), np.float32)
    _agree(photo.detail, reference.detail, tuned, agreement := Agreement(*maps))
    return agreement


@kernel
def _agree(photo: np.ndarray, reference: np.ndarray, tuned: settings.Overlay, maps: Agreement) -> None:
    tensors = np.empty((maps.alike.shape[0], maps.alike.shape[1], 9), np.float32)
    _sum_products(bordered(photo, 1, True), bordered(reference, 1, True), tensors)
    _fill_maps(blurred(tensors, POOLING), tuned, maps)


@inlined
def _sum_products(first: np.ndarray, second: np.ndarray, tensors: np.ndarray) -> None:
    """Fill in each block's nine means."""
    width = first.shape[1]
    for row in range(tensors.shape[0]):
        for column in range(tensors.shape[1]):
            a = b = c = d = e = f = g = h = i = splat(0)
            for y in range(BLOCK):
                at = (BLOCK * row + y + 1) * width + BLOCK * column + 1
                px, py = load(first, at + 1) - load(first, at - 1), load(first, at + width) - load(first, at - width)
                qx, qy = (
                    load(second, at + 1) - load(second, at - 1),
                    load(second, at + width) - load(second, at - width),
                )
                a, b, c, d, e, f = a + px * px, b + px * py, c + py * py, d + qx * qx, e + qx * qy, f + qy * qy
                g, h, i = g + px * qx, h + (px * qy + py * qx) * 0.5, i + py * qy
            for k, sums in enumerate((a, b, c, d, e, f, g, h, i)):
                tensors[row, column, k] = total(sums) / (2 * BLOCK * BLOCK)


@inlined
def _sureness(first: float, second: float, product: float, quiet: float, tuned: settings.Overlay) -> float:
    correlation = product / math.sqrt(max(first * second, 0.0) + quiet * quiet)
    above_chance = (correlation - tuned.chance_correlation) / (tuned.sure_correlation - tuned.chance_correlation)
    return min(max(above_chance, 0.0), 1.0)


@inlined
def _along(tensor: np.ndarray, k: int, cos: float, sin: float) -> float:
    """A tensor's value in the direction whose doubled angle has this cosine and sine."""
    return (tensor[k] + tensor[k + 2]) / 2 + cos * (tensor[k] - tensor[k + 2]) / 2 + sin * tensor[k + 1]


@inlined
def _fill_maps(tensors: np.ndarray, tuned: settings.Overlay, maps: Agreement) -> None:
    for row in range(tensors.shape[0]):
        for column in range(tensors.shape[1]):
            means = tensors[row, column]
            photo, reference = 2 * _along(means, PHOTO, 0, 0), 2 * _along(means, REFERENCE, 0, 0)
            both = 2 * _along(means, BOTH, 0, 0)
            maps.photo[row, column], maps.reference[row, column] = min(2 * photo, 1.0), min(2 * reference, 1.0)
            maps.alike[row, column] = _sureness(photo, reference, both, tuned.quiet_power, tuned)

            xx, xy, yy = means[REFERENCE], means[REFERENCE + 1], means[REFERENCE + 2]
            length = math.sqrt((yy - xx) ** 2 + 4 * xy**2) + 1e-9
            cos, sin = (yy - xx) / length, -2 * xy / length  # the reference's weaker direction
            photo, reference = _along(means, PHOTO, cos, sin), _along(means, REFERENCE, cos, sin)
            maps.cornered[row, column] = min(6 * reference, 1.0)
            both = _along(means, BOTH, cos, sin)
            maps.corners_alike[row, column] = _sureness(photo, reference, both, tuned.quiet_power / 3, tuned)
