"""Verdicts as the results that callers get."""

import os
import weakref
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bitprint.errors import BitprintError
from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture, PictureLike, encode_jpeg, load
from bitprint.recognition.judge import Standing, Verdict
from bitprint.results import Match, Result
from bitprint.verify.planes import box_of, project, scaling

if TYPE_CHECKING:
    from bitprint.gallery.recognizer import Recognizer

# So that a notebook can show it, a result keeps its photo's path, or its file if small, or else a small copy.
KEPT_BYTES = 200_000
PREVIEW_SIDE = 400
NOTEBOOK_SIDE = 640


def result_of(verdict: Verdict) -> Result:
    """One place's verdict."""
    matches = tuple(map(_match_of, verdict.standings))
    if verdict.tied:
        return Result("match" if verdict.tied == 1 else "ambiguous", matches, verdict.tied)
    return Result("unknown", matches)


def illustrated(result: Result, photo: PictureLike, picture: Picture, gallery: "Recognizer") -> Result:
    """The result, able to draw itself. It keeps neither the gallery nor the photo's pixels alive."""
    source: Path | bytes
    if not result.tied:
        return result
    if isinstance(photo, str | os.PathLike):
        source = Path(photo).absolute()
    elif picture.data is not None and len(picture.data) <= KEPT_BYTES:
        source = picture.data
    else:
        source = encode_jpeg(picture.rgb(picture.size_within(PREVIEW_SIDE)), 80)
    size, owner = picture.size, weakref.ref(gallery)

    def illustrate(shown: Result) -> bytes | None:
        from bitprint.drawing import as_png, render

        try:
            kept = load(source)
            return as_png(render(kept.rgb(kept.size_within(NOTEBOOK_SIDE)), size, [shown], owner()))
        except BitprintError:  # the file has gone; the notebook shows the text instead
            return None

    return replace(result, _illustrate=illustrate)


def _match_of(standing: Standing) -> Match:
    sighting = standing.sighting
    reference, support = sighting.entry.reference, sighting.support
    unit = max(reference.size) / CANVAS
    homography = sighting.to_upright @ scaling(1 / unit)
    homography /= homography[2, 2]
    on_reference = sighting.entry.points.frames[support.reference, :2].astype(float) * unit
    corners = project(homography, box_of(*reference.size))
    arrays = corners, corners, homography, project(homography, on_reference), on_reference
    for array in arrays:
        array.flags.writeable = False
    certainty = standing.p_value, standing.margin, len(on_reference), sighting.mirrored
    return Match(reference.label, reference.id, reference.metadata, *certainty, *arrays)
