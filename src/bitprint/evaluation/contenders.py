"""Whatever is evaluated, behind one interface: a classifier of the papers, anyone's estimator, or `recognize`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone

from bitprint.classifiers import Classifier, ProfileClassifier
from bitprint.errors import FeaturelessError
from bitprint.features import Description
from bitprint.matrices import Item, open_item

Extractor: TypeAlias = Callable[[np.ndarray], Any]

WORKING_SIDE = 1024  # larger pictures are shrunk to this before they are distorted or given to an extractor


@dataclass(frozen=True)
class Answer:
    """A label or None, and the distance to every label, nearest first, if the method has distances."""

    label: Any
    distances: dict[Any, float]


# A judge answers for one query, given as it came and as the contender describes it.
Judge: TypeAlias = Callable[[Item, Description], Answer]


def working_pixels(item: Item, colour: bool = True) -> np.ndarray | Description:
    """A picture's pixels, RGB or grey, at no more than WORKING_SIDE. A Description stays as it is."""
    opened = open_item(item)
    if isinstance(opened, Description):
        return opened
    return (opened.rgb if colour else opened.grey)(opened.size_within(WORKING_SIDE))


class Contender:
    """A method under test.

    Attributes:
        profile: the classifier whose levels are studied beside it, on the same queries.
        colour: whether it looks at colour.
        threads: how many may call it at once; None for one a core.
        uses_description: whether it answers from `describe`, whose time then counts as its own.
    """

    uses_description = False

    def __init__(self) -> None:
        self.profile, self.colour = ProfileClassifier(), True
        self.threads: int | None = None

    def describe(self, item: Item) -> Description:
        """The Description on which the papers' tables are made."""
        return self.profile.describe(item)

    def parameters(self) -> dict[str, Any]:
        """The method's own settings, for the record."""
        return {}

    @contextmanager
    def fitted(
        self, items: Sequence[Item], descriptions: Sequence[Description], labels: Sequence[Any]
    ) -> Iterator[Judge]:
        """A judge among these references."""
        raise NotImplementedError


class PaperMethod(Contender):
    """One of `bitprint.classifiers`. An extractor, if there is one, gives a Description or a matrix of bits."""

    uses_description = True

    def __init__(self, classifier: Classifier, extractor: Extractor | None) -> None:
        super().__init__()
        self.classifier, self.extractor = clone(classifier), extractor
        self.colour, self.threads = extractor is not None, 1 if extractor else None
        shared = {name: value for name, value in classifier.get_params().items() if name in Classifier().get_params()}
        profile = classifier if isinstance(classifier, ProfileClassifier) else ProfileClassifier(**shared)
        self.profile = clone(profile).set_params(reject=False)

    def describe(self, item: Item) -> Description:
        if self.extractor is None:
            return super().describe(item)
        pixels = working_pixels(item)
        bits = pixels if isinstance(pixels, Description) else self.extractor(pixels)
        return bits if isinstance(bits, Description) else Description.from_bits(bits)

    def parameters(self) -> dict[str, Any]:
        return self.classifier.get_params()

    @contextmanager
    def fitted(
        self, items: Sequence[Item], descriptions: Sequence[Description], labels: Sequence[Any]
    ) -> Iterator[Judge]:
        needs_pixels = self.classifier.reject and self.extractor is None  # to calibrate on distorted copies
        classifier = clone(self.classifier).fit(items if needs_pixels else descriptions, labels)

        def judge(_: Item, description: Description) -> Answer:
            ranking = classifier.rank(description)
            return Answer(ranking.label, dict(zip(ranking.labels, ranking.distances, strict=True)))

        yield judge


class Estimator(Contender):
    """Anything with `fit` and `predict`. It is given lists of RGB arrays, or of what the extractor makes of them."""

    def __init__(self, estimator: Any, extractor: Extractor | None) -> None:
        super().__init__()
        self.estimator, self.extractor, self.threads = estimator, extractor, 1

    def parameters(self) -> dict[str, Any]:
        return self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}

    @contextmanager
    def fitted(
        self, items: Sequence[Item], descriptions: Sequence[Description], labels: Sequence[Any]
    ) -> Iterator[Judge]:
        estimator = clone(self.estimator, safe=False)
        estimator.fit([self._features(item) for item in items], list(labels))

        def judge(item: Item, _: Description) -> Answer:
            label = estimator.predict([self._features(item)])[0]
            return Answer(label.item() if isinstance(label, np.generic) else label, {})

        yield judge

    def _features(self, item: Item) -> Any:
        pixels = working_pixels(item)
        return pixels if self.extractor is None or isinstance(pixels, Description) else self.extractor(pixels)


class Recognition(Contender):
    """`Gallery.recognize`, at its defaults."""

    @contextmanager
    def fitted(
        self, items: Sequence[Item], descriptions: Sequence[Description], labels: Sequence[Any]
    ) -> Iterator[Judge]:
        from bitprint.gallery import Gallery

        by_name = {str(label): label for label in labels}

        def judge(item: Any, _: Description) -> Answer:
            best = gallery.recognize(item, channels="rgb").best
            return Answer(by_name[best.label] if best else None, {})

        with Gallery() as gallery:
            pictures: Any = items
            if not gallery.add_many(pictures, labels=list(map(str, labels))).added:
                raise FeaturelessError("no reference of a group has enough detail to be recognised")
            yield judge
