"""Which passes a photo gets."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from bitprint.features.native import STEP
from bitprint.images import Picture
from bitprint.model.passes import Pass
from bitprint.recognition.catalogue import Catalogue


def passes_for(picture: Picture, catalogue: Catalogue) -> Iterator[Pass]:
    """With rising effort, for finding the plainest object."""
    passes = catalogue.model.passes
    yield from (passes.quick, passes.closer, passes.full)
    if picture.extent > passes.large_extent_px:
        yield passes.deep
    elif picture.extent < passes.small_extent_px:
        yield passes.enlarged


def passes_for_pages(picture: Picture, catalogue: Catalogue) -> Iterator[Pass]:
    """One more pass if the picture is mostly white paper."""
    model = catalogue.model
    if picture.extent >= model.passes.small_extent_px:
        pixels = picture.decoded(model.passes.base_extent_px / picture.extent)[::8, ::8, 1]
        if np.count_nonzero(pixels >= model.artwork.white_levels) >= model.passes.paper_share * pixels.size:
            yield model.passes.page


def exhaustive_pass(picture: Picture, catalogue: Catalogue) -> Pass:
    """The one pass that finds every object: at the photo's own resolution, or enlarged where icons may be."""
    passes, deep = catalogue.model.passes, catalogue.model.passes.deep
    zoom = passes.icon_enlargement if may_hold_icons(picture, catalogue) else 1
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
    if picture.extent < passes.screen_extent_px:
        return False
    grey = picture.grey(picture.size_within(256))
    steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    flat = np.count_nonzero(steps <= passes.screen_flat_levels) >= passes.screen_flat_share * grey.size
    return bool(flat) or catalogue.smallest_extent <= passes.icon_extent_px
