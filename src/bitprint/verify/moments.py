"""Weighted sums over points: of 1, x, y, xx, xy and yy."""

import math

from bitprint.jit import inlined

Moments = tuple[float, float, float, float, float, float]
NO_MOMENTS = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@inlined
def with_point(moments: Moments, x: float, y: float, weight: float) -> Moments:
    """The sums with one more point."""
    n, sx, sy, xx, xy, yy = moments
    wx, wy = weight * x, weight * y
    return n + weight, sx + wx, sy + wy, xx + wx * x, xy + wx * y, yy + wy * y


@inlined
def spanned_area(moments: Moments) -> float:
    """The root of the determinant of the points' covariance."""
    n, x, y, xx, xy, yy = moments
    return math.sqrt(max((xx * n - x * x) * (yy * n - y * y) - (xy * n - x * y) ** 2, 0.0)) / (n * n + 1e-9)
