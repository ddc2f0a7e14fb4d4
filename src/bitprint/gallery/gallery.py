"""The public face of a gallery."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bitprint.errors import ArgumentError, BitprintError, GalleryError, UnknownReferenceError
from bitprint.gallery.collection import Collection
from bitprint.gallery.ingest import Examiner, Ingest, Job, absolute, examine, examine_on_threads
from bitprint.gallery.jobs import Metadata
from bitprint.model import Model, default_model
from bitprint.recognition.catalogue import Catalogue
from bitprint.results import AddReport, Reference
from bitprint.storage import store
from bitprint.storage.catalogue import LocalCatalogue
from bitprint.storage.database import Database
from bitprint.storage.indexer import Indexer
from bitprint.storage.migration import migrated
from bitprint.storage.schema import FORMAT_VERSION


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
        self._database = migrated(Database(self.path, self.model, create, read_only))
        self._indexer = Indexer(self._database)
        self._view: LocalCatalogue | None = None

    def ingest(
        self,
        jobs: Iterable[Job],
        *,
        sync: Iterable[str | os.PathLike[str]] = (),
        progress: Callable[[], None] | None = None,
        examiner: Examiner = examine_on_threads,
    ) -> AddReport:
        self._database.check_writable()
        folders = [absolute(Path(folder, "x"))[:-1] for folder in sync]
        run = Ingest(self._database, self._indexer, sync=bool(folders), progress=progress)
        if folders:
            jobs = list(jobs)
            run.note_departed(folders, {job.source for job in jobs})
        return run.run(examiner(jobs, self._database))

    def put(self, job: Job, replace: bool) -> Reference:
        self._database.check_writable()
        outcome = examine(job, self.model, self._database)
        if isinstance(outcome, BitprintError):
            raise outcome
        report = Ingest(self._database, self._indexer, replace=replace).run([(job, outcome)])
        return (report.added + report.updated + report.unchanged)[0]

    def remove(self, label: str | None = None, *, id: int | None = None) -> list[Reference]:
        """Remove every view of a label, or the one reference with an id, and return what was removed."""
        with self._database.writing() as sql:
            doomed = store.named(sql, label, id)
            store.delete(sql, doomed)
        self._indexer.upkeep()
        return doomed

    def edit(
        self,
        label: str | None = None,
        *,
        id: int | None = None,
        rename: str | None = None,
        metadata: Metadata | None = None,
    ) -> list[Reference]:
        """Give every view of a label, or one reference, a new label or new metadata, and return them as changed."""
        new_label = None if rename is None else store.checked_label(rename)
        text = None if metadata is None else store.metadata_text(metadata)
        with self._database.writing() as sql:
            return [store.update(sql, reference, new_label, text) for reference in store.named(sql, label, id)]

    def get(self, id: int) -> Reference:
        """The reference with an id."""
        with self._database.reading() as sql:
            return store.get(sql, id)

    def views(self, label: str) -> list[Reference]:
        """The references under a label, oldest first; empty if there are none."""
        with self._database.reading() as sql:
            return store.select(sql, "label = ? ORDER BY id", store.checked_label(label))

    def after(self, id: int, limit: int) -> list[Reference]:
        """The next references after an id, oldest first."""
        with self._database.reading() as sql:
            return store.select(sql, "id > ? ORDER BY id LIMIT ?", id, limit)

    def find(self, text: str = "", offset: int = 0, limit: int = 100) -> tuple[int, list[Reference]]:
        """How many labels contain the text, in any case, and a page of their references, newest first."""
        if not 0 <= min(offset, limit) <= max(offset, limit) < 2**63:
            raise ArgumentError("offset and limit must be 0 or more, and under 2^63")
        # SQLite folds only ASCII, but much faster than Python is called.
        folded = "iif(length(label) = length(CAST(label AS BLOB)), lower(label), folded(label))"
        condition, needle = f"(?1 = '' OR instr({folded}, ?1))", store.checked_label(text).casefold()
        with self._database.reading() as sql:
            total = sql.execute(f"SELECT count(*) FROM refs WHERE {condition}", [needle]).fetchone()[0]
            return total, store.select(sql, f"{condition} ORDER BY id DESC LIMIT ?2 OFFSET ?3", needle, limit, offset)

    def picture(self, id: int) -> bytes:
        """The gallery's reduced copy of a reference, as a JPEG file."""
        with self._database.reading() as sql:
            for (jpeg,) in sql.execute("SELECT jpeg FROM copies WHERE id = ?", [store.get(sql, id).id]).fetchall():
                return jpeg
        raise UnknownReferenceError(f"no reference has id {id}")

    def info(self) -> dict[str, Any]:
        """Counts, versions and the bytes on disk, as JSON values."""
        with self._database.reading() as sql:
            references, labels = sql.execute("SELECT count(*), count(DISTINCT label) FROM refs").fetchone()
        return {
            "references": references,
            "labels": labels,
            "bytes": store.bytes_below(self.path) if self.path else 0,
            "format_version": FORMAT_VERSION,
            "feature_version": self.model.version,
            "read_only": self._database.read_only,
        }

    def replace_with(self, other: "Gallery", only: Callable[[str], bool] | None = None, index: bool = True) -> None:
        """Make this gallery hold what another does, in one step and with no decoding. Only differences are written.

        It takes a snapshot, restores one, or with an empty `other` clears the gallery. `only` limits it to the labels
        that it accepts. A snapshot that will not be searched needs no `index`.
        """
        if other is self or (self.path and other.path and self.path.samefile(other.path)):
            return
        held_still = other._database.reading if other._database.read_only else other._database.writing
        with held_still() as source, self._database.writing() as sql:
            store.mirror(source, sql, only or (lambda _: True), self.model)
        if index:
            self._indexer.upkeep()

    def catalogue(self) -> Catalogue:
        """The gallery as it is now, for one query or one batch."""
        index, view = self._indexer.current(), self._view
        if view is None or view.index is not index:
            view = self._view = LocalCatalogue(self._database, index)
        return view

    def freeze(self) -> None:
        """Refuse changes through this object from now on, as if it had been opened read-only."""
        self._database.read_only = True

    def close(self) -> None:
        """Release the gallery's files. Every change is already on disk."""
        self._database.close()
        self._indexer, self._view = Indexer(self._database), None

    def __len__(self) -> int:
        with self._database.reading() as sql:
            return sql.execute("SELECT count(*) FROM refs").fetchone()[0]

    def __iter__(self) -> Iterator[Reference]:
        return store.all_references(self._database)

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})" if self.path else "Gallery()"

    def __reduce__(self) -> tuple[Callable[..., "Gallery"], tuple[Path]]:
        if self.path is None:
            raise GalleryError("a gallery in memory cannot go to another process: keep it in a folder, Gallery(path)")
        model = None if self.model is default_model() else self.model
        return partial(Gallery, create=False, read_only=self._database.read_only, model=model), (self.path,)
