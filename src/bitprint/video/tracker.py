"""Recognise now and then, and follow in between."""

from collections.abc import Iterable, Mapping
from itertools import count
from time import monotonic
from typing import Any

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.gallery.recognizer import ALPHA, Question, Recognizer
from bitprint.images import Channels, PictureLike, load
from bitprint.results import Match
from bitprint.verify.planes import overlap
from bitprint.video.frame import Frame
from bitprint.video.lookout import Lookout
from bitprint.video.patch import moved, within
from bitprint.video.trail import URGENT, Trail
from bitprint.video.updates import Event, Track, Update

START_ALPHA = 1e-5  # a video gives chance hundreds of tries, and the next frame is too alike to be a second opinion
CONFIRM, PATIENCE = 2, 15  # frames; the second is half a second of ordinary video
SAME_OBJECT = 0.5  # the overlap from which two outlines with one label are one object
LEAVING = 0.5  # an object that is lost with no more of it in the frame is not searched for elsewhere
OUSTING = 2  # further recognitions needed to take the place of an object that still looks like itself


class Tracker:
    """Tells which references are in a video, frame by frame. Use one for each video, from one thread.

    Args:
        gallery: it may be changed meanwhile.
        confirm: in how many frames an object must be recognised before it appears.
        patience: for how many frames it may be missed before it disappears.
        alpha: the highest p-value that can start a track. A photo's usual level is enough to keep one.
        mirror, labels, where: as for `Gallery.recognize`.
    """

    def __init__(
        self,
        gallery: Recognizer,
        *,
        confirm: int = CONFIRM,
        patience: int = PATIENCE,
        alpha: float = START_ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        if confirm < 1 or patience < 0:
            raise ArgumentError(f"confirm must be 1 or more and patience 0 or more, not {confirm} and {patience}")
        selection = Question.of(alpha, mirror, labels, where).selection
        wanted = selection.labels if selection else None
        self._options: dict[str, Any] = {"mirror": mirror, "labels": wanted, "where": where}
        self._alpha, self._options["alpha"] = alpha, max(alpha, ALPHA)
        self._gallery, self._confirm, self._patience = gallery, confirm, patience
        self._trails: list[Trail] = []
        self._lookout, self._numbers, self._ids = Lookout(), count(), count(1)
        self._started: float | None = None

    def update(self, frame: PictureLike, channels: Channels = None, time: float | None = None) -> Update:
        """Take the next frame, and return the objects in it and the events that it settles.

        Args:
            frame: an array, or any other picture. Nothing of it is kept, so its buffer may be reused.
            channels: "bgr" for OpenCV's frames, "rgb" for most others.
            time: the frame's, in seconds; by default, the time since the first call.
        """
        self._started = self._started or monotonic()
        picture = load(frame, channels)
        now = Frame(picture, next(self._numbers), monotonic() - self._started if time is None else float(time))
        lost = self._follow(now)
        for trail in list(self._trails):
            if trail.needs_check(now):
                self._check(now, trail)
        outlines = [trail.match.corners for trail in self._trails if trail.is_seen]
        unexplained = any(not trail.is_seen and not self._rivals_of(trail, now) for trail in lost)
        if self._lookout.is_due(now, outlines, unexplained):
            for result in self._gallery.recognize_all(picture, **self._options):
                self._take(now, result.candidates[: result.tied])
        events = self._settle(now)
        shown = (trail for trail in self._trails if trail.is_held and not self._is_displaced(trail, now))
        tracks = sorted((Track(trail.id, trail.match) for trail in shown if trail.id), key=lambda track: track.id)
        return Update(now.number, now.time, tuple(tracks), tuple(events), picture.size)

    def finish(self) -> tuple[Event, ...]:
        """End every track, as at the end of a video, and return their disappearances."""
        events, self._lookout = tuple(event for trail in list(self._trails) for event in self._end(trail)), Lookout()
        return events

    def _follow(self, frame: Frame) -> list[Trail]:
        """Move every trail on, and return those that this frame has lost, other than over its edge."""
        seen = [trail for trail in self._trails if trail.is_seen]
        for trail in self._trails:
            trail.follow(frame, [outline for outline in self._overlapping(trail) if not trail.is_at(outline)])
        return [trail for trail in seen if not trail.is_seen and overlap(trail.match.corners, frame.box) > LEAVING]

    def _overlapping(self, trail: Trail) -> list[np.ndarray]:
        """The outlines of other objects in view that may hide part of this one. Which is in front is not known."""
        others = (other.match.corners for other in self._trails if other is not trail and other.is_seen)
        return [outline for outline in others if overlap(outline, trail.match.corners) > 0]

    def _check(self, frame: Frame, trail: Trail) -> None:
        """Recognise one object's place, which is much quicker than searching the frame."""
        trail.note_try(frame)
        outline = trail.match.corners + (0 if trail.is_seen else trail.patch.velocity)
        others = [other for other in self._overlapping(trail) if within(other, outline, 1.2).sum() < 3]
        if crop := frame.crop(outline, others):  # or a plainer neighbour would be the answer
            result = self._gallery.recognize(crop[0], **self._options)
            answer = result.candidates[: result.tied]
            if not others or any(match.label == trail.match.label for match in answer):  # paint has edges of its own
                self._take(frame, tuple(moved(match, crop[1]) for match in answer))

    def _take(self, frame: Frame, answer: tuple[Match, ...]) -> None:
        """Renew the trail that a recognition belongs to, or start one. A tie can renew a trail but not start one."""
        for match in answer:
            if trail := self._owner(frame, match, may_jump=len(answer) == 1):
                if trail.recognized_at != frame.number and (len(answer) == 1 or trail.id):
                    trail.renew(frame, match)
                return
        if len(answer) == 1 and answer[0].p_value <= self._alpha:
            self._trails.append(Trail(frame, answer[0]))

    def _owner(self, frame: Frame, match: Match, may_jump: bool) -> Trail | None:
        """The trail with a match's label that is at its place, or else the nearest that is being missed."""
        same = [trail for trail in self._trails if trail.match.label == match.label]
        same.sort(key=lambda trail: float(np.abs(trail.match.corners.mean(0) - match.corners.mean(0)).sum()))
        here = [trail for trail in same if overlap(trail.match.corners, match.corners) > SAME_OBJECT]
        return next(iter(here + [trail for trail in same if may_jump and not trail.is_seen]), None)

    def _settle(self, frame: Frame) -> list[Event]:
        """Confirm and end trails. A picture's disappearance comes before the appearance of the one swapped for it."""
        events: list[Event] = []
        for trail in list(self._trails):
            if trail.id is None and trail.recognized_at == frame.number:
                events += self._admit(frame, trail)
        for trail in list(self._trails):
            trail.close_frame(frame)
            unconfirmed = trail.id is None and frame.number - trail.recognized_at > URGENT
            if unconfirmed or trail.missed(frame) > self._patience:
                events += self._end(trail)
        return events

    def _admit(self, frame: Frame, trail: Trail) -> list[Event]:
        holders = [other for other in self._trails if other.id and other.is_at(trail.match.corners)]
        if any(holder.recognized_at == frame.number for holder in holders):  # both are there, one over the other
            holders = [holder for holder in holders if holder.match.label == trail.match.label]
        if trail.sightings < self._confirm + OUSTING * any(holder.is_seen for holder in holders):
            return []
        events = [event for holder in holders for event in self._end(holder)]
        trail.id, (match, number, time) = next(self._ids), trail.first
        return [*events, Event("appear", Track(trail.id, match), number, time)]

    def _end(self, trail: Trail) -> list[Event]:
        self._trails.remove(trail)
        match, number, time = trail.last
        return [Event("disappear", Track(trail.id, match), number, time)] if trail.id else []

    def _rivals_of(self, trail: Trail, frame: Frame) -> list[Trail]:
        """Other objects that were recognised in its place in this frame."""
        fresh = (other for other in self._trails if other is not trail and other.recognized_at == frame.number)
        return [other for other in fresh if trail.is_at(other.match.corners)]

    def _is_displaced(self, trail: Trail, frame: Frame) -> bool:
        return not trail.is_seen and bool(self._rivals_of(trail, frame))
