"""A table of labels and metadata, matched with the pictures that a client is about to add."""

import shutil
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from bitprint.errors import TableError
from bitprint.gallery.listing import Listed, read_listing
from bitprint.server.uploads import Upload


def matched_rows(table: Upload, pictures: list[str]) -> list[dict[str, Any]]:
    """Each row, with the index of its picture among the paths, if it has one, or else an error if it needs one.

    A row names its picture by any end of its path. One with no file has the picture whose name is its label.
    """
    name, rows = table.name or "the table", []
    by_end, by_path, by_stem = defaultdict(list), defaultdict(list), defaultdict(list)
    for index, path in enumerate(pictures):
        by_path[_key(path)].append(index)
        by_stem[_key(PurePosixPath(path).stem)].append(index)
        for end in _ends(path):
            by_end[end].append(index)
    claims: dict[int, Listed] = {}
    for row in _read(table, name):
        if row.file:  # its path may also be longer than the picture's, which starts at the folder that was dropped
            longer = (by_path[end] for end in _ends(row.file) if end in by_path)
            found = by_path.get(_key(row.file)) or by_end.get(_key(row.file)) or next(longer, [])
        else:
            found = by_stem.get(_key(row.label or ""), [])
        if len(found) > 1:
            raise TableError(f'{name}: line {row.line}: more than one picture is "{row.file or row.label}"')
        first = claims.setdefault(found[0], row) if found else row
        if (first.label, first.metadata) != (row.label, row.metadata):
            raise TableError(
                f'{name}: lines {first.line} and {row.line} say different things of "{pictures[found[0]]}"'
            )
        is_stray = not found and (row.label is None or bool(row.file and pictures))
        error = f'"{row.file}" is not among the pictures' if is_stray else None
        place = {"line": row.line, "picture": found[0] if found else None, "error": error}
        rows.append({**place, "label": row.label, "metadata": row.metadata})
    return rows


def _read(table: Upload, name: str) -> list[Listed]:
    with TemporaryDirectory(prefix="bitprint-") as scratch:
        path = Path(scratch, "table.csv")
        with path.open("wb") as file:
            table.file.seek(0)
            shutil.copyfileobj(table.file, file)
        try:
            return read_listing(path)
        except TableError as error:
            raise TableError(str(error).replace(str(path), name)) from None


def _key(path: str) -> str:
    """The same however a system or a spreadsheet spells the path."""
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold().removeprefix("./")


def _ends(path: str) -> list[str]:
    """A path, then the same without its first folder, and so on."""
    parts = _key(path).split("/")[-32:]  # no real path is deeper
    return ["/".join(parts[start:]) for start in range(len(parts))]
