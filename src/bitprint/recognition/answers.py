"""Decisions as the results that callers get."""

import math
from copy import deepcopy

import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.model import Model
from bitprint.recognition.decision import Claim, Decision
from bitprint.recognition.query import Query
from bitprint.recognition.stages import align, check_chance, vote_with
from bitprint.results import Match, Result
from bitprint.verify.planes import area_of, box_between, box_of, inside, project, scaling, visible_part


def merit(decision: Decision, model: Model) -> tuple[bool, bool, float]:
    """What orders the decisions on one photo: answers first, and then by the weight of the inliers."""
    if not decision.claims:
        return False, False, 0
    alignment = decision.claims[0].alignment
    handicap = model.rivals.mirror_handicap if alignment.mirrored else 1
    return decision.tied > 0, decision.significant, alignment.inliers.likeness * handicap


def result_of(decision: Decision, queries: list[Query]) -> Result:
    """`queries` are the photo's and perhaps its mirror image's."""
    query = queries[-1 if decision.claims and decision.claims[0].alignment.mirrored else 0]
    claims = (*decision.claims, *_runners_up(decision, query))
    matches = tuple(match_of(claim, query.model) for claim in claims)
    if decision.tied:
        return Result("match" if decision.tied == 1 else "ambiguous", matches, decision.tied)
    return Result("unknown", matches, resembles=matches[0] if decision.significant else None)


def match_of(claim: Claim, model: Model) -> Match:
    """A claim in the coordinates of the caller's photo and of the reference's original."""
    alignment = claim.alignment
    entry, to_photo = alignment.entry, alignment.to_upright
    reference, unit, canvas = entry.reference, max(entry.reference.size) / CANVAS, box_of(*entry.canvas)
    homography = to_photo @ scaling(1 / unit)
    on_canvas = entry.points.frames[alignment.inliers.reference, :2].astype(float)
    differences = (
        claim.differences * (-1, 1) + (alignment.photo.size[0], 0) if alignment.mirrored else claim.differences
    )
    arrays = {
        "corners": project(to_photo, canvas),
        "content_corners": project(to_photo, box_between(*entry.content(model.artwork))),
        "homography": homography / homography[2, 2],
        "points": project(to_photo, on_canvas),
        "reference_points": on_canvas * unit,
        "differences": differences,
    }
    for array in arrays.values():
        array.setflags(write=False)
    return Match(
        label=reference.label,
        reference_id=reference.id,
        metadata=deepcopy(reference.metadata),  # later queries share the reference
        p_value=claim.p_value,
        margin=max(math.tanh(claim.lead / model.rivals.margin_log_odds), 0),
        inliers=len(on_canvas),
        mirrored=alignment.mirrored,
        coverage=round(area_of(visible_part(canvas, to_photo, alignment.photo.size)) / math.prod(entry.canvas), 3),
        **arrays,
    )


def _runners_up(decision: Decision, query: Query) -> list[Claim]:
    """The further labels that `top` asks for, each with its own p-value."""
    wanted = query.options.top - len(decision.claims)
    if wanted <= 0:
        return []
    voters = np.ones(len(query.points), bool)
    if decision.significant:
        voters = inside(decision.claims[0].alignment.outline, query.points.frames[:, :2])
    candidates = vote_with(query, query.selected, voters, 3 * query.options.top, query.model.votes.family)
    labels = {claim.alignment.label for claim in decision.claims}
    best = {one.label: one for one in reversed(align(query, candidates)) if one.label not in labels}
    strongest = sorted(best.values(), key=lambda alignment: -alignment.inliers.rarity)[:wanted]
    return sorted(
        (Claim(one.alignment, one.p_value) for one in check_chance(query, strongest)), key=lambda c: c.p_value
    )
