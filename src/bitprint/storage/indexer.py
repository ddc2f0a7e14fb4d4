"""Keeps the index in step with the database, which any process may change.

Whoever writes shelves new generations. Whoever reads maps the newest one, and files the few references that came
after it in a tail of their own.
"""

import threading
from contextlib import suppress

import numpy as np

from bitprint.errors import GalleryError
from bitprint.search import Index, Segment
from bitprint.search.segment import merge
from bitprint.storage import store
from bitprint.storage.database import Database
from bitprint.storage.generations import Census, Generation, segments_after
from bitprint.storage.shelves import FileShelf, MemoryShelf, Shelf

# (references in the tail, drift of the tree) past which a new generation is made.
WRITER_LIMITS = (48, 0.7)  # the tail costs each reader a millisecond a reference at its first query
READER_LIMITS = (4096, 4.0)  # a reader steps in only when a writer was cut short


class Indexer:
    """Gives out `Index` snapshots of one gallery."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shelf: Shelf = FileShelf(database.folder / "index") if database.folder else MemoryShelf()
        self._lock = threading.RLock()
        self._census = Census(0, 0, np.zeros(1, bool))
        self._manifest: str | None = None
        self._generation: Generation | None = None
        self._revision: tuple[int, int] | None = None
        self._index: Index | None = None
        self._indexed: tuple[Generation | None, int] = (None, 0)  # what `_index` was made from, and up to which id

    def current(self) -> Index:
        """An index of everything committed so far."""
        with self._lock:
            revision = self._database.revision()
            if self._index is not None and revision == self._revision:
                return self._index
            generation, census = self._look()
            if generation is not None and not _is_due(generation, census, READER_LIMITS):
                self._index, self._revision = self._with_tail(generation, census), revision
                return self._index
        if not self.upkeep(READER_LIMITS):
            self._renew_privately()
        return self.current()

    def upkeep(self, limits: tuple[int, float] = WRITER_LIMITS) -> bool:
        """Shelve a new generation if one is due. False if that cannot be done, which loses nothing."""
        if self._database.read_only:
            return False
        if not _is_due(*self._look(), limits):
            return True
        with suppress(OSError, GalleryError), self._shelf.exclusive():
            try:
                generation, census = self._look()  # another process may have done it while this one waited
                if _is_due(generation, census, limits):
                    self._publish(self._renewed(generation, census, self._shelf))
                return True
            finally:
                generation, _ = self._look()
                self._shelf.keep_only([receipt.name for receipt in generation.receipts] if generation else [])
        return False

    def _look(self) -> tuple[Generation | None, Census]:
        """Read what has changed in the database since the last look."""
        with self._lock:
            with self._database.reading() as sql:
                manifest, last_id, removals = sql.execute(
                    """SELECT manifest, (SELECT coalesce(max(seq), 0) FROM sqlite_sequence),
                    (SELECT coalesce(max(number), 0) FROM removals) FROM settings"""
                ).fetchone()
                described = store.is_described_by(sql, self._database.model)
                since = (self._census.removals, removals)
                removed = sql.execute("SELECT id FROM removals WHERE number > ? AND number <= ?", since).fetchall()
            if not described:
                raise GalleryError(f"{self._database.folder} was converted for another model: reopen it")
            alive = np.concatenate([self._census.alive, np.ones(last_id - self._census.last_id, bool)])
            alive[[row[0] for row in removed]] = False
            self._census = Census(last_id, removals, alive)
            if manifest != self._manifest:
                self._manifest = manifest
                self._generation = Generation.open(manifest, self._shelf)
                if self._generation is None:
                    return self._look()  # a writer may have replaced it since the manifest was read
                if self._generation.manifest != manifest:
                    self._note_checked(self._generation.manifest)
            return self._generation, self._census

    def _note_checked(self, manifest: str) -> None:
        """Record that copied files were read through and found sound, so that the next reader need not."""
        with suppress(GalleryError), self._database.writing() as sql:
            sql.execute("UPDATE settings SET manifest = ? WHERE manifest = ?", (manifest, self._manifest))

    def _renewed(self, generation: Generation | None, census: Census, shelf: Shelf) -> Generation:
        if generation is None or generation.drift(census) > WRITER_LIMITS[1]:
            generation = Generation.fit(generation.number if generation else 0, self._database, census, shelf)
        return generation.extended(self._database, census, shelf)

    def _publish(self, generation: Generation) -> None:
        with self._database.writing() as sql:
            sql.execute("UPDATE settings SET manifest = ?", [generation.manifest])

    def _renew_privately(self) -> None:
        with self._lock:
            generation, census = self._look()
            if _is_due(generation, census, READER_LIMITS):
                self._generation = self._renewed(generation, census, MemoryShelf())

    def _with_tail(self, generation: Generation, census: Census) -> Index:
        tail: list[Segment] = []
        made_from, covered = self._indexed
        if self._index is not None and made_from is generation:
            tail += self._index.segments[len(generation.segments) :]
        else:
            covered = generation.covered
        tail += segments_after(self._database, generation.tree, covered, census.last_id)
        if len(tail) > 1:
            tail = [Segment.from_words(np.concatenate(list(merge(tail, census.alive))), generation.tree)]
        self._indexed = (generation, census.last_id)
        return Index(generation.tree, (*generation.segments, *tail), census.alive)


def _is_due(generation: Generation | None, census: Census, limits: tuple[int, float]) -> bool:
    return generation is None or census.last_id - generation.covered > limits[0] or generation.drift(census) > limits[1]
