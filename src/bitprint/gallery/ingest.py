"""Adding pictures in bulk: which need work, what each is called, and committing them a batch at a time."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal

from bitprint.errors import BitprintError
from bitprint.images import Channels, Picture, PictureLike, load
from bitprint.images.picture import name_of
from bitprint.model import Model
from bitprint.parallel import ordered_map
from bitprint.recognition.preparing import Prepared, prepare
from bitprint.results import AddReport, Reference, Skipped
from bitprint.storage import store
from bitprint.storage.database import Database
from bitprint.storage.indexer import READER_LIMITS, Indexer

BATCH = 256  # references in one commit
BATCH_SECONDS = 1.0  # or as many as are ready in this time
BULK_LIMITS = (READER_LIMITS[0] // 2, READER_LIMITS[1] / 2)  # index midway, before other processes' readers have to
Outcome = Prepared | Reference | BitprintError


@dataclass(frozen=True)
class Job:
    """One picture to add.

    Attributes:
        label: None to name it after its content.
        naming: "given" by the caller; made from the "file"'s name, and so for it alone; or "shared", as a folder's.
        metadata: as stored; None keeps what the reference has.
        source, stamp: the file's absolute path, and its size and time; None when it is no file.
        detail: keep it finely enough to be found by a small part.
    """

    picture: PictureLike
    label: str | None
    naming: Literal["given", "file", "shared"]
    metadata: str | None
    channels: Channels = None
    source: bytes | None = None
    stamp: str | None = None
    detail: bool = False

    @property
    def derived_label(self) -> str | None:
        """The label, unless the caller chose it."""
        return None if self.naming == "given" else self.label

    def without_picture(self) -> "Job":
        """The job with only its picture's name."""
        return replace(self, picture=name_of(self.picture))

    def predecessors(self, sql: sqlite3.Connection, unchanged: bool = False) -> list[Reference]:
        """What this file became when it was added in the same way before, newest first, however relabelled since."""
        same_way = "label = ?" if self.naming == "given" else "coalesce(derived_label = ?, 1)"
        condition = f"source = ? AND {same_way} AND (stamp = ? OR NOT ?) ORDER BY id DESC"
        return store.select(sql, condition, self.source, self.label, self.stamp, unchanged)


def file_identity(picture: object) -> tuple[bytes | None, str | None]:
    """A job's `source` and `stamp`."""
    if not isinstance(picture, str | os.PathLike):
        return None, None
    try:
        status = Path(picture).stat()
    except (OSError, ValueError):  # loading it will say what is wrong
        return None, None
    return absolute(picture), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def absolute(path: str | os.PathLike[str]) -> bytes:
    """A path as the `source` column has it. Links are not followed: two links to one file are two files."""
    return os.fsencode(os.path.abspath(path))  # noqa: PTH100


def examine(job: Job, model: Model, database: Database | None = None) -> Outcome:
    """The work of one job, on any thread or machine. What the database already has is not decoded again."""
    found = recall(job, database)
    if not isinstance(found, Picture):
        return found
    try:
        return prepare(found, model, job.detail)
    except BitprintError as error:
        return error


def recall(job: Job, database: Database | None) -> Outcome | Picture:
    """A job's outcome if it can be had without decoding, and otherwise the picture that is still to be prepared."""
    if database and job.source:
        with database.reading() as sql:
            for known in job.predecessors(sql, unchanged=True):
                if not _is_coarse(sql, known, job.detail):
                    return known
    try:
        picture = load(job.picture, job.channels)
    except BitprintError as error:
        return error
    if database:
        digest = picture.digest
        with database.reading() as sql:
            for _, prepared in store.records(
                sql, "digest = ? AND detail = ? AND NOT small_copy LIMIT 1", digest, job.detail
            ):
                return prepared
    return picture


Examiner = Callable[[Iterable[Job], Database], Iterable[tuple[Job, Outcome]]]


def examine_on_threads(jobs: Iterable[Job], database: Database) -> Iterable[tuple[Job, Outcome]]:
    """Each job with its outcome, in order. The pictures are let go, so that a batch holds only what it will store."""
    return ordered_map(lambda job: (job.without_picture(), examine(job, database.model, database)), jobs)


