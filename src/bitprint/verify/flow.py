"""Bend one view onto another, for what a homography leaves over: a bottle's curve, a creased pack, a lens."""

import math

import numpy as np

from bitprint.jit import f32, inlined, kernel
from bitprint.jit.lanes import load, splat, total
from bitprint.model import settings
from bitprint.verify.blurring import blurred
from bitprint.verify.borders import bordered
from bitprint.verify.sampling import BLOCK, IDENTITY, sampled
from bitprint.verify.views import View

REACH = 3  # pixels that a block can move in one step
SPAN = 2 * REACH + 1


def bend(fixed: View, moving: View, tuned: settings.Overlay) -> tuple[View, np.ndarray]:
    """`moving` as it best fits `fixed`, and the (rows, columns, 2) flow: where in `moving` each block is read from."""
    flow = np.zeros((fixed.detail.shape[0] // BLOCK, fixed.detail.shape[1] // BLOCK, 2), np.float32)
    detail = _bend(fixed.detail, moving.detail[None], IDENTITY, tuned, flow)
    return View(detail, sampled(moving.colour, IDENTITY, flow), moving.contrast), flow


@kernel
def _bend(
    fixed: np.ndarray, moving: np.ndarray, identity: np.ndarray, tuned: settings.Overlay, flow: np.ndarray
) -> np.ndarray:
    """Fill `flow`, and return the moving detail as it is then."""
    (rows, columns, _), detail, sigma = flow.shape, moving[0], tuned.flow_sigma_blocks
    scores, moves = np.empty((rows, columns, SPAN * SPAN), np.float32), np.empty((rows, columns, 3), np.float32)
    for _ in range(tuned.flow_steps):
        _correlate(fixed, bordered(detail, REACH, False), scores)
        _best_moves(blurred(scores, sigma), tuned.flow_peak_share, tuned.flow_least_correlation, moves)
        moved = _add_moves(blurred(moves, sigma), flow)
        detail = sampled(moving, identity, flow)[0]
        if moved < tuned.flow_settled_px:
            break
    return detail


@inlined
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


@inlined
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
                    dx, dy, mass = dx + excess * f32(across - REACH), dy + excess * f32(down - REACH), mass + excess
            sure = max(best - least, 0) ** 2
            moves[row, column, 0], moves[row, column, 1], moves[row, column, 2] = (
                sure * dx / mass,
                sure * dy / mass,
                sure,
            )


@inlined
def _add_moves(moves: np.ndarray, flow: np.ndarray) -> float:
    """Add each block's weighted move to the flow. Returns the root mean square of the moves."""
    squares = 0.0
    for row in range(flow.shape[0]):
        for column in range(flow.shape[1]):
            for axis in range(2):
                step = moves[row, column, axis] / (moves[row, column, 2] + f32(1e-3))
                flow[row, column, axis] += step
                squares += step * step
    return math.sqrt(squares / (flow.shape[0] * flow.shape[1]))
