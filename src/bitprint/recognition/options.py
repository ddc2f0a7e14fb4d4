"""What a caller asks about a photo."""

from dataclasses import dataclass

from bitprint.recognition.catalogue import Selection

ALPHA = 0.001


@dataclass(frozen=True)
class Options:
    """Attributes:
    alpha: the largest p-value that is accepted.
    mirror: whether to search the photo's mirror image too.
    selection: the references that may be the answer; None for all.
    unlisted: whether a search for every object also gives those that only resemble a reference.
    top: how many candidates each result should have, accepted or not.
    """

    alpha: float = ALPHA
    mirror: bool = False
    selection: Selection | None = None
    unlisted: bool = False
    top: int = 0
