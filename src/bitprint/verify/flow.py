"""Bend one view onto another, for what a homography leaves over: a bottle's curve, a creased pack, a lens."""

import cv2
import numpy as np

from bitprint.jit import f32, kernel
from bitprint.jit.lanes import load, splat, total
from bitprint.model import settings
from bitprint.verify.frames import BLOCK
from bitprint.verify.views import View, blurred

REACH = 3  # pixels that a block can move in one step
SPAN = 2 * REACH + 1


def bend(fixed: View, moving: View, tuned: settings.Overlay) -> tuple[View, np.ndarray]:
    """`moving` as it best fits `fixed`, and the (rows, columns, 2) flow: where in `moving` each block is read from."""
    height, width = fixed.detail.shape
    rows, columns = height // BLOCK, width // BLOCK
    flow, detail = np.zeros((rows, columns, 2), np.float32), moving.detail
    scores, moves = np.empty((rows, columns, SPAN * SPAN), np.float32), np.empty((rows, columns, 3), np.float32)
    for _ in range(tuned.flow_steps):
        _correlate(fixed.detail, cv2.copyMakeBorder(detail, *[REACH] * 4, cv2.BORDER_CONSTANT), scores)
        pooled = cv2.GaussianBlur(scores, (5, 5), tuned.flow_sigma_blocks)
        _best_moves(pooled, tuned.flow_peak_share, tuned.flow_least_correlation, moves)
        pooled = blurred(moves, tuned.flow_sigma_blocks)
        step = pooled[..., :2] / (pooled[..., 2:] + f32(1e-3))
        flow += step
        places = cv2.resize(flow, (width, height))
        _add_grid(places)
        detail = cv2.remap(moving.detail, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if np.vdot(step, step) < tuned.flow_settled_px**2 * rows * columns:
            break
    colour = cv2.remap(moving.colour, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return View(detail, colour, moving.contrast), flow


@kernel
def _correlate(fixed: np.ndarray, padded: np.ndarray, scores: np.ndarray) -> None:
    """The mean product of each block of `fixed` with the other image at each shift."""
    width, padded_width = fixed.shape[1], padded.shape[1]
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            here = BLOCK * (row * width + column)
            for down in range(SPAN):
                for across in range(SPAN):
                    there, products = (BLOCK * row + down) * padded_width + BLOCK * column + across, splat(0)
                    for y in range(BLOCK):
                        products += load(fixed, here + y * width) * load(padded, there + y * padded_width)
                    scores[row, column, down * SPAN + across] = total(products) / (BLOCK * BLOCK)


@kernel
def _best_moves(scores: np.ndarray, peak_share: float, least: float, moves: np.ndarray) -> None:
    """For each block (w dx, w dy, w): the centre of the shifts that score nearly the best, and how sure that is."""
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            best = f32(0)
            for k in range(SPAN * SPAN):
                best = max(best, scores[row, column, k])
            dx = dy = mass = f32(1e-9)
            for down in range(SPAN):
                for across in range(SPAN):
                    excess = max(scores[row, column, down * SPAN + across] - f32(peak_share) * best, f32(0))
                    dx, dy, mass = dx + excess * (across - REACH), dy + excess * (down - REACH), mass + excess
            sure = max(best - least, 0) ** 2
            moves[row, column, 0], moves[row, column, 1], moves[row, column, 2] = (
                sure * dx / mass,
                sure * dy / mass,
                sure,
            )


@kernel
def _add_grid(places: np.ndarray) -> None:
    for y in range(places.shape[0]):
        for x in range(places.shape[1]):
            places[y, x, 0] += f32(x)
            places[y, x, 1] += f32(y)
