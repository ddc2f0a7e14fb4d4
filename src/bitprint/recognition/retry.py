"""A second attempt when a pass has named nothing. A slant hides most of an object's points from the first."""

import math

import numpy as np

from bitprint.features.gradients import PATCH
from bitprint.features.keypoints import OCTAVE, Keypoints
from bitprint.features.native import STEP, Pyramid
from bitprint.images import fit_size, load
from bitprint.model import Model
from bitprint.model.passes import Pass
from bitprint.recognition.query import Query, search
from bitprint.recognition.stages import align, leading, vote
from bitprint.verify.alignment import Alignment
from bitprint.verify.chance import Hypothesis
from bitprint.verify.frames import Frame
from bitprint.verify.planes import local_zoom, scaling, shift


def retry(query: Query, failed: list[Hypothesis], effort: Pass) -> tuple[Query, list[Alignment]]:
    """The query with the points of the nearest miss, straightened, and the alignments that are now worth a test."""
    tuned, alignments = query.model.retry, []
    if failed and failed[0].alignment.inliers.likeness >= tuned.family_likeness:
        tried = {hypothesis.alignment.id for hypothesis in failed}
        family = [found for found in vote(query, 1, query.model.votes.family) if found.reference_id not in tried]
        alignments += align(query, family, effort)
    near = [one for one in failed if one.p_value < tuned.near_miss_p_value or one.appearance.slant > tuned.steep_slant]
    if near:
        nearest = min(near, key=lambda hypothesis: hypothesis.p_value).alignment
        query = search(query, straightened_points(nearest, query.model), tuned.probes)
        alignments += align(query, leading(query, vote(query, tuned.candidates)), effort)[:1]
    return query, alignments


def straightened_points(alignment: Alignment, model: Model) -> Keypoints:
    """Points found in the object as if it were seen head on, with their frames as they lie in the photo."""
    tuned, (low, high) = model.retry, alignment.entry.points_box()[::2]
    margin = tuned.margin_share * math.sqrt(np.prod(high - low))
    width, height = (high - low + 2 * margin).tolist()
    # Start from the reference's own finest level, so that the two pyramids fall in step.
    zoom = PATCH / 2 ** float(alignment.entry.points.frames[:, OCTAVE].min())
    sharpest = tuned.most_enlargement * local_zoom(alignment.homography, *((low + high) / 2).tolist())
    while (extent := zoom * math.sqrt(width * height)) > tuned.largest_extent_px or (
        zoom > sharpest and extent > tuned.smallest_extent_px
    ):
        zoom /= STEP
    frame = Frame(fit_size((round(width), round(height)), zoom), shift(*(low - margin)) @ scaling(1 / zoom))
    pixels = frame.pixels(alignment.photo, alignment.homography, model.overlay)
    found = Pyramid(load(pixels), 1, model).describe(tuned.points)
    return found.carried(alignment.homography @ frame.to_canvas, alignment.photo.size)
