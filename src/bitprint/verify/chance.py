"""The first question: could a photo that shows no reference align this well with one?

A small network turns the measurements into evidence: the log odds that the alignment is no chance one. A look-alike's
alignment is no chance either; telling it from the item is the second question. A doubtful alignment is asked that
question at once, and the answer moves its evidence a little.

A photo that shows no reference still yields chance alignments, from any reference and in any pass. The model's null
records how often the best of them reaches each level of evidence, down to a p-value of 0.01. Beyond that, the p-value
falls by a factor of e for each unit of evidence, as the tail of a log likelihood ratio must at least. Inliers are
weighed against the gallery's own descriptors, and its size is among the measurements, so one null serves all sizes.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from bitprint.jit import dense
from bitprint.model import Model
from bitprint.model.settings import Null
from bitprint.verify.alignment import Alignment
from bitprint.verify.comparison import Comparison, compare
from bitprint.verify.measurements import Appearance, Support, appearance_of, support_of
from bitprint.verify.overlay import Overlay, overlay_of


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """An alignment that has been tested for chance. It has a `comparison` if the test needed one."""

    alignment: Alignment
    overlay: Overlay
    appearance: Appearance
    support: Support
    p_value: float
    comparison: Comparison | None


def hypothesis_of(alignment: Alignment, references: int, trials: int, model: Model) -> Hypothesis:
    """Test an alignment in a gallery of so many references. `trials` is 2 when the mirror image is searched too."""
    overlay = overlay_of(alignment.photo, alignment.entry, alignment.homography, model)
    appearance, support = appearance_of(overlay, model), support_of(alignment, references, model)
    evidence = dense.run(model.evidence, np.array([appearance + support], np.float32)).item()
    tuned, comparison = model.closer_look, None
    if tuned.smallest_p_value < p_value(evidence, model.null) < tuned.largest_p_value:
        comparison = compare(overlay, appearance, model)
        # The comparison blurs the photo to match an icon, and lines of text then look like stripes.
        is_icon = math.prod(alignment.entry.reference.size) <= model.passes.icon_extent_px**2
        evidence += min(max(comparison.log_odds, -tuned.most_loss), 0 if is_icon else tuned.most_gain)
    chance = min(1, trials * p_value(evidence, model.null))
    return Hypothesis(alignment, overlay, appearance, support, chance, comparison)


def p_value(evidence: float, null: Null) -> float:
    """The chance that the best alignment of a photo that shows no reference has this much evidence."""
    levels, p_values = null
    if evidence < levels[0]:
        return 1.0
    if (k := bisect_right(levels, evidence)) == len(levels):
        return p_values[-1] * math.exp(-min(evidence - levels[-1], 600))
    share = (evidence - levels[k - 1]) / (levels[k] - levels[k - 1])
    return p_values[k - 1] * (p_values[k] / p_values[k - 1]) ** share
