"""Where the arrays of an index are kept: in mapped files, or in memory."""

import os
import secrets
import threading
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from bitprint.storage.locks import lock_file

ALWAYS_CHECKED = 1 << 24  # bytes; a smaller file is read through at every opening, which takes a few milliseconds


class Receipt(NamedTuple):
    """What it takes to find an array again, and to know that it is unharmed."""

    name: str
    size: int = 0
    checksum: int = 0
    stamp: str = ""  # the file's times when it was last found sound


class Shelf(Protocol):
    """Named uint64 arrays that are written once."""

    def lock(self, kind: str, wait: bool = True) -> AbstractContextManager[bool]:
        """The lock to hold while writing or deleting arrays of a kind. Gives whether it was got."""

    def put(self, kind: str, pieces: Iterable[np.ndarray]) -> tuple[np.ndarray, Receipt]:
        """Keep the pieces as one array, and return it as `get` would."""

    def has(self, receipt: Receipt) -> bool:
        """Whether the array is there."""

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        """The array and an up-to-date receipt. Raises OSError or LookupError if it is missing or damaged."""

    def is_touched(self, receipt: Receipt) -> bool:
        """Whether the array may have been changed since the receipt was made."""

    def is_sound(self, receipt: Receipt) -> bool:
        """Whether the array is there and unharmed, found by reading all of it."""

    def has_arrays(self) -> bool:
        """Whether anything is kept."""

    def keep_only(self, names: Collection[str], sparing: str | None) -> None:
        """Delete the other arrays, except those of the kind that is spared."""


class MemoryShelf:
    """For a gallery in memory, and for one whose folder cannot be written."""

    def __init__(self) -> None:
        self._arrays: dict[str, np.ndarray] = {}
        self._locks: dict[tuple[str, int], threading.Lock] = {}

    @contextmanager
    def lock(self, kind: str, wait: bool = True) -> Iterator[bool]:
        lock = self._locks.setdefault((kind, os.getpid()), threading.Lock())  # a forked child starts with free locks
        held = lock.acquire(wait)
        try:
            yield held
        finally:
            if held:
                lock.release()

    def put(self, kind: str, pieces: Iterable[np.ndarray]) -> tuple[np.ndarray, Receipt]:
        name = _new_name(kind)
        self._arrays[name] = np.concatenate(list(pieces))
        return self.get(Receipt(name))

    def has(self, receipt: Receipt) -> bool:
        return receipt.name in self._arrays

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        return self._arrays[receipt.name], receipt

    def is_touched(self, receipt: Receipt) -> bool:
        return False

    def is_sound(self, receipt: Receipt) -> bool:
        return self.has(receipt)

    def has_arrays(self) -> bool:
        return bool(self._arrays)

    def keep_only(self, names: Collection[str], sparing: str | None) -> None:
        for name in list(self._arrays):
            if name not in names and _kind_of(name) != sparing:
                del self._arrays[name]


class FileShelf:
    """Files are written with ordinary writes, since a full disk under a mapping kills the process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def lock(self, kind: str, wait: bool = True) -> AbstractContextManager[bool]:
        self.folder.mkdir(exist_ok=True)
        return lock_file(self.folder / f"{kind}.lock", wait)

    def put(self, kind: str, pieces: Iterable[np.ndarray]) -> tuple[np.ndarray, Receipt]:
        path, checksum = self.folder / _new_name(kind), 0
        with path.open("xb") as file:
            for piece in pieces:
                file.write(piece.data)
                checksum = zlib.crc32(piece.data, checksum)
            file.flush()
            os.fsync(file.fileno())
        status = path.stat()
        return _mapped(path), Receipt(path.name, status.st_size, checksum, _stamp(status))

    def has(self, receipt: Receipt) -> bool:
        return (self.folder / receipt.name).exists()

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        """A large file is read through only if it was touched since it was last found sound, as by being copied."""
        path = self.folder / Path(receipt.name).name
        status = path.stat()
        if status.st_size == receipt.size:
            words = _mapped(path)
            trusted = _stamp(status) == receipt.stamp and receipt.size > ALWAYS_CHECKED
            if trusted or zlib.crc32(words.data) == receipt.checksum:
                return words, receipt._replace(stamp=_stamp(status))
        raise LookupError(f"{path} is damaged")

    def is_touched(self, receipt: Receipt) -> bool:
        try:
            return _stamp(os.stat(f"{self.folder}/{receipt.name}")) != receipt.stamp  # noqa: PTH116 (for each query)
        except OSError:  # a deleted file stays as it was for those who have mapped it
            return False

    def is_sound(self, receipt: Receipt) -> bool:
        try:
            self.get(receipt._replace(stamp=""))
        except (LookupError, FileNotFoundError):
            return False
        return True

    def has_arrays(self) -> bool:
        return any(self.folder.glob("*.words"))

    def keep_only(self, names: Collection[str], sparing: str | None) -> None:
        for path in self.folder.glob("*.words"):
            if path.name not in names and _kind_of(path.name) != sparing:
                with suppress(OSError):  # Windows keeps a file that a reader has mapped; a later tidy gets it
                    path.unlink()


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint64, "r"))


def _stamp(status: os.stat_result) -> str:
    """A program can put a file's modification time back, but not its change time."""
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _new_name(kind: str) -> str:
    """It is random, so that a database restored from a backup does not mistake a later file for its own."""
    return f"{kind}-{secrets.token_hex(6)}.words"


def _kind_of(name: str) -> str:
    return name.partition("-")[0]
