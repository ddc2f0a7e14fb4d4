"""A gallery's SQLite file: opening it, recognising it, and transactions on it."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bitprint.errors import GalleryError
from bitprint.model import Model
from bitprint.storage import schema
from bitprint.storage.schema import APPLICATION_ID, FORMAT_VERSION

FILE_NAME = "gallery.sqlite"
WRITER_PATIENCE = 3600  # seconds that a writer waits for another


def is_gallery(folder: str | os.PathLike[str]) -> bool:
    """Whether a folder holds a stored gallery, as against pictures."""
    return Path(folder, FILE_NAME).is_file()


class Database:
    """One connection that reads and one that writes, so that queries go on while a write waits its turn.

    With no folder the database is in memory, and one connection does both.
    """

    def __init__(self, folder: Path | None, model: Model, create: bool = True, read_only: bool = False) -> None:
        self.folder, self.model, self.read_only, self.closed = folder, model, read_only, False
        self._process = os.getpid()
        self._inherited: list[sqlite3.Connection] = []
        with self._explained():
            if folder:
                self._prepare_folder(folder, create and not read_only)
            self._connect()
            try:
                self._check_format()
            except BaseException:
                self.close()
                raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """The connection that sees what is committed. Fetch all rows before leaving."""
        self._after_fork()
        with self._read_lock, self._explained():
            yield self._reader

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, which is on disk when the block ends, or else did not happen."""
        self.check_writable()
        self._after_fork()
        with self._write_lock, self._explained(), self._writer:
            self._writer.execute("PRAGMA synchronous = FULL")
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def check_writable(self) -> None:
        """Raise unless the gallery can be changed."""
        if self.read_only:
            raise GalleryError(f"{self.folder or 'the gallery'} is read-only")

    def revision(self) -> tuple[int, int]:
        """A value that differs after any commit, by any process."""
        with self.reading() as sql:
            return sql.execute("PRAGMA data_version").fetchone()[0], sql.total_changes

    def copy_to(self, other: "Database") -> None:
        """Make `other` the same as this one, in one step."""
        with self.reading() as sql, other._write_lock, other._explained():
            sql.backup(other._writer)

    def close(self) -> None:
        """Wait for whoever is using the connections, and close them."""
        with self._write_lock, self._read_lock:
            self.closed = True
            self._reader.close()
            self._writer.close()

    def _prepare_folder(self, folder: Path, create: bool) -> None:
        if is_gallery(folder):
            self.read_only |= not (os.access(folder, os.W_OK) and os.access(folder / FILE_NAME, os.W_OK))
        elif folder.exists() and (
            not folder.is_dir() or any(not p.name.startswith((".", FILE_NAME)) for p in folder.iterdir())
        ):
            raise GalleryError(f"{folder} is not a bitprint gallery, which is a folder with {FILE_NAME} in it")
        elif create:
            folder.mkdir(parents=True, exist_ok=True)
        else:
            raise GalleryError(f"there is no gallery at {folder}")

    def _connect(self) -> None:
        address = ":memory:"
        if self.folder:
            address = str(self.folder / FILE_NAME)
            # SQLite cannot read in WAL mode where it cannot make its side files, unless told that nothing changes.
            if not os.access(self.folder, os.W_OK) and not (self.folder / f"{FILE_NAME}-wal").exists():
                address = f"{Path(address).as_uri()}?immutable=1"

        def connect() -> sqlite3.Connection:
            return sqlite3.connect(
                address, timeout=WRITER_PATIENCE, isolation_level=None, check_same_thread=False, uri=True
            )

        self._reader, self._read_lock = connect(), threading.RLock()
        self._writer, self._write_lock = (
            (connect(), threading.RLock()) if self.folder else (self._reader, self._read_lock)
        )
        self._reader.create_function("folded", 1, str.casefold, deterministic=True)

    def _after_fork(self) -> None:
        """A forked child must neither use nor close its parent's connections to a file."""
        if self._process != os.getpid() and self.folder and not self.closed:
            self._inherited += [self._reader, self._writer]
            self._connect()
            self._process = os.getpid()

    def _check_format(self) -> None:
        def header(sql: sqlite3.Connection) -> tuple[int, int, int]:
            tables = "(SELECT count(*) FROM sqlite_master)"
            return sql.execute(f"SELECT *, {tables} FROM pragma_application_id, pragma_user_version").fetchone()

        if header(self._reader) == (0, 0, 0):  # new, or its creation was cut short
            self.check_writable()
            self._writer.execute("PRAGMA auto_vacuum = FULL")
            with self.writing() as sql:
                if header(sql) == (0, 0, 0):
                    schema.upgrade(sql)
        application, version, _ = header(self._reader)
        if application != APPLICATION_ID:
            raise GalleryError(f"{self.folder} is not a bitprint gallery: {FILE_NAME} is another program's database")
        if version > FORMAT_VERSION:
            raise GalleryError(
                f"{self.folder} has format {version}, and this bitprint reads up to {FORMAT_VERSION}: upgrade bitprint"
            )
        if self._reader.execute("SELECT feature_version FROM settings").fetchone()[0] > self.model.version:
            raise GalleryError(f"{self.folder} was described by a newer model than this one: upgrade bitprint")
        if not self.read_only:
            self._use_wal()

    def _use_wal(self) -> None:
        """Readers then need not wait for writers. SQLite does not wait for the lock that the switch takes, so retry."""
        while True:
            try:
                self._writer.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                threading.Event().wait(0.01)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self.closed:
            raise GalleryError("the gallery is closed")
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise GalleryError(f"{self.folder or 'the gallery'}: {error}") from error
