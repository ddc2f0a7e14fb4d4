"""Connected groups of squares, in the small grids of a comparison."""

import numpy as np

from bitprint.jit import inlined, kernel
from bitprint.verify.planes import project

TOUCHING = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])  # steps down and across
NEAR = np.array([(down, across) for down in range(-2, 3) for across in range(-3, 4)])  # as the letters of a word are
CORNERS = [0, 1, 2, 1, 2, 3, 0, 3]  # from (left, top, right, bottom) to an outline


def outlines_of(marked: np.ndarray, to_canvas: np.ndarray, side: int) -> np.ndarray:
    """(n, 4, 2): a box on the canvas round each group of marked squares, which have `side` of a frame's pixels."""
    stack, boxes = np.empty((marked.size, 2), np.int64), np.empty((marked.size, 4))
    if not (count := _find_boxes(marked.copy(), stack, boxes)):
        return np.empty((0, 4, 2))
    return project(to_canvas, side * boxes[:count].take(CORNERS, 1).reshape(-1, 2)).reshape(-1, 4, 2)


def joined_to_rim(marked: np.ndarray) -> np.ndarray:
    """Those of (rows, columns) marked squares from which a path of marked ones leads to the rim."""
    inner = marked.copy()
    _clear_from_rim(inner, np.empty((marked.size, 2), np.int64))
    return marked ^ inner


@inlined
def _clear_group(marked: np.ndarray, row: int, column: int, steps: np.ndarray, stack: np.ndarray) -> tuple:
    """Unmark a square and all that steps over marked ones lead to. Returns their (left, top, right, bottom)."""
    left, top, right, bottom, waiting = column, row, column, row, 1
    marked[row, column], stack[0, 0], stack[0, 1] = False, row, column
    while waiting:
        waiting -= 1
        row, column = stack[waiting, 0], stack[waiting, 1]
        left, top, right, bottom = min(left, column), min(top, row), max(right, column), max(bottom, row)
        for k in range(len(steps)):
            y, x = row + steps[k, 0], column + steps[k, 1]
            if 0 <= y < marked.shape[0] and 0 <= x < marked.shape[1] and marked[y, x]:
                marked[y, x], stack[waiting, 0], stack[waiting, 1] = False, y, x
                waiting += 1
    return left, top, right + 1, bottom + 1


@kernel
def _find_boxes(marked: np.ndarray, stack: np.ndarray, boxes: np.ndarray) -> int:
    count = 0
    for row in range(marked.shape[0]):
        for column in range(marked.shape[1]):
            if marked[row, column]:
                box = boxes[count]
                box[0], box[1], box[2], box[3] = _clear_group(marked, row, column, NEAR, stack)
                count += 1
    return count


@kernel
def _clear_from_rim(marked: np.ndarray, stack: np.ndarray) -> None:
    rows, columns = marked.shape
    for row in range(rows):
        for column in range(0, columns, 1 if row == 0 or row == rows - 1 else max(columns - 1, 1)):
            if marked[row, column]:
                _clear_group(marked, row, column, TOUCHING, stack)
