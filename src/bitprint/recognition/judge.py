"""From a survey's leads to verdicts: is anything there, and how surely?"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bitprint.recognition.contest import IN_DOUBT, SURE, Contest, Outcome, foremost
from bitprint.recognition.survey import CLOSER, FULL, Look, Survey
from bitprint.search import Lead
from bitprint.search.votes import KIN
from bitprint.verify.clues import Clues, clues_of
from bitprint.verify.sighting import Sighting
from bitprint.verify.significance import evidence_of, p_value

PLAIN_AGREEMENT = 0.65  # with this much of a reference confirmed, only a lead nearly as strong can be a rival
BEYOND_DOUBT, WIDE_MARGIN = 1e-4, 0.4  # a p-value and a margin that more points do not overturn
SOMETHING = 8  # a failed sighting this alike may be the frame of a reprint, whose large family cancels its own votes
NEAR_MISS, STEEP = 0.8, 0.45  # a p-value under the first, or a slant over the second, earns a second look
AGAIN_LEADS = 2  # followed after it
SURE_BELOW = 3e-5  # the p-value above which a contest is held under the stricter rules
MARGIN_SCALE = 8  # the margin is tanh(log odds / this)
DOUBTS, NO_BETTER = 3, 0.7  # after this many sightings fail at one place, the like of them is passed over


@dataclass(frozen=True)
class Standing:
    """A sighting, its p-value, and its margin over the best sighting of another label."""

    sighting: Sighting
    p_value: float
    margin: float


@dataclass(frozen=True)
class Verdict:
    """The standings at one place, best first and one for each label, and how many of them are the answer."""

    standings: list[Standing]
    tied: int = 0
    contested: bool = False  # something significant is there, even if it is none of the references
    obvious: bool = False  # most of the reference is confirmed, and nothing else has a lead worth following

    def settles(self, look: Look) -> bool:
        """Whether there is no call for another look after this one."""
        if look.points >= FULL.points:
            return self.tied > 0
        strong = self.tied == 1 and self.standings[0].margin > WIDE_MARGIN
        return self.obvious or strong


class Judge:
    """Weighs one survey's sightings. `trials` is 2 when the photo's mirror image is searched too."""

    def __init__(self, survey: Survey, alpha: float, trials: int = 1) -> None:
        self.survey, self.alpha, self.trials = survey, alpha, trials
        self._clues: dict[Sighting, Clues] = {}

    def first(self, look: Look) -> Verdict:
        """Take a look, and give the verdict on the best-supported object."""
        weighed: list[Standing] = []
        for sighting, others, alone in self.candidates(look):
            weighed.append(Standing(sighting, self.p_value(sighting), 0))
            obvious = alone and self._is_plain(sighting)
            # Before the full look, a contest is worth its cost only if its winner could settle the matter.
            decisive = look.points >= CLOSER.points and weighed[-1].p_value <= BEYOND_DOUBT
            if weighed[-1].p_value <= self.alpha and (obvious or decisive or look.points >= FULL.points):
                return self._verdict(sighting, others, obvious)
        return Verdict(_one_a_label(sorted(weighed, key=lambda standing: standing.p_value)))

    def candidates(self, look: Look) -> Iterator[tuple[Sighting, list[Sighting], bool]]:
        """Each sighting to weigh, in turn, with those made beside it and whether its lead stood alone."""
        self.survey.look(look)
        leads = foremost(self.survey.leads(look.leads + 1))
        alone = len(leads) == 1 and not self.survey.selection
        if look.points < CLOSER.points and not alone:
            return  # rivals, or several objects: the next look would have to decide anyway
        sightings = self._promising(look, leads[: look.leads])
        yield from ((sighting, sightings, alone) for sighting in sightings[: look.checks])
        if look.points < FULL.points:
            return
        if sightings and sightings[0].support.likeness >= SOMETHING:
            kin = self._promising(look, self.survey.leads(1, KIN))
            yield from ((found, sightings, False) for found in kin if found.id not in {s.id for s in self._clues})
        if near := [sighting for sighting in self._clues if self._is_near_miss(sighting)]:
            self.survey.look_again(min(near, key=self.p_value))
            sightings = self._promising(look, foremost(self.survey.leads(AGAIN_LEADS)))
            yield from ((sighting, sightings, False) for sighting in sightings[:1])

    def every(self, look: Look) -> Iterator[Verdict]:
        """A verdict on each object. The points vote again after each round, so all copies of a reference are found."""
        self.survey.look(look)
        followed: set[tuple[int, complex]] = set()
        taken: list[Sighting] = []
        doubted: list[Sighting] = []
        free = -1
        while free != (free := int(self.survey.free.sum())):
            leads = self.survey.leads(look.leads + len(followed))
            leads = [lead for lead in leads if (lead.reference_id, lead.target) not in followed][: look.leads]
            leads += [lead for lead in self.survey.leads(AGAIN_LEADS, KIN) if lead.score >= SOMETHING / 2]
            followed |= {(lead.reference_id, lead.target) for lead in leads}
            sightings = self._promising(look, leads)
            for sighting in sightings:
                as_good = (other for other in doubted if other.support.rarity > NO_BETTER * sighting.support.rarity)
                if any(map(sighting.shares_place, taken)) or sum(map(sighting.shares_place, as_good)) >= DOUBTS:
                    self.survey.free[sighting.support.photo] = False
                elif self.p_value(sighting) > self.alpha:
                    doubted.append(sighting)
                else:
                    if (verdict := self._verdict(sighting, sightings)).tied:
                        yield verdict
                    taken.append(sighting)
                    self.survey.account_for(sighting)

    def _promising(self, look: Look, leads: list[Lead]) -> list[Sighting]:
        """The leads' sightings whose pixels are worth comparing, best supported first."""
        sightings = self.survey.sightings([lead for lead in leads if lead.score >= look.faintest_lead])
        return sorted(
            (s for s in sightings if s.support.rarity >= look.faintest_rarity), key=lambda s: -s.support.rarity
        )

    def clues(self, sighting: Sighting) -> Clues:
        """Its measurements, made once."""
        if sighting not in self._clues:
            self._clues[sighting] = clues_of(sighting, len(self.survey.catalogue))
        return self._clues[sighting]

    def p_value(self, sighting: Sighting) -> float:
        """The chance of such evidence from an unrelated photo."""
        return min(1, self.trials * p_value(evidence_of(self.clues(sighting))))

    def _is_near_miss(self, sighting: Sighting) -> bool:
        return self.p_value(sighting) < NEAR_MISS or self.clues(sighting).slant > STEEP

    def _is_plain(self, sighting: Sighting) -> bool:
        return self.clues(sighting).agreement >= PLAIN_AGREEMENT

    def _verdict(self, first: Sighting, known: list[Sighting], obvious: bool = False) -> Verdict:
        """All the contestants share the p-value of the sighting that showed that something is there."""
        plain, chance, selection = self._is_plain(first), self.p_value(first), self.survey.selection
        rules = SURE if chance <= SURE_BELOW else IN_DOUBT
        outcome = Outcome.unopposed(first) if obvious else Contest(self.survey, first, known, plain, rules).decide()
        standings = _one_a_label(
            Standing(sighting, chance, max(math.tanh(odds / MARGIN_SCALE), 0))
            for sighting, odds in outcome.odds.items()
            if not selection or selection.admits(sighting.label, sighting.entry.reference.metadata)
        )
        return Verdict(standings, sum(standing.sighting in outcome.answer for standing in standings), True, obvious)


def _one_a_label(standings: Iterable[Standing]) -> list[Standing]:
    best: dict[str, Standing] = {}
    for standing in standings:
        best.setdefault(standing.sighting.label, standing)
    return list(best.values())
