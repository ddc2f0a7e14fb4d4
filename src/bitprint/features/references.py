"""How a reference is described: at one working size, trimmed to its content, and as a negative too if it is plain."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import cv2
import numpy as np

from bitprint.features.artwork import content_box, ground_of, is_plain, thumbnail_of
from bitprint.features.description import Description
from bitprint.features.keypoints import CANVAS, Keypoints
from bitprint.features.native import describe_native
from bitprint.images import Picture, fit_size, load

POINTS = 480  # at 40 bytes each, the index stays under 20 kB a reference
EXTENT = 400  # a reference is described at the area of a square this wide
PLAIN_EXTENT = 200  # plain artwork has nothing finer to show, and is mostly seen small
LONGEST_SIDE = 1200  # a strip is described at this length at most
ENLARGEMENT = 1.42  # a small reference is enlarged by this; any more, and the finest level would hold only blur
SMALL_EXTENT = 200  # but an icon to this
MARGIN = 0.15  # of the content's extent: the ground left, or added, around it


def working_scale(size: tuple[float, float], extent: int = EXTENT) -> float:
    """The scale at which content of a size is described."""
    own = math.sqrt(size[0] * size[1])
    return min(min(extent, max(SMALL_EXTENT, ENLARGEMENT * own)) / own, LONGEST_SIDE / max(size))


def describe_reference(picture: Picture) -> tuple[Keypoints, float]:
    """A reference's points, on its canvas, and their median gradient energy."""
    scale = working_scale(picture.size)
    grey = picture.grey(fit_size(picture.size, min(scale, 1)))
    thumbnail = thumbnail_of(grey)
    ground = ground_of(thumbnail)
    if ground is not None and (box := content_box(grey, ground))[2]:
        content = np.array(box) * max(picture.size) / max(grey.shape)
        views = list(_describe_artwork(picture, content, ground, is_plain(thumbnail)))
    else:
        views = [describe_native(picture, POINTS, scale)]
    points = reduce(Keypoints.joined, (Keypoints.of(view, CANVAS / max(picture.size)) for view in views))
    energy = np.sort(np.asarray(views[0].strengths))
    return points, float(energy[len(energy) // 2]) if len(energy) else 0


def _describe_artwork(picture: Picture, box: np.ndarray, ground: int, plain: bool) -> Iterator[Description]:
    """Describe the content at (x, y, width, height) with a margin of its ground; if plain, its negative as well."""
    x, y, width, height = box.tolist()
    grey = picture.grey(fit_size(picture.size, min(working_scale((width, height)), 1)))
    zoom = max(grey.shape) / max(picture.size)
    left, top, right, bottom = (
        int(zoom * x),
        int(zoom * y),
        math.ceil(zoom * (x + width)),
        math.ceil(zoom * (y + height)),
    )
    content = grey[top:bottom, left:right]
    margin = round(MARGIN * math.sqrt(content.size))
    padded = cv2.copyMakeBorder(content, *[margin] * 4, cv2.BORDER_CONSTANT, value=ground)
    views = [padded, ~padded] if plain else [padded]
    scale = working_scale((width, height), PLAIN_EXTENT if plain else EXTENT) / zoom
    for view in views:
        found = describe_native(load(view), POINTS // len(views), scale)
        assert found.points is not None and found.scales is not None
        points = (found.points + np.array([left - margin + 0.5, top - margin + 0.5], np.float32)) / zoom
        on_picture = ((points > 0) & (points < picture.size)).all(1)
        yield replace(found, points=points - 0.5, scales=found.scales / zoom).take(on_picture)
