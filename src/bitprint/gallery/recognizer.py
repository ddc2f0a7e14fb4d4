"""Recognition, from a picture to results, over any catalogue."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from bitprint.errors import ArgumentError, PictureError
from bitprint.gallery.jobs import checked_many
from bitprint.images import Channels, Picture, PictureLike, load
from bitprint.images.picture import Mirrored
from bitprint.parallel import ordered_map
from bitprint.recognition.answers import illustrated, result_of
from bitprint.recognition.catalogue import Catalogue, Selection
from bitprint.recognition.judge import Judge, Verdict
from bitprint.recognition.survey import Survey, looks_for
from bitprint.results import Result
from bitprint.storage.references import checked_label

ALPHA = 0.001
MIRROR_HANDICAP = 0.75  # a symmetrical design is reported as it is, unless its mirror image is this much better


@dataclass(frozen=True)
class Question:
    """A query's options, checked."""

    alpha: float
    mirror: bool
    selection: Selection | None
    everything: bool
    channels: Channels

    @classmethod
    def of(
        cls,
        alpha: float = ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        where: Mapping[str, Any] | None = None,
        everything: bool = False,
        channels: Channels = None,
    ) -> "Question":
        """From the arguments of `recognize`."""
        if not (isinstance(alpha, Real) and 0 < alpha < 1):
            raise ArgumentError(f"alpha must be between 0 and 1, not {alpha!r}")
        if where is not None and not isinstance(where, Mapping):
            raise ArgumentError(f"where must map metadata keys to values, not {where!r}")
        names = [labels] if isinstance(labels, str) else labels
        wanted = None if names is None else frozenset(map(checked_label, checked_many(names, "labels")))
        selection = Selection(wanted, dict(where or {})) if wanted is not None or where else None
        return cls(float(alpha), mirror, selection, everything, channels)

    def judges(self, picture: Picture, catalogue: Catalogue) -> list[Judge]:
        """One for the photo and, if asked, one for its mirror image."""
        sides = [picture, Mirrored(picture)] if self.mirror else [picture]
        return [Judge(Survey(side, catalogue, self.selection), self.alpha, len(sides)) for side in sides]


class Recognizer(ABC):
    """What a gallery answers, in this process or spread over a cluster."""

    @abstractmethod
    def catalogue(self) -> Catalogue:
        """The references as they are now."""

    @abstractmethod
    def picture(self, id: int) -> bytes:
        """The reduced copy of a reference, as a JPEG file."""

    def recognize(
        self,
        photo: PictureLike,
        alpha: float = ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        channels: Channels = None,
        where: Mapping[str, Any] | None = None,
    ) -> Result:
        """Which reference the photo shows most plainly, if any.

        Args:
            photo: a path, bytes, a file object, a Pillow image or an array.
            alpha: accept a match when its p-value is at most this. Lower is stricter.
            mirror: also look for flipped copies, at twice the cost.
            labels: answer only with these.
            channels: "rgb" or "bgr" for a colour array. Without it, colour decides only what both orders agree on.
            where: answer only with references whose metadata has all these values.
        """
        picture = load(photo, channels)
        return illustrated(self._first(picture, Question.of(alpha, mirror, labels, where)), photo, picture, self)

    def recognize_all(
        self,
        photo: PictureLike,
        alpha: float = ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        channels: Channels = None,
        where: Mapping[str, Any] | None = None,
    ) -> list[Result]:
        """A match or an ambiguous result for each object, best supported first. The arguments are `recognize`'s."""
        question, picture = Question.of(alpha, mirror, labels, where), load(photo, channels)
        return [illustrated(result, photo, picture, self) for result in self._every(picture, question)]

    def recognize_many(
        self,
        photos: Iterable[PictureLike],
        alpha: float = ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        channels: Channels = None,
        where: Mapping[str, Any] | None = None,
        workers: int | None = None,
    ) -> Iterator[Result]:
        """`recognize` for each photo, in order, on all cores or on `workers`, reading only a few photos ahead.

        A photo that cannot be read gives an "unknown" result whose `error` says why, and the rest go on.
        """
        question = Question.of(alpha, mirror, labels, where, channels=channels)
        return ordered_map(lambda photo: self.answer(photo, question)[0], checked_many(photos, "photos"), workers)

    def answer(self, photo: PictureLike, question: Question) -> list[Result]:
        """One photo of a batch. If it cannot be read, the one result carries the error."""
        try:
            picture = load(photo, question.channels)
            return self._every(picture, question) if question.everything else [self._first(picture, question)]
        except PictureError as error:
            return [Result("unknown", error=str(error))]

    def _first(self, picture: Picture, question: Question) -> Result:
        """Look quickly; describe, search and judge in more detail only while there is doubt."""
        judges, best = question.judges(picture, self.catalogue()), Verdict([])
        for look in looks_for(picture, everything=False):
            verdict = max((judge.first(look) for judge in judges), key=_merit)
            best = best if best.contested and not verdict.contested else verdict
            if best.settles(look):
                break
        return result_of(best)

    def _every(self, picture: Picture, question: Question) -> list[Result]:
        """Look once, at full resolution, and keep the best verdict on each place."""
        (look,) = looks_for(picture, everything=True)
        verdicts = [verdict for judge in question.judges(picture, self.catalogue()) for verdict in judge.every(look)]
        kept: list[Verdict] = []
        for verdict in sorted(verdicts, key=_merit, reverse=True):
            if not any(verdict.standings[0].sighting.shares_place(other.standings[0].sighting) for other in kept):
                kept.append(verdict)
        return [result_of(verdict) for verdict in kept]


def _merit(verdict: Verdict) -> tuple[bool, float]:
    if not verdict.standings:
        return False, 0
    sighting = verdict.standings[0].sighting
    return verdict.tied > 0, sighting.support.likeness * (MIRROR_HANDICAP if sighting.mirrored else 1)
