"""What the classifiers share: describing, ranking by label, and the answer "none of these"."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from bitprint.classifiers import rejection
from bitprint.classifiers.describer import MAX_COUNT, Describer, trimmed
from bitprint.classifiers.estimator import Estimator
from bitprint.classifiers.inputs import as_items, as_labels, read_references
from bitprint.errors import ArgumentError, BitprintError
from bitprint.features import Description
from bitprint.images import Picture
from bitprint.matrices import Item, open_item
from bitprint.parallel import ordered_map
from bitprint.recognition.pairs import as_reference, locate
from bitprint.recognition.preparing import Prepared
from bitprint.stats.inputs import TIE, check_choice, check_whole, comparable

CALIBRATION_REFERENCES = 8  # the threshold is a median over these; more cost time and move it little
COPY_SIDES = {
    True: 512,
    False: 1024,
}  # pixels for the native detector (True) and the others, as large as they need
RIVALS = 3  # a look-alike is among the next few, if anywhere


@dataclass(frozen=True)
class Ranking:
    """One picture's answer, and the labels in order of distance.

    Attributes:
        label: the nearest label, or None for "none of these".
        labels: nearest first. Equals keep the order in which they were fitted.
        distances: to each of those labels' nearest view.
        tied: whether another label is exactly as near as the first.
        descriptors: how many the picture gave. Under about 30, the distances are mostly sampling noise.
    """

    label: Any
    labels: tuple[Any, ...]
    distances: tuple[float, ...]
    tied: bool
    descriptors: int


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(Estimator):
    """Names the reference nearest to a whole picture. A subclass says what is kept of each, and what "near" means.

    Attributes:
        detector, count, side: how pictures are described; see `Describer`.
        trim: cut every description at random to the size of the smallest reference's, as the papers assume.
        reject: answer None for a picture that shows no reference. Otherwise the nearest is always named.
        seed: for trimming and calibration.
    """

    PAPER: ClassVar[Mapping[str, Any]] = {"detector": "orb", "count": 500}

    detector: str = "native"
    count: int | None = None
    side: int | None = None
    trim: bool = False
    reject: bool = False
    seed: int = 0

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The classifier with its paper's detector and count, and trimming; `settings` add to those or replace them."""
        return cls(**{**cls.PAPER, "trim": True, **settings})

    def fit(self, X: Iterable[Item], y: Any = None, on_error: Callable[[BitprintError], object] | None = None) -> Self:
        """Learn the references X, pictures or Descriptions, with labels y (by default 0, 1, ...).

        Several references may share a label. One that is unreadable or blank raises its error or, if `on_error`
        is given, is left out after a call to it.
        """
        items = as_items(X)
        labels = as_labels(y, len(items))
        check_whole("seed", self.seed, low=0)
        for name in {"trim", "reject", "weighted", "whiten", "competitive"} & set(vars(self)):
            check_choice(name, getattr(self, name), (True, False, None))  # the text "no" would count as true
        self.describer_ = self._describer(items)
        usable = read_references(items, self.describer_, on_error)
        self.trimmed_to_ = min(map(len, usable.values())) if self.trim else None
        self.references_ = [self._trimmed(description) for description in usable.values()]
        self.classes_, self._codes = np.unique(labels[list(usable)], return_inverse=True)
        self._views = int(np.bincount(self._codes).max())
        self._learn(self.references_)
        self._pictures = list(ordered_map(_prepared, [items[at] for at in usable])) if self.reject else []
        self.threshold_ = self._calibrate([items[at] for at in usable]) if self.reject else None
        return self

    def describe(self, item: Item) -> Description:
        """A picture as this classifier sees it; before `fit`, as it would see a reference."""
        if not hasattr(self, "references_"):
            return self._describer([])(item)
        return self._trimmed(self.describer_(item))

    def rank(self, item: Item, top: int | None = None) -> Ranking:
        """The answer for one picture, with the `top` nearest labels (default: all). A blank picture has none."""
        self._check_fitted()
        item = open_item(item)
        query = self._query(item)
        if top is not None:
            check_whole("top", top)
        if not len(query):
            return Ranking(None, (), (), False, 0)
        wanted = len(self.classes_) if top is None else max(top, 2 if self.threshold_ is None else 1 + RIVALS)
        rows, distances = self._nearest(query, (wanted - 1) * self._views + 1)
        firsts = np.sort(np.unique(self._codes[rows], return_index=True)[1])
        rows, distances = rows[firsts], distances[firsts]
        labels = self.classes_[self._codes[rows]].tolist()
        named = self._names(labels[0], distances[0])
        if named and self.threshold_ is not None:
            named = self._shows(item, query, rows[: 1 + RIVALS], self.threshold_)
        tied = len(rows) > 1 and bool(distances[1] - distances[0] <= TIE)
        return Ranking(
            labels[0] if named else None, tuple(labels[:top]), tuple(distances[:top].tolist()), tied, len(query)
        )

    def predict(self, X: Iterable[Item]) -> np.ndarray:
        """The label of each picture, on all cores. None stands for "none of these", and for a blank picture."""
        self._check_fitted()
        labels = list(ordered_map(lambda item: self.rank(item, top=1).label, as_items(X)))
        return np.array(labels, object if None in labels else self.classes_.dtype)

    def distances(self, X: Iterable[Item]) -> np.ndarray:
        """(pictures, labels), columns as in `classes_`: the distance to each label's nearest view; inf if blank."""
        self._check_fitted()
        items = as_items(X)
        table = np.full((len(items), len(self.classes_)), np.inf)

        def fill(row: int) -> None:
            if len(query := self._query(items[row])):
                np.minimum.at(table[row], self._codes, self._measure(query))

        list(ordered_map(fill, range(len(items)), 1 if len(items) == 1 else None))
        return table

    def score(self, X: Iterable[Item], y: Any, sample_weight: Any = None) -> float:
        """The share of right answers. In y, None marks a picture that shows no reference."""
        answers = self.predict(X).astype(object)
        if len(truth := list(y)) != len(answers) or not truth:
            raise ArgumentError(f"there are {len(answers)} pictures to score and {len(truth)} labels")
        return float(np.average([a == b for a, b in zip(answers, truth, strict=True)], weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _learn(self, references: Sequence[Description]) -> None:
        """Keep what `_measure` needs."""
        raise NotImplementedError

    def _measure(self, query: Description) -> np.ndarray:
        """The distance to each reference."""
        raise NotImplementedError

    def _names(self, label: Any, distance: float) -> bool:
        """Whether the method's own rule allows an answer at this distance."""
        return True

    def _shows(self, item: Item, query: Description, rows: np.ndarray, threshold: float) -> bool:
        """Whether the query shows the first of some references: as `recognize` judges, if both sides have pixels."""
        if isinstance(item, Picture) and (prepared := self._pictures[rows[0]]):
            return locate(prepared, item) is not None
        nearest, *rivals = (self.references_[row] for row in rows)
        return rejection.accepts(nearest, query, rivals, threshold)

    def _nearest(self, query: Description, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the `count` nearest references and their distances, nearest first."""
        distances = self._measure(query)
        rows = np.arange(len(distances))
        if count < len(rows):
            rows = rows[distances <= np.partition(distances, count)[count] + TIE]
        rows = rows[np.argsort(np.round(distances[rows] / TIE), kind="stable")[:count]]
        return rows, distances[rows]

    def _describer(self, references: Sequence[Item]) -> Describer:
        """Pictures are described like the references that came as Descriptions, as far as those show how."""
        given = [item for item in references if isinstance(item, Description) and item.detector and len(item)]
        detector = str(given[0].detector) if given else self.detector
        count = min(MAX_COUNT, max(map(len, given))) if given and self.count is None else self.count
        return Describer(detector, count, self.side).fit([])

    def _calibrate(self, items: Sequence[Item]) -> float:
        sample = []
        for row in np.random.default_rng(self.seed).permutation(len(items))[:CALIBRATION_REFERENCES]:
            item, side = open_item(items[row]), self.side or COPY_SIDES[self.describer_.detector == "native"]
            sample.append(
                (self.references_[row], None if isinstance(item, Description) else item.grey(item.size_within(side)))
            )
        return rejection.calibrate(sample, self.describe, self.seed)

    def _trimmed(self, description: Description) -> Description:
        return description if self.trimmed_to_ is None else trimmed(description, self.trimmed_to_, self.seed)

    def _query(self, item: Item) -> Description:
        self._check_fitted()
        query = self.describe(item)
        if query.detector and not self.references_[0].detector:
            raise ArgumentError("the references are matrices of bits, so a query must be one too, not a picture")
        return comparable(self.references_[0], query, least=0)[1]

    def _check_fitted(self) -> None:
        if not hasattr(self, "threshold_"):
            from bitprint.classifiers.unfitted import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} has no references yet: call fit first")


def _prepared(item: Item) -> Prepared | None:
    opened = open_item(item)
    return as_reference(opened) if isinstance(opened, Picture) else None
