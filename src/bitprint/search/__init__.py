"""A photo's descriptors to a shortlist of references, each with a rough pose."""

from bitprint.search.index import Index, nearest_of
from bitprint.search.segment import Segment
from bitprint.search.tree import Tree
from bitprint.search.votes import Lead, find_leads

__all__ = ["Index", "Lead", "Segment", "Tree", "find_leads", "nearest_of"]
