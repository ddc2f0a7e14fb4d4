"""When to search the whole frame, which costs as much as following objects through a few dozen."""

from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np

from bitprint.video.frame import Frame, paint

BUSY_PERIOD, STILL_PERIOD = 15, 30  # frames between searches while something unexplained moves, and while nothing does
SAVINGS, EARNINGS = 4, 1 / 20  # searches that can be made out of turn, and how many more each frame allows
DIFFERENT = 14  # grey levels of a thumbnail's pixel; noise and compression stay below
SURPRISE = 2.0  # times the recent change around a pixel
SMALLEST = 0.004  # of the frame: about half of the pixels of the smallest object that can be recognised
CUT_SHARE, CUT_JUMP = 0.15, 2.5  # a cut changes this share of the frame, and this many times what the frame before did
SAME_SCENE = 0.4  # the correlation that two thumbnails keep under blur or a change of light
RESTING = 2  # grey levels by which a thumbnail's pixel changes in a picture that is at rest
MEMORY = 0.7  # of the recent change that is left after each frame


class Search(Enum):
    """Why a frame is searched."""

    OTHER_SCENE = auto()  # a new shot that is not the last frame blurred or darkened
    NEW_SHOT = auto()
    SAME_SHOT = auto()


class Lookout:
    """Watches for cuts, and for what the tracked objects do not explain."""

    def __init__(self) -> None:
        self._last = self._searched = self._shot = self._stir = self._explained = np.empty((0, 0), np.uint8)
        self._waited, self._savings, self._moving_share = 0, float(SAVINGS), 0.0

    def search_due(self, frame: Frame, outlines: Sequence[np.ndarray], wanted: bool, sparse: bool) -> Search | None:
        """Whether to search this frame: for a new shot, in turn, for something sudden, or because it is `wanted`.

        `sparse` says that frames are so far apart that any large change is a new shot.
        """
        now, explained = frame.thumbnail, np.zeros_like(frame.thumbnail)
        for outline in outlines:
            paint(explained, outline * now.shape[1] / frame.picture.size[0], 255)
        due: Search | None
        if now.shape != self._last.shape or self._is_new_shot(now, sparse):
            self._shot, self._stir = now, np.zeros_like(now)
            due = Search.OTHER_SCENE if _is_other_scene(now, self._last) else Search.NEW_SHOT
        else:
            open_ground = ~cv2.dilate(explained | self._explained, None, iterations=2)
            due = Search.SAME_SHOT if self._is_due_within_shot(now, open_ground, wanted) else None
        self._last, self._explained = now, explained
        if due:
            self._searched, self._waited = now, 0
        return due

    def _is_new_shot(self, now: np.ndarray, sparse: bool) -> bool:
        """A cut; or another picture than the shot began with, once it has come to rest after a fade or a pan."""
        step = cv2.absdiff(now, self._last)
        before, self._moving_share = self._moving_share, _share_over(step, DIFFERENT)
        if self._moving_share > CUT_SHARE:
            return sparse or self._moving_share > CUT_JUMP * before
        at_rest = _share_over(step, RESTING) < SMALLEST
        return at_rest and _share_over(cv2.absdiff(now, self._shot), DIFFERENT) > CUT_SHARE

    def _is_due_within_shot(self, now: np.ndarray, open_ground: np.ndarray, wanted: bool) -> bool:
        step = cv2.absdiff(now, self._last) & open_ground
        sudden = _share_over(cv2.addWeighted(step, 1, self._stir, -SURPRISE, 0), DIFFERENT) > SMALLEST
        self._stir = cv2.max(cv2.convertScaleAbs(self._stir, alpha=MEMORY), cv2.blur(cv2.dilate(step, None), (5, 5)))
        busy = _share_over(cv2.absdiff(now, self._searched) & open_ground, DIFFERENT) > SMALLEST
        self._waited, self._savings = self._waited + 1, min(self._savings + EARNINGS, SAVINGS)
        if self._waited >= (BUSY_PERIOD if busy else STILL_PERIOD):
            return True
        out_of_turn = (sudden or wanted) and self._savings >= 1
        self._savings -= out_of_turn
        return out_of_turn


def _is_other_scene(now: np.ndarray, last: np.ndarray) -> bool:
    if now.shape != last.shape or min(now.std(), last.std()) < DIFFERENT / 2:
        return False
    lit = (now > DIFFERENT) | (last > DIFFERENT)  # black bars are the same in every scene
    return bool(cv2.matchTemplate(now[lit][None], last[lit][None], cv2.TM_CCOEFF_NORMED).item() < SAME_SCENE)


def _share_over(change: np.ndarray, levels: int) -> float:
    return np.count_nonzero(change > levels) / change.size
