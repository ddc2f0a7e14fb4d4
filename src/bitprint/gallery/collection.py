"""The calls that plain and sharded galleries share, built on a few methods that each implements."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import length_hint
from typing import Literal, Self

from numpy.typing import ArrayLike

from bitprint.errors import DamagedGalleryError, FeaturelessError
from bitprint.gallery.job import Job, Metadata
from bitprint.gallery.jobs import check_not_empty, folder_jobs, make_job, many_jobs, page_jobs, view_job, with_detail
from bitprint.gallery.recognizer import Recognizer
from bitprint.images import Channels, PictureLike
from bitprint.parallel import ordered_map
from bitprint.recognition.twins import with_twins
from bitprint.results import AddReport, Reference
from bitprint.storage.integrity import Damage


class Collection(Recognizer):
    """References that can be added to, listed and checked."""

    def add(
        self,
        picture: PictureLike,
        label: str | None = None,
        metadata: Metadata | None = None,
        *,
        channels: Channels = None,
        replace: bool = False,
        detail: bool = False,
    ) -> Reference:
        """Add one view of `label`; by default a label of its own, from the file's name.

        The same picture under the same label is not added twice. With `replace`, the label's other views are removed
        in the same step. `channels` says whether a colour array is "rgb" or "bgr". With `detail`, a large
        picture is kept finely enough to be found by a small part of it.

        Each page of a PDF or TIFF that is not blank becomes a reference, "LABEL page 2", and the first is returned.
        """
        added, blanks = [], []
        for job in page_jobs(with_detail(make_job(picture, label, metadata, channels), detail)):
            try:
                added.append(self.put(job, replace))
            except FeaturelessError as error:
                blanks.append(error)
        if not added:
            raise blanks[0]
        return added[0]

    def add_view(self, photo: PictureLike, label: str, corners: ArrayLike, *, channels: Channels = None) -> Reference:
        """Learn from a correction: the object in a photo, straightened, becomes a view of `label`.

        `corners` is (4, 2): the object's top-left, top-right, bottom-right and bottom-left, as in `Match.corners`.
        """
        return self.put(view_job(photo, label, corners, channels), False)

    def add_many(
        self,
        pictures: Iterable[PictureLike],
        labels: Iterable[str | None] | None = None,
        metadata: Iterable[Metadata | None] | None = None,
        *,
        channels: Channels = None,
        detail: bool = False,
        progress: Callable[[], None] | None = None,
    ) -> AddReport:
        """Add pictures on all cores, calling `progress` after each. One that fails is reported, and the rest go on."""
        jobs = many_jobs(pictures, labels, metadata, channels)
        expected = max(map(length_hint, (pictures, labels)))
        return self.ingest((with_detail(job, detail) for job in jobs), progress=progress, expected=expected)

    def add_folder(
        self,
        folder: str | os.PathLike[str],
        label_from: Literal["file", "folder"] = "file",
        *,
        sync: bool = False,
        detail: bool = False,
        progress: Callable[[], None] | None = None,
    ) -> AddReport:
        """Add every picture below a folder, labelled by its path there less the suffix, or by its sub-folder.

        With `sync`, references that came from this folder also follow its renamed, changed and deleted files.
        """
        jobs = [with_detail(job, detail) for job in folder_jobs(folder, label_from)]
        if sync:
            check_not_empty(folder, jobs)
        return self.ingest(jobs, sync=[folder] if sync else [], progress=progress)

    def check(self, ids: Iterable[int] | None = None) -> Iterator[Reference]:
        """Every reference, or those with the ids, with its twins found and its quality lowered for them.

        With no ids it first calls `verify`, and raises if there is damage that was not repaired.
        """
        if ids is None and (damage := [found for found in self.verify() if not found.repaired]):
            raise DamagedGalleryError(damage[0].message + (f" (and {len(damage) - 1} more)" if damage[1:] else ""))
        return ordered_map(partial(with_twins, self.catalogue()), self if ids is None else map(self.get, ids))

    @abstractmethod
    def verify(self, progress: Callable[[], None] | None = None) -> list[Damage]:
        """Read all that is stored, repair what can be made again, and return the damage that was found."""

    @abstractmethod
    def put(self, job: Job, replace: bool) -> Reference:
        """The work behind `add`."""

    @abstractmethod
    def ingest(
        self,
        jobs: Iterable[Job],
        *,
        sync: Iterable[str | os.PathLike[str]] = (),
        progress: Callable[[], None] | None = None,
        expected: int = 0,
    ) -> AddReport:
        """The work behind every bulk add. `sync` names folders whose pictures are all among the jobs.

        `expected` is about how many jobs there are, if they have no length; the index makes room for them.
        """

    @abstractmethod
    def get(self, id: int) -> Reference:
        """The reference with an id."""

    @abstractmethod
    def views(self, label: str) -> list[Reference]:
        """The references under a label; empty if there are none."""

    @abstractmethod
    def close(self) -> None:
        """Release files and connections. Every change is already on disk."""

    @abstractmethod
    def __iter__(self) -> Iterator[Reference]: ...

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Reference):
            return item.id in (view.id for view in self.views(item.label))
        return isinstance(item, str) and bool(self.views(item))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
