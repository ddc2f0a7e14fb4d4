"""Following an object from frame to frame, and telling whether it still looks as it did when it was recognised.

Each frame is compared with that one picture, not with the frame before, so errors do not add up and a slow change
shows as plainly as a sudden one.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bitprint.images import to_grey
from bitprint.results import Match
from bitprint.verify.planes import box_of, inside, project, scaling, shift
from bitprint.video.frame import Frame, detail_of

EXTENT = 128  # pixels of a patch: a hundred blocks or so
BLOCK = 12  # pixels; about a word on a cover
CORNERS, FEWEST_CORNERS = 36, 8  # that are followed, and that must agree on the motion
WINDOW, LEVELS = (13, 13), 3  # of Lucas-Kanade: it reaches about a quarter of the object's size in a frame
TOLERANCE = 1.5  # pixels of the patch by which a corner may miss the common motion
MOST_GROWTH = 1.6  # of the area in one frame; more is a wrong fit
FLAT = 36.0  # variance of grey levels: a block with less is noise, and agrees with any other flat one
ALIKE = 0.55  # the least likeness of a block that has not changed
HUE_SHIFT = 20  # levels of red or blue against green, beyond the whole patch's shift, that make a block differ
BLURRED = 0.55  # of its detail, under which a patch or a frame is too poor to judge by
STEADINESS = 0.8  # of the last move that the next is expected to repeat


class Patch:
    """An object's pixels in the frame where it was recognised.

    Attributes:
        match: the recognition, moved to where the object was last followed to.
        changed: the share of its blocks in view that then looked different; 1 when it could not be followed.
        blurred: whether the picture was then too poor to say that it had gone.
    """

    def __init__(self, frame: Frame, match: Match, velocity: np.ndarray | None = None) -> None:
        self.match = self._first = match
        self.changed, self.blurred = 0.0, False
        self.velocity = np.zeros(2) if velocity is None else velocity
        seen = match.corners.clip(0, frame.picture.size)
        span = np.maximum(np.ptp(seen, axis=0), 1)
        width, height = np.maximum(np.rint(span * EXTENT / math.sqrt(span.prod()) / BLOCK), 2).astype(int) * BLOCK
        self._size = (int(width), int(height))
        self._pose = shift(*seen.min(0)) @ scaling(*span / self._size)
        self._from_first = np.linalg.inv(self._pose)

        colour = frame.view(self._pose, self._size)
        self._grey, self._blocks, self._sharpness = to_grey(colour), _Blocks(colour), frame.sharpness
        self._mask = np.zeros_like(self._grey)
        supported = project(self._from_first, match.points).astype(np.int32)
        cv2.fillConvexPoly(self._mask, cv2.convexHull(supported), 1)
        self._corners = cv2.goodFeaturesToTrack(self._grey, CORNERS, 0.02, EXTENT / 16, mask=self._mask)
        rows, columns = np.indices(self._blocks.variance.shape).reshape(2, -1)
        self._centres = (np.stack([columns, rows], 1) + 0.5) * BLOCK
        self._own = within(match.corners, project(self._pose, self._centres), 0.93)

    def follow(self, frame: Frame, covers: Sequence[np.ndarray]) -> None:
        """Find the object in the next frame. What lies under the outlines in `covers` may differ."""
        guess = shift(*self.velocity) @ self._pose
        pose = self._aligned(frame, guess, covers)
        self.changed, self.blurred = 1.0, frame.sharpness < BLURRED * self._sharpness
        if pose is None:
            self.velocity = self.velocity * 0.5
            return
        colour, places = frame.view(pose, self._size), project(pose, self._centres)
        differs = self._blocks.differ_from(_Blocks(colour), self._own)
        judged = self._own & inside(frame.box, places)
        in_view = np.count_nonzero(judged)
        for cover in covers:
            judged &= ~(differs & within(cover, places, 1.1))
        if np.count_nonzero(judged) < max(in_view / 4, FEWEST_CORNERS):
            return
        self.changed = float(differs[judged].mean())
        self.blurred |= self.changed < 0.75 and detail_of(to_grey(colour)) < BLURRED * detail_of(self._grey)
        middle = np.array([self._size]) / 2
        self.velocity = STEADINESS * (project(pose, middle) - project(self._pose, middle))[0]
        self._pose, self.match = pose, moved(self._first, pose @ self._from_first)

    def _aligned(self, frame: Frame, guess: np.ndarray, covers: Sequence[np.ndarray]) -> np.ndarray | None:
        if self._corners is None or len(self._corners) < FEWEST_CORNERS:
            return None
        corners = self._corners
        for cover in covers:  # corners that another object may hide would go along with it
            clear = corners[~within(cover, project(guess, corners[:, 0]), 1.1)]
            corners = clear if len(clear) >= 2 * FEWEST_CORNERS else corners
        grey = to_grey(frame.view(guess, self._size))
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


class _Blocks:
    """A patch's statistics, block by block."""

    def __init__(self, colour: np.ndarray) -> None:
        self.grey = cv2.GaussianBlur(to_grey(colour).astype(np.float32), (5, 5), 1)
        self.mean = _block_means(self.grey)
        self.variance = _block_means(self.grey * self.grey) - self.mean**2
        means = _block_means(colour).astype(np.float32).reshape(-1, 3)
        self.hue = means[:, ::2] - means[:, 1:2]

    def differ_from(self, other: "_Blocks", own: np.ndarray) -> np.ndarray:
        """Which blocks show something else, in their pattern (the structure term of SSIM) or in their colour."""
        covariance = _block_means(self.grey * other.grey) - self.mean * other.mean
        gain = math.sqrt((self.variance.mean() + 1) / (other.variance.mean() + 1))
        likeness = (2 * gain * covariance + FLAT) / (self.variance + gain**2 * other.variance + FLAT)
        drift = other.hue * gain - self.hue
        drift -= (own @ drift / max(own.sum(), 1)).clip(-HUE_SHIFT, HUE_SHIFT)  # white balance
        return (likeness.ravel() < ALIKE) | (np.abs(drift) > HUE_SHIFT).any(1)


def moved(match: Match, motion: np.ndarray) -> Match:
    """A match as it is after the photo has moved by a homography."""
    homography = motion @ match.homography
    return replace(
        match,
        homography=homography / homography[2, 2],
        corners=project(motion, match.corners),
        content_corners=project(motion, match.content_corners),
        points=project(motion, match.points),
        differences=np.array([project(motion, outline) for outline in match.differences]).reshape(-1, 4, 2),
    )


def within(outline: np.ndarray, points: np.ndarray, growth: float) -> np.ndarray:
    """Which points are in an outline, mirrored or not, that is grown about its middle."""
    middle = outline.mean(0)
    grown = middle + growth * (outline - middle)
    return inside(grown if cv2.contourArea(grown.astype(np.float32), oriented=True) > 0 else grown[::-1], points)


def _block_means(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (pixels.shape[1] // BLOCK, pixels.shape[0] // BLOCK), interpolation=cv2.INTER_AREA)
