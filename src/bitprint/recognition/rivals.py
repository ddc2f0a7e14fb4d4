"""Finding the other references that claim the place of an alignment."""

import numpy as np

from bitprint.recognition.query import Query
from bitprint.recognition.stages import align, leading, same_place, vote_with
from bitprint.search import Candidate, best_candidates
from bitprint.verify.alignment import Alignment
from bitprint.verify.planes import inside


def rivals_of(query: Query, first: Alignment) -> tuple[list[Alignment], set[int]]:
    """Those that explain more of the place, or the same points of it; and the ids of all that were tried.

    They are not limited to the selection, since the photo may show a twin that was not asked for.
    """
    count, votes = query.model.rivals.sought, query.model.votes
    region = query.free & inside(first.outline, query.points.frames[:, :2])
    candidates = leading(query, vote_with(query, query.neighbours, region, count, votes.distinct))
    for neighbours in (query.neighbours, query.selected) if query.options.selection else (query.neighbours,):
        candidates += leading(query, vote_with(query, neighbours, first.inliers.photo, count, votes.family))
    return _serious(query, first, candidates, {first.id})


def more_of_family(query: Query, first: Alignment, tried: set[int], count: int) -> tuple[list[Alignment], set[int]]:
    """Search the inliers again without the references tried, since a large family crowds its own members out."""
    model, paired = query.model, first.inliers.photo
    probes, selection = model.passes.full.probes, query.options.selection
    neighbours = query.catalogue.neighbours(query.points.words[paired], probes, selection, frozenset(tried))
    frames = np.ascontiguousarray(query.points.frames[paired])
    candidates = best_candidates(frames, neighbours, count, model.votes, model.votes.family)
    least = model.rivals.family_score_share * first.inliers.likeness
    return _serious(query, first, [candidate for candidate in candidates if candidate.score >= least], tried)


def _serious(
    query: Query, first: Alignment, candidates: list[Candidate], tried: set[int]
) -> tuple[list[Alignment], set[int]]:
    new = {
        candidate.reference_id: candidate for candidate in reversed(candidates) if candidate.reference_id not in tried
    }
    least = query.model.rivals.likeness_share * first.inliers.likeness
    found = align(query, list(new.values()))
    return [one for one in found if one.inliers.likeness >= least and same_place(query, first, one)], tried | new.keys()
