"""A gallery split into shards, one for each worker, that answers as one gallery does.

Only the search and the storage are split. The client describes a photo, merges every shard's neighbours and judges the
leads, so a twin in another shard is a rival like any other.
"""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bitprint.cluster.connection import Connection
from bitprint.cluster.routing import holdings, route
from bitprint.cluster.workers import TASK_BYTES, batched, opened, portable, weight
from bitprint.errors import ArgumentError, GalleryError, UnknownReferenceError
from bitprint.gallery import Gallery, is_gallery
from bitprint.gallery.collection import Collection
from bitprint.gallery.job import Job, Metadata
from bitprint.images import Picture, load
from bitprint.images.picture import name_of
from bitprint.model import default_model
from bitprint.parallel import ordered_map
from bitprint.recognition.catalogue import Catalogue, Selection
from bitprint.results import AddReport, Reference, Skipped
from bitprint.search import nearest_of
from bitprint.search.tags import LARGEST_ID, OWNER_SHIFT, owners_of
from bitprint.storage.backup import copy_file, filling
from bitprint.storage.integrity import Damage
from bitprint.storage.references import checked_label
from bitprint.verify.entry import Entry

MARKER = "shards.json"
FORMAT_VERSION = 1
ROUND = 96  # pictures sent to each shard at a time, on average
PAGE = 4096  # references listed at a time
Task = tuple[Any, ...]  # a function of a shard's Gallery, and its other arguments


def is_sharded(folder: str | os.PathLike[str]) -> bool:
    """Whether a folder holds a sharded gallery."""
    return Path(folder, MARKER).is_file()


