"""The method, one stage after another: describe, search, vote, align, test for chance, compare."""

from collections.abc import Iterable
from itertools import chain

from bitprint.forks import no_fork
from bitprint.images import Picture
from bitprint.images.picture import Mirrored
from bitprint.model.passes import Pass
from bitprint.recognition.answers import merit, result_of
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.decision import Claim, Decision, decide
from bitprint.recognition.objects import every_object, one_a_place
from bitprint.recognition.options import Options
from bitprint.recognition.passes import exhaustive_pass, finest_scale, may_hold_icons, passes_for
from bitprint.recognition.query import Query, extended
from bitprint.recognition.retry import retry
from bitprint.recognition.stages import best_alignments, check_chance, same_place
from bitprint.results import Result
from bitprint.verify.alignment import Alignment
from bitprint.verify.chance import Hypothesis


@no_fork
def recognize(picture: Picture, catalogue: Catalogue, options: Options) -> Result:
    """The object that the photo shows most plainly. Each pass adds points, and is taken only while there is doubt."""
    queries, best = _queries(picture, catalogue, options), Decision()
    for effort in passes_for(picture, catalogue.model):
        if effort.last_resort and best.significant:
            break
        queries = [extended(query, effort) for query in queries]
        decision = max(
            (_plainest_object(query, effort) for query in queries), key=lambda one: merit(one, catalogue.model)
        )
        best = decision if decision.significant or not best.significant else best
        if _is_final(best, effort, queries[0]):
            return result_of(best, queries)
    if not best.significant and may_hold_icons(picture, catalogue):
        queries, decisions = _every_object(queries, exhaustive_pass(picture, catalogue.model, icons=True))
        best = decisions[0] if decisions else best
    return result_of(best, queries)


def _plainest_object(query: Query, effort: Pass) -> Decision:
    decision, failed = _first_named(query, best_alignments(query, effort), effort, Decision())
    if effort.retries and not decision.tied:
        query, alignments = retry(query, failed, effort)
        decision, _ = _first_named(query, alignments, effort, decision)
    return decision


def _first_named(
    query: Query, alignments: Iterable[Alignment], effort: Pass, best: Decision
) -> tuple[Decision, list[Hypothesis]]:
    """Test and compare alignments in turn until one is named. Returns the best decision, and those that were not."""
    failed: list[Hypothesis] = []
    for hypothesis in check_chance(query, alignments):
        if _is_worth_comparing(query, hypothesis, effort) and not _is_decided(query, hypothesis.alignment, best):
            decision = decide(query, hypothesis, alone=effort.lone_only)
            if decision.tied:
                return decision, failed
            best = best if best.significant else decision
        failed.append(hypothesis)
    if not best.significant:
        claims = chain(best.claims, (Claim(one.alignment, one.p_value) for one in failed))
        best = Decision.of(sorted(claims, key=lambda claim: claim.p_value), [], significant=False)
    return best, failed


def _is_worth_comparing(query: Query, hypothesis: Hypothesis, effort: Pass) -> bool:
    clear = hypothesis.appearance.agreement >= query.model.overlay.clear_agreement_share
    return hypothesis.p_value <= min(query.options.alpha, effort.largest_p_value) and (clear or not effort.lone_only)


def _is_decided(query: Query, alignment: Alignment, decision: Decision) -> bool:
    """Whether it has had its turn as a rival, at about this strength."""
    strength = query.model.passes.no_better_share * alignment.inliers.rarity
    earlier = (claim.alignment for claim in decision.claims if decision.significant)
    return any(
        one.id == alignment.id and one.inliers.rarity > strength and same_place(query, one, alignment)
        for one in earlier
    )


def _is_final(decision: Decision, effort: Pass, query: Query) -> bool:
    if effort.final_log_odds is None or decision.tied != 1:
        return effort.final_log_odds is None and decision.tied > 0
    winner = decision.claims[0]
    return winner.log_odds >= effort.final_log_odds and winner.lead >= query.model.rivals.final_lead_log_odds


@no_fork
def recognize_all(picture: Picture, catalogue: Catalogue, options: Options) -> list[Result]:
    """Every object, from one pass at the photo's own resolution."""
    picture.decoded(finest_scale(picture, catalogue.model))  # once, rather than small at first to judge its kind
    effort = exhaustive_pass(picture, catalogue.model, may_hold_icons(picture, catalogue))
    queries, decisions = _every_object(_queries(picture, catalogue, options), effort)
    return [result_of(decision, queries) for decision in decisions if decision.tied or options.unlisted]


def _every_object(queries: list[Query], effort: Pass) -> tuple[list[Query], list[Decision]]:
    queries = [extended(query, effort) for query in queries]
    decisions = [decision for query in queries for decision in every_object(query, effort)]
    return queries, one_a_place(queries[0], decisions)


def _queries(picture: Picture, catalogue: Catalogue, options: Options) -> list[Query]:
    """One for the photo and, if asked, one for its mirror image."""
    return [
        Query.of(side, catalogue, options) for side in ([picture, Mirrored(picture)] if options.mirror else [picture])
    ]
