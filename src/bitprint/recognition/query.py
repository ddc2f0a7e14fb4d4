"""The first two stages: describe a photo, and search the gallery for each of its points."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bitprint.features.descriptor import WORDS
from bitprint.features.keypoints import Keypoints
from bitprint.features.native import STEP, Pyramid
from bitprint.images import Picture
from bitprint.model import Model
from bitprint.model.passes import Pass
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.options import Options
from bitprint.search.scan import LENGTH
from bitprint.search.tags import distances_of
from bitprint.verify.entry import Entry

NO_POINTS = Keypoints(np.empty((0, WORDS), np.uint64), np.empty((0, 4), np.float32))


@dataclass(frozen=True)
class Query:
    """A photo, and what the passes so far have found of it. Each stage returns a new one.

    Attributes:
        pyramid: the photo's. It remembers which points it has given.
        points: from every pass so far.
        neighbours: (n, 16), their nearest descriptors in the whole gallery.
        selected: the same among the references that may be the answer.
        background: (n,), each point's distance to the bulk of the gallery.
        free: (n,) bool, the points that no object has accounted for.
        entries: the references that have been fetched, by id; None for one that has been removed.
    """

    picture: Picture
    catalogue: Catalogue
    options: Options
    pyramid: Pyramid
    points: Keypoints
    neighbours: np.ndarray
    selected: np.ndarray
    background: np.ndarray
    free: np.ndarray
    entries: dict[int, Entry | None] = field(default_factory=dict)

    @classmethod
    def of(cls, picture: Picture, catalogue: Catalogue, options: Options) -> Self:
        """With no points yet."""
        model, none = catalogue.model, np.empty((0, LENGTH), np.uint64)
        pyramid = Pyramid(picture, base_scale(picture, model), model, model.passes.decoded_share)
        return cls(
            picture, catalogue, options, pyramid, NO_POINTS, none, none, np.empty(0, np.int64), np.empty(0, bool)
        )

    @property
    def model(self) -> Model:
        """The catalogue's."""
        return self.catalogue.model

    def without(self, points: np.ndarray) -> Self:
        """With some points, given as indices or a mask, taken out of later votes."""
        free = self.free.copy()
        free[points] = False
        return replace(self, free=free)


def base_scale(picture: Picture, model: Model) -> float:
    """The scale of level 0 of a photo's pyramid."""
    return min(model.passes.base_extent_px / picture.extent, model.passes.longest_side_px / max(picture.size))


def extended(query: Query, effort: Pass) -> Query:
    """The query with the points that a pass adds, and their neighbours."""
    return search(query, describe(query, effort), effort.probes)


def describe(query: Query, effort: Pass) -> Keypoints:
    """The points that a pass adds."""
    passes, picture, scale = query.model.passes, query.picture, query.pyramid.scale
    # Decoding costs much the same at any reduction, so one decode serves the next passes too.
    shared = passes.deep if picture.extent > passes.large_extent_px else passes.full
    picture.decoded(passes.decoded_share * scale * STEP ** -min(shared.finest_level, effort.finest_level))
    finest = max(effort.finest_level, min(0, math.ceil(math.log(scale / effort.most_enlargement, STEP))))
    count = round(effort.points * passes.points_kept ** (finest - effort.finest_level))
    points = query.pyramid.describe(count, finest, effort.most_levels)
    if not effort.slanted_points:
        return points
    slanted_scale = passes.slanted_share * scale * STEP**-finest
    squashed = Pyramid(picture, slanted_scale, query.model, passes.decoded_share, passes.slanted_squash)
    return points.joined(squashed.describe(effort.slanted_points, 0, passes.slanted_levels))


def search(query: Query, fresh: Keypoints, probes: int) -> Query:
    """The query with more points, and their neighbours."""
    catalogue, selection = query.catalogue, query.options.selection
    neighbours = selected = np.concatenate([query.neighbours, catalogue.neighbours(fresh.words, probes)])
    if selection:
        selected = np.concatenate([query.selected, catalogue.neighbours(fresh.words, probes, selection)])
    background = np.minimum(distances_of(neighbours[:, -1]), query.model.votes.farthest_background_bits)
    found = query.points.joined(fresh), neighbours, selected, background, np.ones(len(neighbours), bool)
    return Query(query.picture, catalogue, query.options, query.pyramid, *found, query.entries)
