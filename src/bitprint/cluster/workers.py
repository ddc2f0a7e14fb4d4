"""One gallery's bulk work, spread over a cluster's workers. Pictures travel as bytes, so only the client needs them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from bitprint.cluster.connection import Call, Connection
from bitprint.errors import ArgumentError, GalleryError, PictureError
from bitprint.gallery import Gallery
from bitprint.gallery.examining import Outcome, examine, recall
from bitprint.gallery.job import Job, Metadata
from bitprint.gallery.jobs import checked_many, folder_jobs, make_job, many_jobs, with_detail
from bitprint.gallery.recognizer import Question
from bitprint.images import Channels, Picture, PictureLike, load
from bitprint.model import Model
from bitprint.parallel import ordered_map
from bitprint.results import AddReport, Result
from bitprint.storage.database import Database
from bitprint.storage.folder import FILE_NAME

Item = TypeVar("Item")
Done = TypeVar("Done")
TASK = 16  # pictures in one task: enough that Dask's own millisecond or two does not count
TASK_BYTES = 8_000_000  # and of their bytes; Dask warns of tasks over 10 MB


class Cluster:
    """A connection to a Dask scheduler, given its address or a `distributed.Client`.

    Dask runs a lost worker's tasks again on the others, so a worker may die at any time.
    """

    def __init__(self, scheduler: Any) -> None:
        self._connection = Connection(scheduler)

    def add_many(
        self,
        gallery: Gallery,
        pictures: Iterable[PictureLike],
        labels: Iterable[str | None] | None = None,
        metadata: Iterable[Metadata | None] | None = None,
        *,
        channels: Channels = None,
        detail: bool = False,
    ) -> AddReport:
        """As `Gallery.add_many`, with the workers describing. Only this process writes to the gallery."""
        jobs = many_jobs(pictures, labels, metadata, channels)
        return gallery.ingest((with_detail(job, detail) for job in jobs), examiner=self.examine)

    def add_folder(
        self,
        gallery: Gallery,
        folder: str | os.PathLike[str],
        label_from: Literal["file", "folder"] = "file",
        *,
        detail: bool = False,
    ) -> AddReport:
        """As `Gallery.add_folder`."""
        jobs = folder_jobs(folder, label_from)
        return gallery.ingest((with_detail(job, detail) for job in jobs), examiner=self.examine)

    def recognize_many(self, gallery: Gallery, photos: Iterable[PictureLike], **options: Any) -> Iterator[Result]:
        """As `Gallery.recognize_many`. Each worker must find the stored gallery, or a copy, at the same path."""
        return (results[0] for results in self.answers(gallery, checked_many(photos, "photos"), Question.of(**options)))

    def examine(self, jobs: Iterable[Job], database: Database) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome, in order. What the gallery already has is not sent."""

        def recalled(job: Job) -> tuple[Job, Outcome | Picture]:
            return job.without_pixels(), recall(job, database)

        work = partial(_prepare_all, model=database.model)
        return spread(self._connection, work, ordered_map(recalled, jobs), lambda job, picture: (picture, job.detail))

    def answers(self, gallery: Gallery, photos: Iterable[PictureLike], question: Question) -> Iterator[list[Result]]:
        """Each photo's results, in order."""
        if gallery.path is None:
            raise ArgumentError("workers cannot reach a gallery in memory: keep it in a folder, Gallery(path)")
        sendable = ordered_map(lambda photo: (None, portable_photo(photo, question.channels)), photos)
        work = partial(_answer_all, gallery.path, question=question)
        return (results for _, results in spread(self._connection, work, sendable, lambda _, picture: picture))

    def close(self) -> None:
        """Close the connection, unless it is the caller's own client."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def spread(
    connection: Connection,
    work: Callable[[list[Any]], list[Done]],
    items: Iterable[tuple[Item, Picture | Done]],
    sent: Callable[[Item, Picture], Any],
    tasks_ahead: int = 2,
) -> Iterator[tuple[Item, Done]]:
    """The items in order, each picture replaced by what the workers make of it.

    So many tasks are under way for each of the workers' threads. Only the calling thread waits, so Ctrl-C stops it.
    """
    ahead = tasks_ahead * sum(connection.workers().values())
    pending: deque[tuple[list[tuple[Item, Picture | Done]], Call | None]] = deque()

    def oldest() -> Iterator[tuple[Item, Done]]:
        batch, call = pending.popleft()
        done = iter(connection.finish(call) if call else ())
        return ((item, next(done) if isinstance(found, Picture) else found) for item, found in batch)

    for batch in batched(items, TASK, lambda pair: weight(pair[1]), TASK_BYTES):
        pictures = [sent(item, found) for item, found in batch if isinstance(found, Picture)]
        pending.append((batch, connection.start(work, pictures) if pictures else None))
        if len(pending) > ahead:
            yield from oldest()
    while pending:
        yield from oldest()


def batched(items: Iterable[Item], size: int, weigh: Callable[[Item], int], most_bytes: int) -> Iterator[list[Item]]:
    """Lists of `size` items, or of fewer where more would weigh over `most_bytes`."""
    batch: list[Item] = []
    total = 0
    for item in items:
        if batch and total + weigh(item) > most_bytes:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += weigh(item)
        if len(batch) == size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def weight(picture: object) -> int:
    """The bytes that a picture takes to send: its file's, or else its pixels'. Anything else counts as none."""
    if not isinstance(picture, Picture):
        return 0
    return 3 * picture.size[0] * picture.size[1] if picture.data is None else len(picture.data)


def portable(picture: PictureLike, channels: Channels) -> Picture | PictureError:
    """A picture that can be sent to another machine, undecoded if it is a file; or why there is none."""
    try:
        return load(picture, channels)
    except PictureError as error:
        return error


def loaded(job: Job) -> Job:
    """The job with a picture that can be sent to a worker, or else with its problem."""
    if job.problem:
        return job
    picture = portable(job.picture, job.channels)
    if isinstance(picture, Picture):
        return replace(job, picture=picture)
    return replace(job, problem=str(picture))


def portable_photo(photo: PictureLike, channels: Channels) -> Picture | list[Result]:
    """The same for a photo, or else its results."""
    picture = portable(photo, channels)
    return picture if isinstance(picture, Picture) else [Result("unknown", error=str(picture))]


def opened(path: Path) -> Gallery:
    """The stored gallery at a path, which a worker keeps open from one task to the next."""
    return _open(path, inode_of(path))


def inode_of(path: Path) -> int:
    """It tells a gallery from one that has replaced it."""
    try:
        return (path / FILE_NAME).stat().st_ino
    except OSError as error:
        raise GalleryError(f"a worker finds no gallery at {path}: {error.strerror}") from None


@lru_cache(256)
def _open(path: Path, inode: int) -> Gallery:
    return Gallery(path, create=False)


def _prepare_all(pictures: list[tuple[Picture, bool]], model: Model) -> list[Outcome]:
    return [examine(with_detail(make_job(picture, None, None), detail), model) for picture, detail in pictures]


def _answer_all(path: Path, pictures: list[Picture], question: Question) -> list[list[Result]]:
    return [opened(path).answer(picture, question) for picture in pictures]
