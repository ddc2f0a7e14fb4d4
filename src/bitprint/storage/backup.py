"""An exact copy of a gallery that is in use."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bitprint.errors import ArgumentError, DamagedGalleryError, GalleryError
from bitprint.storage.database import Database, FileDatabase
from bitprint.storage.folder import FILE_NAME, create_database, is_gallery, is_vacant, sync_folder

PAGES_A_STEP = 4096  # Ctrl-C takes effect between steps


def back_up(database: Database, destination: Path) -> None:
    """Copy a gallery as it is at one moment, with its index and whatever else its folder holds."""
    with filling(destination, database.folder):
        _copy_gallery(database, destination)


@contextmanager
def filling(destination: Path, original: Path | None) -> Iterator[None]:
    """Make a missing or empty folder ready for a backup, and empty it again if the block fails."""
    try:
        if not is_vacant(destination):
            raise ArgumentError(f"{destination} exists and is not an empty folder; a backup overwrites nothing")
        if original and destination.resolve().is_relative_to(original.resolve()):
            raise ArgumentError(f"{destination} is inside the gallery; choose a folder outside it")
        destination.mkdir(parents=True, exist_ok=True)
        if original and not any(destination.iterdir()):  # a private gallery's backup is private too
            with suppress(OSError):
                destination.chmod(destination.stat().st_mode & (original.stat().st_mode | 0o700))
        try:
            yield
        except BaseException:
            for path in _visible(destination):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            raise
    except OSError as error:
        raise GalleryError(f"{destination}: the backup cannot be written: {error.strerror}") from error


def copy_file(path: Path, target: Path) -> None:
    """Copy a file, and wait until the copy is on the disk."""
    shutil.copyfile(path, target)
    with target.open("r+b") as file:
        os.fsync(file.fileno())
    sync_folder(target.parent)


def _copy_gallery(database: Database, destination: Path) -> None:
    """The database comes last, so a backup that was cut short is no gallery."""

    def fill(copy: sqlite3.Connection) -> None:
        try:
            source.backup(copy, pages=PAGES_A_STEP, progress=lambda *_: None)
        except sqlite3.Error as error:
            raise GalleryError(f"{database.name} cannot be copied to {destination}: {error}") from error
        if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise DamagedGalleryError(f"{database.name} is damaged, so no backup was made: run `bitprint check` on it")

    with database.snapshot() as source:
        if database.folder:
            _copy_files(database.folder, destination, database)
        if not create_database(destination, fill):
            raise GalleryError(f"another process has made a gallery at {destination}")


def _copy_files(folder: Path, destination: Path, database: Database) -> None:
    destination.mkdir(exist_ok=True)
    for path in _visible(folder):
        target = destination / path.name
        if path.name.startswith(FILE_NAME) or path.is_symlink():
            continue
        if is_gallery(path):  # a Pastec snapshot
            with closing(FileDatabase(path, database.model, read_only=True)) as inner:
                _copy_gallery(inner, target)
        elif path.is_dir():
            _copy_files(path, target, database)
        else:
            with suppress(FileNotFoundError):  # an index file that has just been replaced; the copy rebuilds its index
                copy_file(path, target)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
