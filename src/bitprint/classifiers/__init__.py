"""The papers' classifiers, as scikit-learn estimators that take pictures or Descriptions."""

from typing import Any

from bitprint.classifiers.base import Classifier, Ranking
from bitprint.classifiers.describer import Describer
from bitprint.classifiers.models import CriterionClassifier, LikelihoodClassifier
from bitprint.classifiers.profiles import BlockHistogramClassifier, ProfileClassifier, RowProfileClassifier
from bitprint.classifiers.votes import CentreClassifier, VotingClassifier
from bitprint.errors import ArgumentError
from bitprint.stats.inputs import check_choice

__all__ = [
    "METHODS",
    "BlockHistogramClassifier",
    "CentreClassifier",
    "Classifier",
    "CriterionClassifier",
    "Describer",
    "LikelihoodClassifier",
    "ProfileClassifier",
    "Ranking",
    "RowProfileClassifier",
    "VotingClassifier",
    "make_classifier",
]

METHODS: dict[str, type[Classifier]] = {
    "profile": ProfileClassifier,
    "rows": RowProfileClassifier,
    "blocks": BlockHistogramClassifier,
    "centre": CentreClassifier,
    "criterion": CriterionClassifier,
    "likelihood": LikelihoodClassifier,
    "voting": VotingClassifier,
}


def make_classifier(method: str, /, paper: bool = False, **settings: Any) -> Classifier:
    """The classifier that the command calls `method`; with `paper`, starting from its paper's settings."""
    check_choice("method", method, tuple(METHODS))
    kind = METHODS[method]
    if unknown := sorted(set(settings) - set(known := kind().get_params())):
        raise ArgumentError(f"the {method} method has no setting {unknown[0]}; it has {', '.join(known)}")
    return kind.paper(**settings) if paper else kind(**settings)
