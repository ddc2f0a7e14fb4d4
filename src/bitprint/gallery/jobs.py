"""What callers ask to add, as jobs: each picture with its label and metadata."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.gallery.ingest import Job, file_identity
from bitprint.images import Channels, PictureLike, find_pictures, label_for
from bitprint.images.folders import as_label
from bitprint.storage.store import checked_label, metadata_text

Metadata = Mapping[str, Any]
Item = TypeVar("Item")


def make_job(picture: PictureLike, label: str | None, metadata: Metadata | None, channels: Channels = None) -> Job:
    """With no label, a file is called by its name less the suffix."""
    text = None if metadata is None else metadata_text(metadata)
    if label is not None:
        return Job(picture, checked_label(label), "given", text, channels, *file_identity(picture))
    name = label_for(Path(Path(picture).name)) if isinstance(picture, str | os.PathLike) else None
    return Job(picture, name, "file", text, channels, *file_identity(picture))


def with_detail(job: Job, detail: bool) -> Job:
    """The job, asking for detail or not."""
    return replace(job, detail=bool(detail))


def with_metadata(job: Job, metadata: Metadata) -> Job:
    """The job with more metadata."""
    return replace(job, metadata=metadata_text({**json.loads(job.metadata or "{}"), **metadata}))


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
        metadata_text(note)
    lengths = {len(given) for given in (pictures, names, notes) if isinstance(given, Sized)}
    uneven = ArgumentError("pictures, labels and metadata must be of one length")
    if len(lengths) > 1:
        raise uneven

    def jobs() -> Iterator[Job]:
        remaining, count = iter(pictures), 0
        for label, note, picture in zip(names or repeat(None), notes or repeat(None), remaining, strict=False):
            count += 1
            yield make_job(picture, label, note, channels)
        if lengths - {count} or next(remaining, None) is not None:
            raise uneven

    return jobs()


def folder_jobs(folder: str | os.PathLike[str], label_from: Literal["file", "folder"] = "file") -> list[Job]:
    """A job for each picture below a folder."""
    paths = find_pictures(folder)
    relatives = [path.relative_to(folder) for path in paths]
    jobs = []
    for path, relative, label in zip(paths, relatives, _labels(relatives, label_from), strict=True):
        shared = label_from == "folder" and len(relative.parts) > 1
        jobs.append(Job(path, label, "shared" if shared else "file", None, None, *file_identity(path)))
    return jobs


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
