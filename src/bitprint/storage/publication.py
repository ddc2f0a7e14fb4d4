"""Which generation of the index is in force. The database names it in a manifest, which any process may replace."""

import threading
from contextlib import suppress

from bitprint.errors import GalleryError
from bitprint.forks import no_fork
from bitprint.storage.census import Census
from bitprint.storage.database import Database
from bitprint.storage.folder import INDEX_FOLDER
from bitprint.storage.generations import Generation
from bitprint.storage.shelves import FileShelf, MemoryShelf, Shelf


class Publication:
    """Attributes:
    lock: guards what this object remembers. Take it inside `no_fork`.
    private: a generation that this process made and could not publish.
    """

    def __init__(self, database: Database) -> None:
        self.database, self.lock = database, threading.RLock()
        self.shelf: Shelf = FileShelf(database.folder / INDEX_FOLDER) if database.folder else MemoryShelf()
        self.private: Generation | None = None
        self._census = Census()
        self._manifest: str | None = None
        self._published: Generation | None = None

    def state(self) -> tuple[int, str | None]:
        """The gallery's revision and manifest."""
        with self.database.reading() as sql:
            return sql.execute("SELECT revision, manifest FROM settings").fetchone()

    def look(self) -> tuple[Generation | None, Census]:
        """The published generation, if it is sound, and the census. Only what has changed is read."""
        with no_fork, self.lock, self.database.explained():
            _, manifest = self.state()
            while manifest != self._manifest:
                self._published, self._manifest = Generation.open(manifest, self.shelf), manifest
                if self._published is None:  # a writer may have replaced it since the manifest was read
                    _, manifest = self.state()
                elif self._published.manifest != manifest:
                    self._note_checked(self._published.manifest)
                    break
            with self.database.reading() as sql:  # after the manifest, so that it knows every id in the index
                self.database.check_current(sql)
                self._census = self._census.updated(sql)
            return self._published, self._census

    def publish(self, generation: Generation, patience: float) -> None:
        """Put a generation in force, waiting so many seconds for other writers."""
        self.private = generation  # if this fails its files are deleted, but they stay mapped
        with self.database.writing(patience) as sql:
            sql.execute("UPDATE settings SET manifest = ?", [generation.manifest])
        with self.lock:
            self._published, self._manifest, self.private = generation, generation.manifest, None

    def withdraw(self) -> None:
        """Leave no generation in force."""
        if not self.database.read_only:
            with self.database.writing() as sql:
                sql.execute("UPDATE settings SET manifest = NULL")
        self._census, self._published, self.private = Census(), None, None

    def forget_if_touched(self) -> bool:
        """Whether the index's files may have been changed. If so, the next `look` checks them."""
        if self._published and any(map(self.shelf.is_touched, self._published.receipts)):
            self._manifest = self._published = None
            return True
        return False

    def is_damaged(self) -> bool:
        """Read the whole index through. A missing one is not damaged."""
        published, _ = self.look()
        if published and all(map(self.shelf.is_sound, published.receipts)):
            return False
        return bool(self._manifest) and self.shelf.has_arrays() and self.state()[1] == self._manifest

    def _note_checked(self, manifest: str) -> None:
        """Record that touched files were found sound, so that the next reader need not read them through."""
        with suppress(GalleryError), self.database.writing(patience=0) as sql:
            sql.execute("UPDATE settings SET manifest = ? WHERE manifest = ?", (manifest, self._manifest))
