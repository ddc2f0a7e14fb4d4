"""Connections to an SQLite file in write-ahead log (WAL) mode, with locks that do not depend on SQLite's own.

Each lock from `locks.py` prevents one accident, which SQLite's own locks would allow once a process has lost them:

- IN_USE: a process that thinks it is the last to close deletes the log, under those still writing to it.
- LOG_INDEX_IN_USE: a process that thinks it is the first to open empties the log's index, which others have mapped.
- OPENING: a process opens the log while another is deleting it, or is still making its index.
- WRITING: two processes write at once.
- READING, LONG_READING: a checkpoint moves the log into the file, under a reader of an earlier state.

The first two are SQLite's own bytes ("WAL-mode File Format" and os_unix.c); the rest are bytes that it does not use.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from bitprint.storage.locks import FileLocks, Span, wait_for

IN_USE = Span(2**30 + 2, 510)
LOG_INDEX_IN_USE = Span(128)  # in the -shm file
OPENING, WRITING, READING, LONG_READING = (Span(2**30 + 512 + offset) for offset in (0, 2, 4, 6))

LOG_LIMIT = 1 << 22  # bytes of log at which a checkpoint is due
WRITER_CACHE_KIB = 1 << 15  # holds a whole batch of adds, so that no page goes to the log twice
READER_PATIENCE = 60  # seconds; a reader waits only while a log is recovered after a crash, or emptied at closing
WRITER_POLL = 0.05  # seconds that a writer waits inside SQLite, where Ctrl-C does not reach it
SHORT_READ = 0.2  # seconds after which a checkpoint leaves a slow reader to SQLite's own locks
NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
# A passive reader gets these while the log's index is half written, since it cannot mend it.
UNSETTLED = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PROTOCOL)


def connect(address: str, timeout: float = READER_PATIENCE) -> sqlite3.Connection:
    """A connection that any thread may use, and that begins no transaction by itself."""
    sql = sqlite3.connect(address, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True)
    sql.text_factory = partial(str, encoding="utf-8", errors="replace")  # damaged text is then found by its checksum
    return sql


def may_write(file: Path) -> bool:
    """Whether this process may change a database, and make its log."""
    options: dict[str, Any] = {"effective_ids": True} if os.access in os.supports_effective_ids else {}
    return all(os.access(path, os.W_OK, **options) for path in (file.parent, file))


class Connections:
    """One that reads and one that writes, so that queries go on while a write waits its turn.

    Without the right or the room to make the log's files, it is `passive`: it only reads, and it leaves no trace.
    """

    def __init__(self, file: Path) -> None:
        self.file, self.passive, self.process = file, not may_write(file), os.getpid()
        self._log, self._log_index = Path(f"{file}-wal"), Path(f"{file}-shm")
        self._writer: sqlite3.Connection | None = None
        self._fixed_at: list[tuple[int, int] | None] | None = None
        with ExitStack() as opened:
            self.locks = FileLocks(file, not self.passive)
            self._held = [self.locks]
            opened.callback(self._close_descriptors)
            _wait_for_lock(self.locks.share if self.passive else self.locks.take, OPENING)
            # A file in another mode, as VACUUM INTO makes, is locked whole for each write, and for the change to WAL.
            self.has_log = self.locks.head(19)[18:] == b"\2"
            if self.has_log:
                _wait_for_lock(self.locks.share, IN_USE)
            try:
                self.reader = self._open_passively() if self.passive else self._open("mode=rw")
            except sqlite3.OperationalError as error:
                if self.passive or result_code(error) not in NO_ROOM:
                    raise
                self.passive, self.reader = True, self._open_passively()
            opened.callback(self.reader.close)
            if self.has_log and not self.passive:  # only now, for an index that a crash left must first be emptied
                self._held.append(FileLocks(self._log_index, False))
                _wait_for_lock(self._held[-1].share, LOG_INDEX_IN_USE)
            self.locks.release(OPENING)
            opened.pop_all()

    @property
    def writer(self) -> sqlite3.Connection:
        """The connection whose commits are on the disk when they return."""
        if self._writer is None:
            writer = self._open("mode=rw")
            writer.execute("PRAGMA synchronous = FULL")
            writer.execute(f"PRAGMA cache_size = -{WRITER_CACHE_KIB}")
            writer.execute("PRAGMA wal_autocheckpoint = 0")
            writer.execute(f"PRAGMA journal_size_limit = {LOG_LIMIT}")
            writer.execute(f"PRAGMA busy_timeout = {WRITER_POLL * 1000:.0f}")
            self._writer = writer
        return self._writer

    def start_reading(self, lock: Span) -> bool:
        """Begin a read that sees one moment. False if these connections cannot, and must be opened again."""
        if not self.locks.share(lock):
            _wait_for_lock(self.locks.share, lock)
        if not self.passive and lock == READING:  # each statement begins its own, which is quicker
            return True
        if self._fixed_at is not None and self._fixed_at != self._stamps():  # a writer has come
            return False
        try:
            self.reader.execute("BEGIN")
            self.reader.execute("PRAGMA user_version").fetchall()
        except sqlite3.OperationalError as error:
            if result_code(error) not in UNSETTLED:
                raise
            return False
        return True

    def finish_reading(self) -> None:
        """End a short read."""
        try:
            self.reader.rollback()
        finally:
            self.locks.release(READING)

    def begin(self) -> bool:
        """Start a write; False if it is another's turn."""
        if not self.locks.take(WRITING):
            return False
        try:
            self.writer.execute("BEGIN IMMEDIATE")
        except BaseException as error:
            self.finish()
            if not is_busy(error):
                raise
            return False
        return True

    def finish(self) -> None:
        """End a write, undoing it unless it was committed."""
        try:
            if self._writer:
                self._writer.rollback()
        finally:
            self.locks.release(WRITING)

    def is_checkpoint_due(self) -> bool:
        """Whether the log is long enough to be moved into the file."""
        return self.has_log and self._log.stat().st_size > LOG_LIMIT

    def checkpoint(self, own_reads: AbstractContextManager[object]) -> None:
        """Move the log into the file. The caller holds WRITING, so a read that starts from now on sees all of it.

        `own_reads` is the lock that this process's threads hold while they use the reader.
        """
        if self.locks.take(LONG_READING):
            try:
                self._outwait_readers(own_reads)  # of an earlier state, whose pages are about to be overwritten
                self.writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                self._outwait_readers(own_reads)  # of the log, which the next write starts afresh
            finally:
                self.locks.release(LONG_READING)

    def close(self) -> None:
        """Close them. If nobody else has the file open, SQLite moves the log into it and deletes the log."""
        if self.process != os.getpid():
            _INHERITED.append(self)
        else:
            if not self.passive and wait_for(partial(self.locks.take, OPENING), SHORT_READ):
                self.locks.release(IN_USE)
            for sql in filter(None, (self._writer, self.reader)):
                sql.close()
        self._close_descriptors()

    def _open(self, options: str) -> sqlite3.Connection:
        sql = connect(f"{self.file.as_uri()}?{options}")
        try:
            if "unix-none" in options:
                sql.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the log's index in memory
            if options == "mode=rw":
                sql.execute("PRAGMA fullfsync = ON")  # on macOS, fsync alone leaves data in the drive's cache
                sql.execute("PRAGMA user_version").fetchall()  # the first read opens the log
        except BaseException:
            sql.close()
            raise
        return sql

    def _open_passively(self) -> sqlite3.Connection:
        """Follow the log if there is one. IN_USE keeps it from being deleted, so no write goes unnoticed."""
        stamps = _, log, log_index = self._stamps()
        if not self.has_log or (log and log[0] and log_index):
            return self._open("mode=ro&readonly_shm=1")
        self._fixed_at = stamps
        if not (log and log[0]):
            return self._open("immutable=1")
        if os.access(self.file.parent, os.W_OK):
            raise sqlite3.OperationalError("its log cannot be read without the right and the room to write to it")
        return self._open("mode=ro&vfs=unix-none")  # a copy of an open gallery, made without the log's index

    def _stamps(self) -> list[tuple[int, int] | None]:
        stamps: list[tuple[int, int] | None] = [None] * 3
        for place, path in enumerate((self.file, self._log, self._log_index)):
            with suppress(FileNotFoundError):
                status = path.stat()
                stamps[place] = status.st_size, status.st_mtime_ns
        return stamps

    def _outwait_readers(self, own_reads: AbstractContextManager[object]) -> None:
        def are_done() -> bool:
            with own_reads:  # they hold READING through the same descriptor
                free = self.locks.take(READING)
                self.locks.release(READING)
            return free

        wait_for(are_done, SHORT_READ)

    def _close_descriptors(self) -> None:
        while self._held:
            self._held.pop().close()


# Connections inherited through a fork that bypassed `no_fork`. They stay open: closing one could delete a log in use.
_INHERITED: list[Connections] = []


def is_busy(error: BaseException) -> bool:
    """Whether SQLite failed only because another connection holds a lock."""
    return result_code(error) == sqlite3.SQLITE_BUSY


def result_code(error: BaseException) -> int:
    """SQLite's primary result code; 0 for another error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _wait_for_lock(take: Callable[[Span], bool], span: Span) -> None:
    if not wait_for(partial(take, span), READER_PATIENCE):
        raise sqlite3.OperationalError("another process has kept the database locked for a minute")
