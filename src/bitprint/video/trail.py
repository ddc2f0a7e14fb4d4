"""What a tracker knows of one object."""

from collections.abc import Sequence

import cv2
import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.model import Model
from bitprint.results import Match
from bitprint.verify.comparison import compare
from bitprint.verify.entry import Entry
from bitprint.verify.measurements import Appearance, appearance_of
from bitprint.verify.overlay import Overlay, overlay_of
from bitprint.verify.planes import GRID, area_of, inside, overlap, project, scaling
from bitprint.video.frame import Frame
from bitprint.video.patch import Patch, within

SAME_PLACE = 0.6  # the share of the larger of two outlines that they have in common
# Shares of the agreement with its reference that it had when it was recognised: with less than the first it is gone,
# and with more than the second it needs no recognition to vouch for it.
PRESENT, INTACT = 0.4, 0.85
NOTICEABLE = 0.06  # of that agreement: when this much more is lost than at the last try, it is recognised again
LEAST_IN_VIEW = 0.25  # of an object, not hidden by other objects
JUDGE_PERIOD = 8  # frames for which a judgement stands, while no pixel of a glimpse changes by more than
UNCHANGED = 24  # this many levels
CHECK_PERIOD = 30  # frames after which it is recognised again, though it looks the same
RETRY_PERIOD = 5  # the fewest frames between tries, so that a finger moving over it does not cost one in each
MOST_FAILURES = 8  # tries in a row, on sharp frames, after which looking the same no longer counts
MOST_REFUSALS = 4  # that are remembered; each takes a recognition to undo, so one lucky frame names no look-alike
FORGOTTEN = 120  # frames after which a look-alike that no search has found again is no longer followed
ENTERING = 0.002  # of an object that comes into view in one frame, while it is sliding in
HOLD = 1  # frames for which a missed object stays among the tracks, unless blur explains it
URGENT = 2  # frames after it was last seen or, if unconfirmed, recognised, in each of which it is tried again


