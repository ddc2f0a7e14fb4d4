"""Homographies and outlines."""

import math

import cv2
import numpy as np

from bitprint.model import settings

_steps = (np.arange(7) + 0.5) / 7
# (49, 4): each row weighs an outline's corners to give one point of a grid over it.
GRID = np.array([((1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v) for u in _steps for v in _steps])


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 2) points through a homography."""
    return cv2.perspectiveTransform(points.astype(float)[None], homography)[0]


def inverse(homography: np.ndarray) -> np.ndarray:
    """The homography the other way; all zeros if there is none."""
    return cv2.invert(homography)[1]


def shift(across: float, down: float) -> np.ndarray:
    """The homography that adds to x and y."""
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], float)


def scaling(across: float, down: float | None = None) -> np.ndarray:
    """The homography that multiplies x, and y by the same or another factor."""
    return np.array([[across, 0, 0], [0, across if down is None else down, 0], [0, 0, 1]], float)


def box_of(width: float, height: float) -> np.ndarray:
    """(4, 2): top-left, top-right, bottom-right and bottom-left."""
    return box_between(0, 0, width, height)


def box_between(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """As `box_of`, at any place."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def bounds_of(corners: list[tuple[float, float]]) -> tuple[float, float, float, float]:
    """The (left, top, right, bottom) of a few points."""
    xs, ys = zip(*corners, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def corners_of(homography: np.ndarray, width: float, height: float) -> list[tuple[float, float]]:
    """`box_of` through a homography. For so few points, Python's floats are quicker than arrays."""
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    return [
        ((a * x + b * y + c) / (depth := g * x + h * y + i or 1e-12), (d * x + e * y + f) / depth)
        for x, y in ((0, 0), (width, 0), (width, height), (0, height))
    ]


def visible_part(outline: np.ndarray, homography: np.ndarray, size: tuple[float, float]) -> list[tuple[float, float]]:
    """The corners of the part of a convex outline that a homography takes to within a picture of `size`."""
    corners = [(x, y) for x, y in outline.tolist()]
    across, down, (g, h, i) = homography.tolist()
    far_edges = [(end * g - a, end * h - b, end * i - c) for end, (a, b, c) in zip(size, (across, down), strict=True)]
    for a, b, c in (across, down, *far_edges):
        sides = [a * x + b * y + c for x, y in corners]
        if min(sides, default=0) >= 0:
            continue
        kept = []
        for k, (x, y) in enumerate(corners):  # Sutherland and Hodgman's clipping
            if (sides[k - 1] >= 0) != (sides[k] >= 0):
                share = sides[k] / (sides[k] - sides[k - 1])
                kept.append((x + share * (corners[k - 1][0] - x), y + share * (corners[k - 1][1] - y)))
            if sides[k] >= 0:
                kept.append((x, y))
        corners = kept
    return corners


def area_of(corners: np.ndarray | list[tuple[float, float]]) -> float:
    """The area of a polygon."""
    points = corners.tolist() if isinstance(corners, np.ndarray) else corners
    return abs(sum(points[k - 1][0] * y - points[k - 1][1] * x for k, (x, y) in enumerate(points))) / 2


def jacobian(homography: np.ndarray, x: float, y: float) -> tuple[float, float, float, float]:
    """The linear map, row by row, that the homography is near a point."""
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    depth = g * x + h * y + i or 1e-12
    u, v = (a * x + b * y + c) / depth, (d * x + e * y + f) / depth
    return (a - u * g) / depth, (b - u * h) / depth, (d - v * g) / depth, (e - v * h) / depth


def local_zoom(homography: np.ndarray, x: float, y: float) -> float:
    """By how much the homography multiplies lengths near a point."""
    a, b, c, d = jacobian(homography, x, y)
    return math.sqrt(abs(a * d - b * c))


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """About what share of the smaller of two convex outlines lies in the other.

    It samples a grid, since OpenCV's exact intersection can find nothing in common between equal outlines.
    """
    smaller, larger = sorted((first, second), key=area_of)
    return np.count_nonzero(inside(larger, GRID @ smaller)) / len(GRID)


def inside(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of (n, 2) points are in a convex outline, whichever way round it runs."""
    normals = (outline[[1, 2, 3, 0]] - outline)[:, ::-1] * (-1, 1)
    sides = normals @ points.T - (outline * normals).sum(1, keepdims=True)
    return (sides >= 0).all(0) | (sides <= 0).all(0)


def limit_perspective(
    homography: np.ndarray, box: np.ndarray, centre: np.ndarray, tuned: settings.Pose
) -> np.ndarray | None:
    """The homography with its perspective eased until it keeps a box convex; None if it is no view of a real object.

    A fit to one part of a bottle or a building can put the horizon inside the reference. At `centre` nothing changes.
    """
    x, y = centre.tolist()
    a, b, c, d = jacobian(homography, x, y)
    if not a * d - b * c > (a * a + b * b + c * c + d * d) / tuned.most_stretch:
        return None
    g, h, i = homography[2].tolist()
    depth = g * x + h * y + i or 1e-12
    nearest = min((g * (across - x) + h * (down - y)) / depth for across, down in box.tolist())
    if nearest >= tuned.least_depth_share - 1:
        return homography / depth
    easing = (tuned.least_depth_share - 1) / nearest / depth
    local = np.array([[a, b, 0], [c, d, 0], [g * easing, h * easing, 1]])
    return shift(*project(homography, centre[None])[0]) @ local @ shift(-x, -y)
