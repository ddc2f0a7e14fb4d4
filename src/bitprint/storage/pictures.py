"""What is stored of each reference's picture: its points, thumbnail and copy, each with a checksum.

Points and thumbnail can be made again from the copy, so a damaged one is remade when it is read.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bitprint.errors import DamagedGalleryError, GalleryError
from bitprint.model import Model
from bitprint.recognition.preparing import Prepared, redescribe
from bitprint.results import Reference
from bitprint.search.tags import LARGEST_ID
from bitprint.storage import references
from bitprint.storage.database import Database
from bitprint.storage.references import COLUMNS, Origin

TABLES = "refs LEFT JOIN points USING (id) LEFT JOIN copies USING (id)"  # a lost row then reads as a damaged one
POINTS, THUMBNAIL, COPY = "points", "thumbnail", "copy"


def insert(
    sql: sqlite3.Connection,
    picture: Prepared,
    model: Model,
    label: str,
    metadata: Mapping[str, Any],
    origin: Origin,
    wanted_id: int | None = None,
) -> Reference:
    """Add a reference, which must not be there yet."""
    new = sql.execute(
        """INSERT INTO refs (id, label, metadata, quality, reasons, width, height, digest, source, stamp, derived_label,
        named, needs_original) VALUES (?, ?, '{}', 0, '[]', 0, 0, ?, ?, ?, ?, ?, 0)""",
        (wanted_id, label, picture.digest, *origin),
    ).lastrowid
    if not new or new > LARGEST_ID:
        raise GalleryError(f"a gallery takes {LARGEST_ID:,} adds in its life: copy its references to a new one")
    return write(sql, Reference(new, label, dict(metadata), 0, (), picture.size), picture, model)


def write(sql: sqlite3.Connection, reference: Reference, picture: Prepared, model: Model) -> Reference:
    """Store a reference's picture. If the index may hold its old points, use `renew`."""
    sql.execute("REPLACE INTO points VALUES (?, ?, ?)", (reference.id, model.version, picture.points))
    files = (picture.order_known, picture.thumbnail, picture.jpeg)
    sql.execute("REPLACE INTO copies VALUES (?, ?, ?, ?)", (reference.id, *files))
    checksums = _checksum(picture.points), _checksum(picture.thumbnail, picture.order_known), _checksum(picture.jpeg)
    sql.execute(
        "UPDATE refs SET detail = ?, points_checksum = ?, thumbnail_checksum = ?, copy_checksum = ? WHERE id = ?",
        (picture.detail, *checksums, reference.id),
    )
    rated = replace(reference, quality=picture.quality, reasons=picture.reasons, size=picture.size)
    return references.save(sql, rated)


def renew(sql: sqlite3.Connection, reference: Reference, picture: Prepared, model: Model) -> Reference:
    """Store a better description of a reference, and tell the index."""
    sql.execute("INSERT INTO renewals (id) VALUES (?)", [reference.id])
    return write(sql, reference, picture, model)


def set_needs_original(sql: sqlite3.Connection, reference_id: int, needed: bool) -> None:
    """Record whether the copy is small or damaged, so that adding its picture again would improve it."""
    sql.execute("UPDATE refs SET needs_original = ? WHERE id = ?", (needed, reference_id))


def read(sql: sqlite3.Connection, reference_id: int) -> tuple[Prepared, list[str]] | None:
    """A reference's picture as it is stored, and which of its parts are damaged; None if it has been removed."""
    stored = "digest, data, order_known, thumbnail, jpeg, detail, points_checksum, thumbnail_checksum, copy_checksum"
    row = sql.execute(f"SELECT {COLUMNS}, {stored} FROM {TABLES} WHERE id = ?", [reference_id]).fetchone()
    if row is None:
        return None
    found, (digest, points, order_known, thumbnail, jpeg, detail, *expected) = references.salvaged(row), row[8:]
    actual = _checksum(points), _checksum(thumbnail, order_known), _checksum(jpeg)
    damaged = [part for part, a, b in zip((POINTS, THUMBNAIL, COPY), actual, expected, strict=True) if a != b]
    rating = found.quality, found.reasons, found.size
    return Prepared(*rating, digest, points, bool(order_known), thumbnail, jpeg, bool(detail)), damaged


def sound(sql: sqlite3.Connection, reference_id: int, model: Model) -> Prepared | None:
    """A reference's picture with no damage in it; None if it has been removed."""
    if (stored := read(sql, reference_id)) is None:
        return None
    picture, damaged = stored
    if COPY in damaged:
        raise _lost(reference_id)
    return redescribe(picture, model) if damaged else picture


def candidates(database: Database, ids: Sequence[int]) -> list[tuple[Reference, bytes, bool, bytes]]:
    """Those of the references that exist, with their points, channel order and thumbnail. No copy is read."""
    stored = "data, order_known, thumbnail, points_checksum, thumbnail_checksum"
    query = f"SELECT {COLUMNS}, {stored} FROM {TABLES} WHERE id IN ({', '.join('?' * len(ids))})"
    with database.reading() as sql:
        rows = sql.execute(query, ids).fetchall()
    if len(rows) < len(ids):
        references.check_removed(database, set(ids) - {row[0] for row in rows})
    found = []
    for row in rows:
        points, order_known, thumbnail, *expected = row[8:]
        if [_checksum(points), _checksum(thumbnail, order_known)] == expected:
            found.append((references.from_row(row), points, bool(order_known), thumbnail))
        elif picture := _mended(database, row[0]):
            found.append((references.from_row(row), picture.points, picture.order_known, picture.thumbnail))
    return found


def copy_of(database: Database, reference_id: int) -> bytes | None:
    """A reference's copy; None if it has been removed."""
    query = "SELECT jpeg, copy_checksum FROM refs LEFT JOIN copies USING (id) WHERE id = ?"
    with database.reading() as sql:
        row = sql.execute(query, [reference_id]).fetchone()
    if row and _checksum(row[0]) != row[1]:
        raise _lost(reference_id)
    return row[0] if row else None


def points_of(database: Database, condition: str, after: int = 0) -> Iterator[list[tuple[int, bytes]]]:
    """Pages of the id and points of the references that meet a condition, in order of id."""
    query = f"SELECT id, data, points_checksum FROM refs LEFT JOIN points USING (id) WHERE {condition}"
    for rows in references.paged(database, query, after):
        page = []
        for reference_id, points, expected in rows:
            if _checksum(points) == expected:
                page.append((reference_id, points))
            elif picture := _mended(database, reference_id):
                page.append((reference_id, picture.points))
        yield page


def _mended(database: Database, reference_id: int) -> Prepared | None:
    with database.reading() as sql:
        database.check_current(sql)
        return sound(sql, reference_id, database.model)


def _checksum(data: object, flag: object = 0) -> int:
    """CRC-32 of a stored value and a flag that goes with it; -1, which none has, if it is no longer bytes."""
    return zlib.crc32(data, bool(flag)) if isinstance(data, bytes) else -1


def _lost(reference_id: int) -> DamagedGalleryError:
    return DamagedGalleryError(
        f"the stored picture of reference {reference_id} is damaged: run `bitprint check` on the gallery and add the "
        "picture again, or remove it by its id"
    )
