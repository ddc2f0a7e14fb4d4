"""The middle stages: vote for candidates, align them, and test the alignments for chance."""

from collections.abc import Iterable, Iterator

import numpy as np

from bitprint.model.passes import Pass
from bitprint.model.settings import Likeness
from bitprint.recognition.query import Query
from bitprint.search import Candidate, best_candidates
from bitprint.verify.alignment import Alignment
from bitprint.verify.chance import Hypothesis, hypothesis_of
from bitprint.verify.inliers import inliers_of
from bitprint.verify.planes import box_of, limit_perspective, project
from bitprint.verify.pose import find_pose


def vote(query: Query, count: int, likeness: Likeness | None = None) -> list[Candidate]:
    """The best candidates among the references that may be the answer, from the free points."""
    return vote_with(query, query.selected, query.free, count, likeness or query.model.votes.distinct)


def vote_with(
    query: Query, neighbours: np.ndarray, voters: np.ndarray, count: int, likeness: Likeness
) -> list[Candidate]:
    """The same from some of the points, given as indices or a mask, and any table of their neighbours."""
    if voters.dtype == bool and voters.all():
        return best_candidates(query.points.frames, neighbours, count, query.model.votes, likeness)
    return best_candidates(query.points.frames[voters], neighbours[voters], count, query.model.votes, likeness)


def leading(query: Query, candidates: list[Candidate]) -> list[Candidate]:
    """Of candidates in order of score, those that come near the best."""
    return [one for one in candidates if one.score >= query.model.votes.leading_share * candidates[0].score]


def best_alignments(query: Query, effort: Pass) -> list[Alignment]:
    """Those that a pass tests for chance, best supported first."""
    candidates = leading(query, vote(query, effort.candidates + 1))
    contested = any(one.score >= query.model.votes.lone_share * candidates[0].score for one in candidates[1:])
    if effort.lone_only and (contested or query.options.selection):
        return []
    return align(query, candidates[: effort.candidates], effort)[: effort.tested]


def align(query: Query, candidates: list[Candidate], effort: Pass | None = None) -> list[Alignment]:
    """Those of the candidates that give a plausible pose, best supported first; with `effort`, the strong ones only."""
    least_score, least_rarity = (effort.least_score, effort.least_rarity) if effort else (0, 0)
    candidates = [candidate for candidate in candidates if candidate.score >= least_score]
    if missing := sorted({candidate.reference_id for candidate in candidates} - query.entries.keys()):
        query.entries.update(dict.fromkeys(missing))
        query.entries.update({entry.reference.id: entry for entry in query.catalogue.entries(missing)})
    found = (_alignment_of(query, candidate, least_rarity) for candidate in candidates)
    return sorted(filter(None, found), key=lambda alignment: -alignment.inliers.rarity)


def check_chance(query: Query, alignments: Iterable[Alignment]) -> Iterator[Hypothesis]:
    """Each alignment with its p-value, worked out when it is asked for."""
    for alignment in alignments:
        yield hypothesis_of(alignment, len(query.catalogue), 2 if query.options.mirror else 1, query.model)


def same_place(query: Query, first: Alignment, second: Alignment) -> bool:
    """Whether two alignments claim one object."""
    return first.overlap(second) > query.model.inliers.same_place_share


def _alignment_of(query: Query, candidate: Candidate, least_rarity: float) -> Alignment | None:
    model, entry = query.model, query.entries[candidate.reference_id]
    if entry is None:
        return None
    pose = find_pose(query.points, query.background, entry.points, candidate, model.pose)
    if pose is None or len(pose.miss) < model.inliers.fewest_places:
        return None
    inliers = inliers_of(pose, query.neighbours, query.background, entry.points, candidate.reference_id, model.inliers)
    if round(inliers.places) < model.inliers.fewest_places or inliers.rarity < least_rarity:
        return None
    centre = inliers.weights @ entry.points.frames[inliers.reference, :2] / inliers.likeness
    homography = limit_perspective(pose.homography, box_of(*entry.canvas), centre, model.pose)
    if homography is None:
        return None
    return Alignment(query.picture, entry, homography, project(homography, entry.points_box()), inliers)
