"""Truth tables: which references each query shows."""

import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bitprint.errors import TableError
from bitprint.matrices import Item
from bitprint.tables import read_table

QUERY = ("query", "image", "picture", "photo", "file", "file name", "path")
LABELS = ("labels", "label", "truth", "class")


@dataclass(frozen=True)
class Case:
    """A query and the labels that are right for it; none if it shows no reference."""

    item: Item
    labels: tuple[Any, ...]


def read_truth(
    path: str | os.PathLike[str], known: Collection[Any], queries: str | os.PathLike[str] | None = None
) -> list[Case]:
    """The cases of a table with the columns `query` and `labels`.

    A query is a path below `queries`; by default, below the table's folder or its sub-folder "queries".
    Several labels are parted by spaces, semicolons, commas or bars, or given in rows of their own.
    """
    by_name = {unicodedata.normalize("NFC", str(label)): label for label in known}
    folders = [Path(queries)] if queries is not None else [Path(path).parent, Path(path).parent / "queries"]
    cases: dict[Path, dict[Any, None]] = {}
    for row in read_table(path, [QUERY, LABELS]):
        names = _split(unicodedata.normalize("NFC", row["labels"]), by_name)
        if not row["query"]:
            raise TableError(f"{path}: line {row.line} names no query")
        if names is None:
            raise TableError(
                f'{path}: line {row.line}: no reference has the label "{row["labels"]}"; spell it as a reference\'s is '
                f'("{next(iter(by_name))}", say), or leave the cell empty if the query shows no reference'
            )
        cases.setdefault(_find(row["query"], folders), {}).update(dict.fromkeys(by_name[name] for name in names))
    if not cases:
        raise TableError(f"{path}: there are no rows below the header")
    return [Case(query, tuple(labels)) for query, labels in cases.items()]


def _split(cell: str, known: Collection[str]) -> list[str] | None:
    """The longest reading wins, since a label may hold a space or a comma itself."""
    for parts in ([cell], re.split(r"[;|\n]", cell), re.split(r"[;|\n,]", cell), re.split(r"[;|,\s]", cell)):
        names = [part.strip() for part in parts if part.strip()]
        if all(name in known for name in names):
            return names
    return None


def _find(name: str, folders: list[Path]) -> Path:
    places = [folder / spelling for folder in folders for spelling in (name, name.replace("\\", "/"))]
    return next((place for place in places if os.path.isfile(place)), places[0])  # noqa: PTH113 (it never raises)
