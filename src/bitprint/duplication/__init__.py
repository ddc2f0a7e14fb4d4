"""A collection's copies, crops and reuses, in groups."""

from bitprint.duplication.finding import duplicates
from bitprint.duplication.outcome import Duplicates, Group, Pair

__all__ = ["Duplicates", "Group", "Pair", "duplicates"]