class Trail:
    """An object that is followed: a track, one that is not yet confirmed, or a look-alike of a reference.

    Attributes:
        id: None until it is confirmed.
        sightings: in how many frames it was recognised since it was last taken for another item.
        is_present: whether the latest frame shows its reference's design at its place.
        is_entering: whether more of it is still coming into view. That part may show it to be another item.
        is_cut_away: whether the film has cut to another scene since it was seen, so that blur is no explanation.
        is_held: whether it is to be shown.
        first, last: (match, frame number, time) of when it was seen.
    """

    _glimpse: np.ndarray  # as it was at the last judgement
    _judged_at: int

    def __init__(self, frame: Frame, match: Match, entry: Entry, model: Model) -> None:
        self.id: int | None = None
        self.patch, self._model = Patch(frame, match), model
        self.sightings, self._refusals, self._refused_at = 0, 0, -1
        self.is_held, self.is_entering, self.is_cut_away = True, False, False
        self.first = self.last = (match, frame.number, frame.time)
        self.renew(frame, match, entry)

    @property
    def match(self) -> Match:
        """Where it is, or was last followed to."""
        return self.patch.match

    @property
    def is_seen(self) -> bool:
        """Whether the latest frame shows it, and it is taken for its reference's item."""
        return self._looks_same and not self._refusals and self._failures < MOST_FAILURES

    @property
    def is_look_alike(self) -> bool:
        """Whether it is there, but is taken for another item on its reference's design."""
        return self.is_present and self._refusals > 0

    def follow(self, frame: Frame, covers: Sequence[np.ndarray]) -> None:
        """Move on to the next frame, and judge it there as a photo is judged. Outlines in `covers` may hide parts."""
        coverage = self.match.coverage
        self.patch.follow(frame, covers)
        self.is_entering = self.match.coverage > coverage + ENTERING
        glimpse = self.patch.glimpse(frame)
        is_same = cv2.norm(glimpse, self._glimpse, cv2.NORM_INF) <= UNCHANGED
        if not (is_same and frame.number - self._judged_at < JUDGE_PERIOD):
            self._glimpse, self._judged_at = glimpse, frame.number
            self._judge(frame, covers)
        elif self.is_present and not (self._looks_same or self.patch.blurred):  # an unchanged frame is refused again
            self._refuse(frame)
        if self.is_present:
            self._present_at = frame.number

    def missed(self, frame: Frame) -> int:
        """For how many frames it has not been seen."""
        return 0 if self.is_seen else frame.number - self.last[1]

    def is_stale(self, frame: Frame) -> bool:
        """Whether an unconfirmed object has gone, or has not been recognised again in time."""
        if self._refusals or self.is_entering:
            return frame.number - self._present_at > URGENT or frame.number - self._anchored_at > FORGOTTEN
        return frame.number - self._active_at > URGENT

    def close_frame(self, frame: Frame) -> None:
        """Note the outcome of a frame. Blur keeps an object on show, but does not bring one back."""
        blur_explains = self.is_held and self.patch.blurred and not (self._refusals or self.is_cut_away)
        self.is_held = self.missed(frame) <= HOLD or blur_explains
        if self.is_seen:
            self.last, self.is_cut_away = (self.match, frame.number, frame.time), False
        if self.is_entering:
            self._active_at = frame.number

    def needs_check(self, frame: Frame) -> bool:
        """Whether to recognise its place again in this frame."""
        waited = frame.number - self._tried_at
        if self.is_look_alike and self._looks_same:  # it may be cleared, a recognition at a time
            decided = max(self._refused_at, self.recognized_at) >= self._tried_at  # or the last try found nothing
            return not self.patch.blurred and (decided or waited >= RETRY_PERIOD)
        if self.id is None:
            return not self.is_present or (not self._refusals and (not self.is_entering or waited >= RETRY_PERIOD))
        if not self.is_seen:
            return self.missed(frame) <= URGENT or waited >= RETRY_PERIOD
        doubted = self._failures or self._kept <= self._kept_then - NOTICEABLE
        return waited >= (RETRY_PERIOD if doubted else CHECK_PERIOD)

    def note_try(self, frame: Frame, may_vouch: bool) -> None:
        """Its place was recognised again. That counts as a failure until it is renewed.

        A faint object is not found in every crop. So with `may_vouch`, an object that is the same item, and as plain
        as when it was recognised, counts as sighted.
        """
        self._tried_at, self._kept_then = frame.number, min(self._kept, 1)
        if may_vouch and self.is_seen and self._kept >= INTACT:
            self._count_sighting(frame)
        else:
            self._failures += not self.patch.blurred

    def renew(self, frame: Frame, match: Match, entry: Entry) -> None:
        """It was recognised in this frame."""
        if self._refusals and (self._refused_at == frame.number or not self.patch.blurred):
            self._refusals -= 1
        self._anchor(frame, match, entry)
        if not self.sightings and self.id is None:
            self.first = (match, frame.number, frame.time)
        self._count_sighting(frame)

    def refute(self, frame: Frame, match: Match, entry: Entry, weight: int = 1) -> None:
        """Recognition found another item on its reference's design in its place. That one is followed from here."""
        if self.patch.blurred:  # the next sharp frame decides
            return
        self._anchor(frame, match, entry)
        self._refuse(frame, weight)

    def abandon(self) -> None:
        """Its reference has left the gallery, so it is seen no more."""
        self._failures, self._refusals = MOST_FAILURES, 0

    def is_at(self, outline: np.ndarray) -> bool:
        """Whether an outline is in its place and of its size, as that of a picture swapped for it would be."""
        areas = area_of(outline), area_of(self.match.corners)
        return overlap(outline, self.match.corners) * min(areas) > SAME_PLACE * max(areas)

    def _judge(self, frame: Frame, covers: Sequence[np.ndarray]) -> None:
        places = GRID @ self.match.content_corners
        places = places[inside(frame.box, places)]
        in_view = 1 - int(np.count_nonzero(_are_covered(places, covers))) / max(len(places), 1)
        self.is_present = self._looks_same = False
        if in_view < LEAST_IN_VIEW or not self.match.coverage:
            return
        overlay, appearance = self._laid_over(frame)
        self._kept = appearance.agreement / (in_view * self._agreement + 1e-6)
        self.is_present = self._kept >= PRESENT
        if self.is_present:
            self._looks_same = self._is_same_item(overlay, appearance, covers)
            if not (self._looks_same or self.patch.blurred):
                self._refuse(frame)

    def _anchor(self, frame: Frame, match: Match, entry: Entry) -> None:
        """Take this frame as the one that later ones are measured against."""
        self.patch, self._entry = Patch(frame, match, self.patch.velocity), entry
        self._agreement = self._laid_over(frame)[1].agreement
        self._kept = self._kept_then = 1.0
        self.is_present = self._looks_same = True
        self._glimpse = self.patch.glimpse(frame)
        self._anchored_at = self._present_at = self._tried_at = self._judged_at = frame.number

    def _refuse(self, frame: Frame, weight: int = 1) -> None:
        if self._refused_at != frame.number:  # one frame counts once
            self._refusals, self._refused_at = min(self._refusals + weight, MOST_REFUSALS), frame.number
        self.sightings, self._looks_same = 0, False

    def _count_sighting(self, frame: Frame) -> None:
        self.sightings, self._failures = self.sightings + 1, 0
        self.recognized_at = self._active_at = frame.number

    def _laid_over(self, frame: Frame) -> tuple[Overlay, Appearance]:
        from_canvas = self.match.homography @ scaling(max(self._entry.reference.size) / CANVAS)
        overlay = overlay_of(frame.picture, self._entry, from_canvas, self._model)
        return overlay, appearance_of(overlay, self._model)

    def _is_same_item(self, overlay: Overlay, appearance: Appearance, covers: Sequence[np.ndarray]) -> bool:
        """A photo's judgement, except that differences under other known objects do not count."""
        comparison = compare(overlay, appearance, self._model)
        if comparison.log_odds >= self._model.comparison.least_log_odds:
            return True
        if not (covers and len(comparison.differences)):
            return False
        return bool(_are_covered(project(overlay.homography, comparison.differences.mean(1)), covers).all())


def _are_covered(points: np.ndarray, covers: Sequence[np.ndarray]) -> np.ndarray:
    covered = np.zeros(len(points), bool)
    for cover in covers:
        covered |= within(cover, points, 1.1)
    return covered
