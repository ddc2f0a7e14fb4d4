"""The last stage. Something is at a place in the photo: is it one reference's item, one of several, or none?"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from bitprint.model import settings
from bitprint.recognition.query import Query
from bitprint.recognition.rivals import more_of_family, rivals_of
from bitprint.recognition.stages import check_chance
from bitprint.verify.alignment import Alignment
from bitprint.verify.chance import Hypothesis
from bitprint.verify.comparison import compare
from bitprint.verify.contrast import Contrast, Contrasts
from bitprint.verify.measurements import Appearance
from bitprint.verify.planes import project


@dataclass(frozen=True, eq=False)
class Claim:
    """One reference's claim to a place.

    Attributes:
        alignment: if there was a comparison, with the homography that it corrected.
        p_value: that of the alignment which showed that something is there.
        log_odds: that the object is this reference's item; -inf if that was not asked.
        lead: its log odds against the best claim of another label; inf if there is none.
        differences: (n, 4, 2), outlines in the photo of the places where it differs from the reference.
    """

    alignment: Alignment
    p_value: float
    log_odds: float = -math.inf
    lead: float = -math.inf
    differences: np.ndarray = field(default_factory=lambda: np.empty((0, 4, 2)))


@dataclass(frozen=True)
class Decision:
    """Attributes:
    claims: best first, one for each label.
    tied: how many of the first are the answer: 1, more if they cannot be told apart, or 0.
    significant: whether something is there, even if it only resembles the first.
    """

    claims: tuple[Claim, ...] = ()
    tied: int = 0
    significant: bool = False

    @classmethod
    def of(cls, claims: list[Claim], answer: list[Claim], significant: bool) -> "Decision":
        """From claims in order, of which those in `answer` come first."""
        best: dict[str, Claim] = {}
        for claim in claims:
            best.setdefault(claim.alignment.label, claim)
        return cls(tuple(best.values()), len({claim.alignment.label for claim in answer}), significant)


def decide(query: Query, first: Hypothesis, alone: bool = False) -> Decision:
    """Compare a significant hypothesis with the photo and, unless it stands `alone`, with its rivals."""
    rivals, tried = ([], set()) if alone else rivals_of(query, first.alignment)
    ranking, tuned = _Ranking(query, first), query.model.rivals
    near = ranking.admit(rivals)
    if ranking.is_refused and len(rivals) > 1:  # the item may be a sibling that got fewer votes
        rivals, tried = more_of_family(query, first.alignment, tried, tuned.sought)
        near = ranking.admit(rivals)
    while near and ranking.is_open and len(tried) < tuned.largest_family:
        rivals, tried = more_of_family(query, first.alignment, tried, tuned.family_step)
        near = ranking.admit(rivals)
    return ranking.decision()


def claim_of(query: Query, hypothesis: Hypothesis, p_value: float) -> Claim:
    """Ask whether the object is the hypothesis's reference."""
    alignment = hypothesis.alignment
    comparison = hypothesis.comparison or compare(hypothesis.overlay, hypothesis.appearance, query.model)
    outlines = np.array([project(alignment.homography, outline) for outline in comparison.differences])
    log_odds = comparison.log_odds
    if _is_glimpse(hypothesis.appearance, query.model.comparison):
        log_odds = min(log_odds, query.model.comparison.refused_log_odds)
    corrected = replace(alignment, homography=comparison.homography)
    return Claim(corrected, p_value, log_odds, math.inf, outlines.reshape(-1, 4, 2))


def _is_glimpse(appearance: Appearance, tuned: settings.Comparison) -> bool:
    """Whether the photo has only a small part of the reference, small and at its edge."""
    coverage, size = math.exp(appearance.log_coverage), math.exp(appearance.log_size)
    return coverage < tuned.least_coverage_share and size < tuned.least_size_share


