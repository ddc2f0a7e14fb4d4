"""Finding every object in a photo. The points vote again after each round, so all copies of a reference are found."""

from collections.abc import Iterator

from bitprint.model.passes import Pass
from bitprint.recognition.answers import merit
from bitprint.recognition.decision import Decision, decide
from bitprint.recognition.query import Query
from bitprint.recognition.stages import align, check_chance, same_place, vote
from bitprint.search import Candidate
from bitprint.verify.alignment import Alignment
from bitprint.verify.planes import inside


def every_object(query: Query, effort: Pass) -> Iterator[Decision]:
    """A decision on each significant place, whether it is named or not."""
    followed: set[tuple[int, complex]] = set()
    named: list[Alignment] = []
    failed: list[Alignment] = []
    free = -1
    while free != (free := int(query.free.sum())):
        candidates = _unfollowed(query, effort, followed)
        followed |= {(candidate.reference_id, candidate.target) for candidate in candidates}
        for alignment in align(query, candidates, effort):
            if any(same_place(query, alignment, other) for other in named) or _is_hopeless(query, alignment, failed):
                query = query.without(alignment.inliers.photo)
                continue
            (hypothesis,) = check_chance(query, [alignment])
            decision = decide(query, hypothesis) if hypothesis.p_value <= query.options.alpha else Decision()
            if decision.significant:
                yield decision
            if decision.tied:
                named.append(winner := decision.claims[0].alignment)
                query = query.without(inside(winner.outline, query.points.frames[:, :2])).without(winner.inliers.photo)
            elif decision.significant:  # the rest of its outline stays free, since a smaller reference may lie there
                failed += [alignment, *(claim.alignment for claim in decision.claims)]
                query = query.without(alignment.inliers.photo)
            else:
                failed.append(alignment)


def one_a_place(query: Query, decisions: list[Decision]) -> list[Decision]:
    """The best decision on each place, best first."""
    kept: list[Decision] = []
    for decision in sorted(decisions, key=lambda one: merit(one, query.model), reverse=True):
        if not any(same_place(query, decision.claims[0].alignment, other.claims[0].alignment) for other in kept):
            kept.append(decision)
    return kept


def _unfollowed(query: Query, effort: Pass, followed: set[tuple[int, complex]]) -> list[Candidate]:
    """The best new candidates, and those of a family that cancels its own votes."""
    tuned, best = query.model.retry, vote(query, effort.candidates + len(followed))
    fresh = [candidate for candidate in best if (candidate.reference_id, candidate.target) not in followed]
    family = vote(query, tuned.candidates, query.model.votes.family)
    return fresh[: effort.candidates] + [one for one in family if one.score >= tuned.family_likeness / 2]


def _is_hopeless(query: Query, alignment: Alignment, failed: list[Alignment]) -> bool:
    """Whether several alignments that were about as strong have failed at its place."""
    passes = query.model.passes
    as_strong = (other for other in failed if other.inliers.rarity > passes.no_better_share * alignment.inliers.rarity)
    return sum(same_place(query, alignment, other) for other in as_strong) >= passes.failures_a_place
