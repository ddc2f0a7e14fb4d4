"""Which files of a folder are pictures, and what each is called."""

import glob
import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bitprint.errors import ArgumentError, PictureError
from bitprint.images.decoding import open_image
from bitprint.images.formats import SUFFIXES, UNREAD_SUFFIXES, is_pdf, is_tiff, unread_message
from bitprint.results import Skipped

DRAWN_SUFFIX = ".found.jpg"  # how the names of bitprint's annotated photos end
CROP_SUFFIX = ".crop.jpg"  # and those of the objects that it cuts out of photos
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")  # archives and file servers keep thumbnails in these
GALLERY_FILES = frozenset({"gallery.sqlite", "shards.json"})  # a folder with one of these is a gallery
# Never opened to see what they hold: closing an SQLite file drops the locks that this process has on it.
DATABASE_ENDINGS = (".sqlite", ".sqlite3", ".db", "-wal", "-shm", "-journal")
HEADER_BYTES = 1 << 20  # enough to get past a photo's metadata to its size


@dataclass(frozen=True)
class Scan:
    """What a search for pictures found: the files to read, and the pictures in formats that are not read."""

    pictures: list[Path]
    unreadable: list[Skipped]

    def distinct(self) -> list[Path]:
        """The pictures in order, with one name for each file: its own rather than a link's."""
        names: dict[str, Path] = {}
        for path in sorted(self.pictures, key=os.path.islink):
            names.setdefault(os.path.realpath(path), path)
        kept = set(names.values())
        return [path for path in dict.fromkeys(self.pictures) if path in kept]


def scan_folder(folder: str | os.PathLike[str]) -> Scan:
    """The picture files below a folder, in order of path.

    Hidden files, files of other kinds, galleries and bitprint's drawings are passed over.
    So are its crops, unless the folder holds no other picture.
    """
    files = sorted(_files_below(folder), key=lambda path: path.parts)
    unreadable = [
        Skipped(str(path), f"{path}: {unread_message(UNREAD_SUFFIXES[suffix])}")
        for path in files
        if (suffix := path.suffix.lower()) in UNREAD_SUFFIXES
    ]
    pictures = [path for path in files if _is_picture(path) and not path.name.endswith(DRAWN_SUFFIX)]
    return Scan([path for path in pictures if not path.name.endswith(CROP_SUFFIX)] or pictures, unreadable)


def scan_paths(paths: Iterable[str | os.PathLike[str]]) -> Scan:
    """Files as they are, folders as the pictures in them, and wildcards as what they match."""
    scans = [scan_folder(path) if path.is_dir() else Scan([path], []) for path in expand_wildcards(paths)]
    return Scan([p for scan in scans for p in scan.pictures], [s for scan in scans for s in scan.unreadable])


def find_pictures(folder: str | os.PathLike[str]) -> list[Path]:
    """The files that `scan_folder` finds to read."""
    return scan_folder(folder).pictures


def expand_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files that `scan_paths` finds to read."""
    return scan_paths(paths).pictures


def expand_wildcards(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Do what a Windows shell leaves undone. A path that exists, or that matches nothing, stays as it is."""
    expanded: list[Path] = []
    for given in (os.fspath(path) for path in paths):
        matches = [] if os.path.lexists(given) else sorted(glob.glob(given))  # noqa: PTH207 (it may be absolute)
        expanded += map(Path, matches or [given])
    return expanded


def label_for(relative: Path, label_from: Literal["file", "folder"] = "file") -> str:
    """The label of a file, given its path below the folder that is being added.

    "file" is that path less its suffix. "folder" is its first sub-folder, or as "file" when it is in none.
    """
    if label_from not in ("file", "folder"):
        raise ArgumentError(f'label_from must be "file" or "folder", not {label_from!r}')
    if label_from == "folder" and len(relative.parts) > 1:
        relative = Path(relative.parts[0])
    elif relative.suffix.lower() in SUFFIXES:
        relative = relative.with_suffix("")
    return as_label(relative)


def as_label(path: Path) -> str:
    """A path as text that is the same on every system: forward slashes, composed accents, no stray bytes."""
    return unicodedata.normalize("NFC", os.fsencode(path.as_posix()).decode(errors="backslashreplace"))


def _files_below(folder: str | os.PathLike[str]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise PictureError(f"{error.filename}: {error.strerror}")

    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        inner_gallery = bool(seen) and not GALLERY_FILES.isdisjoint(files)
        if real in seen or inner_gallery:  # a link may lead back to a folder already walked
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in SYSTEM_FOLDERS)
        yield from (path for name in files if not name.startswith(".") and (path := Path(parent, name)).is_file())


def _is_picture(path: Path) -> bool:
    """A picture's suffix makes it one, so that a damaged file is reported. With an unknown one, its content decides."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.suffix.lower() in UNREAD_SUFFIXES or path.name.endswith(DATABASE_ENDINGS):
        return False
    try:
        with path.open("rb") as file:
            start = file.read(HEADER_BYTES)
        if not (is_pdf(start) or is_tiff(start)):  # these two may keep their sizes at the end
            open_image(start)
    except Exception:  # whatever stops Pillow, the file does not claim to be a picture
        return False
    return True
