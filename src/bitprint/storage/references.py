"""The `refs` table: each reference's label, metadata, rating and source."""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bitprint.errors import ArgumentError, DamagedGalleryError, UnknownReferenceError
from bitprint.results import Reference
from bitprint.search.tags import LARGEST_ID
from bitprint.storage.database import Database
from bitprint.storage.folding import search_text

COLUMNS = "refs.id, label, metadata, quality, reasons, width, height, checksum"
PAGE = 512  # rows read under one hold of the connection


class Origin(NamedTuple):
    """Where a reference and its label came from.

    Attributes:
        source: the file's absolute path; for a page after the first, then a zero byte and the page's number.
        stamp: the file's size and times when it was last read.
        derived_label: the label that its file's name, folder or table row offered.
        named: whether a person gave it the label that it has.
    """

    source: bytes | None = None
    stamp: str | None = None
    derived_label: str | None = None
    named: bool = True


def checked_label(label: object) -> str:
    """Any text is a label."""
    if not isinstance(label, str):
        raise ArgumentError(f"a label must be text, not {label!r}")
    if label.encode(errors="replace").decode() != label:
        raise ArgumentError(f"the label {label!r} is not valid Unicode")
    return str(label)


def checked_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Metadata as it will be read back."""
    if not (isinstance(metadata, Mapping) and all(isinstance(key, str) for key in metadata)):
        raise ArgumentError(f"metadata must be a mapping with text keys, not {metadata!r}")
    try:
        return json.loads(json.dumps(dict(metadata), allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"metadata must hold only JSON values: {error}") from None


def select(sql: sqlite3.Connection, condition: str, *values: Any, salvage: bool = False) -> list[Reference]:
    """The references that meet a condition. A damaged one raises, unless what is left of it is asked for."""
    rows = sql.execute(f"SELECT {COLUMNS} FROM refs WHERE {condition}", values).fetchall()
    return list(map(salvaged if salvage else from_row, rows))


def first_id(sql: sqlite3.Connection, condition: str, *values: Any) -> int | None:
    """The id of the first reference that meets a condition."""
    row = sql.execute(f"SELECT id FROM refs WHERE {condition} LIMIT 1", values).fetchone()
    return row[0] if row else None


def get(sql: sqlite3.Connection, reference_id: int, salvage: bool = False) -> Reference:
    """The reference with an id."""
    if not isinstance(reference_id, int | np.integer):
        raise ArgumentError(f"an id is a whole number, not {reference_id!r}")
    for found in select(sql, "id = ?", int(reference_id), salvage=salvage) if 0 < reference_id <= LARGEST_ID else ():
        return found
    raise UnknownReferenceError(f"no reference has id {reference_id}")


def chosen(sql: sqlite3.Connection, label: str | None, reference_id: int | None, salvage: bool) -> list[Reference]:
    """Every view of a label, or the one reference with an id."""
    if (label is None) == (reference_id is None):
        raise ArgumentError("give either a label or an id")
    if reference_id is not None:
        return [get(sql, reference_id, salvage)]
    if views := select(sql, "label = ? ORDER BY id", checked_label(label), salvage=salvage):
        return views
    raise UnknownReferenceError(f"no reference has the label {label!r}")


def save(sql: sqlite3.Connection, reference: Reference) -> Reference:
    """Write an existing reference's label, metadata and rating."""
    metadata, reasons = json.dumps(reference.metadata, ensure_ascii=False), json.dumps(reference.reasons)
    row = (reference.id, reference.label, metadata, reference.quality, reasons, *reference.size)
    try:
        sql.execute(
            """UPDATE refs SET label = ?2, metadata = ?3, quality = ?4, reasons = ?5, width = ?6, height = ?7,
            checksum = ?8, search_text = ?9 WHERE id = ?1""",
            (*row, _checksum(row), search_text(reference.label, reference.metadata)),
        )
    except sqlite3.IntegrityError:
        raise ArgumentError(f"{reference.label!r} already has the picture of reference {reference.id}") from None
    return _parsed(row)


