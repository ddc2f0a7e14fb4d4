"""ORB, BRISK and AKAZE, as the papers use them."""

from typing import Any

import cv2
import numpy as np

from bitprint.errors import MissingExtraError
from bitprint.features.description import Description
from bitprint.images import Picture

BIT_COUNTS = {"orb": 256, "brisk": 512, "akaze": 486}
SMALLEST_SIDE = 16  # below this the detectors find nothing, and some of them fail


def describe_opencv(picture: Picture, detector: str, count: int, size: tuple[int, int]) -> Description:
    """The `count` strongest points of the picture resized to `size`, strongest first."""
    bit_count = BIT_COUNTS[detector]
    keypoints: Any = ()
    rows = None
    if min(size) >= SMALLEST_SIDE:
        keypoints, rows = _create(detector, count).detectAndCompute(picture.grey(size), None)
    table = np.array([(*k.pt, k.size, k.angle, k.response) for k in keypoints], np.float32).reshape(-1, 5)
    order = np.lexsort((table[:, 0], table[:, 1], -table[:, 4]))[:count]
    table = table[order]
    packed = np.zeros((0, -(-bit_count // 8)), np.uint8) if rows is None else rows[order]
    step = np.divide(picture.size, size, dtype=np.float32)
    points = (table[:, :2] + 0.5) * step - 0.5
    scales, angles, strengths = table[:, 2] * step[0], np.radians(table[:, 3]), table[:, 4].copy()
    return Description(packed, bit_count, points, scales, angles, strengths, picture.size, detector)


def _create(detector: str, count: int) -> Any:
    if detector == "orb":
        return cv2.ORB_create(count)
    name = f"{detector.upper()}_create"
    for home in (cv2, getattr(cv2, "xfeatures2d", None)):  # OpenCV 5 moved both to its contrib modules
        if hasattr(home, name):
            return getattr(home, name)()
    raise MissingExtraError(f"this OpenCV build has no {detector.upper()}: install opencv-contrib-python-headless")
