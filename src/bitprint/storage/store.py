"""The truth of a gallery: its references, their points and their copies, as rows."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bitprint.errors import ArgumentError, GalleryError, UnknownReferenceError
from bitprint.model import Model
from bitprint.recognition.preparing import Prepared
from bitprint.results import Reference
from bitprint.search.tags import LARGEST_ID
from bitprint.storage.database import Database

COLUMNS = "refs.id, label, metadata, quality, reasons, width, height"
PAGE = 512  # rows read under one hold of the connection


def checked_label(label: object) -> str:
    """Any text is a label."""
    if not isinstance(label, str):
        raise ArgumentError(f"a label must be text, not {label!r}")
    if label.encode(errors="replace").decode() != label:
        raise ArgumentError(f"the label {label!r} is not valid Unicode")
    return str(label)


def metadata_text(metadata: Mapping[str, Any] | None) -> str:
    """Metadata as it is stored."""
    if metadata is not None and not (isinstance(metadata, Mapping) and all(isinstance(key, str) for key in metadata)):
        raise ArgumentError(f"metadata must be a mapping with text keys, not {metadata!r}")
    try:
        return json.dumps(dict(metadata or {}), allow_nan=False, ensure_ascii=False).encode().decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"metadata must hold only JSON values: {error}") from None


def select(sql: sqlite3.Connection, condition: str, *values: Any) -> list[Reference]:
    """The references that meet a condition."""
    return [_reference(row) for row in sql.execute(f"SELECT {COLUMNS} FROM refs WHERE {condition}", values)]


def get(sql: sqlite3.Connection, reference_id: int) -> Reference:
    """The reference with an id."""
    if not isinstance(reference_id, int | np.integer):
        raise ArgumentError(f"an id is a whole number, not {reference_id!r}")
    for reference in select(sql, "id = ?", int(reference_id)) if 0 < reference_id <= LARGEST_ID else ():
        return reference
    raise UnknownReferenceError(f"no reference has id {reference_id}")


def named(sql: sqlite3.Connection, label: str | None, reference_id: int | None) -> list[Reference]:
    """Every view of a label, or the one reference with an id."""
    if (label is None) == (reference_id is None):
        raise ArgumentError("give either a label or an id")
    if reference_id is not None:
        return [get(sql, reference_id)]
    if views := select(sql, "label = ? ORDER BY id", checked_label(label)):
        return views
    raise UnknownReferenceError(f"no reference has the label {label!r}")


def records(sql: sqlite3.Connection, condition: str, *values: Any) -> list[tuple[Reference, Prepared]]:
    """The references that meet a condition, each with all that is kept of its picture."""
    tables = "refs JOIN points USING (id) JOIN copies USING (id)"
    kept = "digest, data, order_known, thumbnail, jpeg, detail"
    rows = sql.execute(f"SELECT {COLUMNS}, {kept} FROM {tables} WHERE {condition}", values)
    return [
        (found := _reference(row), Prepared(found.quality, found.reasons, found.size, *row[7:12], bool(row[12])))
        for row in rows
    ]


def insert(sql: sqlite3.Connection, picture: Prepared, label: str, metadata: str, model: Model) -> Reference:
    """Add a reference, which must not be there yet."""
    row = (label, metadata, picture.quality, json.dumps(picture.reasons), *picture.size)
    new = sql.execute(
        "INSERT INTO refs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, ?, 0)",
        (*row, picture.digest, picture.detail),
    ).lastrowid
    if not new or new > LARGEST_ID:
        raise GalleryError(f"a gallery takes {LARGEST_ID:,} adds in its life: copy its references to a new one")
    sql.execute("INSERT INTO points VALUES (?, ?, ?)", (new, model.version, picture.points))
    sql.execute("INSERT INTO copies VALUES (?, ?, ?, ?)", (new, picture.order_known, picture.thumbnail, picture.jpeg))
    return _reference((new, *row))


def rewrite(sql: sqlite3.Connection, reference_id: int, picture: Prepared, model: Model) -> None:
    """Store another description of a reference's picture."""
    rating = (picture.quality, json.dumps(picture.reasons), picture.detail, reference_id)
    sql.execute("UPDATE refs SET quality = ?, reasons = ?, detail = ? WHERE id = ?", rating)
    sql.execute("UPDATE points SET version = ?, data = ? WHERE id = ?", (model.version, picture.points, reference_id))
    files = (picture.thumbnail, picture.jpeg, reference_id)
    sql.execute("UPDATE copies SET thumbnail = ?, jpeg = ? WHERE id = ?", files)