def origin_of(sql: sqlite3.Connection, reference_id: int) -> Origin:
    """Where an existing reference came from."""
    return Origin(*sql.execute(f"SELECT {', '.join(Origin._fields)} FROM refs WHERE id = ?", [reference_id]).fetchone())


def set_origin(sql: sqlite3.Connection, reference_id: int, origin: Origin) -> None:
    """Record where a reference came from."""
    change = "UPDATE refs SET source = ?, stamp = ?, derived_label = ?, named = ? WHERE id = ?"
    sql.execute(change, (*origin, reference_id))


def delete(sql: sqlite3.Connection, references: Sequence[Reference]) -> None:
    """Remove references, with their points and copies."""
    sql.executemany("DELETE FROM refs WHERE id = ?", [(reference.id,) for reference in references])


def last_id(sql: sqlite3.Connection) -> int:
    """The last id that was given out; 0 if none was."""
    return sql.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]


def check_removed(database: Database, ids: Collection[int]) -> None:
    """For references that were looked for and not found: raise unless they were removed, or never existed."""
    if ids:
        with database.reading() as sql:
            last, removed = last_id(sql), {found for (found,) in sql.execute("SELECT id FROM removals")}
        if lost := [found for found in ids if 0 < found <= last and found not in removed]:
            raise DamagedGalleryError(f"{database.name} has lost reference {lost[0]}: run `bitprint check` on it")


def skip_ids(sql: sqlite3.Connection, unused: Iterable[int], last: int) -> None:
    """Count the ids up to `last` as given out, and those of them that no reference has as removed."""
    sql.executemany("INSERT INTO removals (id) VALUES (?)", ((found,) for found in unused))
    sql.execute("DELETE FROM sqlite_sequence")
    sql.execute("INSERT INTO sqlite_sequence VALUES ('refs', ?)", [last])


def paged(database: Database, query: str, after: int = 0) -> Iterator[list[tuple[Any, ...]]]:
    """Pages of the rows of a query on `refs` that starts with the id and ends in a condition, in order of id."""
    while True:
        with database.reading() as sql:
            rows = sql.execute(f"{query} AND refs.id > ? ORDER BY refs.id LIMIT {PAGE}", [after]).fetchall()
        if not rows:
            return
        if any(a >= b for a, b in pairwise([after, *(row[0] for row in rows)])):  # it might never end
            raise DamagedGalleryError(f"{database.name} is damaged: its ids are out of order; restore it from a backup")
        yield rows
        after = rows[-1][0]


def all_references(database: Database) -> Iterator[Reference]:
    """Every reference, oldest first."""
    return (from_row(row) for rows in paged(database, f"SELECT {COLUMNS} FROM refs WHERE 1") for row in rows)


def from_row(row: Sequence[Any]) -> Reference:
    """The reference in a row that starts with COLUMNS."""
    if _checksum(row[:7]) != row[7]:
        raise DamagedGalleryError(
            f"the label or metadata of reference {row[0]} is damaged: edit or remove it by its id, or restore a backup"
        )
    return _parsed(row)


def salvaged(row: Sequence[Any]) -> Reference:
    """What can still be read of such a row."""
    quality, width, height = (value if isinstance(value, int) else 0 for value in (row[3], row[5], row[6]))
    reasons = tuple(map(str, _json_or_empty(row[4], list)))
    return Reference(row[0], str(row[1]), _json_or_empty(row[2], dict), quality, reasons, (width, height))


def _parsed(row: Sequence[Any]) -> Reference:
    return Reference(row[0], row[1], json.loads(row[2]), row[3], tuple(json.loads(row[4])), (row[5], row[6]))


def _json_or_empty(text: Any, kind: type) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(value := json.loads(text), kind):
            return value
    return kind()


def _checksum(row: Sequence[Any]) -> int:
    return zlib.crc32("\0".join(map(str, row)).encode())
