"""The frozen types that a tracker returns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bitprint.results import Match, Result


@dataclass(frozen=True)
class Track:
    """One object in view.

    Attributes:
        id: the same from its appearance to its disappearance, and never reused by its tracker.
        match: its latest recognition, with the corners, homography and points moved to where it is now.
    """

    id: int
    match: Match

    @property
    def label(self) -> str:
        """The reference's."""
        return self.match.label

    @property
    def corners(self) -> np.ndarray:
        """(4, 2): where the reference's top-left, top-right, bottom-right and bottom-left corners are."""
        return self.match.corners


@dataclass(frozen=True)
class Event:
    """An object came or went.

    Attributes:
        track: the object, as it was first or last seen.
        frame, time: when that was, not the later moment at which it became certain. Frames count from 0.
    """

    kind: Literal["appear", "disappear"]
    track: Track
    frame: int
    time: float

    @property
    def label(self) -> str:
        """The reference's."""
        return self.track.label

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        when = {"event": self.kind, "time": round(self.time, 3), "frame": self.frame, "track": self.track.id}
        return {**when, **self.track.match.to_dict()}


@dataclass(frozen=True)
class Update:
    """What one frame shows, and the events that it settled. `size` is the frame's (width, height)."""

    frame: int
    time: float
    tracks: tuple[Track, ...]
    events: tuple[Event, ...]
    size: tuple[int, int]

    @property
    def results(self) -> list[Result]:
        """The tracks as `recognize_all` would give them, for `bitprint.draw`."""
        return [Result("match", (track.match,), 1) for track in self.tracks]