class Ingest:
    """One call's adding. `departed` maps ids to the references whose files are gone; a sync fills it."""

    def __init__(
        self,
        database: Database,
        indexer: Indexer,
        replace: bool = False,
        sync: bool = False,
        progress: Callable[[], None] | None = None,
    ) -> None:
        self.database, self.indexer, self.replace, self.sync, self.progress = database, indexer, replace, sync, progress
        self.report = AddReport()
        self.departed: dict[int, Reference] = {}

    def note_departed(self, folders: list[bytes], present: set[bytes | None]) -> None:
        """Find the references that came from below the folders, and whose files are no longer there."""
        with self.database.reading() as sql:
            for folder in folders:
                below = "SELECT id, source FROM refs WHERE substr(source, 1, ?) = ?"
                for found, source in sql.execute(below, (len(folder), folder)).fetchall():
                    if source not in present and not os.path.lexists(source):
                        self.departed.update({known.id: known for known in store.select(sql, "id = ?", found)})

    def run(self, outcomes: Iterable[tuple[Job, Outcome]]) -> AddReport:
        """Commit the outcomes, remove what has departed, and bring the index up to date."""
        for batch in _batches(outcomes, self.progress):
            with self.database.writing() as sql:
                for job, outcome in batch:
                    self._settle(sql, job, outcome)
            if self.database.folder and len(batch) > 1:
                self.indexer.upkeep(BULK_LIMITS)
        if self.departed:
            with self.database.writing() as sql:
                self._remove(sql, list(self.departed.values()))
        self.indexer.upkeep()
        return self.report

    def _settle(self, sql: sqlite3.Connection, job: Job, outcome: Outcome) -> None:
        if isinstance(outcome, BitprintError):
            self.report.skipped.append(Skipped(name_of(job.picture), str(outcome)))
            return
        if isinstance(outcome, Reference):
            if not store.select(sql, "id = ?", outcome.id):  # removed since it was examined
                self._settle(sql, job, examine(job, self.database.model))
                return
            reference = self._keep(sql, job, outcome, outcome.label)
        else:
            reference = self._place(sql, job, outcome)
            if job.source:
                origin = (job.source, job.stamp, job.derived_label, reference.id)
                sql.execute("UPDATE refs SET source = ?, stamp = ?, derived_label = ? WHERE id = ?", origin)
        if self.replace:
            self._remove(sql, store.select(sql, "label = ? AND id != ?", reference.label, reference.id))

    def _place(self, sql: sqlite3.Connection, job: Job, picture: Prepared) -> Reference:
        before = next(iter(job.predecessors(sql)), None)
        copies = store.select(sql, "digest = ?", picture.digest)
        from_here = store.select(sql, "source = ?", job.source)
        label = before.label if before else self._free_label(sql, job, picture, copies)
        same = [copy for copy in copies if copy.label == label]
        renamed = [copy for copy in copies if copy.id in self.departed]
        relabelled = [copy for copy in copies if copy in from_here and (self.sync or job.naming != "given")]
        if known := same + renamed + relabelled:
            if _is_coarse(sql, known[0], picture.detail) and not store.select(
                sql, "id = ? AND detail > ?", known[0].id, picture.detail
            ):
                store.rewrite(sql, known[0].id, picture, self.database.model)
                sql.execute("UPDATE refs SET small_copy = 0 WHERE id = ?", [known[0].id])
                sql.execute("UPDATE settings SET manifest = NULL")
            reference = self._keep(sql, job, store.get(sql, known[0].id), label)
        else:
            metadata = job.metadata or store.metadata_text(before.metadata if before else None)
            reference = store.insert(sql, picture, label, metadata, self.database.model)
            self.report.added.append(reference)
        if self.sync:
            self._remove(sql, [old for old in from_here if old not in copies])
        return reference

    def _free_label(self, sql: sqlite3.Connection, job: Job, picture: Prepared, copies: list[Reference]) -> str:
        """The job's label or, where it must be this picture's alone and is not, the first free one like it."""
        wanted = f"picture-{picture.digest[:4].hex()}" if job.label is None else job.label
        for label in (wanted if number == 1 else f"{wanted} ({number})" for number in count(1)):
            if job.naming != "file" or any(copy.label == label for copy in copies):
                break
            holders = store.select(sql, "label = ?", label)
            if all(holder.id in self.departed for holder in holders):
                break
        return label

    def _keep(self, sql: sqlite3.Connection, job: Job, known: Reference, label: str) -> Reference:
        self.departed.pop(known.id, None)
        if label == known.label and (job.metadata is None or json.loads(job.metadata) == known.metadata):
            self.report.unchanged.append(known)
            return known
        self.report.updated.append(store.update(sql, known, label, job.metadata))
        return self.report.updated[-1]

    def _remove(self, sql: sqlite3.Connection, references: list[Reference]) -> None:
        store.delete(sql, references)
        self.report.removed.extend(references)


def _is_coarse(sql: sqlite3.Connection, known: Reference, detail: bool) -> bool:
    return bool(store.select(sql, "id = ? AND (small_copy OR detail < ?)", known.id, detail))


def _batches(
    outcomes: Iterable[tuple[Job, Outcome]], progress: Callable[[], None] | None
) -> Iterator[list[tuple[Job, Outcome]]]:
    batch, started = [], time.monotonic()
    for outcome in outcomes:
        batch.append(outcome)
        if progress:
            progress()
        if len(batch) >= BATCH or time.monotonic() - started > BATCH_SECONDS:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch
