"""Where the arrays of an index are kept: in mapped files, or in memory."""

import os
import secrets
import threading
import zlib
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np


class Receipt(NamedTuple):
    """What it takes to find an array again, and to know that it is unharmed."""

    name: str
    size: int = 0
    checksum: int = 0
    modified: int = 0


class Shelf(Protocol):
    """Named uint64 arrays that are written once."""

    def exclusive(self) -> AbstractContextManager[object]:
        """The lock that whoever writes or tidies must hold."""

    def put(self, generation: int, pieces: Iterable[np.ndarray]) -> Receipt:
        """Keep the pieces, joined."""

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        """The array and an up-to-date receipt. Raises OSError or LookupError if it is missing or damaged."""

    def keep_only(self, names: Collection[str]) -> None:
        """Throw the rest away."""


class MemoryShelf:
    """For a gallery in memory, and for one whose folder cannot be written."""

    def __init__(self) -> None:
        self._arrays: dict[str, np.ndarray] = {}
        self._lock = threading.RLock()

    def exclusive(self) -> AbstractContextManager[object]:
        return self._lock

    def put(self, generation: int, pieces: Iterable[np.ndarray]) -> Receipt:
        name = _new_name(generation)
        self._arrays[name] = np.concatenate(list(pieces))
        return Receipt(name)

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        return self._arrays[receipt.name], receipt

    def keep_only(self, names: Collection[str]) -> None:
        self._arrays = {name: array for name, array in self._arrays.items() if name in names}


class FileShelf:
    """Files are written with ordinary writes, since a full disk under a mapping kills the process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def exclusive(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        self.folder.mkdir(exist_ok=True)
        return FileLock(self.folder / "lock")

    def put(self, generation: int, pieces: Iterable[np.ndarray]) -> Receipt:
        path, checksum = self.folder / _new_name(generation), 0
        with path.open("xb") as file:
            for piece in pieces:
                file.write(piece.data)
                checksum = zlib.crc32(piece.data, checksum)
            file.flush()
            os.fsync(file.fileno())
        status = path.stat()
        return Receipt(path.name, status.st_size, checksum, status.st_mtime_ns)

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        """A file is read through only if it was touched since it was last known to be sound, as by being copied."""
        path = self.folder / Path(receipt.name).name
        status = path.stat()
        if status.st_size == receipt.size:
            words = np.asarray(np.memmap(path, np.uint64, "r"))
            if status.st_mtime_ns == receipt.modified or zlib.crc32(words.data) == receipt.checksum:
                return words, receipt._replace(modified=status.st_mtime_ns)
        raise LookupError(f"{path} is damaged")

    def keep_only(self, names: Collection[str]) -> None:
        for path in self.folder.glob("*.words"):
            if path.name not in names:
                with suppress(OSError):  # Windows keeps a file that a reader has mapped; a later tidy gets it
                    path.unlink()


def _new_name(generation: int) -> str:
    """The random part keeps a database restored from a backup from mistaking a later file for its own."""
    return f"{generation:06}-{secrets.token_hex(6)}.words"
