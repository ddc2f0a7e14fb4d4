"""GALLERY on the command line: a stored gallery, or a folder of pictures."""

import hashlib
import os
import shutil
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitprint.cli.console import counted, fail, progress, tell
from bitprint.errors import ArgumentError, DamagedGalleryError, GalleryError

if TYPE_CHECKING:
    from bitprint.cluster import ShardedGallery
    from bitprint.gallery import Gallery

AnyGallery = Annotated[Path, typer.Argument(metavar="GALLERY", help="A stored gallery, or a folder of pictures.")]
StoredGallery = Annotated[Path, typer.Argument(metavar="GALLERY", help="The folder of a stored gallery.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one line each.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over the Dask cluster with this scheduler.")
]


class LabelSource(StrEnum):
    """What a picture in a folder is labelled by."""

    file = "file"
    folder = "folder"


LabelFrom = Annotated[LabelSource, typer.Option(help="Label a folder's pictures by their paths, or by sub-folder.")]


def open_gallery(path: Path, writable: bool = False) -> "Gallery":
    """A gallery in this process. A folder of pictures comes back read-only; `writable` makes a missing gallery."""
    from bitprint.gallery import Gallery

    if writable and not (path.is_dir() and any(path.iterdir())):
        return Gallery(path)
    gallery, _ = open_any(path)
    if not isinstance(gallery, Gallery):
        raise ArgumentError(f"{path} is a sharded gallery, which this command does not take")
    return gallery


def open_any(
    path: Path, label_from: LabelSource = LabelSource.file, scheduler: str | None = None, verify_cache: bool = False
) -> "tuple[Gallery | ShardedGallery, int]":
    """Whichever kind of gallery is at the path, and how many of a folder's pictures could not be used."""
    from bitprint.cluster import is_sharded
    from bitprint.gallery import is_gallery

    if path.is_dir() and not (is_gallery(path) or is_sharded(path)):
        return _remembered(path.resolve(), label_from, verify_cache)
    return open_stored(path, scheduler), 0


def open_stored(path: Path, scheduler: str | None = None) -> "Gallery | ShardedGallery":
    """A stored gallery, which must exist."""
    from bitprint.cluster import ShardedGallery, is_sharded
    from bitprint.gallery import Gallery

    if not path.exists():
        raise ArgumentError(f"{path}: there is no gallery or folder at this path")
    return ShardedGallery(path, scheduler) if is_sharded(path) else Gallery(path, create=False)


def key_values(pairs: list[str] | None) -> dict[str, str]:
    """Options of the form KEY=VALUE."""
    if wrong := [pair for pair in pairs or () if "=" not in pair]:
        raise ArgumentError(f"{wrong[0]!r} is not of the form KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs or ())


def _remembered(folder: Path, label_from: LabelSource, verify: bool) -> tuple["Gallery", int]:
    """The folder's pictures, through a gallery in the cache that follows it, so that only changes are described."""
    from bitprint.gallery import Gallery
    from bitprint.gallery.jobs import folder_jobs, with_label
    from bitprint.jit.compiler import cache_folder

    # Under labels of their own, two files with the same bytes stay two references.
    jobs = [with_label(job, str(job.label)) for job in folder_jobs(folder, label_from.value)]
    if not jobs:
        raise ArgumentError(f"{folder}: there are no pictures in this folder")
    place = cache_folder() / "folders" / hashlib.sha256(os.fsencode(folder / label_from)).hexdigest()[:24]

    def follow(gallery: Gallery) -> tuple[Gallery, int]:
        with progress("Reading references", len(jobs)) as advance:
            report = gallery.ingest(jobs, sync=[folder], progress=advance)
        for skipped in report.skipped:
            fail(skipped.reason)
        current = {reference.id: reference.label for reference in report.added + report.unchanged + report.updated}
        if len(current) != len(gallery):  # a file that can no longer be read must not answer from the cache
            for stale in [reference for reference in gallery if reference.id not in current]:
                gallery.remove(id=stale.id)
        if not current:
            raise ArgumentError(f"{folder}: none of the pictures can be used as a reference")
        tell(f"{counted(len(current), 'picture')} under {counted(len(set(current.values())), 'label')}")
        gallery.freeze()
        return gallery, len(report.skipped)

    try:
        place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds copies of the user's pictures
        with suppress(DamagedGalleryError):
            if not (verify and Gallery(place).verify()):
                return follow(Gallery(place))
        shutil.rmtree(place)
        return follow(Gallery(place))
    except (OSError, GalleryError):  # no room or no right to keep a cache: it only saves time
        return follow(Gallery())
