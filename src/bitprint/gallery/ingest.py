"""Adding pictures in bulk: committing them a batch at a time, and reporting what became of each."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from bitprint.errors import BitprintError
from bitprint.gallery.departures import Departures
from bitprint.gallery.examining import Known, Outcome, examine, stored_picture
from bitprint.gallery.identity import Identity
from bitprint.gallery.job import Job
from bitprint.images.picture import name_of
from bitprint.recognition.preparing import Prepared
from bitprint.results import AddReport, Reference, Skipped
from bitprint.storage import pictures, references
from bitprint.storage.database import Database
from bitprint.storage.indexer import Indexer
from bitprint.storage.upkeep import BULK_LIMITS

BATCH = 256  # references in one commit
BATCH_SECONDS = 1.0  # or as many as are ready in this time
SameItem = Callable[[Prepared, Reference], bool]


class Stored(NamedTuple):
    """The reference that a job's picture became, or was already."""

    reference: Reference
    added: bool


class Ingest:
    """One call's adding.

    Args:
        replace: remove each label's other views.
        departures: given for a sync.
        is_same_item: for a sync, whether a changed file still shows the item that it showed.

    Attributes:
        stored: for each job that was not skipped, in order.
    """

    def __init__(
        self,
        database: Database,
        indexer: Indexer,
        replace: bool = False,
        departures: Departures | None = None,
        is_same_item: SameItem | None = None,
    ) -> None:
        self._database, self._indexer, self._replace, self._is_same_item = database, indexer, replace, is_same_item
        self._syncing, self._departures = departures is not None, departures or Departures()
        self._report = AddReport()
        self.stored: list[Stored] = []
        self._numbered: list[tuple[int, str]] = []  # references that do not have a file's label, and that label

    def run(
        self, outcomes: Iterable[tuple[Job, Outcome]], progress: Callable[[], None] | None = None, expected: int = 0
    ) -> AddReport:
        """Commit the outcomes, of which so many are expected, remove what has departed, and update the index."""
        for batch in _batches(outcomes, progress):
            predecessors = [self._predecessor(job, outcome) for job, outcome in batch]
            with self._database.writing() as sql:
                for (job, outcome), predecessor in zip(batch, predecessors, strict=True):
                    self._settle(sql, job, outcome, predecessor)
            expected = max(expected - len(batch), 0)
            if self._database.folder and len(batch) > 1:
                self._indexer.upkeep.after(self._changes(), BULK_LIMITS, expected)
        if self._syncing:
            with self._database.writing() as sql:
                for departed in self._departures.remaining():
                    self._remove(sql, "id = ?", departed)
                self._reclaim_labels(sql)
        self._indexer.upkeep.after(self._changes())
        return self._report

    def _changes(self) -> int:
        return len(self._report.added) + len(self._report.updated) + len(self._report.removed)

    def _predecessor(self, job: Job, outcome: Outcome) -> int | None:
        """The reference whose label and metadata pass to a file's new picture. This may recognise, which is slow."""
        if not (isinstance(outcome, Prepared) and job.source):
            return None
        if self._replace and job.naming == "file":
            with self._database.reading() as sql:
                return references.first_id(sql, "source = ? ORDER BY id DESC", job.source)
        for departed in self._departures.from_source(job.source):
            with self._database.reading() as sql:
                worth_keeping = "id = ? AND (metadata != '{}' OR (named AND label != ?))"
                found = references.select(sql, worth_keeping, departed, job.label, salvage=True)
            if found and self._is_same_item and self._is_same_item(outcome, found[0]):
                return departed
        return None

    def _settle(self, sql: sqlite3.Connection, job: Job, outcome: Outcome, predecessor: int | None) -> None:
        if isinstance(outcome, BitprintError):
            self._report.skipped.append(Skipped(name_of(job.picture), str(outcome)))
            self._departures.keep_unreadable(job.source or b"")
            return
        if job.label is None:
            job = replace(job, label=f"picture-{outcome.digest[:4].hex()}")
        identity = Identity(sql, self._departures, self._syncing)
        known = identity.existing(job, outcome.digest)
        if known and (found := references.select(sql, "id = ?", known)):
            reference = self._update(identity, job, found[0], outcome)
            self.stored.append(Stored(reference, added=False))
        elif isinstance(outcome, Known):
            picture = stored_picture(sql, outcome.digest, job.detail) or examine(job, self._database.model)
            self._settle(sql, job, picture, predecessor)
            return
        else:
            earlier = references.select(sql, "id = ?", predecessor, salvage=True) if predecessor else []
            naming = identity.new(job, earlier[0] if earlier else None)
            reference = pictures.insert(sql, outcome, self._database.model, *naming)
            self._report.added.append(reference)
            self.stored.append(Stored(reference, added=True))
        if isinstance(outcome, Prepared):  # the same picture under other labels
            for other in references.select(sql, "digest = ? AND needs_original", outcome.digest):
                self._renew(sql, other, outcome)
        if self._syncing and job.naming == "file" and reference.label != job.label:
            self._numbered.append((reference.id, str(job.label)))
        if self._replace:
            self._remove(sql, "label = ? AND id != ?", reference.label, reference.id)

    def _update(self, identity: Identity, job: Job, known: Reference, outcome: Prepared | Known) -> Reference:
        sql, (reference, origin) = identity.sql, identity.updated(job, known)
        self._departures.keep(known.id)
        if origin != references.origin_of(sql, known.id):
            references.set_origin(sql, known.id, origin)
        coarse = references.first_id(sql, "id = ? AND (needs_original OR detail < ?)", known.id, job.detail)
        if coarse and isinstance(outcome, Known):
            picture = stored_picture(sql, outcome.digest, job.detail) or examine(job, self._database.model)
            outcome = picture if isinstance(picture, Prepared) else outcome
        if coarse and isinstance(outcome, Prepared):
            reference = self._renew(sql, reference, outcome)
        elif reference != known:
            reference = references.save(sql, reference)
        else:
            self._report.unchanged.append(known)
            return known
        self._report.updated.append(reference)
        return reference

    def _renew(self, sql: sqlite3.Connection, reference: Reference, picture: Prepared) -> Reference:
        sql.execute("UPDATE OR IGNORE refs SET digest = ? WHERE id = ?", (picture.digest, reference.id))
        pictures.set_needs_original(sql, reference.id, False)
        return pictures.renew(sql, reference, picture, self._database.model)

    def _remove(self, sql: sqlite3.Connection, condition: str, *values: object) -> None:
        doomed = references.select(sql, condition, *values, salvage=True)
        references.delete(sql, doomed)
        self._report.removed.extend(doomed)

    def _reclaim_labels(self, sql: sqlite3.Connection) -> None:
        """Give "cover (2)" the label "cover" if that has come free."""
        renamed = {}
        for reference_id, label in self._numbered:
            if not references.first_id(sql, "label = ?", label):
                for found in references.select(sql, "id = ? AND NOT named AND derived_label = ?", reference_id, label):
                    renamed[found.id] = references.save(sql, replace(found, label=label))
        report = self._report
        report.updated.extend({found.id: found for found in report.unchanged if found.id in renamed}.values())
        report.unchanged[:] = [found for found in report.unchanged if found.id not in renamed]
        for listed in (report.added, report.updated):
            listed[:] = [renamed.get(found.id, found) for found in listed]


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
