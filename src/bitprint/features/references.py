"""How a reference is described: at one working size, trimmed to its content, and in further views if it is artwork."""

import math
from collections.abc import Iterator
from functools import reduce

import cv2
import numpy as np

from bitprint.features.artwork import Layout, layout_of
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
    layout, count = (
        layout_of(picture.grey(fit_size(picture.size, min(usual, 1))), model.artwork),
        tuned.points * zoom**2,
    )
    if layout.ground is None:
        return Keypoints.of(Pyramid(picture, usual * zoom, model).describe(round(count)), to_canvas)

    left, top, right, bottom = (np.array(layout.content) * (picture.size * 2)).tolist()
    extent = tuned.plain_extent_px if layout.plain and not detail else tuned.extent_px * zoom
    scale = working_scale((right - left, bottom - top), extent, tuned)
    grey = picture.grey(fit_size(picture.size, min(scale, 1)))
    step = max(picture.size) / max(grey.shape)
    x, y = int(left / step), int(top / step)
    content = grey[y : math.ceil(bottom / step), x : math.ceil(right / step)]
    margin = round(tuned.margin_share * math.sqrt(content.size))
    padded = cv2.copyMakeBorder(content, *[margin] * 4, cv2.BORDER_CONSTANT, value=layout.ground)
    views, canvas = [], (picture.size[0] * to_canvas, picture.size[1] * to_canvas)
    for number, view in enumerate(_views(padded, layout, model)):
        spare = round(count) - sum(map(len, views))
        wanted = min(spare, round(count / 2 if layout.plain else count) if not number else tuned.view_points)
        if wanted > 0:
            found = Keypoints.of(Pyramid(load(view), scale * step, model).describe(wanted))
            down, across = np.divide(padded.shape, view.shape)
            to_grey = np.array([[across, 0, x - margin], [0, down, y - margin], [0, 0, 1 / (step * to_canvas)]])
            views.append(found.carried(to_grey, canvas))
    return reduce(Keypoints.joined, views)


def _views(grey: np.ndarray, layout: Layout, model: Model) -> Iterator[np.ndarray]:
    """Artwork as it is, and then as photos also show it, the likeliest first."""
    yield grey
    if layout.plain:
        yield ~grey
    (height, width), share = grey.shape, model.references.slant_share
    yield resize(grey, (max(1, round(width * share)), height))
    yield resize(grey, (width, max(1, round(height * share))))