class ShardedGallery(Collection):
    """Stored galleries `shard-0`, `shard-1`, ... in one folder, which the client and every worker see at one path.

    Args:
        path: the folder.
        scheduler: a Dask scheduler's address or a client. With None, this process opens the shards itself.
        shards: how many to make, if the gallery is new; by default one for each worker.

    A reference's id is its id in its shard, times the number of shards, plus the shard's number.
    """

    def __init__(self, path: str | os.PathLike[str], scheduler: Any = None, shards: int | None = None) -> None:
        self.path, self.model = Path(path).absolute(), default_model()
        self._cluster = None if scheduler is None else Connection(scheduler)
        if shards is None:
            shards = len(self._cluster.workers()) if self._cluster else 0
        self.shards = _count_shards(self.path, shards)

    def put(self, job: Job, replace: bool) -> Reference:
        sent = dataclasses.replace(job, picture=load(job.picture, job.channels))
        (shard,) = self._homes([sent])
        added = self._public(shard, self.run({shard: (Gallery.put, sent, replace)})[shard])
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
            for shard, part in self.run({shard: (Gallery.ingest, sent) for shard, sent in parts.items()}).items():
                report.skipped.extend(part.skipped)
                for kind in ("added", "unchanged", "updated"):
                    getattr(report, kind).extend(self._public(shard, found) for found in getattr(part, kind))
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
        return self._public(id % self.shards, self._by_id(Gallery.get, id))

    def picture(self, id: int) -> bytes:
        return self._by_id(Gallery.picture, id)

    def views(self, label: str) -> list[Reference]:
        found = self.everywhere(Gallery.views, checked_label(label))
        return [self._public(shard, view) for shard, views in found.items() for view in views]

    def info(self) -> dict[str, Any]:
        """As `Gallery.info`, summed over the shards."""
        parts = list(self.everywhere(Gallery.info).values())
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
            for shard, damage in self.everywhere(Gallery.verify).items()
            for found in damage
        ]

    def backup(self, path: str | os.PathLike[str]) -> None:
        """As `Gallery.backup`. Each shard is copied at a moment of its own, by its worker, which must see the path."""
        with filling(Path(path), self.path):
            copies = {shard: Path(path, f"shard-{shard}").absolute() for shard in range(self.shards)}
            self.run({shard: (Gallery.backup, copy) for shard, copy in copies.items()})
            if not all(map(is_gallery, copies.values())):
                raise GalleryError(f"{path} is not on storage that the workers share, so the backup is not whole")
            copy_file(self.path / MARKER, Path(path, MARKER))

    def catalogue(self) -> Catalogue:
        return _Shards(self)

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()

    def run(self, tasks: Mapping[int, Task]) -> dict[int, Any]:
        """Each shard's task, all at once. A shard's tasks run on one worker, for as long as that one lives."""
        paths = {shard: self.path / f"shard-{shard}" for shard in tasks}
        if self._cluster is None:
            return {shard: _on_shard(paths[shard], *task) for shard, task in tasks.items()}
        calls = {
            shard: self._cluster.start(_on_shard, paths[shard], *task, resource=os.path.realpath(paths[shard]))
            for shard, task in tasks.items()
        }
        return {shard: self._cluster.finish(call) for shard, call in calls.items()}

    def everywhere(self, *task: Any) -> dict[int, Any]:
        """One task on every shard."""
        return self.run(dict.fromkeys(range(self.shards), task))

    def own_ids(self, ids: Iterable[int], shard: int) -> list[int]:
        """Those of the ids that are in a shard, as that shard knows them."""
        return [found // self.shards for found in ids if found % self.shards == shard]

    def __len__(self) -> int:
        return sum(self.everywhere(len).values())

    def __iter__(self) -> Iterator[Reference]:
        for shard in range(self.shards):
            page: list[Reference] = []
            while page := self.run({shard: (Gallery.after, page[-1].id if page else 0, PAGE)})[shard]:
                yield from (self._public(shard, reference) for reference in page)

    def _homes(self, jobs: list[Job]) -> list[int]:
        keys = [(job.label, load(job.picture).digest) for job in jobs]
        return route(jobs, keys, self.everywhere(holdings, keys))

    def _public(self, shard: int, reference: Reference) -> Reference:
        if (public := reference.id * self.shards + shard) > LARGEST_ID:
            raise GalleryError(f"a gallery takes {LARGEST_ID:,} adds in its life: copy its references to a new one")
        return dataclasses.replace(reference, id=public)

    def _by_id(self, method: Callable[..., Any], id: int) -> Any:
        own, shard = divmod(id, self.shards)
        try:
            return self.run({shard: (method, own)})[shard]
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
        tasks = {shard: (change, self.own_ids(ids, shard), *arguments) for shard in {k % self.shards for k in ids}}
        return [self._public(shard, found) for shard, changed in self.run(tasks).items() for found in changed]


class _Shards:
    """The `Catalogue` of a sharded gallery."""

    def __init__(self, gallery: ShardedGallery) -> None:
        self._gallery, self._size, self.model = gallery, 0, gallery.model
        self._smallest_extent: float | None = None

    def __len__(self) -> int:
        return self._size  # as of the last search, which always comes first

    @property
    def smallest_extent(self) -> float:
        if self._smallest_extent is None:
            self._smallest_extent = min(self._gallery.everywhere(_smallest_extent).values())
        return self._smallest_extent

    def neighbours(
        self, words: np.ndarray, probes: int, among: Selection | None = None, without: frozenset[int] = frozenset()
    ) -> np.ndarray:
        count = self._gallery.shards
        tasks = {
            k: (_neighbours, words, probes, among, frozenset(self._gallery.own_ids(without, k))) for k in range(count)
        }
        answers, lists = self._gallery.run(tasks), []
        self._size = sum(size for size, _ in answers.values())
        for shard, (_, tags) in answers.items():
            owners = owners_of(tags)
            lists.append(tags + (np.where(owners > 0, owners * (count - 1) + shard, 0) << OWNER_SHIFT).view(np.uint64))
        return nearest_of(lists)

    def entries(self, ids: list[int]) -> list[Entry]:
        gallery = self._gallery
        tasks = {shard: (_entries, gallery.own_ids(ids, shard)) for shard in {k % gallery.shards for k in ids}}
        return [
            Entry(
                public := gallery._public(shard, found),
                dataclasses.replace(points),
                order_known,
                thumbnail,
                partial(self._copy, public.id),
            )
            for shard, entries in gallery.run(tasks).items()
            for found, points, order_known, thumbnail in entries
        ]

    def _copy(self, reference_id: int) -> bytes | None:
        try:
            return self._gallery.picture(reference_id)
        except UnknownReferenceError:
            return None


def _count_shards(folder: Path, wanted: int) -> int:
    """The number that the gallery has, making it if it is new. The marker is written last."""
    try:
        if not is_sharded(folder):
            if wanted < 1:
                raise GalleryError(f"there is no sharded gallery at {folder}")
            if folder.exists() and any(not path.name.startswith(("shard-", ".")) for path in folder.iterdir()):
                raise GalleryError(f"{folder} is not empty, and is not a sharded gallery")
            for shard in range(wanted):
                Gallery(folder / f"shard-{shard}").close()
            (folder / ".marker").write_text(json.dumps({"format": FORMAT_VERSION, "shards": wanted}))
            (folder / ".marker").replace(folder / MARKER)
        marker = json.loads((folder / MARKER).read_text())
        if marker["format"] > FORMAT_VERSION:
            raise GalleryError(f"{folder} has a newer format than this bitprint reads: upgrade bitprint")
        return int(marker["shards"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise GalleryError(f"{folder / MARKER}: {error}") from None


def _loaded(job: Job) -> Job:
    """The job with a picture that can be sent to a worker, or else with its problem."""
    if job.problem:
        return job
    picture = portable(job.picture, job.channels)
    return (
        dataclasses.replace(job, picture=picture)
        if isinstance(picture, Picture)
        else dataclasses.replace(job, problem=str(picture))
    )


def _on_shard(path: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(opened(path), *arguments)


def _neighbours(gallery: Gallery, *arguments: Any) -> tuple[int, np.ndarray]:
    catalogue = gallery.catalogue()
    return len(catalogue), catalogue.neighbours(*arguments)


def _entries(gallery: Gallery, ids: list[int]) -> list[tuple[Any, ...]]:
    """Entries without the means to fetch their copies, which cannot travel."""
    return [(e.reference, e.points, e.order_known, e.small_jpeg) for e in gallery.catalogue().entries(ids)]


def _smallest_extent(gallery: Gallery) -> float:
    return gallery.catalogue().smallest_extent


def _remove(gallery: Gallery, ids: list[int]) -> list[Reference]:
    return [removed for found in ids for removed in gallery.remove(id=found)]


def _edit(gallery: Gallery, ids: list[int], options: Mapping[str, Any]) -> list[Reference]:
    return [edited for found in ids for edited in gallery.edit(id=found, **options)]
