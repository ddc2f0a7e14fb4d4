"""How a reference is described: at one working size, trimmed to its content, and in further views if it is artwork."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.features.artwork import Layout, layout_of, not_ground
from bitprint.features.keypoints import CANVAS, Keypoints
from bitprint.features.native import Pyramid
from bitprint.images import Picture, fit_size, load, resize
from bitprint.model import Model
from bitprint.model.settings import References


class Described(NamedTuple):
    """A reference's points, on its canvas. The index takes the first `indexed` of them."""

    points: Keypoints
    indexed: int
    plain: bool = False  # whether it is plain artwork

    def to_bytes(self) -> bytes:
        """As a gallery stores them."""
        return self.points.to_bytes(self.indexed, self.plain)


def working_scale(size: tuple[float, float], extent: float, tuned: References) -> float:
    """The scale that brings content of a size to an extent, within the limits on enlarging and on strips."""
    own = math.sqrt(size[0] * size[1])
    largest = max(min(tuned.small_extent_px, tuned.icon_enlargement * own), tuned.enlargement * own)
    return min(min(extent, largest) / own, tuned.longest_side_px * max(1, extent / tuned.extent_px) / max(size))


def describe_reference(picture: Picture, model: Model, detail: bool = False) -> Described:
    """With `detail`, a large picture is described more finely."""
    tuned = model.references
    usual = working_scale(picture.size, tuned.extent_px, tuned)
    zoom = working_scale(picture.size, tuned.extent_px * tuned.detail_zoom, tuned) / usual if detail else 1
    grey, count = picture.grey(fit_size(picture.size, min(usual, 1))), round(tuned.points * zoom**2)
    layout = layout_of(grey, model.artwork)
    if layout.ground is None:
        points = _best_first(Pyramid(picture, usual * zoom, model), count).scaled(CANVAS / max(picture.size))
        return Described(points, round(tuned.indexed_share * count))

    extent: float
    if layout.plain and not detail and _count_marks(grey, layout.ground, model) < tuned.many_marks:
        extent, count, further_count, share = tuned.plain_extent_px, tuned.plain_points, tuned.plain_view_points, 1.0
    else:
        extent, further_count, share = tuned.extent_px * zoom, tuned.view_points, tuned.indexed_share
    views = list(_views(picture, layout, model, extent, count, further_count))
    indexed = [points.take(slice(round(share * wanted))) for points, wanted in views]
    others = [points.take(slice(round(share * wanted), None)) for points, wanted in views]
    return Described(reduce(Keypoints.joined, indexed + others), sum(map(len, indexed)), layout.plain)


def _views(
    picture: Picture, layout: Layout, model: Model, extent: float, count: int, further_count: int
) -> Iterator[tuple[Keypoints, int]]:
    """The points of each view, best first, and how many were sought. The first view is the content as it is."""
    tuned, to_canvas = model.references, CANVAS / max(picture.size)
    left, top, right, bottom = (np.array(layout.content) * (picture.size * 2)).tolist()
    fine, coarse = (working_scale((right - left, bottom - top), to, tuned) for to in (extent, tuned.view_extent_px))
    grey = picture.grey(fit_size(picture.size, min(fine, 1)))
    step = max(picture.size) / max(grey.shape)
    x, y = int(left / step), int(top / step)
    content = grey[y : math.ceil(bottom / step), x : math.ceil(right / step)]
    margin = round(tuned.margin_share * math.sqrt(content.size))
    padded = cv2.copyMakeBorder(content, *[margin] * 4, cv2.BORDER_CONSTANT, value=layout.ground)
    further = [(view, coarse, further_count) for view in _further_views(padded, layout, model)]
    for view, scale, wanted in [(padded, fine, count), *further]:
        down, across = np.divide(padded.shape, view.shape)
        homography = np.array([[across, 0, x - margin], [0, down, y - margin], [0, 0, 1 / (step * to_canvas)]])
        found = _best_first(Pyramid(load(view), scale * step, model), wanted)
        yield found.carried(homography, (picture.size[0] * to_canvas, picture.size[1] * to_canvas)), wanted


def _best_first(pyramid: Pyramid, count: int) -> Keypoints:
    """In an order in which any first part has its share of each level."""
    patches = pyramid.measure(count)
    ranks = np.concatenate([np.empty(0), *((np.arange(taken) + 0.5) / max(taken, 1) for taken in patches.counts)])
    return patches.keypoints(pyramid.model).take(np.argsort(ranks, kind="stable"))


def _count_marks(grey: np.ndarray, ground: int, model: Model) -> int:
    """How many separate marks lie on the ground: a logo has a few, and text has many."""
    return cv2.connectedComponents(not_ground(grey, ground, model.artwork.mark_levels))[0] - 1


def _further_views(grey: np.ndarray, layout: Layout, model: Model) -> Iterator[np.ndarray]:
    """As photos also show it. Plain artwork is seen negative, in one ink and at a slant; a pack on white at a slant."""
    tuned, (height, width) = model.references, grey.shape
    assert layout.ground is not None
    if layout.plain:
        yield ~grey
    if layout.plain or layout.ground >= model.artwork.white_levels:
        yield resize(grey, (max(1, round(width * tuned.slant_share)), height))
        yield resize(grey, (width, max(1, round(height * tuned.slant_share))))
    if layout.plain:
        marks = cv2.absdiff(grey, np.full_like(grey, layout.ground))
        silhouette = cv2.convertScaleAbs(marks, alpha=tuned.silhouette_gain * 255 / max(int(marks.max()), 1))
        change = cv2.absdiff(silhouette, cv2.normalize(marks, None, 0, 255, cv2.NORM_MINMAX))
        if change.mean() > tuned.new_silhouette_share * silhouette.mean():
            yield from (silhouette, ~silhouette)
