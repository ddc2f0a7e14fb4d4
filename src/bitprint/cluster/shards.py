"""A gallery split into shards, one for each worker, that answers as one gallery does.

Only the search and the storage are split. Whoever recognises a photo merges every shard's neighbours and judges the
candidates, so a twin in another shard is a rival like any other. The client does that for one photo, and the workers
for a batch.
"""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from bitprint.cluster import peers, syncing
from bitprint.cluster.catalogue import ShardedCatalogue
from bitprint.cluster.routing import holdings, route
from bitprint.cluster.shard_set import MARKER, ShardSet
from bitprint.cluster.workers import TASK_BYTES, Item, batched, loaded, weight
from bitprint.errors import ArgumentError, GalleryError, UnknownReferenceError
from bitprint.gallery import Gallery, is_gallery
from bitprint.gallery.collection import Collection
from bitprint.gallery.examining import Ready, ready
from bitprint.gallery.ingest import Stored
from bitprint.gallery.job import Job, Metadata
from bitprint.gallery.recognizer import Question
from bitprint.images import PictureLike, load
from bitprint.images.picture import name_of
from bitprint.model import default_model
from bitprint.parallel import ordered_map
from bitprint.processes import is_portable, process_map
from bitprint.recognition.catalogue import Catalogue
from bitprint.results import AddReport, Reference, Result, Skipped
from bitprint.search.tags import LARGEST_ID
from bitprint.storage.backup import copy_file, filling
from bitprint.storage.integrity import Damage
from bitprint.storage.references import checked_label
from bitprint.storage.upkeep import WORK_A_CHANGE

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
        self.shards, self._scheduler, self._read_only = self._set.count, scheduler, False

    def put(self, job: Job, replace: bool) -> Reference:
        self._check_writable()
        sent = dataclasses.replace(job, picture=load(job.picture, job.channels))
        (shard,) = self._homes([sent])
        added = self._set.public(shard, self._set.run({shard: (Gallery.put, sent, replace)})[shard])
        if replace:
            self._remove_other_views(added)
        return added

    def prepare(self, job: Job) -> Ready:
        """As `Gallery.prepare`, in this process."""
        return ready(job, self.model)

    def store(self, prepared: Sequence[Ready], replace: bool = False) -> list[Stored]:
        """As `Gallery.store`."""
        self._check_writable()
        stored: list[Stored] = []
        for batch in batched(prepared, ROUND * self.shards, lambda pair: len(pair[1].jpeg), TASK_BYTES // 2):
            homes = self._homes([job for job, _ in batch], [picture.digest for _, picture in batch])
            parts = {shard: (Gallery.store, part, replace) for shard, part in _by_shard(batch, homes).items()}
            done = {shard: iter(part) for shard, part in self._set.run(parts).items()}
            for shard in homes:
                reference, added = next(done[shard])
                stored.append(Stored(self._set.public(shard, reference), added))
        for reference, _ in stored if replace else ():
            self._remove_other_views(reference)
        return stored

    def ingest(
        self,
        jobs: Iterable[Job],
        *,
        sync: Iterable[str | os.PathLike[str]] = (),
        progress: Callable[[], None] | None = None,
        expected: int = 0,
    ) -> AddReport:
        self._check_writable()
        report = AddReport()
        for done in self._sync(list(jobs), folders, report) if (folders := list(sync)) else self._add(jobs, report):
            if progress:
                for _ in done:
                    progress()
        if WORK_A_CHANGE * len(report.added) >= len(self):  # to each shard, it came as many small changes
            with suppress(GalleryError):  # the index can always be made again
                self.reindex()
        return report

    def answers(
        self, photos: Iterable[PictureLike], question: Question, workers: int | None = None
    ) -> Iterator[list[Result]]:
        """On the cluster's workers or, if `workers` is given, on so many threads of this process."""
        if self._set.connection is None:
            return process_map(partial(self.answer, question=question), photos, workers, is_portable)
        if workers is not None:
            return super().answers(photos, question, workers)
        return peers.answers(self, self._set, self._set.connection, photos, question)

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
        return self._set.public(id % self.shards, self._set.by_id(Gallery.get, id))

    def picture(self, id: int) -> bytes:
        return self._set.by_id(Gallery.picture, id)

    def views(self, label: str) -> list[Reference]:
        found = self._set.ask_all(Gallery.views, checked_label(label))
        return [self._set.public(shard, view) for shard, views in found.items() for view in views]

    def find(self, text: str = "", offset: int = 0, limit: int = 100) -> tuple[int, list[Reference]]:
        """As `Gallery.find`, highest id first."""
        if min(offset, limit) < 0:
            raise ArgumentError("offset and limit must be 0 or more")
        parts = self._set.ask_all(Gallery.find, text, 0, min(offset + limit, LARGEST_ID))
        found = [self._set.public(shard, one) for shard, (_, page) in parts.items() for one in page]
        return sum(total for total, _ in parts.values()), sorted(found, key=lambda one: -one.id)[offset:][:limit]

    def revision(self) -> int:
        """As `Gallery.revision`."""
        return sum(self._set.ask_all(Gallery.revision).values())

    def info(self) -> dict[str, Any]:
        """As `Gallery.info`, summed over the shards."""
        parts = list(self._set.ask_all(Gallery.info).values())
        sums = {key: sum(part[key] for part in parts) for key in ("references", "labels", "bytes")}
        return {**parts[0], **sums, "read_only": self._read_only or parts[0]["read_only"], "shards": self.shards}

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
        if wait or not self._read_only:
            self._check_writable()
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

    def freeze(self) -> None:
        """As `Gallery.freeze`."""
        self._read_only = True

    def close(self) -> None:
        self._set.close()

    def __len__(self) -> int:
        return sum(self._set.ask_all(len).values())

    def __iter__(self) -> Iterator[Reference]:
        for shard in range(self.shards):
            page: list[Reference] = []
            while page := self._set.ask({shard: (Gallery.after, page[-1].id if page else 0, PAGE)})[shard]:
                yield from (self._set.public(shard, reference) for reference in page)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._scheduler), {"_read_only": self._read_only}

    def _homes(self, jobs: list[Job], digests: list[bytes] | None = None) -> list[int]:
        digests = digests or [load(job.picture).digest for job in jobs]
        keys = [(job.label, digest) for job, digest in zip(jobs, digests, strict=True)]
        return route(jobs, keys, self._set.ask_all(holdings, keys))

    def _remove_other_views(self, kept: Reference) -> None:
        """A shard replaces only its own, and a view that was renamed is still in its old shard."""
        for view in self.views(kept.label):
            if view.id != kept.id:
                self.remove(id=view.id)

    def _add(self, jobs: Iterable[Job], report: AddReport) -> Iterator[list[Job]]:
        """Add a round of jobs at a time, and yield it."""
        sendable = ordered_map(loaded, jobs)
        for batch in batched(sendable, ROUND * self.shards, lambda job: weight(job.picture), TASK_BYTES * self.shards):
            report.skipped.extend(Skipped(name_of(job.picture), job.problem) for job in batch if job.problem)
            sound = [job for job in batch if not job.problem]
            parts = _by_shard(sound, self._homes(sound))
            self._gather(self._set.run({shard: (Gallery.ingest, sent) for shard, sent in parts.items()}), report)
            yield batch

    def _sync(self, jobs: list[Job], folders: list[str | os.PathLike[str]], report: AddReport) -> Iterator[list[Job]]:
        """The same for a sync, which is one round."""
        parts, contested = syncing.sync(self._set, jobs, folders)
        self._gather(parts, report)
        report.skipped[:] = dict.fromkeys(report.skipped)
        for listed in (report.added, report.updated):
            for place, found in enumerate(listed):
                if found.label in contested and any(
                    (one.id - found.id) % self.shards for one in self.views(found.label)
                ):
                    free = next(label for number in count(2) if (label := f"{found.label} ({number})") not in self)
                    (listed[place],) = self.edit(id=found.id, rename=free)
        yield jobs

    def _gather(self, parts: Mapping[int, AddReport], report: AddReport) -> None:
        for shard, part in parts.items():
            report.skipped.extend(part.skipped)
            for kind in ("added", "unchanged", "updated", "removed"):
                getattr(report, kind).extend(self._set.public(shard, found) for found in getattr(part, kind))

    def _check_writable(self) -> None:
        if self._read_only:
            raise GalleryError(f"{self.path} is read-only")

    def _change(
        self, label: str | None, id: int | None, change: Callable[..., Any], *arguments: Any
    ) -> list[Reference]:
        self._check_writable()
        if (label is None) == (id is None):
            raise ArgumentError("give either a label or an id")
        ids = [self.get(id).id] if id is not None else [view.id for view in self.views(str(label))]
        if not ids:
            raise UnknownReferenceError(f"no reference has the label {label!r}")
        tasks = {shard: (change, self._set.own_ids(ids, shard), *arguments) for shard in {k % self.shards for k in ids}}
        return [self._set.public(shard, found) for shard, changed in self._set.run(tasks).items() for found in changed]


def _by_shard(items: list[Item], homes: list[int]) -> dict[int, list[Item]]:
    parts: dict[int, list[Item]] = {}
    for item, shard in zip(items, homes, strict=True):
        parts.setdefault(shard, []).append(item)
    return parts


def _remove(gallery: Gallery, ids: list[int]) -> list[Reference]:
    return [removed for found in ids for removed in gallery.remove(id=found)]


def _edit(gallery: Gallery, ids: list[int], options: Mapping[str, Any]) -> list[Reference]:
    return [edited for found in ids for edited in gallery.edit(id=found, **options)]
