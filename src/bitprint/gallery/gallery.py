"""The public face of a gallery."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from operator import length_hint
from pathlib import Path
from typing import Any

from bitprint.errors import ArgumentError, GalleryError, UnknownReferenceError
from bitprint.gallery.collection import Collection
from bitprint.gallery.departures import Departures, rows_below
from bitprint.gallery.editing import edited
from bitprint.gallery.examining import Examiner, Outcome, Ready, examine, ready, with_stored_detail
from bitprint.gallery.ingest import Ingest, Stored
from bitprint.gallery.job import Job, Metadata
from bitprint.gallery.recognizer import Question
from bitprint.images import PictureLike
from bitprint.model import Model, default_model
from bitprint.processes import is_portable, process_map
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.preparing import Prepared
from bitprint.results import AddReport, Reference, Result
from bitprint.storage import integrity, pictures, references
from bitprint.storage.backup import back_up
from bitprint.storage.database import FileDatabase, MemoryDatabase
from bitprint.storage.folder import bytes_below
from bitprint.storage.folding import folded
from bitprint.storage.indexer import Indexer
from bitprint.storage.migration import migrated
from bitprint.storage.references import checked_label
from bitprint.storage.schema import FORMAT_VERSION
from bitprint.storage.transfer import Transfer


class Gallery(Collection):
    """Reference pictures, and the means to find them in photos. Threads may share one.

    Args:
        path: a folder to keep it in; with None it is in memory.
        create: whether to start a new gallery if the folder is missing or empty.
        read_only: refuse changes. A folder that cannot be written is opened this way by itself.
        model: what describes and judges pictures; by default the one that ships with bitprint.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
        read_only: bool = False,
        model: Model | None = None,
    ):
        self.path = None if path is None else Path(path).absolute()
        self.model = model or default_model()
        database = FileDatabase(self.path, self.model, create, read_only) if self.path else MemoryDatabase(self.model)
        database.read_only |= read_only
        self._database = migrated(database)
        self._indexer = Indexer(self._database)

    def ingest(
        self,
        jobs: Iterable[Job],
        *,
        sync: Iterable[str | os.PathLike[str]] = (),
        progress: Callable[[], None] | None = None,
        expected: int = 0,
        examiner: Examiner | None = None,
    ) -> AddReport:
        self._database.check_writable()
        departures = None
        if folders := list(sync):
            jobs = list(jobs)
            departures = Departures.below(folders, jobs, self._database)
        expected = expected or length_hint(jobs)
        ingest = Ingest(self._database, self._indexer, False, departures, self._is_same_item)
        if examiner:
            jobs = (with_stored_detail(job, self._database) for job in jobs)
            return ingest.run(examiner(jobs, self._database), progress, expected)
        # A worker's view of the gallery may be out of date: it only saves work, and `Ingest` decides.
        outcomes = process_map(self._examined, jobs, portable=lambda job: is_portable(job.picture), expected=expected)
        with closing(outcomes):
            return ingest.run(outcomes, progress, expected)

    def answers(
        self, photos: Iterable[PictureLike], question: Question, workers: int | None = None
    ) -> Iterator[list[Result]]:
        return process_map(partial(self.answer, question=question), photos, workers, is_portable, self._private_state)

    def put(self, job: Job, replace: bool) -> Reference:
        self._database.check_writable()
        return self.store([self.prepare(job)], replace)[0].reference

    def prepare(self, job: Job) -> Ready:
        """The slow half of adding. It changes nothing, so any process may do it. A bad picture raises its error."""
        return ready(with_stored_detail(job, self._database), self.model, self._database)

    def store(self, prepared: Sequence[Ready], replace: bool = False) -> list[Stored]:
        """The other half, for any number of pictures. They share their commits, and are on disk when it returns."""
        self._database.check_writable()
        ingest = Ingest(self._database, self._indexer, replace)
        ingest.run(prepared)
        return ingest.stored

    def remove(self, label: str | None = None, *, id: int | None = None) -> list[Reference]:
        """Remove every view of a label, or the one reference with an id, and return what was removed."""
        with self._database.writing() as sql:
            doomed = references.chosen(sql, label, id, salvage=True)
            references.delete(sql, doomed)
        self._indexer.upkeep.after(len(doomed))
        return doomed

    def edit(
        self,
        label: str | None = None,
        *,
        id: int | None = None,
        rename: str | None = None,
        metadata: Metadata | None = None,
        changes: Metadata | None = None,
    ) -> list[Reference]:
        """Change every view of a label, or one reference, and return them as changed.

        `metadata` takes the place of the old. `changes` sets some keys, or takes away those whose value is None.
        """
        with self._database.writing() as sql:
            return edited(sql, label, id, rename, metadata, changes)

    def edit_many(self, changes: Mapping[str, Metadata]) -> list[Reference]:
        """As `edit(label, changes=...)` for each label, all in one step."""
        with self._database.writing() as sql:
            return [view for label, keys in changes.items() for view in edited(sql, label, changes=keys)]

    def get(self, id: int) -> Reference:
        """The reference with an id."""
        with self._database.reading() as sql:
            return references.get(sql, id)

    def views(self, label: str) -> list[Reference]:
        """The references under a label, oldest first; empty if there are none."""
        with self._database.reading() as sql:
            return references.select(sql, "label = ? ORDER BY id", checked_label(label))

    def holds(self, digest: bytes) -> bool:
        """Whether any reference has the picture with this `Picture.digest`."""
        with self._database.reading() as sql:
            return references.first_id(sql, "digest = ?", digest) is not None

    def stamps_below(self, folders: Iterable[str | os.PathLike[str]]) -> dict[bytes, str]:
        """The `Job.stamp` that each `Job.source` below some folders had when it was last added."""
        return {row.source: row.stamp for row in rows_below(folders, self._database)}

    def after(self, id: int, limit: int) -> list[Reference]:
        """The next references after an id, oldest first."""
        with self._database.reading() as sql:
            return references.select(sql, "id > ? ORDER BY id LIMIT ?", id, limit)

    def find(self, text: str = "", offset: int = 0, limit: int = 100) -> tuple[int, list[Reference]]:
        """How many references have the text in their label or metadata, and a page of them, newest first.

        Case, accents, Unicode form and spaces at the text's ends do not count.
        """
        if not 0 <= min(offset, limit) <= max(offset, limit) < 2**63:
            raise ArgumentError("offset and limit must be 0 or more, and under 2^63")
        condition, needle = "(?1 = '' OR instr(search_text, ?1))", folded(checked_label(text))
        with self._database.reading() as sql:
            total = sql.execute(f"SELECT count(*) FROM refs WHERE {condition}", [needle]).fetchone()[0]
            page = f"{condition} ORDER BY id DESC LIMIT ?2 OFFSET ?3"
            return total, references.select(sql, page, needle, limit, offset)

    def picture(self, id: int) -> bytes:
        """The gallery's reduced copy of a reference, as a JPEG file."""
        if jpeg := pictures.copy_of(self._database, self.get(id).id):
            return jpeg
        raise UnknownReferenceError(f"no reference has id {id}")

    def revision(self) -> int:
        """A number that rises whenever any process adds, changes or removes a reference."""
        with self._database.reading() as sql:
            return sql.execute("SELECT revision FROM settings").fetchone()[0]

    def info(self) -> dict[str, Any]:
        """Counts, versions and the bytes on disk, as JSON values."""
        with self._database.reading() as sql:
            count, labels = sql.execute("SELECT count(*), count(DISTINCT label) FROM refs").fetchone()
        return {
            "references": count,
            "labels": labels,
            "bytes": bytes_below(self.path) if self.path else 0,
            "format_version": FORMAT_VERSION,
            "feature_version": self.model.version,
            "read_only": self._database.read_only,
        }

    def verify(self, progress: Callable[[], None] | None = None) -> list[integrity.Damage]:
        return integrity.verify(self._database, self._indexer, progress)

    def reindex(self, wait: bool = True) -> None:
        """Do the overhaul of the index that small changes have left, if any; without `wait`, in the background."""
        if wait:
            self._indexer.upkeep.finish()
        else:
            self._indexer.upkeep.after(0)

    def needs_reindex(self) -> bool:
        """Whether `reindex` has much to do. Until it is done, queries are slower."""
        return self._indexer.upkeep.is_overdue()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the gallery exactly, as it is at one moment, into a missing or empty folder. It may be in use."""
        back_up(self._database, Path(path).absolute())

    def replace_with(
        self,
        other: "Gallery",
        only: Callable[[str], bool] | None = None,
        index: bool = True,
        before_dropping: Callable[[list[Reference]], None] | None = None,
    ) -> None:
        """Make this gallery hold what another does, in one step and with no decoding. Only differences are written.

        It takes a snapshot, restores one, or with an empty `other` clears the gallery. A new gallery gets the ids too.

        Args:
            only: limits it to the labels that this accepts.
            index: False for a snapshot that will not be searched.
            before_dropping: is called first with every view of each label that will lose a picture or its metadata.
        """
        if other is self or (self.path and other.path and self.path.samefile(other.path)):
            return
        before = self.revision()
        with Transfer.between(other._database, self._database) as transfer:
            transfer.mirror(only or (lambda _: True), before_dropping)
        if index:
            self._indexer.upkeep.after(self.revision() - before)

    def copy_from(self, other: "Gallery", originals: Iterable[Reference], index: bool = True) -> list[Reference]:
        """Copy references of another gallery in one step, under the labels and metadata that they are given with.

        One whose picture is here under that label is left as it is. Returns this gallery's reference for each.
        """
        originals = list(originals)
        with Transfer.between(other._database, self._database) as transfer:
            copies = transfer.copy(originals)
        if index:
            self._indexer.upkeep.after(len(copies))
        return copies

    def catalogue(self) -> Catalogue:
        """The gallery as it is now, for one query or one batch."""
        return self._indexer.current()

    def freeze(self) -> None:
        """Refuse changes through this object from now on, as if it had been opened read-only."""
        self._database.read_only = True

    def close(self) -> None:
        """Release the gallery's files. Every change is already on disk."""
        self._database.close()
        self._indexer = Indexer(self._database)

    def _examined(self, job: Job) -> tuple[Job, Outcome]:
        """The job lets go of its picture, so that a batch holds only what it will store."""
        job = with_stored_detail(job, self._database)
        return job.without_pixels(), examine(job, self.model, self._database)

    def _private_state(self) -> object:
        """What another process cannot see change. It does see every change to a stored gallery."""
        return self._database.closed or (None if self.path else [self.revision()])

    def _is_same_item(self, picture: Prepared, earlier: Reference) -> bool:
        return self.recognize(picture.jpeg, labels=[earlier.label]).tied > 0

    def __len__(self) -> int:
        with self._database.reading() as sql:
            return sql.execute("SELECT count(*) FROM refs").fetchone()[0]

    def __iter__(self) -> Iterator[Reference]:
        return references.all_references(self._database)

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})" if self.path else "Gallery()"

    def __reduce__(self) -> tuple[Callable[..., "Gallery"], tuple[Path]]:
        if self.path is None:
            raise GalleryError("a gallery in memory cannot go to another process: keep it in a folder, Gallery(path)")
        model = None if self.model is default_model() else self.model
        return partial(Gallery, create=False, read_only=self._database.read_only, model=model), (self.path,)
