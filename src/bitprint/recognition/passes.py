"""Which passes a photo gets."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from bitprint.features.native import STEP
from bitprint.images import Picture
from bitprint.model import Model
from bitprint.model.passes import Pass, Passes
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.query import base_scale


def passes_for(picture: Picture, model: Model) -> Iterator[Pass]:
    """With rising effort, for finding the plainest object."""
    passes = model.passes
    yield from (passes.quick, passes.closer, passes.full)
    if picture.extent > passes.large_extent_px:
        yield passes.deep
    if picture.extent < passes.small_extent_px:
        yield passes.enlarged
    elif _is_paper(picture, model):
        yield passes.page


def finest_scale(picture: Picture, model: Model) -> float:
    """The largest share of its size at which a picture is ever described."""
    return base_scale(picture, model) * STEP**-model.passes.finest_level


def exhaustive_pass(picture: Picture, model: Model, icons: bool) -> Pass:
    """The one pass that finds every object: at the photo's own resolution, or enlarged if it may hold icons."""
    passes, deep = model.passes, model.passes.deep
    zoom = passes.icon_enlargement if icons else 1
    own_level = round(math.log(passes.base_extent_px / (zoom * picture.extent), STEP))
    finest = max(min(own_level, deep.finest_level), passes.finest_level)
    return deep._replace(
        finest_level=finest,
        points=round(deep.points * passes.points_growth ** (deep.finest_level - finest)),
        candidates=passes.candidates_a_round,
        most_enlargement=zoom * deep.most_enlargement,
    )


def may_hold_icons(picture: Picture, catalogue: Catalogue) -> bool:
    """Whether it is large, and either a screen or a scan, or to be searched for very small references."""
    passes = catalogue.model.passes
    large = picture.extent >= passes.screen_extent_px
    return large and (catalogue.smallest_extent <= passes.icon_extent_px or _is_screen(picture, passes))


def _is_screen(picture: Picture, passes: Passes) -> bool:
    """Whether much of it is even, in any colour, as a camera's pictures are not."""
    grey = picture.grey(picture.size_within(256))
    steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return bool(np.count_nonzero(steps <= passes.screen_flat_levels) >= passes.screen_flat_share * grey.size)


def _is_paper(picture: Picture, model: Model) -> bool:
    """Whether much of it is white. A page of close print is, although little of it is even."""
    pixels = picture.decoded(model.passes.base_extent_px / picture.extent)[::8, ::8, 1]
    return bool(np.count_nonzero(pixels >= model.artwork.white_levels) >= model.passes.paper_share * pixels.size)
