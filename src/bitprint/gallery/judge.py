"""From a survey's leads to verdicts: is anything there, and which of the references that claim it is it?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from bitprint.gallery.survey import CLOSER, FULL, Look, Survey
from bitprint.search import Lead
from bitprint.verify.clues import Clues, clues_of
from bitprint.verify.rivals import LineUp
from bitprint.verify.sighting import Sighting
from bitprint.verify.significance import evidence_of, p_value

FAINTEST_LEAD = 0.25  # a lead scoring less has never been real
LEAD_SHARE = 0.2  # nor is one with under this share of the best one's score worth a pose, while that one stands
FAINTEST_RARITY = 1.7  # a pose with less support is not worth its pixels
PLAIN_AGREEMENT = 0.7  # with this much of a reference confirmed, only a lead nearly as strong can be a rival
BEYOND_DOUBT, WIDE_MARGIN = 1e-5, 0.5  # a p-value and a margin that more points do not overturn
RIVALS = 5  # compared at a time
RIVAL_SHARE = 0.3  # a rival has at least this share of the first sighting's likeness
LARGEST_FAMILY = 100  # tied references that are listed
DECISIVE = 1.8  # the log odds by which a winner leads every rival
# A sibling that is not in the gallery: this much of the winner is its own, and the photo confirms so little of that.
OWN_SHARE, CONFIRMED = 0.15, 0.2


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
    plain: bool = False  # a match so clear that another look would change nothing
    contested: bool = False  # something significant is there, even if it is none of the references

    def settles(self, look: Look) -> bool:
        """Whether there is no call for another look after this one."""
        if look.points >= FULL.points:
            return self.tied > 0
        strong = self.tied == 1 and self.standings[0].p_value < BEYOND_DOUBT and self.standings[0].margin > WIDE_MARGIN
        return self.plain or (strong and look.points >= CLOSER.points)


class Judge:
    """Weighs one survey's sightings. `trials` is 2 when the photo's mirror image is searched too."""

    def __init__(self, survey: Survey, alpha: float, trials: int = 1) -> None:
        self.survey, self.alpha, self.trials = survey, alpha, trials
        self._clues: dict[Sighting, Clues] = {}

    def first(self, look: Look) -> Verdict:
        """Take a look, and give the verdict on the best-supported object."""
        self.survey.look(look)
        found = self.survey.leads(look.leads + 1)
        sightings = self._promising([lead for lead in found[: look.leads] if lead.score >= LEAD_SHARE * found[0].score])
        for sighting in sightings[: look.checks]:
            if self.p_value(sighting) <= self.alpha:
                alone = not self.survey.selection and all(
                    lead.score < LEAD_SHARE * found[0].score for lead in found[1:]
                )
                return self._contest(sighting, sightings, alone)
        weighed = sorted((Standing(s, self.p_value(s), 0) for s in sightings[: look.checks]), key=lambda s: s.p_value)
        return Verdict(_one_a_label(weighed))

    def every(self, look: Look) -> Iterator[Verdict]:
        """A verdict on each object. The points vote again after each round, so all copies of a reference are found."""
        self.survey.look(look)
        taken: list[Sighting] = []
        doubted: list[Sighting] = []
        while sightings := self._promising(self.survey.leads(look.leads)):
            free = self.survey.free.sum()
            for sighting in sightings:
                if (
                    any(sighting.shares_place(other) for other in taken)
                    or sum(sighting.shares_place(other) for other in doubted) >= RIVALS
                ):
                    self.survey.free[sighting.support.photo] = False
                elif self.p_value(sighting) <= self.alpha:
                    verdict = self._contest(sighting, sightings, alone=False)
                    taken.append(sighting)
                    self.survey.account_for(sighting)
                    if verdict.tied:
                        yield verdict
                else:
                    doubted.append(sighting)
            if self.survey.free.sum() == free:
                return

    def clues(self, sighting: Sighting) -> Clues:
        """Its measurements, made once."""
        if sighting not in self._clues:
            self._clues[sighting] = clues_of(sighting, len(self.survey.catalogue))
        return self._clues[sighting]

    def p_value(self, sighting: Sighting) -> float:
        """The chance of such evidence from an unrelated photo."""
        return min(1, self.trials * p_value(evidence_of(self.clues(sighting)), len(self.survey.catalogue)))

    def _promising(self, leads: list[Lead]) -> list[Sighting]:
        sightings = self.survey.sightings([lead for lead in leads if lead.score >= FAINTEST_LEAD])
        return sorted((s for s in sightings if s.support.rarity >= FAINTEST_RARITY), key=lambda s: -s.support.rarity)

    def _contest(self, first: Sighting, known: list[Sighting], alone: bool) -> Verdict:
        """Set a significant sighting against the other references that claim its place."""
        plain = self.clues(first).agreement >= PLAIN_AGREEMENT
        field = [first]
        if not (alone and plain):
            leads = self.survey.leads_within(first.outline, RIVALS + 1)
            leads = [lead for lead in leads if not plain or lead.score >= LEAD_SHARE * leads[0].score]
            field += self._rivals(first, leads, known, field)
        if all(sighting.label == first.label for sighting in field):
            return self._verdict([first], [first], {first: math.inf}, plain)

        line_up = LineUp(first)
        while True:
            winner = first
            for sighting in field[1:]:
                winner = sighting if line_up.contrast(winner, sighting).odds < 0 else winner
            others = {s: line_up.contrast(winner, s) for s in field if s.label != winner.label}
            tied = [s for s, contrast in others.items() if contrast.odds < DECISIVE]
            if len(tied) < RIVALS - 1 or len(field) >= LARGEST_FAMILY:
                break
            ids = frozenset(sighting.entry.reference.id for sighting in field)
            more = self._rivals(first, self.survey.further_leads(first, ids, 4 * RIVALS), known, field)
            if all(abs(line_up.contrast(winner, sighting).odds) >= DECISIVE for sighting in more):
                break
            field += more
        odds = {winner: min(contrast.odds for contrast in others.values())} | {s: -c.odds for s, c in others.items()}
        absent = any(c.own > OWN_SHARE and c.confirmed < CONFIRMED for c in others.values())
        ranked = [winner, *sorted(others, key=lambda sighting: -odds[sighting])]
        return self._verdict(
            ranked, [] if absent else [winner, *tied], odds, plain and odds[winner] > 2 * DECISIVE, first
        )

    def _rivals(
        self, first: Sighting, leads: list[Lead], known: list[Sighting], field: list[Sighting]
    ) -> list[Sighting]:
        """Sightings of the leads that claim the same place, for references not yet in the field."""
        here = {s.entry.reference.id: s for s in known if first.shares_place(s)}
        wanted = {lead.reference_id: lead for lead in reversed(leads)}
        for sighting in field:
            wanted.pop(sighting.entry.reference.id, None)
        found = [here[owner] for owner in wanted if owner in here]
        found += self.survey.sightings([lead for owner, lead in wanted.items() if owner not in here])
        serious = (s for s in found if s.support.likeness >= RIVAL_SHARE * first.support.likeness)
        return sorted((s for s in serious if first.shares_place(s)), key=lambda s: -s.support.rarity)

    def _verdict(
        self,
        ranked: list[Sighting],
        answer: list[Sighting],
        odds: dict[Sighting, float],
        plain: bool,
        first: Sighting | None = None,
    ) -> Verdict:
        """Those in the answer explain the photo as well as the first sighting did, so they share its p-value."""
        selection, least = self.survey.selection, self.p_value(first or ranked[0])
        standings = [
            Standing(s, least if s in answer else max(least, self.p_value(s)), max(math.tanh(odds[s] / 8), 0))
            for s in ranked
            if not selection or selection.admits(s.label, s.entry.reference.metadata)
        ]
        standings = _one_a_label(standings)
        return Verdict(standings, sum(standing.sighting in answer for standing in standings), plain, contested=True)


def _one_a_label(standings: list[Standing]) -> list[Standing]:
    best: dict[str, Standing] = {}
    for standing in standings:
        best.setdefault(standing.sighting.label, standing)
    return list(best.values())
