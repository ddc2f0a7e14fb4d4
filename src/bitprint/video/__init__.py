"""Recognition over time: `Tracker`, time on screen, and reading and writing video."""

from bitprint.video.exposure import Exposure, ExposureMeter
from bitprint.video.tracker import Tracker
from bitprint.video.updates import Event, Track, Update

__all__ = ["Event", "Exposure", "ExposureMeter", "Track", "Tracker", "Update"]
