"""Following folders with a sharded gallery. Each shard syncs the files that are its own, and must see them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bitprint.cluster.routing import holdings, route
from bitprint.cluster.shard_set import ShardSet
from bitprint.cluster.workers import loaded
from bitprint.errors import ArgumentError
from bitprint.gallery import Gallery
from bitprint.gallery.examining import Outcome, examine
from bitprint.gallery.job import Job, absolute, file_of
from bitprint.images import Page, load
from bitprint.parallel import ordered_map
from bitprint.results import AddReport
from bitprint.storage.database import Database


def sync(
    shards: ShardSet, jobs: Iterable[Job], folders: Sequence[str | os.PathLike[str]]
) -> tuple[dict[int, AddReport], set[str | None]]:
    """Each shard's report, and the labels that files may now have taken in one shard while another has them too.

    All of the folders' pictures are among the jobs.
    """
    places = [Path(os.fsdecode(absolute(folder))) for folder in folders]
    stamps = shards.everywhere(_stamps, places)
    placed, contested = _placed(shards, list(map(_by_absolute_path, jobs)), stamps)
    tasks = {}
    for shard, known in stamps.items():
        files = set(map(file_of, known))
        # A shard must hear of all the files that it has known: pages of an unreadable one stay, wherever they are.
        heard = [(job, home) for job, home in placed if home == shard or file_of(job.source or b"") in files]
        own = [job for job, home in heard if home == shard or job.problem]
        tasks[shard] = (_sync, own, [job for job, home in heard if home != shard and not job.problem], places)
    return shards.run(tasks), contested


def _placed(
    shards: ShardSet, jobs: Sequence[Job], stamps: Mapping[int, Mapping[bytes, str]]
) -> tuple[list[tuple[Job, int]], set[str | None]]:
    """Each job with its shard, and the contested labels. A file that has not changed stays put, and is not read."""
    earlier = {source: shard for shard, known in stamps.items() for source in known}
    unchanged = {(source, stamp): shard for shard, known in stamps.items() for source, stamp in known.items()}
    homes = [unchanged.get((job.source or b"", job.stamp or "")) for job in jobs]
    read = list(ordered_map(_read, (job for job, home in zip(jobs, homes, strict=True) if home is None)))
    changed, keys = [job for job, _ in read], [(job.label, digest) for job, digest in read]
    held = shards.everywhere(holdings, keys)
    routed = list(zip(changed, route(changed, keys, held, earlier), strict=True))
    contested = {
        job.label
        for at, (job, home) in enumerate(routed)
        if job.naming == "file" and any(held[shard][at][0] for shard in held if shard != home)
    }
    rest = iter(routed)
    return [next(rest) if home is None else (job, home) for job, home in zip(jobs, homes, strict=True)], contested


def _read(job: Job) -> tuple[Job, bytes]:
    """The job and its picture's digest; or the job with its problem."""
    job_with_picture = loaded(job)
    return (job_with_picture, b"") if job_with_picture.problem else (job, load(job_with_picture.picture).digest)


def _by_absolute_path(job: Job) -> Job:
    """A worker has a current folder of its own."""
    if job.source is None:
        return job
    path = Path(os.fsdecode(file_of(job.source)))
    return replace(job, picture=replace(job.picture, file=path) if isinstance(job.picture, Page) else path)


def _stamps(gallery: Gallery, folders: list[Path]) -> dict[bytes, str]:
    if unseen := [folder for folder in folders if not folder.is_dir()]:
        raise ArgumentError(f"a worker does not see {unseen[0]}: a sync needs it at the same path on every machine")
    return gallery.stamps_below(folders)


def _sync(gallery: Gallery, own: list[Job], moved: list[Job], folders: list[Path]) -> AddReport:
    """The `moved` jobs are other shards' to do. They only show what their files hold now."""

    def examine_own(jobs: Iterable[Job], database: Database) -> Iterator[tuple[Job, Outcome]]:
        return ordered_map(lambda job: (job, examine(job, database.model, database)), islice(jobs, len(own)))

    return gallery.ingest([*own, *moved], sync=folders, examiner=examine_own)
