"""Which of the references that claim one place in a photo is there: one, several that cannot be told apart, or none."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bitprint.recognition.survey import Survey
from bitprint.search import Lead
from bitprint.verify.rivals import LineUp
from bitprint.verify.sighting import Sighting

RIVALS = 4  # leads followed at first, of each kind
FAMILY_STEP, LARGEST_FAMILY = 20, 100  # tied references sought at a time, and in all
LEAD_SHARE = 0.2  # a lead with less of the best one's score is no rival to it
# The marks of a sibling that is not in the gallery, such as another card in the same frame: the pairs are spread all
# over the winner, a fair part of it is its own and not a rival's, and the photo confirms very little of that part.
SIBLING_SPREAD, OWN_SHARES = 0.55, (0.25, 0.75)


class Rules(NamedTuple):
    """How much a contest asks of its winner."""

    rival_share: float  # a pose with less of the first one's likeness is no rival
    decisive: float  # the log odds by which the winner leads every rival
    confirmed: float  # the share of its own part that the photo must confirm, if it may be a sibling


SURE = Rules(0.4, 1.2, 0.24)
IN_DOUBT = Rules(0.25, 2.4, 0.36)  # a sighting that is only just significant is poorly seen, and so are its rivals


@dataclass(frozen=True)
class Outcome:
    """Attributes:
    odds: for each sighting, best first, its log odds against the best one of another label.
    answer: the winner and those tied with it; empty if the photo shows none of them.
    """

    odds: dict[Sighting, float]
    answer: list[Sighting]

    @classmethod
    def unopposed(cls, sighting: Sighting) -> "Outcome":
        """With no rival."""
        return cls({sighting: math.inf}, [sighting])


def foremost(leads: list[Lead]) -> list[Lead]:
    """Of leads in order of score, those that come near the best."""
    return [lead for lead in leads if lead.score >= LEAD_SHARE * leads[0].score]


class Contest:
    """Sets a significant sighting against its rivals. `known` are sightings that need not be made again."""

    def __init__(self, survey: Survey, first: Sighting, known: list[Sighting], plain: bool, rules: Rules) -> None:
        self.survey, self.first, self.rules = survey, first, rules
        self.known = {sighting.id: sighting for sighting in known if first.shares_place(sighting)}
        self.may_be_sibling = not plain and first.support.spread > SIBLING_SPREAD
        self.tried = {first.id}

    def decide(self) -> Outcome:
        """Compare the rivals where they differ. A tie may be the edge of a family, so then more are sought."""
        leads: list[Lead] = []
        for found in self.survey.rival_leads(self.first, RIVALS + 1):
            leads += found if self.may_be_sibling else foremost(found)
        field = [self.first, *self._rivals(leads, at_least=2 if self.may_be_sibling else 0)]
        if all(sighting.label == self.first.label for sighting in field):
            return Outcome.unopposed(self.first)

        line_up, winner = LineUp(self.first), self.first
        fresh = field[1:]
        while True:
            for sighting in fresh:
                winner = sighting if line_up.contrast(winner, sighting).odds < 0 else winner
            others = {rival: line_up.contrast(winner, rival) for rival in field if rival.label != winner.label}
            tied = [rival for rival, contrast in others.items() if contrast.odds < self.rules.decisive]
            if not tied or not {winner, *tied} & {*fresh} or len(field) >= LARGEST_FAMILY:
                break
            fresh = self._rivals(self.survey.further_kin(winner, frozenset(self.tried), FAMILY_STEP))
            field += fresh

        odds = {rival: -contrast.odds for rival, contrast in sorted(others.items(), key=lambda item: item[1].odds)}
        unconfirmed = (
            OWN_SHARES[0] < c.own < OWN_SHARES[1] and c.confirmed < self.rules.confirmed for c in others.values()
        )
        absent = self.may_be_sibling and winner.support.spread > SIBLING_SPREAD and any(unconfirmed)
        return Outcome({winner: -max(odds.values()), **odds}, [] if absent else [winner, *tied])

    def _rivals(self, leads: list[Lead], at_least: int = 0) -> list[Sighting]:
        """The serious sightings of new leads at this place, best first; or `at_least` this many, however weak."""
        new = {lead.reference_id: lead for lead in reversed(leads) if lead.reference_id not in self.tried}
        self.tried |= new.keys()
        found = [self.known[owner] for owner in new if owner in self.known]
        found += self.survey.sightings([lead for owner, lead in new.items() if owner not in self.known])
        here = sorted(filter(self.first.shares_place, found), key=lambda rival: (-rival.support.likeness, rival.id))
        serious = sum(rival.support.likeness >= self.rules.rival_share * self.first.support.likeness for rival in here)
        return here[: max(serious, at_least)]
