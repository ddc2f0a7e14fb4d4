"""Filling a frame from a picture, through a homography and a flow."""

import numpy as np

from bitprint.images.resampling import can_stretch, stretched
from bitprint.jit import f32, inlined, kernel, shared
from bitprint.jit.lanes import WIDTH, bilinear, larger, load, store

BLOCK = WIDTH  # pixels; a frame's sides are whole blocks, and it is judged block by block
OFFSETS = np.arange(BLOCK, dtype=np.float32) / BLOCK + (0.5 / BLOCK - 0.5)  # of a block's pixels from its centre
IDENTITY = np.eye(3)


@shared
def sampled(planes: np.ndarray, from_frame: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """(n, h, w) float32 planes of at least 2 x 2, as they are in a frame. Past their edges, the edges are continued.

    Args:
        from_frame: the homography to the planes. On both sides, places are measured from the top-left edge.
        flow: (rows, columns, 2) float32, added to the places of each of the frame's blocks, and blended between them.
    """
    pixels = np.empty((len(planes), BLOCK * flow.shape[0], BLOCK * flow.shape[1]), np.float32)
    _sample(planes, from_frame, flow, pixels)
    return pixels


def sampled_flat(planes: np.ndarray, from_frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The same with no flow, in a frame of (width, height). A reference is upright in its frame, which is quicker."""
    (a, b, c), (d, e, f), horizon = from_frame.tolist()
    if b == d == 0 and horizon == [0, 0, 1] and can_stretch(planes.shape[2], size[0], a):
        return stretched(planes, size, (c, f), (a, e))
    return sampled(planes, from_frame, np.zeros((size[1] // BLOCK, size[0] // BLOCK, 2), np.float32))


@inlined
def _flow_across(flow: np.ndarray, row: int, column: int, axis: int) -> np.ndarray:
    """Lanes: the flow along the middle line of a block."""
    left, right = flow[row, max(column - 1, 0), axis], flow[row, min(column + 1, flow.shape[1] - 1), axis]
    here, offsets = flow[row, column, axis], load(OFFSETS, 0)
    return here + larger(0 - offsets, 0) * (left - here) + larger(offsets, 0) * (right - here)


@inlined
def row_of(homography: np.ndarray, k: int) -> tuple[float, float, float]:
    """Three of a homography's numbers, as float32."""
    return f32(homography[k, 0]), f32(homography[k, 1]), f32(homography[k, 2])


@inlined
def _middle_line(homography: np.ndarray, flow: np.ndarray, row: int, column: int) -> tuple:
    """Lanes: where the middle line of a block is read from. The row may be one past the frame."""
    (a, b, c), (d, e, f), (g, h, i) = row_of(homography, 0), row_of(homography, 1), row_of(homography, 2)
    nearest = min(max(row, 0), len(flow) - 1)
    x = (load(OFFSETS, 0) + column + 0.5) * BLOCK + _flow_across(flow, nearest, column, 0)
    y = (row + 0.5) * BLOCK + _flow_across(flow, nearest, column, 1)
    nearness = 1 / larger(x * g + y * h + i, 1e-9)
    return (x * a + y * b + c) * nearness - 0.5, (x * d + y * e + f) * nearness - 0.5


@inlined
def _locate(homography: np.ndarray, flow: np.ndarray, row: int, xs: np.ndarray, ys: np.ndarray) -> None:
    """Where each pixel of a row of blocks is read from. Over one block, perspective is as good as straight."""
    columns = flow.shape[1]
    for column in range(columns):
        x, y = _middle_line(homography, flow, row, column)
        for half in range(2):
            beside_x, beside_y = _middle_line(homography, flow, row + 2 * half - 1, column)
            for k in range(BLOCK // 2):
                line = half * BLOCK // 2 + k
                share, at = abs(OFFSETS[line]), (line * columns + column) * BLOCK
                store(xs, at, x + (beside_x - x) * share)
                store(ys, at, y + (beside_y - y) * share)


@kernel
def _sample(planes: np.ndarray, homography: np.ndarray, flow: np.ndarray, pixels: np.ndarray) -> None:
    """Places and pixels have a loop each, since the CPU overlaps the turns of a short loop better."""
    if planes.shape[1] < 2 or planes.shape[2] < 2:
        raise ValueError("there must be pixels to sample between")
    xs, ys = np.empty(BLOCK * pixels.shape[2], np.float32), np.empty(BLOCK * pixels.shape[2], np.float32)
    for row in range(len(flow)):
        _locate(homography, flow, row, xs, ys)
        for k in range(len(planes)):
            source, target = planes[k], pixels[k]
            for at in range(0, len(xs), WIDTH):
                store(target, row * len(xs) + at, bilinear(source, load(xs, at), load(ys, at)))