def is_described_by(sql: sqlite3.Connection, model: Model) -> bool:
    """Whether every reference has been described by the model."""
    state = sql.execute("SELECT feature_version, fingerprint, described_up_to FROM settings").fetchone()
    return state == (model.version, model.fingerprint, None)


def entries(sql: sqlite3.Connection, ids: Sequence[int]) -> list[tuple[Reference, bytes, bool, bytes]]:
    """Those of the references that exist, with their points, channel order and thumbnail."""
    tables = "refs JOIN points USING (id) JOIN copies USING (id)"
    query = f"SELECT {COLUMNS}, data, order_known, thumbnail FROM {tables} WHERE id IN ({', '.join('?' * len(ids))})"
    return [(_reference(row), row[7], bool(row[8]), row[9]) for row in sql.execute(query, ids)]


def copy_of(sql: sqlite3.Connection, reference_id: int) -> bytes | None:
    """A reference's copy, or None if it has been removed."""
    row = sql.execute("SELECT jpeg FROM copies WHERE id = ?", [reference_id]).fetchone()
    return row[0] if row else None


def update(sql: sqlite3.Connection, reference: Reference, label: str | None, metadata: str | None) -> Reference:
    """Change a reference's label or metadata; None keeps it."""
    change = "UPDATE refs SET label = coalesce(?, label), metadata = coalesce(?, metadata) WHERE id = ?"
    try:
        sql.execute(change, (label, metadata, reference.id))
    except sqlite3.IntegrityError:
        raise ArgumentError(f"{label!r} already has the picture of reference {reference.id}") from None
    return get(sql, reference.id)


def delete(sql: sqlite3.Connection, references: Sequence[Reference]) -> None:
    """Remove references, with their points and copies."""
    sql.executemany("DELETE FROM refs WHERE id = ?", [(reference.id,) for reference in references])


def mirror(source: sqlite3.Connection, sql: sqlite3.Connection, chosen: Callable[[str], bool], model: Model) -> None:
    """Make the references under the chosen labels those of another database."""

    def contents(side: sqlite3.Connection) -> dict[tuple[str, bytes], tuple[int, str]]:
        rows = side.execute("SELECT label, digest, id, metadata FROM refs ORDER BY id")
        return {(label, digest): (found, metadata) for label, digest, found, metadata in rows if chosen(label)}

    wanted, present = contents(source), contents(sql)
    delete(sql, [get(sql, found) for key, (found, _) in present.items() if key not in wanted])
    for key, (found, metadata) in wanted.items():
        if key not in present:
            for reference, picture in records(source, "refs.id = ?", found):
                insert(sql, picture, reference.label, metadata, model)
        elif present[key][1] != metadata:
            update(sql, get(sql, present[key][0]), None, metadata)


def paged(database: Database, query: str, after: int = 0) -> Iterator[list[tuple[Any, ...]]]:
    """Pages of the rows of a query whose first column is an id and which ends in a condition, in order of id."""
    while True:
        with database.reading() as sql:
            rows = sql.execute(f"{query} AND id > ? ORDER BY id LIMIT {PAGE}", [after]).fetchall()
        if not rows:
            return
        yield rows
        after = rows[-1][0]


def all_references(database: Database) -> Iterator[Reference]:
    """Every reference, oldest first."""
    return (_reference(row) for rows in paged(database, f"SELECT {COLUMNS} FROM refs WHERE 1") for row in rows)


def bytes_below(folder: Path) -> int:
    """The size of a folder's files, some of which another process may be deleting."""
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def _reference(row: Sequence[Any]) -> Reference:
    return Reference(row[0], row[1], json.loads(row[2]), row[3], tuple(json.loads(row[4])), (row[5], row[6]))
