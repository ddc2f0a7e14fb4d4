"""Which references exist, and which have been given new points, kept up to date from the database's two logs."""

import sqlite3
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bitprint.errors import DamagedGalleryError
from bitprint.search.tags import LARGEST_ID

ALWAYS_COUNTED = 100_000  # a smaller gallery's rows are counted at every opening; a larger one's only by `verify`
MISCOUNTED = "the record of which references exist is damaged: run `bitprint check` on the gallery"


@dataclass(frozen=True)
class Census:
    """Attributes:
    last_id: ids are given out in order, so every id up to this exists unless it was removed.
    removals, renewals: how many times a reference has been removed, or given new points.
    alive: a bool for each id.
    renewed: for each id, the number of its last renewal, or 0.
    """

    last_id: int = 0
    removals: int = 0
    renewals: int = 0
    alive: np.ndarray = field(default_factory=lambda: np.zeros(1, bool))
    renewed: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int32))

    def updated(self, sql: sqlite3.Connection) -> Self:
        """The census now. Only what has changed is read."""
        last_id, removals, renewals, count = sql.execute(
            """SELECT (SELECT coalesce(max(seq), 0) FROM sqlite_sequence),
            (SELECT coalesce(max(number), 0) FROM removals), (SELECT coalesce(max(number), 0) FROM renewals),
            iif((SELECT coalesce(max(id), 0) FROM refs) < ?, (SELECT count(*) FROM refs), NULL)""",
            [0 if self.last_id else ALWAYS_COUNTED],
        ).fetchone()
        if (last_id, removals, renewals) == (self.last_id, self.removals, self.renewals) and not count:
            return self
        if not (isinstance(last_id, int) and 0 <= last_id <= LARGEST_ID):
            raise DamagedGalleryError(MISCOUNTED)
        if last_id < self.last_id or removals < self.removals or renewals < self.renewals:  # a backup was put back
            return type(self)().updated(sql)
        alive = np.concatenate([self.alive, np.ones(last_id - self.last_id, bool)])
        renewed = np.concatenate([self.renewed, np.zeros(last_id - self.last_id, np.int32)])
        since = "WHERE number > ? AND number <= ? AND id BETWEEN 1 AND ? ORDER BY number"
        removed = sql.execute(f"SELECT id FROM removals {since}", (self.removals, removals, last_id))
        alive[[found for (found,) in removed]] = False
        if count is not None and count != np.count_nonzero(alive):
            raise DamagedGalleryError(MISCOUNTED)
        for number, found in sql.execute(
            f"SELECT number, id FROM renewals {since}", (self.renewals, renewals, last_id)
        ):
            renewed[found] = number
        return type(self)(last_id, removals, renewals, alive, renewed)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def unchanged_since(self, renewals: int) -> np.ndarray:
        """A bool for each id: whether it exists, with the points that it had after so many renewals."""
        return self.alive if renewals == self.renewals else self.alive & (self.renewed <= renewals)