class _Ranking:
    """The claims to one place, as rivals are found."""

    def __init__(self, query: Query, first: Hypothesis) -> None:
        self._query, self._first, self._tuned = query, first, query.model.rivals
        self._least = query.model.comparison.least_log_odds
        self._contrasts = Contrasts(first, query.model)
        self._winner = claim_of(query, first, first.p_value)
        self._claims = {self._winner: first.alignment}  # each with the alignment that its overlay was made from

    def admit(self, rivals: list[Alignment]) -> bool:
        """Take in more rivals. Returns whether any of them comes near the winner."""
        tested = filter(self._is_contender, check_chance(self._query, rivals))
        fresh = {claim_of(self._query, one, self._first.p_value): one.alignment for one in tested}
        self._claims |= fresh
        for claim in fresh:
            if self._log_odds(self._winner, claim) < 0:
                self._winner = claim
        return any(self._is_compared(self._winner, claim) for claim in fresh)

    @property
    def is_refused(self) -> bool:
        """Whether the object is none of the references so far."""
        return all(claim.log_odds < self._least for claim in self._claims)

    @property
    def is_open(self) -> bool:
        """Whether the answer may be a member of the family that has not been found yet."""
        return bool(self._tied() or len(self._refuting_print()))

    def decision(self) -> Decision:
        winner, selection = self._winner, self._query.options.selection
        leads = {claim: -self._log_odds(winner, claim) for claim in self._others()}
        tied, refuting = self._tied(), self._refuting_print()
        # Each label that shares the design is one more chance for a sibling to pass as the item.
        least = self._least + math.log(len({claim.alignment.label for claim in self._claims}))
        is_item = any(claim.log_odds >= least for claim in (winner, *tied)) and not len(refuting)
        differences = np.concatenate([winner.differences, refuting])
        claims = [replace(winner, lead=-max(leads.values(), default=-math.inf), differences=differences)]
        claims += [replace(claim, lead=leads[claim]) for claim in sorted(leads, key=leads.__getitem__, reverse=True)]
        answer = claims[: 1 + len(tied)] if is_item else []
        if selection:
            references = {claim: claim.alignment.entry.reference for claim in claims}
            claims = [claim for claim, one in references.items() if selection.admits(one.label, one.metadata)]
        return Decision.of(claims, [claim for claim in answer if claim in claims], bool(claims))

    def _others(self) -> list[Claim]:
        return [claim for claim in self._claims if claim.alignment.label != self._winner.alignment.label]

    def _tied(self) -> list[Claim]:
        near = [claim for claim in self._others() if self._is_compared(self._winner, claim)]
        return [claim for claim in near if self._log_odds(self._winner, claim) < self._tuned.decisive_log_odds]

    def _refuting_print(self) -> np.ndarray:
        """(n, 4, 2): small print that tells the winner from a rival, where the photo has other marks."""
        near = (claim for claim in self._others() if self._is_compared(self._winner, claim))
        found = (self._contrast(self._winner, claim).refuting for claim in near)
        return next(filter(len, found), np.empty((0, 4, 2)))

    def _log_odds(self, first: Claim, second: Claim) -> float:
        """That the photo shows the first's reference and not the second's."""
        if first.alignment.label == second.alignment.label or not self._is_compared(first, second):
            return first.log_odds - second.log_odds
        alone = self._tuned.sameness_weight * (_log_chance(first.log_odds) - _log_chance(second.log_odds))
        return alone + self._contrast(first, second).log_odds

    def _contrast(self, first: Claim, second: Claim) -> Contrast:
        return self._contrasts.between(self._claims[first], self._claims[second])

    def _is_compared(self, first: Claim, second: Claim) -> bool:
        """Whether both may be the item, so that they must be compared where they differ."""
        worse, better = sorted((first.log_odds, second.log_odds))
        return better >= self._least and worse >= self._least - self._tuned.reach_log_odds

    def _is_contender(self, rival: Hypothesis) -> bool:
        """Whether a rival is no chance alignment, and is not plainly worse than a first one that is the item."""
        behind = self._first.appearance.agreement - rival.appearance.agreement > self._tuned.behind_agreement_share
        weaker = rival.alignment.inliers.likeness < self._first.alignment.inliers.likeness
        settled = next(iter(self._claims)).log_odds >= self._least + self._tuned.decisive_log_odds
        return rival.p_value <= self._tuned.largest_p_value and not (behind and weaker and settled)


def _log_chance(log_odds: float) -> float:
    return -float(np.logaddexp(0, -log_odds))
