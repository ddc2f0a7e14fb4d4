"""A gallery split into shards, one for each worker, that answers as one gallery does.

Only the search and the storage are split. The client describes a photo, merges every shard's neighbours and judges the
candidates, so a twin in another shard is a rival like any other.
"""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bitprint.cluster.catalogue import ShardedCatalogue
from bitprint.cluster.routing import holdings, route
from bitprint.cluster.shard_set import MARKER, ShardSet
from bitprint.cluster.workers import TASK_BYTES, batched, portable, weight
from bitprint.errors import ArgumentError, GalleryError, UnknownReferenceError
from bitprint.gallery import Gallery, is_gallery
from bitprint.gallery.collection import Collection
from bitprint.gallery.job import Job, Metadata
from bitprint.images import Picture, load
from bitprint.images.picture import name_of
from bitprint.model import default_model
from bitprint.parallel import ordered_map
from bitprint.recognition.catalogue import Catalogue
from bitprint.results import AddReport, Reference, Skipped
from bitprint.storage.backup import copy_file, filling
from bitprint.storage.integrity import Damage
from bitprint.storage.references import checked_label

ROUND = 96  # pictures sent to each shard at a time, on average
PAGE = 4096  # references listed at a time


class ShardedGallery(Collection):
    """Stored galleries `shard-0`, `shard-1`, ... in one folder, which the client and every worker see at one path.

    Args:
        path: the folder.
        scheduler: a Dask scheduler's address or a client. With None, this process opens the shards itself.
        shards: how many to make, if the gallery is new; by default one for each worker.
    """

    def __init__(self, path: str | os.PathLike[str], scheduler: Any = None, shards: int | None = None) -> None:
        self.path, self.model = Path(path).absolute(), default_model()
        self._set = ShardSet(self.path, scheduler, shards)
        self.shards = self._set.count

    def put(self, job: Job, replace: bool) -> Reference:
        sent = dataclasses.replace(job, picture=load(job.picture, job.channels))
        (shard,) = self._homes([sent])
        added = self._set.public(shard, self._set.run({shard: (Gallery.put, sent, replace)})[shard])
        for view in self.views(added.label) if replace else ():  # a view that was renamed is still in its old shard
            if view.id != added.id:
                self.remove(id=view.id)
        return added

    def ingest(
        self,
        jobs: Iterable[Job],
        *,
        sync: Iterable[str | os.PathLike[str]] = (),
        progress: Callable[[], None] | None = None,
        expected: int = 0,
    ) -> AddReport:
        if list(sync):
            raise ArgumentError("a sharded gallery cannot follow a folder: add and remove its references by label")
        report = AddReport()
        loaded = ordered_map(_loaded, jobs)
        for batch in batched(loaded, ROUND * self.shards, lambda job: weight(job.picture), TASK_BYTES * self.shards):
            report.skipped.extend(Skipped(name_of(job.picture), job.problem) for job in batch if job.problem)
            sound = [job for job in batch if not job.problem]
            parts: dict[int, list[Job]] = {}
            for job, shard in zip(sound, self._homes(sound), strict=True):
                parts.setdefault(shard, []).append(job)
            for shard, part in self._set.run({shard: (Gallery.ingest, sent) for shard, sent in parts.items()}).items():
                report.skipped.extend(part.skipped)
                for kind in ("added", "unchanged", "updated"):
                    getattr(report, kind).extend(self._set.public(shard, found) for found in getattr(part, kind))
            if progress:
                for _ in batch:
                    progress()
        return report

    def remove(self, label: str | None = None, *, id: int | None = None) -> list[Reference]:
        """As `Gallery.remove`."""
        return self._change(label, id, _remove)

    def edit(
        self,
        label: str | None = None,
        *,
        id: int | None = None,
        rename: str | None = None,
        metadata: Metadata | None = None,
        changes: Metadata | None = None,
    ) -> list[Reference]:
        """As `Gallery.edit`."""
        return self._change(label, id, _edit, {"rename": rename, "metadata": metadata, "changes": changes})

    def edit_many(self, changes: Mapping[str, Metadata]) -> list[Reference]:
        """As `Gallery.edit_many`, a label at a time."""
        return [view for label, keys in changes.items() for view in self.edit(label, changes=keys)]

    def get(self, id: int) -> Reference:
        return self._set.public(id % self.shards, self._by_id(Gallery.get, id))

    def picture(self, id: int) -> bytes:
        return self._by_id(Gallery.picture, id)

    def views(self, label: str) -> list[Reference]:
        found = self._set.everywhere(Gallery.views, checked_label(label))
        return [self._set.public(shard, view) for shard, views in found.items() for view in views]

    def info(self) -> dict[str, Any]:
        """As `Gallery.info`, summed over the shards."""
        parts = list(self._set.everywhere(Gallery.info).values())
        sums = {key: sum(part[key] for part in parts) for key in ("references", "labels", "bytes")}
        return {**parts[0], **sums, "shards": self.shards}

    def verify(self, progress: Callable[[], None] | None = None) -> list[Damage]:
        """As `Gallery.verify`, for each shard. A message has the id that a reference has in its shard."""
        return [
            Damage(
                f"shard-{shard}: {found.message}",
                found.repaired,
                found.reference_id and found.reference_id * self.shards + shard,
            )
            for shard, damage in self._set.everywhere(Gallery.verify).items()
            for found in damage
        ]

    def reindex(self, wait: bool = True) -> None:
        """As `Gallery.reindex`, for each shard."""
        self._set.everywhere(Gallery.reindex, wait)

    def needs_reindex(self) -> bool:
        """As `Gallery.needs_reindex`, for any shard."""
        return any(self._set.everywhere(Gallery.needs_reindex).values())

    def backup(self, path: str | os.PathLike[str]) -> None:
        """As `Gallery.backup`. Each shard is copied at a moment of its own, by its worker, which must see the path."""
        with filling(Path(path), self.path):
            copies = {shard: Path(path, f"shard-{shard}").absolute() for shard in range(self.shards)}
            self._set.run({shard: (Gallery.backup, copy) for shard, copy in copies.items()})
            if not all(map(is_gallery, copies.values())):
                raise GalleryError(f"{path} is not on storage that the workers share, so the backup is not whole")
            copy_file(self.path / MARKER, Path(path, MARKER))

    def catalogue(self) -> Catalogue:
        return ShardedCatalogue(self._set, self.model)

    def close(self) -> None:
        self._set.close()

    def __len__(self) -> int:
        return sum(self._set.everywhere(len).values())

    def __iter__(self) -> Iterator[Reference]:
        for shard in range(self.shards):
            page: list[Reference] = []
            while page := self._set.run({shard: (Gallery.after, page[-1].id if page else 0, PAGE)})[shard]:
                yield from (self._set.public(shard, reference) for reference in page)

    def _homes(self, jobs: list[Job]) -> list[int]:
        keys = [(job.label, load(job.picture).digest) for job in jobs]
        return route(jobs, keys, self._set.everywhere(holdings, keys))

    def _by_id(self, method: Callable[..., Any], id: int) -> Any:
        own, shard = divmod(id, self.shards)
        try:
            return self._set.run({shard: (method, own)})[shard]
        except UnknownReferenceError:
            raise UnknownReferenceError(f"no reference has id {id}") from None

    def _change(
        self, label: str | None, id: int | None, change: Callable[..., Any], *arguments: Any
    ) -> list[Reference]:
        if (label is None) == (id is None):
            raise ArgumentError("give either a label or an id")
        ids = [self.get(id).id] if id is not None else [view.id for view in self.views(str(label))]
        if not ids:
            raise UnknownReferenceError(f"no reference has the label {label!r}")
        tasks = {shard: (change, self._set.own_ids(ids, shard), *arguments) for shard in {k % self.shards for k in ids}}
        return [self._set.public(shard, found) for shard, changed in self._set.run(tasks).items() for found in changed]


def _loaded(job: Job) -> Job:
    """The job with a picture that can be sent to a worker, or else with its problem."""
    if job.problem:
        return job
    picture = portable(job.picture, job.channels)
    if isinstance(picture, Picture):
        return dataclasses.replace(job, picture=picture)
    return dataclasses.replace(job, problem=str(picture))


def _remove(gallery: Gallery, ids: list[int]) -> list[Reference]:
    return [removed for found in ids for removed in gallery.remove(id=found)]


def _edit(gallery: Gallery, ids: list[int], options: Mapping[str, Any]) -> list[Reference]:
    return [edited for found in ids for edited in gallery.edit(id=found, **options)]
