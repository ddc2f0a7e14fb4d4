"""Keeps the index in step with the database, which any process may change.

Whoever writes shelves new generations. Whoever reads maps the newest one, and files the few references that came
after it in a tail of their own.
"""

import threading
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bitprint.errors import GalleryError
from bitprint.forks import no_fork
from bitprint.search import Index, Segment
from bitprint.search.segment import merge
from bitprint.storage.catalogue import LocalCatalogue
from bitprint.storage.census import Census
from bitprint.storage.database import WRITER_PATIENCE, Database
from bitprint.storage.folder import INDEX_FOLDER
from bitprint.storage.generations import Generation, Moment, segments_since
from bitprint.storage.shelves import FileShelf, MemoryShelf, Shelf


class Limits(NamedTuple):
    """When a new generation is made, and the seconds to wait for other writers in order to publish it."""

    lag: int
    drift: float
    patience: float = WRITER_PATIENCE

    def are_passed(self, generation: Generation | None, census: Census) -> bool:
        """Whether one is due."""
        return generation is None or generation.lag(census) > self.lag or generation.drift(census) > self.drift


WRITER_LIMITS = Limits(48, 0.7)  # the tail costs each reader a millisecond a reference at its first query
READER_LIMITS = Limits(4096, 4.0, 0.25)  # a reader steps in only when a writer was cut short, or the index is lost
BULK_LIMITS = Limits(2048, 2.0)  # a long add indexes midway, before other processes' readers have to


class Tail(NamedTuple):
    """A reader's own segment, if any, of what came after a generation and up to a moment."""

    generation: Generation
    moment: Moment
    segments: list[Segment]


