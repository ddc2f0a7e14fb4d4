"""The calls that ask a gallery about photos."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from bitprint.errors import ArgumentError, PictureError
from bitprint.gallery.illustration import illustrated
from bitprint.gallery.jobs import checked_many
from bitprint.images import Channels, PictureLike, load
from bitprint.parallel import ordered_map
from bitprint.recognition import pipeline
from bitprint.recognition.catalogue import Catalogue, Selection
from bitprint.recognition.options import ALPHA, Options
from bitprint.results import Result
from bitprint.storage.references import checked_label

MOST_CANDIDATES = 100


@dataclass(frozen=True)
class Question(Options):
    """A call's options, checked, with whether it asks for every object and how to read a colour array."""

    everything: bool = False
    channels: Channels = None

    @classmethod
    def of(
        cls,
        alpha: float = ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        where: Mapping[str, Any] | None = None,
        everything: bool = False,
        channels: Channels = None,
        unlisted: bool = False,
        top: int | None = None,
    ) -> "Question":
        """From the arguments of `recognize`."""
        if not (isinstance(alpha, Real) and 0 < alpha < 1):
            raise ArgumentError(f"alpha must be between 0 and 1, not {alpha!r}")
        if where is not None and not isinstance(where, Mapping):
            raise ArgumentError(f"where must map metadata keys to values, not {where!r}")
        if top is not None and not (isinstance(top, Integral) and 1 <= top <= MOST_CANDIDATES):
            raise ArgumentError(f"top must be a whole number from 1 to {MOST_CANDIDATES}, not {top!r}")
        names = [labels] if isinstance(labels, str) else labels
        wanted = None if names is None else frozenset(map(checked_label, checked_many(names, "labels")))
        selection = Selection(wanted, dict(where or {})) if wanted is not None or where else None
        return cls(float(alpha), mirror, selection, unlisted, int(top or 0), everything, channels)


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
        top: int | None = None,
    ) -> Result:
        """Which reference the photo shows most plainly, if any.

        Args:
            photo: a path, bytes, a file object, a Pillow image or an array.
            alpha: accept a match when its p-value is at most this. Lower is stricter.
            mirror: also look for flipped copies, at twice the cost.
            labels: answer only with these.
            channels: "rgb" or "bgr" for a colour array. Without it, colour decides only what both orders agree on.
            where: answer only with references whose metadata has all these values.
            top: weigh this many labels for `Result.candidates`, accepted or not, if so many align at all.
        """
        question, picture = Question.of(alpha, mirror, labels, where, top=top), load(photo, channels)
        return illustrated([pipeline.recognize(picture, self.catalogue(), question)], photo, picture, self)[0]

    def recognize_all(
        self,
        photo: PictureLike,
        alpha: float = ALPHA,
        mirror: bool = False,
        labels: Iterable[str] | str | None = None,
        channels: Channels = None,
        where: Mapping[str, Any] | None = None,
        top: int | None = None,
        unlisted: bool = False,
    ) -> list[Result]:
        """A match or an ambiguous result for each object, best supported first. The arguments are `recognize`'s.

        With `unlisted`, there is also an "unknown" result, with `resembles`, for each object that shares a reference's
        design without being it.
        """
        question, picture = Question.of(alpha, mirror, labels, where, unlisted=unlisted, top=top), load(photo, channels)
        results = pipeline.recognize_all(picture, self.catalogue(), question)
        return illustrated(results, photo, picture, self)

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
        return (results[0] for results in self.answers(checked_many(photos, "photos"), question, workers))

    def answers(
        self, photos: Iterable[PictureLike], question: Question, workers: int | None = None
    ) -> Iterator[list[Result]]:
        """`answer` for each photo, in order."""
        return ordered_map(lambda photo: self.answer(photo, question), photos, workers)

    def answer(self, photo: PictureLike, question: Question) -> list[Result]:
        """One photo of a batch. If it cannot be read, the one result carries the error."""
        return answer_from(self.catalogue(), photo, question)


def answer_from(catalogue: Catalogue, photo: PictureLike, question: Question) -> list[Result]:
    """`Recognizer.answer`, from any catalogue."""
    try:
        picture = load(photo, question.channels)
        if question.everything:
            return pipeline.recognize_all(picture, catalogue, question)
        return [pipeline.recognize(picture, catalogue, question)]
    except PictureError as error:
        return [Result("unknown", error=str(error))]
