"""Pixels to a `Description`."""

from bitprint.features.description import Description
from bitprint.features.detectors import DETECTORS, describe

__all__ = ["DETECTORS", "Description", "describe"]
