"""Grey pixels in a fine frame, aligned to a fraction of a pixel by Lucas and Kanade's method."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bitprint.images import Picture
from bitprint.jit import f32, inlined, kernel
from bitprint.jit.lanes import load, splat, total
from bitprint.model import Model, settings
from bitprint.verify.blurring import blurred
from bitprint.verify.borders import bordered
from bitprint.verify.frames import NYQUIST, Frame, middle_zoom
from bitprint.verify.sampling import BLOCK, sampled, sampled_flat

OWN_BLUR = 0.5  # pixels: the sigma that a sharp picture has already


@dataclass(frozen=True)
class Source:
    """A picture to be read in a frame.

    Attributes:
        grey: (h, w) uint8, the part of the picture that is under the frame.
        from_frame: the homography to it.
        size: the frame's.
        zoom: its pixels for each of the frame's.
    """

    grey: np.ndarray
    from_frame: np.ndarray
    size: tuple[int, int]
    zoom: float

    @classmethod
    def of(cls, frame: Frame, picture: Picture, from_canvas: np.ndarray, model: Model) -> Self:
        """`from_canvas` leads from the frame's canvas to the picture at its original size."""
        grey, from_frame = frame.crop(picture, from_canvas, model.comparison.sampling_share, NYQUIST, grey=True)
        return cls(grey, from_frame, frame.size, middle_zoom(from_frame, frame.size))

    def smoothed(self, blur: float) -> np.ndarray:
        """Its pixels as (1, h, w) float32, with a blur of `blur` frame pixels in all."""
        sigma = math.sqrt(max((blur * self.zoom) ** 2 - OWN_BLUR**2, 0.01))
        return blurred(self.grey.astype(np.float32), sigma)[None]

    def in_frame(self, blur: float) -> np.ndarray:
        """(height, width) float32: the frame, filled from the smoothed pixels."""
        return sampled_flat(self.smoothed(blur), self.from_frame, self.size)[0]


def common_blur(sources: list[Source], model: Model) -> float:
    """The blur, in frame pixels, that the coarsest of the sources allows."""
    return model.comparison.blur_px / min(1, *(source.zoom for source in sources))


def register(
    fixed: np.ndarray, moving: Source, blur: float, flow: np.ndarray, model: Model
) -> tuple[np.ndarray, np.ndarray]:
    """The moving picture bent onto the fixed pixels, and its flow. The `flow` given is right to a pixel or two.

    It may come from a coarser frame over the same area.
    """
    blocks = moving.size[0] // BLOCK, moving.size[1] // BLOCK
    flow = cv2.resize(flow, blocks) * np.array([blocks[0] / flow.shape[1], blocks[1] / flow.shape[0]], np.float32)
    return _register(fixed, moving.smoothed(blur), moving.from_frame, model.comparison, flow), flow


@kernel
def _register(
    fixed: np.ndarray, moving: np.ndarray, from_frame: np.ndarray, tuned: settings.Comparison, flow: np.ndarray
) -> np.ndarray:
    """Refine `flow`, and return the moving pixels in the frame."""
    padded, pixels = bordered(fixed, 1, True), sampled(moving, from_frame, flow)[0]
    equations = np.empty((flow.shape[0], flow.shape[1], 5), np.float32)
    for _ in range(2):
        _normal_equations(padded, pixels, equations)
        moved = _solve(blurred(equations, tuned.refine_sigma_blocks), tuned.refine_damping, flow)
        pixels = sampled(moving, from_frame, flow)[0]
        if moved < tuned.refine_settled_px:
            break
    return pixels


@inlined
def _block_sums(padded: np.ndarray, moving: np.ndarray, row: int, column: int) -> tuple:
    """A block's covariances of f (fixed), m (moving) and f's gradients: (ff fm mm), (xx xy yy), (xf yf xm ym)."""
    width = padded.shape[1]
    f = m = x = y = ff = fm = mm = xx = xy = yy = xf = yf = xm = ym = splat(0)
    for line in range(BLOCK * row, BLOCK * row + BLOCK):
        at = (line + 1) * width + BLOCK * column + 1
        own, other = load(padded, at) - 128, load(moving, line * (width - 2) + BLOCK * column) - 128
        dx = (load(padded, at + 1) - load(padded, at - 1)) * 0.5
        dy = (load(padded, at + width) - load(padded, at - width)) * 0.5
        f, m, x, y = f + own, m + other, x + dx, y + dy
        ff, fm, mm = ff + own * own, fm + own * other, mm + other * other
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        xf, yf, xm, ym = xf + dx * own, yf + dy * own, xm + dx * other, ym + dy * other
    share = f32(1 / BLOCK)
    sf, sm, sx, sy = total(f) * share, total(m) * share, total(x) * share, total(y) * share
    values = total(ff) - sf * sf, total(fm) - sf * sm, total(mm) - sm * sm
    gradients = total(xx) - sx * sx, total(xy) - sx * sy, total(yy) - sy * sy
    return values, gradients, (total(xf) - sx * sf, total(yf) - sy * sf, total(xm) - sx * sm, total(ym) - sy * sm)


@inlined
def _normal_equations(padded: np.ndarray, moving: np.ndarray, equations: np.ndarray) -> None:
    """For each block (xx, xy, yy, bx, by) of the least-squares shift, with the block's own gain and offset taken out.

    A block counts by the fourth power of its correlation, so one that shows something else does not pull.
    """
    noise = f32(4 * BLOCK * BLOCK)
    for row in range(equations.shape[0]):
        for column in range(equations.shape[1]):
            (ff, fm, mm), (xx, xy, yy), (xf, yf, xm, ym) = _block_sums(padded, moving, row, column)
            ff, mm = ff + noise, mm + noise
            weight, gain = (fm * fm / (ff * mm)) ** 2 / ff, math.copysign(math.sqrt(ff / mm), fm)
            equation = equations[row, column]
            equation[0], equation[1], equation[2] = weight * xx, weight * xy, weight * yy
            equation[3], equation[4] = weight * (xf - gain * xm), weight * (yf - gain * ym)


@inlined
def _solve(equations: np.ndarray, damping: float, flow: np.ndarray) -> float:
    """Add each block's shift to the flow. Returns the root mean square of the shifts."""
    squares = 0.0
    for row in range(len(flow)):
        for column in range(flow.shape[1]):
            equation = equations[row, column]
            xx, xy, yy, bx, by = equation[0] + damping, equation[1], equation[2] + damping, equation[3], equation[4]
            determinant = xx * yy - xy * xy
            dx, dy = (yy * bx - xy * by) / determinant, (xx * by - xy * bx) / determinant
            flow[row, column, 0] += dx
            flow[row, column, 1] += dy
            squares += dx * dx + dy * dy
    return math.sqrt(squares / (len(flow) * flow.shape[1]))
