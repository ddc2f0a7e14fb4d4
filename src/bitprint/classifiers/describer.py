"""How a classifier turns a whole picture into a Description."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bitprint.classifiers.estimator import Estimator
from bitprint.classifiers.inputs import as_items
from bitprint.features import DETECTORS, Description, describe
from bitprint.matrices import Item, open_item
from bitprint.parallel import ordered_map
from bitprint.stats.inputs import check_choice, check_whole

NATIVE_COUNT = 200  # more points are weaker ones, which noise displaces
OPENCV_COUNT = 500  # as in the papers
AREA_PER_POINT = 200  # pixels: a picture shrunk this far has lost most of its noise and still fills the count
LONGEST_SIDE = 2048  # only a long strip is held back by this
MAX_COUNT = 10_000  # checking a match compares every pair of descriptors


@dataclass(repr=False, eq=False)
class Describer(Estimator):
    """Pictures to Descriptions, as a step of a Pipeline. Descriptions pass through.

    Attributes:
        detector: "native", "orb", "brisk" or "akaze".
        count: the most descriptors a picture; by default 200 for "native" and 500 for the others.
        side: the longer side, in pixels, at which a picture is described. By default "native" resizes it to
            200 pixels of area for each descriptor, and the others see it unchanged, up to 1024.
    """

    detector: str = "native"
    count: int | None = None
    side: int | None = None

    def fit(self, X: Iterable[Item], y: object = None) -> Self:
        """Check the settings; there is nothing to learn."""
        check_choice("detector", self.detector, DETECTORS)
        if self.count is not None:
            check_whole("count", self.count, high=MAX_COUNT)
        return self

    def transform(self, X: Iterable[Item]) -> list[Description]:
        """A Description for each picture, made on all cores."""
        return list(ordered_map(self, as_items(X)))

    def fit_transform(self, X: Iterable[Item], y: object = None) -> list[Description]:
        """`fit`, and then `transform`."""
        return self.fit(X).transform(X)

    def __call__(self, item: Item) -> Description:
        """The Description of one picture."""
        picture, native = open_item(item), self.detector == "native"
        if isinstance(picture, Description):
            return picture
        count, side = self.count or (NATIVE_COUNT if native else OPENCV_COUNT), self.side
        if native and side is None:
            side = min(LONGEST_SIDE, round(math.sqrt(count * AREA_PER_POINT) * max(picture.size) / picture.extent))
        return describe(picture, self.detector, count, side)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(), requires_fit=False)


def trimmed(description: Description, count: int, seed: int) -> Description:
    """At most `count` of the descriptors, drawn at random. The same description and seed give the same ones."""
    if len(description) <= count:
        return description
    return description.take(np.sort(np.random.default_rng(seed).permutation(len(description))[:count]))
