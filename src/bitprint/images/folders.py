"""Which files of a folder are pictures, and what each is called."""

import glob
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from bitprint.errors import ArgumentError, PictureError
from bitprint.images.decoding import open_image

SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .avif .tif .tiff .bmp .gif .ppm .pgm .pbm .pnm .heic .heif".split()  # noqa: SIM905
)
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")  # archives and file servers keep thumbnails in these
HEADER_BYTES = 1 << 20  # enough to get past a photo's metadata to its size


def find_pictures(folder: str | os.PathLike[str]) -> list[Path]:
    """Every picture below a folder, in order of path. Hidden files and files of other kinds are passed over."""

    def refuse(error: OSError) -> None:
        raise PictureError(f"{error.filename}: {error.strerror}")

    found, seen = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link back to a folder already walked
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in SYSTEM_FOLDERS)
        found += [path for name in files if not name.startswith(".") and _is_picture(path := Path(parent, name))]
    return sorted(found, key=lambda path: path.parts)


def expand_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Files as they are, folders as the pictures in them, and wildcards as what they match."""
    return [found for path in expand_wildcards(paths) for found in (find_pictures(path) if path.is_dir() else [path])]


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


def _is_picture(path: Path) -> bool:
    """A picture's suffix makes it one, so that a damaged file is reported. With any other, its content decides."""
    if not path.is_file():
        return False
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            open_image(file.read(HEADER_BYTES))
    except Exception:  # whatever stops Pillow, the file does not claim to be a picture
        return False
    return True
