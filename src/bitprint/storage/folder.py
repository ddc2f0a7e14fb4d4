"""A gallery's folder: recognising one, and making its database appear whole or not at all."""

import os
import secrets
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from bitprint.errors import DamagedGalleryError, GalleryError
from bitprint.storage.connections import connect

FILE_NAME = "gallery.sqlite"
INDEX_FOLDER = "index"


def is_gallery(folder: str | os.PathLike[str]) -> bool:
    """Whether a folder holds a stored gallery, as against pictures."""
    return Path(folder, FILE_NAME).is_file()


def is_vacant(folder: Path) -> bool:
    """Whether a folder is missing, or has nothing but hidden files."""
    return not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir()))


def has_gallery(folder: Path) -> bool:
    """True for a gallery and False for a vacant folder. Anything else is refused."""
    if is_vacant(folder):
        return False
    if not is_gallery(folder):
        raise GalleryError(f"{folder} is not a bitprint gallery, which is a folder with {FILE_NAME} in it")
    if not (folder / FILE_NAME).stat().st_size:  # SQLite would take it for a new database, and delete its log
        raise DamagedGalleryError(f"{folder} is damaged: {FILE_NAME} is empty; restore it from a backup")
    return True


def create_database(folder: Path, fill: Callable[[sqlite3.Connection], None]) -> bool:
    """Fill a hidden file and then give it its name. False if another process was first."""
    folder.mkdir(parents=True, exist_ok=True)
    draft, file = folder / f".{secrets.token_hex(6)}.draft", folder / FILE_NAME
    try:
        with closing(connect(draft.as_uri())) as sql:
            sql.execute("PRAGMA fullfsync = ON")
            fill(sql)
            sql.execute("PRAGMA journal_mode = WAL").fetchall()
        try:
            os.link(draft, file)  # unlike a rename, this never replaces a file
        except OSError:
            if file.exists():
                return False
            draft.rename(file)  # FAT has no links
    finally:
        for leftover in folder.glob(f"{draft.name}*"):
            leftover.unlink()
    sync_folder(folder)
    sync_folder(folder.parent)
    return True


def sync_folder(folder: Path) -> None:
    """Put the names of a folder's files on the disk, where the system allows."""
    if sys.platform != "win32":
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def bytes_below(folder: Path) -> int:
    """The size of a folder's files, some of which another process may be deleting."""
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total
