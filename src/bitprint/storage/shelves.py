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

    def exclusive(self) -> AbstractContextManager[object]:
        """The lock that whoever writes or tidies must hold."""

    def put(self, generation: int, pieces: Iterable[np.ndarray]) -> Receipt:
        """Keep the pieces, joined."""

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        """The array and an up-to-date receipt. Raises OSError or LookupError if it is missing or damaged."""

    def is_touched(self, receipt: Receipt) -> bool:
        """Whether the array may have been changed since the receipt was made."""

    def is_sound(self, receipt: Receipt) -> bool:
        """Whether the array is there and unharmed, found by reading all of it."""

    def has_arrays(self) -> bool:
        """Whether anything is kept."""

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

    def is_touched(self, receipt: Receipt) -> bool:
        return False

    def is_sound(self, receipt: Receipt) -> bool:
        return receipt.name in self._arrays

    def has_arrays(self) -> bool:
        return bool(self._arrays)

    def keep_only(self, names: Collection[str]) -> None:
        self._arrays = {name: array for name, array in self._arrays.items() if name in names}


class FileShelf:
    """Files are written with ordinary writes, since a full disk under a mapping kills the process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def exclusive(self) -> AbstractContextManager[object]:
        self.folder.mkdir(exist_ok=True)
        return lock_file(self.folder / "lock")

    def put(self, generation: int, pieces: Iterable[np.ndarray]) -> Receipt:
        path, checksum = self.folder / _new_name(generation), 0
        with path.open("xb") as file:
            for piece in pieces:
                file.write(piece.data)
                checksum = zlib.crc32(piece.data, checksum)
            file.flush()
            os.fsync(file.fileno())
        status = path.stat()
        return Receipt(path.name, status.st_size, checksum, _stamp(status))

    def get(self, receipt: Receipt) -> tuple[np.ndarray, Receipt]:
        """A large file is read through only if it was touched since it was last found sound, as by being copied."""
        path = self.folder / Path(receipt.name).name
        status = path.stat()
        if status.st_size == receipt.size:
            words = np.asarray(np.memmap(path, np.uint64, "r"))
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

    def keep_only(self, names: Collection[str]) -> None:
        for path in self.folder.glob("*.words"):
            if path.name not in names:
                with suppress(OSError):  # Windows keeps a file that a reader has mapped; a later tidy gets it
                    path.unlink()


def _stamp(status: os.stat_result) -> str:
    """A program can put a file's modification time back, but not its change time."""
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _new_name(generation: int) -> str:
    """The random part keeps a database restored from a backup from mistaking a later file for its own."""
    return f"{generation:06}-{secrets.token_hex(6)}.words"
