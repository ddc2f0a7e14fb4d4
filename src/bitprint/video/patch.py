"""Following an object's motion from frame to frame.

Each frame is aligned with the one where the object was recognised, not with the last, so errors do not add up.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bitprint.images import fit_size, to_grey
from bitprint.results import Match
from bitprint.verify.planes import area_of, box_of, inside, inverse, project, scaling, shift, visible_part
from bitprint.video.frame import Frame, detail_of, paint

EXTENT, SMALLEST_SIDE = 128, 24  # pixels of a patch
GLIMPSE = 32  # pixels; a word on a cover is a few of them
CORNERS, FEWEST_CORNERS = 36, 8  # that are followed, and that must agree on the motion
WINDOW, LEVELS = (13, 13), 3  # of Lucas-Kanade: it reaches about a quarter of the object's size in a frame
TOLERANCE = 1.5  # pixels of the patch by which a corner may miss the common motion
MOST_GROWTH = 1.6  # of the area in one frame; more is a wrong fit
BLURRED = 0.55  # of its detail, under which a patch or a frame is too poor to judge by
SOFT_PATCH, SOFT_FRAME = 0.8, 0.92  # and shares that mean the same when both lose detail together, as in a jolt
STEADINESS = 0.8  # of the last move that the next is expected to repeat


class Patch:
    """An object's pixels in the frame where it was recognised.

    Attributes:
        match: the recognition, moved to where the object was last followed to.
        blurred: whether the picture was then too poor to judge by.
        velocity: (x, y) by which it is expected to move in the next frame.
    """

    def __init__(self, frame: Frame, match: Match, velocity: np.ndarray | None = None) -> None:
        self.match = self._first = match
        self.blurred = False
        self.velocity = np.zeros(2) if velocity is None else velocity
        seen = match.content_corners.clip(0, frame.picture.size)
        span = np.maximum(np.ptp(seen, axis=0), 1)
        width, height = np.maximum(np.rint(span * EXTENT / math.sqrt(span.prod())), SMALLEST_SIDE).astype(int).tolist()
        self._size = (width, height)
        self._pose = shift(*seen.min(0)) @ scaling(*span / self._size)
        self._from_first = inverse(self._pose)

        self._grey = to_grey(frame.view(self._pose, self._size))
        self._sharpness, self._detail = frame.sharpness, detail_of(self._grey)
        self._mask = np.zeros_like(self._grey)
        supported = project(self._from_first, match.points).astype(np.int32)
        cv2.fillConvexPoly(self._mask, cv2.convexHull(supported), 1)
        self._corners = cv2.goodFeaturesToTrack(self._grey, CORNERS, 0.02, EXTENT / 16, mask=self._mask)

        small = fit_size(self._size, GLIMPSE / EXTENT)
        self._from_glimpse, own = scaling(*np.divide(self._size, small)), np.zeros(small[::-1], np.uint8)
        paint(own, project(inverse(self._pose @ self._from_glimpse), match.content_corners), 1)
        self._own = cv2.erode(own, None, iterations=2)  # the ground beside it may move

    def follow(self, frame: Frame, covers: Sequence[np.ndarray]) -> None:
        """Find the object in the next frame, or else leave it where it was. `covers` may hide parts of it."""
        guess = shift(*self.velocity) @ self._pose
        grey = to_grey(frame.view(guess, self._size))
        pose = self._aligned(grey, guess, covers)
        self.blurred = frame.sharpness < BLURRED * self._sharpness
        if pose is None:
            self.velocity = self.velocity * 0.5
            return
        detail = detail_of(grey) / (self._detail + 1e-6)
        self.blurred |= detail < BLURRED or (detail < SOFT_PATCH and frame.sharpness < SOFT_FRAME * self._sharpness)
        middle = np.array([self._size]) / 2
        self.velocity = STEADINESS * (project(pose, middle) - project(self._pose, middle))[0]
        self._pose, self.match = pose, moved(self._first, pose @ self._from_first, frame)

    def glimpse(self, frame: Frame) -> np.ndarray:
        """A few RGB pixels of the object as the frame has it: enough to tell that nothing has happened to it."""
        pixels = cv2.blur(frame.view(self._pose @ self._from_glimpse, self._own.shape[::-1]), (3, 3))
        return cv2.bitwise_and(pixels, pixels, mask=self._own)

    def _aligned(self, grey: np.ndarray, guess: np.ndarray, covers: Sequence[np.ndarray]) -> np.ndarray | None:
        if self._corners is None or len(self._corners) < FEWEST_CORNERS:
            return None
        corners = self._corners
        for cover in covers:  # corners that another object may hide would go along with it
            clear = corners[~within(cover, project(guess, corners[:, 0]), 1.1)]
            corners = clear if len(clear) >= 2 * FEWEST_CORNERS else corners
        (mean, spread), (wanted_mean, wanted_spread) = (
            np.ravel(cv2.meanStdDev(pixels, mask=self._mask)) for pixels in (grey, self._grey)
        )
        gain = wanted_spread / max(spread, 1)
        grey = cv2.addWeighted(grey, gain, grey, 0, wanted_mean - gain * mean)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey, grey, corners, None, winSize=WINDOW, maxLevel=LEVELS, criteria=(3, 12, 0.03)
        )
        starts, ends = corners[found > 0] + 0.5, ends[found > 0] + 0.5
        if len(starts) < FEWEST_CORNERS:
            return None
        step, agree = cv2.findHomography(starts, ends, cv2.RANSAC, TOLERANCE, maxIters=60)
        if step is None or np.count_nonzero(agree) < FEWEST_CORNERS:
            return None
        box = project(step, box_of(*self._size)).astype(np.float32)
        growth = cv2.contourArea(box, oriented=True) / math.prod(self._size)
        return guess @ step if cv2.isContourConvex(box) and 1 / MOST_GROWTH < growth < MOST_GROWTH else None


def moved(match: Match, motion: np.ndarray, frame: Frame) -> Match:
    """A match as it is in a frame, to which a homography has moved it."""
    homography = motion @ match.homography
    reference = project(inverse(match.homography), match.corners)
    return replace(
        match,
        homography=homography / homography[2, 2],
        corners=project(motion, match.corners),
        content_corners=project(motion, match.content_corners),
        coverage=round(area_of(visible_part(reference, homography, frame.picture.size)) / area_of(reference), 3),
        points=project(motion, match.points),
        differences=np.array([project(motion, outline) for outline in match.differences]).reshape(-1, 4, 2),
    )


def within(outline: np.ndarray, points: np.ndarray, growth: float) -> np.ndarray:
    """Which points are in an outline, mirrored or not, that is grown about its middle."""
    middle = outline.mean(0)
    return inside(middle + growth * (outline - middle), points)
