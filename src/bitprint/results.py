"""The frozen types that calls return.

They are also the one source of the JSON shapes: `as_json` writes their fields, and the server's OpenAPI document is
made from the same fields and docstrings.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

Status = Literal["match", "ambiguous", "unknown"]

# A field's metadata says how it goes into JSON. An array needs a shape, in which None stands for any length.
OMITTED = {"omitted": True}
OUTLINE = {"shape": (4, 2), "decimals": 2}
OUTLINES = {"shape": (None, 4, 2), "decimals": 2}
MATRIX = {"shape": (3, 3)}


class Twin(NamedTuple):
    """A reference under another label that looks like this one."""

    id: int
    label: str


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
        twins: look-alikes under other labels. They are looked for only when a reference is checked.
    """

    id: int
    label: str
    metadata: dict[str, Any] = field(hash=False)
    quality: int
    reasons: tuple[str, ...]
    size: tuple[int, int]
    twins: tuple[Twin, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return as_json(self)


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
        content_corners: (4, 2), the same for the reference without its blank margins.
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
    corners: np.ndarray = field(repr=False, metadata=OUTLINE)
    content_corners: np.ndarray = field(repr=False, metadata=OUTLINE)
    homography: np.ndarray = field(repr=False, metadata=MATRIX)
    points: np.ndarray = field(repr=False, metadata=OMITTED)
    reference_points: np.ndarray = field(repr=False, metadata=OMITTED)
    coverage: float = 1.0
    differences: np.ndarray = field(default_factory=lambda: np.empty((0, 4, 2)), repr=False, metadata=OUTLINES)

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, without the supporting points."""
        return as_json(self)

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
        return Result, tuple(getattr(self, column.name) for column in fields(self) if column.compare)


@dataclass(frozen=True)
class Summary:
    """What one photo shows.

    Attributes:
        status: "match" if any object was accepted; else "ambiguous" if any is undecided; else "unknown".
        matches: the accepted objects.
        ambiguous: for each undecided object, the labels that are tied.
        unlisted: for each object that shares a reference's design without being it, that reference.
        candidates: empty unless `top` is given. Then the best labels for each object, accepted or not: first for the
            matches, then for the ambiguous objects, then for the unlisted; or one list for a photo with none of those.
    """

    status: Status
    matches: tuple[Match, ...]
    ambiguous: tuple[tuple[Match, ...], ...]
    unlisted: tuple[Match, ...]
    candidates: tuple[tuple[Match, ...], ...]


def summarize(results: list[Result], top: int | None = None) -> dict[str, Any]:
    """One photo's results as the JSON values of a `Summary`, with up to `top` candidates for each object."""
    accepted, undecided = [one for one in results if one.best], [one for one in results if one.rivals]
    unlisted = [one for one in results if one.resembles]
    summary = Summary(
        status="match" if accepted else "ambiguous" if undecided else "unknown",
        matches=tuple(one.candidates[0] for one in accepted),
        ambiguous=tuple(one.rivals for one in undecided),
        unlisted=tuple(one.resembles for one in unlisted if one.resembles),
        candidates=tuple(one.candidates[:top] for one in accepted + undecided + unlisted or results) if top else (),
    )
    return as_json(summary)


def as_json(value: Any, decimals: int | None = None) -> Any:
    """A value of this module as dicts, lists and scalars. `decimals` rounds an array."""
    if is_dataclass(value):
        shown = [column for column in fields(value) if column.metadata != OMITTED]
        return {column.name: as_json(getattr(value, column.name), column.metadata.get("decimals")) for column in shown}
    if isinstance(value, np.ndarray):
        return (value if decimals is None else value.round(decimals)).tolist()
    if isinstance(value, tuple):
        return value._asdict() if hasattr(value, "_asdict") else [as_json(item) for item in value]
    return value
