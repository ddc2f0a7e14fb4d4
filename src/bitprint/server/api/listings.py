"""A table of labels and metadata, as what a client should do with each of its rows."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bitprint.errors import TableError
from bitprint.gallery.label_table import LabelTable
from bitprint.gallery.listing import Listed, read_listing
from bitprint.server.api.schemas import ListedRow
from bitprint.server.served import Served
from bitprint.server.uploads import Upload

DEEPEST = 32  # folders of a path that are compared


def rows_of(table: Upload, pictures: list[str], gallery: Served) -> list[ListedRow]:
    """With the paths of pictures, as `bitprint add --csv` reads it; with none, as `bitprint edit --csv` does."""
    with TemporaryDirectory(prefix="bitprint-") as scratch:
        path = Path(scratch, "table.csv")
        path.write_bytes(table.read())
        try:
            rows = list(_for_pictures(read_listing(path), pictures) if pictures else _for_labels(path, gallery))
        except TableError as error:
            raise TableError(f"{table.name or 'the table'}: {str(error).removeprefix(f'{path}: ')}") from None
    return [row.model_copy(update={"error": row.error and row.error.removeprefix(f"{path}: ")}) for row in rows]


def _for_labels(path: Path, gallery: Served) -> Iterator[ListedRow]:
    edits, strays = LabelTable(gallery).read_changes(path)
    yield from (ListedRow(label=label, changes=changes) for label, changes in edits.items())
    yield from (ListedRow(error=stray.reason) for stray in strays)


def _for_pictures(rows: list[Listed], pictures: list[str]) -> Iterator[ListedRow]:
    """A row's path may be shorter than its picture's, which starts at the folder that was given, or longer."""
    by_end, by_path = defaultdict(list), defaultdict(list)
    for index, path in enumerate(pictures):
        by_path[_ends(path)[0]].append(index)
        for end in _ends(path):
            by_end[end].append(index)
    claims: dict[int, Listed] = {}
    for row in rows:
        ends, where = _ends(row.file or ""), f'line {row.line}: "{row.file or ""}"'
        found = by_path.get(ends[0]) or by_end.get(ends[0]) or next((by_path[e] for e in ends if e in by_path), [])
        if "#page=" in ends[-1]:
            raise TableError(f"{where} is one page of a file, which only the command, bitprint add --csv, can label")
        if len(found) > 1:
            raise TableError(f"{where} is in more than one folder; give its whole path")
        if not found:
            yield ListedRow(error=f"{where} is not among the pictures")
            continue
        first = claims.setdefault(found[0], row)
        if (first.label, first.metadata) != (row.label, row.metadata):
            raise TableError(f'lines {first.line} and {row.line} say different things of "{pictures[found[0]]}"')
        yield ListedRow(picture=found[0], label=row.label, changes=row.metadata)


def _ends(path: str) -> list[str]:
    """A path, then the same without its first folder, and so on. macOS and spreadsheets compose accents differently."""
    parts = unicodedata.normalize("NFC", path).removeprefix("./").split("/")[-DEEPEST:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
