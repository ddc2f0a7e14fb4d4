"""What a search for duplicates gives."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bitprint.images import Channels, PictureLike
from bitprint.outputs import Output
from bitprint.results import OUTLINE, Skipped, as_json

Relation = Literal["identical", "copy", "part"]

REVIEW = Output("a page of duplicates", b"<title>bitprint duplicates")


@dataclass(frozen=True)
class Pair:
    """Two pictures, one of which shows the other.

    Attributes:
        container, contained: their names. Of two whole copies, the better one is the container.
        relation: "identical" for the same bytes or pixels; "copy" for the whole picture at any size or turn; "part"
            for a crop and its source, or for a picture and the layout that reuses it.
        share: how much of the container's area the contained picture takes, 0 to 1.
        mirrored: whether one is flipped against the other.
        corners: (4, 2), where the contained picture's corners are in the container, clockwise from its top left.
    """

    container: str
    contained: str
    relation: Relation
    share: float
    mirrored: bool
    corners: np.ndarray = field(repr=False, compare=False, metadata=OUTLINE)


@dataclass(frozen=True)
class Group:
    """Pictures that pairs connect.

    Attributes:
        files: their names, the best copy first. A picture that has no name is "#N", its position in the input.
        pairs: enough of them to connect the group.
        pictures: the inputs themselves, in the order of `files`.
        channels: the order of their colours, if they are arrays.
    """

    files: tuple[str, ...]
    pairs: tuple[Pair, ...]
    pictures: tuple[PictureLike, ...] = field(repr=False, compare=False)
    channels: Channels = field(default=None, repr=False)

    @property
    def best(self) -> str:
        """The copy with the most detail, and of those the one that shows the most."""
        return self.files[0]

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return {"files": list(self.files), "best": self.best, "pairs": as_json(self.pairs)}


class Duplicates(list[Group]):
    """The groups, in the order of the input.

    Attributes:
        skipped: the inputs that could not be read, or that are too plain to be compared except as identical files.
    """

    def __init__(self, groups: Iterable[Group] = (), skipped: Iterable[Skipped] = ()) -> None:
        super().__init__(groups)
        self.skipped = list(skipped)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Save one page, which needs no other file, to review the groups by eye."""
        from bitprint.duplication.review import page

        REVIEW.write_text(path, page(self))
