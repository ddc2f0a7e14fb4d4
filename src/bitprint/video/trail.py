"""What a tracker knows of one object."""

from collections.abc import Sequence

import cv2
import numpy as np

from bitprint.results import Match
from bitprint.verify.planes import overlap
from bitprint.video.frame import Frame
from bitprint.video.patch import Patch

SAME_PLACE = 0.6  # the share of the larger of two outlines that they have in common
NOTICEABLE = 0.04  # of its blocks: when this many more have changed since the last try, it is recognised again
# With more of its blocks changed, only recognition can vouch for it: bit by bit, as by a hand or glare; or within
# one frame, as by a swap for a card with the same frame.
UNLIKE, ABRUPT = 0.3, 0.09
CHECK_PERIOD = 20  # frames after which it is recognised again, though it looks the same
RETRY_PERIOD = 5  # the fewest frames between tries, so that a finger moving over it does not cost one in each
MOST_FAILURES = 8  # tries in a row, on sharp frames, after which looking the same no longer counts
HOLD = 1  # frames for which a missed object stays among the tracks, unless blur explains it
URGENT = 2  # frames after it was last seen or, if unconfirmed, recognised, in each of which it is tried again


class Trail:
    """Attributes:
    id: None until it is confirmed.
    sightings: in how many frames it was recognised.
    is_held: whether it is to be shown.
    first, last: (match, frame number, time) of when it was seen.
    """

    def __init__(self, frame: Frame, match: Match) -> None:
        self.id: int | None = None
        self.patch, self.sightings, self.is_held = Patch(frame, match), 1, True
        self.first = self.last = (match, frame.number, frame.time)
        self.recognized_at = self._tried_at = frame.number
        self._changed_then, self._failures, self._allowed = 0.0, 0, UNLIKE

    @property
    def match(self) -> Match:
        """Where it is, or was last followed to."""
        return self.patch.match

    @property
    def is_seen(self) -> bool:
        """Whether the latest frame shows it."""
        return self.patch.changed <= self._allowed and self._failures < MOST_FAILURES

    def follow(self, frame: Frame, covers: Sequence[np.ndarray]) -> None:
        """Move on to the next frame, as `Patch.follow` does."""
        before = self.patch.changed
        self.patch.follow(frame, covers)
        if self.is_seen:
            self._allowed = before + ABRUPT if self.patch.changed > before + ABRUPT else UNLIKE

    def missed(self, frame: Frame) -> int:
        """For how many frames it has not been seen."""
        return 0 if self.is_seen else frame.number - self.last[1]

    def close_frame(self, frame: Frame) -> None:
        """Note the outcome of a frame. Blur keeps an object on show, but does not bring one back."""
        self.is_held = self.missed(frame) <= HOLD or (self.is_held and self.patch.blurred)
        if self.is_seen:
            self.last = (self.match, frame.number, frame.time)

    def needs_check(self, frame: Frame) -> bool:
        """Whether to recognise its place again in this frame."""
        waited = frame.number - self._tried_at
        if self.recognized_at == frame.number:
            return False
        if self.id is None or not self.is_seen:
            return self.missed(frame) <= URGENT or waited >= RETRY_PERIOD
        doubted = self._failures or self.patch.changed >= self._changed_then + NOTICEABLE
        return waited >= (RETRY_PERIOD if doubted else CHECK_PERIOD)

    def note_try(self, frame: Frame) -> None:
        """Its place is about to be recognised again. That counts as a failure until it is renewed."""
        self._failures += not self.patch.blurred
        self._tried_at, self._changed_then = frame.number, self.patch.changed

    def renew(self, frame: Frame, match: Match) -> None:
        """It was recognised in this frame."""
        self.patch = Patch(frame, match, self.patch.velocity)
        self.sightings += 1
        self.recognized_at = self._tried_at = frame.number
        self._changed_then, self._failures, self._allowed = 0.0, 0, UNLIKE

    def is_at(self, outline: np.ndarray) -> bool:
        """Whether an outline is in its place and of its size, as that of a picture swapped for it would be."""
        areas = [cv2.contourArea(corners.astype(np.float32)) for corners in (outline, self.match.corners)]
        return overlap(outline, self.match.corners) * min(areas) > SAME_PLACE * max(areas)
