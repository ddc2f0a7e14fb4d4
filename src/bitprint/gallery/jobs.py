"""What callers ask to add, as jobs: each picture, or each page of it, with its label and metadata."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bitprint.crops import straighten
from bitprint.errors import ArgumentError, PictureError
from bitprint.gallery.job import Job, Metadata, file_identity, path_of
from bitprint.images import Channels, Page, PictureLike, label_for, load, pages_of, scan_folder
from bitprint.images.folders import as_label
from bitprint.storage.references import checked_label, checked_metadata

Item = TypeVar("Item")


def make_job(picture: PictureLike, label: str | None, metadata: Metadata | None, channels: Channels = None) -> Job:
    """With no label, a file is called by its name less the suffix."""
    checked = None if metadata is None else checked_metadata(metadata)
    if label is not None:
        return Job(picture, checked_label(label), "given", checked, channels, *file_identity(picture))
    path = path_of(picture)
    name = label_for(Path(path.name)) if path else None
    if name and isinstance(picture, Page):
        name = picture.label(name)
    return Job(picture, name, "file", checked, channels, *file_identity(picture))


def upload_job(picture: PictureLike, file_name: str | None, metadata: Metadata | None) -> Job:
    """For a picture that comes with a file's name, and no file."""
    name = label_for(Path(Path(file_name.replace("\\", "/")).name)) if file_name else None
    if name and isinstance(picture, Page):
        name = picture.label(name)
    return replace(make_job(picture, None, metadata), label=name)


def view_job(photo: PictureLike, label: str, corners: ArrayLike, channels: Channels = None) -> Job:
    """For the object that lies within four corners of a photo, straightened."""
    label, picture = checked_label(label), load(photo, channels)
    view = load(straighten(picture, corners), "rgb" if picture.order_known else None)
    view.name = f"the object in {picture.name}"
    return make_job(view, label, None)


def page_jobs(job: Job) -> list[Job]:
    """A job for each page of a PDF or TIFF, labelled with its number. Any other picture's job stays one."""
    jobs = []
    for page in [job.picture] if job.problem else pages_of(job.picture):
        if isinstance(page, Page) and page is not job.picture:
            label = job.label if job.label is None or job.naming == "folder" else page.label(job.label)
            source, stamp = file_identity(page)
            jobs.append(replace(job, picture=page, label=label, source=source, stamp=stamp))
        else:
            jobs.append(job if page is job.picture else replace(job, picture=page))
    return jobs


def with_label(job: Job, label: str) -> Job:
    """The job under a label that a person gave."""
    return replace(job, label=checked_label(label), naming="given")


def with_detail(job: Job, detail: bool) -> Job:
    """The job, asking for detail or not."""
    return job if job.detail is detail else replace(job, detail=bool(detail))


def with_changes(job: Job, changes: Metadata) -> Job:
    """The job with more metadata keys to set or, where the value is None, to take away."""
    return replace(job, changes=checked_metadata({**job.changes, **changes})) if changes else job


def many_jobs(
    pictures: Iterable[PictureLike],
    labels: Iterable[str | None] | None,
    metadata: Iterable[Metadata | None] | None,
    channels: Channels,
) -> Iterator[Job]:
    """Labels and metadata are checked before anything is added; the pictures are read as they are needed."""
    pictures = checked_many(pictures, "pictures")
    names = None if labels is None else [x if x is None else checked_label(x) for x in checked_many(labels, "labels")]
    if isinstance(metadata, Mapping):
        raise ArgumentError("metadata must be a list, with a mapping or None for each picture")
    notes = None if metadata is None else list(checked_many(metadata, "metadata"))
    for note in notes or ():
        checked_metadata({} if note is None else note)
    lengths = {len(given) for given in (pictures, names, notes) if isinstance(given, Sized)}
    uneven = ArgumentError("pictures, labels and metadata must be of one length")
    if len(lengths) > 1:
        raise uneven

    def jobs() -> Iterator[Job]:
        remaining, count = iter(pictures), 0
        for label, note, picture in zip(names or repeat(None), notes or repeat(None), remaining, strict=False):
            count += 1
            yield from page_jobs(make_job(picture, label, note, channels))
        if lengths - {count} or next(remaining, None) is not None:
            raise uneven

    return jobs()


def folder_jobs(folder: str | os.PathLike[str], label_from: Literal["file", "folder"] = "file") -> list[Job]:
    """A job for each picture, or page, below a folder."""
    return [page for job in file_jobs(folder, label_from) for page in page_jobs(job)]


def file_jobs(folder: str | os.PathLike[str], label_from: Literal["file", "folder"] = "file") -> list[Job]:
    """A job for each picture file below a folder. Those in formats that are not read will be reported as skipped."""
    scan = scan_folder(folder)
    depth = len(Path(folder).parts)
    relatives = [Path(*path.parts[depth:]) for path in scan.pictures]  # several times quicker than `relative_to`
    jobs = []
    for path, relative, label in zip(scan.pictures, relatives, _labels(relatives, label_from), strict=True):
        shared = label_from == "folder" and len(relative.parts) > 1
        jobs.append(Job(path, label, "folder" if shared else "file", None, None, *file_identity(path)))
    return jobs + [replace(make_job(found.source, None, None), problem=found.reason) for found in scan.unreadable]


def check_not_empty(folder: str | os.PathLike[str], jobs: Sequence[Job]) -> None:
    """An empty folder is more often a wrong path or an unmounted drive than a wish to remove everything."""
    if all(job.problem for job in jobs):
        reason = f" that can be read: {jobs[0].problem}" if jobs else ""
        raise PictureError(f"{os.fsdecode(folder)}: there are no pictures in this folder{reason}")


def checked_many(items: Iterable[Item], name: str) -> Iterable[Item]:
    """Refuse one thing given where several are meant, since a string or a picture's array can be iterated too."""
    one_array = isinstance(items, np.ndarray) and (items.ndim == 2 or (items.ndim == 3 and items.shape[2] <= 4))
    if one_array or isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise ArgumentError(f"{name} must be a list or other iterable, not one {type(items).__name__}")
    return items


def _labels(relatives: Sequence[Path], label_from: Literal["file", "folder"]) -> list[str]:
    """A file whose label another file or a folder would share by accident, as a.jpg with a.png, keeps its suffix."""
    labels = [label_for(relative, label_from) for relative in relatives]
    uses = Counter(labels)
    return [
        as_label(relative) if uses[label] > 1 and (label_from == "file" or len(relative.parts) == 1) else label
        for relative, label in zip(relatives, labels, strict=True)
    ]