class Indexer:
    """Gives out catalogues of one gallery."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shelf: Shelf = FileShelf(database.folder / INDEX_FOLDER) if database.folder else MemoryShelf()
        self._lock = threading.RLock()
        self._census = Census()
        self._manifest: str | None = None
        self._published: Generation | None = None  # the one that the manifest names
        self._private: Generation | None = None  # one that could not be published
        self._tail: Tail | None = None
        self._catalogue: tuple[tuple[int, str | None], LocalCatalogue] | None = None

    def current(self) -> LocalCatalogue:
        """A catalogue of everything committed so far."""
        with no_fork:
            while True:
                with self._lock:
                    if (catalogue := self._unless_due()) is not None:
                        return catalogue
                if not self.upkeep(READER_LIMITS):
                    self._renew_privately()

    def upkeep(self, limits: Limits = WRITER_LIMITS) -> bool:
        """Shelve a new generation if one is due. False if that cannot be done, which loses nothing."""
        if self._database.read_only:
            return False
        with no_fork, suppress(OSError, GalleryError):
            if limits.are_passed(*self._look()):
                with self._shelf.exclusive():
                    self._renew(limits)
            return True
        return False

    def discard_if_damaged(self) -> bool:
        """Read the whole index through. If it is damaged, the next query rebuilds it. A missing one is not damage."""
        with no_fork, self._lock, self._database.explained():
            published, _ = self._look()
            manifest = self._manifest
            if published and all(map(self._shelf.is_sound, published.receipts)):
                return False
            if not (manifest and self._shelf.has_arrays()) or self._state()[1] != manifest:
                return False
            self.discard()
            return True

    def discard(self) -> None:
        """Have the next query rebuild the index."""
        with no_fork, self._lock:
            if not self._database.read_only:
                with self._database.writing() as sql:
                    sql.execute("UPDATE settings SET manifest = NULL")
            self._census, self._published, self._private, self._catalogue = Census(), None, None, None

    def _state(self) -> tuple[int, str | None]:
        with self._database.reading() as sql:
            return sql.execute("SELECT revision, manifest FROM settings").fetchone()

    def _unless_due(self) -> LocalCatalogue | None:
        state = self._state()
        if self._published and any(map(self._shelf.is_touched, self._published.receipts)):
            self._manifest = self._published = self._catalogue = None  # so that its files are checked again
        if self._catalogue and self._catalogue[0] == state:
            return self._catalogue[1]
        published, census = self._look()
        if not READER_LIMITS.are_passed(published, census):
            self._private = None
        generation = self._private or published
        if generation is None or READER_LIMITS.are_passed(generation, census):
            return None
        self._catalogue = state, LocalCatalogue(self._database, self._indexes(generation, census), census.alive)
        return self._catalogue[1]

    def _look(self) -> tuple[Generation | None, Census]:
        """Read what has changed in the database since the last look."""
        with self._lock, self._database.explained():
            _, manifest = self._state()
            while manifest != self._manifest:
                self._published, self._manifest = Generation.open(manifest, self._shelf), manifest
                if self._published is None:  # a writer may have replaced it since the manifest was read
                    _, manifest = self._state()
                elif self._published.manifest != manifest:
                    self._note_checked(self._published.manifest)
                    break
            with self._database.reading() as sql:  # after the manifest, so that it knows every id in the index
                self._database.check_current(sql)
                self._census = self._census.updated(sql)
            return self._published, self._census

    def _note_checked(self, manifest: str) -> None:
        """Record that touched files were found sound, so that the next reader need not read them through."""
        with suppress(GalleryError), self._database.writing(patience=0) as sql:
            sql.execute("UPDATE settings SET manifest = ? WHERE manifest = ?", (manifest, self._manifest))

    def _renew(self, limits: Limits) -> None:
        """The caller holds the shelf."""
        try:
            generation, census = self._look()  # another process may have done it while this one waited
            if limits.are_passed(generation, census):
                # It stays usable if it cannot be published: its files are deleted, but they are mapped.
                self._private = generation = self._next(generation, census, self._shelf)
                with self._database.writing(limits.patience) as sql:
                    sql.execute("UPDATE settings SET manifest = ?", [generation.manifest])
                with self._lock:
                    self._published, self._manifest, self._private = generation, generation.manifest, None
        finally:
            generation, _ = self._look()
            self._shelf.keep_only([receipt.name for receipt in generation.receipts] if generation else [])

    def _renew_privately(self) -> None:
        with self._lock:
            published, census = self._look()
            if READER_LIMITS.are_passed(generation := self._private or published, census):
                self._private = self._next(generation, census, MemoryShelf())

    def _next(self, generation: Generation | None, census: Census, shelf: Shelf) -> Generation:
        if generation is None or generation.drift(census) > WRITER_LIMITS.drift:
            generation = Generation.fit(generation.number if generation else 0, self._database, census, shelf)
        return generation.extended(self._database, census, shelf)

    def _indexes(self, generation: Generation, census: Census) -> list[Index]:
        """One index, unless references have been renewed: older segments must then pass over their stale points."""
        groups: dict[int, list[Segment]] = {census.renewals: []}
        for filed in generation.filed:
            groups.setdefault(filed.renewals, []).append(filed.segment)
        groups[census.renewals] += self._tail_of(generation, census)
        return [
            Index(generation.tree, tuple(segments), census.unchanged_since(renewals))
            for renewals, segments in groups.items()
        ]

    def _tail_of(self, generation: Generation, census: Census) -> list[Segment]:
        def merged(segments: list[Segment], wanted: np.ndarray) -> list[Segment]:
            return [Segment.from_words(np.concatenate(list(merge(segments, wanted))), generation.tree)]

        tail = self._tail
        if tail is None or tail.generation is not generation:
            tail = Tail(generation, generation.covered, [])
        segments = tail.segments
        if segments and tail.moment.renewals != census.renewals:
            segments = merged(segments, census.unchanged_since(tail.moment.renewals))
        segments = [*segments, *segments_since(self._database, generation.tree, tail.moment, census)]
        self._tail = Tail(generation, Moment.of(census), merged(segments, census.alive) if segments[1:] else segments)
        return self._tail.segments
