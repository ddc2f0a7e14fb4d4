"""Files of descriptors, which the papers' methods take wherever they take a picture."""

import os
import re
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from bitprint.errors import ArgumentError, TableError
from bitprint.features import Description
from bitprint.features.opencv import BIT_COUNTS
from bitprint.images import Page, Picture, PictureLike, find_pictures, label_for, load, pages_of
from bitprint.tables import read_text

Item: TypeAlias = PictureLike | Description

SUFFIXES = (".npy", ".csv", ".tsv", ".txt")
PADDED_WIDTHS = {-(-bits // 8): bits for bits in BIT_COUNTS.values()}  # AKAZE's 61 bytes hold 486 bits


def open_item(item: Item) -> Picture | Description:
    """A Description as it is, a matrix file as its Description, and anything else as a picture."""
    if isinstance(item, str | os.PathLike) and Path(item).suffix.lower() in SUFFIXES:
        return read_matrix(item)
    return item if isinstance(item, Description) else load(item)


def read_matrix(path: str | os.PathLike[str]) -> Description:
    """Read a descriptor a row: zeros and ones as text or .npy, or a .npy of packed bytes as OpenCV gives them."""
    file = Path(path)
    try:
        matrix = _array(file) if file.suffix.lower() == ".npy" else _text_rows(file)
        if matrix.dtype == np.uint8 and matrix.ndim == 2 and matrix.max(initial=0) > 1:
            matrix = np.unpackbits(matrix, axis=1, count=PADDED_WIDTHS.get(matrix.shape[1]), bitorder="little")
        return Description.from_bits(matrix)
    except (ArgumentError, TableError) as error:
        raise TableError(f"{os.fspath(path)}: {error}") from None


def find_references(
    folder: str | os.PathLike[str], label_from: Literal["file", "folder"] = "file"
) -> tuple[list[PictureLike], list[str]]:
    """The pictures and pages below a folder or, if it has none, the matrix files; and their labels."""
    root = Path(folder)
    if not root.is_dir():
        raise ArgumentError(f"{root}: not a folder; the references are a folder of pictures or of matrix files")
    if paths := find_pictures(root):
        found = [(page, path.relative_to(root)) for path in paths for page in pages_of(path)]
        return [page for page, _ in found], [_label(page, relative, label_from) for page, relative in found]
    below = sorted(path.relative_to(root) for path in root.rglob("*") if path.suffix.lower() in SUFFIXES)
    below = [path for path in below if not any(part.startswith(".") for part in path.parts)]
    if not below:
        raise ArgumentError(f"{root}: holds no pictures, and no matrix files ({', '.join(SUFFIXES)})")
    return [root / path for path in below], [label_for(path.with_suffix(""), label_from) for path in below]


def _label(picture: PictureLike, relative: Path, label_from: Literal["file", "folder"]) -> str:
    label, shared = label_for(relative, label_from), label_from == "folder" and len(relative.parts) > 1
    return picture.label(label) if isinstance(picture, Page) and not shared else label


def _array(file: Path) -> np.ndarray:
    try:
        return np.array(np.lib.format.open_memmap(file, "r"))  # mapping checks the header against the file's size
    except OSError as error:
        raise TableError(str(error.strerror)) from None
    except ValueError as error:
        raise TableError(f"not an array of numbers saved by numpy.save ({error})") from None


def _text_rows(file: Path) -> np.ndarray:
    rows: list[np.ndarray] = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        cells = re.findall(r'[^\s,;"]+', line)
        if not cells or cells[0].startswith(("#", "sep=")):
            continue
        try:
            row = np.array(list(cells[0]) if len(cells) == 1 else cells, np.float32)
        except ValueError:
            row = np.array([np.nan])
        if not ((row == 0) | (row == 1)).all():
            raise TableError(f"line {number} is not all zeros and ones; a matrix has no header and no index column")
        if rows and len(row) != len(rows[0]):
            raise TableError(f"line {number} has {len(row)} bits, and the first row has {len(rows[0])}")
        rows.append(row.astype(bool))
    return np.array(rows)
