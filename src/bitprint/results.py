"""The frozen types that calls return."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

Status = Literal["match", "ambiguous", "unknown"]


@dataclass(frozen=True)
class Reference:
    """One picture in a gallery.

    Attributes:
        id: never reused within its gallery.
        label: shared by all views of one thing.
        metadata: the caller's own JSON values.
        quality: 0 to 100, how well the picture can be expected to be recognised.
        reasons: what lowered the quality, in words.
        size: (width, height) of the upright original.
        twins: (id, label) of references under other labels that look like it. Only `Gallery.check` looks for them.
    """

    id: int
    label: str
    metadata: dict[str, Any] = field(hash=False)
    quality: int
    reasons: tuple[str, ...]
    size: tuple[int, int]
    twins: tuple[tuple[int, str], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        twins = [{"id": twin, "label": label} for twin, label in self.twins]
        return {**vars(self), "reasons": list(self.reasons), "size": list(self.size), "twins": twins}


@dataclass(frozen=True)
class Skipped:
    """An input that could not be used. The reason is one line that names it."""

    source: str
    reason: str


@dataclass(frozen=True)
class AddReport:
    """What a bulk add did.

    Attributes:
        added: new references.
        skipped: inputs that failed.
        unchanged: references that were there already.
        updated: references that followed a renamed file, or were given other metadata.
        removed: references whose files were changed or deleted; only a sync removes any.
    """

    added: list[Reference] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unchanged: list[Reference] = field(default_factory=list)
    updated: list[Reference] = field(default_factory=list)
    removed: list[Reference] = field(default_factory=list)

    def __str__(self) -> str:
        pictures, labels = len(self.added), len({reference.label for reference in self.added})
        others = {name: len(getattr(self, name)) for name in ("unchanged", "updated", "removed", "skipped")}
        added = f"added {pictures:,} picture{'s' * (pictures != 1)} under {labels:,} label{'s' * (labels != 1)}"
        return "; ".join([added, *(f"{count:,} {name}" for name, count in others.items() if count)])

    def __repr__(self) -> str:
        return f"<AddReport: {self}>"


@dataclass(frozen=True, eq=False)
class Match:
    """A reference seen in a photo. Coordinates are (x, y) in the upright pictures at their original sizes.

    Attributes:
        label, reference_id, metadata: the reference's.
        p_value: the chance that a picture unrelated to every reference gives evidence this strong.
        margin: 0 to 1, how far the photo favours this label over the best other one; 1 when there is none.
        inliers: how many places support the match.
        mirrored: whether the photo shows the reference flipped.
        corners: (4, 2), where the reference's top-left, top-right, bottom-right and bottom-left corners are.
        homography: (3, 3), from the reference to the photo.
        points: (inliers, 2), the supporting places in the photo.
        reference_points: (inliers, 2), the same places in the reference.
        coverage: the share of the reference that lies within the photo, 0 to 1.
        differences: (n, 4, 2), outlines in the photo of the places where it differs from the reference.
    """

    label: str
    reference_id: int
    metadata: dict[str, Any]
    p_value: float
    margin: float
    inliers: int
    mirrored: bool
    corners: np.ndarray = field(repr=False)
    homography: np.ndarray = field(repr=False)
    points: np.ndarray = field(repr=False)
    reference_points: np.ndarray = field(repr=False)
    coverage: float = 1.0
    differences: np.ndarray = field(default_factory=lambda: np.empty((0, 4, 2)), repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, without the supporting points."""
        plain = {column.name: getattr(self, column.name) for column in fields(self) if column.repr}
        outlines = {name: getattr(self, name).round(2).tolist() for name in ("corners", "differences")}
        return {**plain, **outlines, "homography": self.homography.tolist()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Match) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.reference_id, self.p_value))


@dataclass(frozen=True)
class Result:
    """What a photo, or one region of it, shows.

    Attributes:
        status: "match"; "ambiguous" when the photo cannot tell some labels apart; or "unknown".
        candidates: the Matches that were weighed, best first, one for each label.
        tied: how many of the first candidates are the answer: 1, more when ambiguous, 0 when unknown.
        error: why the photo could not be read. Only `Gallery.recognize_many` reports a failure this way.
        resembles: when unknown, the Match whose design the object shares without being it, or None.
    """

    status: Status
    candidates: tuple[Match, ...] = ()
    tied: int = 0
    error: str | None = None
    resembles: Match | None = None
    _illustrate: Callable[["Result"], bytes | None] | None = field(default=None, repr=False, compare=False)

    @property
    def best(self) -> Match | None:
        """The match, or None when the picture is unknown or ambiguous."""
        return self.candidates[0] if self.status == "match" else None

    @property
    def rivals(self) -> tuple[Match, ...]:
        """The candidates that the photo cannot tell apart; empty unless ambiguous."""
        return self.candidates[: self.tied] if self.status == "ambiguous" else ()

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        return self._illustrate(self) if self._illustrate else None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Result, (self.status, self.candidates, self.tied, self.error, self.resembles)


def summarize(results: list[Result]) -> dict[str, Any]:
    """One photo's results as JSON values: its status, the accepted matches, and the rivals of each undecided object."""
    matches = [result.best.to_dict() for result in results if result.best]
    ambiguous = [[rival.to_dict() for rival in result.rivals] for result in results if result.rivals]
    status = "match" if matches else "ambiguous" if ambiguous else "unknown"
    return {"status": status, "matches": matches, "ambiguous": ambiguous}
