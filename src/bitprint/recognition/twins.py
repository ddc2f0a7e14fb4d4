"""References that look like one of them: its stored copy is treated as a photo."""

from dataclasses import replace
from typing import NamedTuple

from bitprint.features.keypoints import CANVAS
from bitprint.forks import no_fork
from bitprint.images.picture import Mirrored
from bitprint.model import Model
from bitprint.recognition.answers import match_of
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.decision import Claim, claim_of
from bitprint.recognition.options import ALPHA, Options
from bitprint.recognition.query import Query, extended
from bitprint.recognition.stages import align, check_chance, vote
from bitprint.results import Match, Reference, Twin
from bitprint.search import Candidate
from bitprint.verify.chance import Hypothesis
from bitprint.verify.contrast import Contrasts
from bitprint.verify.planes import scaling


class Related(NamedTuple):
    """Another reference as it lies in one, and whether the two were judged the same item."""

    match: Match
    same: bool


@no_fork
def related(catalogue: Catalogue, reference: Reference, mirror: bool = False, alpha: float = ALPHA) -> list[Related]:
    """The other references that align significantly with this one, in the coordinates of its original."""
    found = []
    for query in _queries(catalogue, reference, Options(alpha, mirror)):
        zoom = reference.size[0] / query.picture.size[0], reference.size[1] / query.picture.size[1]
        for _, claim in _claims(query, reference):
            match, same = match_of(claim, query.model), claim.log_odds >= query.model.comparison.least_log_odds
            places = {
                name: getattr(match, name) * zoom for name in ("corners", "content_corners", "points", "differences")
            }
            found.append(Related(replace(match, **places, homography=scaling(*zoom) @ match.homography), same))
    return found


@no_fork
def with_twins(catalogue: Catalogue, reference: Reference) -> Reference:
    """The reference with its twins under other labels, and its quality lowered for them."""
    model, twins = catalogue.model, {}
    for query in _queries(catalogue, reference, Options()):
        alike = [
            hypothesis.alignment
            for hypothesis, claim in _claims(query, reference)
            if claim.alignment.label != reference.label and _is_alike(hypothesis, claim, model)
        ][: model.twins.most]
        in_place = [Candidate(reference.id, 0, 0, 0, max(query.picture.size) / CANVAS)] if alike else []
        for itself in check_chance(query, align(query, in_place)):
            contrasts, decisive = Contrasts(itself, model), model.rivals.decisive_log_odds
            twins = {
                Twin(one.id, one.label): contrasts.between(itself.alignment, one).log_odds < decisive for one in alike
            }
    if not twins:
        return reference
    reasons = [f"a {'duplicate' if same else 'twin'} of {twin.label} (id {twin.id})" for twin, same in twins.items()]
    quality = reference.quality * (model.twins.duplicate_factor if any(twins.values()) else model.twins.twin_factor)
    return replace(reference, quality=round(quality), reasons=(*reference.reasons, *reasons), twins=tuple(twins))


def _queries(catalogue: Catalogue, reference: Reference, options: Options) -> list[Query]:
    """The reference's copy, and perhaps its mirror image, searched among all the others."""
    copies = [entry.copy for entry in catalogue.entries([reference.id])]
    queries = [
        Query.of(side, catalogue, options) for side in copies + [Mirrored(copy) for copy in copies if options.mirror]
    ]
    effort = catalogue.model.passes.twins
    return [extended(query, effort) for query in queries]


def _claims(query: Query, reference: Reference) -> list[tuple[Hypothesis, Claim]]:
    effort = query.model.passes.twins
    others = [candidate for candidate in vote(query, effort.candidates + 1) if candidate.reference_id != reference.id]
    found, misses = [], 0
    for hypothesis in check_chance(query, align(query, others, effort)[: effort.tested]):
        if hypothesis.p_value <= query.options.alpha:
            found.append((hypothesis, claim_of(query, hypothesis, hypothesis.p_value)))
        misses = 0 if found and found[-1][0] is hypothesis and _is_alike(*found[-1], query.model) else misses + 1
        if misses == query.model.twins.misses:
            break
    return found


def _is_alike(hypothesis: Hypothesis, claim: Claim, model: Model) -> bool:
    """Whether it is the same item, or has most of the same detail."""
    same = claim.log_odds >= model.comparison.least_log_odds
    return same or hypothesis.appearance.agreement >= model.twins.agreement_share
