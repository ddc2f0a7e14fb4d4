"""How a reference is described: at one working size, trimmed to its content, and in further views if it is artwork."""

import math
from collections.abc import Iterator
from functools import reduce

import cv2
import numpy as np

from bitprint.features.artwork import Layout, layout_of, not_ground
from bitprint.features.keypoints import CANVAS, Keypoints
from bitprint.features.native import Pyramid
from bitprint.images import Picture, fit_size, load, resize
from bitprint.model import Model
from bitprint.model.settings import References


def working_scale(size: tuple[float, float], extent: float, tuned: References) -> float:
    """The scale that brings content of a size to an extent, within the limits on enlarging and on strips."""
    own = math.sqrt(size[0] * size[1])
    largest = max(min(tuned.small_extent_px, tuned.icon_enlargement * own), tuned.enlargement * own)
    return min(min(extent, largest) / own, tuned.longest_side_px * max(1, extent / tuned.extent_px) / max(size))


def describe_reference(picture: Picture, model: Model, detail: bool = False) -> Keypoints:
    """A reference's points, on its canvas. With `detail`, a large picture is described more finely."""
    tuned, to_canvas = model.references, CANVAS / max(picture.size)
    usual = working_scale(picture.size, tuned.extent_px, tuned)
    zoom = working_scale(picture.size, tuned.extent_px * tuned.detail_zoom, tuned) / usual if detail else 1
    grey, count = picture.grey(fit_size(picture.size, min(usual, 1))), round(tuned.points * zoom**2)
    layout = layout_of(grey, model.artwork)
    if layout.ground is None:
        return Keypoints.of(Pyramid(picture, usual * zoom, model).describe(count), to_canvas)

    left, top, right, bottom = (np.array(layout.content) * (picture.size * 2)).tolist()
    simple = layout.plain and not detail and _count_marks(grey, layout.ground, model) < tuned.many_marks
    scale = working_scale(
        (right - left, bottom - top), tuned.plain_extent_px if simple else tuned.extent_px * zoom, tuned
    )
    grey = picture.grey(fit_size(picture.size, min(scale, 1)))
    step = max(picture.size) / max(grey.shape)
    x, y = int(left / step), int(top / step)
    content = grey[y : math.ceil(bottom / step), x : math.ceil(right / step)]
    margin = round(tuned.margin_share * math.sqrt(content.size))
    padded = cv2.copyMakeBorder(content, *[margin] * 4, cv2.BORDER_CONSTANT, value=layout.ground)

    def described(view: np.ndarray, scale: float, count: int) -> Keypoints:
        down, across = np.divide(padded.shape, view.shape)
        homography = np.array([[across, 0, x - margin], [0, down, y - margin], [0, 0, 1 / (step * to_canvas)]])
        found = Keypoints.of(Pyramid(load(view), scale * step, model).describe(count))
        return found.carried(homography, (picture.size[0] * to_canvas, picture.size[1] * to_canvas))

    coarse = working_scale((right - left, bottom - top), tuned.view_extent_px, tuned)
    views = [described(view, coarse, tuned.view_points) for view in _further_views(padded, layout, model)]
    return reduce(Keypoints.joined, views, described(padded, scale, tuned.plain_points if simple else count))


def _count_marks(grey: np.ndarray, ground: int, model: Model) -> int:
    """How many separate marks lie on the ground: a logo has a few, and text has many."""
    return cv2.connectedComponents(not_ground(grey, ground, 4 * model.artwork.ground_tolerance_levels))[0] - 1


def _further_views(grey: np.ndarray, layout: Layout, model: Model) -> Iterator[np.ndarray]:
    """Artwork as photos also show it: light on dark, in one ink, and at a slant. Only what stands on white has them."""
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
        if (
            cv2.absdiff(silhouette, cv2.normalize(marks, None, 0, 255, cv2.NORM_MINMAX)).mean()
            > 0.2 * silhouette.mean()
        ):
            yield from (silhouette, ~silhouette)
