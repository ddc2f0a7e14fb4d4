"""A gallery's database, and transactions on it from any thread or forked process."""

import os
import sqlite3
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from bitprint.errors import DamagedGalleryError, GalleryError
from bitprint.forks import no_fork
from bitprint.model import Model
from bitprint.storage import schema
from bitprint.storage.connections import (
    LONG_READING,
    READER_PATIENCE,
    READING,
    WRITER_POLL,
    Connections,
    connect,
    is_busy,
    may_write,
    result_code,
)
from bitprint.storage.folder import FILE_NAME, create_database, has_gallery
from bitprint.storage.locks import wait_for

WRITER_PATIENCE = 3600  # seconds that a writer waits for another


class Database(ABC):
    """Attributes:
    folder: None if it is in memory.
    model: what describes its pictures.
    """

    def __init__(self, folder: Path | None, model: Model, read_only: bool) -> None:
        self.folder, self.model, self.read_only, self.closed = folder, model, read_only, False
        self.name = str(folder or "the gallery")
        self._read_lock = threading.RLock()

    @abstractmethod
    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """For a quick look at what is committed. Each statement sees one moment; fetch its rows before leaving."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """For a long read, all of which sees one moment."""

    @abstractmethod
    def close(self) -> None:
        """Wait for whoever is using it, and close it."""

    @contextmanager
    def writing(self, patience: float = WRITER_PATIENCE, converting: bool = False) -> Iterator[sqlite3.Connection]:
        """A transaction, which is on disk when the block ends, or else did not happen.

        Unless it is `converting` the gallery, it makes sure that no other process has.
        """
        self.check_writable()
        with self.explained(), self._transaction(patience) as sql:
            if not converting:
                self.check_current(sql)
            yield sql

    def check_open(self) -> None:
        """Raise if it has been closed."""
        if self.closed:
            raise GalleryError("the gallery is closed")

    def check_writable(self) -> None:
        """Raise unless the gallery can be changed."""
        if self.read_only:
            raise GalleryError(f"{self.name} is read-only")

    def check_current(self, sql: sqlite3.Connection) -> None:
        """Raise if the gallery has been converted since it was opened."""
        if not schema.is_current(sql, self.model):
            raise GalleryError(f"{self.name} was converted for another model or release: open it again")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure of the storage into an error that names the gallery."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explanation(error) from error

    @abstractmethod
    def _transaction(self, patience: float) -> AbstractContextManager[sqlite3.Connection]: ...

    def _explanation(self, error: sqlite3.Error | OSError) -> GalleryError:
        if result_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return DamagedGalleryError(f"{self.name} is damaged: {error}; restore it from a backup")
        return GalleryError(f"{self.name}: {error}")


class MemoryDatabase(Database):
    """A new database, or a copy of another. One connection reads and writes."""

    def __init__(self, model: Model, original: Database | None = None) -> None:
        super().__init__(None, model, False)
        with no_fork:
            self._sql = connect(":memory:")
            self._close = weakref.finalize(self, self._sql.close)
            self._close.atexit = False
            if original is None:
                schema.create(self._sql, model)
            else:
                with original.snapshot() as source:
                    source.backup(self._sql)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with no_fork, self._read_lock, self.explained():
            self.check_open()
            yield self._sql

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        return self.reading()

    def close(self) -> None:
        with no_fork, self._read_lock:
            self.closed = True
            self._close()

    @contextmanager
    def _transaction(self, patience: float) -> Iterator[sqlite3.Connection]:
        with self.reading() as sql, sql:
            sql.execute("BEGIN")
            yield sql


class FileDatabase(Database):
    """The database in a gallery's folder. Its connections are opened when they are needed."""

    def __init__(self, folder: Path, model: Model, create: bool = True, read_only: bool = False) -> None:
        super().__init__(folder, model, read_only)
        self.file = folder / FILE_NAME
        self._write_lock = threading.RLock()  # taken before the read lock, never after
        self._open: list[Connections] = []  # one or none; a list, so that the finalizer needs no reference to self
        weakref.finalize(self, _close_unused, self._open, self._write_lock, self._read_lock)
        no_fork.suspend_for_forks(self)
        with no_fork, self.explained():
            if not has_gallery(folder):
                if read_only or not create:
                    raise GalleryError(f"there is no gallery at {folder}")
                create_database(folder, partial(schema.create, model=model))
        try:
            self._accept()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with no_fork, self._read_lock:
                if not self._start_reading():
                    _until_settled(self._start_reading)
                connections = self._open[0]
                try:
                    yield connections.reader
                finally:
                    connections.finish_reading()
        except (sqlite3.Error, OSError) as error:
            raise self._explanation(error) from error

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        def start() -> bool:
            _close_all(opened)
            opened.append(Connections(self.file))
            return opened[0].start_reading(LONG_READING)

        self.check_open()
        opened: list[Connections] = []
        with no_fork, self.explained():
            try:
                _until_settled(start)
                yield opened[0].reader
            finally:
                _close_all(opened)

    def suspend(self) -> None:
        """Close the connections until they are next needed."""
        _close_all(self._open)

    def close(self) -> None:
        with no_fork, self._write_lock, self._read_lock, self.explained():
            self.closed = True
            self.suspend()

    def _accept(self) -> None:
        """Refuse, untouched, what cannot be read; and put the rest in WAL mode."""
        with self.reading() as sql:
            schema.check_readable(sql, self.model, self.name)
            has_log = self._open[0].has_log
        self.read_only |= not may_write(self.file)
        if not (has_log or self.read_only):
            wait_for(self._start_log, WRITER_PATIENCE)

    def _start_log(self) -> bool:
        with no_fork, self._read_lock, self.explained():
            try:
                self._connections().writer.execute("PRAGMA journal_mode = WAL").fetchall()
            except sqlite3.OperationalError as error:
                if not is_busy(error):
                    raise
                return False
            self.suspend()
            return True

    def _start_reading(self) -> bool:
        connections, started = self._connections(), False
        try:
            started = connections.start_reading(READING)
        finally:
            if connections.passive and not started:
                self.suspend()
        return started

    def _connections(self) -> Connections:
        """The caller holds the read lock."""
        self.check_open()
        if self._open and self._open[0].process != os.getpid():
            self.suspend()
        if not self._open:
            self._open.append(Connections(self.file))
        return self._open[0]

    @contextmanager
    def _transaction(self, patience: float) -> Iterator[sqlite3.Connection]:
        with ExitStack() as turn:
            if not wait_for(partial(self._begin, turn), patience):
                raise GalleryError(f"{self.name}: another writer has kept it for over {patience:g} seconds")
            connections = self._open[0]
            yield connections.writer
            connections.writer.commit()
            with suppress(sqlite3.Error, OSError):  # the log keeps the change until there is room to move it
                if connections.is_checkpoint_due():
                    connections.checkpoint(self._read_lock)

    def _begin(self, turn: ExitStack) -> bool:
        """Start a write, which `turn` ends. False if another is under way; nothing is held while waiting for it."""
        with ExitStack() as attempt:
            attempt.enter_context(no_fork)
            if not self._write_lock.acquire(timeout=WRITER_POLL):
                return False
            attempt.callback(self._write_lock.release)
            with self._read_lock:
                if self._connections().passive:  # there may be room by now
                    self.suspend()
                connections = self._connections()
            if connections.passive:
                raise GalleryError(f"{self.name} cannot be written: the disk is full, or permission is lacking")
            if not connections.begin():
                return False
            attempt.callback(connections.finish)
            turn.push(attempt.pop_all())
            return True


def _close_unused(opened: list[Connections], *locks: "threading.RLock") -> None:
    """For a database that was never closed. At exit, another thread may still be using it."""
    with no_fork, ExitStack() as held:
        for lock in locks:
            if not lock.acquire(blocking=False):
                return
            held.callback(lock.release)
        _close_all(opened)


def _close_all(opened: list[Connections]) -> None:
    while opened:
        opened.pop().close()


def _until_settled(start_reading: Callable[[], bool]) -> None:
    if not wait_for(start_reading, READER_PATIENCE):
        raise sqlite3.OperationalError("its log must be recovered by a process that may write to it")
