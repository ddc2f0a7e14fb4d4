"""Recognise now and then, and follow in between."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from time import monotonic
from typing import Any

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.forks import no_fork
from bitprint.gallery.recognizer import Question, Recognizer
from bitprint.images import Channels, PictureLike, load
from bitprint.recognition.options import ALPHA
from bitprint.results import Match, Result
from bitprint.verify.entry import Entry
from bitprint.verify.planes import overlap
from bitprint.video.frame import Frame
from bitprint.video.lookout import Lookout, Search
from bitprint.video.patch import moved, within
from bitprint.video.trail import MOST_REFUSALS, Trail
from bitprint.video.updates import Event, Track, Update

START_ALPHA = 1e-5  # a shot gives chance hundreds of tries, and the next frame is too alike to be a second opinion
SHOT_ALPHA = ALPHA  # a shot's first frame is one try, as a photo is
CONFIRM, PATIENCE = 2, 15  # frames; the second is half a second of ordinary video
SPARSE_SECONDS = 0.4  # between frames, from which they are a series of photos rather than a film
SAME_OBJECT = 0.5  # the overlap from which two outlines with one label are one object
LEAVING = 0.5  # an object that is lost with no more of it in the frame is not searched for elsewhere
OUSTING = 2  # further recognitions needed to take the place of an object that still looks like itself


class Tracker:
    """Tells which references are in a video, frame by frame. Use one for each video, from one thread.

    Args:
        gallery: it may be changed meanwhile.
        confirm: in how many frames an object must be recognised before it appears.
        patience: for how many frames it may be missed before it disappears.
        alpha: the highest p-value that can start a track. By default it is 0.00001, or 0.001 in the first
            frame of a shot. A photo's usual level is enough to keep a track.
        mirror, labels, where: as for `Gallery.recognize`.
    """

    def __init__(
        self,
        gallery: Recognizer,
        *,
        confirm: int = CONFIRM,
        patience: int = PATIENCE,
        alpha: float | None = None,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        if confirm < 1 or patience < 0:
            raise ArgumentError(f"confirm must be 1 or more and patience 0 or more, not {confirm} and {patience}")
        self._alpha = START_ALPHA if alpha is None else alpha
        self._shot_alpha = SHOT_ALPHA if alpha is None else alpha
        self._question = Question.of(self._alpha, mirror, labels, where)
        self._question = replace(self._question, alpha=max(self._alpha, ALPHA))
        self._gallery, self._confirm, self._patience = gallery, confirm, patience
        self._trails: list[Trail] = []
        self._lookout, self._numbers, self._ids = Lookout(), count(), count(1)
        self._started: float | None = None
        self._last_time: float | None = None  # as the caller gave it

    @no_fork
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
        sparse = time is not None and self._last_time is not None and time - self._last_time >= SPARSE_SECONDS
        self._last_time = time
        lost = self._follow(now)
        for trail in list(self._trails):
            if trail.needs_check(now):
                self._check(now, trail)
        outlines = [trail.match.corners for trail in self._trails if trail.is_seen]
        unexplained = any(not trail.is_present and not self._rivals_of(trail, now) for trail in lost)
        if search := self._lookout.search_due(now, outlines, unexplained, sparse):
            for result in self._gallery.answer(picture, replace(self._question, everything=True, unlisted=True)):
                self._take(now, result, self._alpha if search is Search.SAME_SHOT else self._shot_alpha)
        if search is Search.OTHER_SCENE:
            for trail in self._trails:
                trail.is_cut_away = not trail.is_seen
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
        if not self._entry_of(trail.match):
            trail.abandon()
            return
        outline = trail.match.content_corners + (0 if trail.is_present else trail.patch.velocity)
        others = [other for other in self._overlapping(trail) if within(other, outline, 1.2).sum() < 3]
        # The others are painted out, or a plainer neighbour might be the answer.
        result = self._look_at(frame, outline, others)
        if others and not any(match.label == trail.match.label for match in result.candidates[: result.tied]):
            result = Result("unknown")  # paint has edges of its own
        is_certain = trail.id is not None or trail.match.p_value <= self._alpha  # a weaker match must be found again
        trail.note_try(frame, may_vouch=is_certain and not (result.tied or result.resembles))
        self._take(frame, result, self._alpha)

    def _look_at(self, frame: Frame, outline: np.ndarray, without: list[np.ndarray]) -> Result:
        """The answer for the part of the frame around an outline, in the frame's coordinates."""
        if not (crop := frame.crop(outline, without)):
            return Result("unknown")
        (result,) = self._gallery.answer(crop[0], self._question)
        matches = tuple(moved(match, crop[1], frame) for match in result.candidates[: result.tied])
        resembles = result.resembles and moved(result.resembles, crop[1], frame)
        return Result(result.status, matches, result.tied, resembles=resembles)

    def _take(self, frame: Frame, result: Result, alpha: float) -> None:
        """Give a result to the trail that it belongs to, or start one if its p-value is within `alpha`.

        A tie can renew a trail but not start one. A look-alike gets a trail too, so that it is known in a poorer frame.
        """
        if (look_alike := result.resembles) and (entry := self._entry_of(look_alike)):
            if trail := self._owner(frame, look_alike, may_jump=False):
                trail.refute(frame, look_alike, entry)
            elif trail := self._start(frame, look_alike):
                trail.refute(frame, look_alike, entry, MOST_REFUSALS)
            return
        for match in result.candidates[: result.tied]:
            if trail := self._owner(frame, match, may_jump=result.tied == 1):
                is_due = trail.recognized_at != frame.number and (result.tied == 1 or trail.id)
                if is_due and (entry := self._entry_of(match)):
                    trail.renew(frame, match, entry)
                return
        if result.best and result.best.p_value <= alpha:
            self._start(frame, result.best)

    def _start(self, frame: Frame, match: Match) -> Trail | None:
        if not (entry := self._entry_of(match)):
            return None
        self._trails.append(Trail(frame, match, entry, self._gallery.catalogue().model))
        return self._trails[-1]

    def _entry_of(self, match: Match) -> Entry | None:
        """A match's reference; None if it has been removed meanwhile."""
        return next(iter(self._gallery.catalogue().entries([match.reference_id])), None)

    def _owner(self, frame: Frame, match: Match, may_jump: bool) -> Trail | None:
        """The trail with a match's label that is at its place, or else the nearest that is being missed."""
        same = [trail for trail in self._trails if trail.match.label == match.label]
        same.sort(key=lambda trail: float(np.abs(trail.match.corners.mean(0) - match.corners.mean(0)).sum()))
        here = [trail for trail in same if _agree(trail.match, match)]
        return next(iter(here + [trail for trail in same if may_jump and not trail.is_present and trail.id]), None)

    def _settle(self, frame: Frame) -> list[Event]:
        """Confirm and end trails. A picture's disappearance comes before the appearance of the one swapped for it."""
        events: list[Event] = []
        for trail in list(self._trails):
            if trail.id is None and trail.recognized_at == frame.number and trail.is_seen and not trail.is_entering:
                events += self._admit(frame, trail)
        for trail in list(self._trails):
            trail.close_frame(frame)
            is_over = trail.is_stale(frame) if trail.id is None else trail.missed(frame) > self._patience
            if is_over:
                events += self._end(trail, keep=trail.is_look_alike and trail.id is not None)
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

    def _end(self, trail: Trail, keep: bool = False) -> list[Event]:
        """End a trail's track, if it has one. With `keep`, the object is still followed."""
        (match, number, time), track, trail.id = trail.last, trail.id, None
        if not keep:
            self._trails.remove(trail)
        return [Event("disappear", Track(track, match), number, time)] if track else []

    def _rivals_of(self, trail: Trail, frame: Frame) -> list[Trail]:
        """Other objects that were recognised in its place in this frame."""
        fresh = (other for other in self._trails if other is not trail and other.recognized_at == frame.number)
        return [other for other in fresh if trail.is_at(other.match.corners)]

    def _is_displaced(self, trail: Trail, frame: Frame) -> bool:
        return not trail.is_seen and bool(self._rivals_of(trail, frame))


def _agree(first: Match, second: Match) -> bool:
    """Whether two matches are of one object."""
    return first.label == second.label and overlap(first.corners, second.corners) > SAME_OBJECT
