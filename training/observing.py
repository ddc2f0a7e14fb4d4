"""Runs recognition's own stages on a photo, and records what the two questions would be given."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.features.keypoints import CANVAS
from bitprint.images import Picture
from bitprint.model import Model
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.options import Options
from bitprint.recognition.passes import exhaustive_pass, may_hold_icons, passes_for
from bitprint.recognition.query import Query, extended
from bitprint.recognition.retry import retry
from bitprint.recognition.stages import align, best_alignments, check_chance, vote
from bitprint.verify.alignment import Alignment
from bitprint.verify.cells import cells_of
from bitprint.verify.chance import Hypothesis
from bitprint.verify.planes import project, scaling, shift
from bitprint.verify.sampling import BLOCK

USUAL_PASSES = 3  # that every photo can get
UNKNOWN = -1  # a block's label where nobody knows whether it differs


class Tested(NamedTuple):
    """For the test for chance: an alignment's measurements, whether it is a true one, and how much it counts."""

    measurements: tuple[float, ...]
    true: bool
    weight: float = 1


class Compared(NamedTuple):
    """For the comparison.

    Attributes:
        values, summary: as in `Cells`, with the values as 127ths in int8.
        places: (rows, columns, 2) int8: for each block, whether it is changed and whether it differs, or UNKNOWN.
        same: whether the photo shows the reference's item.
        kind: where the example came from, for weighing and reports.
    """

    values: np.ndarray
    summary: np.ndarray
    places: np.ndarray
    same: bool
    kind: str


def hypotheses(picture: Picture, catalogue: Catalogue, passes: int | None = USUAL_PASSES) -> Iterator[Hypothesis]:
    """Every alignment that `recognize` might test, in its first few passes or, with None, in all."""
    query = Query.of(picture, catalogue, Options())
    for effort in islice(passes_for(picture, catalogue.model), passes):
        query = extended(query, effort)
        tested = list(check_chance(query, best_alignments(query, effort)))
        yield from tested
        if effort.retries:
            yield from check_chance(*retry(query, tested, effort))


def dense_hypotheses(picture: Picture, catalogue: Catalogue) -> Iterator[Hypothesis]:
    """The first alignments that `recognize_all` tests. Its pass has many more points, and so more chance inliers."""
    effort = exhaustive_pass(picture, catalogue.model, may_hold_icons(picture, catalogue))
    query = extended(Query.of(picture, catalogue, Options()), effort)
    return check_chance(query, align(query, vote(query, effort.candidates), effort)[: 2 * effort.tested])


def until_clear(found: Iterable[Hypothesis], model: Model) -> Iterator[Hypothesis]:
    """Up to the first that would end the search."""
    for hypothesis in found:
        yield hypothesis
        if (
            hypothesis.appearance.agreement >= model.overlay.clear_agreement_share
            and hypothesis.alignment.inliers.rarity > 8
        ):
            return


def tested(hypothesis: Hypothesis, true: bool, weight: float = 1) -> Tested:
    return Tested(hypothesis.appearance + hypothesis.support, true, weight)


def compared(
    hypothesis: Hypothesis, same: bool, kind: str, model: Model, masks: list[np.ndarray] | None = None
) -> Compared:
    """`masks` are of the reference's shape: where the item is changed, and where it differs in any way."""
    cells = cells_of(hypothesis.overlay, hypothesis.appearance, model)
    places = np.full((*cells.values.shape[:2], 2), UNKNOWN, np.int8)
    if same:
        places[..., 0] = 0
    for k, mask in enumerate(masks or ()):
        to_mask = shift(-0.5, -0.5) @ scaling(max(mask.shape) / CANVAS) @ cells.frame.to_canvas @ shift(0.5, 0.5)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        in_frame = cv2.warpAffine(mask.astype(np.float32), to_mask[:2], cells.frame.size, flags=flags)
        share = cv2.resize(in_frame, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)
        beside = cv2.dilate(share, np.ones((3, 3), np.uint8)) > 0.02
        places[..., k] = np.where(share > 0.12, 1, np.where(beside, UNKNOWN, 0))
    return Compared(np.rint(cells.values * 127).astype(np.int8), cells.summary, places, same, kind)


def is_in_place(alignment: Alignment, source: np.ndarray) -> bool:
    """Whether most of the inliers lie where a simulated photo's `source` map, in shares of the picture, puts them."""
    on_canvas = alignment.entry.points.frames[alignment.inliers.reference, :2]
    in_photo = project(alignment.homography, on_canvas) / alignment.photo.size * source.shape[1::-1]
    x, y = in_photo.clip(0, np.subtract(source.shape[1::-1], 1)).astype(int).T
    miss = np.linalg.norm(source[y, x] * alignment.entry.canvas - on_canvas, axis=1)
    return bool(alignment.inliers.weights @ (miss < 0.04 * CANVAS) > 0.6 * alignment.inliers.likeness)
