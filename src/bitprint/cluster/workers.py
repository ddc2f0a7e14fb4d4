"""One gallery's bulk work, spread over a cluster's workers. Pictures travel as bytes, so only the client needs them."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from bitprint.errors import ArgumentError, ClusterError, GalleryError, MissingExtraError, PictureError
from bitprint.gallery import Gallery
from bitprint.gallery.ingest import Job, Outcome, examine, recall
from bitprint.gallery.jobs import Metadata, checked_many, folder_jobs, make_job, many_jobs, with_detail
from bitprint.gallery.recognizer import Question
from bitprint.images import Channels, Picture, PictureLike, load
from bitprint.model import Model
from bitprint.parallel import ordered_map
from bitprint.results import AddReport, Result
from bitprint.storage.database import FILE_NAME, Database

Item = TypeVar("Item")
TASK = 16  # pictures in one task: enough that Dask's own millisecond or two does not count
PATIENCE = 30  # seconds to wait for the scheduler, and for a first worker


class Cluster:
    """A connection to a Dask scheduler, given its address or a `distributed.Client`.

    Dask runs a lost worker's tasks again on the others, so a worker may die at any time.
    """

    def __init__(self, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            message = 'a cluster needs the "cluster" extra: pip install ".[cluster]" in bitprint\'s folder'
            raise MissingExtraError(message) from None
        self._own = isinstance(scheduler, str)
        self._lost = (distributed.KilledWorker, distributed.CancelledError, OSError)
        try:
            self.client = (
                distributed.Client(scheduler, timeout=PATIENCE, set_as_default=False) if self._own else scheduler
            )
            self.client.wait_for_workers(1, PATIENCE)
        except (OSError, ValueError) as error:
            raise ClusterError(f"no Dask cluster with a worker answers at {scheduler}: {error}") from None

    def add_many(
        self,
        gallery: Gallery,
        pictures: Iterable[PictureLike],
        labels: Iterable[str | None] | None = None,
        metadata: Iterable[Metadata | None] | None = None,
        *,
        channels: Channels = None,
    ) -> AddReport:
        """As `Gallery.add_many`, with the workers describing. Only this process writes to the gallery."""
        return gallery.ingest(many_jobs(pictures, labels, metadata, channels), examiner=self.examine)

    def add_folder(
        self, gallery: Gallery, folder: str | os.PathLike[str], label_from: Literal["file", "folder"] = "file"
    ) -> AddReport:
        """As `Gallery.add_folder`."""
        return gallery.ingest(folder_jobs(folder, label_from), examiner=self.examine)

    def recognize_many(self, gallery: Gallery, photos: Iterable[PictureLike], **options: Any) -> Iterator[Result]:
        """As `Gallery.recognize_many`. Each worker must find the stored gallery, or a copy, at the same path."""
        return (results[0] for results in self.answers(gallery, checked_many(photos, "photos"), Question.of(**options)))

    def examine(self, jobs: Iterable[Job], database: Database) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome, in order. What the gallery already has is not sent."""

        def work(batch: list[Job]) -> list[tuple[Job, Outcome]]:
            recalled = [recall(job, database) for job in batch]
            fresh = [
                (found, job.detail) for job, found in zip(batch, recalled, strict=True) if isinstance(found, Picture)
            ]
            prepared = iter(self.call(_prepare_all, fresh, database.model) if fresh else ())
            outcomes = (next(prepared) if isinstance(found, Picture) else found for found in recalled)
            return [(job.without_picture(), outcome) for job, outcome in zip(batch, outcomes, strict=True)]

        return self._in_batches(work, jobs)

    def answers(self, gallery: Gallery, photos: Iterable[PictureLike], question: Question) -> Iterator[list[Result]]:
        """Each photo's results, in order."""
        if gallery.path is None:
            raise ArgumentError("workers cannot reach a gallery in memory: keep it in a folder, Gallery(path)")

        def work(batch: list[PictureLike]) -> list[list[Result]]:
            pictures = [portable(photo, question.channels) for photo in batch]
            answered = iter(
                self.call(_answer_all, gallery.path, [p for p in pictures if isinstance(p, Picture)], question)
            )
            return [next(answered) if isinstance(p, Picture) else [Result("unknown", error=str(p))] for p in pictures]

        return self._in_batches(work, photos)

    def submit(self, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
        """Start a call, on the given worker while that one lives. The arguments are not searched for Dask's own."""
        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        return self.client.submit(lambda: function(*arguments), pure=False, **placement)

    def result(self, future: Any) -> Any:
        """Wait for a call."""
        try:
            return future.result()
        except self._lost as error:
            raise ClusterError(f"the cluster could not finish a task: {error}") from None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run a call on any worker."""
        return self.result(self.submit(function, *arguments))

    def close(self) -> None:
        """Close the connection, unless it is the caller's own client."""
        if self._own:
            self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _in_batches(self, work: Callable[[list[Any]], list[Item]], items: Iterable[Any]) -> Iterator[Item]:
        """Two tasks for each of the workers' threads are under way, each waited for by a thread here."""
        threads = 2 * max(1, sum(self.client.nthreads().values()))
        return (outcome for batch in ordered_map(work, batched(items, TASK), threads) for outcome in batch)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of `size` items, and then the rest."""
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def portable(picture: PictureLike, channels: Channels) -> Picture | PictureError:
    """A picture that can be sent to another machine, undecoded if it is a file; or why there is none."""
    try:
        return load(picture, channels)
    except PictureError as error:
        return error


def opened(path: Path) -> Gallery:
    """The stored gallery at a path, which a worker keeps open from one task to the next."""
    try:
        return _open(path, (path / FILE_NAME).stat().st_ino)
    except OSError as error:
        raise GalleryError(f"a worker finds no gallery at {path}: {error.strerror}") from None


@lru_cache(256)
def _open(path: Path, inode: int) -> Gallery:
    """The inode is part of the key, so that a gallery that was replaced is opened anew."""
    return Gallery(path, create=False)


def _prepare_all(pictures: list[tuple[Picture, bool]], model: Model) -> list[Outcome]:
    return [examine(with_detail(make_job(picture, None, None), detail), model) for picture, detail in pictures]


def _answer_all(path: Path, pictures: list[Picture], question: Question) -> list[list[Result]]:
    return [opened(path).answer(picture, question) for picture in pictures]
