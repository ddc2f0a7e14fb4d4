"""The tables of a gallery, and the steps that bring an older format's up to date.

A new gallery is made by the same steps, so new and migrated galleries have the same tables.
"""

import sqlite3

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
    "ALTER TABLE refs ADD COLUMN small_copy INTEGER NOT NULL DEFAULT 0",
    "UPDATE refs SET small_copy = 1",
    "ALTER TABLE settings ADD COLUMN fingerprint TEXT",
    "ALTER TABLE settings ADD COLUMN described_up_to INTEGER",
    "CREATE INDEX refs_by_area ON refs (width * height)",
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
