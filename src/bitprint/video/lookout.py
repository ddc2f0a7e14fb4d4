"""When to search the whole frame, which costs as much as following objects through a few dozen."""

from collections.abc import Sequence

import cv2
import numpy as np

from bitprint.video.frame import Frame, paint

BUSY_PERIOD, STILL_PERIOD = 15, 30  # frames between searches while something unexplained moves, and while nothing does
SAVINGS, EARNINGS = 4, 1 / 20  # searches that can be made out of turn, and how many more each frame allows
DIFFERENT = 14  # grey levels of a thumbnail's pixel; noise and compression stay below
SURPRISE = 2.0  # times the recent change around a pixel
SMALLEST = 0.004  # of the frame: about half of the pixels of the smallest object that can be recognised
MEMORY = 0.7  # of the recent change that is left after each frame


class Lookout:
    """Watches what the tracked objects do not explain."""

    def __init__(self) -> None:
        self._last = self._searched = self._stir = np.empty((0, 0), np.uint8)
        self._explained = np.empty((0, 0), np.uint8)
        self._waited, self._savings = 0, float(SAVINGS)

    def is_due(self, frame: Frame, outlines: Sequence[np.ndarray], wanted: bool) -> bool:
        """Whether to search this frame: in turn, or out of turn for something sudden or because it is `wanted`."""
        now, explained = frame.thumbnail, np.zeros_like(frame.thumbnail)
        for outline in outlines:
            paint(explained, outline * now.shape[1] / frame.picture.size[0], 255)
        if now.shape != self._last.shape:
            self._stir, due = np.zeros_like(now), True
        else:
            open_ground = ~cv2.dilate(explained | self._explained, None, iterations=2)
            step = cv2.absdiff(now, self._last) & open_ground
            sudden = _covers_an_object(cv2.addWeighted(step, 1, self._stir, -SURPRISE, 0))
            self._stir = cv2.max(
                cv2.convertScaleAbs(self._stir, alpha=MEMORY), cv2.blur(cv2.dilate(step, None), (5, 5))
            )
            busy = _covers_an_object(cv2.absdiff(now, self._searched) & open_ground)
            self._waited, self._savings = self._waited + 1, min(self._savings + EARNINGS, SAVINGS)
            due = self._waited >= (BUSY_PERIOD if busy else STILL_PERIOD)
            if not due and (sudden or wanted) and self._savings >= 1:
                self._savings, due = self._savings - 1, True
        self._last, self._explained = now, explained
        if due:
            self._searched, self._waited = now, 0
        return due


def _covers_an_object(change: np.ndarray) -> bool:
    return bool(np.count_nonzero(change > DIFFERENT) > SMALLEST * change.size)
