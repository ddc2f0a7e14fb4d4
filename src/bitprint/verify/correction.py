"""A better homography from the comparison's flow. A few inliers place the corners only roughly."""

import numpy as np

from bitprint.jit import kernel
from bitprint.model import settings
from bitprint.verify.cells import CORRELATION, Cells
from bitprint.verify.fitting import PAIR_ROWS, PATCH, TO_X, TO_Y, TRUST, U, V, refit
from bitprint.verify.planes import inverse
from bitprint.verify.sampling import BLOCK, IDENTITY


def correction_of(cells: Cells, tuned: settings.Pose) -> np.ndarray:
    """The homography on the reference's canvas that is nearest to the flow. It comes before the alignment's."""
    (width, height), warp = cells.frame.size, IDENTITY.flatten()
    unit, pairs = max(width, height) / 2, np.empty((PAIR_ROWS, cells.flow.size // 2))
    _fit_flow(cells.flow, cells.values, unit, tuned, pairs, np.empty((9, 9)), warp)
    to_canvas = cells.frame.to_canvas @ [[unit, 0, width / 2], [0, unit, height / 2], [0, 0, 1]]
    return to_canvas @ warp.reshape(3, 3) @ inverse(to_canvas)


@kernel
def _fit_flow(
    flow: np.ndarray,
    values: np.ndarray,
    unit: float,
    tuned: settings.Pose,
    pairs: np.ndarray,
    system: np.ndarray,
    warp: np.ndarray,
) -> None:
    """Each block whose edges correlate is a pair, measured from the frame's middle in `unit` pixels."""
    (rows, columns), count = flow.shape[:2], 0
    for row in range(rows):
        for column in range(columns):
            correlation = min(values[row, column, 0, 0, CORRELATION], values[row, column, 1, 1, CORRELATION])
            u, v = (column + 0.5 - columns / 2) * BLOCK / unit, (row + 0.5 - rows / 2) * BLOCK / unit
            pairs[U, count], pairs[V, count], pairs[PATCH, count] = u, v, 2 * BLOCK / unit
            pairs[TO_X, count], pairs[TO_Y, count] = u + flow[row, column, 0] / unit, v + flow[row, column, 1] / unit
            pairs[TRUST, count] = correlation**4
            count += correlation > tuned.least_flow_correlation
    for slope in tuned.final_reach_shares:
        refit(pairs, count, slope, tuned, system, warp)
