"""The tables of a gallery, and the steps that bring an older format's up to date.

A new gallery is made by the same steps, so new and migrated galleries have the same tables.
"""

import sqlite3

from bitprint.errors import DamagedGalleryError, GalleryError
from bitprint.model import Model

APPLICATION_ID = int.from_bytes(b"bitp")
PAGE_SIZE = 8192  # bytes; a migrated gallery keeps its 4096

# A long row is a chain of pages, which SQLite follows only as far as the columns asked for. So in `copies` the
# thumbnail comes before the copy, and whatever is added later goes into `refs`.
FORMAT_1 = (
    """CREATE TABLE refs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL, metadata TEXT NOT NULL, quality INTEGER NOT NULL,
        reasons TEXT NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL, digest BLOB NOT NULL,
        source BLOB, stamp TEXT, derived_label TEXT, UNIQUE (label, digest))""",
    "CREATE INDEX refs_by_digest ON refs (digest)",
    "CREATE INDEX refs_by_source ON refs (source)",
    "CREATE TABLE points (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, data BLOB NOT NULL)",
    """CREATE TABLE copies (
        id INTEGER PRIMARY KEY, order_known INTEGER NOT NULL, thumbnail BLOB NOT NULL, jpeg BLOB NOT NULL)""",
    "CREATE TABLE removals (number INTEGER PRIMARY KEY, id INTEGER NOT NULL)",
    "CREATE TABLE settings (feature_version INTEGER NOT NULL, manifest TEXT)",
    """CREATE TRIGGER on_removal AFTER DELETE ON refs BEGIN
        DELETE FROM points WHERE id = old.id;
        DELETE FROM copies WHERE id = old.id;
        INSERT INTO removals (id) VALUES (old.id);
    END""",
    "INSERT INTO settings VALUES (0, NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
FORMAT_2 = (
    "ALTER TABLE refs ADD COLUMN detail INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE refs ADD COLUMN needs_original INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE refs ADD COLUMN named INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE refs ADD COLUMN search_text TEXT",
    "ALTER TABLE refs ADD COLUMN checksum INTEGER",
    "ALTER TABLE refs ADD COLUMN points_checksum INTEGER",
    "ALTER TABLE refs ADD COLUMN thumbnail_checksum INTEGER",
    "ALTER TABLE refs ADD COLUMN copy_checksum INTEGER",
    "ALTER TABLE settings ADD COLUMN fingerprint TEXT",
    "ALTER TABLE settings ADD COLUMN described_up_to INTEGER",
    "ALTER TABLE settings ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
    "CREATE TABLE renewals (number INTEGER PRIMARY KEY, id INTEGER NOT NULL)",
    "CREATE INDEX refs_by_area ON refs (width * height)",
    # With these, no step of adding reads all the references that share a picture, a file or a label.
    "CREATE INDEX refs_by_digest_and_source ON refs (digest, source)",
    "CREATE INDEX refs_by_digest_and_derived_label ON refs (digest, derived_label)",
    "CREATE INDEX refs_with_metadata ON refs (label) WHERE metadata != '{}'",
    "CREATE INDEX refs_with_detail ON refs (source) WHERE detail",
    "CREATE INDEX refs_needing_original ON refs (digest) WHERE needs_original",
    """CREATE TRIGGER count_change AFTER UPDATE OF checksum ON refs BEGIN
        UPDATE settings SET revision = revision + 1;
    END""",
    "CREATE TRIGGER count_removal AFTER DELETE ON refs BEGIN UPDATE settings SET revision = revision + 1; END",
)
STEPS = (FORMAT_1, FORMAT_2)
FORMAT_VERSION = len(STEPS)


def format_of(sql: sqlite3.Connection) -> int:
    """A database's format; 0 if it is new."""
    return sql.execute("PRAGMA user_version").fetchone()[0]


def upgrade(sql: sqlite3.Connection) -> None:
    """Take the steps from the database's format to the current one, in the caller's transaction."""
    for step in STEPS[format_of(sql) :]:
        for statement in step:
            sql.execute(statement)
    sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def create(sql: sqlite3.Connection, model: Model) -> None:
    """Make the tables of an empty gallery."""
    sql.execute(f"PRAGMA page_size = {PAGE_SIZE}")
    sql.execute("PRAGMA auto_vacuum = FULL")
    with sql:
        sql.execute("BEGIN")
        upgrade(sql)
        sql.execute("UPDATE settings SET feature_version = ?, fingerprint = ?", (model.version, model.fingerprint))


def check_readable(sql: sqlite3.Connection, model: Model, name: str) -> None:
    """Refuse a database that is no gallery, or that a later release has written."""
    if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise GalleryError(f"{name} is not a bitprint gallery: its database is another program's")
    if (found := format_of(sql)) > FORMAT_VERSION:
        raise GalleryError(
            f"{name} has format {found}, and this bitprint reads up to {FORMAT_VERSION}: upgrade bitprint"
        )
    versions = [version for (version,) in sql.execute("SELECT feature_version FROM settings")]
    if len(versions) != 1 or not isinstance(versions[0], int):
        raise DamagedGalleryError(f"{name} is damaged: its settings are lost; restore it from a backup")
    if versions[0] > model.version:
        raise GalleryError(f"{name} was described by a newer model than this one: upgrade bitprint")


def is_current(sql: sqlite3.Connection, model: Model) -> bool:
    """Whether a gallery has the current format, and the model has described all of its references."""
    query = "SELECT feature_version, fingerprint, described_up_to FROM settings"
    return format_of(sql) == FORMAT_VERSION and sql.execute(query).fetchone() == (
        model.version,
        model.fingerprint,
        None,
    )
