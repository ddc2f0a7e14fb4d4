"""A photo's descriptors to candidate references, each with a rough pose."""

from bitprint.search.index import Index, nearest_of
from bitprint.search.segment import Segment
from bitprint.search.tree import Tree
from bitprint.search.votes import Candidate, best_candidates

__all__ = ["Candidate", "Index", "Segment", "Tree", "best_candidates", "nearest_of"]
