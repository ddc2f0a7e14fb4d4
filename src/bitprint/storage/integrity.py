"""Reading everything that a gallery stores, to find damage and to repair what can be made again."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bitprint.errors import DamagedGalleryError
from bitprint.storage import pictures, references
from bitprint.storage.census import Census
from bitprint.storage.database import Database
from bitprint.storage.folding import search_text
from bitprint.storage.indexer import Indexer


@dataclass(frozen=True)
class Damage:
    """One thing that was found wrong in a gallery.

    Attributes:
        message: what it is and, unless it was repaired, what to do.
        reference_id: the reference that it concerns, if any.
    """

    message: str
    repaired: bool
    reference_id: int | None = None

    def __str__(self) -> str:
        return f"{self.message}; repaired" if self.repaired else self.message


def verify(database: Database, indexer: Indexer, progress: Callable[[], None] | None = None) -> list[Damage]:
    """Check SQLite's own structure, each reference, the list of removals and the index."""
    with database.snapshot() as sql:
        (complaint,) = sql.execute("PRAGMA integrity_check(1)").fetchone()
        if complaint != "ok":  # to write to such a file could spread the damage
            reason = complaint.splitlines()[-1]
            return [Damage(f"{database.name} is damaged: {reason}; restore it from a backup", False)]
        ids = [found for (found,) in sql.execute("SELECT id FROM refs ORDER BY id")]
        counted_right = _census_holds(sql, ids)
    damage, can_repair = [], not database.read_only
    if not counted_right:
        damage.append(Damage("the record of which references exist is damaged", can_repair))
        if can_repair:
            with database.writing() as sql:
                _recount(sql)
            indexer.discard()
    for reference_id in ids:
        damage += _verify_reference(database, reference_id)
        if progress:
            progress()
    if counted_right and indexer.discard_if_damaged():
        damage.append(Damage("the index is damaged", indexer.upkeep.after(len(ids))))
    return damage


def _census_holds(sql: sqlite3.Connection, ids: list[int]) -> bool:
    try:
        return np.flatnonzero(Census().updated(sql).alive).tolist() == ids
    except DamagedGalleryError:
        return False


def _recount(sql: sqlite3.Connection) -> None:
    """Make the last id and the list of removals again, from the references that exist."""
    ids = {found for (found,) in sql.execute("SELECT id FROM refs")}
    known = len(ids) + sql.execute("SELECT count(*) FROM removals").fetchone()[0]
    claimed = references.last_id(sql)
    last = max([*ids, known, claimed if isinstance(claimed, int) and claimed <= 2 * known else 0])
    sql.execute("DELETE FROM removals")
    references.skip_ids(sql, (found for found in range(1, last + 1) if found not in ids), last)
    sql.execute("UPDATE settings SET revision = revision + 1")


def _verify_reference(database: Database, reference_id: int) -> Iterator[Damage]:
    with database.reading() as sql:
        stored = pictures.read(sql, reference_id)
        query = f"SELECT {references.COLUMNS}, search_text FROM refs WHERE id = ?"
        row = sql.execute(query, [reference_id]).fetchone()
    if stored is None or row is None:  # removed meanwhile
        return
    parts, can_repair = stored[1], not database.read_only
    try:
        reference = references.from_row(row)
    except DamagedGalleryError as error:
        yield Damage(str(error), False, reference_id)
        reference, can_repair = references.salvaged(row), False
    else:
        if row[-1] != search_text(reference.label, reference.metadata):
            parts.append("search text")
    name = f'reference {reference_id}, "{reference.label}"'
    if pictures.COPY in parts:
        yield Damage(f"{name}: its stored picture is damaged: add the picture again, or remove it", False, reference_id)
    elif parts:
        yield Damage(f"{name}: damage to its {' and '.join(parts)}", can_repair, reference_id)
    if parts and can_repair:
        with database.writing() as sql:
            for current in references.select(sql, "id = ?", reference_id):
                if pictures.COPY in parts:
                    pictures.set_needs_original(sql, reference_id, True)
                elif picture := pictures.sound(sql, reference_id, database.model):
                    pictures.renew(sql, current, picture, database.model)
