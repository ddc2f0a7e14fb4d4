"""How long, and how large, each label is on screen."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bitprint.verify.planes import area_of, visible_part
from bitprint.video.updates import Event, Update


@dataclass(frozen=True)
class Exposure:
    """One label's time on screen.

    Attributes:
        appearances: how many tracks it had. Two copies that are seen at once are two.
        seconds: for how long any of them was on screen.
        mean_share: the share of the screen that they covered meanwhile, 0 to 1, without the reference's blank margins.
        first_seen: when the first of them appeared, in seconds.
        metadata: the reference's.
    """

    label: str
    appearances: int
    seconds: float
    mean_share: float
    first_seen: float
    metadata: dict[str, Any] = field(hash=False)


class ExposureMeter:
    """Sums up the updates of one `Tracker`. Give it every update, and then what `finish` returns."""

    def __init__(self) -> None:
        self._times = array("d")  # of each frame
        self._last_duration = 0.0
        self._appearances: dict[int, Event] = {}  # by track
        self._last_frames: dict[int, int] = {}  # of the tracks that have ended
        self._shares: dict[str, float] = {}  # in the latest frame, which is counted once it is known how long it lasts
        self._shown: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))  # seconds, and seconds times share

    def add(self, update: Update, duration: float | None = None) -> None:
        """Count a frame. It lasts until the next; the last lasts for `duration` seconds, or as the one before it."""
        interval = max(0.0, update.time - self._times[-1]) if self._times else 0.0
        for label, share in self._shares.items():
            self._shown[label] += (interval, interval * share)
        self._times.append(update.time)
        self._last_duration, self._shares = interval if duration is None else duration, {}
        for track in update.tracks:
            share = screen_share(track.match.content_corners, update.size)
            self._shares[track.label] = min(1.0, self._shares.get(track.label, 0.0) + share)
        self._note(update.events)

    def totals(self, last_events: Iterable[Event] = ()) -> list[Exposure]:
        """Each label that has appeared, the longest on screen first. Tracks that have not ended count until now."""
        self._note(last_events)
        by_label = defaultdict(list)
        for appearance in sorted(self._appearances.values(), key=lambda event: event.frame):
            by_label[appearance.label].append(appearance)
        return sorted(map(self._exposure, by_label.values()), key=lambda one: (-one.seconds, one.label))

    def _note(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.kind == "appear":
                self._appearances[event.track.id] = event
            else:
                self._last_frames[event.track.id] = event.frame

    def _exposure(self, appearances: list[Event]) -> Exposure:
        first, seconds, counted_to = appearances[0], 0.0, -np.inf
        for appearance in appearances:
            end = max(counted_to, self._end_of(self._last_frames.get(appearance.track.id, len(self._times) - 1)))
            seconds, counted_to = seconds + end - max(appearance.time, counted_to), end
        shown = self._shown[first.label].copy()
        if first.label in self._shares:
            shown += np.array([1, self._shares[first.label]]) * (self._last_duration or 1e-9)
        share = float(shown[1] / shown[0]) if shown[0] else 0.0
        return Exposure(first.label, len(appearances), seconds, share, first.time, first.track.match.metadata)

    def _end_of(self, frame: int) -> float:
        return self._times[frame + 1] if frame + 1 < len(self._times) else self._times[-1] + self._last_duration


def screen_share(outline: np.ndarray, size: tuple[int, int]) -> float:
    """The share of a frame of (width, height) that a convex outline covers.

    >>> screen_share(np.array([[-50, 0], [50, 0], [50, 50], [-50, 50]]), (100, 100))
    0.25
    """
    return area_of(visible_part(outline, np.eye(3), size)) / (size[0] * size[1])
