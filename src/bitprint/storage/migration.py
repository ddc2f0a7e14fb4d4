"""Bringing a gallery to the current format, and describing its references afresh for another model."""

import json
import logging
import os
import re
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path

from bitprint.errors import DamagedGalleryError, GalleryError, OutOfMemoryError, PictureError
from bitprint.images.folders import as_label, label_for
from bitprint.model import Model
from bitprint.parallel import ordered_map
from bitprint.recognition.preparing import Prepared, redescribe
from bitprint.storage import pictures, references, schema
from bitprint.storage.database import Database, MemoryDatabase
from bitprint.storage.references import Origin

BATCH = 64  # references described for one commit
WORTH_A_NOTICE = 500  # references; so many take a few seconds
LOG = logging.getLogger("bitprint")


def migrated(database: Database) -> Database:
    """The database, converted if need be; or a read-only converted copy in memory, if it cannot be written."""
    with database.reading() as sql:
        if schema.is_current(sql, database.model):
            return database
        (count,) = sql.execute("SELECT count(*) FROM refs").fetchone()
    if count >= WORTH_A_NOTICE:
        LOG.warning("%s: describing its %s references afresh for this model", database.name, f"{count:,}")
    if not database.read_only:
        try:
            _convert(database)
            return database
        except GalleryError as error:
            if isinstance(error, DamagedGalleryError):
                raise
            LOG.warning("%s; it is converted in memory, and is read-only", error)
    copy = MemoryDatabase(database.model, database)
    database.close()
    copy.name = database.name
    _convert(copy)
    copy.read_only = True
    return copy


def _convert(database: Database) -> None:
    model = database.model
    with database.writing(converting=True) as sql:
        schema.check_readable(sql, model, database.name)
        if schema.format_of(sql) == 1:
            _upgrade_format_1(sql)
        sql.execute(
            """UPDATE settings SET feature_version = ?1, fingerprint = ?2, manifest = NULL, described_up_to = 0,
            revision = revision + 1 WHERE feature_version != ?1 OR fingerprint IS NOT ?2""",
            (model.version, model.fingerprint),
        )
    while _describe_batch(database):
        pass


def _upgrade_format_1(sql: sqlite3.Connection) -> None:
    """Fill the new columns, but for the pictures' checksums, which come as the pictures are described."""
    schema.upgrade(sql)
    for reference_id, metadata in sql.execute("SELECT id, metadata FROM refs").fetchall():
        reference, origin = references.get(sql, reference_id, salvage=True), references.origin_of(sql, reference_id)
        references.set_origin(sql, reference_id, origin._replace(named=not _is_derived(reference.label, origin)))
        with suppress(ValueError, TypeError):  # damaged metadata gets no checksum, and so is reported
            if json.loads(metadata) == reference.metadata:
                references.save(sql, reference)


def _is_derived(label: str, origin: Origin) -> bool:
    """Format 1 did not record whether a label was given. One that matches its file's path is taken as derived."""
    if origin.source is None or origin.derived_label is None:
        return False
    path = Path(os.fsdecode(origin.source))
    from_path = any(f"/{origin.derived_label}/" in f"{text}/" for text in (as_label(path), label_for(path)))
    return from_path and re.fullmatch(re.escape(origin.derived_label) + r"( \(\d+\))?", label) is not None


def _describe_batch(database: Database) -> bool:
    """Describe the next few references; False once all are done. An interrupted migration goes on where it stopped."""
    model = database.model
    with database.reading() as sql:
        (done,) = sql.execute("SELECT described_up_to FROM settings").fetchone()
        query = "SELECT id, copy_checksum IS NOT NULL FROM refs WHERE id > ? ORDER BY id LIMIT ?"
        rows = sql.execute(query, (done, BATCH)).fetchall()
        copies = [_usable(pictures.read(sql, found), has_checksum) for found, has_checksum in rows]
    fresh = list(ordered_map(partial(_described, model=model), copies))
    with database.writing(converting=True) as sql:
        *converted_for, now_done = sql.execute(
            "SELECT feature_version, fingerprint, described_up_to FROM settings"
        ).fetchone()
        if converted_for != [model.version, model.fingerprint]:
            raise GalleryError(f"{database.name} is being converted for another model: open it again")
        if now_done != done:  # another process has done this batch
            return now_done is not None
        for (found, _), picture in zip(rows, fresh, strict=True):
            _store(sql, found, picture, model)
        sql.execute("UPDATE settings SET described_up_to = ?", [rows[-1][0] if rows else None])
    return bool(rows)


def _usable(stored: tuple[Prepared, list[str]] | None, has_checksum: bool) -> Prepared | None:
    if stored is None or not isinstance(stored[0].jpeg, bytes) or (has_checksum and pictures.COPY in stored[1]):
        return None
    return stored[0]


def _described(picture: Prepared | None, model: Model) -> Prepared | None:
    try:
        return picture and redescribe(picture, model)
    except OutOfMemoryError:
        raise
    except PictureError:
        return None


def _store(sql: sqlite3.Connection, reference_id: int, picture: Prepared | None, model: Model) -> None:
    """A damaged reference stays marked as damaged, and the gallery still opens."""
    if picture is None:
        sql.execute("UPDATE refs SET points_checksum = NULL, needs_original = 1 WHERE id = ?", [reference_id])
        return
    try:
        pictures.write(sql, references.get(sql, reference_id), picture, model)
    except DamagedGalleryError:
        pictures.write(sql, references.get(sql, reference_id, salvage=True), picture, model)
        sql.execute("UPDATE refs SET checksum = NULL WHERE id = ?", [reference_id])
