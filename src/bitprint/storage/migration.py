"""Bringing a gallery to the current format, and describing its references afresh for another model."""

from functools import partial

from bitprint.errors import GalleryError
from bitprint.model import Model
from bitprint.parallel import ordered_map
from bitprint.recognition.preparing import redescribe
from bitprint.storage import schema, store
from bitprint.storage.database import Database

BATCH = 64  # references described for one commit


def migrated(database: Database) -> Database:
    """The database, converted if need be; or a converted copy in memory, if it is read-only."""
    with database.reading() as sql:
        if schema.format_of(sql) == schema.FORMAT_VERSION and store.is_described_by(sql, database.model):
            return database
    if database.read_only:
        copy = Database(None, database.model)
        database.copy_to(copy)
        database.close()
        migrated(copy).read_only = True
        return copy
    model = database.model
    with database.writing() as sql:
        schema.upgrade(sql)
        sql.execute(
            """UPDATE settings SET feature_version = ?1, fingerprint = ?2, manifest = NULL, described_up_to = 0
            WHERE feature_version != ?1 OR fingerprint IS NOT ?2""",
            (model.version, model.fingerprint),
        )
    while _describe_batch(database, model):
        pass
    return database


def _describe_batch(database: Database, model: Model) -> bool:
    """Describe the next few references; False once all are done. An interrupted migration goes on where it stopped."""
    with database.reading() as sql:
        (done,) = sql.execute("SELECT described_up_to FROM settings").fetchone()
        batch = store.records(sql, "refs.id > ? ORDER BY refs.id LIMIT ?", done, BATCH)
    fresh = list(ordered_map(partial(redescribe, model=model), [picture for _, picture in batch]))
    with database.writing() as sql:
        version, fingerprint, now_done = sql.execute(
            "SELECT feature_version, fingerprint, described_up_to FROM settings"
        ).fetchone()
        if (version, fingerprint) != (model.version, model.fingerprint):
            raise GalleryError(f"{database.folder} is being converted for another model: open it again")
        if now_done != done:  # another process has done this batch
            return now_done is not None
        for (reference, _), picture in zip(batch, fresh, strict=True):
            store.rewrite(sql, reference.id, picture, model)
        sql.execute("UPDATE settings SET described_up_to = ?", [batch[-1][0].id if batch else None])
    return bool(batch)
