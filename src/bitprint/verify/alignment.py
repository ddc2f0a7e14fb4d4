"""One reference at one place in a photo."""

from dataclasses import dataclass

import numpy as np

from bitprint.images import Picture
from bitprint.images.picture import Mirrored
from bitprint.verify.entry import Entry
from bitprint.verify.inliers import Inliers
from bitprint.verify.planes import overlap, scaling, shift


@dataclass(frozen=True, eq=False)
class Alignment:
    """Attributes:
    homography: from the reference's canvas to the photo, with a positive denominator over the inliers.
    outline: (4, 2), where the box of the reference's points lies in the photo.
    """

    photo: Picture
    entry: Entry
    homography: np.ndarray
    outline: np.ndarray
    inliers: Inliers

    @property
    def id(self) -> int:
        """The reference's."""
        return self.entry.reference.id

    @property
    def label(self) -> str:
        """The reference's."""
        return self.entry.reference.label

    @property
    def mirrored(self) -> bool:
        """Whether `photo` is the mirror image of the caller's."""
        return isinstance(self.photo, Mirrored)

    @property
    def to_upright(self) -> np.ndarray:
        """The homography from the canvas to the caller's photo."""
        return shift(self.photo.size[0], 0) @ scaling(-1, 1) @ self.homography if self.mirrored else self.homography

    def overlap(self, other: "Alignment") -> float:
        """The share of the smaller of the two outlines that lies in the other."""
        if self.mirrored == other.mirrored:
            return overlap(self.outline, other.outline)
        return overlap(self.outline, other.outline * (-1, 1) + (self.photo.size[0], 0))
