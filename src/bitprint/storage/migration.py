"""When the features change, a gallery's references are described afresh from their stored copies."""

from bitprint.features.keypoints import FEATURE_VERSION
from bitprint.features.references import describe_reference
from bitprint.images import load
from bitprint.parallel import ordered_map
from bitprint.storage.database import Database
from bitprint.storage.store import paged


def with_current_features(database: Database) -> Database:
    """The database, converted if need be; or a converted copy in memory, if it is read-only.

    Each page of references is committed as it is done, so an interrupted conversion goes on where it stopped.
    """
    with database.reading() as sql:
        if sql.execute("SELECT feature_version FROM settings").fetchone()[0] == FEATURE_VERSION:
            return database
    if database.read_only:
        copy = Database(None)
        database.copy_to(copy)
        database.close()
        with_current_features(copy).read_only = True
        return copy
    with database.writing() as sql:  # until it is done, no release takes the points for its own
        sql.execute("UPDATE settings SET feature_version = -1, manifest = NULL")
    for page in paged(
        database, f"SELECT id, jpeg FROM copies JOIN points USING (id) WHERE version != {FEATURE_VERSION}"
    ):
        fresh = list(
            ordered_map(lambda row: (FEATURE_VERSION, describe_reference(load(row[1]))[0].to_bytes(), row[0]), page)
        )
        with database.writing() as sql:
            sql.executemany("UPDATE points SET version = ?, data = ? WHERE id = ?", fresh)
    with database.writing() as sql:
        sql.execute("UPDATE settings SET feature_version = ?", [FEATURE_VERSION])
    return database
