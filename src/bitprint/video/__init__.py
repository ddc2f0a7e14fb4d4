"""Recognition over time: `Tracker`, and reading and writing video."""

from bitprint.video.tracker import Tracker
from bitprint.video.updates import Event, Track, Update

__all__ = ["Event", "Track", "Tracker", "Update"]
