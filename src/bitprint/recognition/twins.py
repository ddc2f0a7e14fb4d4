"""References under other labels that a photo of one could be taken for."""

from dataclasses import replace

from bitprint.features.keypoints import CANVAS
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.contest import SURE
from bitprint.recognition.survey import CLOSER, Survey
from bitprint.results import Reference, Twin
from bitprint.search import Lead
from bitprint.verify.clues import clues_of
from bitprint.verify.rivals import LineUp

POINTS = 250
LEADS = 8  # the most twins that are named
LEAD_SHARE = 0.15  # of the reference's score against itself
TWIN_AGREEMENT = 0.6  # the share of a twin's detail that the reference has too; cards with one frame have less
DUPLICATE_FACTOR, TWIN_FACTOR = (
    0.3,
    0.7,
)  # of the quality: the first is never named alone, the second needs a good photo


def with_twins(catalogue: Catalogue, reference: Reference) -> Reference:
    """Treat the reference's copy as a photo, and see which others claim it."""
    entries = catalogue.entries([reference.id])
    if not entries:
        return reference
    survey = Survey(entries[0].copy, catalogue)
    survey.look(CLOSER._replace(finest=0, points=POINTS))
    leads = survey.leads(LEADS + 1)
    others = [lead for lead in leads if lead.reference_id != reference.id and lead.score >= LEAD_SHARE * leads[0].score]
    rivals = [sighting for sighting in survey.sightings(others) if sighting.label != reference.label]
    twins = [sighting for sighting in rivals if clues_of(sighting, len(catalogue)).agreement >= TWIN_AGREEMENT]
    in_place = Lead(reference.id, 0, 0, 0, max(survey.picture.size) / CANVAS)
    itself = next(survey.sightings([in_place]), None) if twins else None
    if itself is None:
        return reference
    line_up = LineUp(itself)
    same = [line_up.contrast(itself, twin).odds < SURE.decisive for twin in twins]
    reasons = [
        f"a {'duplicate' if duplicate else 'twin'} of {twin.label} (id {twin.id})"
        for twin, duplicate in zip(twins, same, strict=True)
    ]
    return replace(
        reference,
        quality=round(reference.quality * (DUPLICATE_FACTOR if any(same) else TWIN_FACTOR)),
        reasons=(*reference.reasons, *reasons),
        twins=tuple(Twin(twin.id, twin.label) for twin in twins),
    )
